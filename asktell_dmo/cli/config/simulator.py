"""Build the simulator from `[simulator]`, and compute the digest that reveals edits to it."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asktell_dmo.cli.columns import ColumnSchema
from asktell_dmo.cli.config.schema import SimulatorTable
from asktell_dmo.coupling.external.base import SubprocessSimulator
from asktell_dmo.coupling.external.pipe import Pipe
from asktell_dmo.coupling.external.program import Program
from asktell_dmo.io.text import read_bytes
from asktell_dmo.values.errors import ArgumentError

_PROGRAM_KEYS = ("templates", "files", "results", "keep")
_PIPE_KEYS = ("request",)
_PARSER_KEYS = ("format", "patterns")


def build_simulator(
    table: SimulatorTable, schema: ColumnSchema, base_directory: Path, work_directory: Path
) -> SubprocessSimulator:
    """Return a `Pipe` or a `Program`. Paths in `table` are relative to `base_directory`."""
    if table.command is None:
        raise ArgumentError("simulator.command is missing")
    for key in _get_settings(table, _PROGRAM_KEYS if table.pipe else _PIPE_KEYS):
        raise ArgumentError(f"simulator.{key} needs pipe = {str(not table.pipe).lower()}")
    options = _get_settings(table, (*_PROGRAM_KEYS, *_PIPE_KEYS, *_PARSER_KEYS))
    options |= {"home": base_directory, "context": schema.context, "outputs": schema.outputs}
    if table.pipe:
        return Pipe(table.command, **options)
    # With surrogateescape, bytes that are not UTF-8 reach the program unchanged.
    options["templates"] = {
        name: read_bytes(base_directory / template_path).decode(errors="surrogateescape")
        for name, template_path in (table.templates or {}).items()
    }
    return Program(table.command, folder=work_directory, **options)


def compute_simulator_digest(
    table: SimulatorTable, command: Sequence[str], base_directory: Path
) -> str:
    """Hash what determines the results: the settings, and the files in `base_directory`.

    Journals store the digest, so it must stay the same for an unchanged study.
    """
    settings: list[Any] = [command, table.pipe, table.request, table.templates, table.results]
    if parser_settings := _get_settings(table, _PARSER_KEYS):
        settings.append(parser_settings)
    digest = hashlib.sha256(json.dumps(settings).encode())
    # Only the program or its script counts. Later arguments may name files that it writes.
    arguments = [argument.replace("{{home}}/", "") for argument in command[:3]]
    program = next(([name] for name in arguments if (base_directory / name).is_file()), [])
    for name in [*program, *(table.templates or {}).values(), *(table.files or [])]:
        with (base_directory / name).open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _get_settings(table: SimulatorTable, keys: Sequence[str]) -> dict[str, Any]:
    """Return those of `keys` that the study file sets, with their values."""
    return {key: value for key in keys if (value := getattr(table, key)) is not None}
