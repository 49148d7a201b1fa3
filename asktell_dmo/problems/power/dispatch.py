"""The power systems as problems, with the true front of the smooth ones."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial

import attrs
import numpy as np

from asktell_dmo.problems.base import NoKnownFront, Problem
from asktell_dmo.problems.fronts.curves import sample_curve_front
from asktell_dmo.problems.power.system import (
    PowerSystem,
    load_hydrothermal,
    load_ieee30,
    ramped_day,
)
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space

SYSTEMS: dict[str, Callable[[], PowerSystem]] = {
    "IEEE30": partial(load_ieee30, losses=True),
    "IEEE30:lossless": partial(load_ieee30, losses=False),
    "hydrothermal": load_hydrothermal,
    "DEED5": partial(ramped_day, "deed5"),
    "DEED10": partial(ramped_day, "deed10"),
}

_EMISSION_WEIGHTS = np.linspace(0, 1, 65)


@attrs.frozen
class Dispatch(Problem):
    """Minimise cost and emission over a complete schedule. The problem is static."""

    @cached_property
    def space(self) -> Space:
        return _load_system(self.name).make_space()

    def _evaluate(self, x: Floats, k: int) -> tuple[Floats, Floats, Floats]:
        return _load_system(self.name).evaluate(x)

    def _compute_front(self, k: int, size: int) -> Floats:
        system = _load_system(self.name)
        if not system.is_smooth:
            raise NoKnownFront(
                f"{self.name} has no known true front, since valve points give its cost many local "
                "optima; compare results on it by hypervolume"
            )
        optima, ranges = _solve_weighted_sums(self)

        def interpolate_front(weights: Floats) -> Sequence[Floats]:
            x = np.column_stack(
                [np.interp(weights, _EMISSION_WEIGHTS, output) for output in optima.T]
            )
            # Interpolation violates the power balance slightly. Distribute the surplus equally.
            for _ in range(3):
                x -= system.evaluate(x)[2] / x.shape[1]
            return tuple((system.evaluate(x)[0] / ranges).T)

        # Cost would dominate the arc length, so each objective is normalised by its range.
        return sample_curve_front(interpolate_front, size, refinement_count=2) * ranges


@cache
def _load_system(name: str) -> PowerSystem:
    return SYSTEMS[name]()


@cache
def _solve_weighted_sums(problem: Dispatch) -> tuple[Floats, Floats]:
    """Return the optimal dispatch for each weight, and each objective's range over the front.

    The objectives are convex, so weighted sums reach the entire front.
    """
    from scipy.optimize import minimize

    system, space = _load_system(problem.name), problem.space

    def minimize_weighted_sum(weights: Floats, start: Floats) -> Floats:
        return minimize(
            lambda x: system.evaluate(x[None])[0][0] @ weights,
            start,
            method="SLSQP",
            bounds=np.column_stack([space.lower, space.upper]),
            constraints={"type": "eq", "fun": lambda x: system.evaluate(x[None])[2][0]},
            options={"ftol": 1e-10},
        ).x

    x = (space.lower + space.upper) / 2
    midpoint_f = system.evaluate(x[None])[0][0]
    extremes = np.array([minimize_weighted_sum(weights, x) for weights in np.diag(1 / midpoint_f)])
    ranges = np.ptp(system.evaluate(extremes)[0], axis=0)
    optima = []
    for weight in _EMISSION_WEIGHTS:
        x = minimize_weighted_sum(np.array([1 - weight, weight]) / ranges, x)
        optima.append(x)
    return np.array(optima), ranges
