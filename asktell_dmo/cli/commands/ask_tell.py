"""`ask`, `tell`, `change` and `front`: one call each, on a state file."""

from pathlib import Path
from typing import Annotated

import typer

from asktell_dmo.cli.columns import ColumnSchema, JsonObject
from asktell_dmo.cli.console import (
    print_diagnostic,
    report_ignored_columns,
    write_json,
    write_output,
)
from asktell_dmo.cli.protocol import input_files
from asktell_dmo.cli.protocol.handlers import handle_request
from asktell_dmo.cli.session import QUEUE_LOCK_TIMEOUT, open_session
from asktell_dmo.io.csv_writer import format_csv
from asktell_dmo.io.numbers import DECIMAL_SEPARATORS
from asktell_dmo.io.text import STANDARD_INPUT, get_source_name, read_text
from asktell_dmo.values.errors import ArgumentError, NoFeasibleSolution, format_list
from asktell_dmo.values.validation import make_argument_error

TargetArgument = Annotated[
    Path, typer.Argument(help="A study file, or the state file made from one.", show_default=False)
]
StateOption = Annotated[
    Path | None,
    typer.Option("--state", help="The study's state file. By default NAME.dmo beside NAME.toml."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the protocol's JSON reply.")]
WaitOption = Annotated[
    float, typer.Option("--wait", min=0, help="Seconds to wait for the lock on the state.")
]
DecimalOption = Annotated[
    str | None, typer.Option("--decimal", help="A table's decimal separator, if it is ambiguous.")
]


def ask(
    target: TargetArgument,
    max_count: Annotated[
        int | None, typer.Option("-n", min=1, help="The maximum number of candidates.")
    ] = None,
    list_pending: Annotated[
        bool, typer.Option("--pending", help="List the candidates that were asked and not told.")
    ] = False,
    state_path: StateOption = None,
    as_json: JsonOption = False,
    lock_timeout: WaitOption = QUEUE_LOCK_TIMEOUT,
) -> None:
    """Print candidates to evaluate, as CSV."""
    with open_session(target, state_path, lock_timeout) as session:
        if list_pending:
            reply = handle_request(session, "pending", {})
        else:
            reply = handle_request(session, "ask", {"n": max_count})
    reply["rows"] = reply["rows"][:max_count]
    if as_json:
        write_json(reply)
        return
    time_column = "step_time" if "time" in session.schema.outputs.names else "time"
    metadata = reply["context"] | {"environment": reply["environment"], time_column: reply["time"]}
    columns = ["id", *session.schema.space.variables, *metadata, "reason", "needs_objectives"]
    write_output(_format_table(columns, [row | metadata for row in reply["rows"]]))


def tell(
    target: TargetArgument,
    results: Annotated[
        Path, typer.Argument(help="CSV or JSON with ids and outputs.")
    ] = STANDARD_INPUT,
    again: Annotated[bool, typer.Option("--again", help="Skip ids that are not pending.")] = False,
    adjusted: Annotated[
        bool, typer.Option("--adjusted", help="Record the variables in the results as evaluated.")
    ] = False,
    decimal_separator: DecimalOption = None,
    state_path: StateOption = None,
    as_json: JsonOption = False,
    lock_timeout: WaitOption = QUEUE_LOCK_TIMEOUT,
) -> None:
    """Record results: all of them, or none if one is invalid."""
    check_decimal_separator(decimal_separator)
    # Read before locking, because the command that writes to our pipe may need the lock.
    text, source = read_text(results), get_source_name(results)
    with open_session(target, state_path, lock_timeout) as session:
        if input_files.is_json(text):
            file = input_files.parse_json_results(text)
        else:
            file = input_files.parse_table_results(
                text, source, session.schema, session.state, adjusted, decimal_separator
            )
        request = {"results": file.results, "again": again, "adjusted": adjusted}
        reply = handle_request(session, "tell", request)
    if file.unused_headers:
        reply["ignored"] = file.unused_headers
    if as_json:
        write_json(reply | ({"blank": file.blank_count} if file.blank_count else {}))
        return
    report_ignored_columns(source, reply.get("ignored", ()))
    write_output(_summarize_tell(reply, file.blank_count))


def _summarize_tell(reply: JsonObject, blank_count: int) -> str:
    outside_ids = reply.get("outside", ())
    counts = {
        "failed": reply["failed"],
        f"outside the bounds or linear constraints (id {format_list(outside_ids)})": len(
            outside_ids
        ),
        "late (asked before the last change, so not on the front)": reply.get("late"),
        "skipped": len(reply["skipped"]),
        "left blank": blank_count,
    }
    details = "".join(f", {count} {label}" for label, count in counts.items() if count)
    return f"{reply['told']} told{details}; {reply['evaluations']} in all\n"


def change(
    target: TargetArgument,
    settings: Annotated[
        list[str] | None, typer.Argument(help="Such as load=120, flow.upper=1.5 or time=3.")
    ] = None,
    source_path: Annotated[
        Path | None,
        typer.Option("--from", help="A JSON object or a table of one row; - for standard input."),
    ] = None,
    decimal_separator: DecimalOption = None,
    state_path: StateOption = None,
    as_json: JsonOption = False,
    lock_timeout: WaitOption = QUEUE_LOCK_TIMEOUT,
) -> None:
    """Announce a new environment. Omitted values stay as they were."""
    check_decimal_separator(decimal_separator)
    if source_path and settings:
        raise ArgumentError("expected settings or --from, got both")
    text = read_text(source_path) if source_path else ""
    with open_session(target, state_path, lock_timeout) as session:
        context_names = session.schema.get_context_names(session.state.context)
        variables = session.state.space.variables
        if source_path:
            request = input_files.parse_change_file(
                text, get_source_name(source_path), context_names, variables, decimal_separator
            )
        else:
            names = input_files.get_change_columns(context_names, variables)
            values = input_files.parse_assignments("setting", settings, names)
            request = input_files.build_change_request(values, context_names)
        reply = handle_request(session, "change", request)
    if as_json:
        write_json(reply)
    else:
        write_output(f"environment {reply['environment']}\n")


def front(
    target: TargetArgument,
    only_chosen: Annotated[
        bool, typer.Option("--chosen", help="Print only the chosen solution; fail without one.")
    ] = False,
    prices: Annotated[
        list[str] | None, typer.Option("--price", help="OBJECTIVE=PRICE, for the choice.")
    ] = None,
    limits: Annotated[
        list[str] | None, typer.Option("--limit", help="OBJECTIVE=WORST, for the choice.")
    ] = None,
    state_path: StateOption = None,
    as_json: JsonOption = False,
    lock_timeout: WaitOption = QUEUE_LOCK_TIMEOUT,
) -> None:
    """Print this environment's front as CSV, with the chosen solution marked."""
    with open_session(target, state_path, lock_timeout) as session:
        objectives = session.state.space.objectives
        preferences = {
            "prices": input_files.parse_assignments("--price", prices, objectives) or None,
            "limits": input_files.parse_assignments("--limit", limits, objectives) or None,
        }
        reply = handle_request(session, "front", {})
        reply |= handle_request(session, "choose", preferences)
    chosen = reply["chosen"]
    if chosen is None and only_chosen:
        raise NoFeasibleSolution(reply["reason"])
    reply["rows"] = _include_chosen([] if only_chosen else reply["rows"], chosen)
    if as_json:
        write_json(reply)
        return
    if chosen is None:
        print_diagnostic(reply["reason"])
    write_output(format_front_table(session.schema, reply["rows"], chosen))


def format_front_table(
    schema: ColumnSchema, rows: list[JsonObject], chosen: JsonObject | None
) -> str:
    """Return the front and the chosen solution as CSV, with a column that marks the latter."""
    marked_rows = [
        row | {"chosen": _is_chosen(row, chosen)} for row in _include_chosen(rows, chosen)
    ]
    return _format_table([*schema.result_columns, "chosen"], marked_rows)


def _include_chosen(rows: list[JsonObject], chosen: JsonObject | None) -> list[JsonObject]:
    """Append the chosen solution if thinning removed it from the front."""
    if chosen is None or any(_is_chosen(row, chosen) for row in rows):
        return rows
    return [*rows, chosen]


def _is_chosen(row: JsonObject, chosen: JsonObject | None) -> bool:
    return chosen is not None and row["id"] == chosen["id"]


def _format_table(columns: list[str], rows: list[JsonObject]) -> str:
    return format_csv([columns, *([row[name] for name in columns] for row in rows)])


def check_decimal_separator(separator: str | None) -> None:
    if separator not in (None, *DECIMAL_SEPARATORS):
        raise make_argument_error("--decimal", "'.' or ','", separator)
