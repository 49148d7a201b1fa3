"""Select one of the non-dominated solutions, by prices, limits and a previous solution."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from asktell_dmo.kernel.penalties import is_penalty_free
from asktell_dmo.numerics.dominance import normalize_objectives
from asktell_dmo.values.errors import NoFeasibleSolution, format_list
from asktell_dmo.values.population import Point, Population
from asktell_dmo.values.preference import Preference
from asktell_dmo.values.records import Floats, Mask
from asktell_dmo.values.space import Space
from asktell_dmo.values.validation import (
    check_floats,
    make_argument_error,
    resolve_indices,
)

# `near` breaks ties between scores that differ by at most this fraction of the score's scale.
TIE_TOLERANCE = 0.0025
# Stricter than for the compromise: a false outlier only narrows the tolerance.
_TIE_GAP_RATIO = 10.0
_PENALIZED_SCORE = 2.0  # Compromise scores are otherwise at most 1.


@attrs.frozen(eq=False)
class ChoiceRule:
    """The validated arguments of `State.choose`, for minimised objectives and the unit box."""

    space: Space
    preference: Preference
    previous_x: Floats | None

    @classmethod
    def from_arguments(
        cls, space: Space, default: Preference, prices: Any, limits: Any, near: Any
    ) -> ChoiceRule:
        """Validate the arguments. Where `prices` or `limits` is None, that of `default` applies."""
        preference = Preference(
            default.weights if prices is None else _check_prices(prices, space),
            default.upper_limits if limits is None else _check_limits(limits, space),
        )
        return cls(space, preference, None if near is None else _check_near(near, space))

    def select_solution(self, solutions: Population) -> Point:
        """Return the best of one or more non-dominated `solutions`, in the caller's signs."""
        f = solutions.f * self.space.signs
        (eligible,) = self._apply_limits(f).nonzero()
        with np.errstate(over="ignore"):
            scores, scale = (
                _score_compromise(f)
                if self.preference.weights is None
                else _score_prices(f, self.preference.weights)
            )
            scores = scores[eligible]
            if self.previous_x is not None:
                eligible = eligible[scores <= scores.min() + TIE_TOLERANCE * scale]
                offsets = _normalize_points(solutions.x[eligible], self.space) - self.previous_x
                scores = np.linalg.norm(offsets, axis=1)
        return solutions[int(eligible[scores.argmin()])]

    def _apply_limits(self, f: Floats) -> Mask:
        is_eligible: Mask = np.all(f <= self.preference.upper_limits, axis=1)
        if is_eligible.any():
            return is_eligible
        space = self.space
        conditions = [
            f"{name} {'<=' if sign > 0 else '>='} {sign * limit:g} (best: {sign * best:g})"
            for name, sign, limit, best in zip(
                space.objectives,
                space.signs,
                self.preference.upper_limits,
                f.min(axis=0),
                strict=True,
            )
            if limit < np.inf
        ]
        raise NoFeasibleSolution(f"limits: no feasible solution has {' and '.join(conditions)}")


def make_empty_front_error(least_violating: Point | None, space: Space) -> NoFeasibleSolution:
    """Return the error that explains why there is nothing to choose."""
    if least_violating is None:
        return NoFeasibleSolution(
            "the front is empty: this environment has no successful result yet"
        )
    g, h = least_violating.g[None], least_violating.h[None]
    violations = space.compute_constraint_violations(g, h)[0]
    if not violations.any():
        return NoFeasibleSolution(
            "the front is empty: under noise, no solution is feasible with probability "
            f"{space.feasibility_probability:g}, although the estimate of id {least_violating.id} "
            "is feasible. Evaluate more points, or lower the space's feasibility_probability"
        )
    details = [f"{space.constraints[i]} by {violations[i]:.3g}" for i in np.flatnonzero(violations)]
    return NoFeasibleSolution(
        "the front is empty: no solution is feasible. The least-violating one, "
        f"id {least_violating.id}, violates {format_list(details, 30)}"
    )


def _score_compromise(f: Floats) -> tuple[Floats, float]:
    """Return the Chebyshev distances to the ideal point after normalisation, and their scale."""
    is_regular = is_penalty_free(f)
    scores = normalize_objectives(f, f[is_regular]).max(axis=1)
    return np.where(is_regular, scores, _PENALIZED_SCORE), 1.0


def _score_prices(f: Floats, weights: Floats) -> tuple[Floats, float]:
    """Return the weighted sums, and the weighted sum of the objectives' ranges as their scale."""
    f, weights = f[:, weights > 0], weights[weights > 0]
    regular_f = f[is_penalty_free(f, _TIE_GAP_RATIO)]
    scores = ((f - f.min(axis=0)) * weights).sum(axis=1)
    return scores, float(np.ptp(regular_f, axis=0) @ weights)


def _check_per_objective(argument: str, value: Any, space: Space, default: float) -> Floats:
    if isinstance(value, Mapping):
        given = {resolve_indices(argument, key, space.objectives): v for key, v in value.items()}
        value = [given.get((index,), default) for index in range(space.n_objectives)]
    if isinstance(value, list | tuple):
        value = [default if entry is None else entry for entry in value]
    values = np.atleast_1d(check_floats(argument, value))
    if values.shape != (space.n_objectives,) or np.isnan(values).any():
        raise make_argument_error(
            argument, f"a number for each of {format_list(space.objectives)}", value
        )
    return values


def _check_prices(prices: Any, space: Space) -> Floats:
    values = _check_per_objective("prices", prices, space, 0.0)
    if not np.isfinite(values).all() or not values.any() or (values[space.signs > 0] < 0).any():
        expected = "finite prices, not all 0, and none negative on a minimised objective"
        raise make_argument_error("prices", expected, prices)
    return np.abs(values)


def _check_limits(limits: Any, space: Space) -> Floats:
    values = _check_per_objective("limits", limits, space, np.inf)
    return np.where(np.isinf(values), np.inf, values * space.signs)


def _check_near(near: Any, space: Space) -> Floats:
    x = space.parse_points(near.x if isinstance(near, Point) else near, "near", 1)
    if not np.isfinite(x).all():
        raise make_argument_error("near", "a point with finite variables", near)
    with np.errstate(over="ignore"):
        return np.clip(_normalize_points(x, space), -1e6, 1e6)


def _normalize_points(x: Floats, space: Space) -> Floats:
    """Return points in the unit box of the search, where all labels are equally far apart."""
    z = space.encode_points(x.clip(space.lower, space.upper)) if space.types else x
    return space.search_space.to_unit(z)
