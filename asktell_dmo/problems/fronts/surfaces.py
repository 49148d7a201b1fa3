"""Sample a front of three objectives uniformly."""

from collections.abc import Sequence

import numpy as np

from asktell_dmo.numerics.dominance import is_nondominated
from asktell_dmo.numerics.subset_selection import sample_farthest_points
from asktell_dmo.values.records import Floats

_GOLDEN_RATIO = (1 + 5**0.5) / 2


def get_dense_sample_size(size: int) -> int:
    """Return how many surface points `sample_surface_front` needs to select `size` of them."""
    return 7 * max(size, 1000)


def sample_surface_front(columns: Sequence[Floats], size: int) -> Floats:
    """Select `size` non-dominated points by farthest-point sampling, from the extremes on."""
    f = np.column_stack(columns)
    # Rounding merges the copies of a pole, which differ by multiples of cos(pi / 2).
    f = f[is_nondominated(f.round(10))]
    return f[sample_farthest_points(f, size, f.argmax(axis=0))]


def make_fibonacci_lattice(count: int) -> Floats:
    """Return a Fibonacci lattice on the unit square, shape (2, count).

    It stays uniform when the square is stretched, or degenerates to a line.
    """
    steps = np.arange(count) + 0.5
    return np.array([steps / count, steps * _GOLDEN_RATIO % 1])


def sample_unit_square(size: int) -> Floats:
    """Sample the unit square and its edges densely enough for a front of `size` points."""
    count = get_dense_sample_size(size)
    edge = np.linspace(0, 1, int(1.5 * count**0.5))
    sides = [np.array([edge, np.full_like(edge, level)]) for level in (0, 1)]
    return np.hstack([make_fibonacci_lattice(count), *sides, *(side[::-1] for side in sides)])


def map_square_to_angles(square: Floats, margin: float = 0.0) -> tuple[Floats, Floats]:
    """Map the unit square to a sphere's latitudes and longitudes, preserving area.

    Both are in units of pi / 2, and range from `margin` to 1 - `margin`.
    """
    low, high = np.sin(0.5 * np.pi * np.array([margin, 1 - margin]))
    # A sphere's area is uniform in height (Archimedes' theorem).
    latitude = np.arcsin(low + (high - low) * square[0]) / (0.5 * np.pi)
    return latitude, margin + (1 - 2 * margin) * square[1]


def sample_patch_angles(size: int, margin: float = 0.0) -> tuple[Floats, Floats]:
    """Return the angles of `size` uniform points on a spherical patch, its corners first."""
    # With no margin, the two upper corners coincide at the pole.
    corners = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])[:, : min(size, 4 if margin > 1e-9 else 3)]
    return map_square_to_angles(
        np.hstack([corners, make_fibonacci_lattice(size - corners.shape[1])]), margin
    )
