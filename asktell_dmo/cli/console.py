"""Write to standard output and standard error, whatever their encodings."""

import io
import json
import sys
from collections.abc import Sequence
from typing import Any

from asktell_dmo.values.errors import format_list


def escape_unencodable_output() -> None:
    """Make `print` escape the characters that the console lacks, such as "₂" in cp1252."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def write_output(text: str) -> None:
    """Write machine-readable text as UTF-8, with no escapes and no newline translation."""
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def write_json(value: Any, separators: tuple[str, str] | None = None) -> None:
    """Write `value` as one line of JSON."""
    write_output(json.dumps(value, separators=separators) + "\n")


def print_diagnostic(message: str) -> None:
    """Print one line on standard error."""
    # A message may quote a simulator's output, with line breaks or terminal control sequences.
    line = "".join(char if char.isprintable() else " " for char in message)
    print(f"asktell-dmo: {line}", file=sys.stderr)


def report_ignored_columns(source: str, headers: Sequence[str]) -> None:
    """Name the columns of `source` that had no effect, if there are any."""
    if headers:
        print_diagnostic(f"{source}: ignored the columns {format_list(map(repr, headers), 30)}")
