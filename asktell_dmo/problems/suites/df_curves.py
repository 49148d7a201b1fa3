"""DF1-DF9, the problems with two objectives, following the competition's MATLAB code.

Jiang, Yang, Yao, Tan, Kaiser and Krasnogor, CEC 2018 competition on dynamic multi-objective
optimisation.
"""

from functools import partial

import numpy as np

from asktell_dmo.problems.suites.definition import (
    UNIT_BOUNDS,
    Columns,
    Definition,
    TimeStep,
    floor_time,
)
from asktell_dmo.problems.suites.fda import (
    evaluate_df1,
    evaluate_df2,
    sample_dmop_front,
    sample_square_root_front,
)
from asktell_dmo.problems.suites.shapes import (
    compute_wavy_line,
    evaluate_zdt,
    make_curve_sampler,
    make_zdt_sampler,
    scale_columns,
    sum_squares,
)
from asktell_dmo.values.records import Floats


def _compute_exponent(step: TimeStep) -> float:
    return 1.5 + step.G


def evaluate_df3(x: Floats, step: TimeStep) -> Columns:
    distance = 1 + sum_squares(x[:, 1:] - step.G - x[:, :1] ** _compute_exponent(step))
    return evaluate_zdt(x[:, 0], distance, _compute_exponent(step))


def _compute_df4_span(step: TimeStep) -> float:
    """Return the length of the Pareto set along x1."""
    return 1 + abs(step.cos(0.5))


def _compute_df4_shape(u: Floats, step: TimeStep) -> Columns:
    return np.abs(u) ** _compute_exponent(step), np.abs(
        u - _compute_df4_span(step)
    ) ** _compute_exponent(step)


def evaluate_df4(x: Floats, step: TimeStep) -> Columns:
    normalizer = max(step.A, step.G + _compute_df4_span(step))
    optimum = step.G * (x[:, :1] / normalizer) ** 2 / np.arange(2, step.n + 1)
    return scale_columns(
        1 + sum_squares(x[:, 1:] - optimum), _compute_df4_shape(x[:, 0] - step.G, step)
    )


def _compute_df4_bounded_shape(s: Floats, step: TimeStep) -> Columns:
    """Return the section of DF4's front that is attainable within the bound x1 <= 2."""
    return _compute_df4_shape(s * min(_compute_df4_span(step), 2 - step.G), step)


def _compute_df5_shape(s: Floats, step: TimeStep) -> Columns:
    return compute_wavy_line(s, 0.02, floor_time(10 * step.G))


def evaluate_df5(x: Floats, step: TimeStep) -> Columns:
    return scale_columns(1 + sum_squares(x[:, 1:] - step.G), _compute_df5_shape(x[:, 0], step))


def _compute_df6_shape(s: Floats, step: TimeStep) -> Columns:
    return [column ** (0.2 + 2.8 * step.A) for column in compute_wavy_line(s, 0.1, 3)]


def evaluate_df6(x: Floats, step: TimeStep) -> Columns:
    y = x[:, 1:] - step.G
    distance = 1 + (step.A * y**2 - 10 * np.cos(2 * np.pi * y) + 10).sum(axis=1)
    return scale_columns(distance, _compute_df6_shape(x[:, 0], step))


def _compute_df7_shape(position: Floats, step: TimeStep) -> Columns:
    return (1 + step.t) / position, position / (1 + step.t)


def evaluate_df7(x: Floats, step: TimeStep) -> Columns:
    optimum = 1 / (1 + np.exp(5 * step.cos(0.5) * (x[:, :1] - 2.5)))
    return scale_columns(1 + sum_squares(x[:, 1:] - optimum), _compute_df7_shape(x[:, 0], step))


def _compute_df8_shape(s: Floats, step: TimeStep) -> Columns:
    f1, f2 = compute_wavy_line(s, 0.1, 3)
    return f1, f2 ** (2.25 + 2 * step.cos(2))


def evaluate_df8(x: Floats, step: TimeStep, *, warped: bool = False) -> Columns:
    """Evaluate DF8. `warped` selects the C++ variant, whose Pareto set uses x1^(100 G^2)."""
    position = x[:, :1] ** (100 * step.G**2) if warped else x[:, :1]
    optimum = step.G * np.sin(4 * np.pi * position) / (1 + step.A)
    return scale_columns(1 + sum_squares(x[:, 1:] - optimum), _compute_df8_shape(x[:, 0], step))


def _compute_df9_shape(s: Floats, step: TimeStep) -> Columns:
    hump_count = 1 + floor_time(10 * step.A)
    hump = np.maximum(0, (0.1 + 0.5 / hump_count) * np.sin(2 * hump_count * np.pi * s))
    return s + hump, 1 - s + hump


def evaluate_df9(x: Floats, step: TimeStep) -> Columns:
    optimum = np.cos(4 * step.t + x[:, :1] + x[:, :-1])
    return scale_columns(1 + sum_squares(x[:, 1:] - optimum), _compute_df9_shape(x[:, 0], step))


DEFINITIONS = {
    "DF1": Definition(evaluate_df1, sample_dmop_front, UNIT_BOUNDS),
    "DF2": Definition(evaluate_df2, sample_square_root_front, UNIT_BOUNDS),
    "DF3": Definition(evaluate_df3, make_zdt_sampler(_compute_exponent), (-1, 2)),
    "DF4": Definition(
        evaluate_df4, make_curve_sampler(_compute_df4_bounded_shape), (-2, 2), (-2, 2)
    ),
    "DF5": Definition(evaluate_df5, make_curve_sampler(_compute_df5_shape)),
    "DF6": Definition(evaluate_df6, make_curve_sampler(_compute_df6_shape)),
    "DF7": Definition(
        evaluate_df7,
        make_curve_sampler(lambda s, step: _compute_df7_shape(1 + 3 * s, step)),
        UNIT_BOUNDS,
        (1, 4),
    ),
    "DF8": Definition(evaluate_df8, make_curve_sampler(_compute_df8_shape)),
    "DF8:cpp": Definition(
        partial(evaluate_df8, warped=True), make_curve_sampler(_compute_df8_shape)
    ),
    "DF9": Definition(evaluate_df9, make_curve_sampler(_compute_df9_shape)),
}
