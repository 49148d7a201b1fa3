"""One Gaussian process for a group of outputs that share hyperparameters.

Each output has its own warping, constant mean and variance, all at their maximum-likelihood
values. Equation numbers refer to Rasmussen and Williams (2006).
"""

from functools import cached_property

import attrs
import numpy as np

from asktell_dmo.numerics.cholesky import invert_cholesky
from asktell_dmo.surrogates.dynamic import hyperparameters as layout
from asktell_dmo.surrogates.dynamic.covariance import CrossCovariance, compute_prior_variance
from asktell_dmo.surrogates.dynamic.environments import SMOOTH_TIME, EnvironmentKernels
from asktell_dmo.surrogates.dynamic.warping import POWERS, RELATIVE_WIDTHS, Warping, apply_box_cox
from asktell_dmo.values.records import Floats, Ints

_RELATIVE_JITTER = 1e-13
# A warping must gain this much log likelihood for each point: an unwarped model extrapolates a
# quadratic, and a change of level, exactly.
_WARPING_PENALTY = 0.25
_MIN_VARIANCE, _EXACT_FIT_NOISE = 1e-30, 1e-11


@attrs.frozen(eq=False)
class TrainingInputs:
    """The inputs of the training points.

    Attributes
    ----------
    points : ndarray of shape (n_points, n_variables)
        In the unit box, minus each environment's shift, and centred.
    environment_indices : ndarray of shape (n_points,)
        Indices into `kernels`.
    front_distances : ndarray of shape (n_points,)
        Points far from the front may be noisier, which spends the model's capacity near it.
    center, shift : ndarray of shape (n_variables,)
        What the centring subtracted, and the current environment's shift.
    """

    points: Floats
    environment_indices: Ints
    kernels: EnvironmentKernels
    front_distances: Floats
    center: Floats
    shift: Floats

    @property
    def origin(self) -> Floats:
        """The point of the unit box whose input is 0 in the current environment."""
        return self.center + self.shift


@attrs.frozen(eq=False)
class ShiftUncertainty:
    """Factors of the covariance that an uncertain input shift adds to one output (eq. 2.41)."""

    training_factor: Floats  # (n_points, n_parameters), whitened
    constant_factor: Floats  # (n_parameters,)
    shift_factor: Floats  # (n_variables, n_parameters), for the current environment


