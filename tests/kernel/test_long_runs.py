"""Rules that only show over many calls, or in unusual spaces."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.kernel.trials import pending
from asktell_dmo.numerics.dominance import is_nondominated
from tests.kernel.helpers import evaluate_spheres, run_evaluations

CORE_ALGORITHMS = ["tracker", "nsga2", "moead"]


def test_the_front_is_exact_and_candidates_are_distinct_through_ten_thousand_results():
    state, asked = run_evaluations(dmo.start(dmo.Space(0, [1] * 3), "nsga2", seed=1), 10_000)
    assert set(state.front.ids) <= set(asked.ids[is_nondominated(evaluate_spheres(asked.x))])
    assert len(state.front) == 100
    assert len(np.unique(asked.x, axis=0)) == len(asked)
    steps = np.hypot(*np.diff(state.front.f, axis=0).T)
    assert steps.max() < 1.5 * steps.min()


def test_the_archive_stops_growing_when_nothing_is_dominated():
    state = dmo.start(dmo.Space(0, [1]), "nsga2", population=1000, seed=1)
    state, _ = run_evaluations(state, 100_000, lambda x: np.hstack([x, -x]))
    assert len(pickle.dumps(state)) < 1_500_000
    assert np.diff(state.front.f[:, 0]).max() < 0.003


@pytest.mark.parametrize("name", CORE_ALGORITHMS)
def test_the_state_stops_growing_with_changes(name, monkeypatch):
    # Lower limits are reached sooner, and keep the tracker's fits small.
    monkeypatch.setattr(pending, "MAX_STALE_ENVIRONMENTS", 20)
    monkeypatch.setattr("asktell_dmo.optimizers.tracker.bayesian.state._MAX_SUCCESSES", 20)
    state, sizes = dmo.start(dmo.Space(0, [1] * 2), name, population=4, seed=1), {}
    for change in range(100):
        state, _ = run_evaluations(state, 4, batch_size=4)
        state = state.ask(1)[0].notify_change()  # One candidate is never told.
        sizes[change] = len(pickle.dumps(state)) if change in (70, 99) else None
    assert sizes[99] < 1.05 * sizes[70]


def test_stale_trials_are_counted_beyond_the_tracked_window():
    state, batch = dmo.start(dmo.Space(0, [1]), "nsga2", seed=1).ask(2)
    for _ in range(pending.MAX_STALE_ENVIRONMENTS + 1):
        state = state.notify_change()
    state = state.tell(batch, np.zeros((2, 2)))
    assert (state.evaluations, len(state.front)) == (2, 0)


def test_pending_trials_are_compacted_into_few_batches():
    state = dmo.start(dmo.Space(0, [1] * 2), "nsga2", population=10, seed=1)
    for _ in range(1000):
        state, _ = state.ask()
    assert len(state.kernel.trials.pending) < 15
    assert state.fail([9999, 0, 5000]).pending.ids.tolist() == [*range(1, 5000), *range(5001, 9999)]


@pytest.mark.parametrize("name", CORE_ALGORITHMS)
def test_a_small_space_is_exhausted_before_any_repeat(name):
    space = dmo.Space([0, 0, 3], [4, 5, 3], integers=[0, 1])
    _, asked = run_evaluations(dmo.start(space, name, population=8, seed=1), 60)
    assert len(np.unique(asked.x[:30], axis=0)) == 30
    assert set(asked.reasons[30:]) == {"reevaluation"}


@pytest.mark.parametrize("name", CORE_ALGORITHMS)
def test_units_do_not_matter(name):
    """Powers of two rescale without rounding, so the runs must be identical."""

    def run_scaled(units):
        state = dmo.start(dmo.Space(0, [1] * 3, 2, 2), name, population=10, seed=1)
        for shift in (0.0, 0.1, 0.2):
            state, asked = run_evaluations(
                state.notify_change(),
                60,
                lambda x, s=shift: (
                    evaluate_spheres(x, s) * units[:2],
                    (x[:, :2] - [0.6, 0.4]) * units[2:],
                ),
            )
        return asked.x

    assert np.array_equal(run_scaled(np.ones(4)), run_scaled(2.0 ** np.array([40, -40, -30, 20])))


DEGENERATE_PROBLEMS = {
    "constant": (dmo.Space(0, [1] * 3), lambda x: np.ones((len(x), 2))),
    "identical": (dmo.Space(0, [1] * 3), lambda x: evaluate_spheres(x)[:, [0, 0]]),
    "huge and tiny": (dmo.Space(0, [1] * 3), lambda x: evaluate_spheres(x) * [1e300, 1e-300]),
    "penalties": (
        dmo.Space(0, [1] * 3),
        lambda x: np.where(x[:, :1] > 0.7, 1.7e308, evaluate_spheres(x)),
    ),
    "narrow": (dmo.Space(1, [1 + 1e-12] * 2), evaluate_spheres),
    "wide": (dmo.Space(-1e300, [1e300] * 2), lambda x: evaluate_spheres(x / 1e300)),
    "all fixed": (dmo.Space([2, 3], [2, 3]), evaluate_spheres),
    "one objective": (dmo.Space(0, [1], 1), lambda x: evaluate_spheres(x)[:, 0]),
}


@pytest.mark.parametrize("case", DEGENERATE_PROBLEMS)
@pytest.mark.parametrize("name", CORE_ALGORITHMS)
def test_degenerate_problems_give_valid_candidates_and_no_warning(name, case):
    space, simulate = DEGENERATE_PROBLEMS[case]
    state = dmo.start(space, name, population=10, seed=1)
    for _ in range(3):
        state, asked = run_evaluations(state.notify_change(), 40, simulate)
        assert ((asked.x >= space.lower) & (asked.x <= space.upper)).all()
        assert state.choose().id in asked.ids


def test_an_environment_with_few_results_does_not_shrink_the_population():
    state, _ = run_evaluations(dmo.start(dmo.Space(0, [1] * 3), "nsga2", population=10, seed=1), 50)
    before = state.population.x
    state, _ = run_evaluations(state.notify_change(), 1, batch_size=1)
    batch = state.notify_change().ask()[1]
    assert np.array_equal(batch.x, before)
    assert set(batch.reasons) == {"reevaluation"}


@pytest.mark.parametrize("name", CORE_ALGORITHMS)
def test_another_process_continues_identically(name, tmp_path):
    state, _ = run_evaluations(dmo.start(dmo.Space(0, [1] * 3), name, population=10), 60)
    state, _ = run_evaluations(state.notify_change(), 30)
    dmo.save(state, tmp_path / "state.dmo")
    script = "import sys, asktell_dmo as d; d.save(d.load(sys.argv[1]).ask()[0], sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, tmp_path / "state.dmo"], check=True)
    assert dmo.load(tmp_path / "state.dmo") == state.ask()[0]


def test_a_drawn_seed_is_recorded():
    space = dmo.Space(0, [1])
    state = dmo.start(space)
    assert state == dmo.start(space, seed=state.seed) != dmo.start(space)


def test_a_large_generation_told_one_by_one_equals_one_told_at_once():
    state, batch = dmo.start(dmo.Space(0, [1, 1]), "nsga2", population=900, seed=1).ask()
    expected = state.tell(batch, batch.x)
    for index in np.random.default_rng(0).permutation(900):
        state = state.tell(batch[index], batch.x[index])
    assert len(state.kernel.trials.results) < 256
    assert state == expected
    assert state.ask() == expected.ask()


def test_history_counts_each_environments_evaluations():
    """Failures count; cancelled and late candidates do not."""
    state, _ = run_evaluations(dmo.start(dmo.Space(0, [1]), population=10, seed=1), 7, batch_size=1)
    state, batch = state.suggest([0.1, 0.2, 0.3]).ask()
    state = state.fail(batch[0]).cancel(batch[1]).notify_change().fail(batch[2])
    state, _ = run_evaluations(state, 25, batch_size=1)
    past = state.notify_change(carry=lambda x: x).kernel.environment.warm_start.past
    assert [environment.evaluation_count for environment in past] == [8, 25]


def test_is_pending_covers_pending_and_late_ids():
    state, batch = dmo.start(dmo.Space(0, [1]), "nsga2", seed=1).ask(2)
    state = state.fail(batch[0]).notify_change().ask(2)[0].cancel([2])
    assert np.flatnonzero(state.is_pending(range(-1, 5))).tolist() == [2, 4]


def test_memory_exhaustion_raises_a_library_error():
    def allocate_too_much(history, rng):
        return np.empty(2**58)

    algorithm = dmo.Algorithm(dmo.optimizers.NSGA2(), allocate_too_much)
    state, _ = run_evaluations(dmo.start(dmo.Space(0, [1]), algorithm, population=4), 4)
    with pytest.raises(dmo.ResourceError, match="ask ran out of memory"):
        state.notify_change().ask()
