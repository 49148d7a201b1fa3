"""The `asktell-dmo` command: its entry point and exit codes."""

import atexit
import gc
import sys
from importlib import import_module

import typer

from asktell_dmo.cli.console import escape_unencodable_output, print_diagnostic
from asktell_dmo.values.errors import Error

_EXIT_FAILURE = 1
_EXIT_USAGE = 2
# Each command is the function of the same name in its module, unless the name is a keyword.
_FUNCTION_NAMES = {"import": "import_log"}
_COMMAND_MODULES = {
    "demo": "demo.command",
    "run": "commands.run",
    "serve": "commands.serve",
    "ask": "commands.ask_tell",
    "tell": "commands.ask_tell",
    "change": "commands.ask_tell",
    "front": "commands.ask_tell",
    "import": "commands.import_log",
    "report": "commands.report",
    "compare": "commands.compare",
    "reproduce": "commands.compare",
}


def _build_app(command_name: str) -> typer.Typer:
    """Import only the requested command, because imports dominate the cost of a one-step call."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Dynamic, constrained, multi-objective optimisation.")(lambda: None)
    for name in [command_name] if command_name in _COMMAND_MODULES else _COMMAND_MODULES:
        module = import_module(f"{__name__}.{_COMMAND_MODULES[name]}")
        app.command(name)(getattr(module, _FUNCTION_NAMES.get(name, name)))
    return app


def main() -> None:
    """Run the command in `sys.argv`. An expected error prints one line and exits non-zero."""
    atexit.register(gc.freeze)  # Skips the final garbage collection of every imported object.
    escape_unencodable_output()
    arguments = sys.argv[1:] or ["--help"]
    try:
        sys.exit(_build_app(arguments[0])(arguments, standalone_mode=False))
    except typer.TyperException as error:
        message, exit_code = f"{error.format_message()} (see --help)", _EXIT_USAGE
    except (Error, OSError) as error:
        message, exit_code = str(error), _EXIT_FAILURE
    print_diagnostic(message)
    sys.exit(exit_code)
