"""Convert times, which are numbers or datetimes, to floats."""

from datetime import UTC, date, datetime
from typing import Any

import numpy as np

from asktell_dmo.values.records import Floats
from asktell_dmo.values.validation import check_floats, check_number, make_argument_error

type Time = float | date | np.datetime64


def is_datetime(value: object) -> bool:
    return isinstance(value, date | np.datetime64)


def check_time(value: Any, minimum: float = -np.inf) -> float:
    """Return one time, at least `minimum`. A datetime becomes POSIX seconds."""
    if not is_datetime(value):
        return check_number("time", value, minimum)
    seconds = float(convert_times(value))
    if not seconds >= minimum:
        raise make_argument_error("time", f"a datetime at POSIX time >= {minimum}", str(value))
    return seconds


def convert_times(values: Any) -> Floats:
    """Return numbers unchanged, and datetimes as POSIX seconds. Text must be in ISO 8601.

    A missing or invalid time becomes NaN.
    """
    array = np.asarray(values)
    if array.dtype.kind == "M":
        return np.asarray((array - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if array.dtype.kind in "OU":
        array = np.vectorize(_convert_datetime, [object])(array)
    return check_floats("time", array)


def _convert_datetime(value: Any) -> Any:
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            return np.nan
    if not isinstance(value, date):
        return value
    if value != value:  # pandas.NaT
        return np.nan
    if not isinstance(value, datetime):
        value = datetime(value.year, value.month, value.day)
    # Not the local time zone, with which a result would depend on the machine.
    return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
