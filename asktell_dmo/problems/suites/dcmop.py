"""DCMOP1-8, whose objectives and feasible region both move.

Chen, Ding, Yang and Chai, IEEE Trans. Evolutionary Computation 24(4), 2020. The constants come from
the code of two later studies, not from the paper.
"""

import math

import attrs
import numpy as np

from asktell_dmo.problems.fronts.curves import bisect_boundary, sample_curve_front
from asktell_dmo.problems.suites.definition import Columns, Definition, TimeStep
from asktell_dmo.problems.suites.shapes import compute_wavy_line, scale_columns, sum_squares
from asktell_dmo.values.records import Floats

_COS, _SIN = math.cos(math.pi / 16), math.sin(math.pi / 16)


def _evaluate_drift(coefficients: tuple[float, float], step: TimeStep) -> float:
    """Return intercept + slope |t - 10|, with period 20: the formula holds only up to t = 20."""
    intercept, slope = coefficients
    return intercept + slope * abs(step.t % 20 - 10)


@attrs.frozen
class _Instance:
    """The (intercept, slope) of the front's level L, and of the constraint's margin m."""

    level: tuple[float, float]
    margin: tuple[float, float]
    has_moving_wave: bool

    def evaluate_objectives(self, x: Floats, step: TimeStep) -> Columns:
        distance = 1 + sum_squares(x[:, 1:] - (1 - 0.9 * step.sin(0.2)))
        return scale_columns(distance, self._compute_shape(x[:, 0], step))

    def evaluate_constraints(self, f1: Floats, f2: Floats, step: TimeStep) -> Columns:
        abscissa = _COS * f1 - _SIN * (f2 - 1)
        height = (f1 + f2 - 1) / math.sqrt(2)  # Above the line f1 + f2 = 1.
        return self._compute_boundary_height(abscissa, step) - height, f1 + f2 - 6

    def sample_front(self, step: TimeStep, size: int) -> Floats:
        """Sample the feasible points of the curve D = 1, and the attainable boundary points."""

        def compute_curve(s: Floats) -> Columns:
            on_curve = s <= 0.2
            curve = self._compute_feasible_curve(5 * s[on_curve], step)
            # The boundary has four arches. Cosine spacing samples their cusps densely.
            arch, fraction = np.divmod(5 * s[~on_curve] - 3, 1)
            abscissa = arch + (1 - np.cos(np.pi * fraction)) / 2
            return tuple(np.hstack([curve, self._compute_attainable_boundary(abscissa, step)]))

        return sample_curve_front(compute_curve, size, refinement_count=5)

    def _compute_shape(self, s: Floats, step: TimeStep) -> Columns:
        frequency = 6 * math.sin(0.2 * math.pi * (step.t + 1)) if self.has_moving_wave else 2
        f1, f2 = compute_wavy_line(s, 0.05, frequency)
        return f1, f2 + (_evaluate_drift(self.level, step) - 1)

    def _compute_boundary_height(self, abscissa: Floats, step: TimeStep) -> Floats:
        return _evaluate_drift(self.margin, step) + 0.2 * np.sqrt(np.abs(np.sin(np.pi * abscissa)))

    def _compute_feasible_curve(self, s: Floats, step: TimeStep) -> Floats:
        f1, f2 = self._compute_shape(s, step)
        return np.where(self.evaluate_constraints(f1, f2, step)[0] <= 0, [f1, f2], np.nan)

    def _compute_attainable_boundary(self, abscissa: Floats, step: TimeStep) -> Floats:
        total = 1 + math.sqrt(2) * self._compute_boundary_height(abscissa, step)
        f1 = (abscissa + _SIN * (total - 1)) / (_COS + _SIN)
        f2 = total - f1

        def compute_cross_product(s: Floats) -> Floats:
            """Return a value that is positive where the ray at `s` is past the boundary point."""
            u1, u2 = self._compute_shape(s, step)
            return u1 * f2 - u2 * f1

        low, high = np.zeros_like(f1), np.ones_like(f1)
        position = bisect_boundary(lambda s: compute_cross_product(s) >= 0, low, high, 30)
        u1, u2 = self._compute_shape(position, step)
        attainable = (f1 >= 0) & (compute_cross_product(high) >= 0) & (total >= u1 + u2)
        return np.where(attainable, [f1, f2], np.nan)


_DRIFT_COEFFICIENTS = [
    ((2.1, 0.14), (0.93, 0.05)),
    ((2.0, 0.05), (0.41, 0.075)),
    ((3.5, -0.14), (1.43, -0.05)),
    ((2.5, -0.05), (1.16, -0.075)),
]
_INSTANCES = [
    _Instance(*drifts, has_moving_wave)
    for has_moving_wave in (False, True)
    for drifts in _DRIFT_COEFFICIENTS
]

DEFINITIONS = {
    f"DCMOP{number}": Definition(
        instance.evaluate_objectives,
        instance.sample_front,
        (0, 2),
        constraints=instance.evaluate_constraints,
        n_t=1,
    )
    for number, instance in enumerate(_INSTANCES, start=1)
}
