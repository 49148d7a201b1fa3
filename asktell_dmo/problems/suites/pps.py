"""F5-F10, following either the paper's tables or its authors' code (`pps_code`).

Zhou, Jin and Zhang, IEEE Trans. Cybernetics 44(1), 2014.
"""

from collections.abc import Callable
from functools import partial
from math import cos, pi, sin

import numpy as np

from asktell_dmo.problems.suites.definition import Columns, Definition, TimeStep
from asktell_dmo.problems.suites.shapes import (
    compute_sphere,
    make_curve_sampler,
    sample_octant,
    sum_squares,
)
from asktell_dmo.values.records import Floats

# Maps time to the paper's (a, b), the translation of the Pareto set.
type Trajectory = Callable[[float], tuple[float, float]]


def _trace_figure_of_eight(t: float) -> tuple[float, float]:
    return 2 * cos(pi * t) + 2, 2 * sin(2 * pi * t) + 2


def _trace_rose(t: float) -> tuple[float, float]:
    radius = 2 * cos(1.5 * pi * t)
    return radius * sin(0.5 * pi * t) + 2, radius * cos(0.5 * pi * t) + 2


def _trace_cardioid(t: float) -> tuple[float, float]:
    radius = 1 - sin(pi * t)
    return 1.7 * radius * sin(pi * t) + 3.4, 1.4 * radius * cos(pi * t) + 2.1


def _compute_exponent(step: TimeStep) -> float:
    return 1.25 + 0.75 * step.sin(1)


def _compute_shape(s: Floats, step: TimeStep) -> Columns:
    return np.abs(s) ** _compute_exponent(step), np.abs(s - 1) ** _compute_exponent(step)


def _evaluate_translated(
    x: Floats, step: TimeStep, *, trajectory: Trajectory, alternates: bool, follows_code: bool
) -> Columns:
    """Evaluate F5-F7, F9 or F10. With `alternates`, the Pareto set is reflected at odd k."""
    a, b = trajectory(step.t / 2 if follows_code else step.t)
    curve = np.abs(x[:, :1] - a) ** (_compute_exponent(step) + np.arange(2, step.n + 1) / step.n)
    y = x[:, 1:] - b - (curve if alternates and step.k % 2 else 1 - curve)
    # The first column of y belongs to x2.
    even_sum, odd_sum = sum_squares(y[:, ::2]), sum_squares(y[:, 1::2])
    f1, f2 = _compute_shape(x[:, 0] - a, step)
    return (f1 + even_sum / 2, f2 + odd_sum / 2) if follows_code else (f1 + odd_sum, f2 + even_sum)


def _evaluate_f8(x: Floats, step: TimeStep, *, follows_code: bool) -> Columns:
    exponent = _compute_exponent(step) + (
        np.arange(3, step.n + 1) / (2 * step.n) if follows_code else 0
    )
    optimum = ((x[:, :1] + x[:, 1:2]) / 2) ** exponent + step.G
    return compute_sphere(1 + sum_squares(x[:, 2:] - optimum), x[:, 0], x[:, 1])


def _define_suite(*, follows_code: bool) -> dict[str, Definition]:
    def define_translated(trajectory: Trajectory, alternates: bool = False) -> Definition:
        objectives = partial(
            _evaluate_translated,
            trajectory=trajectory,
            alternates=alternates,
            follows_code=follows_code,
        )
        return Definition(objectives, make_curve_sampler(_compute_shape), (0, 5), (0, 5))

    return {
        "F5": define_translated(_trace_figure_of_eight),
        "F6": define_translated(_trace_rose),
        "F7": define_translated(_trace_cardioid),
        "F8": Definition(
            partial(_evaluate_f8, follows_code=follows_code), sample_octant, (-1, 2), n_objectives=3
        ),
        "F9": define_translated(lambda t: _trace_figure_of_eight(t % 1)),
        "F10": define_translated(_trace_figure_of_eight, alternates=True),
    }


DEFINITIONS = _define_suite(follows_code=False) | {
    f"{name}:pps_code": definition for name, definition in _define_suite(follows_code=True).items()
}
