"""The kernel's handling of a response's probes."""

import numpy as np

import asktell_dmo as dmo
from asktell_dmo.kernel.response_state import MAX_ROUNDS

POINTS = [[0.1], [0.2], [0.3], [0.4]]


def simulate(x):
    return np.hstack([x, -x]), x - 1


def make_changed_state(response):
    algorithm = dmo.Algorithm(dmo.optimizers.NSGA2(), response)
    state, batch = dmo.start(dmo.Space(0, [1], 2, 1), algorithm, population=4, seed=1).ask()
    return state.tell(batch, *simulate(batch.x)).notify_change()


def test_the_response_waits_for_its_fraction_of_results_and_receives_failures():
    histories = []

    def response(history, rng):
        histories.append(history)
        return dmo.Proposal([[0.9]]) if history.rounds else dmo.Probe(POINTS, share=0.5)

    state, probes = make_changed_state(response).ask()
    state = state.fail(probes[0]).tell(probes[3], *simulate(probes.x[3]), x=[0.45])
    state, empty_batch = state.ask()
    assert len(empty_batch) == 0
    _, batch = state.tell(probes[1], *simulate(probes.x[1])).ask()
    assert batch.x.tolist() == [[0.9]]
    assert histories[-1].probed.tags.tolist() == [1, 3]
    assert histories[-1].probed.x.tolist() == [[0.2], [0.45]]
    assert histories[-1].failed.tolist() == [0]


def test_probe_results_are_reused_and_constraint_only_points_are_asked_again():
    def response(history, rng):
        if not history.rounds:
            return dmo.Probe(POINTS, needs_objectives=[True, True, False, False])
        return dmo.Proposal([[0.1], [0.3], [0.9], [0.9]])

    state, probes = make_changed_state(response).ask()
    f, g = simulate(probes.x)
    state = state.tell(probes[:2], f[:2], g[:2]).tell(probes[2:], None, g[2:])
    assert (state.evaluations, state.constraint_only_evaluations) == (8, 2)
    state, batch = state.ask()
    assert batch.x.tolist() == [[0.3], [0.9]]
    assert batch.reasons.tolist() == ["reevaluation", "response"]
    state = state.tell(batch, *simulate(batch.x))
    assert sorted(state.population.x.ravel()) == [0.1, 0.3, 0.9]
    assert state.front.x.ravel().tolist() == [0.1, 0.2, 0.3, 0.9]


def test_probing_stops_at_the_round_limit():
    state, reasons = make_changed_state(lambda history, rng: dmo.Probe(history.uniform(1, rng))), []
    for _ in range(MAX_ROUNDS + 2):
        state, batch = state.ask()
        state = state.tell(batch, *simulate(batch.x))
        reasons.append(batch.reasons[0])
    assert reasons == ["probe"] * MAX_ROUNDS + ["response", "offspring"]


def test_a_memo_is_kept_only_with_an_environment_that_enters_history():
    counts = []

    def response(history, rng):
        counts.append(int(history.memo.get("calls", 0)))
        return dmo.Proposal(POINTS, {"calls": counts[-1] + 1})

    state = make_changed_state(response).ask()[0].notify_change()
    state, batch = state.ask()
    state.tell(batch, *simulate(batch.x)).notify_change().ask()
    assert counts == [0, 0, 1]
