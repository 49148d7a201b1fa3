"""The definition of a benchmark, and the time step at which its formulas are evaluated."""

import math
from collections.abc import Callable, Sequence

import attrs

from asktell_dmo.values.records import Floats

UNIT_BOUNDS = (0.0, 1.0)
SYMMETRIC_BOUNDS = (-1.0, 1.0)


def round_time(value: float) -> float:
    """Round a function of time before a floor or a sign test: sin(2 pi) is -2.4e-16, not 0."""
    return round(value, 12)


def floor_time(value: float) -> int:
    """Return the floor of a function of time, ignoring rounding errors."""
    return math.floor(round_time(value))


@attrs.frozen
class TimeStep:
    """Environment `k` at time `t`, for a problem with `n` variables."""

    k: int
    t: float
    n: int
    random_position_index: int = 0

    @property
    def G(self) -> float:
        """sin(pi t / 2)."""
        return self.sin(0.5)

    @property
    def A(self) -> float:
        """The absolute value of `G`."""
        return abs(self.G)

    @property
    def moving_position_index(self) -> int:
        """The index of the position variable in DF2, DCF2 and DCP9."""
        return floor_time((self.n - 1) * self.A)

    def sin(self, frequency: float) -> float:
        """Return sin(frequency pi t)."""
        return math.sin(frequency * math.pi * self.t)

    def cos(self, frequency: float) -> float:
        """Return cos(frequency pi t)."""
        return math.cos(frequency * math.pi * self.t)


# One array for each objective or constraint.
type Columns = Sequence[Floats]
type Formula = Callable[[Floats, TimeStep], Columns]
type Constraints = Callable[[Floats, Floats, TimeStep], Columns]
type FrontSampler = Callable[[TimeStep, int], Floats]


@attrs.frozen
class Definition:
    """A benchmark's formulas and bounds.

    The first `n_objectives` - 1 variables lie within `position_bounds`, and the others within
    `distance_bounds`. The constraints are functions of f1 and f2.
    """

    objectives: Formula
    front: FrontSampler
    distance_bounds: tuple[float, float] = SYMMETRIC_BOUNDS
    position_bounds: tuple[float, float] = UNIT_BOUNDS
    n_objectives: int = 2
    constraints: Constraints | None = None
    min_variables: int = 2
    n_t: int = 10
