"""Explain a choice by the Lagrange multipliers that the model's gradients imply.

At an optimum, ``sum_j w_j grad f_j + sum_i m_i grad c_i = 0`` with ``m_i >= 0`` for the active
constraints c (the KKT conditions). Non-negative least squares gives m and, without prices, w.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import attrs
import numpy as np

from asktell_dmo.coupling.conflicts import Region
from asktell_dmo.coupling.local_model import LocalModel, fit_local_model
from asktell_dmo.kernel.state import State
from asktell_dmo.values.population import Point
from asktell_dmo.values.records import Floats, Ints

# These are distances in the unit box of the space.
ACTIVE_DISTANCE = 0.01
_TRUST_RADIUS = 0.5
_FEASIBILITY_TOLERANCE = 1e-8

_NORMALIZATION_WEIGHT = 1e3


@attrs.frozen
class Explanation:
    """Local estimates at a step's choice, with its discrete variables held fixed.

    Attributes
    ----------
    active_constraints : dict of str to float
        For each constraint that is active at the choice or at the model's nearby optimum,
        what relaxing it by one of its own units would save: in priced
        cost or, without prices, in the first objective. The names are those of the space,
        ``VARIABLE.lower``, ``VARIABLE.upper``, ``linear[ROW]`` and ``OBJECTIVE.limit``. For an
        equality, it is the saving if its target rose by one unit, and may be negative.
    trade_offs : dict of (str, str) to float
        For objectives ``(a, b)``, the change of b for each unit by which a rises along the front.
        It is 0, infinite or NaN at an end of the front.
    estimated : bool
        Always true: these values come from the model.
    """

    active_constraints: dict[str, float]
    trade_offs: dict[tuple[str, str], float]
    estimated: ClassVar[bool] = True


def explain_choice(state: State, point: Point) -> Explanation:
    """Raise `ModelError` if the algorithm has no model."""
    space, preference = state.space, state.kernel.preference
    model, count = fit_local_model(state, point), space.n_objectives
    region_names, matrix, b = Region.from_state(state).to_inequalities()
    region_gradients = matrix[:, model.indices].toarray() * model.scale
    region_slacks = b - matrix @ point.x
    names = [f"{name}.limit" for name in space.objectives]
    names += [*space.inequalities, *space.equalities, *space.equalities, *region_names]
    limits = np.concatenate([preference.upper_limits, np.zeros(len(space.constraints))])
    equalities = slice(len(limits) - space.n_equalities, None)

    def linearize_constraints(u: Floats) -> tuple[Floats, Floats]:
        """Return each constraint's slack and gradient. An equality is a pair of inequalities."""
        values, gradients = model.evaluate(u)
        slacks = [limits - values, values[equalities], region_slacks - region_gradients @ u]
        return np.concatenate(slacks), np.vstack(
            [gradients, -gradients[equalities], region_gradients]
        )

    def find_active(slacks: Floats, gradients: Floats) -> Ints:
        norms = np.linalg.norm(gradients, axis=1)
        return np.flatnonzero((norms > 0) & (slacks <= ACTIVE_DISTANCE * norms))

    u = np.zeros(len(model.indices))
    active_at_choice = find_active(*linearize_constraints(u))
    given_weights = np.ones(1) if preference.weights is None and count == 1 else preference.weights
    if given_weights is not None and model.hessians is not None and len(u):
        u = _find_optimum(model, given_weights, linearize_constraints)
    slacks, gradients = linearize_constraints(u)
    active, multipliers = find_active(slacks, gradients), np.zeros(len(names))
    weights, multipliers[active] = _solve_kkt_conditions(
        gradients[:count], given_weights, gradients[active], np.maximum(slacks[active], 0)
    )
    h_start = space.n_objectives + space.n_inequalities + space.n_equalities
    multipliers[h_start : h_start + space.n_equalities] *= -1
    with np.errstate(divide="ignore", invalid="ignore"):
        values = multipliers / (weights[0] if preference.weights is None else 1.0)
        rates = (weights + multipliers[: space.n_objectives]) * space.signs
        trade_offs = {
            (first, second): float(-rates[i] / rates[j])
            for i, first in enumerate(space.objectives)
            for j, second in enumerate(space.objectives)
            if i != j
        }
    active_constraints: dict[str, float] = {}
    for row in np.union1d(active, active_at_choice):
        active_constraints[names[row]] = active_constraints.get(names[row], 0) + float(values[row])
    return Explanation(active_constraints, trade_offs)


def _find_optimum(
    model: LocalModel,
    weights: Floats,
    linearize_constraints: Callable[[Floats], tuple[Floats, Floats]],
) -> Floats:
    """Return the local model's constrained optimum, or 0 if the solver fails.

    Where the cost is flat, a nearly optimal choice can be far from a constraint that binds there.
    """
    from scipy.optimize import minimize

    start, count = np.zeros(len(model.indices)), len(weights)
    slacks, gradients = linearize_constraints(start)
    norms = np.linalg.norm(gradients, axis=1)
    rows = np.flatnonzero(np.isfinite(slacks) & (norms > 0))
    cost_scale = np.linalg.norm(weights @ gradients[:count]) or 1.0

    def evaluate_cost(u: Floats) -> tuple[Any, ...]:
        values, gradients = model.evaluate(u)
        changes = (values - model.values)[:count], gradients[:count]
        return tuple(weights @ change / cost_scale for change in changes)

    constraint: Any = {
        "type": "ineq",
        "fun": lambda u: linearize_constraints(u)[0][rows] / norms[rows] + _FEASIBILITY_TOLERANCE,
        "jac": lambda u: -linearize_constraints(u)[1][rows] / norms[rows, None],
    }
    bounds = [(-_TRUST_RADIUS, _TRUST_RADIUS)] * len(start)
    result = minimize(
        evaluate_cost,
        start,
        method="SLSQP",
        jac=True,
        bounds=bounds,
        constraints=constraint,
        tol=1e-10,
    )
    return result.x if result.success else start


def _solve_kkt_conditions(
    f_gradients: Floats, weights: Floats | None, gradients: Floats, slacks: Floats
) -> tuple[Floats, Floats]:
    """Return the objectives' weights and the multipliers, given the active constraints."""
    from scipy.optimize import nnls

    objective_count, variable_count = f_gradients.shape
    if not variable_count:
        return np.full(objective_count, np.nan), np.zeros(0)
    if weights is not None:
        f_gradients = (weights @ f_gradients)[None]
    count, columns = len(f_gradients), np.vstack([f_gradients, gradients]).T
    norms = np.maximum(np.linalg.norm(columns, axis=0), np.finfo(float).tiny)
    # Complementary slackness, as a penalty: of parallel constraints, the nearest gets the weight.
    distances = np.concatenate([np.zeros(count), slacks]) / norms
    normalization = _NORMALIZATION_WEIGHT * (np.arange(len(norms)) < count)
    system = np.vstack([columns / norms, np.diag(distances), normalization])
    target = np.append(np.zeros(len(system) - 1), _NORMALIZATION_WEIGHT)
    solution = nnls(system, target, maxiter=30 * len(norms))[0] / norms
    if weights is None:
        return solution[:count], solution[count:]
    return weights, solution[1:] / solution[0]
