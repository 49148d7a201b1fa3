"""Multi-output Gaussian-process regression, with one kernel matrix K for all outputs.

Output j is modelled as ``c + b_j m_j(x) + sigma_j GP(0, k)``. The constant c has a flat prior, as
in ordinary kriging, and is separate for each environment. The quadratic prior mean m_j comes from
earlier fits, and its scale b_j is estimated.
"""

from functools import cached_property

import attrs
import numpy as np

from asktell_dmo.numerics.cholesky import invert_cholesky
from asktell_dmo.numerics.distances import split_into_blocks
from asktell_dmo.surrogates.covariance import INITIAL_SIGNAL_VARIANCES, Covariance, CrossCovariance
from asktell_dmo.surrogates.noise_model import INITIAL_NOISE_VARIANCES, N_DIAGONAL_TERMS, NoiseModel
from asktell_dmo.surrogates.quadratic_mean import QuadraticMean
from asktell_dmo.surrogates.training_data import TrainingData
from asktell_dmo.values.records import Floats, Ints, set_read_only

INITIAL_VARIANCES = set_read_only(np.append(INITIAL_SIGNAL_VARIANCES, INITIAL_NOISE_VARIANCES))
NOISE_INDEX = len(INITIAL_SIGNAL_VARIANCES)
_VARIANCE_BOUNDS = (1e-11, 1e4)
_UPDATE_RATIO_BOUNDS = (0.2, 5.0)
_UNDAMPED_OBSERVATION_COUNT = 100
_INITIAL_JITTER = 1e-12  # Relative to the trace.
# The scale b of the prior mean has the prior N(1, 1 / precision).
_PRIOR_SCALE_PRECISION = 100.0
_MAX_PRIOR_SCALE = 2


@attrs.frozen(eq=False)
class GaussianProcess:
    """A fitted model, for inputs and outputs of about unit scale."""

    kernel: Covariance
    prior_mean: QuadraticMean | None  # Multiplied by its scale b. None is a zero mean.
    constants: Floats  # (n_outputs,), for the current environment.
    alpha: Floats  # (n_observations, n_outputs): K^-1 (y - c - b m(X)).
    inverse_cholesky: Floats  # L^-1, where K = L L'.
    output_std: Floats  # (n_outputs,): sigma.
    noise_std: Floats  # (n_outputs,)
    updated_variances: Floats  # One step closer to the maximum of the marginal likelihood.

    @classmethod
    def fit(
        cls,
        data: TrainingData,
        output_weights: Floats,
        prior_mean: QuadraticMean | None,
        input_projection: Floats,
        variances: Floats,
    ) -> GaussianProcess:
        """Condition on `data`, and compute one update of the hyperparameters `variances`.

        `output_weights` sums to 1, and weights each output's likelihood in that update.
        """
        kernel = Covariance.from_inputs(data.x, input_projection, variances[:NOISE_INDEX])
        gram = kernel.evaluate(data.x)
        noise_model = NoiseModel.from_data(data, gram)
        inverse_cholesky = invert_cholesky(
            noise_model.add_temporal_terms(gram.matrix, variances[NOISE_INDEX:]),
            noise_model.compute_diagonal(variances[NOISE_INDEX:]),
            _INITIAL_JITTER,
        )
        # Generalised least squares for the constants: with indicator columns H and L^-1 H = Q R,
        # the whitening matrix (I - Q Q') L^-1 removes them. The current environment is last.
        indicators = data.ages[:, None] == np.unique(data.ages)[::-1]
        q, r = np.linalg.qr(inverse_cholesky @ indicators)
        constant_projection = q.T @ inverse_cholesky
        whitening = inverse_cholesky - q @ constant_projection

        residuals, whitened_residuals = data.y, whitening @ data.y
        if prior_mean is not None:
            prior_y = prior_mean.evaluate(data.x)
            whitened_prior = whitening @ prior_y
            prior_scale = _estimate_prior_scale(whitened_prior, whitened_residuals)
            residuals = residuals - prior_scale * prior_y
            whitened_residuals -= prior_scale * whitened_prior
            prior_mean = prior_mean.scale_outputs(prior_scale)
        alpha = whitening.T @ whitened_residuals
        # The restricted maximum likelihood (REML) estimate of sigma^2.
        degrees_of_freedom = max(len(data.x) - indicators.shape[1], 1)
        output_variances = (whitened_residuals**2).sum(axis=0) / degrees_of_freedom
        weighted_alpha = alpha * np.sqrt(output_weights / np.maximum(output_variances, 1e-24))
        return cls(
            kernel,
            prior_mean,
            constant_projection[-1] @ residuals / r[-1, -1],
            alpha,
            inverse_cholesky,
            np.sqrt(output_variances),
            np.sqrt(output_variances * variances[NOISE_INDEX]),
            _update_variances(variances, gram, noise_model, weighted_alpha, whitening),
        )

    def select_outputs(self, output_indices: Ints) -> GaussianProcess:
        """Return the model of the outputs at `output_indices`."""
        return attrs.evolve(
            self,
            prior_mean=self.prior_mean and self.prior_mean.select_outputs(output_indices),
            constants=self.constants[output_indices],
            alpha=self.alpha[:, output_indices],
            output_std=self.output_std[output_indices],
            noise_std=self.noise_std[output_indices],
        )

    def compute_posterior(self, x: Floats) -> GaussianProcessPosterior:
        """Return the posterior at the points `x`, of shape (n_points, n_inputs)."""
        return GaussianProcessPosterior(self, x, self.kernel.evaluate(x))

    def compute_quadratic_component(self) -> QuadraticMean:
        """Return the prior mean plus the part of the posterior mean due to a_1 s + a_2 s^2.

        As the next prior mean, this is a least-change update, like a quasi-Newton update.
        """
        kernel = self.kernel
        linear_variance, quadratic_variance = kernel.signal_variances[:2]
        hessian = _sum_outer_products(2 * quadratic_variance * self.alpha.T, kernel.centered_x)
        gradient = linear_variance * self.alpha.T @ kernel.centered_x - hessian @ kernel.center
        update = QuadraticMean(gradient, hessian)
        return update if self.prior_mean is None else self.prior_mean + update


