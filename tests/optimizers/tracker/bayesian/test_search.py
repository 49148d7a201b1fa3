"""What the default algorithm achieves with few evaluations, through the public calls."""

import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.study.indicators import igd

SPACE = dmo.Space([0] * 4, [1] * 4)
POSITIONS = np.linspace(0, 1, 100)
TRUE_FRONT = np.column_stack([POSITIONS**2, (1 - POSITIONS) ** 2])


def simulate(x, center=0.3):
    distance = 5 * ((x[:, 1:] - center) ** 2).sum(axis=1)
    return np.column_stack([x[:, 0] ** 2 + distance, (1 - x[:, 0]) ** 2 + distance])


def search(state, budget, function=simulate):
    end = state.evaluations + budget
    while state.evaluations < end:
        state, batch = state.ask(end - state.evaluations)
        state = state.tell(batch, function(batch.x))
    return state


def follow_centers(state, centers, budget, **change):
    for center in centers:
        state = state.notify_change(context=[center], **change)
        state = search(state, budget, lambda x, center=center: simulate(x, center))
    return state


@pytest.fixture(scope="module")
def trained():
    return search(dmo.start(SPACE, seed=1, context=[0.3]), 40)


@pytest.mark.parametrize("change", [{}, {"carry": lambda x: x[:, ::-1]}], ids=["plain", "carry"])
def test_eight_evaluations_cover_the_front(trained, change):
    """Eight perfect points have an IGD of 0.05."""
    state = follow_centers(trained, [0.5, 0.7, 0.4, 0.6], 8, **change)
    assert igd(state.front.f, TRUE_FRONT) < 0.09


def test_the_response_leaves_most_of_a_small_budget_to_any_optimizer():
    algorithm = dmo.Algorithm(dmo.optimizers.NSGA2(), dmo.responses.ForecastRace())
    state = follow_centers(dmo.start(SPACE, algorithm, seed=1), [0.3, 0.4, 0.5], 40).notify_change()
    response_count = 0
    while not (asked := state.ask())[1].has_origin("offspring").any():
        state, batch = asked
        state, response_count = state.tell(batch, simulate(batch.x)), response_count + len(batch)
    assert 0 < response_count <= 15


def test_a_custom_response_is_never_skipped():
    algorithm = dmo.Algorithm(dmo.optimizers.Tracker(), dmo.responses.Restart())
    state = search(dmo.start(SPACE, algorithm, population=6, seed=1), 12).notify_change()
    assert state.ask()[1].has_origin("response").all()


def test_a_preference_directs_the_search_and_new_prices_are_followed(trained):
    state = follow_centers(trained.set_preference(prices=[1, 3]), [0.5, 0.7, 0.4, 0.6], 3)
    assert state.choose().f @ [1, 3] == pytest.approx(0.75, abs=1e-3)
    state = follow_centers(state.set_preference(prices=[4, 1]), [0.5, 0.45], 3)
    assert state.choose().f @ [4, 1] == pytest.approx(0.8, abs=1e-3)


def test_a_limit_of_the_preference_is_approached_from_inside(trained):
    state = trained.set_preference(prices=[1, 0], limits=[None, 0.16])
    assert follow_centers(state, [0.5, 0.7, 0.4], 8).choose().f == pytest.approx(
        [0.36, 0.16], abs=0.02
    )


def test_without_a_change_the_choice_never_gets_worse():
    def simulate_ripples(x):
        return simulate(x) + np.cos(40 * x).sum(axis=1, keepdims=True)

    state, costs = dmo.start(SPACE, seed=1).set_preference(prices=[1, 1]), []
    for _ in range(6):
        state = search(state.notify_change(), 6, simulate_ripples)
        costs.append(state.choose().f.sum())
    assert costs == sorted(costs, reverse=True)


def test_late_results_teach_the_model_but_never_reach_the_front():
    state = dmo.start(SPACE, seed=1)
    state, batch = state.suggest(np.random.default_rng(0).random((30, 4))).ask()
    changed = state.notify_change()
    state = changed.tell(batch, simulate(batch.x))
    in_two_parts = changed.tell(batch[9:], simulate(batch.x[9:])).tell(
        batch[:9], simulate(batch.x[:9])
    )
    assert state == in_two_parts
    assert len(state.front) == 0
    assert np.abs(search(state, 3).front.x[:, 1:] - 0.3).max() < 0.05


def test_a_region_of_failures_is_avoided_by_both_searches():
    is_failed = []

    def simulate_with_failures(x):
        is_failed.extend(x[:, 1] + x[:, 2] < 0.8)
        return np.where(x[:, [1]] + x[:, [2]] < 0.8, np.nan, simulate(x))

    state = search(dmo.start(SPACE, seed=2), 400, simulate_with_failures)
    assert max(np.mean(is_failed[80:160]), np.mean(is_failed[200:])) <= 0.1
    assert np.median(state.front.x[:, 1:3].sum(axis=1)) < 0.83


def test_a_division_by_zero_at_a_bound_does_not_attract_the_search():
    f_values = []

    def simulate_truss(x):
        f_values.extend(f := np.column_stack([x.sum(axis=1), (1 / (x + 1e-15)).max(axis=1)]))
        return f

    search(dmo.start(dmo.Space(0, [1] * 2), seed=1), 50, simulate_truss)
    assert np.count_nonzero(np.array(f_values)[:, 1] > 1e9) <= 6


def test_an_equality_is_met_along_the_entire_front():
    state = dmo.start(dmo.Space([0] * 4, [1] * 4, equalities=1), seed=1)
    while state.evaluations < 50:
        state, batch = state.ask()
        state = state.tell(batch, simulate(batch.x), h=batch.x[:, 1] ** 2 + batch.x[:, 2] - 0.39)
    assert igd(state.front.f, TRUE_FRONT) < 0.04


def test_one_large_batch_hedges_against_a_moved_constraint():
    state = dmo.start(dmo.Space([0] * 4, [1] * 4, inequalities=1), seed=1)
    for limit in [0.5, 0.52, 0.48, 0.51, 0.58]:
        state = state.notify_change()
        while len(state.pending) < 25:
            state = state.ask(25 - len(state.pending))[0]
        state = state.tell(state.pending, simulate(state.pending.x), limit - state.pending.x[:, 1])
    assert len(state.front) > 0
