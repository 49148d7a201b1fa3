"""Prevent candidates from repeating points that an environment has already asked."""

import math
from functools import lru_cache

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.values.records import ArrayRecord, Floats, Hashes, Ints, Mask, set_read_only
from asktell_dmo.values.scene import Scene

WINDOW_SIZE = 10_000
_HALF_WORD_BITS = np.array(32, dtype=np.uint64)
_MAX_RESAMPLES = 3
_FALLBACK_SAMPLE_SIZE = 64


@lru_cache(maxsize=8)
def _get_multipliers(column_count: int) -> Hashes:
    # Saved states hold hashes, so this uses PCG64's raw stream, which NumPy keeps stable.
    return set_read_only(np.random.PCG64(0).random_raw(column_count) | np.uint64(1))


def hash_rows(x: Floats) -> Hashes:
    """Return a 64-bit multilinear hash of each row of `x`."""
    bits = np.add(x, 0.0, order="C").view(np.uint64)  # Adding 0 turns -0.0 into 0.0.
    # Integer-valued floats differ only in their high bits, which the product would shift out.
    bits ^= bits >> _HALF_WORD_BITS
    return bits.dot(_get_multipliers(x.shape[1]))


@attrs.frozen(eq=False)
class HashIndex(ArrayRecord):
    """The sorted hashes of at least the last `WINDOW_SIZE` points, in two rotating arrays."""

    recent: Hashes = attrs.field(factory=lambda: np.empty(0, dtype=np.uint64))
    older: Hashes = attrs.field(factory=lambda: np.empty(0, dtype=np.uint64))

    def is_new(self, hashes: Hashes) -> Mask:
        """Return a mask of the `hashes` that are neither indexed nor equal to an earlier one."""
        order = hashes.argsort(kind="stable")
        sorted_hashes = hashes[order]
        mask = np.empty(len(hashes), dtype=bool)
        mask[:1] = True
        np.not_equal(sorted_hashes[1:], sorted_hashes[:-1], out=mask[1:])
        for known in (self.recent, self.older):
            if len(known):
                mask &= known.take(known.searchsorted(sorted_hashes), mode="clip") != sorted_hashes
        mask[order] = mask.copy()
        return mask

    def add_hashes(self, hashes: Hashes) -> HashIndex:
        merged = np.concatenate([self.recent, hashes])
        merged[len(self.recent) :].sort()
        merged.sort(kind="stable")  # Timsort merges two sorted runs in one pass.
        if len(merged) >= WINDOW_SIZE:
            return HashIndex(older=merged)
        return HashIndex(merged, self.older)


def is_first_occurrence(hashes: Hashes) -> Mask:
    """Return a mask of the `hashes` that differ from all earlier ones."""
    return HashIndex().is_new(hashes)


def select_new_points(
    x: Floats, count: int, index: HashIndex, scene: Scene, rng: Generator
) -> tuple[Floats, Ints, HashIndex]:
    """Select up to `count` repaired points of `x` that are not in `index`, resampling if needed.

    Return the points, their row indices in `x`, and the updated index. No point is returned only
    if the space is exhausted.
    """
    x = scene.repair(x)
    hashes = hash_rows(x)
    is_new = index.is_new(hashes)
    # Resample one variable of each duplicate several times, then all variables, then enumerate.
    for attempt in range(_MAX_RESAMPLES + 2):
        if np.count_nonzero(is_new) >= min(count, len(x)):
            break
        (duplicates,) = (~is_new).nonzero()
        if attempt < _MAX_RESAMPLES:
            x[duplicates] = _resample_one_variable(x[duplicates], scene, rng)
        elif attempt == _MAX_RESAMPLES:
            x[duplicates] = scene.uniform(len(duplicates), rng)
        else:
            remaining = _find_remaining_points(index.add_hashes(hashes[is_new]), scene, rng)
            x[duplicates[: len(remaining)]] = remaining[: len(duplicates)]
        hashes = hash_rows(x)
        is_new = index.is_new(hashes)
    selected = is_new.nonzero()[0][:count]
    return x.take(selected, 0), selected, index.add_hashes(hashes[selected])


def _resample_one_variable(x: Floats, scene: Scene, rng: Generator) -> Floats:
    samples = scene.uniform(len(x), rng)
    (free,) = (scene.upper > scene.lower).nonzero()
    if not len(free):
        return samples
    is_resampled = rng.choice(free, (len(x), 1)) == np.arange(x.shape[1])
    return scene.repair(np.where(is_resampled, samples, x))


def _find_remaining_points(index: HashIndex, scene: Scene, rng: Generator) -> Floats:
    """Return points that are not in `index`, enumerating the space if it is small and discrete."""
    (free,) = (scene.upper > scene.lower).nonzero()
    sizes = [int(width) + 1 for width in (scene.upper - scene.lower)[free]]
    is_discrete = set(free) <= set(scene.space.integers)
    if is_discrete and math.prod(sizes) <= 4 * (len(index.recent) + len(index.older)):
        points = np.tile(scene.lower, (math.prod(sizes), 1))
        points[:, free] += np.indices(sizes).reshape(len(sizes), len(points)).T
        points = rng.permutation(points)
        if scene.region is not None:
            points = points[scene.region.contains(points)]
    else:
        points = scene.uniform(_FALLBACK_SAMPLE_SIZE, rng)
    return points[index.is_new(hash_rows(points))]
