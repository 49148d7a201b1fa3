"""DCP1-9, following the PlatEMO port in github.com/guangpengli/DCMOEA-CTD.

That port is the only source that was available, so the original suite may differ.
"""

import math

import numpy as np

from asktell_dmo.problems.suites.definition import UNIT_BOUNDS, Columns, TimeStep, floor_time
from asktell_dmo.problems.suites.radial import (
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


def evaluate_dcp1_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    return [-compute_height_above_comb(f1, f2, 5)]


def evaluate_dcp2_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    total = f1 + f2
    return (
        -(4 * f1 + f2 - 1) * (0.3 * f1 + f2 - 0.3),
        (total - 1.3) * (1.85 - total - (0.3 * np.sin(3 * np.pi * (f2 - f1))) ** 2),
    )


def evaluate_dcp3_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    squared_radius = f1**2 + f2**2
    outer_radius = 3.1 + 0.2 * np.sin(4 * np.arctan2(f2, f1)) ** 2
    return (
        -((f1 - 1) ** 2 + (f2 - 0.2) ** 2 - 0.09) * ((f1 - 0.2) ** 2 + (f2 - 1) ** 2 - 0.09),
        squared_radius - 16,
        -(squared_radius - outer_radius**2) * (squared_radius - 5.29),
    )


def evaluate_dcp4_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    squared_radius, angle = f1**2 + f2**2, np.arctan2(f2, f1)
    frequency = 2 * floor_time(10 * abs((step.t + 1) % 2 - 1) + 0.0001)
    outer_radius = 1.5 + 0.4 * raise_to_even_power(np.sin(4 * angle), 16)
    inner_radius = 1.3 - 0.45 * np.sin(frequency * angle) ** 2
    return [-(squared_radius - outer_radius**2) * (squared_radius - inner_radius**2)]


def evaluate_dcp5_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    return (
        -((0.2 + step.A / 2) * f1**2 + f2 - 2) * (0.7 * f1**2 + f2 - 2.5),
        (0.6 + step.A / 2) ** 2 - (f1**2 + f2**2),
    )


def evaluate_dcp6_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    total, root = f1 + f2, math.sqrt(step.A)
    wave = 0.08 * np.sin(2 * np.pi * (f2 - f1 / 1.5))
    axis = (0.1 + root) ** 2
    return (
        total - 4.5 - 0.08 * np.sin(2 * np.pi * (f2 - f1 / 1.6)),
        -(total - 2 + wave) * (total - 3.2 + root + wave),
        axis - total**2 / 2.42 - (f2 - f1) ** 2 / (2 * axis),
    )


def evaluate_dcp7_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    return [step.G + np.sin(5 * np.pi * (f1 - f2 + 1)) ** 2 - (f1 + f2)]


def evaluate_dcp8_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    wave = 0.08 * np.sin(2 * np.pi * (f2 - f1))
    return (
        -(f1**1.5 + f2**1.5 - 1.2**1.5) * (np.sqrt(f1) + np.sqrt(f2) - 0.95 - step.A / 2),
        -(0.8 * f1 + f2 - 2.5 - wave) * ((0.93 + step.A / 3) * f1 + f2 - 2.7 - step.A / 2 - wave),
    )


def evaluate_dcp9_constraints(f1: Floats, f2: Floats, step: TimeStep) -> Columns:
    squared_radius, norm = f1**2 + f2**2, 0.75 + 1.25 * step.A
    angle = np.arctan2(f2, f1)
    lobe = raise_to_even_power(np.cos(6 * angle * angle**2), 10)
    return (
        (squared_radius - (0.2 + step.A) ** 2) * (f1**norm + f2**norm - 4**norm),
        (squared_radius - 2.56)
        * (2.1 - (f1 / (1 + 0.15 * lobe)) ** 2 - (f2 / (1 + 0.75 * lobe)) ** 2),
    )


DEFINITIONS = {
    "DCP1": define_radial_problem(
        compute_line,
        square_offset_from_a,
        evaluate_dcp1_constraints,
        UNIT_BOUNDS,
        offset=lambda step: step.A,
        min_variables=3,
    ),
    "DCP2": define_radial_problem(
        lambda s, step: compute_wavy_line(s, 0.25 * step.G, 1),
        compute_ripple_terms,
        evaluate_dcp2_constraints,
    ),
    "DCP3": define_radial_problem(
        compute_line,
        lambda x, s, step: np.sqrt(np.abs(x - step.A)),
        evaluate_dcp3_constraints,
        UNIT_BOUNDS,
        offset=lambda step: step.A**2,
    ),
    "DCP4": define_radial_problem(
        lambda s, step: compute_wavy_line(s, 0.25, 1),
        lambda x, s, step: compute_rastrigin_terms(x - 0.5) ** 2,
        evaluate_dcp4_constraints,
        UNIT_BOUNDS,
    ),
    "DCP5": define_radial_problem(
        compute_line,
        lambda x, s, step: np.abs(x - 0.5 * np.sin(2 * np.pi * s)),
        evaluate_dcp5_constraints,
    ),
    "DCP6": define_radial_problem(
        compute_line, lambda x, s, step: 6 * x**2, evaluate_dcp6_constraints
    ),
    "DCP7": define_radial_problem(
        lambda s, step: compute_wavy_line(s, 0.02, 10 - abs(floor_time(10 * step.G))),
        square_offset_from_g,
        evaluate_dcp7_constraints,
    ),
    "DCP8": define_radial_problem(
        compute_line,
        lambda x, s, step: compute_rastrigin_terms(x - step.G, step.A) ** 2,
        evaluate_dcp8_constraints,
    ),
    "DCP9": define_radial_problem(
        compute_line,
        lambda x, s, step: 10 * square_offset_from_a(x, s, step),
        evaluate_dcp9_constraints,
        UNIT_BOUNDS,
        has_moving_position=True,
    ),
}