@attrs.frozen(eq=False)
class DynamicGP:
    """A fitted process. Covariances are relative to each output's `variances`."""

    inputs: TrainingInputs
    log_parameters: Floats
    covariance: CrossCovariance
    environment_weights: Floats  # (4, n_environments, n_environments)
    noise_terms: Floats  # (2, n_points)
    inverse_cholesky: Floats
    y: Floats
    warping: Warping
    constants: Floats
    residuals: Floats  # Whitened.
    variances: Floats
    shift: ShiftUncertainty | None = None

    @classmethod
    def fit(
        cls, inputs: TrainingInputs, y: Floats, log_parameters: Floats, warping_indices: Ints
    ) -> DynamicGP:
        parameters, indices = np.exp(log_parameters), inputs.environment_indices
        kernels = inputs.kernels.evaluate(parameters[layout.ENVIRONMENT_SCALES])[0]
        variances = parameters[layout.SIGNAL_VARIANCES].reshape(layout.VARIANCE_SHAPE)
        weights = np.tensordot(variances, kernels, 1)
        pairs = weights.take(indices, 2).take(indices, 1) if len(inputs.kernels) > 1 else weights
        covariance = CrossCovariance.evaluate(
            inputs.points, inputs.points, pairs, 1 / parameters[layout.VARIABLE_SCALES]
        )
        noise_shapes = np.stack([np.ones(len(y)), inputs.front_distances**2])
        noise = parameters[layout.NOISE_VARIANCES, None] * noise_shapes
        factor = invert_cholesky(covariance.total, noise.sum(axis=0), _RELATIVE_JITTER)
        warping = Warping.from_outputs(y, warping_indices)
        solution = _solve_outputs(factor, warping.warp_outputs(y))
        return cls(
            inputs, log_parameters, covariance, weights, noise, factor, y, warping, *solution
        )

    @cached_property
    def alpha(self) -> Floats:
        return self.inverse_cholesky.T @ self.residuals

    @cached_property
    def precision(self) -> Floats:
        """The inverse of the training covariance."""
        return self.inverse_cholesky.T @ self.inverse_cholesky

    @property
    def noise_variance(self) -> float:
        return float(self.noise_terms[0, 0])

    def compute_exact_fit_correction(self) -> float:
        """Return the factor by which `variances` are too small if the data fit without noise.

        For a linear output, say, most residuals are 0 and not of the minimum noise's size. Only
        the effective number of parameters (MacKay 1992) then counts in the mean square.
        """
        if self.noise_variance > _EXACT_FIT_NOISE:
            return 1.0
        jitter = _RELATIVE_JITTER * self.covariance.total.trace()
        noise_degrees = (self.noise_terms.sum(axis=0) + jitter) @ (self.inverse_cholesky**2).sum(
            axis=0
        )
        return len(self.y) / max(len(self.y) - noise_degrees, 1)

    def select_warping(self, *, allow_identity: bool = True) -> DynamicGP:
        """Return the process with each output's most likely warping, at these hyperparameters."""
        u = ((self.y - self.warping.minimums) / self.warping.spreads)[:, :, None] / RELATIVE_WIDTHS
        warped = apply_box_cox(u, POWERS).reshape(len(u), -1)
        variances = _solve_outputs(self.inverse_cholesky, warped)[2].reshape(u.shape[1:])
        scores = _compute_output_likelihood(u, variances, POWERS, RELATIVE_WIDTHS)
        scores[:, 0] += 0 if allow_identity else -np.inf
        warping = attrs.evolve(self.warping, indices=scores.argmax(axis=1))
        constants, residuals, variances = _solve_outputs(
            self.inverse_cholesky, warping.warp_outputs(self.y)
        )
        return attrs.evolve(
            self, warping=warping, constants=constants, residuals=residuals, variances=variances
        )

    def compute_log_likelihood(self) -> float:
        """Return the first output's restricted log likelihood, up to a constant (eq. 2.45)."""
        warping, factor = self.warping, self.inverse_cholesky
        u, indices = (self.y - warping.minimums) / warping.widths, warping.indices
        fit = _compute_output_likelihood(
            u, self.variances, POWERS[indices], RELATIVE_WIDTHS[indices]
        )
        return fit[0] + np.log(factor.diagonal()).sum() - np.log(np.linalg.norm(factor.sum(axis=1)))

    def compute_likelihood_gradient(self, output_weights: Floats) -> Floats:
        """Return the gradient of the outputs' weighted log likelihood by `log_parameters`.

        Each entry is ``tr((alpha alpha' - K^-1) dK) / 2`` (eq. 5.9).
        """
        inputs, covariance, parameters = self.inputs, self.covariance, np.exp(self.log_parameters)
        factors = self.alpha * np.sqrt(output_weights / self.variances)
        if self.shift is not None:
            factors = np.hstack([factors, self.inverse_cholesky.T @ self.shift.training_factor])
        sensitivity = factors @ factors.T
        sensitivity -= self.precision
        linear = sensitivity * covariance.inner
        terms = (sensitivity, linear, linear * covariance.inner, sensitivity * covariance.matern)
        membership = np.eye(len(inputs.kernels))[inputs.environment_indices]
        block_sums = np.array([(membership.T @ term @ membership).ravel() for term in terms])
        kernels, derivatives = inputs.kernels.evaluate(parameters[layout.ENVIRONMENT_SCALES])
        variances = parameters[layout.SIGNAL_VARIANCES].reshape(layout.VARIANCE_SHAPE)
        by_variances = variances * (block_sums @ kernels.reshape(len(kernels), -1).T)
        by_scales = variances[:, SMOOTH_TIME:] * (block_sums @ derivatives.reshape(2, -1).T)
        by_noise = self.noise_terms @ sensitivity.diagonal()
        radial = sensitivity * covariance.slope * covariance.weights[3]
        scaled = inputs.points * covariance.inverse_scales
        by_ard = (10 / 3) * (scaled * (radial.sum(axis=1)[:, None] * scaled - radial @ scaled))
        return 0.5 * np.concatenate(
            [by_variances.ravel(), by_noise, by_scales.sum(axis=0), by_ard.sum(axis=0)]
        )

    def compute_posterior(self, normalized_x: Floats) -> WarpedPosterior:
        """Return the posterior at points of the unit box, in the current environment."""
        weights = self.environment_weights[:, -1, self.inputs.environment_indices]
        covariance = CrossCovariance.evaluate(
            normalized_x - self.inputs.origin,
            self.inputs.points,
            weights,
            self.covariance.inverse_scales,
        )
        return WarpedPosterior(self, covariance)


