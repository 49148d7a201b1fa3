"""A latent translation of the inputs, which several outputs share: y(x, e) = f(x - s_e).

When an optimum moves, one result informs the shift through every output, whereas independent
processes would each have to learn their own slopes. The shift is linear in the context, plus a
Gaussian process in time. Its prior variances are learnt, and vanish where no shift fits.
"""

import attrs
import numpy as np

from asktell_dmo.numerics.cholesky import invert_cholesky
from asktell_dmo.numerics.rprop import make_rprop_state, take_rprop_step
from asktell_dmo.surrogates.dynamic.environments import (
    RANDOM_WALK,
    SMOOTH_TIME,
    WHITE,
    EnvironmentKernels,
)
from asktell_dmo.surrogates.dynamic.gaussian_process import (
    DynamicGP,
    ShiftUncertainty,
    whiten_columns,
)
from asktell_dmo.values.records import Floats

# The variances of the context's coefficients and of white, random-walk and smooth motion; then the
# smooth motion's length scale.
_PRIOR_MEAN, _PRIOR_STD = np.log([1e-2, 1e-4, 1e-3, 1e-3, 2]), np.array([3, 3, 3, 3, 0.7])
_SHIFT_VARIANCE_BOUNDS = (-18, -3.5)
MAX_CONTEXT_SIZE = 4  # A longer context acts only through the covariance function.
_MAX_FREE_PARAMETERS = 160  # The shifts of older environments keep their last estimates.
_MAX_STEP = 0.15


@attrs.frozen(eq=False)
class InputShift:
    """The shift of each environment is ``features @ coefficients + offsets``.

    Attributes
    ----------
    features : ndarray of shape (n_environments, n_features)
        The standardised contexts, or no columns.
    coefficients : ndarray of shape (n_features, n_variables)
    offsets : ndarray of shape (n_environments, n_variables)
    prior_state : ndarray of shape (3, 5)
        The Rprop state of the prior's log hyperparameters.
    """

    features: Floats
    coefficients: Floats
    offsets: Floats
    prior_state: Floats

    @property
    def shifts(self) -> Floats:
        return self.features @ self.coefficients + self.offsets

    def refine(self, processes: list[DynamicGP]) -> tuple[InputShift, list[DynamicGP]]:
        """Take a Gauss-Newton step on the shifts, and an Rprop step on their prior.

        `processes` have one output each, and were fitted at the current shifts. They are returned
        corrected to first order, and with the remaining uncertainty of the shift.
        """
        inputs, (feature_count, variable_count) = processes[0].inputs, self.coefficients.shape
        free_count = max(_MAX_FREE_PARAMETERS // variable_count - feature_count, 2)
        free_count = min(free_count, len(self.offsets))
        terms = self._compute_prior_terms(inputs.kernels, free_count)
        root = np.linalg.cholesky(terms[:4].sum(axis=0))
        inverse_root = np.linalg.inv(root)
        # In whitened parameters the prior is standard normal, and shifts = basis @ parameters.
        basis = np.hstack([self.features, np.eye(len(self.offsets))[:, -free_count:]]) @ root
        # The inputs are centred, so a shift that is common to all points has no effect.
        mean_basis = basis[inputs.environment_indices].mean(axis=0)
        basis -= mean_basis
        parameters = inverse_root @ np.vstack([self.coefficients, self.offsets[-free_count:]])
        jacobians = [_compute_jacobian(p, basis[inputs.environment_indices]) for p in processes]
        hessian, gradient = np.zeros((parameters.size,) * 2), parameters.ravel()
        for process, (_, whitened) in zip(processes, jacobians, strict=True):
            hessian += whitened.T @ whitened / process.variances
            gradient = gradient + whitened.T @ process.residuals[:, 0] / process.variances
        factor = invert_cholesky(hessian, 1.0, 1e-13).T  # Of the posterior covariance.
        step = -(factor @ (factor.T @ gradient)).reshape(parameters.shape)
        step /= max(np.abs(basis @ step)[inputs.environment_indices].max() / _MAX_STEP, 1)
        parameters = parameters + step

        coefficients, free_offsets = np.split(root @ parameters, [feature_count])
        rows = factor.reshape(len(root), -1)
        moments = parameters @ parameters.T + rows @ rows.T - variable_count * np.eye(len(root))
        likelihood_gradient = 0.5 * np.tensordot(terms, inverse_root.T @ moments @ inverse_root, 2)
        offsets = np.vstack([self.offsets[:-free_count], free_offsets])
        shift = InputShift(
            self.features, coefficients, offsets, self._step_prior(likelihood_gradient)
        )
        inputs = attrs.evolve(
            inputs, center=inputs.center - mean_basis @ step, shift=shift.shifts[-1]
        )
        shift_factor = (basis[-1] @ rows).reshape(variable_count, -1)
        return shift, [
            _correct_process(attrs.evolve(p, inputs=inputs), *jacobian, step, factor, shift_factor)
            for p, jacobian in zip(processes, jacobians, strict=True)
        ]

    def _compute_prior_terms(self, kernels: EnvironmentKernels, free_count: int) -> Floats:
        """Return the derivatives of the prior covariance by each log hyperparameter."""
        values, feature_count = np.exp(self.prior_state[0]), len(self.coefficients)
        matrices, derivatives = kernels.evaluate(values[[4, 4]])
        motions = np.concatenate([matrices[[WHITE, RANDOM_WALK, SMOOTH_TIME]], derivatives[:1]])
        terms = np.zeros((5, feature_count + free_count, feature_count + free_count))
        terms[0, :feature_count, :feature_count] = np.eye(feature_count)
        terms[1:, feature_count:, feature_count:] = motions[:, -free_count:, -free_count:]
        return terms * values[[0, 1, 2, 3, 3], None, None]

    def _step_prior(self, likelihood_gradient: Floats) -> Floats:
        prior_gradient = (_PRIOR_MEAN - self.prior_state[0]) / _PRIOR_STD**2
        state = take_rprop_step(self.prior_state, likelihood_gradient + prior_gradient)
        state[0, :4] = np.clip(state[0, :4], *_SHIFT_VARIANCE_BOUNDS)
        return state


def make_initial_prior_state() -> Floats:
    return make_rprop_state(_PRIOR_MEAN)


def _compute_jacobian(process: DynamicGP, basis: Floats) -> tuple[Floats, Floats]:
    """Return the means and whitened residuals of the outputs' derivatives by the parameters."""
    gradients = process.covariance.compute_gradient(process.alpha)
    columns = (basis[:, :, None] * gradients).reshape(len(basis), -1)
    return whiten_columns(process.inverse_cholesky, columns)


def _correct_process(
    process: DynamicGP,
    means: Floats,
    whitened: Floats,
    step: Floats,
    covariance_factor: Floats,
    shift_factor: Floats,
) -> DynamicGP:
    residuals = process.residuals + (whitened @ step.ravel())[:, None]
    training_factor = whitened @ covariance_factor
    fitted_degrees = (training_factor**2).sum() / process.variances[0]
    variances = (residuals**2).sum(axis=0) / max(len(residuals) - 1 - fitted_degrees, 1) + 1e-30
    return attrs.evolve(
        process,
        constants=process.constants + means @ step.ravel(),
        residuals=residuals,
        variances=variances,
        shift=ShiftUncertainty(
            training_factor / np.sqrt(variances),
            means @ covariance_factor / np.sqrt(variances),
            shift_factor,
        ),
    )
