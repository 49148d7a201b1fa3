"""Repair points of the unit box: for bounds, integers, and known and modelled constraints."""

import attrs
import numpy as np

from asktell_dmo.surrogates.dynamic.failure_model import FailureModel
from asktell_dmo.surrogates.dynamic.model import DynamicModel
from asktell_dmo.surrogates.dynamic.state import Observations
from asktell_dmo.values.records import Floats, Mask
from asktell_dmo.values.scene import Scene

_STEP_COUNT, _MAX_STEP = 2, 0.2
_TOLERANCE, _MARGIN = 1e-7, 1e-6  # In standardised outputs.
_DAMPING = 1e-6
_MIN_SINGULAR_COUNT, _SINGULAR_MARGIN = 2, 0.01
_MAX_LINEAR_REPAIRS = 3  # Each may need a mixed-integer program.


def make_valid(
    x: Floats, model: DynamicModel, failure_model: FailureModel | None, scene: Scene
) -> Floats:
    """Return valid points near `x` that the models accept. Costly repairs drop some points."""
    space, x = scene.space, restore_feasibility(model, round_points(x, scene), scene)
    if failure_model is not None:
        x = round_points(failure_model.repair_points(x), scene)
    if scene.linear is None:
        return x
    if space.integers:
        is_kept = is_valid(x, scene)
        x = x[is_kept | ((~is_kept).cumsum() <= _MAX_LINEAR_REPAIRS)]
    return space.to_unit(scene.repair(space.from_unit(x)))


def avoid_singular_bounds(scene: Scene, observations: Observations) -> Scene:
    """Return `scene` with a margin at each bound where no result has been regular.

    A division by zero fails on a face of the box alone, which no classifier resolves.
    """
    if scene.linear is not None or observations.is_regular.all():
        return scene
    space, is_regular = scene.space, observations.is_regular
    is_at_bound = np.abs(observations.x[:, None] - [[0], [1]]) < _TOLERANCE
    is_singular = is_at_bound[~is_regular].sum(axis=0) >= _MIN_SINGULAR_COUNT
    is_singular &= ~is_at_bound[is_regular].any(axis=0) & ~space.integer_mask
    margins = _SINGULAR_MARGIN * (space.upper - space.lower) * is_singular
    limits = (space.lower + margins[0], space.upper - margins[1])
    lower, upper = np.clip(limits, scene.lower, scene.upper)
    return attrs.evolve(scene, lower=lower, upper=upper)


def round_points(x: Floats, scene: Scene) -> Floats:
    """Return `x` within the current bounds, with integer variables rounded."""
    space = scene.space
    return space.to_unit(scene.clip_and_round(space.from_unit(np.clip(x, 0, 1))))


def is_valid(x: Floats, scene: Scene) -> Mask:
    """Return a mask of the rounded points `x` that satisfy the linear constraints."""
    return scene.contains(scene.clip_and_round(scene.space.from_unit(x)))


def restore_feasibility(
    model: DynamicModel, normalized_x: Floats, scene: Scene, std_multipliers: Floats | None = None
) -> Floats:
    """Take minimum-norm Gauss-Newton steps on the violated constraints. Integers stay fixed.

    `std_multipliers`, of shape (n_points, 1), sets a margin inside the inequalities.
    """
    space, x = scene.space, normalized_x.copy()
    if not (space.constraints and len(x)):
        return x
    lower, upper = space.to_unit(scene.lower), space.to_unit(scene.upper)
    outputs = np.arange(space.n_objectives, len(model.group_indices))
    is_equality = np.arange(len(outputs)) >= space.n_inequalities
    boundaries = model.output_transform.compute_standardized_zeros()[outputs]
    is_active = np.tile(is_equality, (len(x), 1))
    for _ in range(_STEP_COUNT):
        posterior = model.compute_posterior(x - 0.5, outputs)
        excess = posterior.mean - boundaries
        if std_multipliers is not None:
            excess += std_multipliers * posterior.std * ~is_equality
        violations = np.where(is_equality, np.abs(excess), excess)
        if violations.max() <= _TOLERANCE:
            break
        is_active |= violations > _TOLERANCE
        worst = np.sort(np.argsort(-violations.max(axis=0), kind="stable")[: x.shape[1]])
        residuals = ((excess + _MARGIN * ~is_equality) * is_active)[:, worst]
        jacobians = posterior.select_outputs(worst).gradient * is_active[:, worst, None]
        descent = -(residuals[:, None] @ jacobians)[:, 0]
        is_blocked = np.where(descent > 0, x >= upper, x <= lower) | space.integer_mask
        jacobians *= ~is_blocked[:, None]
        gram = jacobians @ jacobians.transpose(0, 2, 1)
        gram += np.eye(len(worst)) * (_DAMPING * gram.max(axis=(1, 2), keepdims=True) + 1e-12)
        steps = (np.linalg.solve(gram, residuals[:, :, None]) * jacobians).sum(axis=1)
        steps /= np.maximum(np.abs(steps).max(axis=1, keepdims=True) / _MAX_STEP, 1)
        x = np.clip(x - steps, lower, upper)
    return x
