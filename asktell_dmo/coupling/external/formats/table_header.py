"""Recognise the header of a table, and split its rows into cells."""

import csv
import re

import attrs

from asktell_dmo.coupling.external.formats.lexicon import NON_RESULT_WORDS, is_unit
from asktell_dmo.coupling.external.formats.names import NameMatcher
from asktell_dmo.io.numbers import parse_number

_WHITESPACE = " "
# In order of priority. A comma can also be a decimal separator, and a tab can be padding.
_DELIMITERS = ";|,\t" + _WHITESPACE
_LABEL_WITH_UNIT = re.compile(r"([^(\[]*+)[(\[]([^()\[\]]*+)[)\]]")
_HEADER_PREFIX = re.compile(r"\s*+(?:[#%!]++|variables\s*+=)", re.I)  # Comments, and Tecplot.
_CONJUNCTION = re.compile(r"\s(?:and|the|for|with)\s", re.I)


@attrs.frozen
class TableHeader:
    """A header line that names every output.

    Attributes
    ----------
    delimiter
        The character between cells. A space stands for any run of whitespace.
    column_indices
        For each output, the indices of the columns with its name.
    """

    line: str
    delimiter: str
    column_count: int
    column_indices: list[list[int]]

    def split_row(self, line: str) -> list[str]:
        """Return the cells of `line`, without a row label that the header has no column for."""
        cells = split_cells(line, self.delimiter)
        # numpy.savetxt writes its header unchanged, whatever the delimiter of the rows.
        if (self.delimiter == ",") != ("," in line) and self.delimiter in ", ":
            other_cells = split_cells(line, "," if "," in line else _WHITESPACE)
            is_numeric = all(parse_number(cell) is not None for cell in other_cells)
            if is_numeric and len(other_cells) == self.column_count:
                return other_cells
        if self.delimiter == _WHITESPACE and len(cells) == self.column_count + 1:
            # pandas and R print the label to the left of the first column name.
            label_end = line.find(cells[0]) + len(cells[0])
            if self.line[:label_end].isspace() and (cells[0].isdecimal() or cells[0].isalpha()):
                return cells[1:]
        return cells


def split_cells(line: str, delimiter: str) -> list[str]:
    """Return the cells of `line` without padding or quotes. Empty cells are preserved."""
    if delimiter == _WHITESPACE:
        cells = line.split()
    elif delimiter == "|":
        cells = line.strip().removeprefix("|").removesuffix("|").split("|")
    else:
        cells = line.split(delimiter)
        if '"' in line and len(line) < csv.field_size_limit():
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip().strip("\"'") for cell in cells]


def parse_header(line: str, matcher: NameMatcher) -> TableHeader | None:
    """Return the header that `line` is, or None unless it has a column for every output."""
    prefix = _HEADER_PREFIX.match(line)
    content = line[prefix.end() :] if prefix else line
    for delimiter in _DELIMITERS:
        if delimiter == _WHITESPACE:
            if _CONJUNCTION.search(content) or "=" in content:
                return None
            labels = _split_labels(content, matcher)
        elif delimiter in content:
            # In "#,cost", the prefix is the name of the first column.
            labels = split_cells(content, delimiter)
        else:
            continue
        indices = _find_columns(labels, matcher)
        if all(indices) and all(parse_number(label) is None for label in labels):
            return TableHeader(line, delimiter, len(labels), indices)
    return None


def _split_labels(content: str, matcher: NameMatcher) -> list[str]:
    """Split at whitespace, except within quotes and output names, and before a unit."""
    unit = r"(?: ?[(\[][^()\[\]]{0,30}[)\]])?"
    label = rf""""[^"]{{0,200}}"|(?:{matcher.alternatives}){unit}(?!\S)|[^\s(\[]++{unit}|\S++"""
    return [each.strip("\"'") for each in re.findall(label, content, re.I) if each != ","]


def _find_columns(labels: list[str], matcher: NameMatcher) -> list[list[int]]:
    exact: dict[str, list[int]] = {}
    inexact: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        name = matcher.resolve_name(label)
        match = None if name else _LABEL_WITH_UNIT.fullmatch(label)
        if match and (is_unit(match[2]) or (label[-1] == "]" and _is_bracketed_unit(match[2]))):
            label = match[1].strip()
            name = matcher.resolve_name(label)
        if name:
            (exact if label == name else inexact).setdefault(name, []).append(index)
    return [exact.get(name) or inexact.get(name, []) for name in matcher.names]


def _is_bracketed_unit(text: str) -> bool:
    """Return whether `text` is a unit, as is conventional in square brackets, and no index."""
    return not (text.isdecimal() or NON_RESULT_WORDS.search(text))
