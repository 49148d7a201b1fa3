"""Parse time zones. The zone of the machine is never consulted."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

# Hours east of UTC, for the abbreviations that have one common meaning.
_ABBREVIATIONS = {
    "Z": 0,
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "MEZ": 1,
    "MESZ": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "SAST": 2,
    "HKT": 8,
    "SGT": 8,
    "JST": 9,
    "KST": 9,
    "AWST": 8,
    "ACST": 9.5,
    "ACDT": 10.5,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
    "NST": -3.5,
    "NDT": -2.5,
    "ADT": -3,
    "EST": -5,
    "EDT": -4,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "AKST": -9,
    "AKDT": -8,
    "HST": -10,
}
# These have several meanings (CST is also China's), unless their daylight-saving partner occurs.
_PARTNERS = {"CST": ("CDT", -6), "AST": ("ADT", -4), "IST": ("GMT", 1)}
# Names for local time with daylight saving, as electricity markets write them.
_PREVAILING_TIMES = {
    name: key
    for key, names in {
        "Europe/Lisbon": "WET/WEST",
        "Europe/London": "GMT/BST",
        "Europe/Brussels": "CET/CEST MEZ/MESZ",
        "Europe/Athens": "EET/EEST",
        "America/New_York": "ET EPT EST/EDT",
        "America/Chicago": "CT CPT CST/CDT",
        "America/Denver": "MT MPT MST/MDT",
        "America/Los_Angeles": "PT PPT PST/PDT",
    }.items()
    for name in names.split()
}
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-]?) ?(\d{1,2})(?::?([0-5]\d))?(?::00)?")
_ABBREVIATION = re.compile(r"[A-Z]{2,4}T")
_MAX_OFFSET = timedelta(hours=14)


def load_zone(key: str) -> ZoneInfo | None:
    """Return the IANA zone named `key`, such as "Europe/Berlin", or None if there is none."""
    if key.casefold() in ("localtime", "posixrules"):  # Links to the machine's own settings.
        return None
    try:
        return ZoneInfo(key)
    except KeyError, ValueError, OSError:
        return None


@lru_cache(maxsize=256)
def parse_zone(text: str) -> tzinfo | None:
    """Return the zone of an offset, an abbreviation or an IANA name, or None if it is unknown.

    >>> [str(parse_zone(text)) for text in ("UTC+1", "-0330", "CEST", "CET/CEST", "CST")]
    ['UTC+01:00', 'UTC-03:30', 'UTC+02:00', 'Europe/Brussels', 'None']
    """
    name = text.upper()
    if name in _ABBREVIATIONS:
        return timezone(timedelta(hours=_ABBREVIATIONS[name]))
    if match := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset) if offset <= _MAX_OFFSET else None
    key = _PREVAILING_TIMES.get(name, text)
    return load_zone(key) if "/" in key else None


def resolve_zone(
    text: str, local_time: datetime, default: tzinfo | None, column_zones: set[str]
) -> tzinfo | None:
    """Return the zone that `text` denotes in a column whose zones are `column_zones`.

    The result is None for a local time without a zone. `default` applies if `text` is empty, and
    defines its own abbreviations.

    Raises
    ------
    ValueError
        If the zone is unknown and affects the differences between rows.
    """
    if not text:
        return default
    if default is not None:
        for fold in (0, 1):
            candidate = local_time.replace(tzinfo=default, fold=fold)
            if candidate.tzname() == text:
                return timezone(candidate.utcoffset() or timedelta())
    if zone := parse_zone(text):
        return zone
    if _OFFSET.fullmatch(text):
        raise ValueError("is not a date or a time: its UTC offset exceeds 14 hours")
    if text in _PARTNERS and _PARTNERS[text][0] in column_zones:
        return timezone(timedelta(hours=_PARTNERS[text][1]))
    if column_zones == {text} and _ABBREVIATION.fullmatch(text):
        return None  # An offset that all rows have in common cancels out.
    raise ValueError(
        f"has the unknown or ambiguous time zone {text!r}; "
        "write an offset such as +01:00, or set timezone to the region that uses it"
    )
