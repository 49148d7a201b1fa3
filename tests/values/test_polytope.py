import pickle

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, brentq, minimize
from scipy.sparse import csr_array

import asktell_dmo as dmo
from tests.internals import get_scene
from tests.kernel.helpers import run_evaluations


def evaluate_objectives(x):
    return np.column_stack([(x**2).sum(axis=1), ((x - 9) ** 2).sum(axis=1)])


def collect_points(state, count):
    state, batch = run_evaluations(state, count, evaluate_objectives)
    return state, batch.x


@pytest.mark.parametrize("integers", [(), (0, 1), (0, 1, 2, 3)])
@pytest.mark.parametrize("name", ["tracker", "nsga2", "moead"])
def test_every_candidate_satisfies_the_current_constraints(name, integers, tmp_path):
    matrix = [[1, 1, 1, 1], [2, -3, 0, 0]]
    linear = LinearConstraint(csr_array(matrix), [17, -np.inf], [17, 1])
    space = dmo.Space(0, [9] * 4, integers=integers, linear=linear)
    state = dmo.start(space, name, population=8, seed=1)
    for total in (17, 30):
        state, x = collect_points(state, 40)
        assert np.allclose(x.sum(axis=1), total, rtol=0, atol=1e-8)
        assert (x @ matrix[1] <= 1 + 1e-8).all()
        assert ((x >= state.lower) & (x <= 9)).all()
        assert (x[:, integers] % 1 == 0).all()
        state = state.notify_change(linear=(matrix, [30, -np.inf], [30, 1]), lower=2)
    dmo.save(state, tmp_path / "state.dmo")
    assert dmo.load(tmp_path / "state.dmo") == state == pickle.loads(pickle.dumps(state))


@pytest.mark.parametrize("name", dmo.ALGORITHMS)
def test_every_algorithm_takes_linear_constraints_and_noise(name, tmp_path):
    space = dmo.Space(0, [9] * 4, linear=([[1, 1, 1, 1]], 17, 17), noisy=True)
    state = dmo.start(space, name, population=8, seed=1)
    for total in (17, 18, 19, 20):
        state, x = collect_points(state.notify_change(linear=([[1, 1, 1, 1]], total, total)), 60)
        assert np.allclose(x.sum(axis=1), total, rtol=0, atol=1e-8)
        assert state.front.estimated
        assert state.choose().x.tolist() in x.tolist()
    dmo.save(state, tmp_path / "state.dmo")
    assert dmo.load(tmp_path / "state.dmo").ask() == state.ask()


def test_repair_finds_the_nearest_point():
    rng = np.random.default_rng(1)
    matrix = rng.normal(size=(5, 7))
    middle = matrix @ np.full(7, 0.5)
    linear = LinearConstraint(
        matrix, middle - [0, 0, 0.1, 0.1, np.inf], middle + np.array([0, 0, 0.1, 0.1, 0])
    )
    scene = get_scene(dmo.start(dmo.Space(0, [1] * 7, linear=linear)))
    x = rng.random((10, 7))
    constraints = [
        LinearConstraint(matrix[s], linear.lb[s], linear.ub[s]) for s in (slice(2), slice(2, 5))
    ]
    for row, repaired in zip(x, scene.repair(x), strict=True):
        best = minimize(
            lambda y, row=row: ((y - row) ** 2).sum(),
            row,
            bounds=[(0, 1)] * 7,
            constraints=constraints,
            tol=1e-12,
        )
        assert repaired == pytest.approx(best.x, abs=1e-5)
    assert np.array_equal(scene.repair(scene.repair(x)), scene.repair(x))


def test_an_empty_region_raises_at_once():
    with pytest.raises(dmo.ArgumentError, match="empty region"):
        dmo.Space(0, [1, 1], linear=([1, 1], 3, 4))
    with pytest.raises(dmo.ArgumentError, match="empty region"):
        dmo.Space(0, [5, 5], integers=[0, 1], linear=([2, 2], 3, 3))
    state = dmo.start(dmo.Space(0, [1, 1], linear=([1, 1], 1.5, np.inf)))
    with pytest.raises(dmo.ArgumentError, match="empty region"):
        state.notify_change(upper=0.7)
    state.notify_change(upper=0.7, linear=([], [], []))


def test_projection_with_many_variables_is_exact_for_one_constraint():
    size = 20_000
    scene = get_scene(
        dmo.start(dmo.Space(0, np.ones(size), linear=(np.ones(size), 50, 50)), "nsga2")
    )
    x = np.random.default_rng(0).random((1, size))
    shift = brentq(lambda shift: (x - shift).clip(0).sum() - 50, 0, 1)
    np.testing.assert_allclose(scene.repair(x), (x - shift).clip(0), atol=1e-7)
