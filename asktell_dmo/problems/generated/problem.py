"""The outputs, motion and true front of a generated problem."""

from enum import IntEnum
from functools import cached_property, lru_cache

import attrs
import numpy as np

from asktell_dmo.numerics.dominance import is_nondominated, normalize_objectives
from asktell_dmo.numerics.subset_selection import sample_farthest_points
from asktell_dmo.problems.base import Problem
from asktell_dmo.problems.fronts.curves import sample_curve_front
from asktell_dmo.problems.generated.families import Family
from asktell_dmo.problems.generated.parameters import SIMPLEX_EDGE, Parameters
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space
from asktell_dmo.values.validation import require_integer

_MAX_CENTER_OFFSET = 0.17  # From the middle of the bounds, as a fraction of each range.
_BRIDGE_LENGTH = 64


class _Stream(IntEnum):
    """The spawn keys of a problem's independent random streams."""

    PARAMETERS = 0
    TRUE_CONTEXT = 1
    UNRELATED_CONTEXT = 2
    REGIME = 3
    NOISE = 4
    FRONT = 5
    BRIDGE_ENDS = 6
    BRIDGE_STEPS = 7


@attrs.frozen
class Generated(Problem):
    """One random instance of a family.

    Parameters
    ----------
    name : str
        The problem's label in tables and reports.
    family : Family
    seed : int
        Selects the instance. It must be >= 0.
    """

    family: Family
    seed: int = attrs.field(default=0, validator=require_integer())

    def _make_rng(self, stream: _Stream, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(stream, *key)))

    @cached_property
    def _parameters(self) -> Parameters:
        return Parameters.sample(self.family, self._make_rng(_Stream.PARAMETERS))

    @cached_property
    def space(self) -> Space:
        family, parameters = self.family, self._parameters
        return Space(
            parameters.lower,
            parameters.lower + parameters.width,
            family.n_objectives,
            family.inequalities,
            family.equalities,
            equality_tolerance=1e-3 * parameters.constraint_scales[family.inequalities :],
            noisy=family.noise > 0,
        )

    def context(self, k: int) -> Floats | None:
        if self.family.context == "none":
            return None
        is_true = self.family.context == "true"
        return self._sample_context(
            _Stream.TRUE_CONTEXT if is_true else _Stream.UNRELATED_CONTEXT, k
        )

    def _sample_context(self, stream: _Stream, k: int) -> Floats:
        return self._make_rng(stream, k).uniform(-1, 1, 2)

    def _compute_center(self, k: int) -> Floats:
        """Return the origin of the latent coordinates, in the unit box."""
        phases = self._parameters.phases
        match self.family.motion:
            case "drift":
                offsets = np.sin(self._parameters.drift_frequencies * k + phases).mean(axis=0) * 1.4
            case "walk":
                block, index = divmod(k, _BRIDGE_LENGTH)
                offsets = np.sin(phases[0] + _sample_brownian_bridge(self, block)[index])
            case "regimes":
                offsets = np.sin(phases[self._make_rng(_Stream.REGIME, k).integers(len(phases))])
            case "jumps":
                offsets = 0.7 * self._sample_context(_Stream.TRUE_CONTEXT, k) @ np.sin(phases[:2])
        return 0.5 + _MAX_CENTER_OFFSET * np.clip(offsets, -1, 1)

    def _compute_thresholds(self, k: int) -> Floats:
        """Return the value at which each constraint bounds its own distance coordinate."""
        family = self.family
        indices = np.arange(family.inequalities + family.equalities)
        is_inactive = (indices % 2 == 1) & (indices < family.inequalities)
        phases = self._parameters.phases[0, indices]
        return np.where(is_inactive, -0.15, 0.06) + 0.03 * np.sin(0.37 * k + phases)

    def _compute_objectives(self, position: Floats, distance: Floats, k: int) -> Floats:
        parameters, terrain = self._parameters, self.family.terrain
        penalties = distance**2
        if terrain == "kinked":
            penalties = penalties + 0.1 * np.abs(distance)
        elif terrain == "rugged":
            penalties = penalties + 0.01 * (1 - np.cos(2 * np.pi * distance / 0.15))
        to_vertices = ((position[:, None] - parameters.vertices) ** 2).sum(axis=2) / SIMPLEX_EDGE**2
        exponent = 1 + 2 * self.family.bend * np.sin(0.23 * k + parameters.phases[1, 0])
        f = to_vertices**exponent + penalties @ parameters.distance_weights + np.sin(0.31 * k)
        return f * parameters.objective_scales

    def exact(self, x: Floats, k: int) -> tuple[Floats, Floats, Floats]:
        family, parameters = self.family, self._parameters
        normalized_x = (x - parameters.lower) / parameters.width
        latent = (normalized_x - self._compute_center(k)) @ parameters.rotation
        position, distance = np.split(latent, [family.n_objectives - 1], axis=1)
        # Two shears, so that the warp is invertible and the front stays known.
        distance = distance - family.bend * parameters.compute_warp(position)
        position = position + family.bend * np.tanh(4 * distance[:, -1:])
        thresholds = self._compute_thresholds(k)
        constraints = (thresholds - distance[:, : len(thresholds)]) * parameters.constraint_scales
        g, h = np.split(constraints, [family.inequalities], axis=1)
        return self._compute_objectives(position, distance, k), g, h

    def _evaluate(self, x: Floats, k: int) -> tuple[Floats, Floats, Floats]:
        f, g, h = self.exact(x, k)
        if self.family.noise:
            # Seeded by the point's bits, so that the problem is stateless and runs are repeatable.
            keys = np.ascontiguousarray(x).view(np.uint32).tolist()
            generators = (self._make_rng(_Stream.NOISE, k, *key) for key in keys)
            noise = np.reshape([rng.standard_normal(f.shape[1]) for rng in generators], f.shape)
            f = f + self.family.noise * self._parameters.objective_scales * noise
        return f, g, h

    def _compute_front(self, k: int, size: int) -> Floats:
        parameters, thresholds = self._parameters, self._compute_thresholds(k)
        n_objectives, scales = self.family.n_objectives, parameters.objective_scales
        optimal_distance = np.zeros(len(parameters.distance_weights))
        optimal_distance[: len(thresholds)] = np.maximum(thresholds, 0)

        def evaluate_barycentric(weights: Floats) -> Floats:
            distance = np.tile(optimal_distance, (len(weights), 1))
            return self._compute_objectives(weights @ parameters.vertices, distance, k)

        if n_objectives == 2:
            return scales * sample_curve_front(
                lambda s: tuple((evaluate_barycentric(np.column_stack([s, 1 - s])) / scales).T),
                size,
            )
        interior = self._make_rng(_Stream.FRONT).dirichlet(np.full(n_objectives, 0.7), 7 * size)
        f = evaluate_barycentric(np.vstack([np.eye(n_objectives), interior]))
        f = f[is_nondominated(f)]
        return f[sample_farthest_points(normalize_objectives(f), size, range(n_objectives))]


@lru_cache(maxsize=64)
def _sample_brownian_bridge(problem: Generated, block: int) -> Floats:
    """Return one block of the random walk, shape (`_BRIDGE_LENGTH` + 1, n_variables).

    The ends are drawn independently, so any environment can be computed without the earlier ones.
    """
    n_variables, point_count = problem.family.n_variables, _BRIDGE_LENGTH + 1
    start, end = (
        problem._make_rng(_Stream.BRIDGE_ENDS, index).normal(0, 4, n_variables)
        for index in (block, block + 1)
    )
    steps = problem._make_rng(_Stream.BRIDGE_STEPS, block).normal(
        0, 0.8, (point_count, n_variables)
    )
    walk = steps.cumsum(axis=0)
    end_error = end - start - walk[-1] + walk[0]
    return start + walk - walk[0] + np.linspace(0, 1, point_count)[:, None] * end_error
