"""The cells of a table that was read, and their conversion to numbers."""

import math
import re
import reprlib
from collections.abc import Mapping
from functools import cached_property

import attrs

from asktell_dmo.io.numbers import DECIMAL_SEPARATORS, parse_localized_number
from asktell_dmo.values.errors import ArgumentError

_MISSING_VALUE = re.compile(r"#[A-Z/0]+[!?]?|n/?a|<na>|none|failed|error", re.I)
_LEADING_NUMBER = re.compile(r"[+-]?[.,]?\d")
_AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@attrs.frozen
class Table:
    """The requested columns of a table, as text.

    Attributes
    ----------
    source
        The name of the file, for error messages.
    columns, auxiliary_columns
        The cells of each column that was found, by requested name. Only `columns` are evidence
        for the decimal separator.
    headers
        The header of each of those columns, as the file spells it.
    unused_headers
        The headers that matched no requested name.
    line_numbers
        The line on which each row ends.
    has_semicolons
        Whether the delimiter is a semicolon, which suggests a locale with decimal commas.
    decimal_separator
        The user's setting, or None to infer it.
    """

    source: str
    columns: dict[str, list[str]]
    auxiliary_columns: dict[str, list[str]]
    headers: dict[str, str]
    unused_headers: list[str]
    line_numbers: list[int]
    has_semicolons: bool
    decimal_separator: str | None

    @property
    def row_count(self) -> int:
        return len(self.line_numbers)

    def make_cell_error(self, name: str, row: int, problem: str) -> ArgumentError:
        """Return an error that names the line, column and text of a cell, and then `problem`."""
        cell = reprlib.Repr(maxstring=60).repr(self.columns[name][row])
        location = f"{self.source}, line {self.line_numbers[row]}, {self.headers[name]}"
        if row == 0 < self.row_count - 1 and not any(
            _LEADING_NUMBER.match(cells[0]) for cells in self.columns.values()
        ):
            problem += "; if this is a row of units, remove it"
        return ArgumentError(f"{location}: {cell} {problem}")

    def has_numbers(self, name: str) -> bool:
        """Return whether any cell of a column is a number."""
        return any(map(_find_valid_separators, self.columns[name]))

    def parse_numbers(self, name: str) -> list[float | None]:
        """Return a column as numbers. An empty cell is None; NaN, #N/A and the like are NaN."""
        return [self._parse_cell(name, row) for row in range(self.row_count)]

    def parse_finite_numbers(self, name: str, default: float | None = None) -> list[float]:
        """Return a column as finite numbers. An empty cell is `default`, or an error if None."""
        numbers = []
        for row, parsed in enumerate(self.parse_numbers(name)):
            number = default if parsed is None else parsed
            if number is None or not math.isfinite(number):
                raise self.make_cell_error(name, row, "is not a finite number")
            numbers.append(number)
        return numbers

    def rename_columns(self, sources: Mapping[str, str]) -> Table:
        """Return a table whose `columns` are the keys of `sources`, taken from its values."""
        headers = {name: self.headers[name] for name in self.auxiliary_columns}
        return attrs.evolve(
            self,
            columns={name: self.columns[source] for name, source in sources.items()},
            headers=headers | {name: self.headers[source] for name, source in sources.items()},
        )

    def _parse_cell(self, name: str, row: int) -> float | None:
        cell = self.columns[name][row]
        if not cell:
            return None
        separators = self.decimal_separator or ".,"
        if len(separators) > 1 and _AMBIGUOUS_NUMBER.fullmatch(cell):
            default = "." if "." in cell and not self.has_semicolons else ""
            separators = self._detected_separators or default
            if len(separators) != 1:
                problem = "may have a decimal or a thousands separator; set decimal to '.' or ','"
                raise self.make_cell_error(name, row, problem)
        for separator in separators:
            if (number := parse_localized_number(cell, separator)) is not None:
                return number
        if _MISSING_VALUE.fullmatch(cell):
            return float("nan")
        raise self.make_cell_error(name, row, "is not a number")

    @cached_property
    def _detected_separators(self) -> str:
        """The decimal separators of the cells that parse with only one of them."""
        found = {_find_valid_separators(cell) for cells in self.columns.values() for cell in cells}
        return "".join(separator for separator in DECIMAL_SEPARATORS if separator in found)


def _find_valid_separators(cell: str) -> str:
    return "".join(s for s in DECIMAL_SEPARATORS if parse_localized_number(cell, s) is not None)
