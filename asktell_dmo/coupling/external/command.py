"""Split a command into arguments, and find its executable."""

import contextlib
import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asktell_dmo.values.errors import ArgumentError
from asktell_dmo.values.validation import make_argument_error

_SHELL_OPERATORS = frozenset({"|", "<", ">", ">>", "&&", "2>&1"})
_WINDOWS_QUOTED = re.compile(r'^"(.*)"$')


def parse_command(command: Any) -> tuple[str, ...]:
    """Return the arguments of `command`, which is a string or a sequence of strings and paths.

    A string is split before placeholders are substituted, so a value is always one argument.
    """
    try:
        is_string = isinstance(command, str)
        arguments = tuple(map(os.fspath, _split_command(command) if is_string else command))
    except TypeError, ValueError:
        arguments = ()
    if not arguments or any(not isinstance(each, str) or "\0" in each for each in arguments):
        raise make_argument_error(
            "command", "a program and its arguments, as a list of strings", command
        )
    if is_string and (operators := _SHELL_OPERATORS.intersection(arguments)):
        raise ArgumentError(f"command: no shell is used, so {min(operators)!r} requires a script")
    return arguments


def _split_command(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt" or sys.platform == "win32":
        # A backslash separates directories, and an apostrophe is an ordinary character.
        lexer.escape, lexer.quotes = "", '"'
    return list(lexer)


def resolve_command(
    arguments: Sequence[str], base_directory: Path, local_names: Sequence[str] = ()
) -> list[str]:
    """Return `arguments` with absolute paths for the executable and a script that follows it.

    Relative paths start at `base_directory`. The files in `local_names` are in the subprocess's
    working directory, and stay relative. Raise `ArgumentError` if there is no such executable.
    """
    # Windows Explorer adds quotes to a copied path.
    name, *others = _WINDOWS_QUOTED.sub(r"\1", arguments[0]), *arguments[1:]
    search_order = [name, str(base_directory / name)]
    if os.path.dirname(name):  # noqa: PTH120  # Path would drop a leading "./".
        search_order.reverse()
    executable = next(filter(None, map(shutil.which, search_order)), None)
    if executable is None:
        raise ArgumentError(
            f"command: found no executable {name!r} on the PATH or in {base_directory}"
        )
    if others and Path(others[0]) not in map(Path, local_names):
        with contextlib.suppress(OSError):  # Inline code can exceed the length of a file name.
            if (script := base_directory / others[0]).is_file():
                others[0] = str(script)
    return [str(Path(executable).absolute()), *others]
