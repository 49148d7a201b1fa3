"""The result of applying one layout to a program's output."""

import re

import attrs

_MAX_QUOTED_LENGTH = 120
_DECIMAL_COMMA = re.compile(r"\d,\d")


@attrs.define
class Reading:
    """The values that a layout yields, or the reason why its last record is invalid.

    Attributes
    ----------
    layout
        The name of the format.
    end
        The offset in the text at which the record ends.
    values
        A number for each output name. It is empty if there is an `error`.
    """

    layout: str
    end: int
    values: list[float] = attrs.Factory(list)
    error: str | None = None


def quote_text(text: str) -> str:
    """Return `text` in quotes, shortened for an error message."""
    text = text.strip()
    return repr(text if len(text) <= _MAX_QUOTED_LENGTH else f"{text[:_MAX_QUOTED_LENGTH]}...")


def format_number_error(name: str, text: str) -> str:
    hint = "; use a decimal point and no digit grouping" if _DECIMAL_COMMA.search(text) else ""
    return f"expected one number for {name}, got {quote_text(text)}{hint}"
