"""Sample a bi-objective front uniformly, from a parametric curve that contains it."""

from collections.abc import Callable, Sequence

import numpy as np

from asktell_dmo.numerics.dominance import is_nondominated
from asktell_dmo.numerics.subset_selection import sample_farthest_points
from asktell_dmo.values.records import Floats, Ints, Mask

# Maps parameters in [0, 1] to (f1, f2), which are NaN where the curve is undefined.
type ParametricCurve = Callable[[Floats], Sequence[Floats]]

# Includes the multiples of 0.1, where DCF7 and DCP7 have isolated optima.
_INITIAL_PARAMETERS = np.arange(1001) / 1000
_OVERSAMPLING = 8
_MAX_SUBDIVISIONS = 16


def sample_curve_front(
    curve: ParametricCurve, size: int, *, refinement_count: int = 10, dominance_alpha: float = 0.0
) -> Floats:
    """Select `size` non-dominated points of `curve` at equal arc length, ordered by f1.

    The ends of connected segments and isolated points are kept, and gaps count as zero length.
    Points are selected, never interpolated, so each is attainable.

    Parameters
    ----------
    refinement_count
        How many times to subdivide the intervals where the front is sparse or a segment ends.
    dominance_alpha
        The trade-off bound of alpha-dominance: a section with a slope below it, or above its
        inverse, counts as dominated. This removes weakly dominated edges that the rounding errors
        of a numerical curve would otherwise keep.
    """
    parameters = _INITIAL_PARAMETERS
    f = np.column_stack(curve(parameters))
    for remaining in range(refinement_count, -1, -1):
        is_optimal = ~np.isnan(f[:, 0])
        is_optimal[is_optimal] = is_nondominated((f + dominance_alpha * f[:, ::-1])[is_optimal])
        subdivisions, resolution = _plan_subdivisions(parameters, f, is_optimal, max(size, 500))
        if not remaining or (subdivisions == 1).all():
            break
        intervals = np.repeat(np.arange(len(subdivisions)), subdivisions - 1)
        fractions = (_concatenate_ranges(subdivisions - 1) + 1) / subdivisions[intervals]
        new_parameters = parameters[intervals] + fractions * np.diff(parameters)[intervals]
        parameters = np.insert(parameters, intervals + 1, new_parameters)
        f = np.insert(f, intervals + 1, np.column_stack(curve(new_parameters)), axis=0)
    dense_front = f[is_optimal]
    return _select_by_arc_length(dense_front[dense_front[:, 0].argsort()], size, resolution)


def bisect_boundary(
    predicate: Callable[[Floats], Mask], low: Floats, high: Floats, iteration_count: int
) -> Floats:
    """Return where `predicate` becomes true between `low` and `high`, from its true side."""
    for _ in range(iteration_count):
        middle = 0.5 * (low + high)
        is_true = predicate(middle)
        low, high = np.where(is_true, low, middle), np.where(is_true, middle, high)
    return high


def _compute_step_lengths(f: Floats) -> Floats:
    return np.hypot(*np.diff(f, axis=0).T)


def _concatenate_ranges(counts: Ints) -> Ints:
    """Return the concatenation of ``arange(count)`` for each count."""
    return np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)


def _plan_subdivisions(
    parameters: Floats, f: Floats, is_optimal: Mask, size: int
) -> tuple[Ints, float]:
    """Return the number of subdivisions of each interval, and the target distance of points."""
    lengths = _compute_step_lengths(f)
    extent = float(np.hypot(*(np.ptp(column[is_optimal]) for column in f.T))) or 1.0
    is_on_front = is_optimal[:-1] & is_optimal[1:]
    # A long step may be a discontinuity. Excluding it can only make the resolution finer.
    arc_length = lengths[is_on_front & (lengths < 0.02 * extent)].sum()
    resolution = max(arc_length, 1e-3 * extent) / (_OVERSAMPLING * size)
    subdivisions = np.ones(len(lengths), dtype=np.int64)
    required = np.ceil(lengths[is_on_front] / resolution)
    subdivisions[is_on_front] = required.clip(1, _MAX_SUBDIVISIONS)
    has_segment_end = (is_optimal[:-1] != is_optimal[1:]) & ~(lengths < 0.01 * resolution)
    subdivisions[has_segment_end & (np.diff(parameters) > 1e-8)] = _MAX_SUBDIVISIONS
    return subdivisions, resolution


def _select_by_arc_length(f: Floats, size: int, resolution: float) -> Floats:
    """Subsample points that are ordered by f1, and at most `resolution` apart within a segment."""
    lengths = _compute_step_lengths(f)
    (gap_indices,) = (lengths > _OVERSAMPLING * resolution).nonzero()
    starts, stops = np.append(0, gap_indices + 1), np.append(gap_indices, len(f) - 1)
    arc_length = np.append(0.0, lengths.cumsum())
    segment_lengths = arc_length[stops] - arc_length[starts]
    has_length = segment_lengths > resolution
    end_indices = np.union1d(starts, stops[has_length])
    interior_count = size - len(end_indices)
    if interior_count <= 0 or not has_length.any():
        return f[np.sort(end_indices[sample_farthest_points(f[end_indices], size, [0])])]

    # Allocate the interior points so that all segments get the same spacing.
    spacing = segment_lengths.sum() / (interior_count + has_length.sum())
    cumulative_quotas = np.maximum(segment_lengths / spacing - 1, 0).cumsum()
    cumulative_counts = np.rint(interior_count * cumulative_quotas / cumulative_quotas[-1])
    counts = np.diff(cumulative_counts, prepend=0).astype(np.int64)
    segments = np.repeat(np.arange(len(counts)), counts)
    offsets = segment_lengths[segments] * (_concatenate_ranges(counts) + 1) / (counts[segments] + 1)
    targets = arc_length[starts][segments] + offsets
    interior_indices = np.rint(np.interp(targets, arc_length, np.arange(len(f)))).astype(np.int64)
    return f[np.union1d(end_indices, interior_indices)]
