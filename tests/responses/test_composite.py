"""Each predictor of DMOEA/CP, on a constraint x1 >= bound that moves by a known step."""

import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.responses import CompositePrediction
from asktell_dmo.responses.composite import integrated
from asktell_dmo.responses.composite.constraint_shift import ConstraintShift, measure_shift
from asktell_dmo.responses.composite.denoising import forecast_pareto_set
from asktell_dmo.responses.composite.simple import (
    MAX_LINE_SEARCH_ROUNDS,
    LineSearches,
    SimplePredictors,
)
from tests.helpers import (
    CONSTRAINED_SPACE,
    make_environment,
    make_history,
    make_pareto_set,
    make_shifted_problem,
    run_evaluations,
    run_response,
)

DELTA = 0.05
X1_AXIS = np.array([0.0, 1.0, 0.0, 0.0])


def make_problem(bound, optimum=0.0):
    """The unconstrained Pareto set is at `optimum`, and the constraint is x1 >= `bound`."""
    return lambda x: (make_shifted_problem(optimum)(x)[0], bound - x[:, 1:2])


def compute_violation(x, bound):
    return np.maximum(bound - x[:, 1], 0) / DELTA


def make_converged_environment(bound, optimum=0.0):
    x = make_pareto_set(optimum)
    x[:, 1] = max(bound, optimum)
    return make_environment(
        x,
        make_problem(bound, optimum),
        auxiliary=make_pareto_set(optimum, 8),
        boundary=x[::2] - 0.02 * X1_AXIS,
    )


def run_composite(past, simulate, memo=None, **settings):
    history = make_history(past, CONSTRAINED_SPACE, memo=memo)
    return run_response(CompositePrediction(delta=DELTA, **settings), history, simulate)


def make_predictors(steps, classes, counters):
    return SimplePredictors(
        np.outer(steps, X1_AXIS), np.array(classes), np.array(counters, dtype=float)
    )


def test_solutions_are_classified_into_the_four_sets():
    before, after = np.array([[0, 0, 0.5, 0.5, 3, 3, 3, 0.5], [0, 2, 2, 0, 0.5, 2, 4, 0.2]])
    shift = ConstraintShift(np.zeros((8, 1)), before, after, np.ones(8, dtype=bool))
    sets = [np.flatnonzero(mask).tolist() for mask in (*shift.start_sets, *shift.end_sets)]
    assert sets == [[2], [1], [4, 7], [3]]


@pytest.mark.parametrize(("bound", "is_small"), [(0.25, True), (0.3, True), (0.31, False)])
def test_change_is_small_if_a_solution_stays_feasible(bound, is_small):
    _, last_history = run_composite([make_converged_environment(0.3)], make_problem(bound))
    assert measure_shift(last_history, DELTA)[0].is_small == is_small


def test_line_searches_find_steps_to_the_new_boundary():
    """The feasible region becomes x1 >= 0.6, so the old solutions there form the end set."""
    x = np.vstack([make_pareto_set(0.2, 4), make_pareto_set(0.9, 4)])
    shift = ConstraintShift(
        x, np.repeat([0.0, 5.0], 4), compute_violation(x, 0.6), np.ones(8, dtype=bool)
    )
    predictors = SimplePredictors.create_empty(4)
    searches = LineSearches.from_shift(shift, predictors, 6, np.random.default_rng(0))
    for _ in range(MAX_LINE_SEARCH_ROUNDS):
        searches, predictors = searches.process_results(
            compute_violation(searches.origins + searches.steps, 0.6), predictors
        )
    assert predictors.classes.tolist() == [3] * 6
    assert ((predictors.steps[:, 1] >= 0.4 - DELTA) & (predictors.steps[:, 1] < 0.4)).all()
    assert not len(LineSearches.from_shift(shift, predictors, 6, np.random.default_rng(0)).classes)


