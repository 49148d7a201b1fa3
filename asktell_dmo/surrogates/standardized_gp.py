"""The Gaussian process as a `Surrogate`: for outputs in any units, and with a warm start."""

import attrs
import numpy as np

from asktell_dmo.numerics.distances import split_into_blocks
from asktell_dmo.surrogates.gaussian_process import INITIAL_VARIANCES, NOISE_INDEX, GaussianProcess
from asktell_dmo.surrogates.hyperparameters import Hyperparameters, PriorMean
from asktell_dmo.surrogates.interfaces import Posterior
from asktell_dmo.surrogates.quadratic_mean import QuadraticMean
from asktell_dmo.surrogates.training_data import TrainingData
from asktell_dmo.surrogates.transforms import (
    SUBSPACE_DIMENSION,
    InputTransform,
    OutputTransform,
    fit_output_transform,
)
from asktell_dmo.values.records import Floats, Ints

# Beyond either size, the model is fitted in a subspace.
_MAX_FULL_DIMENSION = 100
_MAX_HESSIAN_ENTRIES = 4_000_000
# The objectives' total weight is 1. An error in a constraint wastes an entire evaluation.
_CONSTRAINT_WEIGHT = 2.0
_MAX_BOUNDARY_DISTANCE = 3  # In standardised units. A more distant constraint has no weight.
_NOISY_INITIAL_VARIANCES = np.where(
    np.arange(len(INITIAL_VARIANCES)) == NOISE_INDEX, 1e-3, INITIAL_VARIANCES
)
_MIN_RELATIVE_EIGENVALUE = 0.05
_PROJECTION_EXPONENT = 0.8


@attrs.frozen(eq=False)
class StandardizedGP:
    """A `GaussianProcess` with its transforms. It implements `Surrogate`.

    Where a quadratic in all variables would be too large, the model is fitted in a subspace and
    treats the other directions as noise. It then learns no input projection and no prior mean,
    because the subspace differs from fit to fit.
    """

    process: GaussianProcess
    input_transform: InputTransform
    output_transform: OutputTransform

    @classmethod
    def fit(
        cls, data: TrainingData, n_objectives: int, hyperparameters: Hyperparameters, *, noisy: bool
    ) -> StandardizedGP:
        """Fit `data`, whose `x` is in the unit box and whose `y` starts with the objectives.

        `noisy` selects a larger initial noise variance.
        """
        output_transform, is_inlier = fit_output_transform(data.y, data.ages == 0)
        data = data[is_inlier]
        y = output_transform.standardize_outputs(data.y)
        output_weights = _compute_output_weights(output_transform, n_objectives)
        input_transform = _fit_input_transform(data.x, y, output_weights)
        data = attrs.evolve(data, x=input_transform.transform_points(data.x), y=y)

        prior_mean = None
        if (prior := hyperparameters.prior_mean) is not None:
            factors = output_transform.compute_conversion_factors(prior.y_scale)
            prior_mean = QuadraticMean(prior.gradient, prior.hessian).scale_outputs(factors)
        if (projection := hyperparameters.input_projection) is None:
            projection = np.eye(data.x.shape[1])
        if (variances := hyperparameters.variances) is None:
            variances = _NOISY_INITIAL_VARIANCES if noisy else INITIAL_VARIANCES
        process = GaussianProcess.fit(
            data, output_weights / output_weights.sum(), prior_mean, projection, variances
        )
        return cls(process, input_transform, output_transform)

    @property
    def noise_std(self) -> Floats:
        """The standard deviation of the noise in each standardised output."""
        return self.process.noise_std

    def compute_posterior(self, inputs: Floats, output_indices: Ints | None = None) -> Posterior:
        """Return the posterior of the outputs at `output_indices`, or of all, at `inputs`."""
        if output_indices is None:
            return self.process.compute_posterior(inputs)
        return self.process.select_outputs(output_indices).compute_posterior(inputs)

    def predict_outputs(self, normalized_x: Floats) -> Floats:
        """Return the posterior mean at points of the unit box, in the problem's units."""
        inputs = self.input_transform.transform_points(normalized_x)
        blocks = split_into_blocks(inputs, len(self.process.alpha))
        mean = np.vstack([self.compute_posterior(block).mean for block in blocks])
        return self.output_transform.restore_outputs(mean)

    def update_hyperparameters(
        self, hyperparameters: Hyperparameters, front_x: Floats, front_range: Floats
    ) -> Hyperparameters:
        """Return `hyperparameters` with this fit's variances and input projection.

        `front_x` holds points of the Pareto set in the unit box, and `front_range` the front's
        range in each objective.
        """
        updated = attrs.evolve(hyperparameters, variances=self.process.updated_variances)
        if self.input_transform.basis is not None:
            return updated
        return attrs.evolve(updated, input_projection=self._fit_projection(front_x, front_range))

    def update_prior_mean(self, hyperparameters: Hyperparameters) -> Hyperparameters:
        """Return `hyperparameters` with the posterior's quadratic component as the prior mean."""
        if self.input_transform.basis is not None:
            return hyperparameters
        quadratic = self.process.compute_quadratic_component()
        prior_mean = PriorMean(quadratic.gradient, quadratic.hessian, self.output_transform.scale)
        return attrs.evolve(hyperparameters, prior_mean=prior_mean)

    def _fit_projection(self, front_x: Floats, front_range: Floats) -> Floats:
        """Return the objectives' active subspace: the scaled eigenvectors of sum grad grad'."""
        n_objectives = len(front_range)
        inputs = self.input_transform.transform_points(front_x)
        objective_scales = self.output_transform.compute_objective_scales(front_range)
        jacobians = self.compute_posterior(inputs, np.arange(n_objectives)).gradient
        jacobians *= objective_scales[:, None]
        jacobians /= np.linalg.norm(jacobians, axis=(1, 2), keepdims=True) + 1e-100
        gradients = jacobians.reshape(-1, jacobians.shape[2])
        eigenvalues, eigenvectors = np.linalg.eigh(gradients.T @ gradients)
        # A front has n_objectives - 1 dimensions. Further directions shrink with their eigenvalues.
        front_dimension = np.clip(n_objectives - 1, 1, len(eigenvalues))
        cutoff = max(eigenvalues[-front_dimension], _MIN_RELATIVE_EIGENVALUE * eigenvalues[-1])
        return eigenvectors * np.clip(eigenvalues / (cutoff + 1e-100), 0, 1) ** _PROJECTION_EXPONENT


def _compute_output_weights(transform: OutputTransform, n_objectives: int) -> Floats:
    """Return each output's weight in the likelihood. Only nearly active constraints have any."""
    is_near_boundary = np.abs(transform.offset) / _MAX_BOUNDARY_DISTANCE < transform.scale
    is_near_boundary[:n_objectives] = False
    weights: Floats = is_near_boundary * _CONSTRAINT_WEIGHT / max(is_near_boundary.sum(), 1)
    weights[:n_objectives] = 1 / n_objectives
    return weights


def _fit_input_transform(x: Floats, y: Floats, output_weights: Floats) -> InputTransform:
    """Return a subspace for the most heavily weighted outputs if `x` has too many variables."""
    max_dimension = min(_MAX_FULL_DIMENSION, (_MAX_HESSIAN_ENTRIES / y.shape[1]) ** 0.5)
    if x.shape[1] <= max(max_dimension, SUBSPACE_DIMENSION):
        return InputTransform()
    output_indices = np.argsort(-output_weights, kind="stable")[: SUBSPACE_DIMENSION // 2]
    return InputTransform.fit_subspace(InputTransform().transform_points(x), y[:, output_indices])
