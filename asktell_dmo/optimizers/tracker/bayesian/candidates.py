"""Maximise the acquisition function: local search on the model's mean, then mutation."""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.distances import find_nearest
from asktell_dmo.optimizers.tracker.bayesian.acquisition import Acquisition
from asktell_dmo.optimizers.tracker.bayesian.predicted_front import PredictedFront
from asktell_dmo.optimizers.tracker.bayesian.repair import (
    is_valid,
    make_valid,
    restore_feasibility,
    round_points,
)
from asktell_dmo.optimizers.tracker.local_search import Subproblems, run_local_search
from asktell_dmo.surrogates.transforms import OutputTransform
from asktell_dmo.values.records import Floats
from asktell_dmo.values.scene import Scene

_BASE_START_COUNT, _STARTS_PER_CANDIDATE = 12, 2
_END_START_COUNT = 4
_FRONT_START_PROBABILITY = 0.3  # Between two points lies a good start only on a straight set.
_LOG10_TRUST_RADII = (-1.7, -0.2)
_LOG10_EXTENSION = (-1.0, 1.5)  # How far beyond an end of the front its reference point lies.
_EXPLORATION_PROBABILITY, _LOG10_EXPLORATION = 0.6, (-1.5, 0.3)  # Relative to the model's std.
_MAX_PERTURBATION_STD = 0.15
_TARGET_SLOPE = 1.0
_MUTANT_COUNT, _UNIFORM_COUNT, _MUTATION_ROUNDS = 40, 20, 2
_LOG10_MUTATION_STD = (-2.3, -0.4)


