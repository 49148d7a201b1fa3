"""Reference points for the local search, and greedy batch selection among its results.

Reference points and distances are in normalised objectives.
"""

import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.distances import compute_squared_distances, split_into_blocks
from asktell_dmo.numerics.dominance import project_to_hyperplane
from asktell_dmo.optimizers.tracker.archive import SolutionArchive
from asktell_dmo.optimizers.tracker.local_search import LocalSearchResult
from asktell_dmo.optimizers.tracker.ranking import Ranking
from asktell_dmo.values.records import Floats, Ints

_REFERENCE_OVERSAMPLING = 4
_LINE_WEIGHT_RANGE = (-0.3, 0.6)  # A negative weight extrapolates, away from the neighbour.
_MIN_GAP_COORDINATE, _MAX_GAP_COORDINATE = -0.05, 1.2
_GAP_PROBABILITY = 0.6
_LINE_START_PROBABILITY = 0.7

_EXTREME_POINTS_PER_POPULATION = 5
_EXTREME_PROBABILITY_BOUNDS = (0.1, 0.4)
_LOG10_EXTREME_AUGMENTATION = (-4, -1)
_LOG10_EXTREME_RELAXATION = (-1.5, 0.5)

_MAX_PREDICTED_VALUE = 1e3
# A non-dominated point's value is at most _BASE_VALUE + _IMPROVEMENT_WEIGHT * |epsilon|.
_BASE_VALUE, _IMPROVEMENT_WEIGHT = 0.03, 30
_NICHE_PROGRESS_WEIGHT, _NICHE_DISCOUNT = 10, 0.5
_VIOLATION_TOLERANCE = 1e-4
_INFEASIBLE_VALUE = -1e4


def sample_neighbors(
    archive: SolutionArchive, count: int, rng: Generator
) -> tuple[Ints, Ints, Ints]:
    """Return the indices of `count` parents, and of two mates for each.

    A mate's rank by distance along the front is log-uniform, so it is usually a close neighbour.
    """
    parents = archive.parent_indices
    parent_f = archive.ranking.normalized_f[parents]
    neighbor_order = _compute_lateral_distances(parent_f, parent_f).argsort(axis=1)
    bases = rng.integers(len(parents), size=count)
    ranks = np.minimum((len(parents) ** rng.random((2, count))).astype(int), len(parents) - 1)
    first_mates, second_mates = parents[neighbor_order[bases, ranks]]
    return parents[bases], first_mates, second_mates


def sample_reference_points(
    archive: SolutionArchive, count: int, rng: Generator
) -> tuple[Floats, Floats]:
    """Return `count` starting points in the unit box, and a reference point for each.

    Reference points lie on lines through neighbouring parents, preferably in gaps of the front.
    """
    x, f = archive.normalized_x, archive.ranking.normalized_f
    bases, mates, _ = sample_neighbors(archive, _REFERENCE_OVERSAMPLING * count, rng)
    weights = rng.uniform(*_LINE_WEIGHT_RANGE, (len(bases), 1))
    points = f[bases] + weights * (f[mates] - f[bases])
    gaps = _compute_front_gaps(points, archive.ranking)
    is_in_range = np.all((points > _MIN_GAP_COORDINATE) & (points < _MAX_GAP_COORDINATE), axis=1)
    by_gap = np.argsort(-gaps * is_in_range * rng.random(len(gaps)))[:count]
    selected = np.where(rng.random(count) < _GAP_PROBABILITY, by_gap, np.arange(count))
    # A point on the line is a good start only where the Pareto set is straight.
    weights = weights[selected] * (rng.random((count, 1)) < _LINE_START_PROBABILITY)
    return x[bases[selected]] * (1 - weights) + weights * x[mates[selected]], points[selected]


