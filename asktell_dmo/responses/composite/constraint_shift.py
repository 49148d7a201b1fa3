"""Measure how a change moved the constraints, by re-evaluating the old solutions.

The four sets and the definition of a small change are the paper's. The default boundary width is
ours, because the paper's value of 2 suits only the units of its own problems.
"""

from typing import Self

import attrs
import numpy as np

from asktell_dmo.values.history import Environment, History
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats, Mask
from asktell_dmo.values.space import Space

# The names under which the optimiser must publish its two further populations.
AUXILIARY, BOUNDARY = "auxiliary", "boundary"
_MAX_VIOLATION = 1e100
_BOUNDARY_QUANTILE = 0.25


def collect_old_solutions(environment: Environment) -> Population:
    """Return the solutions that the first probe re-evaluates, in the order of its tags."""
    published = environment.published
    return (environment.population + published[AUXILIARY] + published[BOUNDARY]).drop_duplicates()


def is_boundary_solution(violation: Floats) -> Mask:
    """Return the mask of scaled violations in (0, 1]."""
    return (violation > 0) & (violation <= 1)


@attrs.frozen(eq=False)
class ViolationScale:
    """One divisor for each constraint, chosen so that the boundary region has width 1."""

    space: Space
    divisors: Floats

    @classmethod
    def from_results(
        cls, old: Population, new: Population, space: Space, delta: float | None
    ) -> Self:
        """Use the width `delta`, or by default the lower quartile of the positive violations."""
        if delta is not None:
            return cls(space, np.full(len(space.constraints), delta))
        solutions = old + new
        magnitudes = np.abs(np.hstack([solutions.g, solutions.h])).max(axis=0)
        scale = cls(space, np.where(magnitudes > 0, magnitudes, 1.0))
        for violation in scale.compute_violation(old), scale.compute_violation(new):
            if violation.any():
                width = np.quantile(violation[violation > 0], _BOUNDARY_QUANTILE)
                return cls(space, scale.divisors * width)
        return scale

    def compute_violation(self, solutions: Population) -> Floats:
        """Return the total scaled violation, which is 0 only for feasible solutions."""
        violations = self.space.compute_constraint_violations(solutions.g, solutions.h)
        tiny = np.finfo(float).tiny
        with np.errstate(over="ignore"):
            total = (violations / np.maximum(self.divisors, tiny)).sum(axis=1)
        return np.clip(total, violations.any(axis=1) * tiny, _MAX_VIOLATION)


@attrs.frozen(eq=False)
class ConstraintShift:
    """The re-evaluated solutions.

    Attributes
    ----------
    x : ndarray, shape (n_solutions, n_variables)
        Normalised variables.
    old_violation, new_violation : ndarray, shape (n_solutions,)
        Scaled violations before and after the change.
    in_main_population : ndarray of bool, shape (n_solutions,)
    """

    x: Floats
    old_violation: Floats
    new_violation: Floats
    in_main_population: Mask

    @property
    def is_small(self) -> bool:
        """Whether a feasible solution of the main population is still feasible."""
        stays_feasible = (self.old_violation == 0) & (self.new_violation == 0)
        return bool((self.in_main_population & stays_feasible).any())

    @property
    def start_sets(self) -> tuple[Mask, Mask]:
        """BS-, the boundary solutions that worsened, and FS-, those that became infeasible."""
        old, is_worse = self.old_violation, self.new_violation > self.old_violation
        return is_worse & is_boundary_solution(old), is_worse & (old == 0)

    @property
    def end_sets(self) -> tuple[Mask, Mask]:
        """BS+, the solutions that improved to the boundary, and FS+, those that became feasible."""
        new, is_better = self.new_violation, self.new_violation < self.old_violation
        return is_better & is_boundary_solution(new), is_better & (new == 0)


def measure_shift(history: History, delta: float | None) -> tuple[ConstraintShift, ViolationScale]:
    """Compare the results of the first probe with those of the last environment."""
    last, space = history.past[-1], history.space
    old = collect_old_solutions(last)
    new = history.probed[history.probed.tags < len(old)]
    scale = ViolationScale.from_results(old + last.sample, new, space, delta)
    old = old[new.tags]
    violations = scale.compute_violation(old), scale.compute_violation(new)
    in_main_population = np.isin(old.ids, last.population.ids)
    return ConstraintShift(space.to_unit(new.x), *violations, in_main_population), scale
