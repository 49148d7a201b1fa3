"""DF10-DF14, the CEC 2018 problems with three objectives; `df_curves` has the citation."""

from functools import partial
from math import isqrt

import numpy as np

from asktell_dmo.problems.fronts.curves import sample_curve_front
from asktell_dmo.problems.fronts.surfaces import (
    get_dense_sample_size,
    map_square_to_angles,
    sample_patch_angles,
    sample_surface_front,
    sample_unit_square,
)
from asktell_dmo.problems.suites.definition import (
    UNIT_BOUNDS,
    Columns,
    Definition,
    TimeStep,
    floor_time,
    round_time,
)
from asktell_dmo.problems.suites.shapes import (
    compute_sphere,
    compute_wavy_line,
    scale_columns,
    sum_squares,
)
from asktell_dmo.values.records import Floats, Mask


def _compute_df10_exponent(step: TimeStep) -> float:
    return 2.25 + 2 * step.cos(0.5)


def evaluate_df10(x: Floats, step: TimeStep, *, frequency: int = 4) -> Columns:
    optimum = np.sin(frequency * np.pi * (x[:, :1] + x[:, 1:2])) / (1 + step.A)
    shape = [
        column ** _compute_df10_exponent(step)
        for column in compute_sphere(1, x[:, 0], x[:, 1])[::-1]
    ]
    return scale_columns(1 + sum_squares(x[:, 2:] - optimum), shape)


def _sample_df10_front(step: TimeStep, size: int) -> Floats:
    """Project a uniform sample of the simplex onto the unit sphere of the p-norm, p = 2 / H."""
    norm = 2 / _compute_df10_exponent(step)
    height, fraction = sample_unit_square(size)
    width = np.sqrt(height)
    # For p < 1 the surface has cusps along the axes, which uniform directions would miss.
    directions = np.array([1 - width, width * fraction, width * (1 - fraction)]) ** max(1, 1 / norm)
    return sample_surface_front(tuple(directions / np.linalg.norm(directions, norm, axis=0)), size)


def evaluate_df11(x: Floats, step: TimeStep) -> Columns:
    latitude, longitude = step.A / 3 + (1 - 2 * step.A / 3) * x[:, :2].T
    radius = 1 + step.A + sum_squares(x[:, 2:] - step.A * x[:, :1] / 2)
    return compute_sphere(radius, latitude, longitude)[::-1]


def _sample_df11_front(step: TimeStep, size: int) -> Floats:
    return np.column_stack(compute_sphere(1 + step.A, *sample_patch_angles(size, step.A / 3))[::-1])


def _is_in_hole(x1: Floats, x2: Floats, step: TimeStep) -> Mask:
    stripes = np.floor(round_time(10 * step.sin(1)) * (2 * np.array([x1, x2]) - 1))
    return (stripes % 2 == 1).all(axis=0)


def evaluate_df12(x: Floats, step: TimeStep) -> Columns:
    x1, x2 = x[:, :2].T
    return compute_sphere(
        1 + _is_in_hole(x1, x2, step) + sum_squares(x[:, 2:] - np.sin(step.t * x[:, :1])), x1, x2
    )


def _sample_df12_front(step: TimeStep, size: int) -> Floats:
    x1, x2 = map_square_to_angles(sample_unit_square(size))
    is_optimal = ~_is_in_hole(x1, x2, step)
    return sample_surface_front(compute_sphere(1, x1[is_optimal], x2[is_optimal]), size)


def _compute_df13_terms(s: Floats, step: TimeStep) -> Columns:
    """Return the contribution of x1 or x2 to its own objective, and to f3."""
    sine = np.sin(0.5 * np.pi * s)
    ripple = np.cos(floor_time(6 * step.G) * np.pi * s) ** 2
    return np.cos(0.5 * np.pi * s) ** 2, sine**2 + sine * ripple


def evaluate_df13(x: Floats, step: TimeStep, *, scales_all_terms: bool = False) -> Columns:
    distance = 1 + sum_squares(x[:, 2:] - step.G)
    (f1, first_term), (f2, second_term) = (
        _compute_df13_terms(x[:, 0], step),
        _compute_df13_terms(x[:, 1], step),
    )
    f3 = first_term + second_term
    scaled_terms = f3 if scales_all_terms else np.sin(0.5 * np.pi * x[:, 0]) ** 2
    return distance * f1, distance * f2, f3 + (distance - 1) * scaled_terms


def _sample_df13_front(step: TimeStep, size: int) -> Floats:
    # As f3 is a sum, a point is optimal exactly when x1 and x2 are each optimal alone. Filtering a
    # grid of the whole surface would leave a tenth of it, and some dominated points among those.
    own_objective, f3_term = sample_curve_front(
        lambda s: _compute_df13_terms(s, step), isqrt(get_dense_sample_size(size))
    ).T
    i, j = np.indices((len(own_objective), len(own_objective))).reshape(2, -1)
    return sample_surface_front((own_objective[i], own_objective[j], f3_term[i] + f3_term[j]), size)


def _compute_df14_shape(x1: Floats, x2: Floats, step: TimeStep) -> Columns:
    remainder, f1 = compute_wavy_line(0.5 + step.G * (x1 - 0.5), 0.05, 6)
    return f1, *scale_columns(remainder, compute_wavy_line(x2, 0.05, 6)[::-1])


def evaluate_df14(x: Floats, step: TimeStep) -> Columns:
    return scale_columns(
        1 + sum_squares(x[:, 2:] - step.G), _compute_df14_shape(x[:, 0], x[:, 1], step)
    )


def _sample_df14_front(step: TimeStep, size: int) -> Floats:
    x2, x1 = sample_unit_square(size)
    return sample_surface_front(_compute_df14_shape(x1, x2, step), size)


_define_surface = partial(Definition, n_objectives=3)

DEFINITIONS = {
    "DF10": _define_surface(evaluate_df10, _sample_df10_front),
    "DF10:cpp": _define_surface(partial(evaluate_df10, frequency=2), _sample_df10_front),
    "DF11": _define_surface(evaluate_df11, _sample_df11_front, UNIT_BOUNDS),
    "DF12": _define_surface(evaluate_df12, _sample_df12_front),
    "DF13": _define_surface(evaluate_df13, _sample_df13_front),
    "DF13:pymoo": _define_surface(
        partial(evaluate_df13, scales_all_terms=True), _sample_df13_front
    ),
    "DF14": _define_surface(evaluate_df14, _sample_df14_front),
}
