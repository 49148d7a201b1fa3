"""States saved by a release must load completely and continue. Never rewrite these files.

Each has a past of two environments, a late trial, and pending trials of an unfinished response.
"""

from pathlib import Path

import numpy as np
import pytest

import asktell_dmo as dmo

FILES = sorted(Path(__file__).parent.glob("version*/*.dmo"))


def simulate(x, environment):
    f = np.column_stack([((x - 0.1 * environment) ** 2).sum(axis=1), -((x - 1) ** 2).sum(axis=1)])
    return f, x[:, 0] - 0.9


def test_every_algorithm_has_a_file():
    assert {path.stem for path in FILES} >= set(dmo.ALGORITHMS)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_loads_and_continues(path):
    state = dmo.load(path)
    assert (state.evaluations, state.environment, state.context.tolist()) == (61, 2, [2.0])
    assert (state.space.objectives, state.space.maximize) == (("cost", "output"), (1,))
    assert state.pending.ids.tolist() == [62]
    assert state.least_violating.id == 61
    state = state.fail([60]).tell(state.pending, *simulate(state.pending.x, 2))
    for environment in (2, 3):
        for _ in range(12):
            state, batch = state.ask()
            state = state.tell(batch, *simulate(batch.x, environment))
        assert len(state.front) > 0
        state = state.notify_change()
