"""Compute an environment's non-dominated feasible solutions, and thin them to a front."""

import attrs
import numpy as np

from asktell_dmo.kernel.denoising import bound_constraints, denoise_outputs
from asktell_dmo.kernel.penalties import clip_penalties
from asktell_dmo.numerics.dominance import is_nondominated, normalize_objectives
from asktell_dmo.numerics.subset_selection import select_uniform_subset
from asktell_dmo.values.population import Population
from asktell_dmo.values.space import Space


@attrs.frozen(eq=False)
class BestSolutions:
    """The best of an environment's results, with minimised objectives.

    `nondominated` holds all feasible non-dominated solutions, sorted by the first objective. If it
    is empty, `least_violating` holds one solution, provided that there is a result.
    """

    nondominated: Population
    least_violating: Population

    @classmethod
    def from_solutions(
        cls, solutions: Population, space: Space, constraint_bounds: Population | None = None
    ) -> BestSolutions:
        """Select from `solutions`, judging feasibility by `constraint_bounds` if that is given."""
        constraints = solutions if constraint_bounds is None else constraint_bounds
        feasible = solutions[space.feasible(constraints)]
        if len(feasible):
            best = feasible[is_nondominated(feasible.f)]
            return cls(best[best.f[:, 0].argsort(kind="stable")], solutions[:0])
        return cls(feasible, solutions[space.violation(constraints).argsort(kind="stable")[:1]])

    @classmethod
    def from_noisy_results(
        cls, results: Population, estimates: Population | None, space: Space
    ) -> BestSolutions:
        """Select from the optimiser's `estimates` or, without any, from the denoised `results`."""
        if not len(results):
            return cls(results, results)
        estimates = estimates or denoise_outputs(results, space)
        if not (space.constraints and space.feasibility_probability):
            return cls.from_solutions(estimates, space)
        if len(results) == 1:  # One result contains no information about the noise.
            return cls(estimates[:0], estimates[:1])
        # Optimising over many estimates prefers those whose constraints are underestimated, so it
        # needs simultaneous bounds. If none passes them, the safest needs only its own bound.
        simultaneous, pointwise = bound_constraints(estimates, results, space)
        best = cls.from_solutions(estimates, space, simultaneous)
        if len(best.nondominated):
            return best
        safest = np.lexsort([space.violation(simultaneous), ~space.feasible(pointwise)])[:1]
        return cls.from_solutions(estimates[safest], space, pointwise[safest])

    def select_front(self, size: int) -> Population:
        """Return at most `size` evenly spread non-dominated solutions."""
        if len(self.nondominated) <= size:
            return self.nondominated
        indices = select_uniform_subset(clip_penalties(self.nondominated.f), size)
        return self.nondominated[np.sort(indices)]


def include_solution(front: Population, solutions: Population, solution_id: int) -> Population:
    """Return `front` with one of `solutions` in place of the member nearest to it."""
    if solution_id in front.ids:
        return front
    joined = front + solutions[solutions.ids == solution_id]
    normalized_f, indices = normalize_objectives(joined.f), np.arange(len(front))
    indices[np.abs(normalized_f[:-1] - normalized_f[-1]).sum(axis=1).argmin()] = len(front)
    return joined[indices]
