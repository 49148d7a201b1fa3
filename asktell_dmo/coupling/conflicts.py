"""Find the least-violating point when bounds and linear constraints leave no valid one.

Constraints are named ``VARIABLE.lower``, ``VARIABLE.upper`` and ``linear[ROW]``. The method is
lexicographic elastic programming (Chinneck, Feasibility and Infeasibility in Optimization, 2008).
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from asktell_dmo.kernel.state import State
from asktell_dmo.values.domain import Domain
from asktell_dmo.values.errors import ResourceError, format_list, make_unknown_name_error
from asktell_dmo.values.linear import LinearConstraints, check_linear
from asktell_dmo.values.milp import MAX_NODES, MilpSolver
from asktell_dmo.values.population import Point
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space
from asktell_dmo.values.tables import update_vector
from asktell_dmo.values.validation import check_number, check_vector, make_argument_error

# Both are relative to the range of a constraint's left-hand side within the space.
_MIN_VIOLATION = 1e-11
_BINDING_TOLERANCE = 1e-6
# Tightens the solver's absolute feasibility tolerance.
_ROW_SCALE = 1e3


@attrs.frozen(eq=False)
class Region:
    """Bounds and linear constraints as the caller gave them, which may leave no point."""

    space: Space
    lower: Floats
    upper: Floats
    linear: LinearConstraints | None

    @classmethod
    def from_state(cls, state: State) -> Region:
        return cls(state.space, state.lower, state.upper, state.linear)

    def apply_change(self, change: Mapping[str, Any]) -> Region:
        """Return the region after the `lower`, `upper` and `linear` of `change`."""
        space, updates = self.space, dict[str, Any]()
        for name in ("lower", "upper"):
            if (value := change.get(name)) is not None:
                current, labels = getattr(self, name), space.columns.labels
                vector = update_vector(name, value, space.variables, current, labels)
                updates[name] = check_vector(name, vector, space.n_variables)
        if change.get("linear") is not None:
            updates["linear"] = check_linear(change["linear"], space.variables)
        return attrs.evolve(self, **updates) if updates else self

    def to_arguments(self) -> dict[str, Any]:
        """Return the region as arguments of `notify_change`, in JSON values."""
        linear = [] if self.linear is None else [a.tolist() for a in attrs.astuple(self.linear)]
        return {"lower": self.lower.tolist(), "upper": self.upper.tolist(), "linear": linear}

    def find_cut_bounds(self) -> dict[str, tuple[float, float]]:
        """Return the requested value and the space's, for each finite bound beyond the space's."""
        space, cut_bounds = self.space, {}
        for side, sign in (("lower", -1), ("upper", 1)):
            requested, limits = getattr(self, side), getattr(space, side)
            for index in np.flatnonzero((sign * requested > sign * limits) & ~np.isinf(requested)):
                values = (float(requested[index]), float(limits[index]))
                cut_bounds[f"{space.variables[index]}.{side}"] = values
        return cut_bounds

    def to_inequalities(self) -> tuple[list[str], Any, Floats]:
        """Return the names, sparse `A` and `b` of ``A @ x <= b``, cut to the space's bounds."""
        from scipy import sparse

        space, identity = self.space, sparse.eye_array(self.space.n_variables)
        names = [f"{name}.{side}" for side in ("lower", "upper") for name in space.variables]
        blocks = [-identity, identity]
        limits = [-np.maximum(self.lower, space.lower), np.minimum(self.upper, space.upper)]
        if self.linear is not None:
            names += [f"linear[{row}]" for row in range(len(self.linear.A))] * 2
            blocks += [sparse.csr_array(-self.linear.A), sparse.csr_array(self.linear.A)]
            limits += [-self.linear.lb, self.linear.ub]
        b = np.concatenate(limits)
        rows = np.flatnonzero(np.isfinite(b))
        return [names[row] for row in rows], sparse.vstack(blocks, format="csr")[rows], b[rows]


@attrs.frozen(eq=False)
class Conflict:
    """Bounds and linear constraints that no point satisfies together.

    Attributes
    ----------
    x : ndarray, shape (n_variables,)
        The least-violating point within the space's bounds. It was not evaluated.
    violations : dict of str to float
        The amount by which `x` violates each constraint that is given up, in its own units.
    binding : tuple of str
        The constraints that `x` just satisfies, and that oppose a violated one.
    """

    x: Floats
    violations: dict[str, float]
    binding: tuple[str, ...]

    def __str__(self) -> str:
        amounts = (f"{name} by {amount:.6g}" for name, amount in self.violations.items())
        return (
            "no point satisfies the bounds and linear constraints. The least-violating one "
            f"violates {format_list(amounts, 30)}, in conflict with "
            f"{format_list(self.binding, 30) or 'the values that the variables can take'}"
        )


