"""Objective normalisation, the Pareto front and the niche elites of a set of solutions."""

import attrs
import numpy as np

from asktell_dmo.numerics.distances import find_nearest, split_into_blocks
from asktell_dmo.numerics.dominance import (
    apply_alpha_dominance,
    compute_pareto_ranks,
    is_nondominated,
    normalize_objectives,
)
from asktell_dmo.numerics.subset_selection import sample_farthest_points, select_along_curve
from asktell_dmo.numerics.weights import generate_weight_vectors
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats, Ints
from asktell_dmo.values.scene import Scene

_MAX_NORMALIZED_VALUE = 1e6
_MAX_REFERENCE_FRONT_SIZE = 1_000
_MAX_NICHES = 100
_POPULATION_PER_NICHE = 4
_IDEAL_POINT_SHIFT = 0.1  # Gives a direction to a solution at the ideal point.
_INFEASIBLE_FRONT_RANKS = 3
# Alpha-dominance removes dominance-resistant solutions, whose trade-off is worse than 1 / alpha,
# from the estimate of the nadir point and from the front.
_NADIR_ALPHA = 1e-3
_FRONT_ALPHA = 1e-4


@attrs.frozen(eq=False)
class Normalization:
    """The map ``(f - ideal_point) / front_range``, under which the front spans about [0, 1]."""

    ideal_point: Floats
    front_range: Floats

    @classmethod
    def from_objectives(cls, f: Floats, ranks: Ints) -> Normalization:
        """Estimate the ideal and nadir points from the objectives `f` and their Pareto `ranks`."""
        front, min_size = f[ranks == 0], 2 * f.shape[1] + 1
        is_proper = is_nondominated(
            apply_alpha_dominance(normalize_objectives(front), _NADIR_ALPHA)
        )
        extent = front[is_proper]
        if len(extent) < min_size:  # A small front gives no reliable scale: add the next ranks.
            extent = np.vstack([extent, f[ranks.argsort(kind="stable")[:min_size]]])
        ideal_point = front.min(axis=0)
        with np.errstate(over="ignore"):
            ranges = extent.max(axis=0) - ideal_point
            ranges = np.where(ranges > 0, ranges, np.ptp(f, axis=0))
        return cls(ideal_point, np.where(ranges > 0, np.minimum(ranges, np.finfo(float).max), 1.0))

    def normalize_objectives(self, f: Floats) -> Floats:
        """Return the normalised objectives, clipped so that they are finite."""
        with np.errstate(over="ignore"):
            normalized_f = (f - self.ideal_point) / self.front_range
        return np.clip(normalized_f, -_MAX_NORMALIZED_VALUE, _MAX_NORMALIZED_VALUE)

    def denormalize_level(self, level: float) -> Floats:
        """Return the objective vector whose normalised objectives all equal `level`."""
        with np.errstate(over="ignore"):
            return self.ideal_point + level * self.front_range


@attrs.frozen(eq=False)
class Ranking:
    """The result of non-dominated sorting and niching.

    Attributes
    ----------
    normalization : Normalization
    normalized_f : ndarray of shape (n_solutions, n_objectives)
    has_feasible : bool
    front_indices : ndarray of int
        The feasible non-dominated solutions or, if none is feasible, the least-violating ones.
    niche_elites : ndarray of int
        The best solution of each niche that has none on the front, best first. A niche is the set
        of solutions that are closest in angle to one reference vector.
    """

    normalization: Normalization
    normalized_f: Floats
    has_feasible: bool
    front_indices: Ints
    niche_elites: Ints

    @classmethod
    def from_population(cls, solutions: Population, scene: Scene) -> Ranking:
        """Rank one or more solutions by constrained domination."""
        violation = scene.space.violation(solutions)
        has_feasible = not violation.min()
        normalization = Normalization.from_objectives(
            solutions.f, compute_pareto_ranks(solutions.f, violation)
        )
        normalized_f = normalization.normalize_objectives(solutions.f)
        ranks = compute_pareto_ranks(apply_alpha_dominance(normalized_f, _FRONT_ALPHA), violation)
        is_on_front = ranks < (1 if has_feasible else _INFEASIBLE_FRONT_RANKS)
        elites = _find_best_per_niche(normalized_f, ranks, scene.size)
        front_indices, niche_elites = np.flatnonzero(is_on_front), elites[~is_on_front[elites]]
        return cls(normalization, normalized_f, has_feasible, front_indices, niche_elites)

    @property
    def reference_front(self) -> Floats:
        """The normalised objectives of the front, subsampled if it is large."""
        stride = 1 + len(self.front_indices) // _MAX_REFERENCE_FRONT_SIZE
        return self.normalized_f[self.front_indices[::stride]]

    def select_front_subset(self, count: int) -> Ints:
        """Return up to `count` indices that cover the front; faster than a uniform subset."""
        if len(self.front_indices) <= count:
            return self.front_indices
        front = self.normalized_f[self.front_indices]
        if front.shape[1] != 2:
            return self.front_indices[sample_farthest_points(front, count, front.argmin(axis=0))]
        order = front[:, 0].argsort(kind="stable")
        return self.front_indices[order[select_along_curve(front[order], count)]]

    def compute_additive_epsilon(self, normalized_f: Floats) -> Floats:
        """Return ``max_r min_j (f_j - r_j)`` over the reference front r, for each point f.

        This is the additive epsilon by which the front dominates the point, and is negative for a
        non-dominated point. `normalized_f` has shape (n_points, n_objectives).
        """
        front_columns = np.ascontiguousarray(self.reference_front.T)
        epsilons = []
        for block in split_into_blocks(normalized_f, front_columns.shape[1]):
            margins = block[:, :1] - front_columns[0]
            for j in range(1, block.shape[1]):
                np.minimum(margins, block[:, j, None] - front_columns[j], out=margins)
            epsilons.append(margins.max(axis=1))
        return np.concatenate(epsilons)


def _find_best_per_niche(normalized_f: Floats, ranks: Ints, population_size: int) -> Ints:
    """Return each occupied niche's best solution, ordered by rank and then by objective sum."""
    niche_count = min(population_size // _POPULATION_PER_NICHE + 2, _MAX_NICHES)
    reference_vectors = generate_weight_vectors(niche_count, normalized_f.shape[1])
    directions = np.maximum(normalized_f, 0) + _IDEAL_POINT_SHIFT
    niches = find_nearest(_normalize_vectors(directions), _normalize_vectors(reference_vectors))
    order = np.lexsort((normalized_f.sum(axis=1), ranks))
    return order[np.sort(np.unique(niches[order], return_index=True)[1])]


def _normalize_vectors(vectors: Floats) -> Floats:
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
