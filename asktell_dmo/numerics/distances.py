"""Pairwise Euclidean distances, nearest neighbours and closest pairs."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from asktell_dmo.values.records import Floats, Ints, Mask

# The largest population of a method whose cost is quadratic in the population size.
MAX_PAIRWISE_ROWS = 10_000
# Above this pair count, in few dimensions, a k-d tree is faster even with SciPy's import time.
_KD_TREE_MIN_PAIRS, _KD_TREE_MAX_DIMENSION = 20_000_000, 5
_BLOCK_ENTRIES = 2_000_000
_MASKED_DISTANCE = 1e300  # Finite, because an infinity could become NaN in a matrix product.


def compute_squared_distances(a: Floats, b: Floats) -> Floats:
    """Return the matrix of ``|a_i - b_j|^2``, for normalised points.

    The expansion ``|a|^2 - 2 a.b + |b|^2`` is several times faster than SciPy's `cdist`, but
    loses precision far from the origin.
    """
    distances = a @ (-2.0 * b.T)
    distances += np.einsum("ij,ij->i", a, a)[:, None]
    distances += np.einsum("ij,ij->i", b, b)
    return np.maximum(distances, 0.0, out=distances)


def compute_rbf_kernel(a: Floats, b: Floats, gamma: float) -> Floats:
    """Return the matrix of ``exp(-gamma |a_i - b_j|^2)``."""
    exponents = compute_squared_distances(a, b)
    exponents *= -gamma
    return np.exp(exponents, out=exponents)


def split_into_blocks[Array: NDArray[Any]](array: Array, column_count: int) -> list[Array]:
    """Split `array` along axis 0 so that a (block length, `column_count`) matrix stays small."""
    length = max(1, _BLOCK_ENTRIES // column_count)
    return [cast(Array, array[start : start + length]) for start in range(0, len(array), length)]


def find_nearest(points: Floats, targets: Floats) -> Ints:
    """Return the index of the target nearest to each point, using bounded memory."""
    pair_count = len(points) * len(targets)
    if pair_count > _KD_TREE_MIN_PAIRS and points.shape[1] <= _KD_TREE_MAX_DIMENSION:
        from scipy.spatial import KDTree

        return KDTree(targets).query(points)[1]
    # |p - t|^2 and |t|^2 / 2 - p.t have the same minimiser t.
    half_norms = 0.5 * np.einsum("ij,ij->i", targets, targets)
    blocks = split_into_blocks(points, len(targets)) or [points]
    return np.concatenate([(half_norms - block @ targets.T).argmin(axis=1) for block in blocks])


class ClosestPairs:
    """Maintains the closest pair while points are removed or moved, in linear memory.

    Attributes
    ----------
    is_active : ndarray of bool, shape (n_points,)
        False for removed points.
    nearest_distances : ndarray, shape (n_points,)
        The squared distance from each point to its nearest active neighbour.
    """

    def __init__(self, points: Floats) -> None:
        self.is_active = np.ones(len(points), dtype=bool)
        self.nearest_distances = np.empty(len(points))
        self._neighbors = np.empty(len(points), dtype=np.int64)
        # [a, |a|^2, 1] @ [-2b, 1, |b|^2] = |a - b|^2, so distances take one matrix product.
        ones, squared_norms = np.ones(len(points)), np.einsum("ij,ij->i", points, points)
        self._left = np.column_stack([points, squared_norms, ones])
        self._right = np.vstack([-2.0 * points.T, ones, squared_norms])
        self._update_neighbors(self.is_active)

    def get_closest_pair(self) -> tuple[int, int]:
        """Return the indices of the two closest active points."""
        index = int(self.nearest_distances.argmin())
        return index, int(self._neighbors[index])

    def compute_distances(self, indices: Ints) -> Floats:
        """Return squared distances from `indices` to all points, masking self and removed ones."""
        distances = self._left.take(indices, 0) @ self._right
        distances[np.arange(len(indices)), indices] = _MASKED_DISTANCE
        return distances

    def remove_point(self, index: int) -> None:
        self.is_active[index] = False
        self._right[-1, index], self.nearest_distances[index] = _MASKED_DISTANCE, np.inf
        self._update_neighbors(self._neighbors == index)

    def move_point(self, index: int, point: Floats) -> None:
        self._left[index, :-2], self._right[:-2, index] = point, -2.0 * point
        self._left[index, -2] = self._right[-1, index] = point @ point
        is_closer = self.compute_distances(np.array([index]))[0] < self.nearest_distances
        is_stale = (self._neighbors == index) | is_closer
        is_stale[index] = True
        self._update_neighbors(is_stale)

    def _update_neighbors(self, is_stale: Mask) -> None:
        for block in split_into_blocks((is_stale & self.is_active).nonzero()[0], len(is_stale)):
            distances = self.compute_distances(block)
            self._neighbors[block] = distances.argmin(axis=1)
            self.nearest_distances[block] = distances.min(axis=1)