def check_priorities(priorities: Any, space: Space) -> dict[str, float]:
    if priorities is None:
        return {}
    if not isinstance(priorities, Mapping):
        raise make_argument_error("priorities", "a mapping from names to numbers", priorities)
    names = dict.fromkeys(space.constraints)
    names |= {f"{name}.{side}": None for name in space.variables for side in ("lower", "upper")}
    for name in priorities:
        if name not in names and not re.fullmatch(r"linear\[(0|[1-9]\d*)\]", str(name)):
            raise make_unknown_name_error("priorities", name, [*names, "linear[0]"])
    return {name: check_number(f"priorities[{name!r}]", v) for name, v in priorities.items()}


def find_conflict(region: Region, priorities: Mapping[str, float], near: Floats) -> Conflict | None:
    """Return the conflict, or None if `region` has a point. Ties go to the point nearest `near`."""
    space = region.space
    domain = Domain(space, space.lower, space.upper, region.linear)
    scene = attrs.evolve(domain.make_scene(1, 0, 0.0, np.empty(0)), linear=None)
    names, matrix, b = region.to_inequalities()
    scale = abs(matrix) @ space.width
    scale = np.where(scale > 0, scale, 1.0)
    # A bound is a capacity or a ramp limit, so by default it is given up last.
    levels = [priorities.get(name, 0.0 if name.endswith("]") else math.inf) for name in names]
    x = _minimize_violations(space, matrix, b, scale, np.array(levels), near)
    x = domain.decode_points(domain.repair_points(x[None], scene))[0]
    excess = matrix @ x - b
    is_violated = excess > _MIN_VIOLATION * scale
    if not is_violated.any():
        return None
    is_opposed = (matrix @ matrix[np.flatnonzero(is_violated)].T < 0).sum(axis=1) > 0
    is_binding = is_opposed & ~is_violated & (excess >= -_BINDING_TOLERANCE * scale)
    violations = {names[row]: float(excess[row]) for row in np.flatnonzero(is_violated)}
    return Conflict(x, violations, tuple(names[row] for row in np.flatnonzero(is_binding)))


def _minimize_violations(
    space: Space, matrix: Any, b: Floats, scale: Floats, levels: Floats, near: Floats
) -> Floats:
    """Minimise the slacks s in ``A @ x - scale * s <= b``, from the highest level to the lowest.

    Each stage bounds its slacks for the later ones. The last minimises the L1 distance to `near`.
    """
    from scipy import sparse
    from scipy.optimize import Bounds, LinearConstraint

    size, identity = space.n_variables, sparse.eye_array(space.n_variables)
    matrix, b = sparse.vstack([matrix, identity, -identity]), np.concatenate([b, near, -near])
    scale = np.concatenate([scale, space.width, space.width]) / _ROW_SCALE
    levels = np.concatenate([levels, np.full(2 * size, -math.inf)])
    rows = sparse.hstack([sparse.diags_array(1 / scale) @ matrix, -sparse.eye_array(len(b))])
    lower = np.concatenate([space.lower, np.zeros(len(b))])
    upper = np.concatenate([space.upper, np.full(len(b), np.inf)])
    integrality = np.concatenate([space.integer_mask, np.zeros(len(b))])
    for index, variable in enumerate(space.types):
        if getattr(variable, "semicontinuous", False):
            integrality[index], lower[index] = 2, getattr(variable, "lower", 0.0)
    constraints, solution = [LinearConstraint(rows, ub=b / scale)], None
    for level in np.unique(levels)[::-1]:
        cost = np.concatenate([np.zeros(size), levels == level])
        result = MilpSolver(MAX_NODES, relative_gap=0.0).solve(
            cost, integrality=integrality, bounds=Bounds(lower, upper), constraints=constraints
        )
        if result is not None:
            solution = result
            constraints.append(LinearConstraint(cost, ub=cost @ result))
    if solution is None:
        raise ResourceError("the solver found no least-violating point within its node limit")
    return solution[:size]


def select_least_violating(
    points: Sequence[Point], space: Space, priorities: Mapping[str, float]
) -> Point:
    """Return the point with the least violation at the highest priority, then at the next."""
    g, h = np.array([point.g for point in points]), np.array([point.h for point in points])
    violations = space.compute_constraint_violations(g, h)
    violations = violations / np.maximum(violations.max(axis=0), np.finfo(float).tiny)
    levels = np.array([priorities.get(name, 0.0) for name in space.constraints])
    totals = [violations[:, levels == level].sum(axis=1) for level in np.unique(levels)]
    return points[int(np.lexsort(totals)[0])]
