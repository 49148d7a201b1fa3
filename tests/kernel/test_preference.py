"""`set_preference` and `predict_outputs`."""

import numpy as np
import pytest

import asktell_dmo as dmo

SPACE = dmo.Space([0], [1], ["cost", "output"], 1, maximize="output")


def simulate(x):
    return np.column_stack([1e3 * x[:, 0] ** 2, x[:, 0]]), x[:, 0] - 0.95


def make_state(algorithm, count=41):
    state = dmo.start(SPACE, algorithm, population=4, seed=1)
    state, batch = state.suggest(np.linspace(0, 1, count)).ask()
    return state.tell(batch, *simulate(batch.x))


def test_the_preference_is_the_default_choice_and_is_on_the_front(tmp_path):
    plain = make_state("nsga2")
    state = plain.set_preference(prices={"cost": 1, "output": 250})
    assert state.choose().x == pytest.approx([0.125])
    assert state.choose().id not in plain.front.ids
    assert (state.choose().id in state.front.ids, len(state.front)) == (True, 4)
    assert state.choose(prices=[1, 1000]).x == pytest.approx([0.5])
    assert state.choose(limits={"output": 0.7}).x == pytest.approx([0.7])
    dmo.save(state, tmp_path / "state.dmo")
    assert dmo.load(tmp_path / "state.dmo").choose() == state.choose()
    assert state.set_preference() == plain


def test_unreachable_limits_leave_the_front_readable():
    state = make_state("nsga2").set_preference(limits={"output": 2})
    with pytest.raises(dmo.NoFeasibleSolution, match="output >= 2"):
        state.choose()
    assert state.least_violating.id in state.front.ids


def test_predictions_have_the_callers_units_and_signs():
    x = np.array([[0.13], [0.58]])
    prediction, (f, g) = make_state("tracker", 15).predict_outputs(x), simulate(x)
    assert prediction.estimated
    assert prediction.f == pytest.approx(f, rel=1e-2)
    assert prediction.g[:, 0] == pytest.approx(g, abs=1e-3)
    assert (prediction.f_std > 0).all()
    assert (prediction.f_std < 0.05 * f).all()
    assert prediction.h.shape == prediction.h_std.shape == (2, 0)


@pytest.mark.parametrize(
    ("algorithm", "count", "message"),
    [("nsga2", 9, "NSGA2 has no model"), ("tracker", 2, "at least 3 successful results")],
)
def test_a_prediction_without_a_model_names_the_cause(algorithm, count, message):
    with pytest.raises(dmo.ModelError, match=message):
        make_state(algorithm, count).predict_outputs([0.5])
