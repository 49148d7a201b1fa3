"""The time of each step in the table of changes."""

import re
from collections.abc import Sequence
from datetime import tzinfo

import attrs

from asktell_dmo.cli.config.schema import RunTable
from asktell_dmo.io.dates import parse_time_column
from asktell_dmo.io.table import Table
from asktell_dmo.io.time_zones import load_zone, parse_zone
from asktell_dmo.io.timestamps import CLOCK_TIME, HOUR_RANGE
from asktell_dmo.values.errors import ArgumentError

TIME_COLUMNS = ("date", "time", "timestamp", "datetime")  # Of several, the last is used.
ZONE_COLUMNS = ("timezone", "tz", "utc offset", "zone")

_SERIAL_DATES = (36_526, 54_789)  # A spreadsheet's day numbers for the years 2000 to 2049.
_MIDNIGHT_SUFFIX = re.compile(r"[ T](?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)? AM)$")


@attrs.frozen
class StepTimes:
    """Each step's `time` and its label, and the names of the columns that they came from."""

    values: list[float]
    labels: Sequence[float | str]
    used_columns: list[str]


def read_step_times(table: Table, names: Sequence[str], options: RunTable) -> StepTimes:
    """Read the time columns `names`. Without any, the steps are numbered from 0."""
    if not names:
        if options.timezone is not None:
            raise ArgumentError(
                f"{table.source}: run.timezone needs a time column; name it in run.columns.time"
            )
        indices = [float(row) for row in range(table.row_count)]
        return StepTimes(indices, indices, [])
    times = read_times(table, names, options)
    _check_order(table, names[-1], times.values, options.allow_repeated_times)
    return times


def read_times(table: Table, names: Sequence[str], options: RunTable) -> StepTimes:
    """Read one or more time columns, whose rows may be in any order."""
    name = names[-1]
    if options.dates == "numbers" or table.has_numbers(name):
        values = table.parse_finite_numbers(name)
        is_serial = _SERIAL_DATES[0] <= min(values) and max(values) < _SERIAL_DATES[1]
        if options.dates != "numbers" and (is_serial or name.startswith("date")):
            problem = "may be a date; format the column as dates, or set dates to 'numbers'"
            raise table.make_cell_error(name, 0, problem)
        times = StepTimes(values, values, [name])
    else:
        used_columns = [name]
        first_cell = table.columns[name][0]
        is_clock_time = CLOCK_TIME.match(first_cell) or HOUR_RANGE.match(first_cell)
        if names[0] == "date" != name and is_clock_time:
            table = _join_dates(table, name)
            used_columns.append("date")
        zone_name = _find_zone_column(table)
        zone_cells = table.auxiliary_columns[zone_name] if zone_name else None
        column = parse_time_column(table, name, options.dates, _load_timezone(options), zone_cells)
        times = StepTimes(column.hours, column.labels, [*used_columns, *filter(None, [zone_name])])
    return times


def _load_timezone(options: RunTable) -> tzinfo | None:
    if options.timezone is None:
        return None
    if zone := load_zone(options.timezone) or parse_zone(options.timezone):
        return zone
    raise ArgumentError(
        "run.timezone: expected an IANA name such as 'Europe/Berlin' or an offset such as "
        f"'UTC+01:00', got {options.timezone!r}"
    )


def _join_dates(table: Table, name: str) -> Table:
    """Prefix the clock times in the column `name` with the cells of the column "date"."""
    dates = (_MIDNIGHT_SUFFIX.sub("", cell) for cell in table.columns["date"])
    cells = []
    for row, (date, clock_time) in enumerate(zip(dates, table.columns[name], strict=True)):
        if not clock_time:
            raise table.make_cell_error(name, row, "is not a time")
        cells.append(f"{date} {clock_time}")
    return attrs.evolve(table, columns={name: cells})


def _find_zone_column(table: Table) -> str | None:
    for name in ZONE_COLUMNS:
        cells = table.auxiliary_columns.get(name, [])
        # A column called "zone" usually holds price zones, such as "1" or "PT" for Portugal.
        if any(cells) and (name != "zone" or all(map(_is_unmistakable_zone, cells))):
            return name
    return None


def _is_unmistakable_zone(cell: str) -> bool:
    is_price_zone = len(cell) < 3 or cell.isdigit() or cell.upper() == "WEST"
    return not is_price_zone and (cell == "CST" or parse_zone(cell) is not None)


def _check_order(table: Table, name: str, values: list[float], allow_repeats: bool) -> None:
    first_rows: dict[float, int] = {}
    for row, value in enumerate(values):
        first_row = first_rows.setdefault(value, row)
        is_earlier = row > 0 and value < values[row - 1]
        if first_row != row and (is_earlier or not allow_repeats):
            problem = (
                f"repeats the time of line {table.line_numbers[first_row]}; select one row for "
                'each time with run.filter, such as filter = {zone = "A"}, or set run.timezone '
                "if daylight saving ends here, or run.allow_repeated_times if each row is a step"
            )
            raise table.make_cell_error(name, row, problem)
        if is_earlier:
            problem = "is earlier than the row above; sort the rows, or add the missing dates"
            raise table.make_cell_error(name, row, problem)
