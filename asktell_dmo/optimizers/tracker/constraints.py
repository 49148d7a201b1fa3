"""The constraints of the local search, linearised for its quadratic programs.

Each is scaled by the norm of its gradient, so that its value is a signed distance in the unit box.
A value of 0 or less is feasible.
"""

import attrs
import numpy as np

from asktell_dmo.numerics.distances import split_into_blocks
from asktell_dmo.surrogates.interfaces import Posterior, Surrogate
from asktell_dmo.values.records import Floats, Ints, Mask
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.space import Space

# The QP's constraints are soft, so without a margin even an exact model would end just outside.
_FEASIBILITY_MARGIN = 1e-5
_MIN_GRADIENT_NORM = 1e-6
_MAX_CONSTRAINT_VALUE = 10
_MAX_MULTIPLIER = 30
# A solution needs at most n_inputs active constraints, and the working set allows for more.
_ROWS_PER_INPUT, _EXTRA_ROWS = 2, 10
# Two rows for each of 200 equalities: twice as many as can be independent in a model's 100 inputs.
_MAX_EQUALITY_ROWS = 400


@attrs.frozen(eq=False)
class ModeledConstraints:
    """``factors * mean[:, output_indices] <= thresholds``. An equality has a row for each sign."""

    output_indices: Ints  # (n_rows,)
    factors: Floats  # (n_starts, n_rows)
    thresholds: Floats  # (n_starts, n_rows)
    is_inequality: Mask  # (n_rows,)

    @classmethod
    def from_posterior(
        cls, surrogate: Surrogate, posterior: Posterior, inputs: Floats, space: Space
    ) -> ModeledConstraints:
        """Return all constraints of `space`, scaled at `inputs`, the points of `posterior`."""
        first_equality = space.n_objectives + space.n_inequalities
        outputs = np.arange(first_equality + space.n_equalities)
        indices = np.concatenate([outputs[space.n_objectives :], outputs[first_equality:]])
        signs = np.where(np.arange(len(indices)) < len(space.constraints), 1.0, -1.0)
        # The gradients of all outputs at once may not fit in memory.
        blocks = split_into_blocks(outputs, inputs.size)
        posteriors = [posterior] if len(blocks) == 1 else map(posterior.select_outputs, blocks)
        norms = np.hstack([np.linalg.norm(block.gradient, axis=2) for block in posteriors])
        factors = signs / (norms[:, indices] + _MIN_GRADIENT_NORM)
        boundaries = surrogate.output_transform.compute_standardized_zeros()[indices]
        return cls(indices, factors, factors * boundaries, indices < first_equality)

    def evaluate(self, mean: Floats) -> Floats:
        """Return the constraint values, of shape (n_starts, n_rows), for a posterior `mean`."""
        return self.factors * mean[:, self.output_indices] - self.thresholds


@attrs.frozen(eq=False)
class KnownConstraints:
    """The problem's linear constraints, as ``normals @ step <= slack``."""

    normals: Floats  # (n_rows, n_inputs)
    slack: Floats  # (n_starts, n_rows)

    @classmethod
    def select_nearest(
        cls, surrogate: Surrogate, start_x: Floats, max_steps: Floats, scene: Scene, count: int
    ) -> KnownConstraints:
        """Return a subset that includes the `count` rows nearest to any starting point."""
        space, project_vectors = scene.space, surrogate.input_transform.project_vectors
        if scene.linear is None or not len((inequalities := scene.linear.to_inequalities())[1]):
            return cls(project_vectors(start_x[:0]), np.empty((len(start_x), 0)))
        matrix, upper_bounds = inequalities
        norms = np.linalg.norm(matrix * space.width, axis=1) + 1e-300
        normals = project_vectors(matrix * space.width / norms[:, None])
        x = space.from_unit(start_x)
        indices, slack = np.empty(0, dtype=np.int64), np.empty((len(x), 0))
        # A running selection, since the slack of every row at every start may not fit in memory.
        for block in split_into_blocks(np.arange(len(matrix)), len(x)):
            block_slack = (upper_bounds[block] - x @ matrix[block].T) / norms[block]
            indices, slack = np.append(indices, block), np.hstack([slack, block_slack])
            is_selected = _select_working_set(-slack, max_steps, count)
            indices, slack = indices[is_selected], slack[:, is_selected]
        return cls(normals[indices], slack)

    def evaluate(self, steps: Floats) -> Floats:
        """Return the constraint values, of shape (n_starts, n_rows), after `steps`."""
        return steps @ self.normals.T - self.slack


