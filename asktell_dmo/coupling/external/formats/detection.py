"""The "auto" format: apply every layout, and accept only a result on which they agree."""

import re

from asktell_dmo.coupling.external.formats.dakota import find_labelled_values
from asktell_dmo.coupling.external.formats.json_objects import extract_json_mentions
from asktell_dmo.coupling.external.formats.lexicon import NON_RESULT_WORDS, NUMBER_START
from asktell_dmo.coupling.external.formats.mentions import JSON_STYLE, select_final_values
from asktell_dmo.coupling.external.formats.names import NameMatcher
from asktell_dmo.coupling.external.formats.numbers import parse_bare_numbers, parse_number_line
from asktell_dmo.coupling.external.formats.pairs import find_pair_mentions
from asktell_dmo.coupling.external.formats.reading import Reading, quote_text
from asktell_dmo.coupling.external.formats.table import parse_table
from asktell_dmo.values.errors import (
    format_list,
)

_NUMBER_IN_TEXT = re.compile(r"(?<![\w.])[+-]?\.?\d")
_FINAL_PREFIX = re.compile(r"\bfinal_", re.I)
_PLAIN_PAIR = re.compile(r'"?(\w++)"? ?[=:] ?(-?\d++(?:\.\d++)?(?:[eE][+-]?\d++)?)')
_PLAIN_PAIRS = rf"{_PLAIN_PAIR.pattern}(?:(?:, |[ \n]){_PLAIN_PAIR.pattern})*+"
_PLAIN_RECORD = re.compile(rf"{_PLAIN_PAIRS}|\{{{_PLAIN_PAIRS}\}}")
_MAX_PLAIN_LENGTH = 100  # Characters for each output.
_MAX_NUMBER_DISTANCE = 40


def detect_layout(
    text: str, matcher: NameMatcher, is_tail: bool, allows_unnamed: bool
) -> Reading | None:
    """Apply every layout, and return the reading on which they agree."""
    names = matcher.names
    if not is_tail and (values := _parse_plain_record(text.strip(), names, allows_unnamed)):
        return Reading("auto", len(text), values)
    mentions, other_text = extract_json_mentions(text, matcher)
    table = dakota = unnamed = None
    if other_text.strip():
        mentions += find_pair_mentions(other_text, matcher)
        mentions.sort(key=lambda mention: mention.end)
        table = parse_table(other_text, matcher, is_explicit=False)
        labelled_values = list(find_labelled_values(other_text, matcher))
        dakota = select_final_values(labelled_values, names, "dakota", is_explicit=False)
    layout = "json" if mentions and mentions[-1].style == JSON_STYLE else "pairs"
    pairs = select_final_values(mentions, names, layout, is_explicit=False)
    # Numbers after a table are its rows, and those after Dakota's values are gradients.
    if allows_unnamed and not (table or dakota) and (not pairs or text[pairs.end :].strip()):
        unnamed = parse_bare_numbers(text, matcher, is_explicit=False, is_tail=is_tail)
    if unnamed and pairs and pairs.error:
        if any(NUMBER_START.search(mention.source) for mention in mentions):
            return pairs
        pairs = None  # Only messages, such as "cost: computing".
    readings = [reading for reading in (table, dakota, pairs, unnamed) if reading]
    return _reconcile_readings(readings, text, matcher) if readings else None


def _parse_plain_record(
    text: str, names: tuple[str, ...], allows_unnamed: bool
) -> list[float] | None:
    """Return the values if `text` holds each output once and nothing else.

    This is a shortcut for the usual reply of a pipe, which no two layouts read differently.
    """
    if len(text) > _MAX_PLAIN_LENGTH * len(names):
        return None
    if "=" not in text and ":" not in text:
        values = parse_number_line(text) if allows_unnamed and "\n" not in text else None
        return values if values and len(values) == len(names) else None
    if not _PLAIN_RECORD.fullmatch(text):
        return None
    pairs = _PLAIN_PAIR.findall(text)
    fields = dict(pairs)
    if len(pairs) != len(names) or fields.keys() != set(names):
        return None
    return [float(fields[name]) for name in names]


def _reconcile_readings(readings: list[Reading], text: str, matcher: NameMatcher) -> Reading:
    """Return the last reading, or an error if another valid one or later text contradicts it."""
    last = max(readings, key=lambda reading: (reading.end, reading.error is None))
    if last.error:
        return last
    for other in readings:
        if not other.error and str(other.values) != str(last.values):  # As text, for NaN.
            error = (
                f"two layouts fit and disagree: {other.layout!r} yields "
                f"{format_list(other.values)}, and {last.layout!r} {format_list(last.values)}"
            )
            return Reading("auto", last.end, error=error)
    if offset := _find_unparsed_record(text, last.end, matcher):
        error = f"a later record has an unknown layout: {quote_text(text[offset : offset + 200])}"
        return Reading("auto", last.end, error=error)
    return last


def _find_unparsed_record(text: str, start: int, matcher: NameMatcher) -> int | None:
    """Return the offset of text after `start` that has a number behind every output name."""
    text = text[:start] + _FINAL_PREFIX.sub("final ", text[start:])
    matches = list(matcher.pattern.finditer(text, start))
    offsets: dict[str | None, int] = {}
    for match, following in zip(matches, [*matches[1:], None], strict=False):
        next_start = following.start() if following else len(text)
        limit = min(next_start, match.end() + _MAX_NUMBER_DISTANCE)
        number = _NUMBER_IN_TEXT.search(text, match.end(), limit)
        context_start = max(match.start() - _MAX_NUMBER_DISTANCE, start)
        if number and not NON_RESULT_WORDS.search(text, context_start, number.start()):
            offsets.setdefault(matcher.resolve_name(match[0]), match.start())
    return min(offsets.values()) if offsets.keys() >= set(matcher.names) else None
