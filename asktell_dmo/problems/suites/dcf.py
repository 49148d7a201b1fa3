"""DCF1-10, following two public implementations.

Guo, Chen, Yue et al., CEC 2023 competition on dynamic constrained multi-objective optimisation.
"""

import numpy as np

from asktell_dmo.problems.suites.definition import (
    UNIT_BOUNDS,
    Columns,
    TimeStep,
    floor_time,
    round_time,
)
from asktell_dmo.problems.suites.radial import (
    compute_arc,
    compute_height_above_comb,
    compute_line,
    compute_rastrigin_terms,
    compute_ripple_terms,
    define_radial_problem,
    raise_to_even_power,
    square_offset_from_a,
    square_offset_from_g,
)
from asktell_dmo.problems.suites.shapes import compute_wavy_line
from asktell_dmo.values.records import Floats


def evaluate_dcf1_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    return [(0.7 + step.A) ** 2 - (f1**2 + f2**2)]


def evaluate_dcf2_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    return [compute_height_above_comb(f1, f2, 4)]


def evaluate_dcf3_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    radial_excess = f1**2 + f2**2 - 2
    return [
        -radial_excess * (radial_excess + (0.5 - 0.4 * step.G) * np.sin(10 * np.arctan2(f2, f1)))
    ]


def evaluate_dcf4_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    height = 0.3 * np.sin(4 * np.pi * f1) + f2
    return [(3 - step.cos(1) - np.exp(f1) - height) * (3.1 - f1 - 0.3 * f1**2 - height)]


def evaluate_dcf5_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    return -(f1 + 2 * f2 - 1) * (f1 + 0.5 * f2 - 0.5), f1**2 + f2**2 - 1.96


def evaluate_dcf6_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    angle = np.arctan2(f2, f1)
    if round_time(step.G) < 0:
        angle = np.pi / 2 - angle
    lobe = raise_to_even_power(np.cos(5 * raise_to_even_power(angle, 4)), 6)
    width, height = 0.9 + (0.1 + 0.7 * step.A) * lobe, 0.9 + (0.8 - 0.7 * step.A) * lobe
    return [(f1 / width) ** 2 + (f2 / height) ** 2 - 1.1]


def evaluate_dcf7_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    g = 1 + np.abs(np.sin(5 * np.pi * (f1 - f2 + 1))) - (f1 + f2)
    return [np.where(np.abs(g) <= 1e-8, 0.0, g)]


def evaluate_dcf8_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    total = f1 + f2
    return (
        1.2 + 0.03 * np.sin(floor_time(10 * step.G) * np.pi * f1) - total,
        -(total - 2.2 - step.G**2) * (total - 3.5),
    )


def evaluate_dcf9_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    cosine = step.cos(0.5)
    # The infeasible bands are vertical at t = 1.5, 3.5, ..., where the divisor is 0.
    divisor = step.G + cosine if abs(step.G + cosine) >= 1e-12 else 1e-12

    def compute_edge_offset(intercept: float) -> Floats:
        return ((step.G - cosine) * f1 + intercept - 2.2 * (1 - cosine)) / divisor - f2

    return -compute_edge_offset(1.3) * compute_edge_offset(1.8), -compute_edge_offset(
        2.6
    ) * compute_edge_offset(3.1)


def evaluate_dcf10_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    squared_radius = f1**2 + f2**2
    bulge = (1 - step.A) * raise_to_even_power(np.sin(8 * np.arctan2(f2, f1)), 12)
    return [
        -(squared_radius - (1.4 + 0.5 * step.A + bulge) ** 2)
        * (squared_radius - (1.4 - bulge) ** 2)
    ]


DEFINITIONS = {
    "DCF1": define_radial_problem(
        compute_line, lambda x, s, step: (x - 0.5) ** 2, evaluate_dcf1_constraints
    ),
    "DCF2": define_radial_problem(
        lambda s, step: (s, 1 - s**2),
        square_offset_from_a,
        evaluate_dcf2_constraints,
        UNIT_BOUNDS,
        has_moving_position=True,
    ),
    "DCF3": define_radial_problem(compute_arc, square_offset_from_g, evaluate_dcf3_constraints),
    "DCF4": define_radial_problem(
        compute_arc, lambda x, s, step: x**2, evaluate_dcf4_constraints, min_variables=3
    ),
    "DCF5": define_radial_problem(
        lambda s, step: compute_wavy_line(s, 0.2 * step.G, 1),
        compute_ripple_terms,
        evaluate_dcf5_constraints,
    ),
    "DCF6": define_radial_problem(compute_arc, square_offset_from_g, evaluate_dcf6_constraints),
    "DCF7": define_radial_problem(
        compute_line,
        lambda x, s, step: compute_rastrigin_terms(x - step.G) ** 2,
        evaluate_dcf7_constraints,
        offset=lambda step: step.A,
    ),
    "DCF8": define_radial_problem(compute_line, square_offset_from_g, evaluate_dcf8_constraints),
    "DCF9": define_radial_problem(compute_line, square_offset_from_g, evaluate_dcf9_constraints),
    "DCF10": define_radial_problem(
        compute_arc,
        lambda x, s, step: compute_rastrigin_terms(x - step.G),
        evaluate_dcf10_constraints,
    ),
}
