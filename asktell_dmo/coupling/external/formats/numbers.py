"""The "numbers" format: unnamed values, in the order of the outputs."""

import re

from asktell_dmo.coupling.external.formats.lexicon import is_header_for, is_log_message
from asktell_dmo.coupling.external.formats.names import NameMatcher
from asktell_dmo.coupling.external.formats.reading import Reading, quote_text
from asktell_dmo.io.numbers import parse_number

_FIELD = re.compile(r"""[^\s,;"'\[\]()]+""")
_R_INDEX = re.compile(r"^ *\[1\] (?=[^\[]*$)")
_SCALE_FACTOR = re.compile(r" *+1\.0e[+-]\d++ \* *")  # As MATLAB prints above a vector.
_EMPTY_FIELD = re.compile(r"^\s*+[,;]|[,;]\s*+[,;]")
_COMMA_BETWEEN_DIGITS = re.compile(r"\d,\d")
_OTHER_SEPARATOR = re.compile(r"\d(?:[ \t]++|[ \t]*+;[ \t]*+|,[ \t]++)[-+.\d]")


def parse_number_line(line: str) -> list[float] | None:
    """Return the numbers of `line`, or None if it has other text or an uncertain separator."""
    values = []
    for field in _FIELD.finditer(_R_INDEX.sub("", line)):
        if (value := parse_number(field[0])) is None:
            return None
        values.append(value)
    # In "33,2 -44" the comma is a decimal separator or groups digits.
    is_mixed = _COMMA_BETWEEN_DIGITS.search(line) and _OTHER_SEPARATOR.search(line)
    return None if is_mixed or _EMPTY_FIELD.search(line) else values


def parse_bare_numbers(
    text: str, matcher: NameMatcher, is_explicit: bool, is_tail: bool
) -> Reading | None:
    """Parse the last line, or all lines if they hold nothing but one number for each output.

    Unless the format `is_explicit`, numbers below a header are an error. If the text `is_tail`
    of a longer output, the header may have been cut off.
    """
    lines = [line for line in text.split("\n") if line.strip(" \t[]")]
    names, end = matcher.names, len(text)
    if not lines or (values := parse_number_line(lines[-1])) is None:
        return None
    first_index, earlier_rows = len(lines) - 1, []
    while first_index and (row := parse_number_line(lines[first_index - 1])) is not None:
        first_index -= 1
        earlier_rows.append(row)
    if len(lines) > 1 and _SCALE_FACTOR.fullmatch(lines[-2]):
        return Reading("numbers", end, error=f"found the scale factor {quote_text(lines[-2])}")
    if len(values) != len(names):
        values = [value for row in (*reversed(earlier_rows), values) for value in row]
        if first_index or is_tail or len(values) != len(names):
            return None
    if is_explicit:
        return Reading("numbers", end, values)
    if is_tail and not first_index:
        return Reading("numbers", end, error="the output is too long to find a header, if any")
    # Rules and units can separate a header from its rows.
    for line in reversed(lines[max(first_index - 3, 0) : first_index]):
        if _is_header(line, lines[-1], matcher):
            error = f"the header {quote_text(line)} does not name every output exactly"
            return Reading("numbers", end, error=error)
        if any(map(str.isalpha, line)) and line.lstrip(" #")[:1] not in ("[", "("):
            break
    return Reading("numbers", end, values)


def _is_header(line: str, row: str, matcher: NameMatcher) -> bool:
    mentioned = matcher.find_names(line)
    if not mentioned or "=" in line:
        return is_header_for(line, row)
    # "Computing cost and risk" agrees with the order of the outputs, and is no header.
    is_in_order = mentioned == [name for name in matcher.names if name in mentioned]
    return not (is_in_order and is_log_message(line))
