"""The layout, prior and online MAP update of a `DynamicGP`'s log hyperparameters."""

from functools import cache

import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.rprop import make_rprop_state, take_rprop_step
from asktell_dmo.values.records import Floats, set_read_only

# A row for each kernel over the variables: constant, linear, quadratic and Matern. A column for
# each kernel over the environments.
_PRIOR_VARIANCES = np.array(
    [
        [10, 1, 0.1, 1e-2, 1e-2, 1e-2, 1e-2],
        [1, 0.1, 1e-3, 1e-3, 1e-2, 1e-2, 1e-2],
        [0.3, 1e-3, 1e-5, 1e-5, 1e-4, 1e-5, 1e-4],
        [0.3, 1e-3, 1e-4, 1e-4, 1e-3, 1e-4, 1e-2],
    ]
)
VARIANCE_SHAPE = _PRIOR_VARIANCES.shape
SIGNAL_VARIANCES = slice(0, 28)
NOISE_VARIANCES = slice(28, 30)  # Constant, and growing with the distance from the front.
ENVIRONMENT_SCALES = slice(30, 32)  # In time, and in the context.
VARIABLE_SCALES = slice(32, None)
_ALL_VARIANCES = slice(0, 30)
_STATIC_TERMS = _LINEAR, _QUADRATIC, _MATERN = [7, 14, 21]
_LOG_VARIANCE_BOUNDS, _LOG_SCALE_BOUNDS = (-28, 10), (-6, 6)
_NEGLIGIBLE_LOG_VARIANCE = -14
_ROUGH_LOG_VARIANCE_RATIO, _ROUGH_LOG_SCALE_RATIO, _ROUGH_LOG_NOISE_RATIO = (0, 3), (-2.5, -0.7), -5
_LOG_VARIANCE_STD, _LOG_SCALE_STD = 4.0, 1.0
_SCALE_CORRELATION = 0.7  # The prior constrains the scales' ratios more than their common level.


@cache
def _get_prior_mean(variable_count: int) -> Floats:
    # Length scales grow with the diagonal of the unit box (Hvarfner, Hellsten and Nardi 2024).
    scales = np.full(variable_count, 0.35 * np.sqrt(variable_count))
    return set_read_only(np.log([*_PRIOR_VARIANCES.ravel(), 1e-6, 1e-4, 2.5, 2, *scales]))


def make_initial_state(variable_count: int, *, noisy: bool) -> Floats:
    """Return the Rprop state at the prior mean, with more noise in a noisy space."""
    parameters = _get_prior_mean(variable_count).copy()
    parameters[NOISE_VARIANCES.start] += 8 * noisy
    return make_rprop_state(parameters)


def make_polynomial_state(state: Floats) -> Floats:
    """Return a restart from `state` in which a quadratic explains nearly everything."""
    parameters, others = state[0].copy(), slice(_MATERN, NOISE_VARIANCES.stop)
    parameters[_QUADRATIC] = 0
    parameters[others] = np.minimum(parameters[others], _NEGLIGIBLE_LOG_VARIANCE)
    return make_rprop_state(parameters)


def sample_rough_state(state: Floats, rng: Generator) -> Floats | None:
    """Return a restart that explains the noise by short length scales, or None without noise."""
    parameters, noise = state[0].copy(), state[0, NOISE_VARIANCES].max()
    if noise < _NEGLIGIBLE_LOG_VARIANCE:
        return None
    parameters[_MATERN] = noise + rng.uniform(*_ROUGH_LOG_VARIANCE_RATIO)
    parameters[NOISE_VARIANCES] += _ROUGH_LOG_NOISE_RATIO
    prior_scales = _get_prior_mean(len(parameters[VARIABLE_SCALES]))[VARIABLE_SCALES]
    parameters[VARIABLE_SCALES] = prior_scales + rng.uniform(*_ROUGH_LOG_SCALE_RATIO)
    return make_rprop_state(parameters)


def update_state(state: Floats, likelihood_gradient: Floats) -> Floats:
    """Return the Rprop state after one step on the log posterior."""
    deviations = state[0] - _get_prior_mean(len(state[0, VARIABLE_SCALES]))
    deviations[_ALL_VARIANCES] /= _LOG_VARIANCE_STD**2
    deviations[ENVIRONMENT_SCALES] /= 0.5, 1
    deviations[VARIABLE_SCALES] -= _SCALE_CORRELATION * deviations[VARIABLE_SCALES].mean()
    deviations[VARIABLE_SCALES] /= _LOG_SCALE_STD**2
    state = take_rprop_step(state, likelihood_gradient - deviations)
    # The likelihood is profiled over the common variance, so only ratios are identified.
    variances, scales = state[0, _ALL_VARIANCES], state[0, ENVIRONMENT_SCALES.start :]
    variances[:] = np.clip(variances - variances[_STATIC_TERMS].max(), *_LOG_VARIANCE_BOUNDS)
    scales[:] = np.clip(scales, *_LOG_SCALE_BOUNDS)
    return state
