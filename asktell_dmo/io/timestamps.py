"""Split the text of timestamps into a local time and a zone. An interval yields its start."""

import itertools
import re
from collections.abc import Sequence

import attrs

MAX_LENGTH = 200
CLOCK_TIME = re.compile(
    r"(?<![\d:+])(?P<hour>\d{1,2}):(?P<minute>\d{1,2})(?P<second>:\d\d?(?:[.,]\d+)?)?(?!\d)"
    r"(?: ?[ap]\.?m\b\.?)?|(?<=\d)T\d{4}(?:\d\d(?:\.\d+)?)?(?![\d:])|\b\d{1,2} ?[ap]\.?m\b\.?"
    r"|\b\d{1,2}h\d\d",
    re.I,
)
HOUR_RANGE = re.compile(r"(?<!\S)(\d{1,2}) ?[-\u2013] ?(\d{1,2})$")

_ABBREVIATION = r"(?!SAT|OCT|SEPT)(?:[A-Z]{1,4}T|MES?Z|MSK)"
_NAMED_ZONE = re.compile(
    r"[(\[]?(?<![A-Za-z])("
    r"[A-Z][A-Za-z]+/[A-Z][A-Za-z_]+(?:/[A-Za-z_]+|-[A-Za-z-]+|[+-]\d\d?\b)?"  # Europe/Berlin
    r"|(?i:UTC|GMT)(?:(?: ?\+ ?| ?-)\d{1,2}(?::?\d\d)?(?![\d:./-]| ?(?:UTC|GMT)))?"
    rf"|{_ABBREVIATION}|Z|(?<=\d)z"
    r")(?![A-Za-z]|(?<=T)\d)[)\]]?(?: \([A-Za-z ]+ Time\))?"
)
# A minus sign starts an offset only where it cannot be the dash of an interval.
_OFFSET = re.compile(
    r"\s*(\+\d{1,2}(?::?\d\d)?(?![\d:])|-\d\d(?:\d\d)?$"
    r"|-\d\d?(?::?\d\d)?(?=\s*(?:[\u2013\u2014~]|to\b|- |/(?:\d{4}|\d\d:))|\s+\d{4}$))"
)
_DASH_SUFFIX = re.compile(r"\s*-(\d{1,2}):(\d\d)")
_RANGE_SEPARATOR = re.compile(r"\s(?:-|to|bis)\s|[\u2013\u2014~]|^\s*[-/]|/(?=\d{4}-)")
# "UTC - 05:00" may be an offset or the end of an interval, so it becomes a dash suffix.
_SPACED_UTC_DASH = re.compile(r"(?:UTC|GMT) ?- (\d\d?:\d\d)$")
_DURATION = re.compile(r"/P[\dTDHMS]+$")
_MERIDIEM = re.compile(r"[ap]\.?m", re.I)
_MINUTES_PER_DAY = 24 * 60
# The negative UTC offsets that are or were recently in use, in minutes.
_WESTERN_OFFSETS = {*range(0, 13 * 60, 60), 150, 210, 270, 570}


@attrs.frozen
class Timestamp:
    """The text of one timestamp.

    Attributes
    ----------
    local_text, zone
        The date and clock time, and the zone or "".
    dash_suffix
        For "04:00-05:00", both sides in minutes. The second is either a UTC offset or the end of
        an interval, which only the entire column can tell.
    is_iso
        Whether the clock time has seconds or follows a "T", which suggests an offset.
    """

    local_text: str
    zone: str = ""
    dash_suffix: tuple[int, int] | None = None
    is_iso: bool = False


