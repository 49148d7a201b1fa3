"""Convert a column of dates or clock times to elapsed hours."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Literal

import attrs

from asktell_dmo.io.headers import split_unit
from asktell_dmo.io.local_times import PLACEHOLDER_YEAR, DateOrder, LocalTime, LocalTimeParser
from asktell_dmo.io.table import Table
from asktell_dmo.io.time_zones import parse_zone, resolve_zone
from asktell_dmo.io.timestamps import expand_hour_ranges, resolve_dash_suffixes, split_timestamp

# A clock time that goes back is on the next day only if that is at most this much later.
# Otherwise the rows are probably out of order.
_MAX_STEP_PAST_MIDNIGHT = timedelta(hours=12)
_UTC_HEADER = re.compile(r"UTC|GMT(?!/)", re.I)


@attrs.frozen
class TimeColumn:
    """Each row's hours since the first row's midnight, and its time in ISO 8601."""

    hours: list[float]
    labels: list[str]


def parse_time_column(
    table: Table,
    name: str,
    date_order: DateOrder | None = None,
    default_zone: tzinfo | None = None,
    zone_cells: Sequence[str] | None = None,
) -> TimeColumn:
    """Parse the column `name` of a table that has at least one row.

    Parameters
    ----------
    date_order
        The order of day and month in numeric dates, or None to infer it from the column.
    default_zone
        The zone of the cells that name none.
    zone_cells
        A zone for each row, from a separate column.

    Raises
    ------
    ArgumentError
        If a cell is invalid or ambiguous. The message names its line.
    """

    def map_rows[Result](function: Callable[[int], Result]) -> list[Result]:
        results = []
        for row in range(table.row_count):
            try:
                results.append(function(row))
            except ValueError as error:
                raise table.make_cell_error(name, row, str(error)) from None
            except OverflowError:
                raise table.make_cell_error(name, row, "is out of range") from None
        return results

    cells = expand_hour_ranges(table.columns[name])
    timestamps = map_rows(lambda row: split_timestamp(cells[row]))
    try:
        timestamps = resolve_dash_suffixes(timestamps)
    except ValueError as error:
        raise table.make_cell_error(name, 0, str(error)) from None
    parser = LocalTimeParser.from_column([t.local_text for t in timestamps], date_order)
    local_times = map_rows(lambda row: parser.parse(timestamps[row].local_text))
    precision = local_times[0].precision

    # A header such as "Time (CET)" often stands for local time, so only UTC overrides the others.
    header_zone = split_unit(table.headers[name])[1] if precision == "year" else ""
    if _UTC_HEADER.match(header_zone) and parse_zone(header_zone):
        default_zone, zone_cells = parse_zone(header_zone), None
    elif default_zone is None and not header_zone.isdigit():
        default_zone = parse_zone(header_zone)
    zones = [t.zone or (zone_cells[row] if zone_cells else "") for row, t in enumerate(timestamps)]

    timeline = _Timeline(local_times, default_zone, set(zones))
    map_rows(lambda row: timeline.append_row(zones[row]))
    if timeline.undecided_row is not None:
        raise table.make_cell_error(name, timeline.undecided_row, _REPEATED_HOUR)
    return TimeColumn(
        [(instant - timeline.origin).total_seconds() / 3600 for instant in timeline.instants],
        [_format_datetime(instant, precision) for instant in timeline.instants],
    )


_REPEATED_HOUR = (
    "is in the hour that repeats when daylight saving ends, but the table has that hour only "
    "once; add the UTC offset to such rows"
)


@attrs.define
class _Timeline:
    """Resolves local times in order, since each may depend on the one before.

    Attributes
    ----------
    instants
        The rows so far, naive or with a fixed offset. Python subtracts datetimes of one `ZoneInfo`
        by their clock times, which would ignore daylight saving.
    origin
        The midnight before the first row.
    undecided_row
        The first row of a repeated hour whose second pass has not occurred.
    """

    local_times: list[LocalTime]
    default_zone: tzinfo | None
    column_zones: set[str]
    instants: list[datetime] = attrs.Factory(list)
    origin: datetime = datetime.min
    undecided_row: int | None = None
    elapsed_days: int = 0

    def append_row(self, zone_text: str) -> None:
        """Resolve the next row. Raise `ValueError` with the problem if that is impossible."""
        local_time, first = self.local_times[len(self.instants)], self.local_times[0]
        if local_time.precision != first.precision:
            raise ValueError("needs the same date fields (year, month and day) as the first row")
        zone = resolve_zone(zone_text, local_time.value, self.default_zone, self.column_zones)
        if self.instants and (zone is None) != (self.origin.tzinfo is None):
            raise ValueError("needs a time zone in every row or in none, unless timezone is set")
        instant = local_time.value.replace(tzinfo=zone)
        if not self.instants:
            self.origin = _fix_offset(local_time.midnight.replace(tzinfo=zone))
        if zone is not None and not isinstance(zone, timezone):
            if local_time.precision != "year":
                raise ValueError(f"needs a date with a year, to find its UTC offset in {zone}")
            instant = self._resolve_daylight_saving(instant)
        if self.instants and local_time.precision == "clock":
            instant = self._pass_midnight(instant)
        if self.instants and local_time.precision == "day":
            self._check_year_is_irrelevant(local_time.value)
        self.instants.append(instant)

    def _resolve_daylight_saving(self, instant: datetime) -> datetime:
        # PEP 495: fold=0 uses the offset before a transition, and fold=1 the offset after it.
        first, second = _fix_offset(instant), _fix_offset(instant.replace(fold=1))
        if first > second:
            raise ValueError(f"does not exist in {instant.tzinfo}: daylight saving skips that hour")
        if first == second:
            return first
        previous = self.instants[-1] if self.instants else None
        if previous is not None and first <= previous:
            pending_row = self.undecided_row
            if pending_row is not None and second - self.instants[pending_row] < timedelta(days=1):
                self.undecided_row = None
            return second
        if self.undecided_row is None:
            self.undecided_row = len(self.instants)
        return first

    def _pass_midnight(self, instant: datetime) -> datetime:
        instant, previous = instant + timedelta(days=self.elapsed_days), self.instants[-1]
        next_day = instant + timedelta(days=1)
        if instant < previous and next_day - previous <= _MAX_STEP_PAST_MIDNIGHT:
            self.elapsed_days += 1
            return next_day
        return instant

    def _check_year_is_irrelevant(self, value: datetime) -> None:
        previous = self.local_times[len(self.instants) - 1].value
        leap_day = datetime(PLACEHOLDER_YEAR, 2, 29)
        if previous < leap_day and value >= leap_day + timedelta(days=1):
            raise ValueError("needs a year, which determines the length of February")
        if value.month < previous.month:
            raise ValueError("needs a year, because its month precedes that of the row above")


def _fix_offset(instant: datetime) -> datetime:
    offset = instant.utcoffset()
    return (
        instant if offset is None else instant.replace(tzinfo=timezone(offset) if offset else UTC)
    )


def _format_datetime(instant: datetime, precision: Literal["clock", "day", "year"]) -> str:
    if precision == "clock":
        return instant.timetz().isoformat()
    return instant.isoformat(" ").removeprefix(f"{PLACEHOLDER_YEAR:04}-")
