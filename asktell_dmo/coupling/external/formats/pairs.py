"""The "pairs" format: a name followed by its value, as in ``cost = 1.0D+03``."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache

from asktell_dmo.coupling.external.formats.headings import HeadingTracker
from asktell_dmo.coupling.external.formats.lexicon import (
    COUNT_WORDS,
    MISSING_VALUE_WORDS,
    NON_RESULT_WORDS,
    NUMBER_START,
    RESULT_WORDS,
    is_unit,
)
from asktell_dmo.coupling.external.formats.mentions import Mention
from asktell_dmo.coupling.external.formats.names import NameMatcher
from asktell_dmo.io.numbers import parse_number

# The number of characters around a name that are examined. The bound keeps parsing linear.
_WINDOW = 200
_VALUE = re.compile(
    r"""
    ["']? (?: [ \t]*+ [(\[] (?P<unit> [^()\[\]\n]{0,30} ) [)\]] )? ["']?
    (?:
        [ \t]*+ (?: \.[ .]*\. [ \t]*+ )? (?P<assignment> =>|->|:=|=(?!=)|: )
        (?P<line_break> [ \t]*+ \n \s*+ (?= [^\s=:]++ [ \t*]*+ $ ) )?  # As MATLAB prints.
      | [ \t]*+ (?P<delimiter> [,;|] | \.[ .]*\.(?!\d) )
      | [ \t]++ (?: (?:is|was) :? [ \t]++ )?
    )
    [ \t]*+ (?: (?:np\.float\d\d|array|tensor) \( )? [\["']?
    (?P<value> (?: [^\s,;"'|)\]}] | ,(?=\d) )*+ )
    """,
    re.VERBOSE | re.MULTILINE,
)
# After a number: another element of a vector, a digit group, an exponent or an operator.
_CONTINUATION = re.compile(
    r"""["']?[ \t,;|]*+(?:[+-]?\.?\d[\d.,eEdD+-]*+(?![^\s;|\])"'])|[eEdD][+-]\d|[x*\xd7] ?10)"""
    r"|[ \t]++(?:[*/]|->|=>|[+-] ?\d)"
)
_NEXT_NUMBER_LINE = re.compile(r"[ \t]*+\n[ \t]*+[+-]?\.?\d\S*+[ \t]*+$", re.MULTILINE)
_NEXT_WORD = re.compile(r"[ \t]([a-z]{3,})(?![\w/])[ \t]*+$", re.MULTILINE)
_PREVIOUS_WORD = re.compile(r"(?:^|(?<=[\s,;:=(\[{|]))([^\s,;:=(\[{|]*+)[ \t]++$")
_ASSIGNMENT_END = re.compile(r"(=[ \t]*|\d[ \t]+)$")
_DIGIT = re.compile(r"\d")
_NUMBER_CHARACTERS = re.compile(r"[\d\s.+-]+")


def find_pair_mentions(text: str, matcher: NameMatcher) -> Iterator[Mention]:
    """Yield the name-value pairs of `text` whose name is an output."""
    headings = HeadingTracker(text)
    line_start = scanned_end = previous_end = 0
    is_line_qualified = False
    exact_names = set()
    for match in matcher.pattern.finditer(text):
        start = match.start()
        name = matcher.resolve_name(match[0])
        pair = _VALUE.match(text, match.end(), match.end() + _WINDOW)
        if not (name and pair and _has_value(pair)):
            continue
        if (line_break := text.rfind("\n", scanned_end, start)) >= 0:
            line_start, is_line_qualified = line_break + 1, False
        scanned_end = start
        prefix_start = max(line_start, previous_end, start - _WINDOW)
        prefix = text[prefix_start:start]
        follows_pair = prefix_start == previous_end > line_start
        has_label, has_qualifier, style = _classify_prefix(_DIGIT.sub("0", prefix), follows_pair)
        is_line_qualified |= has_label
        unit = (pair["unit"] or "").strip()
        if match[0] == name:
            exact_names.add(name)
        is_qualified = (
            is_line_qualified
            or has_qualifier
            or (bool(unit) and not is_unit(unit))
            or _is_count(text, pair)
            or headings.is_in_other_section(name, line_start)
            or (len(name) == 1 and match[0] != name and name in exact_names)  # T and t.
        )
        previous_end = pair.end()
        line_end = text.find("\n", previous_end, previous_end + _WINDOW)
        yield Mention(
            name,
            _parse_value(text, pair),
            text[start if follows_pair else prefix_start : max(line_end, previous_end)],
            group=line_start,
            end=previous_end,
            style=style + (pair["assignment"] or pair["delimiter"] or ""),
            unit=unit,
            is_qualified=is_qualified,
        )


def _has_value(pair: re.Match[str]) -> bool:
    """Return whether `pair` assigns a value. Without ``=`` or ``:``, a word is only prose."""
    value = pair["value"]
    return bool(
        pair["assignment"]
        or NUMBER_START.match(value)
        or MISSING_VALUE_WORDS.fullmatch(value)
        or parse_number(value) is not None
    )


def _parse_value(text: str, pair: re.Match[str]) -> float | None:
    """Return the value of `pair`, or None unless it is exactly one number."""
    limit = pair.end() + _WINDOW
    if pair.end() == pair.endpos < len(text) or _CONTINUATION.match(text, pair.end(), limit):
        return None
    if pair["line_break"] and _NEXT_NUMBER_LINE.match(text, pair.end(), limit):
        return None
    value = pair["value"]
    if value.lstrip("-").startswith("nan("):  # Microsoft's C library prints "-nan(ind)".
        return math.nan
    return parse_number(value.removesuffix("."))  # A full stop may end the sentence.


def _is_count(text: str, pair: re.Match[str]) -> bool:
    """Return whether the number counts something else, as in "pressure 12 iterations"."""
    word = _NEXT_WORD.match(text, pair.end(), pair.end() + _WINDOW)
    if not word:
        return False
    return bool(COUNT_WORDS.fullmatch(word[1])) if pair["assignment"] else not is_unit(word[1])


@lru_cache(maxsize=256)  # Apart from their digits, the lines of a log repeat.
def _classify_prefix(prefix: str, follows_pair: bool) -> tuple[bool, bool, str]:
    """Return whether the text before a name qualifies the line or the name, and its style."""
    previous_value = "0" if follows_pair else ""
    return (
        _has_non_result_label(prefix),
        _has_qualifier(previous_value + prefix),
        _NUMBER_CHARACTERS.sub("", prefix),
    )


def _has_non_result_label(prefix: str) -> bool:
    """Return whether `prefix` labels the rest of its line, as "residuals:" does."""
    # In "residual = 1e-7 cost = 3", the word has a value of its own.
    return any(
        not NUMBER_START.match(prefix[word.end() :].lstrip(" \t=:\"'"))
        for word in NON_RESULT_WORDS.finditer(prefix)
    )


def _has_qualifier(prefix: str) -> bool:
    """Return whether `prefix` ends in a word that may be the beginning of a longer name."""
    match = _PREVIOUS_WORD.search(prefix) if prefix.strip() else None
    word = match[1] if match else ""
    if not match or not word[-1:].isalnum() or NUMBER_START.match(word.lstrip("#")):
        return False
    before = _ASSIGNMENT_END.search(prefix, max(match.start() - 20, 0), match.start())
    if before and (before[0].startswith("=") or is_unit(word)):
        return False  # The word is the value or the unit of the previous pair.
    return not RESULT_WORDS.fullmatch(word)
