"""Transfer boosting, which learns from many source samples and a few target samples.

W. Dai, Q. Yang, G. Xue and Y. Yu, "Boosting for transfer learning", ICML 2007 (TrAdaBoost), and
D. Pardoe and P. Stone, "Boosting for regression transfer", ICML 2010 (TrAdaBoost.R2).

The base estimators are scikit-learn's support vector machines. They share one RBF kernel matrix,
so an ensemble predicts with one matrix product.
"""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from asktell_dmo.numerics.dominance import normalize_objectives
from asktell_dmo.values.records import Floats, Mask

SVM_C = 10.0
SVR_EPSILON = 0.01
_BLOCK_ENTRIES = 250_000
_MIN_SAMPLE_WEIGHT = 1e-12  # libsvm drops samples of weight 0, and then misnumbers `support_`.
_MIN_ERROR, _MAX_ERROR = 1e-6, 0.499  # Keep beta = error / (1 - error) within (0, 1).


@attrs.frozen(eq=False)
class Ensemble:
    """Weighted kernel machines.

    Attributes
    ----------
    dual_coefficients : ndarray, shape (n_samples, n_estimators)
    intercepts, estimator_weights : ndarray, shape (n_estimators,)
    """

    dual_coefficients: Floats
    intercepts: Floats
    estimator_weights: Floats

    def compute_weighted_median(self, kernel_sums: Floats) -> Floats:
        """Return the estimators' weighted median, given ``kernel @ dual_coefficients``.

        For classifiers, its sign is the weighted majority vote.
        """
        values = kernel_sums + self.intercepts
        order = values.argsort(axis=1)
        cumulative_weights = self.estimator_weights[order].cumsum(axis=1)
        medians = (cumulative_weights >= self.estimator_weights.sum() / 2).argmax(axis=1)
        rows = np.arange(len(values))
        return values[rows, order[rows, medians]]


def predict_ensembles(
    ensembles: list[Ensemble], points: Floats, training_x: Floats, gamma: float
) -> Floats:
    """Return predictions of shape (n_points, n_ensembles), using bounded memory."""
    # The RBF kernel as one float32 product, which is several times faster and precise enough to
    # rank candidates. Centring limits the cancellation error.
    center = training_x.mean(axis=0)
    centered = training_x - center
    right = np.column_stack([2 * centered, -(centered**2).sum(axis=1), -np.ones(len(centered))])
    right = (gamma * right.T).astype(np.float32)
    coefficients = np.hstack([model.dual_coefficients for model in ensembles]).astype(np.float32)
    block_sums = []
    for block in np.array_split(points, 1 + len(points) * len(centered) // _BLOCK_ENTRIES):
        left = (block - center).astype(np.float32)
        left = np.column_stack([left, np.ones(len(left), np.float32), (left**2).sum(axis=1)])
        block_sums.append(np.exp(np.minimum(left @ right, 0)) @ coefficients)
    boundaries = np.cumsum([len(model.estimator_weights) for model in ensembles])[:-1]
    kernel_sums = np.split(np.concatenate(block_sums), boundaries, axis=1)
    pairs = zip(ensembles, kernel_sums, strict=True)
    return np.column_stack([model.compute_weighted_median(sums) for model, sums in pairs])


def fit_boosted_regressor(kernel: Floats, y: Floats, is_target: Mask, rounds: int) -> Ensemble:
    """Fit TrAdaBoost.R2 with linear loss. The ensemble predicts in the units of `y`."""
    from sklearn.svm import SVR

    normalized_y = normalize_objectives(y)
    if not normalized_y.any():
        return Ensemble(np.zeros((len(y), 1)), y[:1], np.ones(1))
    mean, std = normalized_y.mean(), normalized_y.std()
    standardized_y = (normalized_y - mean) / std

    def compute_losses(fitted: Floats) -> Floats:
        residuals = np.abs(fitted - standardized_y)
        return residuals / (residuals.max() or 1.0)

    # A solver tolerance below epsilon would only take longer.
    svr = SVR(kernel="precomputed", C=SVM_C, epsilon=SVR_EPSILON, tol=SVR_EPSILON)
    weights = np.ones(len(y))
    model = _fit_tradaboost(svr, kernel, standardized_y, is_target, weights, rounds, compute_losses)
    span = y.max() - y.min()
    intercepts = y.min() + span * (mean + std * model.intercepts)
    return Ensemble(span * std * model.dual_coefficients, intercepts, model.estimator_weights)


def fit_boosted_classifier(
    kernel: Floats, labels: Mask, is_target: Mask, weights: Floats, rounds: int
) -> Ensemble:
    """Fit TrAdaBoost, balancing the classes in every round. Both classes must be present."""
    from sklearn.svm import SVC

    def compute_losses(fitted: Floats) -> Floats:
        return ((fitted > 0) != labels).astype(float)

    def balance_classes(weights: Floats) -> Floats:
        return weights / np.where(labels, weights[labels].sum(), weights[~labels].sum())

    svc = SVC(kernel="precomputed", C=SVM_C)
    return _fit_tradaboost(
        svc, kernel, labels, is_target, weights, rounds, compute_losses, balance_classes
    )


def _fit_tradaboost(
    estimator: Any,
    kernel: Floats,
    y: Floats | Mask,
    is_target: Mask,
    weights: Floats,
    rounds: int,
    compute_losses: Callable[[Floats], Floats],
    adjust_weights: Callable[[Floats], Floats] = np.asarray,
) -> Ensemble:
    """Run TrAdaBoost, and return the estimators of the second half of the rounds.

    Each round multiplies a source weight by ``source_beta ** loss``, and a target weight by
    ``beta ** -loss``.
    """
    from sklearn import config_context

    # The seed is unused, but without one scikit-learn draws from NumPy's global generator.
    estimator.random_state = 0
    source_count = max(int((~is_target).sum()), 1)
    source_beta = 1 / (1 + np.sqrt(2 * np.log(source_count) / rounds))
    coefficients = np.zeros((len(y), rounds))
    intercepts, estimator_weights = np.zeros((2, rounds))
    for i in range(rounds):
        weights = adjust_weights(weights)
        weights = np.maximum(weights / weights.mean(), _MIN_SAMPLE_WEIGHT)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            estimator.fit(kernel, y, sample_weight=weights)
        coefficients[estimator.support_, i] = estimator.dual_coef_[0]
        intercepts[i] = estimator.intercept_[0]
        losses = compute_losses(kernel @ coefficients[:, i] + intercepts[i])
        # The error is relative to the total weight, as in the CRTL paper. Relative to the target
        # weight alone, it reaches 0.5 under negative transfer, where the weights stop changing.
        error = np.clip(np.mean(weights * losses * is_target), _MIN_ERROR, _MAX_ERROR)
        beta = error / (1 - error)
        estimator_weights[i] = -np.log(beta)
        if not losses.any():
            return Ensemble(coefficients[:, [i]], intercepts[[i]], estimator_weights[[i]])
        weights = weights * np.where(is_target, 1 / beta, source_beta) ** losses
    start = rounds // 2
    return Ensemble(coefficients[:, start:], intercepts[start:], estimator_weights[start:])
