"""The types of variable that `Space.from_variables` accepts."""

import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import attrs
import numpy as np

from asktell_dmo.values.errors import ArgumentError
from asktell_dmo.values.validation import check_number, make_argument_error, require_bool

type Label = str | int | float | bool

MAX_LABELS = 10_000
_MAX_STEP_COUNT = 1e12
_MIN_LOG_BOUND = 1e-290


def _convert_bound(value: Any) -> float:
    return check_number("lower, upper", value)


def _convert_step(value: Any) -> float | None:
    return None if value is None else check_number("step", value)


def _check_distinct(argument: str, values: Any) -> tuple[Any, ...]:
    if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
        raise make_argument_error(argument, "a list", values)
    items = tuple(item.item() if isinstance(item, np.generic) else item for item in values)
    for item in items:
        if not isinstance(item, str | int | float) or item != item or item in (np.inf, -np.inf):
            raise make_argument_error(argument, "strings, finite numbers or booleans", item)
    if not 1 <= len(items) <= MAX_LABELS or len(set(items)) < len(items):
        raise make_argument_error(argument, f"1 to {MAX_LABELS:,} distinct entries", values)
    return items


def _convert_labels(labels: Iterable[Label]) -> tuple[Label, ...]:
    return _check_distinct("labels", labels)


def _convert_levels(values: Iterable[float]) -> tuple[float, ...]:
    levels = _check_distinct("values", values)
    if any(isinstance(level, str) for level in levels):
        raise make_argument_error("values", "numbers; use Categorical for labels", values)
    return tuple(sorted(levels))


@attrs.frozen
class Real:
    """A real variable. At most one of `log`, `step` and `semicontinuous` may be set.

    Parameters
    ----------
    lower, upper : float
        The bounds.
    log : bool, default False
        Whether to search on a logarithmic scale. Values then have 12 significant digits.
    step : float, optional
        Restricts the values to ``lower + k * step``, for integers k.
    semicontinuous : bool, default False
        Whether 0 is also valid, as for a unit that is off or runs above a minimum load.

    Raises
    ------
    ArgumentError
        If the options conflict, or `log` or `semicontinuous` has a `lower` that is not positive.
    """

    lower: float = attrs.field(converter=_convert_bound)
    upper: float = attrs.field(converter=_convert_bound)
    log: bool = attrs.field(default=False, kw_only=True, validator=require_bool)
    step: float | None = attrs.field(default=None, kw_only=True, converter=_convert_step)
    semicontinuous: bool = attrs.field(default=False, kw_only=True, validator=require_bool)

    def __attrs_post_init__(self) -> None:
        if self.lower > self.upper:
            raise make_argument_error("lower, upper", "lower <= upper", (self.lower, self.upper))
        if sum([self.log, self.step is not None, self.semicontinuous]) > 1:
            raise ArgumentError("Real: expected at most one of log, step and semicontinuous")
        if (self.log or self.semicontinuous) and self.lower < _MIN_LOG_BOUND:
            option = "log" if self.log else "semicontinuous"
            raise make_argument_error("lower", f"a positive bound with {option}", self.lower)
        min_step = (self.upper - self.lower) / _MAX_STEP_COUNT
        if self.step is not None and self.step <= min_step:
            raise make_argument_error("step", f"a number > {min_step:g}", self.step)

    @property
    def bounds(self) -> tuple[float, float]:
        """The smallest and the largest valid value."""
        if self.step is None:
            return 0.0 if self.semicontinuous else self.lower, self.upper
        step_count = math.floor((self.upper - self.lower) / self.step + 1e-9)
        last_value = Decimal(repr(self.lower)) + step_count * Decimal(repr(self.step))
        return self.lower, min(float(last_value), self.upper)


@attrs.frozen
class Integer:
    """An integer variable.

    Parameters
    ----------
    lower, upper : int
        The bounds, which are both valid values.
    """

    lower: float = attrs.field(converter=_convert_bound)
    upper: float = attrs.field(converter=_convert_bound)

    @property
    def bounds(self) -> tuple[float, float]:
        """The smallest and the largest valid value."""
        return math.ceil(self.lower), math.floor(self.upper)


@attrs.frozen
class Ordinal:
    """A variable that takes one of several numbers, such as the pipe sizes of a catalogue.

    Parameters
    ----------
    values : sequence of float
        Distinct numbers, in any order.

    Raises
    ------
    ArgumentError
        If a value is repeated or is not a finite number.
    """

    values: tuple[float, ...] = attrs.field(converter=_convert_levels)

    @property
    def bounds(self) -> tuple[float, float]:
        """The smallest and the largest valid value."""
        return self.values[0], self.values[-1]


@attrs.frozen
class Categorical:
    """A variable that takes one of several unordered labels. In `x`, it is the label's index.

    Parameters
    ----------
    labels : sequence of str, int, float or bool
        Distinct labels. Their order does not affect the search.

    Raises
    ------
    ArgumentError
        If a label is repeated or has another type.
    """

    labels: tuple[Label, ...] = attrs.field(converter=_convert_labels)

    @property
    def bounds(self) -> tuple[float, float]:
        """The first and the last index."""
        return 0, len(self.labels) - 1


type Variable = Real | Integer | Ordinal | Categorical


def is_plain(variable: Variable) -> bool:
    """Return whether the variable's search coordinate is its value."""
    if isinstance(variable, Real):
        return not (variable.log or variable.step or variable.semicontinuous)
    return isinstance(variable, Integer)
