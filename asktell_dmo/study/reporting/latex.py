"""Render tables as a LaTeX document."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from asktell_dmo.study.reporting.tables import Cell, Table

_ROWS_PER_PAGE = 48
_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, LaTeX would parse these as options of the preceding line break.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "-": "{-}",
}
# Unicode combining marks, and the LaTeX accent command for each.
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_GREEK_LETTER_NAME = re.compile(r"GREEK SMALL LETTER (?!OMICRON)([A-Z]+)")
_SYMBOLS = {"+": "$+$", "=": r"$\approx$", "-": "$-$", "?": "?", "": ""}
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=15mm]{geometry}
\usepackage{booktabs,graphicx}
\newsavebox\tablebox
\newcommand\fitted[1]{\sbox\tablebox{#1}%
  \ifdim\wd\tablebox>\linewidth\resizebox{\linewidth}{!}{\usebox\tablebox}\else\usebox\tablebox\fi}
\begin{document}
"""


def render_document(tables: Sequence[Table]) -> str:
    """Return a complete document for `pdflatex`, from which single tables can be copied."""
    body = "\n".join(page for table in tables for page in _render_pages(table))
    return f"{_PREAMBLE}\n{body}\\end{{document}}\n"


def _render_pages(table: Table) -> Iterator[str]:
    """Yield one `table` environment per page of rows."""
    for start in range(0, len(table.rows), _ROWS_PER_PAGE):
        stop = start + _ROWS_PER_PAGE
        footer = table.footer if stop >= len(table.rows) else ()
        caption = f"{table.title}, continued." if start else f"{table.title}. {table.note}"
        yield "\n".join(
            [
                r"\begin{table}[!ht]\centering\small",
                f"\\caption{{{_escape_text(caption)}}}",
                f"\\fitted{{\\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
                r"\toprule",
                _render_row(map(Cell, table.header)),
                r"\midrule",
                *map(_render_row, table.rows[start:stop]),
                *([r"\midrule", *map(_render_row, footer)] if footer else []),
                r"\bottomrule",
                r"\end{tabular}}",
                "\\end{table}\\clearpage\n",
            ]
        )


def _render_row(cells: Iterable[Cell]) -> str:
    return " & ".join(map(_render_cell, cells)) + r" \\"


def _render_cell(cell: Cell) -> str:
    text = _escape_text(cell.text)
    if cell.is_best:
        text = f"\\textbf{{{text}}}"
    return f"{text} {_SYMBOLS[cell.symbol]}".rstrip()


def _escape_text(text: str) -> str:
    """Return ASCII source that typesets `text`. Unsupported characters become code points."""
    return "".join(map(_escape_character, unicodedata.normalize("NFC", " ".join(text.split()))))


def _escape_character(character: str) -> str:
    if character.isascii() and character.isprintable():
        return _ESCAPES.get(character, character)
    base, *accents = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{base}}}"
    if match := _GREEK_LETTER_NAME.fullmatch(unicodedata.name(character, "")):
        return f"$\\{match[1].lower().replace('lamda', 'lambda')}$"  # Unicode spells it "LAMDA".
    return f"(U+{ord(character):04X})"
