"""The variation operators. Each returns candidates in unit-box coordinates, before clipping."""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.distances import split_into_blocks
from asktell_dmo.numerics.dominance import project_to_hyperplane
from asktell_dmo.numerics.learning.local_regression import predict_local_linear
from asktell_dmo.optimizers.tracker import acquisition
from asktell_dmo.optimizers.tracker.archive import SolutionArchive
from asktell_dmo.optimizers.tracker.local_search import Subproblems, run_local_search
from asktell_dmo.surrogates.interfaces import Surrogate
from asktell_dmo.values.records import Floats, Ints, Mask

TRUST_RADII = np.array([0.01, 0.06, 0.3])  # Of the three local-search operators.
_EXTRA_SUBPROBLEMS = 8
_INTERPOLATED_START_PROBABILITY = 0.3
_EXPLORATION_PROBABILITY = 0.3
_LOG10_EXPLORATION_BUDGET = (-3.5, -1.5)
_EXPLOITATION_BUDGET = 1e-5
_NOISE_BUDGET_FACTOR = 3.0
_EXCLUDED_VIOLATION = 1e300

_MAX_REGRESSION_POINTS = 1_000
_NEIGHBORS_PER_OBJECTIVE = 3

_DE_GLOBAL_DONOR_PROBABILITY = 0.3
_DE_SCALE_FACTOR_RANGE = (0.3, 1)
_DE_CROSSOVER_RATES = (0.3, 1)


def apply_local_search(
    surrogate: Surrogate,
    archive: SolutionArchive,
    radius_weights: Floats,
    count: int,
    oversampling: float,
    rng: Generator,
) -> tuple[Floats, Ints]:
    """Return `count` results of local searches on `surrogate`, and their indices in `TRUST_RADII`.

    About ``oversampling * count`` subproblems are solved, with radii drawn by `radius_weights`.
    All exploring searches are returned, and the acquisition function selects among the others.
    """
    size = int(oversampling * count) + _EXTRA_SUBPROBLEMS
    radius_indices = rng.choice(len(TRUST_RADII), size, p=radius_weights / radius_weights.sum())
    start_x, reference_points = acquisition.sample_reference_points_with_extremes(
        archive, size, rng
    )
    is_interpolated = rng.random(size) < _INTERPOLATED_START_PROBABILITY
    if is_interpolated.any():
        targets = np.clip(reference_points[is_interpolated], 0, 1)
        start_x[is_interpolated] = _predict_pareto_set(archive, targets)
    is_exploring = np.arange(size) < rng.binomial(count, _EXPLORATION_PROBABILITY)
    budgets = _sample_exploration_budgets(surrogate, archive, is_exploring, rng)
    trust_radii = TRUST_RADII[radius_indices] * 2 ** rng.uniform(-1, 1, size)

    subproblems = Subproblems(start_x, reference_points, trust_radii, budgets)
    ranking = archive.ranking
    result = run_local_search(surrogate, subproblems, ranking.normalization, archive.scene, rng)

    exploring = np.flatnonzero(is_exploring)
    violation = np.where(is_exploring, _EXCLUDED_VIOLATION, result.violation)
    exploiting = acquisition.select_batch(
        attrs.evolve(result, violation=violation), ranking, count - len(exploring)
    )
    selected = np.concatenate([exploring, exploiting])
    return result.normalized_x[selected], radius_indices[selected]


def interpolate_pareto_set(archive: SolutionArchive, count: int, rng: Generator) -> Floats:
    """Return the Pareto set's estimate at sampled reference points; averaging cancels scatter."""
    _, reference_points = acquisition.sample_reference_points(archive, count, rng)
    return _predict_pareto_set(archive, reference_points)


def apply_differential_evolution(archive: SolutionArchive, count: int, rng: Generator) -> Floats:
    """Return ``base + F (first - second)`` with binomial crossover, mostly among neighbours."""
    x = archive.normalized_x
    base, first, second = acquisition.sample_neighbors(archive, count, rng)
    is_global = rng.random(count) < _DE_GLOBAL_DONOR_PROBABILITY
    second = np.where(is_global, rng.integers(len(x), size=count), second)
    steps = rng.uniform(*_DE_SCALE_FACTOR_RANGE, (count, 1)) * (x[first] - x[second])
    crossover_mask = rng.random(steps.shape) < rng.choice(_DE_CROSSOVER_RATES, (count, 1))
    return x[base] + steps * crossover_mask


def apply_uniform_mutation(archive: SolutionArchive, count: int, rng: Generator) -> Floats:
    """Return parents with one variable resampled, which can recover a lost segment of the front.

    A variable's probability is the mean of the uniform one and its fraction of the variance.
    """
    scene, parents = archive.scene, archive.normalized_x[archive.parent_indices]
    n_variables = parents.shape[1]
    variances = parents.var(axis=0) + 1e-12
    probabilities = (variances / variances.sum() + 1 / n_variables) / 2
    is_mutated = rng.choice(n_variables, (count, 1), p=probabilities) == np.arange(n_variables)
    uniform_x = scene.space.to_unit(scene.uniform(count, rng))
    return np.where(is_mutated, uniform_x, rng.choice(parents, count))


def _sample_exploration_budgets(
    surrogate: Surrogate, archive: SolutionArchive, is_exploring: Mask, rng: Generator
) -> Floats:
    """Return the loss in normalised objectives that each search accepts for a random step."""
    budgets = 10 ** rng.uniform(*_LOG10_EXPLORATION_BUDGET, len(is_exploring))
    budgets = np.where(is_exploring, budgets, _EXPLOITATION_BUDGET)
    if archive.scene.space.noisy:  # A step is informative only if its effect exceeds the noise.
        front_range = archive.ranking.normalization.front_range
        scales = surrogate.output_transform.compute_objective_scales(front_range)
        normalized_noise = surrogate.noise_std[: len(scales)] * scales
        budgets += is_exploring * _NOISE_BUDGET_FACTOR * normalized_noise.mean()
    return budgets


def _predict_pareto_set(archive: SolutionArchive, reference_points: Floats) -> Floats:
    """Return an inverse model's x: local linear regression on the position along the front."""
    ranking = archive.ranking
    front = ranking.select_front_subset(_MAX_REGRESSION_POINTS)
    indices = np.concatenate([front, ranking.niche_elites])
    positions, x = (
        project_to_hyperplane(ranking.normalized_f[indices]),
        archive.normalized_x[indices],
    )
    n_objectives = reference_points.shape[1]
    neighbor_count = _NEIGHBORS_PER_OBJECTIVE * n_objectives
    entries_per_query = len(x) + neighbor_count * (x.shape[1] + n_objectives)
    blocks = split_into_blocks(project_to_hyperplane(reference_points), entries_per_query)
    return np.vstack([predict_local_linear(positions, x, b, neighbor_count) for b in blocks])