@attrs.frozen(eq=False)
class WarpedPosterior:
    """The posterior of the warped outputs at fixed points (eqs. 2.25 and 2.26)."""

    process: DynamicGP
    covariance: CrossCovariance

    @cached_property
    def mean(self) -> Floats:
        return self.covariance.total @ self.process.alpha + self.process.constants

    @cached_property
    def variance(self) -> Floats:
        """The variance of each point, relative to `DynamicGP.variances`."""
        explained, added = self._factors
        weights = self.process.environment_weights[:, -1, -1]
        prior = compute_prior_variance(self.covariance.points, weights)
        return np.maximum(prior - (explained**2).sum(axis=1) + (added**2).sum(axis=1), 1e-12)

    def compute_covariance(self, index: int) -> Floats:
        """Return the relative covariance of every point with the point at `index`."""
        points, (explained, added) = self.covariance.points, self._factors
        weights = self.process.environment_weights[:, -1, -1]
        prior = CrossCovariance.evaluate(
            points, points[index, None], weights, self.covariance.inverse_scales
        )
        return prior.total[:, 0] - explained @ explained[index] + added @ added[index]

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        """Factors of the covariance that the data explain, and of that which the uncertain
        constant mean and shift add (eq. 2.42)."""
        process = self.process
        explained = self.covariance.total @ process.inverse_cholesky.T
        ones = process.inverse_cholesky.sum(axis=1)
        unexplained = (1 - explained @ ones)[:, None]
        constant = unexplained / np.linalg.norm(ones)
        if process.shift is None:
            return explained, constant
        gradient = self.covariance.compute_gradient(process.alpha)[:, 0] / np.sqrt(
            process.variances
        )
        added = gradient @ process.shift.shift_factor - explained @ process.shift.training_factor
        return explained, np.hstack([constant, added - process.shift.constant_factor])


def whiten_columns(inverse_cholesky: Floats, columns: Floats) -> tuple[Floats, Floats]:
    """Return each column's generalised least-squares mean, and its whitened residuals."""
    ones, whitened = inverse_cholesky.sum(axis=1), inverse_cholesky @ columns
    means = ones @ whitened / (ones @ ones)
    return means, whitened - ones[:, None] * means


def _solve_outputs(inverse_cholesky: Floats, warped: Floats) -> tuple[Floats, Floats, Floats]:
    constants, residuals = whiten_columns(inverse_cholesky, warped)
    variances = (residuals**2).sum(axis=0) / max(len(warped) - 1, 1)
    return constants, residuals, variances + _MIN_VARIANCE


def _compute_output_likelihood(
    u: Floats, variances: Floats, powers: Floats, widths: Floats
) -> Floats:
    """Return the terms of the log likelihood that depend on the warping, with its Jacobian."""
    log_slopes = ((powers - 1) * np.log1p(u)).mean(axis=0) - np.log(widths)
    penalties = _WARPING_PENALTY * (powers != 1)
    return (len(u) - 1) * (log_slopes - 0.5 * np.log(variances) - penalties)
