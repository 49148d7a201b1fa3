"""Pareto ranks and crowding distance, as defined for NSGA-II (Deb et al. 2002).

Objectives `f` have shape (n_points, n_objectives), are finite and are minimised. They are halved
before subtraction, which keeps differences finite near the largest float.
"""

import moocore
import numpy as np

from asktell_dmo.values.records import Floats, Ints, Mask


def normalize_objectives(f: Floats, reference: Floats | None = None) -> Floats:
    """Min-max scale each column by the range of `reference` (default `f`); a constant gives 0."""
    half_f = 0.5 * (f if reference is None else reference)
    minimum = half_f.min(axis=0)
    span = half_f.max(axis=0) - minimum
    return (0.5 * f - minimum) / np.where(span > 0, span, np.inf)


def is_nondominated(f: Floats) -> Mask:
    """Return the mask of non-dominated points. Of duplicates, only the first is true."""
    return moocore.is_nondominated(f)


def apply_alpha_dominance(normalized_f: Floats, alpha: float) -> Floats:
    """Return ``f_i + alpha * sum(f)``, on which Pareto dominance is alpha-dominance.

    A point whose trade-off ratio exceeds about ``1 / alpha`` becomes dominated (Ikeda et al. 2001).
    """
    return normalized_f + alpha * normalized_f.sum(axis=1, keepdims=True)


def project_to_hyperplane(normalized_f: Floats) -> Floats:
    """Project onto ``sum(f) = 0``, which keeps the position along a front and drops the rest."""
    return normalized_f - normalized_f.mean(axis=1, keepdims=True)


def compute_pareto_ranks(f: Floats, violation: Floats | None = None) -> Ints:
    """Return the index of each point's front, from 0.

    With `violation` this is constrained dominance: infeasible points rank after all feasible
    ones, by increasing violation.
    """
    if violation is None or not violation.any():
        return moocore.pareto_rank(f) if len(f) else np.empty(0, dtype=np.int64)
    is_feasible = violation == 0
    ranks = np.empty(len(f), dtype=np.int64)
    ranks[is_feasible] = compute_pareto_ranks(f[is_feasible])
    violation_ranks = np.unique(violation[~is_feasible], return_inverse=True)[1]
    ranks[~is_feasible] = violation_ranks + ranks[is_feasible].max(initial=-1) + 1
    return ranks


def compute_crowding_distance(f: Floats, ranks: Ints) -> Floats:
    """Return each point's crowding distance within its front; extreme points get infinity."""
    distances = np.zeros(len(f))
    front_sizes = np.bincount(ranks)
    for column in f.T:
        order = np.lexsort((column, ranks))
        distances[order] += _compute_sorted_crowding(column[order, None], front_sizes)
    return distances


def _compute_sorted_crowding(sorted_f: Floats, front_sizes: Ints) -> Floats:
    """Return ``(f[i + 1] - f[i - 1]) / (f[last] - f[first])``, summed over one or two columns.

    `sorted_f` is grouped into fronts of `front_sizes`, each monotonic in every column.
    """
    half_f = 0.5 * sorted_f
    front_sizes = front_sizes[front_sizes.nonzero()]
    last = front_sizes.cumsum() - 1
    first = last - front_sizes + 1
    spans = half_f.take(last, 0) - half_f.take(first, 0)
    is_constant = spans == 0
    spans[is_constant] = np.inf
    gaps = np.empty(sorted_f.shape)
    np.subtract(half_f[2:], half_f[:-2], out=gaps[1:-1])
    gaps[first] = gaps[last] = 0.0
    gaps /= spans.repeat(front_sizes, 0)
    distances = gaps[:, 0] if sorted_f.shape[1] == 1 else gaps[:, 0] + gaps[:, 1]
    distances[first] = distances[last] = np.where(is_constant[:, 0], 0.0, np.inf)
    return distances


def select_by_rank_and_crowding(f: Floats, violation: Floats | None, count: int) -> Ints:
    """Return up to `count` indices, by increasing rank and then decreasing crowding distance."""
    if len(f) == 0:
        return np.empty(0, dtype=np.int64)
    if f.shape[1] == 2 and (violation is None or not violation.any()):
        return _select_biobjective(f, count)
    ranks = compute_pareto_ranks(f, violation)
    max_rank = np.bincount(ranks).cumsum().searchsorted(count)
    (indices,) = (ranks <= max_rank).nonzero()
    ranks = ranks[indices]
    distances = compute_crowding_distance(f.take(indices, 0), ranks)
    return indices[np.lexsort((-distances, ranks))[:count]]


def _select_biobjective(f: Floats, count: int) -> Ints:
    """Fast path for two objectives, where one lexicographic sort orders every front in both."""
    # NumPy sorts complex numbers lexicographically, and faster than `lexsort`.
    order = np.ascontiguousarray(f).view(np.complex128).ravel().argsort(kind="stable")
    f = f.take(order, 0)
    in_first_front = f[:, 1] == np.minimum.accumulate(f[:, 1])
    if np.count_nonzero(in_first_front) >= max(count, 2):
        # The usual case after convergence: the first front alone has `count` points.
        (indices,) = in_first_front.nonzero()
        f1, f2 = 0.5 * f.take(indices, 0).T
        if np.count_nonzero(f2[1:] < f2[:-1]) == len(indices) - 1:  # No ties.
            negated_distances = np.empty(len(indices))
            negated_distances[0] = negated_distances[-1] = -np.inf
            negated_distances[1:-1] = (f1[:-2] - f1[2:]) / (f1[-1] - f1[0])
            negated_distances[1:-1] += (f2[2:] - f2[:-2]) / (f2[0] - f2[-1])
            return order[indices[negated_distances.argsort(kind="stable")[:count]]]
    ranks = moocore.pareto_rank(f)
    by_rank = ranks.argsort(kind="stable")
    distances = _compute_sorted_crowding(f.take(by_rank, 0), np.bincount(ranks))
    return order[by_rank[np.lexsort((-distances, ranks[by_rank]))[:count]]]
