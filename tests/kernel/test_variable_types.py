"""Typed variables, names and datetimes, through the calls of a state."""

import pickle
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

import asktell_dmo as dmo
from tests.kernel.helpers import make_plant, run_plant, simulate_plant

POINT = {"gain": 1e-3, "valve": 0.35, "diesel": 0.0, "pumps": 2, "pipe": 150, "fuel": "oil"}


def start_plant(algorithm="nsga2", **options):
    return dmo.start(make_plant(**options), algorithm, population=12, seed=1, context={"load": 6})


def assert_valid(batch):
    assert ((batch["gain"] >= 1e-6) & (batch["gain"] <= 1e2)).all()
    assert set(batch["valve"]) <= {k / 20 for k in range(21)}
    assert ((batch["diesel"] == 0) | ((batch["diesel"] >= 18) & (batch["diesel"] <= 60))).all()
    assert set(batch["pipe"]) <= {80, 100, 150}
    assert set(batch["fuel"]) <= {"gas", "oil", "coal"}


@pytest.mark.parametrize("algorithm", dmo.ALGORITHMS)
def test_every_algorithm_asks_valid_values_through_changes(algorithm, tmp_path):
    state, batch = run_plant(start_plant(algorithm), 20)
    assert_valid(batch)
    state = state.notify_change(upper={"pumps": 2, "diesel": 17}, lower={"pipe": 90, "gain": 1 / 3})
    dmo.save(state, tmp_path / "plant.dmo")
    assert dmo.load(tmp_path / "plant.dmo") == state == pickle.loads(pickle.dumps(state))
    state, batch = run_plant(state, 12)
    assert_valid(batch)
    assert (batch.x >= state.lower).all()
    assert (batch.x <= state.upper).all()
    assert set(map(tuple, state.front.x)) <= set(map(tuple, batch.x))


def test_the_initial_sample_covers_decades_labels_and_off():
    _, batch = dmo.start(make_plant(), "nsga2", population=400, seed=1).ask()
    assert np.histogram(np.log10(batch["gain"]), 8, (-6, 2))[0].tolist() == [50] * 8
    assert np.unique(batch["fuel"], return_counts=True)[1].min() > 100
    assert (batch["diesel"] == 0).sum() == 200


@pytest.mark.parametrize("algorithm", ["nsga2", "tracker"])
@pytest.mark.parametrize("labels", [["gas", "oil"], ["gas", "oil", "coal"]])
def test_the_order_of_labels_does_not_matter(algorithm, labels):
    first, second = (
        run_plant(start_plant(algorithm, fuels=order), 30)[1] for order in (labels, labels[::-1])
    )
    assert first["fuel"].tolist() == second["fuel"].tolist()
    assert np.array_equal(first.x[:, :-1], second.x[:, :-1])


def test_a_point_is_suggested_told_and_read_by_name():
    state, batch = start_plant().suggest(POINT).ask()
    assert batch.x.tolist() == [[1e-3, 0.35, 0.0, 2, 150, 1]]
    assert batch["load"].tolist() == [6]
    state = state.tell(batch, {"heat": -1, "risk": 2, "cost": 3})
    point = state.choose(near=POINT)
    assert {name: point[name] for name in POINT} == POINT
    assert (point["cost"], state.front["risk"].tolist()) == (3, [2])
    assert state.suggest(state.front.x).ask()[1].reasons.tolist() == ["reevaluation"]


def test_tables_give_the_same_state_as_arrays():
    state, batch = start_plant().ask()
    outputs = simulate_plant(batch)
    frame = dmo.coupling.to_frame(batch, state.space).assign(**outputs)
    expected = state.tell(batch, np.c_[outputs["cost"], outputs["risk"]], outputs["heat"])
    for table in (outputs, frame, frame.to_dict("records")):
        assert state.tell(batch, table) == expected
    assert state.tell(batch, frame, x=frame) == expected
    with pytest.raises(dmo.ArgumentError, match="the table's ids in the order"):
        state.tell(batch, frame[::-1])


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda state, batch: batch["fuell"], "fuel"),
        (lambda state, batch: state.front["cots"], "cost"),
        (lambda state, batch: state.notify_change(context={"laod": 1}), "load"),
        (lambda state, batch: state.notify_change(upper={"pump": 1}), "pumps"),
        (lambda state, batch: state.notify_change(linear=({"valv": 1}, 0, 1)), "valve"),
        (lambda state, batch: state.suggest(POINT | {"fuel": "oill"}), "oil"),
        (lambda state, batch: state.tell(batch, {"cost": 1, "rsik": 1, "heat": 1}), "risk"),
        (lambda state, batch: state.tell(batch, pd.DataFrame({"cost": [1], "rsik": 1})), "risk"),
    ],
)
def test_a_misspelt_name_gets_the_nearest_one(call, expected):
    with pytest.raises(dmo.ArgumentError, match=f"did you mean '{expected}'"):
        call(*start_plant().ask(1))


