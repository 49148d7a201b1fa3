"""Predictors of the next Pareto set, from the time series of past centroids.

Each returns weights over the past environments, oldest first, or None if it has too little data.
The prediction is the weighted sum of those environments' points, and the weights sum to 1.
"""

from collections.abc import Callable
from functools import partial

import attrs
import numpy as np

from asktell_dmo.values.history import History
from asktell_dmo.values.records import Floats

_REGRESSION_WINDOW = 12  # In changes of environment.
_FORGETTING_FACTOR = 0.9
# Singular values below these fractions of the largest are treated as 0.
_AUTOREGRESSION_RCOND, _CONTEXT_RCOND = 1e-3, 1e-2
_MAX_WEIGHT_NORM = 1e3


@attrs.frozen(eq=False)
class CentroidSeries:
    """The centroids of past populations. `times` and `contexts` end with the new environment's.

    Attributes
    ----------
    centroids : ndarray of shape (n_past, n_variables)
        In the unit box.
    times : ndarray of shape (n_past + 1,)
    contexts : ndarray of shape (n_past + 1, n_context_variables)
    """

    centroids: Floats
    times: Floats
    contexts: Floats

    @classmethod
    def from_history(cls, history: History) -> CentroidSeries:
        """Return the series of `history`. An environment without a context takes the next one's."""
        centroids = [history.space.to_unit(e.population.x).mean(axis=0) for e in history.past]
        contexts = [history.context]
        for environment in reversed(history.past):
            contexts.append(environment.context if len(environment.context) else contexts[-1])
        times = [*(environment.time for environment in history.past), history.time]
        return cls(np.array(centroids), np.array(times), np.array(contexts[::-1]))

    def compute_weights(self, predictor_name: str) -> Floats | None:
        """Return the predictor's weights, or None if it has none or would extrapolate too far."""
        with np.errstate(all="ignore"):
            weights = PREDICTORS[predictor_name](self)
            is_usable = weights is not None and np.abs(weights).sum() < _MAX_WEIGHT_NORM
        return weights if is_usable else None

    def drop_latest(self, count: int) -> CentroidSeries:
        """Return the series as it was `count` changes ago, for a `count` of 1 or more."""
        return CentroidSeries(self.centroids[:-count], self.times[:-count], self.contexts[:-count])


def extrapolate_polynomial(series: CentroidSeries, degree: int, stride: int = 1) -> Floats | None:
    """Extrapolate the Lagrange polynomial in time through every `stride`-th latest environment."""
    indices = len(series.centroids) - stride * np.arange(1, degree + 2)
    if indices[-1] < 0:
        return None
    time_offsets = series.times[indices] - series.times[-1]
    if len(set(time_offsets)) < len(time_offsets):
        return None
    weights = np.zeros(len(series.centroids))
    for index, offset in zip(indices, time_offsets, strict=True):
        other_offsets = time_offsets[time_offsets != offset]
        weights[index] = np.prod(other_offsets / (other_offsets - offset))
    return weights


def predict_autoregressive(series: CentroidSeries, order: int) -> Floats | None:
    """Predict the next displacement by an AR model whose coefficients all variables share."""
    displacements = np.diff(series.centroids, axis=0)[-_REGRESSION_WINDOW:]
    if len(displacements) < order + 1:
        return None
    lagged = [displacements[order - lag : -lag].ravel() for lag in range(1, order + 1)]
    coefficients = np.linalg.lstsq(
        np.stack(lagged, axis=1), displacements[order:].ravel(), rcond=_AUTOREGRESSION_RCOND
    )[0]
    # x[t] + sum_k a_k (x[t - k + 1] - x[t - k]), as weights on x.
    weights = _make_one_hot(series, -1)
    weights[-order:] += coefficients[::-1]
    weights[-order - 1 : -1] -= coefficients[::-1]
    return weights


def regress_on_context(series: CentroidSeries) -> Floats | None:
    """Regress the displacement on the change of context, by discounted least squares."""
    # Halving prevents overflow.
    context_changes = np.diff(0.5 * series.contexts, axis=0)[-_REGRESSION_WINDOW:]
    if len(context_changes) < 2 or not context_changes[-1].any():
        return None
    context_changes = _scale_columns(context_changes)
    discounts = _FORGETTING_FACTOR ** np.arange(len(context_changes) - 1)[::-1]
    inverse = np.linalg.pinv(discounts[:, None] * context_changes[:-1], rcond=_CONTEXT_RCOND)
    # The prediction is linear in the past displacements, and so in the past points.
    displacement_weights = discounts * (context_changes[-1] @ inverse)
    weights = _make_one_hot(series, -1)
    weights[-len(context_changes) :] -= np.diff(displacement_weights, prepend=0, append=0)
    return weights


def match_context(series: CentroidSeries) -> Floats | None:
    """Select the environment with the nearest context, and the latest among ties."""
    offsets = 0.5 * series.contexts[:-1] - 0.5 * series.contexts[-1]
    if not offsets.any():
        return None
    distances = np.linalg.norm(_scale_columns(offsets), axis=1)
    return _make_one_hot(series, -1 - int(distances[::-1].argmin()))


def match_trajectory(series: CentroidSeries) -> Floats | None:
    """Select the successor of the two centroids nearest to the last two: analogue forecasting."""
    centroids = series.centroids
    if len(centroids) < 4:
        return None
    distances = (centroids[1:-1] - centroids[-1]) ** 2 + (centroids[:-2] - centroids[-2]) ** 2
    return _make_one_hot(series, 2 + int(distances.sum(axis=1).argmin()))


def match_extrapolation(series: CentroidSeries) -> Floats | None:
    """Select the older environment whose centroid is nearest to the linear extrapolation."""
    centroids = series.centroids
    if len(centroids) < 3:
        return None
    distances = ((centroids[:-1] - (2 * centroids[-1] - centroids[-2])) ** 2).sum(axis=1)
    return _make_one_hot(series, int(distances.argmin()))


def _make_one_hot(series: CentroidSeries, index: int) -> Floats:
    weights = np.zeros(len(series.centroids))
    weights[index] = 1.0
    return weights


def _scale_columns(matrix: Floats) -> Floats:
    return matrix / np.maximum(np.abs(matrix).max(axis=0), 1e-300)


# The names are keys of `State.report`, and saved states refer to the predictors by index.
PREDICTORS: dict[str, Callable[[CentroidSeries], Floats | None]] = {
    "stay": partial(extrapolate_polynomial, degree=0),
    "velocity": partial(extrapolate_polynomial, degree=1),
    "context": regress_on_context,
    "acceleration": partial(extrapolate_polynomial, degree=2),
    "autoregression": partial(predict_autoregressive, order=2),
    "step back": partial(extrapolate_polynomial, degree=0, stride=2),
    "same context": match_context,
    "analogue": match_trajectory,
    "recall": match_extrapolation,
}
