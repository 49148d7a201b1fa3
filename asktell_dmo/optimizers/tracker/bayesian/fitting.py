"""Fit the models of the Bayesian search, and keep their training set small but informative."""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.optimizers.tracker.bayesian.state import BayesianState
from asktell_dmo.surrogates.dynamic.failure_model import FailureModel
from asktell_dmo.surrogates.dynamic.model import DynamicModel
from asktell_dmo.surrogates.dynamic.state import EnvironmentTable, Observations
from asktell_dmo.surrogates.dynamic.training import fit_model, make_initial_parameters
from asktell_dmo.values.records import Floats, Mask
from asktell_dmo.values.scene import Scene

_MIN_TRAINING_SIZE, _MAX_TRAINING_SIZE, _POINTS_PER_VARIABLE = 120, 250, 20
_MAX_UNPRUNED_ENVIRONMENTS = 20
_PROTECTED_FRACTION = 0.3  # The latest results are never pruned.
_ITERATIONS_PER_RESULT, _MAX_ITERATIONS = 1.0, 10
_SMALL_SET_ITERATIONS = 30  # Divided by the training size: a small fit is cheap and changes much.
_MIN_FAILURES, _MAX_CLASSIFIED_SUCCESSES = 2, 140


def fit_output_model(
    state: BayesianState, scene: Scene, rng: Generator
) -> tuple[DynamicModel, BayesianState]:
    """Return the model of `scene`, and the state with updated parameters and pruned data."""
    observations, table = _get_data(state, scene)
    size = np.clip(
        _POINTS_PER_VARIABLE * scene.space.n_variables, _MIN_TRAINING_SIZE, _MAX_TRAINING_SIZE
    )
    new_count = state.unfitted_count
    if state.parameters is not None:
        # A control loop discards a fit that misses its deadline. The work that this leaves undone
        # must not accumulate, or every later fit would be slower still.
        new_count = min(
            new_count, int(np.sum(observations.environments == observations.environments[-1]))
        )
        if len(table.indices) > size + _MAX_UNPRUNED_ENVIRONMENTS:
            is_recent = observations.is_regular[::-1].cumsum()[::-1] <= size
            observations = observations[is_recent]
            table = table[np.isin(table.indices, [*observations.environments, scene.index])]
    (indices,) = observations.is_regular.nonzero()
    training_set = observations[indices]
    iteration_count = _ITERATIONS_PER_RESULT * new_count
    iteration_count += _SMALL_SET_ITERATIONS / len(indices) * bool(new_count)
    model, table, parameters = fit_model(
        training_set,
        table,
        state.parameters or make_initial_parameters(scene.space),
        scene.space,
        int(min(iteration_count, _MAX_ITERATIONS)),
        rng,
    )
    is_kept = np.ones(len(observations), dtype=bool)
    if len(indices) > size:
        is_protected = training_set.environments == scene.index
        is_protected[-int(_PROTECTED_FRACTION * size) :] = True
        process = model.processes[model.group_indices[rng.integers(model.n_objectives)]]
        is_kept[indices] = ~_find_redundant(process.precision, is_protected, len(indices) - size)
    return model, attrs.evolve(
        state,
        observations=observations[is_kept],
        table=table,
        parameters=parameters,
        unfitted_count=0,
    )


def fit_failure_model(state: BayesianState, scene: Scene) -> FailureModel | None:
    """Return the model of failures and penalty values, or None if they mark no region."""
    if not state.success_count:
        return None
    observations, table = _get_data(state, scene)
    is_regular = observations.is_regular
    if np.count_nonzero(~is_regular) < _MIN_FAILURES:
        return None
    # The successes are thinned evenly. Dropping the oldest would leave old failures on their own.
    is_used, (successes,) = ~is_regular, is_regular.nonzero()
    is_used[successes[:: -(1 + len(successes) // _MAX_CLASSIFIED_SUCCESSES)]] = True
    return FailureModel.fit(table.make_inputs(observations[is_used]), ~is_regular[is_used])


def _get_data(state: BayesianState, scene: Scene) -> tuple[Observations, EnvironmentTable]:
    assert state.observations is not None
    assert state.table is not None
    return state.observations, state.table.add_environment(scene.index, scene.time, scene.context)


def _find_redundant(precision: Floats, is_protected: Mask, count: int) -> Mask:
    """Greedily mark up to `count` points with the least leave-one-out variance, 1 / K^-1_ii.

    The remaining points predict those best. So an early space-filling sample outlasts later
    clusters, and the model keeps its knowledge of the curvature.
    """
    is_redundant, diagonal = np.zeros(len(precision), dtype=bool), precision.diagonal().copy()
    factor = np.empty((len(precision), 0))
    for _ in range(min(count, int(np.count_nonzero(~is_protected)))):
        index = np.where(is_protected | is_redundant, -np.inf, diagonal).argmax()
        is_redundant[index] = True
        # Removing a point is one step of a pivoted Cholesky factorisation of the precision.
        column = precision[index] - factor @ factor[index]
        column /= np.sqrt(max(diagonal[index], 1e-12 * precision[index, index]))
        factor, diagonal = np.column_stack([factor, column]), diagonal - column**2
    return is_redundant
