import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.responses import (
    Memory,
)
from tests.helpers import (
    SPACE,
    compute_sorted_errors,
    make_shifted_problem,
    run_changes,
    run_evaluations,
)


@pytest.mark.parametrize("shift", [0.1, 0.5, 0.52])
def test_memory_retrieves_the_most_similar_environment(shift):
    """The first environment is stored too, although no response ran in it."""
    proposal = run_changes(Memory(), [0.1, 0.9, 0.5, 0.3, 0.7, shift])
    assert compute_sorted_errors(proposal.x, round(shift, 1))[9] == 0


def test_memory_is_bounded_and_merges_recurrences():
    assert len(run_changes(Memory(), [0.1, 0.9] * 5).memo["signatures"]) == 2
    assert len(run_changes(Memory(capacity=3), np.linspace(0, 1, 9)).memo["signatures"]) == 3


def test_memory_with_context_makes_no_probe():
    algorithm = dmo.Algorithm(dmo.optimizers.NSGA2(), Memory(sentinels=0), depth=1)
    state = dmo.start(SPACE, algorithm, population=20, seed=1)
    final_x = {}
    for shift in (None, 0.1, 0.9, 0.5):
        state = state.notify_change(context=shift and [shift])
        state = run_evaluations(state, make_shifted_problem(shift or 0.3), 500)
        final_x[shift] = state.population.x
    _, batch = state.notify_change(context=[0.88]).ask()
    assert "probe" not in batch.reasons
    assert np.isin(batch.x[0], final_x[0.9]).all()