def split_timestamp(cell: str) -> Timestamp:
    """Separate the zone from a cell, and drop the end of an interval.

    >>> timestamp = split_timestamp("17.04.2025 23:00 - 18.04.2025 00:00 (CEST)")
    >>> timestamp.local_text, timestamp.zone
    ('17.04.2025 23:00', 'CEST')
    """
    if len(cell) > MAX_LENGTH:
        raise ValueError("is not a date or a time")
    cell = _SPACED_UTC_DASH.sub(r"-\1 UTC", _DURATION.sub("", cell))
    zone = match[1] if (match := _NAMED_ZONE.search(cell)) else ""
    text = _NAMED_ZONE.sub(" ", cell).strip()
    start = CLOCK_TIME.search(text)
    if start is None:
        return Timestamp(_RANGE_SEPARATOR.split(text)[0].strip(), zone)
    head, tail = text[: start.end()], text[start.end() :]
    if start["hour"] and (suffix := _DASH_SUFFIX.fullmatch(tail)):
        is_iso = bool(start["second"]) or text[: start.start()].endswith("T")
        minutes = _count_minutes(start["hour"], start["minute"]), _count_minutes(*suffix.groups())
        return Timestamp(head, zone, minutes, is_iso)
    offset, tail = _split_offset(tail)
    end = CLOCK_TIME.search(tail)
    if end and (separator := _RANGE_SEPARATOR.search(tail[: end.start()])):
        if _MERIDIEM.search(end[0]) and not _MERIDIEM.search(start[0]):
            raise ValueError("needs AM or PM after the start of the interval too")
        end_offset, trailing_date = _split_offset(tail[end.end() :])
        tail, offset = tail[: separator.start()], offset or end_offset
        if not start.start() and not tail.strip():
            tail = trailing_date
    elif end:
        raise ValueError("is not a date, a time or an interval")
    return Timestamp((head + tail).strip(), offset or zone)


def _split_offset(text: str) -> tuple[str, str]:
    match = _OFFSET.match(text)
    return (match[1], text[match.end() :]) if match else ("", text)


def _count_minutes(hours: str, minutes: str) -> int:
    return 60 * int(hours) + int(minutes)


def resolve_dash_suffixes(timestamps: Sequence[Timestamp]) -> list[Timestamp]:
    """Read every `dash_suffix` of a column as an offset, or every one as the end of an interval.

    Raises
    ------
    ValueError
        If both readings fit and yield different times.
    """
    pairs = [timestamp.dash_suffix for timestamp in timestamps if timestamp.dash_suffix]
    suggests_offsets = any(t.is_iso or (t.zone and not t.dash_suffix) for t in timestamps)
    if not pairs or not _are_offsets(pairs, suggests_offsets):
        return list(timestamps)
    return [
        attrs.evolve(t, zone="-{:02}:{:02}".format(*divmod(t.dash_suffix[1], 60)))
        if t.dash_suffix
        else t
        for t in timestamps
    ]


def _are_offsets(pairs: list[tuple[int, int]], suggests_offsets: bool) -> bool:
    suffixes = {suffix for _, suffix in pairs}
    if not suffixes <= _WESTERN_OFFSETS:
        return False
    # As intervals: the length of each, and the distance from its start to the next start.
    lengths = [(end - start) % _MINUTES_PER_DAY for start, end in pairs]
    steps = [(b[0] - a[0]) % _MINUTES_PER_DAY for a, b in itertools.pairwise(pairs)]
    overlap = any(0 < step < length for step, length in zip(steps, lengths, strict=False))
    if overlap or not all(lengths):
        return True
    if steps and steps == lengths[:-1]:  # Each interval starts where the previous one ends.
        return False
    if suggests_offsets:
        return True
    # One offset for all rows cancels out, and daylight saving shifts an offset by one hour.
    if len(suffixes) == 1 or max(suffixes) - min(suffixes) > 60:
        return False
    raise ValueError(
        "may be an interval or have a UTC offset; write '04:00 - 05:00' or '04:00 UTC-05:00'"
    )


def expand_hour_ranges(cells: list[str]) -> list[str]:
    """Replace "07-08" by "07:00", if every cell of a column ends in such a one-hour range."""
    matches = [match for cell in cells if (match := HOUR_RANGE.search(cell))]
    if len(matches) < len(cells) or any((int(m[2]) - int(m[1])) % 24 != 1 for m in matches):
        return cells
    return [f"{match.string[: match.start()]}{match[1]}:00" for match in matches]
