"""Find a constrained front by a line search outwards from the unconstrained one.

Objectives of the form f = D u(s) + offset lie on rays, one for each position s, and the distance
D is at least 1. Where the constraints depend on f alone, the front consists of each ray's first
feasible point, unless that is dominated.
"""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from asktell_dmo.problems.fronts.curves import ParametricCurve, bisect_boundary, sample_curve_front
from asktell_dmo.values.records import Floats, Mask

# Feasible and infeasible bands alternate along a ray, so bisection alone would skip some.
_STEP_SIZE = 0.002
_STEP_OFFSETS = _STEP_SIZE * np.arange(1, 17)
_MAX_DISTANCE = 4.0
_BISECTION_COUNT = 24
# Without it, rounding would remove the isolated optima that lie exactly on a boundary.
_FEASIBILITY_TOLERANCE = 1e-12


def sample_ray_front(
    directions: ParametricCurve,
    offset: float,
    constraints: Callable[[Floats, Floats], Sequence[Floats]],
    size: int,
) -> Floats:
    """Sample the front of the rays along `directions`, whose components must be >= 0."""
    return sample_curve_front(
        _RaySearch(directions, offset, constraints), size, refinement_count=5, dominance_alpha=1e-6
    )


class _RaySearch:
    """A curve of each ray's first feasible point. Earlier rays warm-start the later searches."""

    def __init__(
        self,
        directions: ParametricCurve,
        offset: float,
        constraints: Callable[[Floats, Floats], Sequence[Floats]],
    ) -> None:
        self._directions, self._offset, self._constraints = directions, offset, constraints
        # The final distance of each search so far, sorted by parameter, between two sentinels.
        self._parameters = np.array([-np.inf, np.inf])
        self._final_distances = np.ones(2)
        # Feasible points minus the offset, as columns sorted by f1, with the running minimum of f2.
        self._attainment_surface = np.array([[-np.inf], [np.inf]])

    def __call__(self, parameters: Floats) -> Sequence[Floats]:
        rays = np.array(self._directions(parameters))
        found = self._is_feasible(rays)
        self._add_feasible_points(rays[:, found])
        starts_infeasible = ~found

        insert_indices = self._parameters.searchsorted(parameters)
        neighbor_distance = np.minimum(
            self._final_distances[insert_indices - 1], self._final_distances[insert_indices]
        )
        distance = np.where(found, 1.0, np.maximum(neighbor_distance - 4 * _STEP_SIZE, 1.0))
        # A warm start is valid only if it has not skipped into the feasible region.
        distance[self._is_feasible(distance * rays)] = 1.0

        (active,) = starts_infeasible.nonzero()
        while active.size:
            trial_distances = distance[active, None] + _STEP_OFFSETS
            feasible = self._is_feasible(trial_distances * rays[:, active, None])
            found[active] = became_feasible = feasible.any(axis=1)
            step_indices = np.where(became_feasible, feasible.argmax(axis=1), -1)
            distance[active] += _STEP_OFFSETS[step_indices]
            points = distance[active] * rays[:, active]
            self._add_feasible_points(points[:, became_feasible])
            # A ray that is dominated here is dominated at every greater distance.
            active = active[
                ~became_feasible & ~self._is_dominated(points) & (distance[active] < _MAX_DISTANCE)
            ]

        if (crosses := starts_infeasible & found).any():
            crossing_rays, feasible_distance = rays[:, crosses], distance[crosses]
            distance[crosses] = bisect_boundary(
                lambda middle: self._is_feasible(middle * crossing_rays),
                feasible_distance - _STEP_SIZE,
                feasible_distance,
                _BISECTION_COUNT,
            )
        self._parameters = np.insert(self._parameters, insert_indices, parameters)
        self._final_distances = np.insert(self._final_distances, insert_indices, distance)
        return tuple(np.where(found, distance * rays + self._offset, np.nan))

    def _is_feasible(self, points: Floats) -> Mask:
        f1, f2 = points + self._offset
        return reduce(np.maximum, self._constraints(f1, f2)) <= _FEASIBILITY_TOLERANCE

    def _add_feasible_points(self, points: Floats) -> None:
        if points.size:
            merged = np.hstack([self._attainment_surface, points])
            self._attainment_surface = merged[:, merged[0].argsort(kind="stable")]
            self._attainment_surface[1] = np.minimum.accumulate(self._attainment_surface[1])

    def _is_dominated(self, points: Floats) -> Mask:
        f1, f2 = self._attainment_surface
        return f2[f1.searchsorted(points[0], side="right") - 1] <= points[1]
