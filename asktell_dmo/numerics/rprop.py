"""Resilient backpropagation (iRprop-, Igel and Huesken 2000), as an online maximiser."""

import numpy as np

from asktell_dmo.values.records import Floats

_GROWTH, _SHRINKAGE = 1.3, 0.5
# The minimum keeps the parameters able to follow an objective that changes between steps.
_MIN_STEP, _INITIAL_STEP, _MAX_STEP = 0.02, 0.5, 0.7


def make_rprop_state(parameters: Floats) -> Floats:
    """Return the state of shape (3, n_parameters): parameters, step sizes and previous signs."""
    return np.stack([parameters, np.full(len(parameters), _INITIAL_STEP), 0 * parameters])


def take_rprop_step(state: Floats, gradient: Floats) -> Floats:
    """Return the state after one ascent step, which uses only the signs of `gradient`."""
    parameters, steps, previous_signs = state
    signs = np.sign(np.nan_to_num(gradient))
    agreement = signs * previous_signs
    steps = steps * np.where(agreement > 0, _GROWTH, np.where(agreement < 0, _SHRINKAGE, 1))
    steps, signs = np.clip(steps, _MIN_STEP, _MAX_STEP), np.where(agreement < 0, 0, signs)
    return np.stack([parameters + steps * signs, steps, signs])
