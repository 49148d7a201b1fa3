"""`ask(known_constraints=)`."""

import numpy as np
import pytest

import asktell_dmo as dmo
from tests.kernel.helpers import make_plant, run_plant

SQUARE = dmo.Space([0, 0], [1, 1])


def outside_circle(x):
    return 0.64 - (x**2).sum(axis=1)


def get_coordinates(batch):
    return batch.x


@pytest.mark.parametrize("algorithm", dmo.ALGORITHMS)
def test_no_candidate_violates_them(algorithm):
    state = dmo.start(SQUARE, algorithm, population=10, seed=1).suggest([0.1, 0.1])
    for _ in range(2):
        state, batch = run_plant(state, 20, get_coordinates, known_constraints=outside_circle)
        assert (outside_circle(batch.x) <= 0).all()
        is_new = batch.reasons != "reevaluation"
        assert len(np.unique(batch.x[is_new], axis=0)) == is_new.sum()
        state = state.notify_change()


@pytest.mark.parametrize(("algorithm", "budget"), [("nsga2", 200), ("tracker", 30)])
def test_the_front_reaches_their_boundary(algorithm, budget):
    state = dmo.start(SQUARE, algorithm, population=20, seed=1)
    state, _ = run_plant(state, budget, get_coordinates, known_constraints=outside_circle)
    assert len(state.front) >= 15
    assert np.median(np.linalg.norm(state.front.x, axis=1)) == pytest.approx(0.8, abs=0.004)


def test_they_combine_with_types_and_linear_constraints():
    def limit_power(x):
        return np.c_[x[:, 0] * x[:, 3] - 0.01, (x[:, 5] == 0) & (x[:, 4] > 80)]

    state = dmo.start(make_plant(linear=({"diesel": 1, "valve": 20}, 10, 30)), "nsga2", seed=1)
    _, batch = state.ask(30, known_constraints=limit_power)
    assert (limit_power(batch.x) <= 0).all()
    assert np.allclose(state.repair_points(batch.x), batch.x)


def test_a_small_region_is_found_and_an_empty_one_is_an_error():
    state = dmo.start(dmo.Space([0] * 10, 1), "nsga2", population=10, seed=1)
    _, batch = state.ask(known_constraints=lambda x: np.linalg.norm(x - 0.3, axis=1) - 0.01)
    assert (np.linalg.norm(batch.x - 0.3, axis=1) <= 0.01).all()
    for function in (lambda x: x + 1, lambda x: x * np.nan):
        with pytest.raises(dmo.ArgumentError, match="empty, or too thin"):
            state.ask(known_constraints=function)
    with pytest.raises(dmo.ArgumentError, match=r"a result of shape \(10,\)"):
        state.ask(known_constraints=lambda x: x.sum())
