"""`add_observations`."""

import pickle

import numpy as np
import pandas as pd
import pytest

import asktell_dmo as dmo
from tests.kernel.helpers import run_plant

SPACE = dmo.Space(0, 1, ["cost", "risk"], variables=["a", "b", "c"], context=["load"])


def simulate(table):
    distance = (table["b"] - table["load"]) ** 2 + (table["c"] - 0.3) ** 2
    return {"cost": table["a"] + distance, "risk": 1 - table["a"] + distance}


def make_log(count):
    columns = np.random.default_rng(0).random((count, 4))
    log = pd.DataFrame(
        columns, pd.date_range("2027", periods=count, freq="15min"), [*"abc", "load"]
    )
    return log.assign(**simulate(log))


def start_state(algorithm):
    return dmo.start(SPACE, algorithm, population=10, seed=1, context=[0.6])


@pytest.mark.parametrize("algorithm", dmo.ALGORITHMS)
def test_current_rows_reach_the_front_and_past_rows_do_not(algorithm, tmp_path):
    state, pending = start_state(algorithm).ask(2)
    state = state.add_observations(make_log(20))
    assert not len(state.front)
    x, f = [[0, 0.6, 0.3], [1, 0.6, 0.3], [1.1, 0.6, 0.3]], [[0, 1], [1, 0], [1.1, -0.1]]
    state = state.add_observations(x, f)
    assert (state.front.x.tolist(), state.front.ids.tolist()) == (x[:2], [2, 3])
    assert state.evaluations == 0
    dmo.save(state, tmp_path / "state.dmo")
    assert dmo.load(tmp_path / "state.dmo") == state
    state, batch = run_plant(state.tell(pending, simulate(pending)), 10, simulate)
    assert batch.ids[0] == 4
    assert run_plant(state.notify_change(), 5, simulate)[0].evaluations == 17


def test_a_log_informs_the_first_candidates():
    def compute_error(state):
        outputs = simulate(run_plant(state, 8, simulate)[1])
        return np.median(outputs["cost"] + outputs["risk"] - 1)

    state = start_state("tracker")
    _, batch = state.add_observations(make_log(50)).ask()
    assert batch.reasons.tolist() == ["sample"] * 2
    assert compute_error(state.add_observations(make_log(500))) < compute_error(state) / 4


@pytest.mark.parametrize("is_current", [False, True])
def test_the_state_stays_bounded(is_current):
    log = make_log(30_000)
    log = log.drop(columns="load").reset_index(drop=True) if is_current else log
    state = start_state("tracker").add_observations(log)
    assert len(pickle.dumps(state)) < 500_000
    if is_current:
        assert state.choose({"cost": 1})["cost"] == log["cost"].min()


def test_times_may_be_text_and_a_context_may_precede_the_states_first():
    log, state = make_log(5), start_state("tracker")
    with_text = log.assign(time=log.index.astype(str)).reset_index(drop=True)
    assert state.add_observations(with_text) == state.add_observations(log)
    state = dmo.start(dmo.Space(0, 1, variables=3), seed=1)
    state = state.add_observations(log[[*"abc"]], log[["cost", "risk"]], context=log["load"])
    assert state.notify_change(context=[0.5]).predict_outputs([0.5] * 3).f.shape == (1, 2)


def test_a_format_1_state_keeps_the_rows_through_a_change():
    state = dmo.State(start_state("tracker").kernel.mark_format_1())
    state = state.add_observations(make_log(5)).notify_change()
    assert len(state.kernel.model.memo["x"]) == 5


def test_invalid_rows_are_counted():
    log = make_log(6).astype({"a": object})
    log.iloc[1, 0], log.iloc[4, 4] = "offline", np.nan
    with pytest.warns(dmo.ObservationWarning, match="2 of 6 rows .*: row 1, 4"):
        state = start_state("tracker").add_observations(log)
    assert state == start_state("tracker").add_observations(log.iloc[[0, 2, 3, 5]])
    with pytest.raises(dmo.ArgumentError, match="at least one complete row"):
        state.add_observations(log.assign(cost=np.nan))
    with pytest.raises(dmo.ArgumentError, match="time: expected one entry or 6, got 2"):
        state.add_observations(make_log(6), time=[1, 2])
