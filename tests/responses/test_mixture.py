import attrs
import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.responses import (
    CompositePrediction,
    Memory,
    Mixture,
    Restart,
    reevaluate,
    shift_centroid,
)
from tests.helpers import (
    SPACE,
    make_shifted_problem,
    run_changes,
    run_evaluations,
)


@attrs.frozen
class IsolationCheck:
    """Probes points with the value `shift`, and asserts that it receives only their results."""

    shift: float
    rounds: int
    share: float = 1.0

    def __call__(self, history, rng):
        change_count = int(history.memo.get("change_count", 0))
        assert change_count == len(history.past) - 1
        assert (history.probed.x[:, 1:] == self.shift).all()
        assert np.array_equal(history.probed.x[:, 0], history.probed.tags / 100)
        assert sorted([*history.probed.tags, *history.failed]) == list(range(4 * history.rounds))
        if history.rounds == self.rounds:
            return dmo.Proposal(history.probed.x, {"change_count": change_count + 1})
        x = np.full((4, 4), self.shift)
        x[:, 0] = (4 * history.rounds + np.arange(4)) / 100
        return dmo.Probe(x, share=self.share, needs_objectives=self.shift < 0.5)


def start_search(response):
    algorithm = dmo.Algorithm(dmo.optimizers.NSGA2(), response)
    return run_evaluations(
        dmo.start(SPACE, algorithm, population=20, seed=1), make_shifted_problem(0.5), 40
    )


def test_members_receive_only_their_own_probes_failures_and_memos():
    state = start_search(
        Mixture([IsolationCheck(0.1, 1), Mixture([IsolationCheck(0.2, 3), IsolationCheck(0.9, 2)])])
    )
    for _ in range(3):
        state = state.notify_change()
        for expected in ([0.1, 0.2, 0.9], [0.2, 0.9], [0.2]):
            state, batch = state.ask()
            assert batch.x[::4, 1].tolist() == expected
            assert np.array_equal(batch.needs_objectives, batch.x[:, 1] < 0.5)
            f, _ = make_shifted_problem(0.5)(batch.x)
            state = state.fail(batch.ids[1::4]).tell(
                np.delete(batch.ids, slice(1, None, 4)), np.delete(f, slice(1, None, 4), 0)
            )
        state, _ = state.ask()
        assert len(state.population) == 18  # Evaluated points are kept for any `shares`.


def test_strictest_member_limits_the_missing_results():
    def make_response(share):
        return lambda history, rng: (
            reevaluate(history, rng)
            if history.rounds
            else dmo.Probe(history.uniform(10, rng), share=share)
        )

    state, batch = (
        start_search(Mixture([make_response(0.5), make_response(0.8)])).notify_change().ask()
    )
    f, _ = make_shifted_problem(0.5)(batch.x)
    assert not len(state.tell(batch[:17], f[:17]).ask()[1])
    assert len(state.tell(batch[:18], f[:18]).ask()[1])


def test_interrupted_response_leaves_no_stale_proposal():
    state, batch = start_search(Mixture([Restart(), Memory()], [1, 0])).notify_change().ask()
    state = state.tell(batch, *make_shifted_problem(0.5)(batch.x))
    stale = state.ask()[1].x
    state, batch = state.notify_change().ask()
    fresh = state.tell(batch, *make_shifted_problem(0.5)(batch.x)).ask()[1].x
    assert len(fresh) == 20
    assert not np.isin(fresh, stale).any()


def test_shares_set_the_fraction_of_each_proposal():
    x = run_changes(Mixture([shift_centroid, reevaluate], [0.75, 0.1]), [0.2, 0.3, 0.4]).x
    assert np.round(x[:, 1], 9).tolist() == [0.4] * 15 + [0.3] * 2


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ([[]], "members"),
        ([[Restart]], "members"),
        ([reevaluate], "members"),
        ([[reevaluate], [0.5, 0.5]], "shares"),
        ([[reevaluate], [0]], "shares"),
        ([[reevaluate], np.array(0.5)], "shares"),
    ],
)
def test_invalid_arguments_raise_at_construction(arguments, name):
    with pytest.raises(dmo.ArgumentError, match=f"^{name}: expected"):
        Mixture(*arguments)


@pytest.mark.parametrize(
    ("member", "depth", "population", "message"),
    [
        (CompositePrediction(), 4, 20, "needs a population named 'auxiliary'"),
        (shift_centroid, 1, 20, "^depth"),
        (dmo.responses.SteerHalf(), 2, 10_001, "^population"),
    ],
)
def test_start_enforces_the_requirements_of_nested_members(member, depth, population, message):
    algorithm = dmo.Algorithm(dmo.optimizers.NSGA2(), Mixture([Mixture([member])]), depth=depth)
    with pytest.raises(dmo.ArgumentError, match=message):
        dmo.start(SPACE, algorithm, population=population)


@attrs.frozen
class ChangeCounter:
    increment: int

    def __call__(self, history, rng):
        total = history.memo.get("total", 0) + self.increment
        return dmo.Proposal(history.past[-1].x, {"total": total})

    def report(self, memo):
        return {"total": float(memo.get("total", 0))}


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ([Mixture([Restart()]), ChangeCounter(3)], {"total": 6}),
        ([ChangeCounter(1), Restart(), Mixture([ChangeCounter(5)])], {"0/total": 2, "2/total": 10}),
    ],
)
def test_report_contains_the_diagnostics_of_members(members, expected):
    state = start_search(Mixture(members))
    for _ in range(2):
        state = run_evaluations(state.notify_change(), make_shifted_problem(0.5), 40)
    assert state.report["response"] == expected