def sample_reference_points_with_extremes(
    archive: SolutionArchive, count: int, rng: Generator
) -> tuple[Floats, Floats]:
    """Return `sample_reference_points`, with some pairs replaced to extend the front's extremes."""
    start_x, points = sample_reference_points(archive, count, rng)
    parent_f = archive.ranking.normalized_f[archive.parent_indices]
    n_objectives = parent_f.shape[1]
    # A small population has few offspring with which to extend the front, so it uses more of them.
    probability = _EXTREME_POINTS_PER_POPULATION / archive.scene.size
    probability = max(np.clip(probability, *_EXTREME_PROBABILITY_BOUNDS), 1 / count)
    replaced = np.flatnonzero(rng.random(count) < probability)
    column_shape = (len(replaced), 1)
    # Minimise one objective or, for the corners of a higher-dimensional front, all but one.
    minimized = np.eye(n_objectives)[rng.integers(n_objectives, size=len(replaced))]
    if n_objectives > 2:
        minimized = np.where(rng.random(column_shape) < 0.5, minimized, 1 - minimized)
    weights = minimized + 10 ** rng.uniform(*_LOG10_EXTREME_AUGMENTATION, column_shape)
    extremes = (weights @ parent_f.T).argmin(axis=1)
    relaxations = 10 ** rng.uniform(*_LOG10_EXTREME_RELAXATION, column_shape)
    start_x[replaced] = archive.normalized_x[archive.parent_indices[extremes]]
    points[replaced] = parent_f[extremes] + (1 - minimized) * relaxations
    return start_x, points


def select_batch(result: LocalSearchResult, ranking: Ranking, count: int) -> Ints:
    """Return the indices of `count` results, selected greedily by acquisition value.

    Each selection caps the other values at their distance from it, which diversifies the batch.
    """
    predicted_f = np.clip(result.normalized_f, -_MAX_PREDICTED_VALUE, _MAX_PREDICTED_VALUE)
    values = _compute_acquisition_values(predicted_f, result.violation, ranking)
    distances = np.sqrt(compute_squared_distances(predicted_f, predicted_f))
    selected = np.empty(count, dtype=np.int64)
    for position in range(count):
        selected[position] = best = values.argmax()
        np.minimum(values, distances[best], out=values)
        values[best] = -np.inf
    return selected


def _compute_acquisition_values(predicted_f: Floats, violation: Floats, ranking: Ranking) -> Floats:
    """Return each point's predicted contribution to the front.

    A non-dominated point scores its distance from the front, capped by its epsilon improvement.
    A dominated point scores minus its epsilon, unless it improves on the nearest niche elite.
    An infeasible point scores below all others.
    """
    epsilons = ranking.compute_additive_epsilon(predicted_f)
    distances = np.sqrt(compute_squared_distances(predicted_f, ranking.reference_front).min(axis=1))
    improvements = np.minimum(distances, _BASE_VALUE - _IMPROVEMENT_WEIGHT * epsilons)
    values = np.where(epsilons < 0, improvements, -epsilons)
    if len(ranking.niche_elites):
        elite_f = ranking.normalized_f[ranking.niche_elites]
        nearest = _compute_lateral_distances(predicted_f, elite_f).argmin(axis=1)
        progress = (elite_f[nearest] - predicted_f).min(axis=1)
        gaps = _compute_front_gaps(predicted_f, ranking)
        niche_values = _NICHE_DISCOUNT * np.minimum(gaps, _NICHE_PROGRESS_WEIGHT * progress)
        values = np.where((epsilons >= 0) & (progress > 0), niche_values, values)
    return np.where(violation > _VIOLATION_TOLERANCE, _INFEASIBLE_VALUE - violation, values)


def _compute_front_gaps(normalized_f: Floats, ranking: Ranking) -> Floats:
    """Return each point's lateral distance to the nearest point of the front."""
    front = ranking.reference_front
    blocks = split_into_blocks(normalized_f, len(front))
    return np.concatenate([_compute_lateral_distances(b, front).min(axis=1) for b in blocks])


def _compute_lateral_distances(first: Floats, second: Floats) -> Floats:
    """Return pairwise distances along the front: orthogonal to the direction (1, ..., 1)."""
    return np.sqrt(
        compute_squared_distances(project_to_hyperplane(first), project_to_hyperplane(second))
    )
