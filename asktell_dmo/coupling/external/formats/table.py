"""The "table" format: a header that names every output, and the last row below it."""

import itertools
import re
from collections.abc import Iterator

from asktell_dmo.coupling.external.formats.lexicon import (
    AGGREGATE_WORDS,
    COUNT_WORDS,
    MISSING_VALUE_WORDS,
    NON_RESULT_WORDS,
    NUMBER_START,
    is_header_for,
)
from asktell_dmo.coupling.external.formats.names import NameMatcher
from asktell_dmo.coupling.external.formats.reading import Reading, format_number_error, quote_text
from asktell_dmo.coupling.external.formats.table_header import TableHeader, parse_header
from asktell_dmo.io.numbers import parse_number

# Units and messages can separate a header from its first row.
_MAX_LINES_BEFORE_ROWS = 3
_RULE = re.compile(r"[\s\-=+_|:#~]*+")
_LEADING_COUNT = re.compile(r"\s*+\d++ (?:time )?")
_REMARK = re.compile(r"warn|note\b|info\b|^\s*+#", re.I)


def parse_table(text: str, matcher: NameMatcher, is_explicit: bool) -> Reading | None:
    """Parse the last table of `text` that has a column for every output.

    Unless the format `is_explicit`, a title such as "Residuals" makes the table an error.
    """
    lines = text.split("\n")
    empty_headers: dict[str, int] = {}  # The index of each later header that has no rows.
    for header_index, header, has_rows in _find_tables(lines, matcher):
        if has_rows:
            break
        empty_headers.setdefault(header.line, header_index)
    else:
        return None
    row_index, error = _find_last_row(lines, header_index, header, matcher)
    title = lines[header_index - 1] if header_index and not is_explicit else ""
    if header.line in empty_headers:  # The program stopped after it repeated the header.
        row_index = empty_headers[header.line]
        error = f"found no row below the last header, {quote_text(header.line)}"
    elif NON_RESULT_WORDS.search(title) and not any(map(str.isdigit, title)):
        error = f"the last table may hold other quantities: its title is {quote_text(title)}"
    end = sum(map(len, lines[: row_index + 1])) + row_index
    if error:
        return Reading("table", end, error=error)
    return _parse_row(lines[row_index], header, matcher, end)


def _find_tables(lines: list[str], matcher: NameMatcher) -> Iterator[tuple[int, TableHeader, bool]]:
    """Yield each header from the last to the first: its index, itself and whether it has rows."""
    first_name = matcher.names[0].casefold()
    headers: dict[str, TableHeader | None] = {}
    next_header_index = len(lines)
    for index in reversed(range(len(lines))):
        line = lines[index]
        if first_name not in line.casefold():
            continue
        if line not in headers:
            has_all_names = len(set(matcher.find_names(line))) == len(matcher.names)
            headers[line] = parse_header(line, matcher) if has_all_names else None
        if header := headers[line]:
            following = (lines[i] for i in range(index + 1, next_header_index))
            contents = (each for each in following if not _RULE.fullmatch(each))
            candidates = itertools.islice(contents, _MAX_LINES_BEFORE_ROWS)
            yield index, header, any(_is_row(each, header) for each in candidates)
            next_header_index = index


def _is_value(cell: str) -> bool:
    return bool(
        NUMBER_START.match(cell)
        or not cell
        or MISSING_VALUE_WORDS.fullmatch(cell)
        or parse_number(cell) is not None
    )


def _is_row(line: str, header: TableHeader) -> bool:
    """Return whether `line` is a row, even an incomplete or invalid one, and not a message."""
    count = _LEADING_COUNT.match(line)
    if _RULE.fullmatch(line) or (count and COUNT_WORDS.match(line, count.end())):
        return False  # A rule, or a footer such as "200 steps completed".
    cells = header.split_row(line)
    if NUMBER_START.match(cells[0]):
        return True
    if len(cells) == header.column_count:
        is_numeric = [_is_value(cells[indices[0]]) for indices in header.column_indices]
        # A message can have as many words as there are columns, but rarely as many delimiters.
        if all(is_numeric) or (header.delimiter != " " and any(is_numeric)):
            return True
    values = cells[1:] or cells  # The first cell may be a label.
    is_pair = ("=" in line or ":" in line) and len(cells) != header.column_count
    return not is_pair and all(map(_is_value, values)) and any(values)


def _find_last_row(
    lines: list[str], header_index: int, header: TableHeader, matcher: NameMatcher
) -> tuple[int, str | None]:
    """Return the index of the table's last row, and an error if its end is ambiguous."""
    row_index = text_row_index = header_index
    message, has_blank_line = None, False  # What has followed the latest row.
    for index in range(header_index + 1, len(lines)):
        line = lines[index]
        if not _is_row(line, header):
            has_blank_line |= not line.strip()
            message = message if _RULE.fullmatch(line) else line
            if index == row_index + 1 and _is_text_row(line, header):
                text_row_index = index
            continue
        if row_index > header_index and message is not None:
            is_continued = _is_increasing(lines[row_index], line, header)
            if is_header_for(message, line) or matcher.find_names(message):
                if has_blank_line and not (is_continued or matcher.find_names(message)):
                    return row_index, None  # Another table begins.
                is_continued = is_continued and bool(_REMARK.search(message))
            if not (is_continued or _REMARK.search(message)):
                return index, (
                    f"cannot tell whether {quote_text(line)}, below {quote_text(message)}, "
                    f"belongs to the table {quote_text(header.line)}"
                )
        row_index, message, has_blank_line = index, None, False
    return max(row_index, text_row_index), None


def _is_text_row(line: str, header: TableHeader) -> bool:
    """Return whether `line` has a single word in each column, such as an error code."""
    cells = header.split_row(line)
    is_delimited = header.delimiter != " " and len(cells) == header.column_count
    return is_delimited and not _RULE.fullmatch(line) and not any(" " in cell for cell in cells)


def _is_increasing(row: str, next_row: str, header: TableHeader) -> bool:
    """Return whether the first column is a time or a counter that continues in `next_row`."""
    if [0] in header.column_indices:
        return False
    first, second = (parse_number(header.split_row(line)[0]) for line in (row, next_row))
    return first is not None and second is not None and first < second


def _parse_row(line: str, header: TableHeader, matcher: NameMatcher, end: int) -> Reading:
    cells = header.split_row(line)
    if len(cells) == header.column_count + 1 and not cells[-1]:
        cells.pop()  # A trailing delimiter.
    error = None
    if len(cells) != header.column_count:
        error = (
            f"expected {header.column_count} cells in the last row below "
            f"{quote_text(header.line)}, got {len(cells)} in {quote_text(line)}"
        )
    elif AGGREGATE_WORDS.match(line.lstrip(' \t|"')):
        error = f"the last row, {quote_text(line)}, may be a statistic of the other rows"
    if error:
        return Reading("table", end, error=error)
    values = []
    for name, indices in zip(matcher.names, header.column_indices, strict=True):
        if len({cells[index] for index in indices}) > 1:
            return Reading("table", end, error=f"{len(indices)} columns are named {name}")
        if (value := parse_number(cells[indices[0]])) is None:
            error = f"last row: {format_number_error(name, cells[indices[0]])}"
            return Reading("table", end, error=error)
        values.append(value)
    return Reading("table", end, values)
