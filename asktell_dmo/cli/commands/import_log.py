"""`asktell-dmo import`: add a plant's log to a state, without spending evaluations."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import attrs
import numpy as np
import typer

from asktell_dmo.cli.commands.ask_tell import (
    DecimalOption,
    JsonOption,
    StateOption,
    TargetArgument,
    WaitOption,
    check_decimal_separator,
)
from asktell_dmo.cli.config.loader import read_study
from asktell_dmo.cli.config.schedule_times import TIME_COLUMNS, ZONE_COLUMNS, read_times
from asktell_dmo.cli.config.schema import RunTable
from asktell_dmo.cli.console import report_ignored_columns, write_json, write_output
from asktell_dmo.cli.session import QUEUE_LOCK_TIMEOUT, Session, open_session
from asktell_dmo.io.csv_reader import read_table
from asktell_dmo.io.numbers import DECIMAL_SEPARATORS, parse_localized_number
from asktell_dmo.io.table import Table
from asktell_dmo.io.text import get_source_name, read_text
from asktell_dmo.kernel.state import State
from asktell_dmo.values.errors import ArgumentError, format_list
from asktell_dmo.values.records import Floats


def import_log(
    target: TargetArgument,
    log: Annotated[Path, typer.Argument(help="CSV with variables, outputs, context and times.")],
    decimal_separator: DecimalOption = None,
    state_path: StateOption = None,
    as_json: JsonOption = False,
    lock_timeout: WaitOption = QUEUE_LOCK_TIMEOUT,
) -> None:
    """Record results that were never asked. With context or times, they are past data."""
    check_decimal_separator(decimal_separator)
    text, source = read_text(log), get_source_name(log)
    options = (
        read_study(target).table_options if target.suffix.casefold() == ".toml" else RunTable()
    )
    if state_path is not None:  # It may be in the output directory of a run that has yet to start.
        state_path.parent.mkdir(exist_ok=True)
    with open_session(target, state_path, lock_timeout) as session:
        options = attrs.evolve(options, decimal=decimal_separator or options.decimal)  # type: ignore[arg-type]
        reply = _import_table(session, text, source, options)
    if as_json:
        write_json(reply)
        return
    report_ignored_columns(source, reply["ignored"])
    summary = (
        f"{reply['imported']} imported as {'past data' if reply['past'] else 'current results'}"
    )
    if lines := reply["skipped_lines"]:
        summary += (
            f", {len(lines)} skipped for a missing or invalid value (line {format_list(lines)})"
        )
    write_output(f"{summary}\n")


def _import_table(session: Session, text: str, source: str, options: RunTable) -> dict[str, Any]:
    schema, state, space = session.schema, session.state, session.state.space
    context_names = list(schema.get_context_names(state.context))
    required = [*space.variables, *schema.outputs.names]
    time_names = [name for name in TIME_COLUMNS if name not in (*required, *context_names)]
    table = read_table(
        text,
        source,
        required=required,
        optional=[*context_names, *time_names],
        auxiliary=[name for name in ZONE_COLUMNS if name not in (*required, *context_names)],
        decimal_separator=options.decimal,
    )
    time_names = [name for name in time_names if name in table.columns]
    is_past = bool(time_names) or any(name in table.columns for name in context_names)
    if missing := [name for name in context_names if is_past and name not in table.columns]:
        raise ArgumentError(f"{source}: past data needs a column for {format_list(missing)}")
    names = [*required, *(context_names if is_past else ())]
    matrix = _parse_matrix(table, names, session)
    is_valid = np.isfinite(matrix).all(axis=1)
    is_valid[is_valid] = np.isfinite(
        space.encode_points(matrix[is_valid, : space.n_variables])
    ).all(1)
    for name in time_names:
        is_valid &= np.array(table.columns[name], dtype=str) != ""
    if not is_valid.any():
        raise ArgumentError(f"{source}: expected a complete row, got none among {table.row_count}")
    x, outputs, contexts = np.hsplit(matrix[is_valid], [space.n_variables, len(required)])
    times = None
    if time_names:
        times = _parse_times(_select_rows(table, is_valid.tolist()), time_names, options, state)
    f, g, h = space.split_outputs(schema.outputs.to_kernel(outputs))
    context = contexts if contexts.size else None
    session.replace_state(state.add_observations(x, f, g, h, context=context, time=times))
    return {
        "imported": len(x),
        "past": is_past,
        "skipped_lines": np.array(table.line_numbers)[~is_valid].tolist(),
        "ignored": table.unused_headers,
    }


def _parse_matrix(table: Table, names: list[str], session: Session) -> Floats:
    """Return the columns as numbers and label indices, with NaN for any other cell."""
    schema, labels = session.schema, session.state.space.columns.labels
    cells = {
        name: [cell if _is_number(cell) else "" for cell in table.columns[name]]
        for name in names
        if name not in labels
    }
    numbers = attrs.evolve(table, columns=cells)
    columns = [
        [schema.find_label(name, cell) for cell in table.columns[name]]
        if name in labels
        else numbers.parse_numbers(name)
        for name in names
    ]
    return np.array(columns, dtype=float).T


def _is_number(cell: str) -> bool:
    return any(parse_localized_number(cell, s) is not None for s in DECIMAL_SEPARATORS)


def _select_rows(table: Table, mask: list[bool]) -> Table:
    def select[Item](items: list[Item]) -> list[Item]:
        return [item for item, is_selected in zip(items, mask, strict=True) if is_selected]

    return attrs.evolve(
        table,
        columns={name: select(cells) for name, cells in table.columns.items()},
        auxiliary_columns={name: select(cells) for name, cells in table.auxiliary_columns.items()},
        line_numbers=select(table.line_numbers),
    )


def _parse_times(table: Table, names: list[str], options: RunTable, state: State) -> Any:
    times = read_times(table, names, options)
    if not isinstance(times.labels[0], str):
        return times.values
    if state.has_datetimes and "-" in times.labels[0]:
        return [datetime.fromisoformat(str(label)) for label in times.labels]
    # A study counts hours from an origin of its own, so the log is taken to end at its time.
    return np.array(times.values) - max(times.values) + state.time
