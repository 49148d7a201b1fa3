import numpy as np
import pytest

import asktell_dmo as dmo
from tests.kernel.helpers import run_evaluations


def test_carry_transforms_the_entire_history_in_one_call():
    histories, calls = [], []

    def response(history, rng):
        histories.append(history)
        return dmo.Proposal(history.past[-1].x, {"model": 1})

    def roll(x):
        calls.append(len(x))
        return np.roll(x, -1, axis=1)

    algorithm = dmo.Algorithm(dmo.optimizers.NSGA2(), response)
    state, _ = run_evaluations(
        dmo.start(dmo.Space(0, [9] * 3), algorithm, population=5, seed=1), 10
    )
    first = state.population.x
    state, _ = run_evaluations(state.notify_change(), 10)
    second = state.population.x
    state, batch = state.suggest([1, 2, 3]).notify_change(carry=roll).ask()
    assert batch.x.tolist() == [[2, 3, 1]]
    state.ask()
    older, latest = histories[-1].past
    assert len(calls) == 1
    assert np.array_equal(older.x, np.roll(first, -1, axis=1))
    assert np.array_equal(latest.x, np.roll(second, -1, axis=1))
    assert np.array_equal(latest.unshifted, second)
    assert not histories[-1].memo


@pytest.mark.parametrize("carry", [3, lambda x: x[:, 1:], lambda x: x * np.nan])
def test_an_invalid_carry_raises(carry):
    state, _ = run_evaluations(dmo.start(dmo.Space(0, [9] * 3), "nsga2", population=5, seed=1), 5)
    with pytest.raises(dmo.ArgumentError, match="carry"):
        state.notify_change(carry=carry)
