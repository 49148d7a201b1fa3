"""Predicted Pareto sets, ranked by the predictors' errors on the latest changes.

A set is represented at anchor points: fixed positions along the normalised front. They give a
correspondence between the solutions of different environments.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from asktell_dmo.numerics.distances import find_nearest, split_into_blocks
from asktell_dmo.numerics.dominance import (
    is_nondominated,
    normalize_objectives,
    project_to_hyperplane,
)
from asktell_dmo.numerics.learning.local_regression import predict_local_linear
from asktell_dmo.numerics.subset_selection import sample_farthest_points
from asktell_dmo.responses.forecast_race.predictors import PREDICTORS, CentroidSeries
from asktell_dmo.values.history import History
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space

# "unshifted" is the last population as it was before the caller's `carry` transformed it.
PREDICTOR_NAMES = (*PREDICTORS, "unshifted")
_MAX_ANCHOR_POINTS = 60
_NEIGHBORS_PER_OBJECTIVE = 4
_MAX_NORMALIZED_POSITION = 10
_BACKTEST_COUNT = 3
_NO_CHANGE_RANK = 2
_DUPLICATE_DISTANCE = 1e-3  # The mean absolute difference, in the unit box.

# Maps an index of `History.past` to that environment's Pareto set at the anchor points.
type _Trajectory = Callable[[int], Floats]


class Prediction(NamedTuple):
    """An index of `PREDICTOR_NAMES`, and a set of shape (n_anchors, n_variables)."""

    predictor_index: int
    normalized_x: Floats


def rank_predictions(history: History, count: int) -> list[Prediction]:
    """Return up to `count` distinct predictions, by ascending backtest error."""
    space, latest = history.space, history.past[-1]
    positions = _compute_front_positions(latest.population, space)
    extremes = positions.argmin(axis=0)
    anchor_points = positions[sample_farthest_points(positions, _MAX_ANCHOR_POINTS, extremes)]

    @cache
    def trajectory(index: int) -> Floats:
        return _interpolate_at_anchors(history.past[index].population, anchor_points, space)

    ranked = _backtest_predictors(CentroidSeries.from_history(history), trajectory)
    nearest = find_nearest(anchor_points, positions)
    # Whatever the backtests say, the optimum may not have moved.
    unchanged_x = space.to_unit(latest.population.x[nearest])
    ranked.insert(_NO_CHANGE_RANK, Prediction(PREDICTOR_NAMES.index("stay"), unchanged_x))
    if latest.unshifted is not None:
        unshifted_x = space.to_unit(latest.unshifted[nearest])
        ranked.insert(0, Prediction(PREDICTOR_NAMES.index("unshifted"), unshifted_x))

    distinct: list[Prediction] = []
    for prediction in ranked:
        distances = (np.abs(prediction.normalized_x - p.normalized_x).mean() for p in distinct)
        if len(distinct) < count and all(d > _DUPLICATE_DISTANCE for d in distances):
            distinct.append(prediction)
    return distinct


def normalize_and_clip(f: Floats, reference_f: Floats, limit: float) -> Floats:
    """Return `f` normalised by the range of `reference_f`, and clipped to [-limit, limit]."""
    with np.errstate(over="ignore"):
        return np.clip(normalize_objectives(f, reference_f), -limit, limit)


def _backtest_predictors(series: CentroidSeries, trajectory: _Trajectory) -> list[Prediction]:
    """Return each predictor's pointwise and translated predictions, by ascending mean error."""
    ages = range(1, min(len(series.centroids), _BACKTEST_COUNT + 1))
    scored = []
    for index, name in enumerate(PREDICTORS):
        if (weights := series.compute_weights(name)) is None:
            continue
        backtests = [series.drop_latest(age).compute_weights(name) for age in ages]
        for translate_only in (False, True):
            residuals = [
                _apply_weights(past, trajectory, translate_only) - trajectory(len(past))
                for past in backtests
                if past is not None
            ]
            error = np.linalg.norm(residuals, axis=2).mean() if residuals else 0.0
            x = _apply_weights(weights, trajectory, translate_only)
            scored.append((error, Prediction(index, x)))
    return [prediction for _, prediction in sorted(scored, key=lambda pair: pair[0])]


def _apply_weights(weights: Floats, trajectory: _Trajectory, translate_only: bool) -> Floats:
    """Move each point of the last set by its own predicted displacement, or all by the mean one."""
    latest = trajectory(len(weights) - 1)
    terms = (weights[index] * trajectory(index) for index in np.flatnonzero(weights).tolist())
    displacements = sum(terms, -latest)
    return latest + (displacements.mean(axis=0) if translate_only else displacements)


def _interpolate_at_anchors(solutions: Population, anchor_points: Floats, space: Space) -> Floats:
    """Return the Pareto set at `anchor_points`, in the unit box, by local linear regression."""
    positions, x = _compute_front_positions(solutions, space), space.to_unit(solutions.x)
    neighbor_count = _NEIGHBORS_PER_OBJECTIVE * space.n_objectives
    blocks = split_into_blocks(anchor_points, neighbor_count * space.n_variables)
    return np.vstack([predict_local_linear(positions, x, b, neighbor_count) for b in blocks])


def _compute_front_positions(solutions: Population, space: Space) -> Floats:
    """Return the normalised objectives, projected along the direction (1, ..., 1)."""
    is_feasible = space.feasible(solutions)
    f = solutions.f[is_feasible] if is_feasible.any() else solutions.f
    return project_to_hyperplane(
        normalize_and_clip(solutions.f, f[is_nondominated(f)], _MAX_NORMALIZED_POSITION)
    )
