"""Assign solutions to the weighted Tchebycheff subproblems of MOEA/D (Zhang and Li 2007).

Subproblem j minimises ``max_i |f_i - z_i| / (span_i * w_ji)``, for the ideal point z.
"""

from functools import lru_cache
from typing import Self

import attrs
import numpy as np

from asktell_dmo.numerics.distances import split_into_blocks
from asktell_dmo.numerics.weights import generate_weight_vectors
from asktell_dmo.values.records import Floats, Ints, all_true, set_read_only

_MIN_WEIGHT = 1e-6
_MAX_DISTANCE = 1e12
_INFEASIBLE_SCORE = 1e20  # Exceeds _MAX_DISTANCE / _MIN_WEIGHT, the largest feasible score.


@lru_cache(maxsize=16)
def _compute_inverse_weights(subproblem_count: int, objective_count: int) -> Floats:
    weights = np.ascontiguousarray(generate_weight_vectors(subproblem_count, objective_count).T)
    return set_read_only(1 / np.maximum(weights, _MIN_WEIGHT))


@attrs.frozen(eq=False)
class SubproblemUpdate:
    """Solutions that compete for subproblems. An incumbent is the index of a subproblem's best.

    Attributes
    ----------
    half_ideal : ndarray, shape (n_objectives,)
        Half the ideal point. Halving keeps differences finite near the largest float.
    distances : ndarray, shape (n_objectives, n_solutions)
        The normalised distances from the ideal point.
    violation_ranks : ndarray of int, shape (n_solutions,), or None
        The dense ranks of the violations; None if every solution is feasible.
    inverse_weights : ndarray, shape (n_objectives, n_subproblems)
    """

    half_ideal: Floats
    distances: Floats
    violation_ranks: Ints | None
    inverse_weights: Floats

    @classmethod
    def from_objectives(
        cls,
        f: Floats,
        violation: Floats | None,
        subproblem_count: int,
        parent_count: int = 0,
        previous_half_ideal: Floats | None = None,
    ) -> Self:
        """Normalise `f`. Its first `parent_count` solutions set the span, if any is feasible."""
        half_f = reference = np.multiply(f.T, 0.5, order="C")
        parents, violation_ranks = half_f[:, :parent_count], None
        if violation is not None and violation.any():
            is_feasible = violation == 0
            reference = half_f[:, is_feasible] if is_feasible.any() else half_f
            parents = parents[:, is_feasible[:parent_count]]
            violation_ranks = np.unique(violation, return_inverse=True)[1]
        ideal = reference.min(axis=1)
        if parents.size and previous_half_ideal is not None:
            ideal, reference = np.minimum(ideal, previous_half_ideal), parents
        span = reference.max(axis=1) - ideal
        if not all_true(span > 0):
            span = np.where(span > 0, span, half_f.max(axis=1) - ideal)
            span[span <= 0] = 1.0
        with np.errstate(over="ignore"):
            distances = np.abs(half_f - ideal[:, None]) / span[:, None]
        inverse_weights = _compute_inverse_weights(subproblem_count, len(half_f))
        return cls(ideal, np.minimum(distances, _MAX_DISTANCE), violation_ranks, inverse_weights)

    def compute_scores(self, solutions: Ints, subproblems: Ints) -> Floats:
        """Return the Tchebycheff values, for index arrays that broadcast. Lower is better."""
        scores = self.distances[0].take(solutions) * self.inverse_weights[0].take(subproblems)
        for distances, factors in zip(self.distances[1:], self.inverse_weights[1:], strict=True):
            np.maximum(scores, distances.take(solutions) * factors.take(subproblems), out=scores)
        if self.violation_ranks is None:
            return scores
        ranks = self.violation_ranks.take(solutions)
        return np.where(ranks > 0, _INFEASIBLE_SCORE * ranks, scores)

    def replace_locally(self, incumbents: Ints, solutions: Ints, subproblems: Ints) -> Ints:
        """Return the incumbents after ``solutions[i]`` has competed for ``subproblems[i, :]``."""
        scores = self.compute_scores(solutions[:, None], subproblems).ravel()
        best_scores = self.compute_scores(incumbents, np.arange(len(incumbents)))
        flat_subproblems = subproblems.ravel()
        np.minimum.at(best_scores, flat_subproblems, scores)
        (best_pairs,) = (scores == best_scores.take(flat_subproblems)).nonzero()
        incumbents = incumbents.copy()
        incumbents[flat_subproblems[best_pairs]] = solutions[best_pairs // subproblems.shape[1]]
        return incumbents

    def replace_globally(self, incumbents: Ints, solutions: Ints) -> Ints:
        """Return the incumbents after all `solutions` have competed for every subproblem."""
        subproblems = np.arange(len(incumbents))
        for block in split_into_blocks(solutions, len(subproblems)):
            best = block[self.compute_scores(block, subproblems[:, None]).argmin(axis=1)]
            scores = self.compute_scores(best, subproblems)
            is_better = scores <= self.compute_scores(incumbents, subproblems)
            incumbents = np.where(is_better, best, incumbents)
        return incumbents
