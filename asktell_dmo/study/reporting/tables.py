"""Tables of formatted cells, independent of the output format that renders them."""

import math
from collections.abc import Iterable, Sequence

import attrs

from asktell_dmo.study.results import Comparison


@attrs.frozen
class Cell:
    """A table cell. `symbol` shows the verdict of a statistical test."""

    text: str
    is_best: bool = False
    symbol: str = ""


@attrs.frozen
class Table:
    """A table whose rows start with a heading cell. The `footer` rows aggregate the `rows`."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    footer: Sequence[Sequence[Cell]] = ()
    note: str = ""


def format_number(value: float) -> str:
    """Return `value` with three significant digits, or as an integer from 1,000 to 1e9."""
    if math.isnan(value):
        return "none"
    if 999.5 <= abs(value) < 1e9 or not value:
        return f"{value:,.0f}"
    return f"{value:#.3g}".rstrip(".")


def make_text_row(texts: Iterable[object]) -> list[Cell]:
    return [Cell(str(text)) for text in texts]


def make_number_row(heading: str, values: Iterable[float], sign: int = 0) -> list[Cell]:
    """Return a row in which the minimum of ``sign * value`` is the best, unless `sign` is 0."""
    values = list(values)
    best = min((sign * value for value in values if not math.isnan(value)), default=math.nan)
    cells = (Cell(format_number(value), sign != 0 and sign * value == best) for value in values)
    return [Cell(heading), *cells]


def make_evaluations_row(comparison: Comparison) -> list[Cell]:
    """Return the footer row with each algorithm's mean evaluation count, charged or not."""
    means = comparison.table.groupby("algorithm", sort=False).evaluations.mean()
    return make_number_row("Evaluations per run", means)
