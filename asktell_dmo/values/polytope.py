"""Projection onto the points of a box that satisfy linear and integer constraints."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np

from asktell_dmo.values.errors import ArgumentError, ResourceError
from asktell_dmo.values.linear import LinearConstraints
from asktell_dmo.values.milp import MAX_NODES, MilpSolver
from asktell_dmo.values.records import Floats, Mask
from asktell_dmo.values.validation import make_argument_error

# Relative to the magnitude of a constraint's terms.
TOLERANCE = 1e-10
_MAX_MAGNITUDE = 1e305
# With the bounds as rows, the least-distance problem takes memory quadratic in the variables.
_MAX_DENSE_VARIABLES = 2_000
_MAX_CLIPPING_ROUNDS = 50
_NODES_PER_POINT = 200
# Tightens the solver's absolute feasibility tolerance on the constraints.
_MILP_ROW_SCALE = 1e4


@attrs.frozen(eq=False)
class Polytope:
    """The constraints ``A @ u <= b`` on normalised coordinates ``u = (x - lower) / width``."""

    lower: Floats
    width: Floats
    integer_mask: Mask
    A: Floats
    b: Floats
    # Whether to try a second rounding before a MILP, which on/off switches would often need.
    has_switches: bool = False

    @classmethod
    def from_constraints(
        cls,
        linear: LinearConstraints,
        lower: Floats,
        upper: Floats,
        integer_mask: Mask,
        has_switches: bool = False,
    ) -> Polytope:
        matrix, limits = linear.to_inequalities()
        with np.errstate(over="ignore"):
            magnitudes = np.abs(matrix) @ np.maximum(np.abs(lower), np.abs(upper))
            if np.any(magnitudes > _MAX_MAGNITUDE):
                raise make_argument_error(
                    "linear", f"terms that sum to at most {_MAX_MAGNITUDE}", linear.A
                )
            magnitudes = np.where(magnitudes > 0, magnitudes, 1.0)
            # |A @ u| <= 2 in the box, so clipping b to [-4, 4] changes no constraint.
            b = np.clip((limits - matrix @ lower) / magnitudes, -4, 4)
        width = upper - lower
        return cls(
            lower, width, integer_mask, matrix * width / magnitudes[:, None], b, has_switches
        )

    def check_nonempty(self) -> None:
        """Raise `ArgumentError` if no point exists, or `ResourceError` if none was found."""
        _ = self._central_point

    def contains(self, x: Floats, tolerance: float | Floats = TOLERANCE) -> Mask:
        """Return a mask of the rows of `x` with ``A @ u <= b + tolerance``."""
        return self._is_feasible(self._normalize(x), tolerance)

    def propagate_error(self, x_error: Floats) -> Floats:
        """Return the largest change of ``A @ u`` if each variable changes by up to `x_error`."""
        return x_error / np.where(self.width > 0, self.width, np.inf) @ np.abs(self.A).T

    def project(self, x: Floats) -> Floats:
        """Move each infeasible row of `x`, which must be in the box, to a nearest feasible point.

        Where the solver finds none within its budget, the central point is used.
        """
        x, solver = x.copy(), MilpSolver(MAX_NODES + _NODES_PER_POINT * len(x))
        for row in np.flatnonzero(~self.contains(x)):
            u = self._find_nearest(self._normalize(x[row]), solver)
            x[row] = self.lower + self.width * (self._central_point if u is None else u)
        return x

    @cached_property
    def _central_point(self) -> Floats:
        solver = MilpSolver(MAX_NODES)
        u = self._find_nearest(np.full(len(self.lower), 0.5), solver)
        if u is not None:
            return u
        if solver.remaining_nodes <= 0:
            raise ResourceError(
                "linear: the mixed-integer solver found no feasible point within its limit of "
                f"{MAX_NODES:,} nodes; relax the equalities on integer variables, or return them "
                "from the simulator as constraints"
            )
        raise ArgumentError(
            "linear: expected constraints that some point within the bounds satisfies, "
            "got an empty region"
        )

    def _normalize(self, x: Floats) -> Floats:
        return (x - self.lower) / np.where(self.width > 0, self.width, 1.0)

    def _is_feasible(self, u: Floats, tolerance: float | Floats = TOLERANCE) -> Any:
        return np.all(u @ self.A.T <= self.b + tolerance, axis=-1)

    def _find_nearest(self, u: Floats, solver: MilpSolver) -> Floats | None:
        """Round the continuous projection, and solve a MILP only if that is infeasible."""
        free = self.width > 0
        continuous = free & ~self.integer_mask
        nearest = relaxed = self._project_l2(u, free)
        if relaxed is not None and self.integer_mask.any():
            nearest = self._project_l2(self._round_integers(relaxed), continuous)
            if nearest is None and self.has_switches:
                # Round each integer onwards, in the direction in which the relaxation moved it.
                steps = 0.49 * np.sign(relaxed - u) * self.integer_mask / np.maximum(self.width, 1)
                nearest = self._project_l2(self._round_integers(relaxed + steps), continuous)
        if nearest is None and (nearest := self._project_l1(u, solver)) is not None:
            nearest = self._project_l2(self._round_integers(nearest), continuous)
        return nearest

    def _round_integers(self, u: Floats) -> Floats:
        rounded = self._normalize(np.rint(self.lower + self.width * u))
        return np.where(self.integer_mask, rounded, u)

    def _project_l2(self, u: Floats, free: Mask) -> Floats | None:
        """Return the Euclidean projection that changes only the `free` variables, if one exists."""
        if self._is_feasible(u):
            return u
        free_count = int(free.sum())
        if free_count > _MAX_DENSE_VARIABLES:
            return self._project_by_clipping(u, free)
        step = _solve_least_distance(
            np.vstack([self.A[:, free], np.eye(free_count), -np.eye(free_count)]),
            np.concatenate([self._compute_slack(u), 1 - u[free], u[free]]),
        )
        if step is None:
            return None
        projected = u.copy()
        projected[free] = np.clip(u[free] + step, 0, 1)
        return projected if self._is_feasible(projected, TOLERANCE / 2) else None

    def _project_by_clipping(self, u: Floats, free: Mask) -> Floats | None:
        """Project without the bounds, fix the variables that leave the box, and repeat.

        This takes memory linear in the variables. It is exact for a single constraint.
        """
        u = u.copy()
        for _ in range(_MAX_CLIPPING_ROUNDS):
            step = _solve_least_distance(self.A[:, free], self._compute_slack(u))
            if step is None:
                break
            u[free] += step
            free = free & (u >= 0) & (u <= 1)
            u = u.clip(0, 1)
            if self._is_feasible(u, TOLERANCE / 2):
                return u
        return None

    def _compute_slack(self, u: Floats) -> Floats:
        # Without a margin, rounding could make the two sides of an equality contradict each other.
        return self.b + TOLERANCE / 100 - self.A @ u

    def _project_l1(self, u: Floats, solver: MilpSolver) -> Floats | None:
        """Minimise ``sum(d)`` over feasible points ``v`` with ``-d <= v - u <= d``, as a MILP."""
        from scipy import sparse
        from scipy.optimize import Bounds, LinearConstraint

        # The MILP's integer variables are offsets from `lower`; the others stay normalised.
        upper = np.where(self.integer_mask, self.width, 1.0)
        size, scale = len(u), 1 / np.maximum(upper, 1.0)
        to_u, identity = sparse.diags_array(scale), sparse.eye_array(size)
        constraints = sparse.csr_array(_MILP_ROW_SCALE * self.A * scale)
        matrix = sparse.block_array([[constraints, None], [to_u, -identity], [-to_u, -identity]])
        solution = solver.solve(
            np.repeat([0.0, 1.0], size),
            integrality=np.concatenate([self.integer_mask, np.zeros(size)]),
            bounds=Bounds(0, np.concatenate([upper, np.ones(size)])),
            constraints=LinearConstraint(
                matrix, ub=np.concatenate([_MILP_ROW_SCALE * self.b, u, -u])
            ),
        )
        return None if solution is None else np.clip(solution[:size] * scale, 0, 1)


def _solve_least_distance(matrix: Floats, slack: Floats) -> Floats | None:
    """Return the shortest step with ``matrix @ step <= slack``, or None if there is none.

    This is Lawson and Hanson's least-distance programming, by non-negative least squares.
    """
    from scipy.optimize import nnls

    norms = np.maximum(np.linalg.norm(matrix, axis=1), 1e-6)
    system = -np.vstack([matrix.T, slack]) / norms
    target = np.append(np.zeros(matrix.shape[1]), 1.0)
    try:
        residual = system @ nnls(system, target, maxiter=10 * len(slack))[0] - target
    except RuntimeError:  # The iteration limit was reached.
        return None
    return None if residual[-1] > -1e-9 else -residual[:-1] / residual[-1]
