"""Write CSV in which a spreadsheet cannot mistake text for a formula."""

import csv
import io
from collections.abc import Iterable
from typing import Any

_FORMULA_PREFIXES = ("=", "+", "-", "@")


def format_csv(rows: Iterable[Iterable[Any]]) -> str:
    """Return one line for each row. Numbers keep every digit, and None is an empty cell."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_escape_cell, row) for row in rows)
    return buffer.getvalue()


def encode_csv(table: str) -> bytes:
    """Encode `table` as UTF-8, with the byte-order mark that Excel needs for non-ASCII text."""
    return table.encode("ascii" if table.isascii() else "utf-8-sig", errors="replace")


def _escape_cell(value: Any) -> Any:
    if isinstance(value, str):
        # In locales whose list separator is a semicolon, a spreadsheet starts a cell after each.
        return ";".join(map(_escape_formula, " ".join(value.split()).split(";")))
    return int(value) if isinstance(value, bool) else value


def _escape_formula(text: str) -> str:
    return f"'{text}" if text.lstrip(' "').startswith(_FORMULA_PREFIXES) else text
