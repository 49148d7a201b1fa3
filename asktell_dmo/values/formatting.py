"""Format a matrix as a table, for a terminal or a notebook."""

import html
from collections.abc import Mapping, Sequence

from asktell_dmo.values.records import Floats, Ints

type Table = list[list[str]]

_MAX_ROWS = 10
_MAX_COLUMNS = 7
_MAX_NAME_LENGTH = 16


def make_table(
    ids: Ints, names: Sequence[str], values: Floats, categories: Mapping[str, Sequence[object]]
) -> Table:
    """Return a header and the rows, eliding the middle rows and last columns of a large matrix."""
    ellipsis = ["..."] * (len(names) > _MAX_COLUMNS)
    header = ["id", *map(_format_label, names[:_MAX_COLUMNS]), *ellipsis]

    def format_row(index: int) -> list[str]:
        cells = (
            _format_label(str(categories[name][int(value)]))
            if name in categories
            else f"{value:.5g}"
            for name, value in zip(names, values[index, :_MAX_COLUMNS], strict=False)
        )
        return [str(ids[index]), *cells, *ellipsis]

    if len(ids) <= _MAX_ROWS:
        return [header, *map(format_row, range(len(ids)))]
    head, tail = range(_MAX_ROWS // 2), range(-_MAX_ROWS // 2, 0)
    return [header, *map(format_row, head), ["..."] * len(header), *map(format_row, tail)]


def _format_label(text: str) -> str:
    return (text if text.isprintable() else ascii(text))[:_MAX_NAME_LENGTH]


def format_text(title: str, table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ("  ".join(map(str.rjust, row, widths, strict=True)) for row in table)
    return "\n".join([title, *lines] if len(table) > 1 else [title])


def format_html(title: str, table: Table) -> str:
    def format_row(tag: str, row: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in row)}</tr>"

    body = "".join(format_row("td", row) for row in table[1:])
    head = f"<caption>{html.escape(title)}</caption><thead>{format_row('th', table[0])}</thead>"
    return f"<table>{head}<tbody>{body}</tbody></table>"