def test_counters_reward_success_and_remove_failing_predictors():
    x, rng = make_pareto_set(0.2, 4), np.random.default_rng(0)
    shift = ConstraintShift(x, np.zeros(4), compute_violation(x, 0.4), np.ones(4, dtype=bool))
    predictors = make_predictors([0.18, -0.18, 0.3], [2, 2, 0], [1, 1, 1])
    indices, starts = predictors.sample_pairs(shift, 12, rng)
    assert set(indices) == {0, 1}  # The third needs a boundary start solution, and there is none.
    predictors = predictors.update_counters(
        indices,
        shift.new_violation[starts],
        compute_violation(x[starts] + predictors.steps[indices], 0.4),
    )
    assert (predictors.steps[:, 1].tolist(), predictors.counters.tolist()) == ([0.18, 0.3], [5, 1])
    assert predictors.update_counters(
        np.array([1]), np.ones(1), np.full(1, np.nan)
    ).counters.tolist() == [5, 1]


def test_integrated_predictor_merges_a_class_and_selects_the_length():
    steps = integrated.generate_displacements(
        make_predictors([0.04, 0.12], [3, 3], [1, 3]), np.empty((0, 4))
    )
    assert np.allclose(steps[:, 1], [0, 0.1, 0.2, 0.4])
    violations = np.array(
        [compute_violation(make_pareto_set(0.2, 5) + step, 0.6) for step in steps]
    )
    assert np.allclose(integrated.select_displacements(steps, violations)[0], 0.4 * X1_AXIS)
    assert not len(integrated.select_displacements(steps, violations[::-1]))


def test_large_change_uses_stored_predictors():
    memo = make_predictors([0.1], [3], [5]).to_memo()
    proposal, _ = run_composite(
        [make_converged_environment(0.2)], make_problem(0.6), memo, hindsight=0
    )
    assert proposal.x[:10:3, 1].mean() == pytest.approx(0.6, abs=0.12)
    assert proposal.x[:10, 2:].mean() < 0.1  # Uniform points would have 0.5.


def test_lagged_displacements_track_a_reversal():
    past = [make_converged_environment(0.7), make_converged_environment(0.3)]
    assert run_composite(past, make_problem(0.7))[0].x[:10, 2:].mean() < 0.2
    assert run_composite(past, make_problem(0.7), hindsight=0)[0].x[:10, 2:].mean() > 0.3


def test_auxiliary_population_selects_the_set_to_forecast():
    intersecting = [make_converged_environment(0.1, optimum) for optimum in (0.4, 0.5)]
    _, last_history = run_composite(intersecting, make_problem(0.1, 0.6))
    assert np.allclose(forecast_pareto_set(last_history, 0.0), make_pareto_set(0.6), atol=0.02)

    disjoint = [make_converged_environment(0.8, optimum) for optimum in (0.2, 0.3)]
    _, last_history = run_composite(
        disjoint, make_problem(0.0, 0.4)
    )  # The unconstrained set is now feasible.
    assert np.allclose(forecast_pareto_set(last_history, 0.0), make_pareto_set(0.4, 8), atol=0.02)
    _, last_history = run_composite(disjoint, make_problem(0.7, 0.4))
    assert forecast_pareto_set(last_history, 0.0) is None


def test_constraint_only_evaluations_are_counted():
    state = run_evaluations(
        dmo.start(CONSTRAINED_SPACE, "dmoea-cp", population=40, seed=1), make_problem(0.3), 600
    )
    assert state.constraint_only_evaluations == 0
    state, constraint_only_count = state.notify_change(), 0
    for _ in range(10):
        state, batch = state.ask()
        f, g = make_problem(0.6)(batch.x)
        f[~batch.needs_objectives] = np.nan
        state, constraint_only_count = (
            state.tell(batch, f, g),
            constraint_only_count + np.sum(~batch.needs_objectives),
        )
    assert state.constraint_only_evaluations == constraint_only_count >= 20
    assert len(state.front)
