"""A suite's formulas as a `Problem`, for a given change severity and number of variables."""

from functools import cached_property

import attrs
import numpy as np

from asktell_dmo.problems.base import Problem
from asktell_dmo.problems.suites import DEFINITIONS
from asktell_dmo.problems.suites.definition import TimeStep
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space


@attrs.frozen
class Benchmark(Problem):
    """A problem of a published suite, at time t = k / n_t. Create it with `problems.get`."""

    n_t: int
    n_variables: int

    @cached_property
    def space(self) -> Space:
        definition = DEFINITIONS[self.name]
        bounds = np.tile(definition.distance_bounds, (self.n_variables, 1))
        bounds[: definition.n_objectives - 1] = definition.position_bounds
        lower, upper = bounds.T
        _, g, _ = self._evaluate(upper[None], 0)  # Only to count the inequalities.
        return Space(lower, upper, objectives=definition.n_objectives, inequalities=g.shape[1])

    def _make_time_step(self, k: int) -> TimeStep:
        return TimeStep(k, k / self.n_t, self.n_variables)

    def _evaluate(self, x: Floats, k: int) -> tuple[Floats, Floats, Floats]:
        definition, step = DEFINITIONS[self.name], self._make_time_step(k)
        f = definition.objectives(x, step)
        g = h = np.empty((len(x), 0))
        if definition.constraints is not None:
            g = np.column_stack(definition.constraints(f[0], f[1], step))
        return np.column_stack(f), g, h

    def _compute_front(self, k: int, size: int) -> Floats:
        return DEFINITIONS[self.name].front(self._make_time_step(k), size)


@attrs.frozen
class RandomPositionBenchmark(Benchmark):
    """dMOP3. Its position variable is number `r` (from 1), or is random in each environment."""

    r: int | None
    seed: int | None

    def _make_time_step(self, k: int) -> TimeStep:
        if self.r is None:
            rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(k,)))
            index = int(rng.integers(self.n_variables))
        else:
            index = self.r - 1
        return attrs.evolve(super()._make_time_step(k), random_position_index=index)
