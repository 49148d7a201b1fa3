"""The non-dominated results of an environment, kept independently of the optimiser."""

import attrs
import numpy as np

from asktell_dmo.numerics.dominance import is_nondominated, select_by_rank_and_crowding
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import FrozenRecord
from asktell_dmo.values.scene import Scene

MAX_SOLUTIONS = 10_000
_MIN_BUFFER_SIZE = 2_000
_MAX_INFEASIBLE = 200
_NOISY_WINDOW = 400


@attrs.frozen(eq=False)
class Archive(FrozenRecord):
    """Results are appended to `buffer`, which is merged into `filtered` once it is as large.

    In a noisy space a single result does not establish dominance, so `filtered` holds the latest
    results instead.
    """

    filtered: Population
    buffer: tuple[Population, ...] = ()
    buffer_size: int = 0

    def add_results(self, results: Population, scene: Scene) -> Archive:
        if scene.space.noisy:
            return Archive((self.filtered + results)[-_NOISY_WINDOW:])
        archive = Archive(self.filtered, (*self.buffer, results), self.buffer_size + len(results))
        if archive.buffer_size < max(_MIN_BUFFER_SIZE, len(self.filtered)):
            return archive
        best = archive.select_best(scene)
        capacity = max(MAX_SOLUTIONS, 4 * scene.size)
        if len(best) > capacity:
            best = best[np.sort(select_by_rank_and_crowding(best.f, None, capacity // 2))]
        return Archive(best)

    def select_best(self, scene: Scene, *extra_results: Population) -> Population:
        """Return the non-dominated feasible solutions or, without any, the least-violating ones."""
        solutions = Population.join([self.filtered, *self.buffer, *extra_results])
        (feasible,) = scene.space.feasible(solutions).nonzero()
        if len(feasible):
            return solutions[feasible[is_nondominated(solutions.f.take(feasible, 0))]]
        if len(solutions) <= _MAX_INFEASIBLE:
            return solutions
        # Keeping the solutions that define each constraint's scale preserves the violation order.
        extremes = np.abs(np.hstack([solutions.g, solutions.h])).argmax(axis=0)
        least_violating = scene.space.violation(solutions).argsort(kind="stable")[:_MAX_INFEASIBLE]
        return solutions[np.union1d(least_violating, extremes)]