@attrs.frozen(eq=False)
class CandidateGenerator:
    """Generates valid points of the unit box, for a batch of `batch_size`."""

    acquisition: Acquisition
    front: PredictedFront
    scene: Scene
    batch_size: int
    rng: Generator

    def search_model(self, target_x: Floats) -> Floats:
        """Return local optima of the model. `target_x` are the points of the targets."""
        subproblems, is_integer = self._make_subproblems(target_x), self.scene.space.integer_mask
        x = self._solve_subproblems(subproblems)
        if is_integer.any():
            # Half are rounded optima of the relaxation, and half are neighbours of their starts.
            x = x + is_integer * self.rng.uniform(-0.3, 0.3, x.shape) / self.scene.space.width
            x[1::2] = self._step_integers(subproblems.start_x[1::2])
            x = round_points(x, self.scene)
            if not is_integer.all():
                x = self._solve_subproblems(
                    attrs.evolve(subproblems, start_x=x, fixed_mask=is_integer)
                )
        x = np.vstack([x, subproblems.start_x])
        return make_valid(x, self.acquisition.model, self.acquisition.failure_model, self.scene)

    def refine_candidates(self, x: Floats) -> Floats:
        """Return the best of `x`, of uniform points and of some rounds of their mutants."""
        uniform = round_points(self.rng.random((_UNIFORM_COUNT, x.shape[1])), self.scene)
        x = np.vstack([x, self._drop_invalid(uniform), self._mutate_points(self.front.x)])
        for _ in range(_MUTATION_ROUNDS):
            x = x[self.acquisition.rank_points(x)[: 6 + 4 * self.batch_size]]
            x = np.vstack([x, self._mutate_points(x[: 2 + self.batch_size])])
        return x

    def _make_subproblems(self, target_x: Floats) -> Subproblems:
        """Aim beyond the front's ends, at its most valuable gaps, and at the preferred point."""
        acquisition, front, rng = self.acquisition, self.front, self.rng
        count = _BASE_START_COUNT + _STARTS_PER_CANDIDATE * self.batch_size
        targets, objective_count = acquisition.targets, front.f.shape[1]
        gains = acquisition.compute_improvement(targets, np.full_like(targets, 0.01))
        order = np.argsort(-gains * np.sqrt(rng.random(len(gains))), kind="stable")
        start_x, references = (v[np.resize(order, count)] for v in (target_x, targets))
        is_moved = rng.random(count) < _FRONT_START_PROBABILITY
        start_x[is_moved] = front.x[find_nearest(references[is_moved], front.f)]
        ends = np.resize(rng.permutation(objective_count), _END_START_COUNT)
        extremes = front.f.argmin(axis=0)[ends]
        extensions = 10 ** rng.uniform(*_LOG10_EXTENSION, (len(ends), 1))
        start_x[: len(ends)] = front.x[extremes]
        references[: len(ends)] = front.f[extremes] + extensions * (
            1 - np.eye(objective_count)[ends]
        )
        exploration = front.typical_std * 10 ** rng.uniform(*_LOG10_EXPLORATION, count)
        subproblems = Subproblems(
            start_x,
            references,
            10 ** rng.uniform(*_LOG10_TRUST_RADII, count),
            exploration * (rng.random(count) < _EXPLORATION_PROBABILITY),
            max_perturbation_std=_MAX_PERTURBATION_STD,
        )
        return subproblems if acquisition.weights is None else self._add_preference(subproblems)

    def _add_preference(self, subproblems: Subproblems) -> Subproblems:
        """Make most searches minimise the priced sum, and some stop at the caller's limits."""
        weights, limits, f = self.acquisition.weights, self.acquisition.limits, self.front.f
        assert weights is not None
        excess = np.maximum(f - limits, 0).sum(axis=1)
        best = np.lexsort((f @ weights, excess))[0]
        start_x, references = subproblems.start_x.copy(), subproblems.reference_points.copy()
        is_priced = np.arange(len(start_x)) >= _END_START_COUNT
        start_x[is_priced], references[is_priced] = self.front.x[best], f[best]
        priced_weights = is_priced[:, None] * weights
        if (f[(f @ weights).argmin()] > limits).any():
            # The optimum is on a limit. A reference point there with the best values of the other
            # objectives gives a point of the front just inside it.
            references[_END_START_COUNT::2] = np.where(np.isfinite(limits), limits - 1e-4, f[best])
            priced_weights[_END_START_COUNT::2] = 0
        return attrs.evolve(
            subproblems, start_x=start_x, reference_points=references, weights=priced_weights
        )

    def _solve_subproblems(self, subproblems: Subproblems) -> Floats:
        model, normalization = self.acquisition.model, self.acquisition.normalization
        # The normalisation refers to the model's objectives, not to the problem's.
        is_objective = np.arange(len(model.group_indices)) < model.n_objectives
        transform = OutputTransform(
            np.where(is_objective, 0, model.output_transform.offset),
            np.where(is_objective, 1, model.output_transform.scale),
        )
        model = attrs.evolve(model, output_transform=transform)
        # The interior-point method converges in its few steps only for slopes of about 1.
        posterior = model.compute_posterior(
            subproblems.start_x - 0.5, np.arange(model.n_objectives)
        )
        slopes = np.linalg.norm(posterior.gradient, axis=2) / normalization.front_range
        factor = max(float(np.median(slopes)) / _TARGET_SLOPE, 1)
        normalization = attrs.evolve(normalization, front_range=factor * normalization.front_range)
        subproblems = attrs.evolve(
            subproblems,
            reference_points=subproblems.reference_points / factor,
            exploration_budgets=subproblems.exploration_budgets / factor,
        )
        return run_local_search(
            model, subproblems, normalization, self.scene, self.rng
        ).normalized_x

    def _mutate_points(self, parents: Floats) -> Floats:
        """Return Gaussian mutants of one or all variables, with steps of many sizes."""
        rng, (count, size) = self.rng, (_MUTANT_COUNT, parents.shape[1])
        x = parents[rng.integers(len(parents), size=count)]
        is_mutated = rng.random((count, size)) < rng.choice([1.5 / size, 1], (count, 1))
        steps = 10 ** rng.uniform(*_LOG10_MUTATION_STD, (count, 1)) * rng.standard_normal(x.shape)
        if self.scene.space.integers:
            x = self._step_integers(x)
        x = round_points(x + is_mutated * steps, self.scene)
        if self.scene.space.equalities:
            x = restore_feasibility(self.acquisition.model, x, self.scene)
        return self._drop_invalid(x)

    def _step_integers(self, x: Floats) -> Floats:
        """Move about one integer variable of each point to an adjacent value."""
        space, x = self.scene.space, round_points(x, self.scene)
        is_moved = space.integer_mask & (self.rng.random(x.shape) < 1.2 / len(space.integers))
        directions = self.rng.choice([-1.0, 1.0], x.shape)
        directions[x <= space.to_unit(self.scene.lower)] = 1
        directions[x >= space.to_unit(self.scene.upper)] = -1
        return x + is_moved * directions / space.width

    def _drop_invalid(self, x: Floats) -> Floats:
        return x if self.scene.linear is None else x[is_valid(x, self.scene)]