def test_a_mapping_leaves_other_entries_as_they_were():
    space = dmo.Space(0, [4, 4], variables=["a", "b"], context=["load", "price"])
    state = dmo.start(space, "nsga2", context={"price": 2, "load": 1})
    state = state.notify_change(upper={"a": 3}).notify_change(context={"price": 5}, upper={"b": 9})
    assert (state.context.tolist(), state.upper.tolist()) == ([1, 5], [3, 4])
    with pytest.raises(dmo.ArgumentError, match="expected a value for 'price'"):
        dmo.start(space, "nsga2", context={"load": 1})


def test_bounds_fix_a_label():
    state = start_plant().notify_change(lower={"fuel": "oil"}, upper={"fuel": "oil"})
    assert set(run_plant(state, 30)[1]["fuel"]) == {"oil"}


def test_datetimes_are_posix_seconds():
    state = dmo.start(dmo.Space([0], [1]), "nsga2", time=datetime(1970, 1, 2, tzinfo=UTC))
    assert (state.time, state.has_datetimes) == (86400, True)
    for time in (np.datetime64("1970-01-03"), pd.Timestamp("1970-01-03T01:00+01:00")):
        assert state.notify_change(time=time).time == 2 * 86400
    with pytest.raises(dmo.ArgumentError, match="time: expected a datetime at"):
        state.notify_change(time=datetime(1970, 1, 1, tzinfo=UTC))


def test_linear_constraints_hold_in_the_callers_units():
    linear = [({"diesel": 1, "valve": 20}, 10, 30), ({"pumps": 1, "valve": -2}, 1, np.inf)]
    _, batch = run_plant(start_plant(linear=linear), 60)
    assert_valid(batch)
    assert (abs(batch["diesel"] + 20 * batch["valve"] - 20) <= 10 + 1e-6).all()
    assert (batch["pumps"] - 2 * batch["valve"] >= 1).all()
    assert 0 < (batch["diesel"] == 0).sum() < len(batch)


@pytest.mark.parametrize("name", ["gain", "pipe", "fuel"])
def test_a_nonlinear_term_is_rejected_by_name(name):
    with pytest.raises(dmo.ArgumentError, match=f"linear: expected no term in .* '{name}'"):
        make_plant(linear=({name: 1}, 0, 100))


def test_repair_points_returns_the_nearest_valid_values():
    state, x = start_plant(), [[-1, 0.33, 8, 2.4, 130, 7], [500, 2, 10, 0, 0, 0.2]]
    repaired = state.repair_points(x)
    assert repaired.tolist() == [[1e-6, 0.35, 0, 2, 150, 2], [100, 1, 18, 1, 80, 0]]
    assert np.array_equal(state.suggest(repaired).ask()[1].x, repaired)
    with pytest.raises(dmo.ArgumentError, match="for variable 'diesel', got 10"):
        state.suggest(POINT | {"diesel": 10})
    plain = dmo.start(dmo.Space([0, 0], [1, 1], linear=([1, 1], 0, 1)), "nsga2")
    assert plain.repair_points([1, 1]) == pytest.approx(np.full((1, 2), 0.5))


def test_carry_receives_the_callers_units():
    state, _ = run_plant(start_plant(), 12)
    _, batch = state.notify_change(
        carry=lambda x: x * [1, 1, 1, 1, 0, 1] + [0, 0, 0, 0, 100, 0]
    ).ask()
    assert set(batch["pipe"]) == {100}


@pytest.mark.parametrize(
    "make_variable",
    [
        lambda: dmo.Real(0, 1, log=True),
        lambda: dmo.Real(0, 1, step=0),
        lambda: dmo.Real(1, 2, step=0.1, log=True),
        lambda: dmo.Real(0, 1, semicontinuous=True),
        lambda: dmo.Ordinal(["low", "high"]),
        lambda: dmo.Categorical(["a", "a"]),
        lambda: dmo.Categorical("ab"),
        lambda: (0, 1),
    ],
)
def test_an_invalid_type_is_rejected(make_variable):
    with pytest.raises(dmo.ArgumentError):
        dmo.Space.from_variables({"a": make_variable()})
