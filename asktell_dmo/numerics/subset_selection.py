"""Select uniformly distributed subsets of points. Every function returns indices."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np

from asktell_dmo.numerics.distances import ClosestPairs, find_nearest
from asktell_dmo.numerics.dominance import (
    apply_alpha_dominance,
    compute_crowding_distance,
    is_nondominated,
    normalize_objectives,
)
from asktell_dmo.values.records import Floats, Ints

_DOMINANCE_ALPHA = 1e-5
_LLOYD_ITERATIONS = 6
_LLOYD_SAMPLES_PER_CENTER = 6
_MAX_SPACING_ITERATIONS = 20


def sample_farthest_points(points: Floats, count: int, initial: Sequence[int] | Ints) -> Ints:
    """Select up to `count` points by farthest-point sampling, starting from `initial`."""
    initial = list(dict.fromkeys(initial))[:count]
    selected = np.empty(min(count, len(points)), dtype=np.int64)
    if len(initial) == len(selected):
        return np.array(initial, dtype=np.int64)
    columns = np.ascontiguousarray(points.T)
    distances = np.full(len(points), np.inf)  # Squared, to the nearest selected point.
    # A new point lowers `distances` only within the radius sqrt(max(distances)). If the points
    # are sorted by their first column, as fronts are, bisection narrows that to a short slice.
    prefix_maxima = np.maximum.accumulate(columns[0]).tolist()
    suffix_minima = np.minimum.accumulate(columns[0, ::-1])[::-1].tolist()
    for step in range(len(selected)):
        farthest = distances.argmax()
        selected[step] = index = initial[step] if step < len(initial) else farthest
        center, radius = columns.item(0, index), 1.001 * math.sqrt(distances[farthest])
        start = bisect_left(prefix_maxima, center - radius)
        window = slice(start, bisect_right(suffix_minima, center + radius))
        offsets = columns[:, window] - columns[:, index, None]
        np.minimum(
            distances[window], np.einsum("ij,ij->j", offsets, offsets), out=distances[window]
        )
        distances[index] = -1.0
    return selected


def select_uniform_subset(f: Floats, count: int) -> Ints:
    """Select up to `count` points that cover the non-dominated set `f` uniformly.

    Each objective's minimiser is included. The result is ordered by the first objective.
    """
    order = f[:, 0].argsort(kind="stable")
    if len(f) <= count:
        return order
    # Drop dominance-resistant points. They are better only by rounding error in one objective and
    # far worse in another, and would stretch the normalisation.
    normalized_f = normalize_objectives(f[order])
    is_proper = is_nondominated(apply_alpha_dominance(normalized_f, _DOMINANCE_ALPHA))
    is_proper[normalized_f.argmin(axis=0)] = True
    if np.count_nonzero(is_proper) <= count:
        return order[np.sort(np.argsort(~is_proper, kind="stable")[:count])]
    order = order[is_proper]
    select = select_along_curve if f.shape[1] == 2 else _select_on_surface
    return order[select(normalize_objectives(f[order]), count)]


def select_by_first_objective(f: Floats, count: int) -> Ints:
    """Select `count` points at equally spaced ranks of the first objective, repeats allowed."""
    ranks = np.linspace(0, len(f) - 1, count).round().astype(np.int64)
    return f[:, 0].argsort(kind="stable")[ranks]


def select_along_curve(normalized_f: Floats, count: int) -> Ints:
    """Select `count` points of an ordered two-objective front at equal arc lengths.

    A discontinuity of the front counts as one spacing, whatever its length.
    """
    lengths = np.hypot(*np.diff(normalized_f, axis=0).T)
    interval_count = max(count - 1, 1)
    spacing = lengths.sum() / interval_count
    # Fixed-point iteration for spacing = sum(min(lengths, spacing)) / interval_count, to 1%.
    for _ in range(_MAX_SPACING_ITERATIONS):
        previous, spacing = spacing, np.minimum(lengths, spacing).sum() / interval_count
        if previous * 0.99 <= spacing:
            break
    arc = np.concatenate([[0.0], np.minimum(lengths, spacing).cumsum()])
    indices = np.rint(np.interp(np.linspace(0, arc[-1], count), arc, np.arange(len(arc))))
    # Make the indices strictly increasing, where two targets round to the same point.
    positions = np.arange(count)
    offsets = np.maximum.accumulate(indices.astype(np.int64) - positions)
    return np.minimum(offsets, len(normalized_f) - count) + positions


def _select_on_surface(normalized_f: Floats, count: int) -> Ints:
    """Refine a farthest-point sample by Lloyd's algorithm, with the extreme points fixed."""
    extremes = np.unique(normalized_f.argmin(axis=0))[:count]
    # Iterating on a uniform subsample keeps dense regions from attracting the centres.
    sample_size = _LLOYD_SAMPLES_PER_CENTER * count
    points = normalized_f[sample_farthest_points(normalized_f, sample_size, extremes)]
    centers = points[:count].copy()
    for _ in range(_LLOYD_ITERATIONS):
        labels = find_nearest(points, centers)
        sizes = np.bincount(labels, minlength=count)
        sums = np.stack([np.bincount(labels, column, count) for column in points.T], axis=1)
        is_movable = (sizes > 0) & (np.arange(count) >= len(extremes))
        centers[is_movable] = sums[is_movable] / sizes[is_movable, None]
    selected = np.concatenate([extremes, find_nearest(centers[len(extremes) :], normalized_f)])
    # Two centres can share a nearest point; farthest-point sampling restores the count.
    return np.sort(sample_farthest_points(normalized_f, count, selected))


def truncate_spea2(f: Floats, count: int) -> Ints:
    """Keep `count` points by the archive truncation of SPEA2 (Zitzler et al. 2001).

    Of the closest pair, the point with the closer second-nearest neighbour is removed.
    """
    if len(f) <= count:
        return np.arange(len(f))
    pairs = ClosestPairs(normalize_objectives(f))
    for _ in range(len(f) - count):
        pair = np.array(pairs.get_closest_pair())
        second_nearest = np.partition(pairs.compute_distances(pair), 1, axis=1)[:, 1]
        pairs.remove_point(pair[second_nearest.argmin()])
    return np.flatnonzero(pairs.is_active)


def truncate_by_crowding(f: Floats, count: int) -> Ints:
    """Keep `count` points, updating crowding distances after each removal of the most crowded."""
    distances = compute_crowding_distance(f, np.zeros(len(f), dtype=np.int64))
    is_active = np.ones(len(f), dtype=bool)
    # A removal affects only its neighbours, so each objective keeps a doubly linked list.
    linked_lists = []
    for column, normalized in zip(f.T, normalize_objectives(f).T, strict=True):
        order = column.argsort(kind="stable")
        previous, following = np.full((2, len(f)), -1)
        previous[order[1:]], following[order[:-1]] = order[:-1], order[1:]
        if normalized.any():
            linked_lists.append((normalized.tolist(), previous.tolist(), following.tolist()))
    for _ in range(len(f) - count):
        index = int(distances.argmin())
        if distances[index] == np.inf:  # Only extreme points are left.
            return np.flatnonzero(is_active)[-count:]
        is_active[index], distances[index] = False, np.inf
        for values, predecessors, successors in linked_lists:
            left, right = predecessors[index], successors[index]
            successors[left], predecessors[right] = right, left
            distances[left] += values[right] - values[index]
            distances[right] += values[index] - values[left]
    return np.flatnonzero(is_active)
