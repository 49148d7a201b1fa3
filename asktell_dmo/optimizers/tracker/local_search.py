"""Trust-region sequential quadratic programming (SQP) on a surrogate, for many starts at once.

Each search minimises an augmented achievement scalarising function of the normalised objectives,

    max_j (f_j(x) - r_j) + rho sum_j (f_j(x) - r_j),

for a reference point r (Pascoletti and Serafini 1984). Unlike a weighted sum, this also reaches
concave segments of a front. The term in rho excludes weakly Pareto-optimal points.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.quadratic_program import BatchedQP
from asktell_dmo.optimizers.tracker.constraints import LinearizedConstraints, ModeledConstraints
from asktell_dmo.optimizers.tracker.ranking import Normalization
from asktell_dmo.surrogates.interfaces import Posterior, Surrogate
from asktell_dmo.values.records import Floats, Mask
from asktell_dmo.values.scene import Scene

_SQP_ITERATIONS = (4, 3, 2)  # The number of interior-point steps in each SQP iteration.
_HESSIAN_UPDATES = 2  # Later iterations reuse the last Hessian.
_LOG10_AUGMENTATION = (-4.0, -1.5)  # rho
# Both long and short steps along flat directions are tried, and the acquisition function selects.
_LOG10_DAMPING = (-2.5, -0.5)
_MIN_EIGENVALUE, _MIN_RELATIVE_EIGENVALUE = 1e-3, 1e-9
_MAX_STD_MULTIPLIER = 2.5
_SCREENING_RADII = 2  # Constraints farther away than this many trust radii are ignored.
_BOUND_TOLERANCE = 1e-5


@attrs.frozen(eq=False)
class Subproblems:
    """The scalarised problems, one for each search.

    Attributes
    ----------
    start_x : ndarray of shape (n_starts, n_variables)
        Starting points in the unit box.
    reference_points : ndarray of shape (n_starts, n_objectives)
        In normalised objectives.
    trust_radii : ndarray of shape (n_starts,)
        The largest change of any variable.
    exploration_budgets : ndarray of shape (n_starts,)
        The expected loss in normalised objectives from a random perturbation of the solution,
        which gives the next fit information about gradients.
    max_perturbation_std : float
        The limit of that perturbation along any direction.
    weights : ndarray of shape (n_starts, n_objectives) or None
        A row that is not all zero makes its search minimise that weighted sum instead.
    fixed_mask : ndarray of bool, shape (n_variables,), or None
        The variables that keep their starting values.
    """

    start_x: Floats
    reference_points: Floats
    trust_radii: Floats
    exploration_budgets: Floats
    max_perturbation_std: float = 0.05
    weights: Floats | None = None
    fixed_mask: Mask | None = None


@attrs.frozen(eq=False)
class LocalSearchResult:
    """The final points, with their predicted objectives and largest modelled violation."""

    normalized_x: Floats
    normalized_f: Floats
    violation: Floats


@attrs.frozen(eq=False)
class _Scalarization:
    """The terms ``(I + rho) (scales * mean + offsets - r)``, whose maximum is minimised."""

    scales: Floats  # From standardised to normalised objectives, with `offsets`.
    offsets: Floats
    reference_points: Floats
    augmentation: Floats  # (n_starts, n_objectives, n_objectives): I + rho, or rows of weights.

    def normalize_objectives(self, mean: Floats) -> Floats:
        return mean[:, : len(self.scales)] * self.scales + self.offsets

    def linearize(self, posterior: Posterior) -> tuple[Floats, Floats]:
        """Return the values and the Jacobians of the terms."""
        deviations = self.normalize_objectives(posterior.mean) - self.reference_points
        jacobians = posterior.gradient[:, : len(self.scales)] * self.scales[:, None]
        return _multiply_batches(self.augmentation, deviations), self.augmentation @ jacobians

    def compute_output_weights(self, multipliers: Floats) -> Floats:
        """Return each objective's weight in the Lagrangian, from the terms' `multipliers`."""
        transposed = self.augmentation.transpose(0, 2, 1).copy()
        return _multiply_batches(transposed, multipliers) * self.scales


def run_local_search(
    surrogate: Surrogate,
    subproblems: Subproblems,
    normalization: Normalization,
    scene: Scene,
    rng: Generator,
) -> LocalSearchResult:
    """Solve `subproblems` approximately, within the bounds and constraints of `scene`."""
    space, input_transform = scene.space, surrogate.input_transform
    lower, upper = space.to_unit(scene.lower), space.to_unit(scene.upper)
    start_x, radii = np.clip(subproblems.start_x, lower, upper), subproblems.trust_radii
    inputs = input_transform.transform_points(start_x)
    if input_transform.basis is None:
        is_free = True if subproblems.fixed_mask is None else ~subproblems.fixed_mask
        step_bounds = (
            np.maximum(lower - start_x, -radii[:, None]) * is_free,
            np.minimum(upper - start_x, radii[:, None]) * is_free,
        )
    else:  # The subspace's box has the same diagonal. The variables' bounds apply afterwards.
        half_widths = radii[:, None] * np.sqrt(space.n_variables / inputs.shape[1])
        max_steps = np.broadcast_to(half_widths, inputs.shape)
        step_bounds = -max_steps, max_steps

    posterior = surrogate.compute_posterior(inputs)
    modeled = ModeledConstraints.from_posterior(surrogate, posterior, inputs, space)
    constraints = LinearizedConstraints.select_working_set(
        surrogate, modeled, posterior.mean, start_x, _SCREENING_RADII * radii, scene
    )
    rho = 10 ** rng.uniform(*_LOG10_AUGMENTATION, (len(inputs), 1, 1))
    term_weights = np.eye(space.n_objectives) + rho
    if subproblems.weights is not None:
        is_weighted = subproblems.weights.any(axis=1)
        term_weights[is_weighted] = subproblems.weights[is_weighted, None]
    scalarization = _Scalarization(
        surrogate.output_transform.compute_objective_scales(normalization.front_range),
        normalization.normalize_objectives(surrogate.output_transform.offset[: space.n_objectives]),
        subproblems.reference_points,
        term_weights,
    )
    solver = _SQPSolver(surrogate, scalarization, constraints, subproblems)
    steps = solver.solve(inputs, posterior, step_bounds, rng)

    final_x = _snap_to_bounds(start_x + input_transform.lift_vectors(steps), lower, upper)
    mean = surrogate.compute_posterior(input_transform.transform_points(final_x)).mean
    violation = modeled.evaluate(mean).max(axis=1, initial=0)
    return LocalSearchResult(final_x, scalarization.normalize_objectives(mean), violation)


@attrs.frozen(eq=False)
class _SQPSolver:
    surrogate: Surrogate
    scalarization: _Scalarization
    constraints: LinearizedConstraints
    subproblems: Subproblems

    def solve(
        self,
        inputs: Floats,
        initial_posterior: Posterior,
        step_bounds: tuple[Floats, Floats],
        rng: Generator,
    ) -> Floats:
        """Return the steps from `inputs`, at which `initial_posterior` covers all outputs."""
        n_objectives, outputs = len(self.scalarization.scales), self.constraints.output_indices
        std_multipliers = _MAX_STD_MULTIPLIER * rng.random(len(inputs))
        damping = 10 ** rng.uniform(*_LOG10_DAMPING, (len(inputs), 1))
        normal_samples = rng.standard_normal(inputs.shape)
        steps, posterior = np.zeros_like(inputs), initial_posterior.select_outputs(outputs)
        for iteration, newton_step_count in enumerate(_SQP_ITERATIONS):
            has_moved = iteration > 0
            if has_moved:
                posterior = self.surrogate.compute_posterior(inputs + steps, outputs)
            # A start is often an observation, whose std says nothing about the error after a step.
            values, jacobians = self._linearize(posterior, steps, std_multipliers * has_moved)
            if not has_moved:
                qp = BatchedQP.create(*step_bounds, values, n_objectives)
            if iteration < _HESSIAN_UPDATES:
                # The constraints' multipliers mean nothing until a QP has been solved.
                weights = self.constraints.compute_output_weights(
                    qp.multipliers[:, n_objectives:] * has_moved
                )
                weights[:, :n_objectives] = self.scalarization.compute_output_weights(
                    qp.multipliers[:, :n_objectives]
                )
                eigenvalues, eigenvectors = convexify_hessians(
                    posterior.compute_hessian(weights), jacobians[:, :n_objectives], damping
                )
                hessians = (eigenvectors * eigenvalues[:, None]) @ eigenvectors.transpose(0, 2, 1)
                perturbation = self._compute_perturbation(eigenvalues, eigenvectors, normal_samples)
            # The QP's variable is the total step, so the quadratic is recentred on the start.
            linear_terms = perturbation - _multiply_batches(hessians, steps)
            qp.take_newton_steps(values, jacobians, hessians, linear_terms, newton_step_count)
            steps = np.clip(qp.z, *step_bounds)
        return steps

    def _linearize(
        self, posterior: Posterior, steps: Floats, std_multipliers: Floats
    ) -> tuple[Floats, Floats]:
        """Return the QP's rows, linearised after `steps`: the values at step 0, and Jacobians."""
        terms, term_jacobians = self.scalarization.linearize(posterior)
        values, constraint_jacobians = self.constraints.linearize(posterior, steps, std_multipliers)
        jacobians = np.concatenate([term_jacobians, constraint_jacobians], axis=1)
        return np.hstack([terms, values]) - _multiply_batches(jacobians, steps), jacobians

    def _compute_perturbation(
        self, eigenvalues: Floats, eigenvectors: Floats, normal_samples: Floats
    ) -> Floats:
        """Return a linear term that displaces the QP's minimum at random, within the budget.

        A displacement with standard deviation s along an eigenvector costs ``eigenvalue s^2 / 2``
        on average, and every eigenvector gets an equal part of the budget.
        """
        budgets = self.subproblems.exploration_budgets[:, None]
        stds = np.sqrt(2 * budgets / eigenvalues.shape[1] / eigenvalues)
        stds = np.minimum(stds, self.subproblems.max_perturbation_std)
        return _multiply_batches(eigenvectors, eigenvalues * stds * normal_samples)