@attrs.frozen(eq=False, slots=False)
class GaussianProcessPosterior:
    """The `Posterior` of a `GaussianProcess` at the points `x`."""

    model: GaussianProcess
    x: Floats
    cross_covariance: CrossCovariance

    @cached_property
    def mean(self) -> Floats:
        """c + b m(x) + k(x, X) alpha."""
        model = self.model
        prior_y = 0.0 if model.prior_mean is None else model.prior_mean.evaluate(self.x)
        return prior_y + model.constants + self.cross_covariance.matrix @ model.alpha

    @property
    def std(self) -> Floats:
        """sigma sqrt(k(x, x) - |L^-1 k(X, x)|^2), which omits the uncertainty of c and b."""
        whitened = self.cross_covariance.matrix @ self.model.inverse_cholesky.T
        variance = self.cross_covariance.compute_prior_variance() - (whitened**2).sum(axis=1)
        return np.outer(np.sqrt(np.maximum(variance, 0)), self.model.output_std)

    @cached_property
    def gradient(self) -> Floats:
        """The exact gradient of `mean`."""
        gradient = self.cross_covariance.compute_gradient(self.model.alpha)
        if self.model.prior_mean is not None:
            gradient += self.model.prior_mean.compute_gradient(self.x)
        return gradient

    def compute_hessian(self, output_weights: Floats) -> Floats:
        """Return the Hessian of the weighted means, with the radial factors held constant.

        That approximation keeps the curvature across the front, which a Newton step needs.
        """
        model = self.model
        quadratic_coefficient = self.cross_covariance.compute_power_coefficient(2)
        factors = 2 * quadratic_coefficient * (output_weights @ model.alpha.T)
        hessian = _sum_outer_products(factors, model.kernel.centered_x)
        if model.prior_mean is not None:
            hessian += np.tensordot(output_weights, model.prior_mean.hessian, 1)
        return hessian

    def select_outputs(self, output_indices: Ints) -> GaussianProcessPosterior:
        """Return the posterior of the outputs at `output_indices`, reusing cached properties."""
        selected = attrs.evolve(self, model=self.model.select_outputs(output_indices))
        for name in vars(self).keys() & {"mean", "gradient"}:
            vars(selected)[name] = vars(self)[name][:, output_indices]
        return selected


def _sum_outer_products(factors: Floats, vectors: Floats) -> Floats:
    """Return ``einsum("pn,ni,nj->pij", factors, vectors, vectors)``, in bounded extra memory."""
    transposed = np.ascontiguousarray(vectors.T)
    blocks = split_into_blocks(factors, vectors.size)
    return np.concatenate([(transposed * block[:, None]) @ vectors for block in blocks])


def _estimate_prior_scale(whitened_prior: Floats, whitened_y: Floats) -> Floats:
    """Return each output's b in ``y = b m(X)``, by ridge regression towards b = 1."""
    penalty = _PRIOR_SCALE_PRECISION * ((whitened_y - whitened_prior) ** 2).mean(axis=0) + 1e-24
    numerator = (whitened_prior * whitened_y).sum(axis=0) + penalty
    return np.clip(numerator / ((whitened_prior**2).sum(axis=0) + penalty), 0, _MAX_PRIOR_SCALE)


def _update_variances(
    variances: Floats,
    gram: CrossCovariance,
    noise_model: NoiseModel,
    weighted_alpha: Floats,
    whitening: Floats,
) -> Floats:
    """Return `variances` after one of MacKay's fixed-point updates of the marginal likelihood.

    Each variance a is multiplied by ``alpha' (dK/da) alpha / tr(K^-1 dK/da)``, which is 1 where
    the likelihood is stationary. The step is damped while there are few observations.
    """
    data_fit, complexity = (
        np.append(gram.compute_trace_terms(weights), noise_model.compute_trace_terms(weights))
        for weights in (weighted_alpha @ weighted_alpha.T, whitening.T @ whitening)
    )
    ratios = np.clip((data_fit + 1e-100) / (np.abs(complexity) + 1e-100), *_UPDATE_RATIO_BOUNDS)
    updated = variances * ratios ** min(1.0, len(whitening) / _UNDAMPED_OBSERVATION_COUNT)
    # Only ratios of variances matter, since sigma is estimated separately.
    return np.clip(updated / updated[: NOISE_INDEX + N_DIAGONAL_TERMS].max(), *_VARIANCE_BOUNDS)
