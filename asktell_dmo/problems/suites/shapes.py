"""Shape functions common to several suites, and samplers of their fronts."""

from collections.abc import Callable

import numpy as np

from asktell_dmo.problems.fronts.curves import sample_curve_front
from asktell_dmo.problems.fronts.surfaces import sample_patch_angles
from asktell_dmo.problems.suites.definition import Columns, Formula, FrontSampler, TimeStep
from asktell_dmo.values.records import Floats


def sum_squares(offsets: Floats) -> Floats:
    """Return the sum of squares of each row."""
    return (offsets**2).sum(axis=1)


def scale_columns(distance: Floats | float, columns: Columns) -> Columns:
    return [distance * column for column in columns]


def split_position(x: Floats, column: int) -> tuple[Floats, Floats]:
    """Return the position variable in `column`, and the matrix of distance variables."""
    return x[:, column], np.hstack([x[:, :column], x[:, column + 1 :]])


def evaluate_zdt(f1: Floats, distance: Floats | float, exponent: Floats | float) -> Columns:
    """Return the ZDT objectives f1 and f2 = D (1 - (f1 / D)^exponent)."""
    return f1, distance * (1 - (f1 / distance) ** exponent)


def compute_wavy_line(s: Floats, amplitude: float, frequency: float) -> Columns:
    """Return the line from (0, 1) to (1, 0), displaced along its normal by a sine wave."""
    wave = amplitude * np.sin(frequency * np.pi * s)
    return s + wave, 1 - s + wave


def compute_sphere(radius: Floats | float, latitude: Floats, longitude: Floats) -> Columns:
    """Return points of the positive octant, from angles in units of pi / 2."""
    u, v = 0.5 * np.pi * latitude, 0.5 * np.pi * longitude
    return scale_columns(radius, [np.cos(u) * np.cos(v), np.cos(u) * np.sin(v), np.sin(u)])


def make_curve_sampler(shape: Formula) -> FrontSampler:
    """Return a sampler of the non-dominated subset of `shape`, over positions in [0, 1]."""
    return lambda step, size: sample_curve_front(lambda s: shape(s, step), size)


def make_zdt_sampler(exponent: Callable[[TimeStep], float]) -> FrontSampler:
    """Return a sampler of the front f2 = 1 - f1^exponent."""

    def compute_shape(s: Floats, step: TimeStep) -> Columns:
        # A small exponent puts much of the curve below f1 = 1e-16, so parametrise it by f2.
        return evaluate_zdt(s ** max(1, 1 / exponent(step)), 1, exponent(step))

    return make_curve_sampler(compute_shape)


def sample_octant(step: TimeStep, size: int) -> Floats:
    """Sample the positive octant of the unit sphere."""
    return np.column_stack(compute_sphere(1, *sample_patch_angles(size)))
