"""Placeholder substitution in commands, input files and pipe requests."""

import contextlib
import re
from collections.abc import Mapping
from typing import Any

from asktell_dmo.values.errors import make_unknown_name_error
from asktell_dmo.values.validation import make_argument_error

_PLACEHOLDER = re.compile(r"\{\{\s*+([^{}:\n]++)\s*+(?::([^{}\n]*+))?\}\}")
# A subset of Python's format specifications. It limits the width, and excludes digit grouping.
_FORMAT_SPECIFICATION = re.compile(r"[<>^]?[+ ]?#?\d{0,3}(?:d|(?:\.\d{1,2})?[eEfFgG]?)")


def render_template(template: str, values: Mapping[str, Any]) -> str:
    """Replace each ``{{name}}`` or ``{{name:format}}``. A number keeps every digit by default.

    Raise `ArgumentError` for a name that is not in `values`, or a format that does not apply.

    >>> render_template('{"rate": {{rate}}, "n": {{n:4d}}}', {"rate": 0.1, "n": 3})
    '{"rate": 0.1, "n":    3}'
    """

    def format_placeholder(match: re.Match[str]) -> str:
        name, specification = match[1].rstrip(), (match[2] or "").rstrip()
        if name not in values:
            raise make_unknown_name_error("placeholder", name, values)
        with contextlib.suppress(ValueError):
            if _FORMAT_SPECIFICATION.fullmatch(specification):
                return format(values[name], specification)
        raise make_argument_error(
            "placeholder", "a format that is valid for the value, such as 12.5e", match[0]
        )

    return _PLACEHOLDER.sub(format_placeholder, template)
