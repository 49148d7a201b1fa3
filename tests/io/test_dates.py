import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from asktell_dmo.io.csv_reader import read_table
from asktell_dmo.io.dates import parse_time_column
from asktell_dmo.values.errors import ArgumentError


def parse_cells(cells, zone=None, header="time"):
    """Parse cells that are separated by " | "."""
    text = "".join(f"{cell};1\n" for cell in [header, *cells.split(" | ")])
    table = read_table(text, "t.csv", required=["time"])
    return parse_time_column(table, "time", default_zone=zone and ZoneInfo(zone))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("2026-03-29 01:45 UTC+01:00 | 2026-03-29 03:00 UTC+02:00", [1.75, 2]),
        ("2026-03-08 01:00 GMT-5 | 2026-03-08 03:00 GMT-4", [1, 2]),
        ("2026-03-08T01:00-05:00 | 2026-03-08T03:00-04:00", [1, 2]),
        ("2026-11-01 01:00-04:00 | 2026-11-01 01:00-05:00 | 2026-11-01 02:00-05:00", [1, 2, 3]),
        ("2026-03-08 00:00:00-05:00 | 2026-03-09 00:00:00-04:00", [0, 23]),
        ("2026-03-08 01:00:00 -0500 | 2026-03-08 03:00:00 -0400", [1, 2]),
        ("2026-03-08 01:00 UTC - 05:00 | 2026-03-08 03:00 UTC - 04:00", [1, 2]),
        ("01:00 UTC - 02:00 | 02:00 UTC - 03:00", [1, 2]),
        ("20260105T0630z | 20260105T0800+0100", [6.5, 7]),
        ("2026-03-29T01:00+01:00[Europe/Paris] | 2026-03-29 03:00 Europe/Paris", [1, 2]),
        ("2026-03-29 01:45 CET | 2026-03-29 03:00 (CEST)", [1.75, 2]),
        ("Sun Nov 1 01:30:00 CDT 2026 | Sun Nov 1 01:30:00 CST 2026", [1.5, 2.5]),
        ("2026-01-05 06:00 IST | 2026-01-05 07:00 IST", [6, 7]),
        ("Sun Mar 29 2026 01:00:00 GMT+0100 (Central European Standard Time)", [1]),
        ("SAT 17-OCT-2026 23:00 | SUN 18-OCT-2026 01:00", [23, 25]),
        ("00:00-00:15 | 00:15-00:30", [0, 0.25]),
        ("00:00-01:00 | 01:00-02:00", [0, 1]),
        ("06:00-08:00 | 09:00-12:00", [6, 9]),
        ("23:00 \u2013 24:00 | 00:00 \u2013 01:00", [23, 24]),
        ("11:00 PM to 12:00 AM | 12:00 AM to 1:00 AM", [23, 24]),
        ("17.04.2025 23:00 - 18.04.2025 00:00 | 18.04.2025 00:00-18.04.2025 01:00", [23, 24]),
        ("23:00 17.04.2025 - 00:00 18.04.2025 | 00:00 - 01:00 18.04.2025", [23, 24]),
        (
            "26.10.2025 02:45 (CEST) - 26.10.2025 02:00 (CET) | 26.10.2025 02:00 - 02:15 CET",
            [2.75, 3],
        ),
        ("2026-01-05T01:00-05:00/2026-01-05T02:00-05:00 | 2026-01-05T07:00Z/PT1H", [1, 2]),
        ("2026-01-05 - 2026-01-06 | 2026-01-06/2026-01-07", [0, 24]),
        ("17.04.2025 - 06:00 | 17.04.2025 - 07:00", [6, 7]),
        ("23:00 | 24:00 | 00:30 | 12:00 | 22:00 | 06:00", [23, 24, 24.5, 36, 46, 54]),
        ("2026-12-31 24:00 | 2027-01-01 01:00", [24, 25]),
        ("5. 1. 2026 6:00 | 6. 1. 2026 6:00", [6, 30]),
        ("2026. 01. 05. 06:00 | 2026. 01. 06. 06:00", [6, 30]),
        ("1-Jan | 2-Jan", [0, 24]),
        ("28-Feb | 29-Feb | 1-Mar", [0, 24, 48]),
        ("12/01 06:00 | 13/01 06:00", [6, 30]),
    ],
)
def test_times_become_hours_since_the_first_midnight(cells, expected):
    assert parse_cells(cells).hours == expected


@pytest.mark.parametrize(
    ("cells", "zone", "message"),
    [
        ("28-Feb | 1-Mar", None, "line 3.*needs a year"),
        ("31-Dec | 1-Jan", None, "needs a year"),
        ("01/02 | 01/03", None, "two ways"),
        ("26-01-05 | 26-01-06", None, "four digits"),
        ("2026-01-05 23:00 | 00:00", None, "same date fields"),
        ("2026-01-05 24:30", None, "not a date"),
        ("2026-03-08 00:00-05:00 | 2026-03-09 00:00-04:00", None, "interval or have a UTC offset"),
        ("9:00 - 10:00 PM", None, "AM or PM"),
        ("2026-01-05 06:00 IST | 2026-01-05 07:00 CET", None, "ambiguous time zone 'IST'"),
        ("2026-01-05 06:00 CET | 2026-01-05 07:00", None, "in every row"),
        ("06:00 | 07:00", "Europe/Berlin", "needs a date"),
        ("2026-03-29 02:30", "Europe/Berlin", "does not exist"),
        ("2026-10-25 01:30 | 2026-10-25 02:30 | 2026-10-25 03:30", "Europe/Berlin", "only once"),
    ],
)
def test_an_ambiguous_or_invalid_time_is_rejected(cells, zone, message):
    with pytest.raises(ArgumentError, match=message):
        parse_cells(cells, zone)


@pytest.mark.parametrize("minutes", [15, 60])
@pytest.mark.parametrize("pattern", ["%F %R", "%F %R %Z", "%F %R%:z", "%d.%m.%Y %R UTC%:z"])
@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("Europe/Berlin", "2026-03-29"),
        ("Europe/Berlin", "2026-10-25"),
        ("Europe/Dublin", "2026-10-25"),
        ("America/Chicago", "2026-11-01"),
    ],
)
def test_a_day_of_transition_has_equal_steps(zone, day, pattern, minutes):
    start = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)
    instants = [start + timedelta(minutes=minutes * step) for step in range(30)]
    cells = " | ".join(t.astimezone(ZoneInfo(zone)).strftime(pattern) for t in instants)
    assert parse_cells(cells, zone).hours == [step * minutes / 60 for step in range(30)]


@pytest.mark.parametrize(("header", "zone"), [("Time (CET/CEST)", None), ("time", "Europe/Rome")])
def test_labels_show_the_offset(header, zone):
    column = parse_cells("2026-10-25 02:00 | 2026-10-25 02:00", zone, header)
    assert column.labels == ["2026-10-25 02:00:00+02:00", "2026-10-25 02:00:00+01:00"]


def test_a_utc_header_overrides_the_default_zone():
    column = parse_cells("2026-03-29 01:00 | 2026-03-29 03:00", "Europe/Rome", "Time (UTC)")
    assert column.hours == [1, 3]


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs time.tzset")
def test_the_zone_of_the_machine_has_no_effect(monkeypatch):
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
            time.tzset()
            assert parse_cells("2026-03-29 01:00 CET | 2026-03-29 04:00 CET").hours == [1, 4]
            assert parse_cells("2026-03-29 01:00 | 2026-03-29 04:00").hours == [1, 4]
    finally:
        time.tzset()
