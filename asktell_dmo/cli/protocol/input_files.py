"""Convert the files and arguments of the one-step commands to requests."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from asktell_dmo.cli.columns import ColumnSchema, JsonObject
from asktell_dmo.cli.config.change_columns import check_unused_headers, get_bound_columns
from asktell_dmo.cli.console import report_ignored_columns
from asktell_dmo.cli.protocol.result_columns import (
    check_error_spelling,
    get_echoed_columns,
    is_error_report,
)
from asktell_dmo.cli.structuring import parse_json, structure
from asktell_dmo.io.csv_reader import read_table
from asktell_dmo.io.numbers import parse_number
from asktell_dmo.io.table import Table
from asktell_dmo.kernel.state import State
from asktell_dmo.values.errors import ArgumentError, format_list, make_unknown_name_error
from asktell_dmo.values.validation import make_argument_error

_JSON_START = re.compile(r"\s*(\{|\[\s*[{\]])")
_JSON_LINES_START = re.compile(r"\s*\{[^\n]*\}[ \t\r]*\n\s*\{")


@attrs.frozen
class ResultFile:
    """The results in a file, its number of rows without outputs, and its unused columns."""

    results: Any
    blank_count: int = 0
    unused_headers: Sequence[str] = ()


def is_json(text: str) -> bool:
    """Return whether `text` starts like a JSON object, or a list of them."""
    return bool(_JSON_START.match(text))


def parse_json_results(text: str) -> ResultFile:
    """Parse one object, a list of them, one on each line, or an entire request or reply."""
    if _JSON_LINES_START.match(text):
        return ResultFile(_parse_json_lines(text))
    value = parse_json(text)
    if isinstance(value, dict):
        # The wrapper's other keys, such as a reply's environment, do not concern `tell`.
        is_wrapper = "id" not in value and value.keys() & {"results", "rows"}
        value = value.get("results", value.get("rows")) if is_wrapper else [value]
    return ResultFile(value)


def _parse_json_lines(text: str) -> list[Any]:
    values = []
    # Not splitlines(), which also splits at characters that JSON allows inside a string.
    for line_number, line in enumerate(text.split("\n"), 1):
        try:
            if line := line.strip().strip("\ufeff\x1a"):
                values.append(parse_json(line))
        except ArgumentError as error:
            raise ArgumentError(f"line {line_number}: {error}") from None
    return values


def parse_table_results(
    text: str,
    source: str,
    schema: ColumnSchema,
    state: State,
    is_adjusted: bool,
    decimal_separator: str | None,
) -> ResultFile:
    """Parse a table with an id and the outputs in each row. A row without outputs is omitted."""
    variables, output_names = schema.space.variables, schema.outputs.names
    numeric_names = ["id", *output_names, *(variables if is_adjusted else ())]
    table = read_table(
        text,
        source,
        required=numeric_names,
        optional=[schema.error_key],
        auxiliary=[n for n in get_echoed_columns(schema, state) if n not in numeric_names],
        decimal_separator=decimal_separator,
    )
    if schema.error_key not in table.columns:
        check_error_spelling(source, table.unused_headers, schema.error_key)
    columns: dict[str, Sequence[Any]] = {
        name: [cell or None for cell in table.columns[name]]
        if name in schema.space.columns.labels
        else table.parse_numbers(name)
        for name in numeric_names
    }
    # These stay text, because their digits show how much they were rounded.
    columns |= {n: table.auxiliary_columns[n] for n in variables if n in table.auxiliary_columns}
    results = []
    for row in range(table.row_count):
        result = {name: cells[row] for name, cells in columns.items() if cells[row] is not None}
        if "id" not in result or not result["id"].is_integer():
            raise table.make_cell_error("id", row, "is not an id")
        has_outputs = any(name in result for name in output_names)
        if _has_error(table, schema.error_key, row):
            results.append(result | {schema.error_key: True})
        elif has_outputs:
            results.append(result)
    return ResultFile(results, table.row_count - len(results), table.unused_headers)


def _has_error(table: Table, error_key: str, row: int) -> bool:
    try:
        return error_key in table.columns and is_error_report(table.columns[error_key][row])
    except ValueError as error:
        raise table.make_cell_error(error_key, row, str(error)) from None


def parse_change_file(
    text: str,
    source: str,
    context_names: Sequence[str],
    variables: Sequence[str],
    decimal_separator: str | None,
) -> JsonObject:
    """Return the `change` request in a JSON object, or in a table of one row."""
    if is_json(text):
        return structure(parse_json(text), JsonObject, source)
    names = get_change_columns(context_names, variables)
    table = read_table(text, source, optional=names, decimal_separator=decimal_separator)
    check_unused_headers(table, table.unused_headers, variables, names, "Rename or remove it")
    if table.row_count != 1:
        lines = f", on lines {format_list(table.line_numbers)}" if table.row_count else ""
        raise ArgumentError(f"{source}: expected one row, got {table.row_count}{lines}")
    values = {
        name: table.parse_finite_numbers(name)[0] for name, (cell,) in table.columns.items() if cell
    }
    empty_headers = [table.headers[n] for n in context_names if table.columns.get(n) == [""]]
    report_ignored_columns(source, [*table.unused_headers, *empty_headers])
    return build_change_request(values, context_names)


def get_change_columns(context_names: Sequence[str], variables: Sequence[str]) -> list[str]:
    """Return the names that `change` accepts."""
    return [*context_names, "time", *get_bound_columns(variables)]


def build_change_request(values: Mapping[str, float], context_names: Sequence[str]) -> JsonObject:
    """Group values, named as in `get_change_columns`, into the arguments of the `change` call."""
    request: JsonObject = {"context": {}, "lower": {}, "upper": {}}
    for name, value in values.items():
        if name in context_names:
            request["context"][name] = value
        elif name == "time":
            request["time"] = value
        else:
            variable, _, side = name.rpartition(".")
            request[side][variable] = value
    return request


def parse_assignments(
    option: str, assignments: Sequence[str] | None, names: Sequence[str]
) -> dict[str, float]:
    """Parse arguments of the form NAME=NUMBER. `option` names them in error messages."""
    values: dict[str, float] = {}
    for assignment in assignments or ():
        name, _, text = assignment.rpartition("=")
        if not name or (number := parse_number(text.strip())) is None:
            raise make_argument_error(option, "NAME=NUMBER", assignment)
        if name not in names:
            raise make_unknown_name_error(option, name, names)
        if name in values and values[name] != number:
            raise ArgumentError(f"{option}: {name} is set twice, to {values[name]} and {number}")
        values[name] = number
    return values
