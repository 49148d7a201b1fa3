"""Parse dates and clock times that have no zone."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

import attrs

from asktell_dmo.io.timestamps import CLOCK_TIME

DateOrder = Literal["day-first", "month-first"]

PLACEHOLDER_YEAR = 4  # A leap year, so that 29 February parses.
_DEFAULT = datetime(PLACEHOLDER_YEAR, 1, 1)
_OTHER_DEFAULT = datetime(PLACEHOLDER_YEAR, 3, 3)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_NUMERIC_DATE = re.compile(
    r"(?<![\d:./-])(?<!\d{4}\. )(?P<first>\d{1,2})(?P<separator>[./-]) ?(?P<second>\d{1,2})"
    r"(?:(?P=separator) ?(?P<year>\d{4}|\d\d)(?![\d:])|\.?(?![\d:./-]))"
)
_INVALID = "is not a date or a time"


@attrs.frozen
class LocalTime:
    """A parsed cell.

    Attributes
    ----------
    value, midnight
        The naive time, and the start of its date. For "24:00" they are a day apart.
    precision
        "clock" without a date, "day" for a date without a year, and otherwise "year".
    """

    value: datetime
    midnight: datetime
    precision: Literal["clock", "day", "year"]


@attrs.frozen
class LocalTimeParser:
    """Parses the cells of one column.

    Attributes
    ----------
    date_order
        None if the column does not determine it.
    may_be_year_first
        Whether the column reads like 26-01-05, 26-01-06: either two days or two years.
    """

    date_order: DateOrder | None
    may_be_year_first: bool = False

    @classmethod
    def from_column(cls, cells: Sequence[str], date_order: DateOrder | None) -> LocalTimeParser:
        """Infer the date order, unless it is given. One unambiguous date determines it."""
        if date_order is not None:
            return cls(date_order)
        dates = [match for cell in cells if (match := _NUMERIC_DATE.search(cell))]
        orders = {order for date in dates if (order := _detect_order(date))}
        short_years = {date["year"] for date in dates if len(date["year"] or "") == 2}
        may_be_year_first = len(short_years) > len({date["first"] for date in dates})
        return cls(orders.pop() if len(orders) == 1 else None, may_be_year_first)

    def parse(self, text: str) -> LocalTime:
        """Parse one cell. Raise `ValueError` with the problem if it is invalid or ambiguous."""
        text = _NUMERIC_DATE.sub(self._name_month, text, count=1)
        extra_days = 0
        if (clock := CLOCK_TIME.search(text)) and int(clock["hour"] or 0) >= 24:
            extra_days, hour = divmod(int(clock["hour"]), 24)
            text = f"{text[: clock.start()]}{hour:02}{text[clock.end('hour') :]}"
        value = _parse_datetime(text, _DEFAULT)
        midnight = value.replace(hour=0, minute=0, second=0, microsecond=0)
        precision: Literal["clock", "day", "year"] = "year"
        if value.year == PLACEHOLDER_YEAR:
            # dateutil copies missing fields from the default, so two defaults reveal them.
            has_date = midnight != _DEFAULT or _parse_datetime(text, _OTHER_DEFAULT).day != 3
            precision = "day" if has_date else "clock"
        if precision != "clock" and extra_days and (extra_days > 1 or value != midnight):
            raise ValueError(_INVALID)
        return LocalTime(value + timedelta(days=extra_days), midnight, precision)

    def _name_month(self, date: re.Match[str]) -> str:
        """Rewrite a numeric date with the month's name, so that dateutil cannot swap fields."""
        first, second = int(date["first"]), int(date["second"])
        if self.may_be_year_first:
            raise ValueError("may start or end with the year; write the year with four digits")
        if self.date_order is None and first != second:
            raise ValueError("may be read in two ways; set dates to 'day-first' or 'month-first'")
        day, month = (first, second) if self.date_order == "day-first" else (second, first)
        if not (1 <= month <= 12 and 1 <= day <= 31):
            raise ValueError(f"is not a {self.date_order or 'valid'} date")
        return f" {day} {_MONTHS[month - 1]} {date['year'] or ''} "


def _detect_order(date: re.Match[str]) -> DateOrder | None:
    if int(date["second"]) > 12:
        return "month-first"
    return "day-first" if int(date["first"]) > 12 or date["separator"] == "." else None


def _parse_datetime(text: str, default: datetime) -> datetime:
    from dateutil import parser

    try:
        return parser.parse(text, default=default, tzinfos=_reject_zone)
    except ValueError, ArithmeticError:
        raise ValueError(_INVALID) from None


def _reject_zone(name: str | None, offset: int | None) -> None:
    """Replace dateutil's zones, which invert "UTC+1" and depend on the machine's own zone."""
    if name is not None or offset is not None:
        raise ValueError(_INVALID)