@attrs.frozen(eq=False)
class LinearizedConstraints:
    """The working set: the constraints that some search can reach, modelled ones first.

    `output_indices` lists the surrogate's outputs that the search needs, starting with the
    objectives. `modeled` refers to a posterior of those outputs only.
    """

    modeled: ModeledConstraints
    known: KnownConstraints
    output_indices: Ints

    @classmethod
    def select_working_set(
        cls,
        surrogate: Surrogate,
        modeled: ModeledConstraints,
        mean: Floats,
        start_x: Floats,
        max_steps: Floats,
        scene: Scene,
    ) -> LinearizedConstraints:
        """Return a bounded number of constraints within `max_steps` of the points `start_x`.

        `mean` is the posterior mean of all outputs there.
        """
        n_inputs = surrogate.input_transform.project_vectors(start_x[:0]).shape[1]
        equality_rows = min(2 * scene.space.n_equalities, _MAX_EQUALITY_ROWS)
        count = _ROWS_PER_INPUT * n_inputs + _EXTRA_ROWS + equality_rows
        known = KnownConstraints.select_nearest(surrogate, start_x, max_steps, scene, count)
        values = np.hstack([modeled.evaluate(mean), -known.slack])
        modeled_mask, known_mask = np.split(
            _select_working_set(values, max_steps, count), [len(modeled.output_indices)]
        )
        constraint_outputs = modeled.output_indices[modeled_mask]
        output_indices = np.union1d(np.arange(scene.space.n_objectives), constraint_outputs)
        modeled = ModeledConstraints(
            output_indices.searchsorted(constraint_outputs),
            modeled.factors[:, modeled_mask],
            modeled.thresholds[:, modeled_mask],
            modeled.is_inequality[modeled_mask],
        )
        known = KnownConstraints(known.normals[known_mask], known.slack[:, known_mask])
        return cls(modeled, known, output_indices)

    def linearize(
        self, posterior: Posterior, steps: Floats, std_multipliers: Floats
    ) -> tuple[Floats, Floats]:
        """Return the values (n_starts, n_rows) and the Jacobians (n_starts, n_rows, n_inputs).

        `posterior` is at the points after `steps`. An inequality uses the upper confidence bound
        ``mean + std_multiplier * std``.
        """
        modeled, normals, bounds = self.modeled, self.known.normals, posterior.mean
        if modeled.is_inequality.any() and std_multipliers.any():
            inequality_outputs = modeled.output_indices[modeled.is_inequality]
            has_margin = np.isin(np.arange(bounds.shape[1]), inequality_outputs)
            bounds = bounds + std_multipliers[:, None] * posterior.std * has_margin
        modeled_values = modeled.evaluate(bounds) + _FEASIBILITY_MARGIN * modeled.is_inequality
        values = np.hstack([modeled_values, self.known.evaluate(steps)])
        jacobians = [
            modeled.factors[:, :, None] * posterior.gradient[:, modeled.output_indices],
            np.broadcast_to(normals, (len(steps), *normals.shape)),
        ]
        clipped_values = np.clip(values, -_MAX_CONSTRAINT_VALUE, _MAX_CONSTRAINT_VALUE)
        return clipped_values, np.concatenate(jacobians, axis=1)

    def compute_output_weights(self, multipliers: Floats) -> Floats:
        """Return each output's weight in the Lagrangian, from the rows' Lagrange `multipliers`."""
        row_outputs = self.modeled.output_indices
        row_multipliers = np.minimum(multipliers[:, : len(row_outputs)], _MAX_MULTIPLIER)
        row_weights = row_multipliers * self.modeled.factors
        return row_weights @ np.eye(len(self.output_indices))[row_outputs]


def _select_working_set(values: Floats, max_steps: Floats, count: int) -> Mask:
    """Return the mask of the `count` most violated or nearest rows that some step can violate."""
    relative_values = (values / max_steps[:, None]).max(axis=0)
    is_selected: Mask = relative_values > -1
    is_selected[np.argsort(-relative_values, kind="stable")[count:]] = False
    return is_selected