def convexify_hessians(
    hessians: Floats, objective_jacobians: Floats, damping: Floats
) -> tuple[Floats, Floats]:
    """Return the eigenvalues and eigenvectors of positive definite approximations of `hessians`.

    Each eigenvalue is replaced by its magnitude, and by at least `damping` times the median one.
    """
    # Differences of the objectives' gradients span the directions along the front. Decoupling them
    # keeps the negative curvature of a concave front out of the directions across it.
    differences = objective_jacobians[:, 1:] - objective_jacobians[:, :1]
    tangents = np.linalg.qr(differences.transpose(0, 2, 1))[0]
    projector = tangents @ tangents.transpose(0, 2, 1)
    coupling = projector @ hessians
    coupling -= coupling @ projector
    eigenvalues, eigenvectors = np.linalg.eigh(hessians - coupling - coupling.transpose(0, 2, 1))
    magnitudes = np.abs(eigenvalues)
    median = np.sort(magnitudes, axis=1)[:, magnitudes.shape[1] // 2, None]
    largest = magnitudes.max(axis=1, keepdims=True)
    minimum = damping * median + _MIN_RELATIVE_EIGENVALUE * largest + _MIN_EIGENVALUE
    return np.maximum(magnitudes, minimum), eigenvectors


def _snap_to_bounds(x: Floats, lower: Floats, upper: Floats) -> Floats:
    """Clip `x`, and move nearby values onto a bound, which an interior point never reaches."""
    tolerance = _BOUND_TOLERANCE * (upper - lower)
    x = np.where(x < lower + tolerance, lower, x)
    return np.where(x > upper - tolerance, upper, x)


def _multiply_batches(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[:, :, None])[:, :, 0]
