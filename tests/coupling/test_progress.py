import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.coupling import Controller, StagnationCriterion, run
from tests.coupling.simulators import make_state, simulate_plant


def test_the_cost_is_the_lowest_feasible_one_so_far():
    costs = []

    def simulate(candidate):
        f, g = simulate_plant(candidate)
        costs.append(f[0] + 2 * f[1] if g[0] <= 0 else np.nan)
        return f, g

    progress = run(make_state().set_preference([1, 2]), simulate, 700).progress
    assert (progress.metric, progress.evaluations[-1]) == ("cost", 700)
    np.testing.assert_allclose(progress.values, np.fmin.accumulate(costs)[progress.evaluations - 1])


def test_the_hypervolume_is_that_of_the_normalized_front():
    state = dmo.start(dmo.Space([0], [1]), "nsga2", seed=1).suggest([[0], [1], [0.5]])
    progress = run(state, lambda candidate: [8 * candidate.x[0], -candidate.x[0]], 3).progress
    assert progress.evaluations.tolist() == [1, 2, 3]
    assert progress.values == pytest.approx([0.11, 0.21, 0.46])
    assert not progress.is_stagnant


@pytest.mark.parametrize("prices", [None, [1, 1]])
def test_stagnation_ends_a_generous_budget_early(prices):
    with Controller(make_state(), simulate_plant, stop=StagnationCriterion()) as controller:
        step = controller.step(budget=20_000, prices=prices)
    assert (step.stopped_by, step.progress.is_stagnant) == ("stop", True)
    assert 50 <= step.evaluations < 4_000


@pytest.mark.parametrize(
    "simulate", [lambda c: ([1, 1], [1]), lambda c: ([-c.id, -c.id], [-1])], ids=["none", "gains"]
)
def test_a_search_that_is_infeasible_or_improving_goes_on(simulate):
    result = run(make_state(), simulate, 300, stop=StagnationCriterion())
    assert (result.evaluations, result.stopped_by) == (300, "budget")


def test_a_function_of_the_state_stops_a_run():
    result = run(make_state(), simulate_plant, 100, stop=lambda state: state.evaluations >= 7)
    assert (result.evaluations, result.stopped_by) == (7, "stop")
    with pytest.raises(dmo.ArgumentError, match="stop"):
        run(make_state(), simulate_plant, 100, stop=StagnationCriterion)


def test_many_objectives_have_a_growing_hypervolume():
    state = dmo.start(dmo.Space(0, [1] * 8, 8), "nsga2", population=10, seed=1)
    values = run(state, lambda candidate: candidate.x, 100).progress.values
    assert np.all(np.diff(values) >= 0)
    assert values[-1] > values[0]
