import numpy as np
import pytest

import asktell_dmo as dmo

TRADE_OFFS = np.array([[1, 10], [2, 50], [4, 70], [8, 80], [5, 20]])


def make_state(f, g=None, population=100, **space):
    space = dmo.Space(0, [1], ["cost", "output"], **space)
    x = np.linspace(0, 1, len(f))
    state, batch = dmo.start(space, "nsga2", population=population, seed=1).suggest(x).ask()
    return state.tell(batch, f, g)


def test_choices_are_in_the_callers_units_and_signs():
    state = make_state(TRADE_OFFS, maximize="output")
    assert state.front.f.tolist() == TRADE_OFFS[:4].tolist()
    assert state.choose(prices=[5, 1]).f.tolist() == [4, 70]
    assert state.choose(prices=[5, -1]) == state.choose(prices={"output": 1, "cost": 5})
    assert state.choose(prices={"cost": 1}, limits={"output": 45}).f.tolist() == [2, 50]
    assert state.choose(prices=[0, 1], limits=[3, None]).f.tolist() == [2, 50]
    with pytest.raises(dmo.NoFeasibleSolution, match=r"output >= 90 \(best: 80\)"):
        state.choose(limits={"output": 90})


@pytest.mark.parametrize("units", [[1, 1], [1e6, 1e-6], [1e-300, 1e300]])
def test_the_compromise_ignores_units(units):
    f = np.array([[0, 1], [0.1, 0.6], [0.4, 0.3], [1, 0]]) * units
    assert make_state(f).choose().id == 2


def test_near_decides_only_between_nearly_tied_solutions():
    state = make_state([[0, 12], [4, 6], [5, 5.001], [6, 4.002], [12, 0]])
    assert state.choose(prices=[1, 1]).id == 1
    assert state.choose(prices=[1, 1], near=[1.0]).id == 3
    assert state.choose(prices=[1, 1], near=state.front[2]).id == 2
    assert state.choose(prices=[1, 1], near=[1e308]).id == 3


@pytest.mark.parametrize("units", [[1, 1, 1], [1e6, 1, 1e-6]])
def test_an_empty_front_names_the_smallest_violations(units):
    g = np.array([[9, -1, 9], [1, -5, 2], [-1, 4, 9]]) * units
    state = make_state(np.ones((3, 2)), g, inequalities=["heat", "noise", "wear"])
    assert state.least_violating.id == 1
    with pytest.raises(dmo.NoFeasibleSolution, match=r"id 1, violates heat by \S+, wear by \S+$"):
        state.choose()


def make_convex_front(count=201):
    t = np.linspace(0, 1, count)
    return np.column_stack([t**2, (1 - t) ** 2])


def test_prices_and_limits_consider_solutions_outside_the_thinned_front():
    f = make_convex_front()
    state = make_state(f, population=4)
    best = state.choose(prices=[1, 0.7])
    assert best.id == (f @ [1, 0.7]).argmin()
    assert best.id not in state.front.ids
    assert state.choose(limits=f[77]).id == 77


@pytest.mark.parametrize("penalty", [1e3, 1e20, 1.7e308])
@pytest.mark.parametrize("population", [9, 300])
def test_a_penalty_changes_no_choice(penalty, population):
    f = make_convex_front()
    f[-1, 0] = penalty
    state = make_state(f, population=population)
    assert state.choose(prices=[2, 2], near=[0.9]).f.sum() < 0.51
    assert state.choose().f.max() < 0.3
    assert state.choose(near=[0.9]).f.max() < 0.3
    assert np.diff(state.front.x[:, 0]).max() < 0.25
    assert state.choose(prices=[0, 1]).id == 200
