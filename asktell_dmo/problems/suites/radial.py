"""The form common to DCF and DCP: f = D u(s) + offset, with constraints on f alone."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from asktell_dmo.problems.fronts.rays import sample_ray_front
from asktell_dmo.problems.suites.definition import (
    SYMMETRIC_BOUNDS,
    Columns,
    Constraints,
    Definition,
    Formula,
    TimeStep,
)
from asktell_dmo.problems.suites.shapes import split_position
from asktell_dmo.values.records import Floats

# Maps the distance variables and the position, as a column, to the summands of D.
type DistanceTerms = Callable[[Floats, Floats, TimeStep], Floats]

_COS, _SIN = math.cos(0.15 * math.pi), math.sin(0.15 * math.pi)


def define_radial_problem(
    shape: Formula,
    distance_terms: DistanceTerms,
    constraints: Constraints,
    distance_bounds: tuple[float, float] = SYMMETRIC_BOUNDS,
    *,
    offset: Callable[[TimeStep], float] = lambda step: 0.0,
    has_moving_position: bool = False,
    min_variables: int = 2,
) -> Definition:
    """Return the definition of f = D shape(s) + offset, with D = 1 + the sum of `distance_terms`.

    With fewer than `min_variables`, D cannot grow enough to reach the entire constrained front.
    """

    def compute_directions(s: Floats, step: TimeStep) -> Columns:
        return [np.maximum(column, 0) for column in shape(s, step)]

    def evaluate_objectives(x: Floats, step: TimeStep) -> Columns:
        position_index = step.moving_position_index if has_moving_position else 0
        s, distance_variables = split_position(x, position_index)
        distance = 1 + distance_terms(distance_variables, s[:, None], step).sum(axis=1)
        return [distance * column + offset(step) for column in compute_directions(s, step)]

    def sample_front(step: TimeStep, size: int) -> Floats:
        return sample_ray_front(
            # Equal steps of s would undersample the steep end of an arc.
            lambda s: compute_directions(
                np.sin(0.5 * np.pi * s) if shape is compute_arc else s, step
            ),
            offset(step),
            lambda f1, f2: constraints(f1, f2, step),
            size,
        )

    return Definition(
        evaluate_objectives,
        sample_front,
        distance_bounds,
        constraints=constraints,
        min_variables=min_variables,
    )


def compute_line(s: Floats, step: TimeStep) -> Columns:
    return s, 1 - s


def compute_arc(s: Floats, step: TimeStep) -> Columns:
    return s, np.sqrt(1 - s**2)


def square_offset_from_g(x: Floats, s: Floats, step: TimeStep) -> Floats:
    return (x - step.G) ** 2


def square_offset_from_a(x: Floats, s: Floats, step: TimeStep) -> Floats:
    return (x - step.A) ** 2


def compute_ripple_terms(x: Floats, s: Floats, step: TimeStep) -> Floats:
    y = x - step.G
    return y**2 + np.sin(0.5 * np.pi * y) ** 2


def compute_rastrigin_terms(y: Floats, weight: float = 1.0) -> Floats:
    """Return Rastrigin-type terms, whose minimum is 0 at y = 0."""
    return weight * y**2 - np.cos(np.pi * y) + 1


def raise_to_even_power(base: Floats, exponent: int) -> Floats:
    """Return base**exponent by multiplication, which is faster. Front sampling calls it often."""
    return reduce(np.multiply, [base**2] * (exponent // 2))


def compute_height_above_comb(f1: Floats, f2: Floats, frequency: int) -> Floats:
    """Return the height above the comb (2 sin(frequency pi u))^6, rotated by 0.15 pi."""
    abscissa = _COS * f1 - _SIN * f2
    return _COS * f2 + _SIN * f1 - raise_to_even_power(2 * np.sin(frequency * np.pi * abscissa), 6)
