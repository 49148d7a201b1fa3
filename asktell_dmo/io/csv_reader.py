"""Read CSV as people and spreadsheets save it: detect the delimiter and the header row."""

import csv
import io
import itertools
import reprlib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

import attrs

from asktell_dmo.io.headers import check_unique_matches, match_headers
from asktell_dmo.io.numbers import DECIMAL_SEPARATORS, parse_localized_number
from asktell_dmo.io.table import Table
from asktell_dmo.values.errors import ArgumentError, format_list

_MAX_HEADER_ROW = 100
_DELIMITERS = ";,\t| "  # If two match equally many names, the earlier one is used.
_SUMMARY_LABELS = ("total", "sum", "average", "mean")


@attrs.frozen
class _HeaderRow:
    cells: list[str]
    line_number: int = 0
    delimiter: str = ","
    match_count: int = 0


def read_table(
    text: str,
    source: str,
    *,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    auxiliary: Sequence[str] = (),
    filters: Mapping[str, str | float] | None = None,
    decimal_separator: str | None = None,
    missing_column_hint: str = "",
) -> Table:
    """Return the named columns of a table.

    Parameters
    ----------
    text, source
        The content of the file, and its name for error messages.
    required, optional
        Column names. The header is the row that matches most of them.
    auxiliary
        Further columns, which may be absent or repeated and do not identify the header.
    filters
        The value that a row must have in each of these columns to be kept.
    decimal_separator
        "." or ",", or None to infer it from the cells.
    missing_column_hint
        Text to append to the error for a missing column.

    Raises
    ------
    ArgumentError
        If a required column is missing, a name matches two columns, a row is malformed, or the
        filters match no row.
    """
    filters = filters or {}
    required_names = list(dict.fromkeys([*required, *filters]))
    names = list(dict.fromkeys([*required_names, *optional]))
    header = _find_header(text, names, required_names, auxiliary)
    matches = match_headers(header.cells, names, auxiliary)
    missing = [name for name in required_names if name not in matches]
    if missing or not header.match_count:
        found = map(reprlib.Repr(maxstring=200).repr, header.cells or text.strip().splitlines()[:1])
        raise ArgumentError(
            f"{source}: expected a header with {format_list(missing or optional)}, "
            f"got {format_list(found, 30) or 'nothing'}{missing_column_hint}"
        )
    check_unique_matches(source, header.cells, matches)
    indices = {name: index for name, (index,) in matches.items()}
    columns: dict[str, list[str]] = {name: [] for name in indices}
    line_numbers = []
    filter_values = {indices[name]: value for name, value in filters.items()}
    for line_number, cells in _filter_rows(text, source, header, filter_values):
        line_numbers.append(line_number)
        for name, index in indices.items():
            columns[name].append(cells[index])
    primary_names, used_indices = {*required, *optional}, set(indices.values())
    return Table(
        source,
        columns={name: cells for name, cells in columns.items() if name in primary_names},
        auxiliary_columns={n: cells for n, cells in columns.items() if n not in primary_names},
        headers={name: header.cells[index] for name, index in indices.items()},
        unused_headers=[c for i, c in enumerate(header.cells) if c and i not in used_indices],
        line_numbers=line_numbers,
        has_semicolons=header.delimiter == ";" and len(header.cells) > 1,
        decimal_separator=decimal_separator,
    )


def _find_header(
    text: str, names: Sequence[str], required: Sequence[str], auxiliary: Sequence[str]
) -> _HeaderRow:
    best, has_required = _HeaderRow([]), False
    for delimiter in _DELIMITERS:
        try:
            for line_number, cells in itertools.islice(
                _split_rows(text, delimiter), _MAX_HEADER_ROW
            ):
                if not any(map(str.isalpha, "".join(cells))):
                    continue
                matched = match_headers(cells, names, auxiliary).keys() & names
                if len(matched) > best.match_count:
                    best = _HeaderRow(cells, line_number, delimiter, len(matched))
                    has_required = matched.issuperset(required)
        except csv.Error:
            continue
        if has_required and len(best.cells) > 1:
            break
    return best


def _split_rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of each row's last line, and its cells."""
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=False)
    for cells in reader:
        yield reader.line_num, [_clean_cell(cell) for cell in cells]


def _clean_cell(cell: str) -> str:
    if not cell.isascii():
        # NFKC maps no-break spaces and full-width digits to ASCII, but would turn 10² into 102.
        cell = "".join(
            char if unicodedata.category(char) == "No" else unicodedata.normalize("NFKC", char)
            for char in unicodedata.normalize("NFC", cell)
        )
        cell = cell.replace("\N{MINUS SIGN}", "-").replace("\N{ZERO WIDTH SPACE}", "")
    return cell.strip().strip("\ufeff\x1a").removeprefix("'")


def _filter_rows(
    text: str, source: str, header: _HeaderRow, filters: Mapping[int, str | float]
) -> Iterator[tuple[int, list[str]]]:
    """Yield the data rows that have the value `filters[i]` in each column `i`."""
    rejected_values: dict[str, None] = {}
    has_match = False
    for line_number, cells in _read_data_rows(text, source, header):
        if not all(_equals_value(cells[index], value) for index, value in filters.items()):
            rejected_values[" / ".join(reprlib.repr(cells[index]) for index in filters)] = None
            continue
        label = next((cell for i, cell in enumerate(cells) if cell and i not in filters), "")
        if label.rstrip(":").casefold() in _SUMMARY_LABELS:
            raise ArgumentError(
                f"{source}, line {line_number}: expected data, got a summary row; remove it"
            )
        has_match = True
        yield line_number, cells
    if rejected_values and not has_match:
        conditions = " and ".join(f"{header.cells[i]} = {value!r}" for i, value in filters.items())
        raise ArgumentError(
            f"{source}: no row has {conditions}; the values are {format_list(rejected_values, 30)}"
        )


def _equals_value(cell: str, value: str | float) -> bool:
    if isinstance(value, str):
        return cell.casefold() == _clean_cell(value).casefold()
    return any(parse_localized_number(cell, separator) == value for separator in DECIMAL_SEPARATORS)


def _read_data_rows(text: str, source: str, header: _HeaderRow) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows below the header, padded to its width."""
    width = len(header.cells)
    try:
        for line_number, cells in _split_rows(text, header.delimiter):
            # Files that were concatenated repeat the header.
            if line_number <= header.line_number or not any(cells) or cells == header.cells:
                continue
            if not cells[0].startswith("# "):
                _check_row_width(cells, width, f"{source}, line {line_number}")
                yield line_number, cells + [""] * (width - len(cells))
    except csv.Error as error:
        raise ArgumentError(f"{source}: {error}; is a quotation mark left open?") from None


def _check_row_width(cells: list[str], width: int, location: str) -> None:
    if any(cells[width:]):
        raise ArgumentError(
            f"{location}: expected {width} cells, got {len(cells)}; "
            "a number with a decimal comma needs quotes, or semicolons between cells"
        )
    if any("\n" in cell and cell.count(",") + cell.count(";") >= width - 1 > 0 for cell in cells):
        raise ArgumentError(
            f"{location}: a cell appears to contain entire rows; is a quotation mark left open?"
        )
