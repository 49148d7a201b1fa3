"""When the tracker uses the Bayesian search, and with which batch size."""

import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.model_interface import SearchStatus
from asktell_dmo.optimizers.tracker.bayesian.state import BayesianState
from asktell_dmo.values.errors import ModelError
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.space import Space

# Beyond these sizes the model costs too much time, and the evolutionary search runs alone.
MAX_VARIABLES, MAX_OUTPUTS, MAX_CONTEXT_SIZE, MAX_LINEAR_ROWS = 60, 500, 1_000, 2_000
# With more evaluations in an environment, the evolutionary search is as good and much faster.
_MAX_BUDGET, _MAX_BUDGET_WITH_PREFERENCE = 150, 250
_GENERATIONS_PER_BUDGET = 10
_PROPOSALS_PER_BATCH_MEMBER = 20
_MAX_BATCH_SIZE = 25
_MIN_SUCCESSES = 3
_MIN_MIXED_BUDGET, _PROPOSALS_BEFORE_MIXING, _EVOLUTION_PROBABILITY = 50, 20, 0.5
_MIN_BUDGET_FOR_REEVALUATION = 4


def is_supported(space: Space, context_size: int) -> bool:
    """Return whether the problem is small enough for the dynamic model."""
    output_count = space.n_objectives + len(space.constraints)
    sizes = (space.n_variables, output_count, context_size)
    return all(np.less_equal(sizes, (MAX_VARIABLES, MAX_OUTPUTS, MAX_CONTEXT_SIZE)))


def check_model_exists(state: BayesianState, scene: Scene) -> None:
    """Raise `ModelError` if the problem is too large for the model, or has too few results."""
    if not is_supported(scene.space, len(scene.context)):
        raise ModelError(
            f"tracker predicts outputs for at most {MAX_VARIABLES} variables, "
            f"{MAX_OUTPUTS} outputs and {MAX_CONTEXT_SIZE:,} context values"
        )
    if state.success_count < _MIN_SUCCESSES:
        raise ModelError(
            f"a prediction needs at least {_MIN_SUCCESSES} successful results, "
            f"but there are {state.success_count}"
        )


def is_active(state: BayesianState, status: SearchStatus, scene: Scene) -> bool:
    """Return whether the next generation comes from the Bayesian search."""
    if state.success_count < max(_MIN_SUCCESSES, scene.space.n_variables // 2):
        return False
    if not is_supported(scene.space, len(scene.context)):
        return False
    if scene.linear is not None and len(scene.linear.A) > MAX_LINEAR_ROWS:
        return False
    if status.preference.is_set:
        return state.count_proposals(scene.index) < _MAX_BUDGET_WITH_PREFERENCE
    return max(state.count_proposals(scene.index) + 1, status.expected_budget) <= _MAX_BUDGET


def get_batch_size(state: BayesianState, status: SearchStatus, scene: Scene) -> int:
    """Return a size that allows about ten fits in an environment, and keeps workers busy."""
    size = max(
        status.expected_budget // _GENERATIONS_PER_BUDGET,
        state.count_proposals(scene.index) // _PROPOSALS_PER_BATCH_MEMBER + 1,
        len(status.pending_x),
    )
    return min(size, _MAX_BATCH_SIZE)


def can_reevaluate(state: BayesianState, status: SearchStatus, scene: Scene) -> bool:
    """Return whether the previous choice goes first, so that it cannot be lost without a change."""
    if state.count_proposals(scene.index):
        return False
    return not 0 < status.expected_budget < _MIN_BUDGET_FOR_REEVALUATION


def draw_evolution(
    state: BayesianState, status: SearchStatus, scene: Scene, rng: Generator
) -> bool:
    """Return whether the evolutionary search supplies this generation of a medium budget."""
    if status.expected_budget < _MIN_MIXED_BUDGET or status.preference.is_set:
        return False
    return (
        state.count_proposals(scene.index) >= _PROPOSALS_BEFORE_MIXING
        and rng.random() < _EVOLUTION_PROBABILITY
    )
