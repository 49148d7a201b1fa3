"""Uniformly distributed weight vectors, and their neighbourhoods."""

from functools import lru_cache
from itertools import combinations, count
from math import comb

import numpy as np

from asktell_dmo.numerics.distances import compute_squared_distances
from asktell_dmo.numerics.subset_selection import sample_farthest_points
from asktell_dmo.values.records import Floats, Ints, set_read_only

_BLOCK_SIZE = 256


@lru_cache(maxsize=16)
def generate_weight_vectors(size: int, objective_count: int) -> Floats:
    """Return exactly `size` vectors that sum to 1.

    They are the smallest simplex lattice (Das and Dennis 1998) with at least `size` points,
    reduced by farthest-point sampling.
    """
    if objective_count == 1:
        return set_read_only(np.ones((size, 1)))
    bar_count = objective_count - 1
    divisions = next(h for h in count(1) if comb(h + bar_count, bar_count) >= size)
    # Stars and bars: the gaps between the bars are the numerators.
    bars = np.array(list(combinations(range(divisions + bar_count), bar_count)))
    lattice = np.diff(bars, prepend=-1, append=divisions + bar_count) - 1.0
    if len(lattice) > size:
        lattice = lattice[np.sort(sample_farthest_points(lattice, size, lattice.argmax(axis=0)))]
    return set_read_only(lattice / divisions)


@lru_cache(maxsize=16)
def find_neighborhoods(size: int, objective_count: int, neighbor_count: int) -> Ints:
    """Return the indices of the nearest weight vectors to each one, starting with itself."""
    weights = generate_weight_vectors(size, objective_count)
    blocks, last = [], min(neighbor_count, size) - 1
    for start in range(0, size, _BLOCK_SIZE):
        # Rounding makes equal lattice distances tie exactly, so the stable sort orders them.
        block = weights[start : start + _BLOCK_SIZE]
        distances = compute_squared_distances(block, weights).round(12)
        np.fill_diagonal(distances[:, start:], -1.0)
        # Sort only the columns that lie within some row's neighbourhood radius.
        radii = np.partition(distances, last, axis=1)[:, last, None]
        (columns,) = (distances <= radii).any(axis=0).nonzero()
        order = distances[:, columns].argsort(axis=1, kind="stable")
        blocks.append(columns[order[:, :neighbor_count]])
    return set_read_only(np.concatenate(blocks))
