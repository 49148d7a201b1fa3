"""Detect penalty values, such as 1e20, which must not define an objective's scale."""

import numpy as np

from asktell_dmo.values.records import Floats, Mask

_PENALTY_GAP_RATIO = 100.0


def is_penalty_free(f: Floats, gap_ratio: float = _PENALTY_GAP_RATIO) -> Mask:
    """Return a mask of the rows of `f` without a penalty, or of all rows if each has one."""
    mask: Mask = np.all(f <= _compute_regular_maxima(f, gap_ratio), axis=1)
    return mask if mask.any() else ~mask


def clip_penalties(f: Floats) -> Floats:
    """Replace each penalty with a value just above its objective's regular values."""
    return np.minimum(f, np.nextafter(_compute_regular_maxima(f, _PENALTY_GAP_RATIO), f))


def _compute_regular_maxima(f: Floats, gap_ratio: float) -> Floats:
    """Return the largest value of each minimised objective that is not a penalty.

    Penalties are the values above the first gap that is `gap_ratio` times the range below it.
    Only gaps in the upper half of the distinct values count, because a front can be arbitrarily
    dense near its minimum.
    """
    maxima = f.max(axis=0)
    for index, column in enumerate(f.T):
        values = np.unique(column)
        halves = 0.5 * values  # Their differences cannot overflow.
        ranges = halves[:-1] - halves[0]
        ranges[:1] = abs(halves[0])  # A single value has no range, so its magnitude is the scale.
        is_gap = (np.diff(halves) / gap_ratio > ranges) & (ranges > 0)
        is_gap[: (len(values) - 1) // 2] = False
        if is_gap.any():
            maxima[index] = values[is_gap.argmax()]
    return maxima
