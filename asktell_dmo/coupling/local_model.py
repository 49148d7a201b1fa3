"""A quadratic expansion of the model's predictions around one solution."""

import attrs
import numpy as np

from asktell_dmo.kernel.state import State
from asktell_dmo.values.population import Point
from asktell_dmo.values.records import Floats, Ints

# The Hessians take a number of predictions quadratic in the variables.
MAX_QUADRATIC_VARIABLES = 30
_DIFFERENCE_STEP = 0.01


@attrs.frozen(eq=False)
class LocalModel:
    """The minimised f, g and h as functions of a step ``scale * u`` in the variables `indices`.

    `values`, `gradients` and `hessians` hold at u = 0, with one entry for each output.
    """

    indices: Ints
    scale: Floats
    values: Floats
    gradients: Floats
    hessians: Floats | None

    def evaluate(self, u: Floats) -> tuple[Floats, Floats]:
        """Return the outputs at `u`, and their gradients."""
        change = 0.0 if self.hessians is None else self.hessians @ u
        return self.values + (self.gradients + change / 2) @ u, self.gradients + change


def fit_local_model(state: State, point: Point) -> LocalModel:
    """Take central differences over the continuous variables, in one call of `predict_outputs`."""
    space, x = state.space, point.x
    is_continuous = ~space.integer_mask & (space.upper > space.lower)
    lower, scale = space.lower.copy(), space.width.copy()
    for index, variable in enumerate(space.types):
        is_off = getattr(variable, "semicontinuous", False) and x[index] == 0
        is_continuous[index] &= getattr(variable, "step", 0) is None and not is_off
        lower[index] = getattr(variable, "lower", lower[index])  # Above a semi-continuous gap.
        scale[index] = space.upper[index] - lower[index]
        if getattr(variable, "log", False):
            scale[index] = min(x[index], scale[index])
    indices = np.flatnonzero(is_continuous & (scale > 0))
    size, scale = len(indices), scale[indices]
    is_quadratic = size <= MAX_QUADRATIC_VARIABLES
    rows, columns = np.triu_indices(size * is_quadratic)
    identity, steps = np.eye(size), _DIFFERENCE_STEP * scale
    offsets = np.vstack([np.zeros((1, size)), identity, identity[rows] + identity[columns]])
    # The stencil is shifted into the bounds.
    center = np.clip(x[indices], lower[indices] + 2 * steps, space.upper[indices] - 2 * steps)
    points = np.tile(x, (2 * len(offsets), 1))
    points[:, indices] = center + steps * np.vstack([offsets, -offsets])
    prediction = state.predict_outputs(points)
    outputs = np.hstack([prediction.f * space.signs, prediction.g, prediction.h])
    forward, backward = np.split(outputs - outputs[0], 2)
    gradients, hessians = (forward - backward)[1 : size + 1].T / (2 * _DIFFERENCE_STEP), None
    if is_quadratic:
        # For an offset d, this is d^T H d.
        axes, pairs = np.split((forward + backward)[1:] / _DIFFERENCE_STEP**2, [size])
        hessians = np.empty((outputs.shape[1], size, size))
        entries = (pairs - axes[rows] - axes[columns]).T / 2
        hessians[:, rows, columns] = hessians[:, columns, rows] = entries
        gradients = gradients + hessians @ ((x[indices] - center) / scale)
    values = np.concatenate([point.f * space.signs, point.g, point.h])
    return LocalModel(indices, scale, values, gradients, hessians)
