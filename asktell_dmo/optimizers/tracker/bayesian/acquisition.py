"""The acquisition function: an expected improvement times the probability of a valid result."""

import attrs
import numpy as np

from asktell_dmo.optimizers.tracker.bayesian import improvement
from asktell_dmo.optimizers.tracker.ranking import Normalization
from asktell_dmo.surrogates.dynamic.failure_model import FailureModel
from asktell_dmo.surrogates.dynamic.model import DynamicModel, DynamicPosterior
from asktell_dmo.values.records import Floats, Ints, Mask
from asktell_dmo.values.space import Space

REFERENCE_LEVEL = 1.1
_IGD_WEIGHT = 0.3  # The hypervolume alone neglects the ends of a convex front.
_FRONT_WEIGHT = 1e-3  # Under prices, the rest of the front comes after the choice has converged.
_INFEASIBILITY_COST = 1.0  # Under prices, in ranges of the front.
_LOGISTIC_SLOPE = 1.7  # Matches the normal distribution function, with heavier tails.
_MIN_STD, _MAX_NORMALIZED = 1e-9, 1e3
_MIN_IMPROVEMENT = 1e-14


@attrs.frozen(eq=False)
class Acquisition:
    """Scores points of the unit box. Objective vectors in the fields are normalised.

    Attributes
    ----------
    normalization : Normalization
        From the model's objectives to the predicted front's range.
    front : ndarray of shape (n_points, n_objectives)
        The feasible results of this environment, and the predictions of selected points.
    targets : ndarray of shape (n_targets, n_objectives)
        Points spread along the predicted front.
    samples : ndarray of shape (n_samples, n_objectives)
        The Monte Carlo points of the hypervolume, with more than two objectives.
    weights, limits : ndarray of shape (n_objectives,)
        The caller's preference. `weights` sum to 1, or are None.
    """

    model: DynamicModel
    failure_model: FailureModel | None
    space: Space
    normalization: Normalization
    front: Floats
    targets: Floats
    samples: Floats
    weights: Floats | None
    limits: Floats

    def rank_points(self, normalized_x: Floats) -> Ints:
        """Return the indices of the points, best first."""
        posterior = self.model.compute_posterior(normalized_x - 0.5)
        scores = self._score_points(posterior, posterior.group_variances)[0]
        return np.argsort(-scores - self._compute_log_success(normalized_x), kind="stable")

    def select_batch(
        self, normalized_x: Floats, pending_count: int, count: int, is_excluded: Mask
    ) -> Ints:
        """Greedily select `count` points, given that the first `pending_count` are evaluated.

        Each selected point is believed to return its prediction (Ginsbourger, Le Riche and Carraro
        2010): it joins the front, and lowers the variance of the points near it.
        """
        posterior = self.model.compute_posterior(normalized_x - 0.5)
        variances, log_success = posterior.group_variances, self._compute_log_success(normalized_x)
        factors = np.empty((len(posterior.groups), len(normalized_x), 0))
        noise = self.model.noise_variances + 1e-10
        acquisition, selected = self, list(range(pending_count))
        scores, mean, log_feasibility = self._score_points(posterior, variances)
        for position in range(pending_count + count):
            if position >= pending_count:
                if position:
                    scores = acquisition._score_points(posterior, variances)[0]
                selected.append(int(np.where(is_excluded, -np.inf, scores + log_success).argmax()))
            if position == pending_count + count - 1:
                break
            index = selected[position]
            is_excluded = is_excluded | is_duplicate(normalized_x, normalized_x[index, None])
            if log_feasibility[index] > -1:
                front = np.vstack([acquisition.front, mean[index]])
                acquisition = attrs.evolve(acquisition, front=front)
            columns = np.array([group.compute_covariance(index) for group in posterior.groups])
            columns -= (factors @ factors[:, index, :, None])[:, :, 0]
            columns /= np.sqrt(variances[index] + noise)[:, None]
            # Rounding can break the Cauchy-Schwarz bound, and the error would then compound.
            columns = np.clip(columns, -np.sqrt(variances.T), np.sqrt(variances.T))
            factors = np.concatenate([factors, columns[:, :, None]], axis=2)
            variances = np.maximum(variances - columns.T**2, 1e-12)
        return np.array(selected[pending_count:])

    def compute_improvement(self, mean: Floats, std: Floats) -> Floats:
        """Return the expected gain of feasible points with these normalised objectives."""
        front = self.front[(self.front <= self.limits).all(axis=1)]
        gain = np.zeros(len(mean))
        if mean.shape[1] > 1:
            gain = _IGD_WEIGHT * improvement.estimate_igd_improvement(
                mean, std, front, self.targets
            )
            if mean.shape[1] == 2:
                gain += improvement.compute_ehvi_2d(mean, std, front, np.full(2, REFERENCE_LEVEL))
            else:
                gain += improvement.estimate_ehvi(mean, std, front, self.samples)
        if self.weights is None:
            return gain
        incumbent = (self.targets @ self.weights).max() + _INFEASIBILITY_COST
        incumbent = (front @ self.weights).min() if len(front) else incumbent
        return _FRONT_WEIGHT * gain + improvement.compute_expected_improvement(
            incumbent, mean @ self.weights, np.sqrt(std**2 @ self.weights**2)
        )

    def _score_points(
        self, posterior: DynamicPosterior, group_variances: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Return the log acquisition values, normalised means and log feasibility probabilities."""
        count, model = self.space.n_objectives, self.model
        mean = self.normalization.normalize_objectives(posterior.mean[:, :count])
        objectives = posterior.select_outputs(np.arange(count))
        std = objectives.compute_std(group_variances) / self.normalization.front_range
        mean = np.clip(mean, -_MAX_NORMALIZED, _MAX_NORMALIZED)
        std = np.clip(std, _MIN_STD, _MAX_NORMALIZED)
        excess = (posterior.warped_mean - model.warped_boundaries)[:, count:]
        # Pending results lower the value of exploring, but not the risk of a violation.
        # Without real noise, the fitted noise is structure that the model misses.
        risk = posterior.group_variances + model.noise_variances * (not self.space.noisy)
        constraint_std = posterior.compute_warped_std(risk)[:, count:]
        if self.space.equalities:
            # Each is relaxed by one standard deviation, or no uncertain point would qualify.
            columns = slice(self.space.n_inequalities, None)
            with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
                units = (model.output_transform.scale * model.warping.widths)[count:][columns]
                tolerances = np.fmin(self.space.equality_tolerance / units, _MAX_NORMALIZED)
            excess[:, columns] = (
                np.abs(excess[:, columns]) - tolerances - constraint_std[:, columns]
            )
        z = excess / constraint_std
        z = np.hstack([z, ((mean - self.limits) / std)[:, np.isfinite(self.limits)]])
        log_feasibility = -np.logaddexp(0, _LOGISTIC_SLOPE * z).sum(axis=1)
        gain = np.maximum(self.compute_improvement(mean, std), 0)
        gain += _MIN_IMPROVEMENT / (1 + np.abs(mean).sum(axis=1))
        return np.log(gain) + log_feasibility, mean, log_feasibility

    def _compute_log_success(self, normalized_x: Floats) -> Floats | float:
        if self.failure_model is None:
            return 0.0
        # Squared, since a failure teaches the outputs' model nothing and its gain would persist.
        return 2 * self.failure_model.compute_log_success_probability(normalized_x)


def is_duplicate(normalized_x: Floats, known_x: Floats) -> Mask:
    """Return a mask of the points that repeat one of `known_x`."""
    return (np.abs(normalized_x[:, None] - known_x).max(axis=2) < 1e-7).any(axis=1)
