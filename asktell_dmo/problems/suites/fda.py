"""FDA1-5 and dMOP1-3, with the formulas of DF1 and DF2, which are forms of dMOP2 and dMOP3.

Farina, Deb and Amato, IEEE Trans. Evolutionary Computation 8(5), 2004.
Goh and Tan, IEEE Trans. Evolutionary Computation 13(1), 2009.
"""

from asktell_dmo.problems.suites.definition import UNIT_BOUNDS, Columns, Definition, TimeStep
from asktell_dmo.problems.suites.shapes import (
    compute_sphere,
    evaluate_zdt,
    make_curve_sampler,
    make_zdt_sampler,
    sample_octant,
    split_position,
    sum_squares,
)
from asktell_dmo.values.records import Floats


def evaluate_fda1(x: Floats, step: TimeStep) -> Columns:
    return evaluate_zdt(x[:, 0], 1 + sum_squares(x[:, 1:] - step.G), 0.5)


def _compute_fda2_h(step: TimeStep) -> float:
    return -2 * step.cos(0.5)  # Equals 2 sin(pi (t - 1) / 2).


def evaluate_fda2(x: Floats, step: TimeStep) -> Columns:
    h = _compute_fda2_h(step)
    exponent = 2 ** (h + sum_squares(x[:, -8:] - h / 4))
    return evaluate_zdt(x[:, 0], 1 + sum_squares(x[:, 1:-8]), exponent)


def _compute_fda2_2004_h(step: TimeStep) -> float:
    return 0.75 + 0.7 * step.G


def evaluate_fda2_2004(x: Floats, step: TimeStep) -> Columns:
    h, half = _compute_fda2_2004_h(step), step.n // 2
    return evaluate_zdt(
        x[:, 0], 1 + sum_squares(x[:, 1:half]), 1 / (h + sum_squares(x[:, half:] - h))
    )


def _compute_fda2_2004_exponent(step: TimeStep) -> float:
    # The smallest exponent is optimal, so the last group of variables is at -1, farthest from H.
    h = _compute_fda2_2004_h(step)
    return 1 / (h + (step.n - step.n // 2) * (1 + h) ** 2)


def evaluate_fda3(x: Floats, step: TimeStep) -> Columns:
    return evaluate_zdt(
        x[:, 0] ** (10 ** (2 * step.G)), 1 + step.A + sum_squares(x[:, 1:] - step.A), 0.5
    )


def evaluate_fda4(x: Floats, step: TimeStep) -> Columns:
    return compute_sphere(1 + sum_squares(x[:, 2:] - step.A), x[:, 0], x[:, 1])


def evaluate_fda5(x: Floats, step: TimeStep) -> Columns:
    bias = 1 + 100 * step.G**4
    return compute_sphere(
        1 + step.A + sum_squares(x[:, 2:] - step.A), x[:, 0] ** bias, x[:, 1] ** bias
    )


def _compute_dmop_exponent(step: TimeStep) -> float:
    return 1.25 + 0.75 * step.G


def evaluate_dmop1(x: Floats, step: TimeStep) -> Columns:
    return evaluate_zdt(x[:, 0], 1 + 9 * sum_squares(x[:, 1:]), _compute_dmop_exponent(step))


def evaluate_dmop2(x: Floats, step: TimeStep) -> Columns:
    return evaluate_zdt(x[:, 0], 1 + sum_squares(x[:, 1:] - step.G), _compute_dmop_exponent(step))


def evaluate_df1(x: Floats, step: TimeStep) -> Columns:
    return evaluate_zdt(x[:, 0], 1 + sum_squares(x[:, 1:] - step.A), _compute_dmop_exponent(step))


def _evaluate_with_position(x: Floats, step: TimeStep, column: int) -> Columns:
    position, distance_variables = split_position(x, column)
    return evaluate_zdt(position, 1 + sum_squares(distance_variables - step.A), 0.5)


def evaluate_dmop3(x: Floats, step: TimeStep) -> Columns:
    return _evaluate_with_position(x, step, step.random_position_index)


def evaluate_df2(x: Floats, step: TimeStep) -> Columns:
    return _evaluate_with_position(x, step, step.moving_position_index)


sample_square_root_front = make_zdt_sampler(lambda step: 0.5)
sample_dmop_front = make_zdt_sampler(_compute_dmop_exponent)

DEFINITIONS = {
    "FDA1": Definition(evaluate_fda1, sample_square_root_front),
    "FDA2": Definition(
        evaluate_fda2, make_zdt_sampler(lambda step: 2 ** _compute_fda2_h(step)), min_variables=10
    ),
    "FDA2:2004": Definition(evaluate_fda2_2004, make_zdt_sampler(_compute_fda2_2004_exponent)),
    "FDA3": Definition(
        evaluate_fda3, make_curve_sampler(lambda s, step: evaluate_zdt(s**2, 1 + step.A, 0.5))
    ),
    "FDA4": Definition(evaluate_fda4, sample_octant, UNIT_BOUNDS, n_objectives=3),
    "FDA5": Definition(
        evaluate_fda5,
        lambda step, size: (1 + step.A) * sample_octant(step, size),
        UNIT_BOUNDS,
        n_objectives=3,
    ),
    "dMOP1": Definition(evaluate_dmop1, sample_dmop_front),
    "dMOP2": Definition(evaluate_dmop2, sample_dmop_front),
    "dMOP3": Definition(evaluate_dmop3, sample_square_root_front, UNIT_BOUNDS),
}
