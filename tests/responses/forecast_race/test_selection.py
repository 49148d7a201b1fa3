"""The backtests and the probes of `ForecastRace`."""

import attrs
import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.responses.forecast_race.backtesting import PREDICTOR_NAMES, rank_predictions
from asktell_dmo.values.history import Environment
from asktell_dmo.values.population import Population

SPACE = dmo.Space(0, [1] * 3)
NO_CONTEXT = np.empty(0)


def simulate(x, optimum):
    distances = ((x[:, 1:] - optimum) ** 2).sum(axis=1, keepdims=True)
    return np.hstack([x[:, :1], 1 - x[:, :1]]) + 5 * distances


def evaluate_points(x, optimum):
    indices, no_constraints = np.arange(len(x)), np.empty((len(x), 0))
    return Population(indices, x, simulate(x, optimum), no_constraints, no_constraints, indices)


def make_history(optima):
    """Return a history whose environments were solved exactly."""
    bounds, past = (SPACE.lower, SPACE.upper), []
    for index, optimum in enumerate(optima):
        front = evaluate_points(
            np.linspace([0, optimum, optimum], [1, optimum, optimum], 20), optimum
        )
        past.append(Environment(index, index, NO_CONTEXT, *bounds, front, front, front.x[:0]))
    scene, empty = (
        (SPACE, 20, *bounds, len(past), len(past), NO_CONTEXT, None),
        Population.empty(SPACE),
    )
    return dmo.History(*scene, tuple(past), dmo.Memo(), 0, empty, empty.ids)


def test_backtests_rank_the_right_predictor_first_and_drop_duplicates():
    predictions = rank_predictions(make_history([0.1, 0.2, 0.3, 0.4, 0.5]), count=8)
    optima = [round(prediction.normalized_x[:, 1].mean(), 3) for prediction in predictions]
    assert optima[0] == 0.6
    assert len(set(optima)) == len(optima)
    assert PREDICTOR_NAMES[predictions[optima.index(0.5)].predictor_index] == "stay"


def test_probes_override_the_backtests():
    response, rng = dmo.responses.ForecastRace(), np.random.default_rng(0)
    history = make_history([0.1, 0.2, 0.3, 0.4, 0.5])
    probe = response(history, rng)
    probed = evaluate_points(probe.x, 0.5)  # The optimum has stopped moving.
    proposal = response(attrs.evolve(history, rounds=1, probed=probed, memo=probe.memo), rng)
    assert response.report(proposal.memo)["stay"] == 1
    assert proposal.x[len(probed) :, 1:].mean() == pytest.approx(0.5, abs=0.02)


def test_context_regression_wins_where_only_it_explains_the_jumps():
    loads = np.random.default_rng(2).uniform(0.1, 0.9, 10)
    state = dmo.start(SPACE, population=20, seed=1, context=loads[0])
    for load in loads:
        state = state.notify_change(context=load)
        end = state.evaluations + 160  # With fewer, the tracker skips the response.
        while state.evaluations < end:
            state, batch = state.ask()
            state = state.tell(batch, simulate(batch.x, load))
    win_fractions = state.report["response"]
    assert max(win_fractions, key=win_fractions.get) == "context"
    assert sum(state.report["optimizer"].values()) == pytest.approx(1)
    first_x = state.notify_change(context=0.5).ask()[1].x[0]
    assert first_x[1:] == pytest.approx(0.5, abs=0.02)
