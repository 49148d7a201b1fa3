"""The table of changes: one row for each step of a run."""

import hashlib
import json
from pathlib import Path

import attrs
import numpy as np

from asktell_dmo.cli.columns import ColumnSchema, JsonObject
from asktell_dmo.cli.config.change_columns import SIDES, check_unused_headers, get_bound_columns
from asktell_dmo.cli.config.loader import RunSettings
from asktell_dmo.cli.config.schedule_times import TIME_COLUMNS, ZONE_COLUMNS, read_step_times
from asktell_dmo.cli.config.schema import RunTable
from asktell_dmo.cli.console import report_ignored_columns
from asktell_dmo.cli.structuring import check_keys
from asktell_dmo.io.csv_reader import read_table
from asktell_dmo.io.headers import normalize_name
from asktell_dmo.io.table import Table
from asktell_dmo.io.text import read_text
from asktell_dmo.values.errors import ArgumentError
from asktell_dmo.values.space import Space


@attrs.frozen
class ScheduleEntry:
    """One step.

    Attributes
    ----------
    arguments
        The keyword arguments of `State.notify_change`.
    label
        The step's time as the table has it: a number, or a timestamp in ISO 8601.
    digest
        A hash of the arguments of this step and all earlier ones, so that a resumed run detects
        an edit. Journals store it, so it must stay the same for an unchanged table.
    """

    arguments: JsonObject
    label: float | str
    digest: str


def read_schedule(
    settings: RunSettings, schema: ColumnSchema, initial_context: list[float]
) -> list[ScheduleEntry]:
    """Read and validate every step. Without a table there is one step, in `initial_context`.

    Columns that have no effect are named on standard error.

    Raises
    ------
    ArgumentError
        If the table is invalid or ambiguous. The message names the line and the column.
    """
    if settings.changes is None:
        arguments: JsonObject = {"context": initial_context, "time": 0.0}
        return [ScheduleEntry(arguments, 0.0, _extend_digest("", initial_context))]
    options, space = settings.table_options, schema.space
    time_names = [name for name in TIME_COLUMNS if name not in schema.context]
    table = _read_columns(settings.changes, schema, time_names, options)
    times = read_step_times(table, [n for n in time_names if n in table.columns], options)
    columns = {
        "context": [table.parse_finite_numbers(name) for name in schema.context],
        **{side: _read_bounds(table, space, side) for side in SIDES},
    }
    entries, digest = [], ""
    for row, line_number in enumerate(table.line_numbers):
        arguments = {"time": times.values[row]}
        arguments |= {key: [column[row] for column in group] for key, group in columns.items()}
        try:
            space.intersect_bounds(arguments["lower"], arguments["upper"])
        except ArgumentError as error:
            raise ArgumentError(f"{table.source}, line {line_number}: {error}") from None
        digest = _extend_digest(digest, arguments)
        entries.append(ScheduleEntry(arguments, times.labels[row], digest))
    unused_headers = [
        header
        for name, header in table.headers.items()
        if name in (*time_names, *ZONE_COLUMNS)
        and name not in (*times.used_columns, *schema.context, *options.filter)
    ]
    ignored_headers = _drop_acknowledged([*table.unused_headers, *unused_headers], options)
    report_ignored_columns(table.source, ignored_headers)
    return entries


def _read_columns(
    path: Path, schema: ColumnSchema, time_names: list[str], options: RunTable
) -> Table:
    """Read the table, with its columns under our names whatever `run.columns` maps them to."""
    bound_names = get_bound_columns(schema.space.variables)
    mapping = _flatten_mapping(options.columns)
    check_keys("run.columns", mapping, [*schema.context, *time_names, "timezone", *bound_names])
    if mapping.keys() & set(time_names):
        # A mapped time replaces the default ones, except that "date" and "time" form a pair.
        time_names = [
            name
            for name in time_names
            if name in mapping or (name in ("date", "time") and mapping.keys() & {"date", "time"})
        ]
    zone_names = [name for name in ZONE_COLUMNS if name not in schema.context]
    excluded_keys = set(map(normalize_name, [*mapping.values(), *options.ignore_columns]))

    def select_unmapped(names: list[str]) -> list[str]:
        return [n for n in names if n not in mapping and normalize_name(n) not in excluded_keys]

    required = {name: name for name in schema.context} | mapping
    optional = select_unmapped([*time_names, *bound_names])
    auxiliary = select_unmapped(zone_names)
    table = read_table(
        read_text(path),
        str(path),
        required=list(required.values()),
        optional=optional,
        auxiliary=auxiliary,
        filters=options.filter,
        decimal_separator=options.decimal,
        missing_column_hint="; run.columns maps a name to another header",
    )
    if not table.row_count:
        raise ArgumentError(f"{path}: expected a row for each step, got none")
    sources = required | {name: name for name in optional if name in table.columns}
    table = table.rename_columns(sources)
    if "timezone" in mapping and "timezone" in zone_names:
        table = attrs.evolve(table, auxiliary_columns={"timezone": table.columns["timezone"]})
    check_unused_headers(
        table,
        _drop_acknowledged(table.unused_headers, options),
        schema.space.variables,
        optional,
        remedy="Rename it, map it in run.columns, or list it in run.ignore_columns",
    )
    return table


def _flatten_mapping(columns: dict[str, str | dict[str, str]]) -> dict[str, str]:
    mapping = {}
    for name, value in columns.items():
        if isinstance(value, str):
            mapping[name] = value
        else:
            mapping |= {f"{name}.{side}": header for side, header in value.items()}
    return mapping


def _drop_acknowledged(headers: list[str], options: RunTable) -> list[str]:
    """Return the headers that `run.ignore_columns` does not list."""
    acknowledged = set(map(normalize_name, options.ignore_columns))
    return [header for header in headers if normalize_name(header) not in acknowledged]


def _read_bounds(table: Table, space: Space, side: str) -> list[list[float]]:
    """Return a column for each variable. An empty cell or absent column is the study's bound."""
    study_bounds = (space.lower if side == "lower" else space.upper).tolist()
    return [
        table.parse_finite_numbers(f"{name}.{side}", bound)
        if f"{name}.{side}" in table.columns
        else [bound] * table.row_count
        for name, bound in zip(space.variables, study_bounds, strict=True)
    ]


def compute_old_digest(
    entries: list[ScheduleEntry], schema: ColumnSchema, old_schema: ColumnSchema
) -> str:
    """Return the digest that `entries` had before an edit that removed no variable or context."""
    space, old_space, digest = schema.space, old_schema.space, ""
    indices = [space.variables.index(name) for name in old_space.variables]
    for entry in entries:
        context = dict(zip(schema.context, entry.arguments["context"], strict=True))
        arguments = {
            "time": entry.arguments["time"],
            "context": [context[n] for n in old_schema.context],
        }
        for side in SIDES:
            bounds = np.array(entry.arguments[side])[indices]
            is_default = bounds == getattr(space, side)[indices]
            arguments[side] = np.where(is_default, getattr(old_space, side), bounds).tolist()
        digest = _extend_digest(digest, arguments)
    return digest


def _extend_digest(previous_digest: str, content: object) -> str:
    return hashlib.sha256(json.dumps([previous_digest, content]).encode()).hexdigest()[:16]
