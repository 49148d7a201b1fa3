"""A classifier of where the simulator fails: a Gaussian process with the Laplace approximation.

The probability of a failure is ``e + (1 - e) sigmoid(f(x))``. The base rate e absorbs failures at
random, so they mark no region. Equation numbers refer to Rasmussen and Williams (2006).
"""

import attrs
import numpy as np

from asktell_dmo.numerics.cholesky import invert_cholesky
from asktell_dmo.surrogates.dynamic.covariance import CrossCovariance
from asktell_dmo.surrogates.dynamic.gaussian_process import TrainingInputs
from asktell_dmo.values.records import Floats, Mask

# The constant, linear, quadratic and Matern terms. A flat boundary is the most probable.
_TERM_VARIANCES = np.array([0.3, 1, 0.3, 0.03])
# Of the environment kernels without a length scale. A boundary may follow the context, or drift.
_ENVIRONMENT_VARIANCES = np.array([1, 0.1, 0, 0, 0.01])
_RELATIVE_LENGTH_SCALE = 0.25  # Of the unit box's diagonal.
# Each fit starts from the previous one, and sharpens the boundary.
_SIGNAL_VARIANCES = (10, 300, 1e4, 3e5)
_NEWTON_STEP_COUNT, _MAX_LATENT_STEP = 5, 4
_INITIAL_RATE_FRACTION, _MIN_RATE = 0.3, 1e-3
# Points are repaired to the latent level of the successes nearest to the boundary.
_SAFE_QUANTILE, _SAFE_LEVEL_BOUNDS = 0.9, (-4, -0.7)
_REPAIR_STEP_COUNT, _MAX_REPAIR_STEP = 4, 0.3


@attrs.frozen(eq=False)
class FailureModel:
    """Predicts failures in the current environment of `inputs`. The latent mean is ``k' alpha``."""

    inputs: TrainingInputs
    weights: Floats
    alpha: Floats
    safe_level: float

    @classmethod
    def fit(cls, inputs: TrainingInputs, is_failed: Mask) -> FailureModel | None:
        """Return the model, or None if a constant failure rate explains the data as well."""
        indices, labels = inputs.environment_indices, is_failed.astype(float)
        by_environment = np.tensordot(_ENVIRONMENT_VARIANCES, inputs.kernels.fixed, 1)[:, indices]
        weights = _TERM_VARIANCES[:, None, None] * by_environment[indices]
        matrix = _evaluate_covariance(inputs.points, inputs, weights).total
        rate = float(labels.mean())
        best_evidence = _compute_log_likelihood(labels, np.full(len(labels), rate))
        best_alpha, alpha, rate = None, np.zeros(len(labels)), _INITIAL_RATE_FRACTION * rate
        for variance in _SIGNAL_VARIANCES:
            alpha, rate, evidence = _find_mode(matrix, variance, labels, alpha, rate)
            if evidence > best_evidence:
                best_evidence, best_alpha = evidence, alpha
        if best_alpha is None:
            return None
        level = np.quantile(matrix[~is_failed] @ best_alpha, _SAFE_QUANTILE)
        weights = _TERM_VARIANCES[:, None] * by_environment[-1]
        return cls(inputs, weights, best_alpha[:, None], float(np.clip(level, *_SAFE_LEVEL_BOUNDS)))

    def compute_log_success_probability(self, normalized_x: Floats) -> Floats:
        """Return the log probability that each point lies outside the region of failures."""
        return -np.logaddexp(0, (self._compute_covariance(normalized_x).total @ self.alpha)[:, 0])

    def repair_points(self, normalized_x: Floats) -> Floats:
        """Project the points that are likely to fail onto a safe level, by Newton steps."""
        x = np.clip(normalized_x, 0, 1)
        for _ in range(_REPAIR_STEP_COUNT):
            covariance = self._compute_covariance(x)
            excess = np.maximum(covariance.total @ self.alpha - self.safe_level, 0)
            if not excess.any():
                break
            gradient = covariance.compute_gradient(self.alpha)[:, 0]
            norms = np.linalg.norm(gradient, axis=1, keepdims=True) + 1e-12
            x = np.clip(x - np.minimum(excess / norms, _MAX_REPAIR_STEP) * gradient / norms, 0, 1)
        return x

    def _compute_covariance(self, normalized_x: Floats) -> CrossCovariance:
        return _evaluate_covariance(normalized_x - self.inputs.origin, self.inputs, self.weights)


def _evaluate_covariance(
    points: Floats, inputs: TrainingInputs, weights: Floats
) -> CrossCovariance:
    size = points.shape[1]
    inverse_scales = np.full(size, 1 / (_RELATIVE_LENGTH_SCALE * np.sqrt(size)))
    return CrossCovariance.evaluate(points, inputs.points, weights, inverse_scales)


def _find_mode(
    matrix: Floats, variance: float, labels: Floats, alpha: Floats, rate: float
) -> tuple[Floats, float, float]:
    """Return alpha, the base rate and the log evidence (eq. 3.32), for ``variance * matrix``.

    This is Fisher scoring for the latent values (algorithm 3.1), with EM steps for the rate.
    """
    for _ in range(_NEWTON_STEP_COUNT):
        latent = matrix @ alpha
        sigmoid = 1 / (1 + np.exp(-np.clip(latent, -25, 25)))
        probabilities = rate + (1 - rate) * sigmoid
        roots = sigmoid * np.sqrt((1 - rate) * (1 - sigmoid) / probabilities)  # Of the information.
        target = roots**2 * latent + (labels - probabilities) * sigmoid / probabilities
        factor = invert_cholesky(variance * roots[:, None] * matrix * roots, 1.0, 0.0)
        solved = factor.T @ (factor @ (roots * variance * (matrix @ target)))
        step = variance * (target - roots * solved) - alpha
        # Only points near the boundary limit the step: the others' likelihood is flat.
        movement = np.abs(matrix @ step) / np.maximum(np.abs(latent), _MAX_LATENT_STEP)
        alpha = alpha + step / max(movement.max(), 1)
        rate = max(float((labels * rate / probabilities).mean()), _MIN_RATE)
    latent = matrix @ alpha
    probabilities = rate + (1 - rate) / (1 + np.exp(-np.clip(latent, -25, 25)))
    penalty = 0.5 * alpha @ latent / variance - np.log(factor.diagonal()).sum()
    return alpha, rate, _compute_log_likelihood(labels, probabilities) - penalty


def _compute_log_likelihood(labels: Floats, probabilities: Floats) -> float:
    return float(np.log(np.where(labels, probabilities, 1 - probabilities)).sum())
