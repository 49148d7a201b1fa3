"""The columns that describe a change: context variables, bounds and the time."""

import re
from collections.abc import Iterable, Sequence

from asktell_dmo.io.headers import find_similar_name, normalize_name, split_unit
from asktell_dmo.io.table import Table
from asktell_dmo.values.errors import ArgumentError

SIDES = ("lower", "upper")

# Short words need a separator: with a variable "f", the header "flow" is not a bound.
_BOUND_WORDS = {
    "lower": (r"min(?:imum|imal)?|lower|lb", r"lo|low|floor"),
    "upper": (r"max(?:imum|imal)?|upper|ub", r"hi|high|up|cap|ceiling|limit|bound"),
}
_BOUND_PATTERNS = [
    (side, re.compile(pattern, re.I))
    for side, (long_words, short_words) in _BOUND_WORDS.items()
    for word, gap in (
        (rf"(?:{long_words})(?:[\W_]?(?:bound|limit|value))?", r"[\W_]*"),
        (rf"(?:{short_words})(?:[\W_]?(?:bound|limit))?", r"(?:[\W_]+|(?-i:(?<=[a-z])(?=[A-Z])))"),
    )
    for pattern in (rf"(.+?){gap}{word}[)\]]?", rf"{word}{gap}(?:of )?(.+)")
]
_MAX_HEADER_LENGTH = 200


def get_bound_columns(variable_names: Iterable[str]) -> list[str]:
    """Return `NAME.lower` and `NAME.upper` for each variable."""
    return [f"{name}.{side}" for name in variable_names for side in SIDES]


def check_unused_headers(
    table: Table,
    headers: Iterable[str],
    variable_names: Sequence[str],
    optional_names: Iterable[str],
    remedy: str,
) -> None:
    """Raise `ArgumentError` if one of `headers` looks like a bound or a misspelt optional column.

    Ignoring such a column would let the search exceed a limit that the user meant to set.
    """
    variables_by_key = {normalize_name(name): name for name in variable_names}
    absent_names = [name for name in optional_names if name not in table.columns]
    for header in headers:
        name = _find_bound_column(header, variables_by_key) or find_similar_name(
            header, absent_names
        )
        if name:
            raise ArgumentError(
                f"{table.source}: unknown column {header!r}; did you mean {name!r}? {remedy}"
            )


def _find_bound_column(header: str, variables_by_key: dict[str, str]) -> str | None:
    """Return "b.upper" for a header such as "b_max", "max b" or "b (max)"."""
    if len(header) > _MAX_HEADER_LENGTH:
        return None
    for text in (header, split_unit(header)[0]):
        for side, pattern in _BOUND_PATTERNS:
            if match := pattern.fullmatch(text):
                for stem in (match[1], match[1].rstrip(")]"), split_unit(match[1])[0]):
                    if variable := variables_by_key.get(normalize_name(stem)):
                        return f"{variable}.{side}"
    return None
