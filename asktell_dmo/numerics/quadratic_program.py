"""A primal-dual interior-point method for a batch of small quadratic programs (QPs).

Each QP is a min-max problem in epigraph form:

    minimise    t + c . z + z . H z / 2    over z and t
    subject to  v_i + J_i . z <= t         for the first n_objectives rows
                v_i + J_i . z <= 0         for the other rows
                lower <= z <= upper

Dual regularisation turns the rows into stiff quadratic penalties, so an infeasible QP returns
the step of least squared violation.
"""

import attrs
import numpy as np

from asktell_dmo.values.records import Floats

_DUAL_REGULARIZATION = 1e-8
_DIAGONAL_REGULARIZATION = 1e-12  # Without it, a row of high weight can make the system singular.
_INITIAL_BARRIER, _MIN_BARRIER = 1e-2, 1e-10
_CENTERING = 0.1  # The barrier parameter, as a fraction of the mean complementarity.
_FRACTION_TO_BOUNDARY = 0.995
_MIN_WIDTH = 1e-12
# The initial point's distance from the bounds, and its smallest slack, relative to the box.
_INITIAL_MARGIN, _MIN_INITIAL_SLACK = 0.1, 0.2


@attrs.define
class BatchedQP:
    """The iterates, which are the warm start when the rows are linearised again.

    `slacks` and `duals` have a column for each row, then for each lower and each upper bound.
    """

    lower: Floats  # (n_programs, n_variables)
    upper: Floats
    t_coefficients: Floats  # (n_rows,): 1 for an objective, 0 for a constraint.
    z: Floats  # (n_programs, n_variables)
    t: Floats  # (n_programs,)
    slacks: Floats
    duals: Floats

    @classmethod
    def create(cls, lower: Floats, upper: Floats, values: Floats, n_objectives: int) -> BatchedQP:
        """Return an interior starting point near z = 0, where the rows have the given `values`."""
        t_coefficients = (np.arange(values.shape[1]) < n_objectives).astype(float)
        widths = np.maximum(upper - lower, _MIN_WIDTH)
        z = np.clip(0.0, lower + _INITIAL_MARGIN * widths, lower + (1 - _INITIAL_MARGIN) * widths)
        scale = widths.max(axis=1, keepdims=True)
        t = values[:, :n_objectives].max(axis=1, keepdims=True) + scale
        row_slacks = np.maximum(t_coefficients * t - values, _MIN_INITIAL_SLACK * scale)
        slacks = np.hstack([row_slacks, z - lower, lower + widths - z])
        duals = _INITIAL_BARRIER * scale / slacks
        # Stationarity in t requires that the objectives' multipliers sum to 1.
        duals[:, :n_objectives] /= duals[:, :n_objectives].sum(axis=1, keepdims=True)
        return cls(lower, lower + widths, t_coefficients, z, t[:, 0], slacks, duals)

    @property
    def multipliers(self) -> Floats:
        """The Lagrange multipliers of the rows, of shape (n_programs, n_rows)."""
        return self.duals[:, : len(self.t_coefficients)]

    def take_newton_steps(
        self, values: Floats, jacobians: Floats, hessians: Floats, linear_terms: Floats, count: int
    ) -> None:
        """Update the iterates by `count` Newton steps on the perturbed KKT conditions.

        The arrays are v, J, H and c, each with a leading axis for the programs. H must be positive
        definite.
        """
        n_programs, n_rows, n_variables = jacobians.shape
        # In the unknowns w = (z, t), all rows and bounds read offsets + A w <= 0.
        row_matrix = np.empty((n_programs, n_rows, n_variables + 1))
        row_matrix[:, :, :-1], row_matrix[:, :, -1] = jacobians, -self.t_coefficients
        offsets = np.hstack([values, self.lower, -self.upper])
        regularization = np.zeros(self.slacks.shape[1])
        regularization[:n_rows] = _DUAL_REGULARIZATION
        point = np.column_stack([self.z, self.t])
        for _ in range(count):
            slacks, duals = self.slacks, self.duals
            complementarity = (slacks * duals).mean(axis=1, keepdims=True)
            barrier = np.maximum(_CENTERING * complementarity, _MIN_BARRIER)
            # After a full step, the duals are base_duals + scaling * A step.
            scaling = 1 / (slacks / duals + regularization)
            residuals = offsets + _apply_constraint_matrix(row_matrix, point) + slacks
            base_duals = scaling * (residuals + barrier / duals)
            step = _solve_newton_system(
                row_matrix, hessians, linear_terms, point, scaling, base_duals
            )
            dual_step = base_duals + scaling * _apply_constraint_matrix(row_matrix, step) - duals
            slack_step = (barrier - slacks * dual_step) / duals - slacks
            primal_length = _compute_step_length(slacks, slack_step)
            point += primal_length * step
            self.slacks = slacks + primal_length * slack_step
            self.duals = duals + _compute_step_length(duals, dual_step) * dual_step
        self.z, self.t = point[:, :-1], point[:, -1]


def _apply_constraint_matrix(row_matrix: Floats, vectors: Floats) -> Floats:
    """Return A w, for the rows, the lower bounds and the upper bounds."""
    z = vectors[:, :-1]
    return np.hstack([(row_matrix @ vectors[:, :, None])[:, :, 0], -z, z])


def _solve_newton_system(
    row_matrix: Floats,
    hessians: Floats,
    linear_terms: Floats,
    point: Floats,
    scaling: Floats,
    base_duals: Floats,
) -> Floats:
    """Solve ``(H + A' diag(scaling) A) step = -(objective gradient + A' base_duals)``."""
    n_rows, n_variables = row_matrix.shape[1], hessians.shape[1]
    lower_bounds, upper_bounds = slice(n_rows, -n_variables), slice(-n_variables, None)
    transposed = row_matrix.transpose(0, 2, 1)
    matrix = (transposed * scaling[:, None, :n_rows]) @ row_matrix
    matrix[:, :-1, :-1] += hessians
    diagonal = np.einsum("pii->pi", matrix)  # A writable view.
    diagonal[:, :-1] += scaling[:, lower_bounds] + scaling[:, upper_bounds]
    diagonal *= 1 + _DIAGONAL_REGULARIZATION
    gradient = transposed @ base_duals[:, :n_rows, None]
    gradient[:, :-1] += hessians @ point[:, :-1, None]
    gradient[:, :-1, 0] += linear_terms + base_duals[:, upper_bounds] - base_duals[:, lower_bounds]
    gradient[:, -1] += 1
    return -np.linalg.solve(matrix, gradient)[:, :, 0]


def _compute_step_length(positive_values: Floats, step: Floats) -> Floats:
    """Return the largest length up to 1 that the fraction-to-the-boundary rule allows."""
    largest_decrease = (-step / positive_values).max(axis=1, keepdims=True)
    return _FRACTION_TO_BOUNDARY / np.maximum(largest_decrease, _FRACTION_TO_BOUNDARY)
