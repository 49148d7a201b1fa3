"""The constraint margins at the chosen solutions."""

import math

import attrs
import numpy as np

from asktell_dmo.storage.log_reader import EvaluationLog
from asktell_dmo.values.records import Floats


@attrs.frozen(eq=False)
class Margin:
    """One inequality.

    Attributes
    ----------
    values : ndarray, shape (n_steps,)
        ``-g`` at each step's choice, or NaN if the step has none.
    violated_fraction : float
        The fraction of the successful evaluations that violated it.
    relative_minimum : float
        The smallest of `values`, divided by the interdecile range of the evaluations' ``g``. It
        does not depend on the constraint's unit, and is infinite if either is unknown.
    """

    name: str
    values: Floats
    violated_fraction: float
    relative_minimum: float


def compute_margins(log: EvaluationLog) -> list[Margin]:
    """Return the margins, tightest first; among equally tight ones, most often violated first."""
    chosen_g = stack_step_values(log, "g", len(log.inequalities))
    margins = map(
        _create_margin, log.inequalities, 0.0 - chosen_g.T, log.evaluations.g.T, strict=True
    )
    return sorted(margins, key=lambda margin: (margin.relative_minimum, -margin.violated_fraction))


def _create_margin(name: str, values: Floats, evaluated_g: Floats) -> Margin:
    g = evaluated_g[np.isfinite(evaluated_g)]
    if not len(g):
        return Margin(name, values, 0.0, math.inf)
    # Quantiles, unlike the standard deviation, ignore rare penalty values.
    spread = float(np.ptp(np.percentile(g, [10, 90])))
    minimum = float(values[np.isfinite(values)].min(initial=math.inf))
    return Margin(name, values, float((g > 0).mean()), minimum / spread if spread else math.inf)


def stack_step_values(log: EvaluationLog, attribute: str, column_count: int = 1) -> Floats:
    """Return an attribute of every step, with shape (n_steps, column_count)."""
    values = np.array([getattr(step, attribute) for step in log.steps], dtype=float)
    return values.reshape(len(log.steps), column_count)
