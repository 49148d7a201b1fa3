"""`update_space`."""

import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.optimizers.tracker.bayesian.conversion import convert_state
from asktell_dmo.optimizers.tracker.bayesian.state import BayesianState
from asktell_dmo.values.conversion import SpaceConversion
from tests.kernel.helpers import make_plant, run_plant, simulate_plant

NEW_SPACE = dmo.Space.from_variables(
    {
        "fuel": dmo.Categorical(["wood", "oil", "gas"]),
        "fan": dmo.Real(0, 1),
        "gain": dmo.Real(1e-6, 1e4, log=True),
        "valve": dmo.Real(0, 1, step=0.05),
        "diesel": dmo.Real(18, 90, semicontinuous=True),
        "pumps": dmo.Integer(1, 4),
    },
    objectives=["risk", "cost"],
    inequalities=["noise", "heat"],
    context=["wind", "load"],
)


def simulate_new_plant(batch):
    return simulate_plant(batch) | {"noise": batch["fan"] - 0.9}


def start_plant(algorithm="nsga2"):
    return dmo.start(make_plant(), algorithm, population=10, seed=1, context={"load": 6})


@pytest.mark.parametrize("algorithm", dmo.ALGORITHMS)
def test_every_algorithm_continues_in_the_new_space(algorithm, tmp_path):
    state, _ = run_plant(start_plant(algorithm), 15)
    state, late = run_plant(state.notify_change(upper={"pumps": 3, "diesel": 30}), 10)[0].ask(1)
    state = state.update_space(NEW_SPACE, {"wind": 2}).tell(late, simulate_plant(late))
    assert (state.space, state.environment, state.evaluations) == (NEW_SPACE, 2, 26)
    assert (state.context.tolist(), state.upper[-2:].tolist()) == ([2, 6], [90, 3])
    dmo.save(state, tmp_path / "state.dmo")
    assert dmo.load(tmp_path / "state.dmo") == state
    state, _ = run_plant(state, 12, simulate_new_plant)
    assert len(run_plant(state.notify_change(), 12, simulate_new_plant)[0].front)


def test_solutions_suggestions_and_the_preference_are_matched_by_name():
    state, _ = run_plant(start_plant(), 300)
    old = state.set_preference({"cost": 1}).suggest(state.choose().x)
    state, batch = old.update_space(NEW_SPACE, {"fan": 0.25, "wind": 0}).ask()
    assert (batch["fuel"], batch["fan"]) == (["oil"], [0.25])
    state, batch = run_plant(state, 10, simulate_new_plant)
    assert set(batch["gain"]) <= set(old.population["gain"])
    assert len(set(batch["fan"])) > 2
    assert state.choose()["cost"] == state.front["cost"].min()


def test_the_models_data_are_converted():
    old = dmo.Space(0, 2, ["cost"], variables=["a", "b"])
    new = dmo.Space(0, 4, ["risk", "cost"], variables=["c", "a"], maximize="cost")
    state = dmo.start(old, seed=1).add_observations([[1, 0], [2, 2]], [3, 5])
    conversion = SpaceConversion(old, new, np.array([3.0, 0.0]), np.empty(0))
    converted = convert_state(BayesianState.from_memo(state.kernel.model.memo), conversion)
    assert converted.observations.x.tolist() == [[0.75, 0.25], [0.75, 0.5]]
    assert converted.observations.y.tolist() == [[0, -3], [0, -5]]


def test_current_linear_constraints_are_kept_or_must_be_replaced():
    state = dmo.start(dmo.Space(0, 1, variables=["a", "b"]), "nsga2", seed=1)
    state = state.notify_change(linear=({"b": 1}, 0, 0.1))
    assert state.update_space(dmo.Space(0, 1, variables=["b", "c"])).ask()[1]["b"].max() < 0.11
    with pytest.raises(dmo.ArgumentError, match="removed variable 'b'"):
        state.update_space(dmo.Space(0, 1, variables=["a"]))


def test_a_new_context_variable_needs_a_value():
    with pytest.raises(dmo.ArgumentError, match="new context 'wind'"):
        start_plant().update_space(NEW_SPACE)
    state = start_plant().update_space(NEW_SPACE, context={"wind": 3})
    assert np.array_equal(state.context, [3, 6])
