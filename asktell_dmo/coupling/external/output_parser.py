"""Parse the outputs that a program printed, or report why that is not possible."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from asktell_dmo.coupling.external.formats.dakota import find_labelled_values, parse_dakota_results
from asktell_dmo.coupling.external.formats.detection import detect_layout
from asktell_dmo.coupling.external.formats.json_objects import extract_json_mentions
from asktell_dmo.coupling.external.formats.mentions import select_final_values
from asktell_dmo.coupling.external.formats.names import NameMatcher, get_name_matcher
from asktell_dmo.coupling.external.formats.numbers import parse_bare_numbers
from asktell_dmo.coupling.external.formats.pairs import find_pair_mentions
from asktell_dmo.coupling.external.formats.reading import Reading, format_number_error
from asktell_dmo.coupling.external.formats.table import parse_table
from asktell_dmo.io.numbers import parse_number
from asktell_dmo.values.errors import (
    ArgumentError,
    SimulatorError,
    format_list,
    make_unknown_name_error,
)
from asktell_dmo.values.validation import make_argument_error

FORMATS = ("auto", "json", "table", "pairs", "numbers", "dakota")
_REMEDY = "set format or patterns to select what is read"
_TERMINAL_ESCAPE = re.compile(r"\x1b\[[\d;?]{0,40}[A-Za-z]")
_ASCII_EQUIVALENTS = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " "}
    | dict.fromkeys(map(chr, range(0x2500, 0x2580)), "-")  # Box-drawing characters.
    | dict.fromkeys("│┃║", "|")
)
_LINE_BREAK = re.compile(r"\r\r?\n?|[\f\v]")


def check_format(value: Any) -> str:
    """Return `value`, or raise `ArgumentError` unless it is in `FORMATS`."""
    if value not in FORMATS:
        raise make_unknown_name_error("format", value, FORMATS)
    return value


def check_patterns(patterns: Any) -> dict[str, str]:
    """Return a copy of `patterns`, or raise `ArgumentError` unless each has exactly one group."""
    if patterns is None:
        return {}
    if not isinstance(patterns, Mapping):
        raise make_argument_error("patterns", "regular expressions by output name", patterns)
    for name, pattern in patterns.items():
        try:
            group_count = re.compile(pattern).groups if isinstance(pattern, str) else 0
        except (re.PatternError, OverflowError, RecursionError) as error:
            raise ArgumentError(
                f"patterns[{name!r}]: invalid regular expression: {error}"
            ) from None
        if group_count != 1:
            raise make_argument_error(
                f"patterns[{name!r}]", "a string with one group, which captures the number", pattern
            )
    return dict(patterns)


def parse_outputs(
    text: str,
    names: Sequence[str],
    optional_names: Sequence[str] = (),
    *,
    format: str = "auto",
    patterns: Mapping[str, str] | None = None,
    is_tail: bool = False,
) -> list[float]:
    """Return a number for each of `names`, in time linear in the length of `text`.

    Parameters
    ----------
    text
        The program's output.
    names
        The output names, in the order of unnamed values.
    optional_names
        The names whose value is NaN if `text` does not provide it.
    format
        One of `FORMATS`. With "auto", every layout that fits must yield the same values.
    patterns
        Regular expressions by name, which have priority over `format`.
    is_tail
        Whether `text` is the end of a longer output.

    Raises
    ------
    SimulatorError
        If the last record is incomplete, invalid or ambiguous.

    Examples
    --------
    >>> parse_outputs("step 1\\nCOST = 1.0D+03\\nheat: 71", ["heat", "cost"])
    [71.0, 1000.0]
    """
    text, patterns = _LINE_BREAK.sub("\n", _TERMINAL_ESCAPE.sub("", text)), patterns or {}
    values = {}
    for name, pattern in patterns.items():
        try:
            values[name] = _match_pattern(text, name, pattern)
        except SimulatorError:
            if name not in optional_names:
                raise
    remaining = tuple(name for name in names if name not in patterns)
    try:
        values |= _parse_layout(text, remaining, format, is_tail)
    except SimulatorError:
        required = tuple(name for name in remaining if name not in optional_names)
        if required == remaining:
            raise
        values |= _parse_layout(text, required, format, is_tail, allows_unnamed=False)
    return [values.get(name, math.nan) for name in names]


def _match_pattern(text: str, name: str, pattern: str) -> float:
    if not (captures := re.findall(pattern, text, re.MULTILINE)):
        raise SimulatorError(f"the pattern for {name} has no match in {_describe_output(text)}")
    if (value := parse_number(captures[-1].translate(_ASCII_EQUIVALENTS).strip())) is None:
        raise SimulatorError(format_number_error(name, captures[-1]))
    return value


def _parse_layout(
    text: str, names: tuple[str, ...], format: str, is_tail: bool, allows_unnamed: bool = True
) -> dict[str, float]:
    if not names:
        return {}
    matcher = get_name_matcher(names)
    text = text if text.isascii() else text.translate(_ASCII_EQUIVALENTS)
    if format == "auto":
        reading = detect_layout(text, matcher, is_tail, allows_unnamed)
    else:
        reading = _parse_format(text, matcher, format, is_tail, allows_unnamed)
    if reading is None:
        raise SimulatorError(
            f"found no number for {format_list(names)} in {_describe_output(text)}"
        )
    if reading.error:
        raise SimulatorError(f"{reading.error}; {_REMEDY}" if format == "auto" else reading.error)
    return dict(zip(names, reading.values, strict=True))


def _parse_format(
    text: str, matcher: NameMatcher, format: str, is_tail: bool, allows_unnamed: bool
) -> Reading | None:
    if format == "table":
        return parse_table(text, matcher, is_explicit=True)
    if format == "numbers":
        return parse_bare_numbers(text, matcher, True, is_tail) if allows_unnamed else None
    if format == "dakota":
        if allows_unnamed:
            return parse_dakota_results(text, matcher)
        mentions = list(find_labelled_values(text, matcher))
    else:
        mentions, other_text = extract_json_mentions(text, matcher)
        if format == "pairs":
            mentions = list(find_pair_mentions(other_text, matcher))
    return select_final_values(mentions, matcher.names, format, is_explicit=True)


def _describe_output(text: str) -> str:
    if "\0" in text:
        return "output with NUL bytes, which is binary or UTF-16 without a byte-order mark"
    ending = " | ".join(text.strip()[-200:].splitlines()[-3:])
    return f"output that ends {ending!r}" if ending else "empty output"
