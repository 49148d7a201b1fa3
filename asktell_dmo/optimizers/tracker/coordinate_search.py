"""A global search for other basins of attraction, one variable at a time.

A local surrogate says nothing about what lies beyond a local maximum. This search samples the
entire range of each variable from one point of the front, refines the local minima that it finds,
and copies any improvement to other solutions. After a failure, it backs off exponentially.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.optimizers.tracker.archive import COORDINATE_SEARCH_TAG, SolutionArchive
from asktell_dmo.optimizers.tracker.state import CoordinateSamples, CoordinateSearchState
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats, Ints
from asktell_dmo.values.space import Space

_SAMPLES_PER_VARIABLE = 8
_MAX_VARIABLES = 20
_REFINEMENT_ROUNDS = 2
_MAX_MINIMA_PER_VARIABLE = 2
_BOUNDARY_WEIGHTS = (0.7, 0.3)  # Of the outermost sample and of its neighbour.
_POPULATION_PER_RECIPIENT = 4
_MAX_BACKOFF, _MAX_MULTIMODAL_BACKOFF = 16, 3
_DEGRADATION_LEVEL = 1.5  # In the normalised objectives of the previous environment.
# The schedule, in results per searched variable.
_FIRST_SEARCH_DELAY, _DEGRADED_SEARCH_DELAY, _SEARCH_INTERVAL = 25, 10, 100


def record_results(
    state: CoordinateSearchState, results: Population, space: Space
) -> CoordinateSearchState:
    """Return `state` with those `results` that belong to the search in progress."""
    if not state.round_count or state.samples is None:
        return state
    results = results[results.tags == COORDINATE_SEARCH_TAG]
    f = np.where(space.feasible(results)[:, None], results.f, np.inf)
    samples = CoordinateSamples(
        np.vstack([state.samples.x, results.x]), np.vstack([state.samples.f, f])
    )
    return attrs.evolve(state, samples=samples)


def make_warm_start(
    state: CoordinateSearchState, archive: SolutionArchive
) -> CoordinateSearchState:
    """Return the next environment's state, which keeps the backoff.

    On a multimodal problem, a front much worse than this one is probably in an inferior basin.
    """
    threshold = None
    if state.is_multimodal:
        threshold = archive.ranking.normalization.denormalize_level(_DEGRADATION_LEVEL)
    return CoordinateSearchState(
        backoff=state.backoff,
        skips_remaining=state.skips_remaining,
        is_multimodal=state.is_multimodal,
        degradation_threshold=threshold,
    )


def generate_candidates(
    state: CoordinateSearchState, archive: SolutionArchive, result_count: int, rng: Generator
) -> tuple[Floats, CoordinateSearchState]:
    """Return this generation's candidates, usually none, in problem units, and the next state."""
    if state.round_count and state.samples is not None:
        return _continue_search(state, state.samples, archive, rng)
    space, ranking, no_candidates = archive.scene.space, archive.ranking, archive.solutions.x[:0]
    # One variable cannot move alone along an equality, and noise creates spurious local minima.
    if space.noisy or space.equalities or archive.scene.linear is not None:
        return no_candidates, state

    is_degraded = state.degradation_threshold is not None and np.any(
        ranking.normalization.denormalize_level(1) > state.degradation_threshold
    )
    variable_count = min(space.n_variables, _MAX_VARIABLES)
    if (scheduled := state.next_result_count) is None:
        delay = _DEGRADED_SEARCH_DELAY if is_degraded else _FIRST_SEARCH_DELAY
        scheduled = delay * variable_count
    if result_count < scheduled or not ranking.has_feasible:
        return no_candidates, state
    state = attrs.evolve(state, next_result_count=result_count + _SEARCH_INTERVAL * variable_count)
    if state.skips_remaining and not is_degraded:
        return no_candidates, attrs.evolve(state, skips_remaining=state.skips_remaining - 1)
    return _start_search(state, archive, rng)


def _start_search(
    state: CoordinateSearchState, archive: SolutionArchive, rng: Generator
) -> tuple[Floats, CoordinateSearchState]:
    """Sample a randomly shifted grid along each variable, through the middle of the front."""
    scene, front = archive.scene, archive.ranking.front_indices
    base = archive.solutions[front[archive.ranking.normalized_f[front].max(axis=1).argmin()]]
    variables = rng.permutation(np.flatnonzero(scene.upper > scene.lower))[:_MAX_VARIABLES]
    shifts = rng.random((len(variables), 1))
    grid = (np.arange(_SAMPLES_PER_VARIABLE) + shifts) / _SAMPLES_PER_VARIABLE
    values = scene.lower[variables, None] + grid * (scene.upper - scene.lower)[variables, None]
    x = _replace_coordinates(base.x, variables.repeat(_SAMPLES_PER_VARIABLE), values.ravel())
    samples = CoordinateSamples(base.x[None], base.f[None])
    return x, attrs.evolve(state, round_count=1, samples=samples)


def _continue_search(
    state: CoordinateSearchState,
    samples: CoordinateSamples,
    archive: SolutionArchive,
    rng: Generator,
) -> tuple[Floats, CoordinateSearchState]:
    """Refine the local minima, or end the search: propagate an improvement, or back off."""
    scene, base_x = archive.scene, samples.x[0]
    normalized_f = archive.ranking.normalization.normalize_objectives(samples.f)
    local_minima, best_x = analyze_samples(samples.x, normalized_f)
    if local_minima and state.round_count <= _REFINEMENT_ROUNDS:
        variables, values = map(np.array, zip(*local_minima, strict=True))
        x = _replace_coordinates(base_x, variables, values)
        return x, attrs.evolve(state, round_count=state.round_count + 1)

    is_new_basin = np.abs(best_x - base_x) > (scene.upper - scene.lower) / _SAMPLES_PER_VARIABLE
    if is_new_basin.any():
        parents = rng.permutation(archive.parent_indices)[: scene.size // _POPULATION_PER_RECIPIENT]
        recipients = np.vstack([base_x, archive.solutions.x[parents]])
        # The next search starts at once.
        return np.where(is_new_basin, best_x, recipients), attrs.evolve(
            state,
            round_count=0,
            next_result_count=0,
            backoff=0,
            skips_remaining=0,
            is_multimodal=True,
        )
    is_multimodal = state.round_count > 1
    backoff = min(2 * state.backoff + 1, _MAX_MULTIMODAL_BACKOFF if is_multimodal else _MAX_BACKOFF)
    return samples.x[:0], attrs.evolve(
        state, round_count=0, backoff=backoff, skips_remaining=backoff, is_multimodal=is_multimodal
    )


def analyze_samples(x: Floats, normalized_f: Floats) -> tuple[list[tuple[int, float]], Floats]:
    """Return the local minima to refine, as (variable, value), and the best value of each variable.

    ``x[0]`` is the base point. A best value is no worse than the base point in any objective.
    """
    differs = x != x[0]
    is_on_axis = differs.sum(axis=1) == 1
    objective_sums, best_x = normalized_f.sum(axis=1), x[0].copy()
    local_minima: list[tuple[int, float]] = []
    for variable in np.flatnonzero(differs[is_on_axis].any(axis=0)).tolist():
        line = np.append(0, np.flatnonzero(is_on_axis & differs[:, variable]))
        line = line[np.unique(x[line, variable], return_index=True)[1]]
        coordinates, base_index = x[line, variable], int(line.argmin())
        values = [
            *_find_interior_minima(coordinates, objective_sums[line], base_index),
            *_find_boundary_minima(coordinates, normalized_f[line], base_index),
        ]
        local_minima += [(variable, value) for value in values]
        no_worse = line[np.all(normalized_f[line] <= normalized_f[0], axis=1)]
        best_x[variable] = x[no_worse[objective_sums[no_worse].argmin()], variable]
    return local_minima, best_x


def _find_interior_minima(coordinates: Floats, values: Floats, base_index: int) -> Floats:
    """Return the lowest local minima outside the base point's basin, by parabolic interpolation."""
    minima = 1 + np.flatnonzero((values[1:-1] < values[:-2]) & (values[1:-1] < values[2:]))
    minima = minima[np.abs(minima - base_index) > 1]
    minima = minima[values[minima].argsort()[:_MAX_MINIMA_PER_VARIABLE]]
    left, middle, right = coordinates[minima - 1], coordinates[minima], coordinates[minima + 1]
    # The vertex lies between the midpoints of the two intervals, where the secant slopes apply.
    descent = (values[minima - 1] - values[minima]) * (right - middle) / (right - left)
    ascent = (values[minima + 1] - values[minima]) * (middle - left) / (right - left)
    return (left + middle) / 2 + (right - left) / 2 * (descent / (descent + ascent))


def _find_boundary_minima(
    coordinates: Floats, normalized_f: Floats, base_index: int
) -> list[float]:
    """Return a coordinate near each end at which all objectives fall beyond a local maximum."""
    minima, last = [], len(coordinates) - 1
    end_weight, neighbor_weight = _BOUNDARY_WEIGHTS
    for end, neighbor in ((0, 1), (last, last - 1)):
        between = normalized_f[min(end, base_index) + 1 : max(end, base_index)]
        is_higher = between > np.maximum(normalized_f[end], normalized_f[base_index])
        if is_higher.all(axis=1).any() and np.all(normalized_f[end] < normalized_f[neighbor]):
            minima.append(end_weight * coordinates[end] + neighbor_weight * coordinates[neighbor])
    return minima


def _replace_coordinates(base_x: Floats, variables: Ints, values: Floats) -> Floats:
    """Return one copy of `base_x` for each of `variables`, with that variable set to its value."""
    x = np.tile(base_x, (len(variables), 1))
    x[np.arange(len(x)), variables] = values
    return x
