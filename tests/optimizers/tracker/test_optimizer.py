"""The default algorithm from end to end, on short runs."""

import attrs
import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.optimizers.tracker.bayesian import schedule
from asktell_dmo.study.protocols import PROTOCOLS, Case
from asktell_dmo.study.runs import run_case
from tests.optimizers.tracker.helpers import measure_peak_memory


def run_evaluations(state, evaluations, simulate):
    end = state.evaluations + evaluations
    while state.evaluations < end:
        state, batch = state.ask(end - state.evaluations)
        state = state.tell(batch, *simulate(batch.x))
    return state


@pytest.mark.parametrize(
    ("problem", "max_migd"), [("DF3", 0.005), ("DCMOP1", 0.007), ("DF11", 0.06)]
)
def test_migd_is_close_to_that_of_the_true_front(problem, max_migd):
    case = Case(problem=problem, first_budget=1500, budget=1000, last=2)
    assert run_case(case, "tracker", 1).summary.capped_migd < max_migd


@pytest.mark.parametrize("family", ["rotated", "constrained", "bent"])
def test_beats_dnsga2_with_100_evaluations_per_environment(family):
    case = PROTOCOLS["scarce"].build_cases(f"generated:{family}")[0]
    case = attrs.evolve(case, last=3)
    assert (
        run_case(case, "tracker", 1).summary.capped_migd
        < 0.15 * run_case(case, "dnsga2-a", 1).summary.capped_migd
    )


def test_reaches_both_extremes_along_an_equality():
    problem = dmo.problems.get("IEEE30")
    state = run_evaluations(
        dmo.start(problem.space, seed=1), 1000, lambda x: problem.evaluate(x, 0)
    )
    assert state.front.f.min(axis=0) == pytest.approx([605.9984, 0.19417], rel=1e-3)


def test_escapes_to_a_deeper_basin():
    def simulate(x, slope):
        penalty = (10 * (1 - np.cos(4 * np.pi * (x[:, 1:] - 0.25))) + slope * x[:, 1:]).sum(axis=1)
        return [np.column_stack([x[:, 0], 1 - x[:, 0]]) + penalty[:, None]]

    state = run_evaluations(
        dmo.start(dmo.Space(0, [1] * 6), population=30, seed=1), 1200, lambda x: simulate(x, 1)
    )
    assert state.front.x[:, 1:] == pytest.approx(0.25, abs=0.02)
    for _ in range(2):
        state = run_evaluations(state.notify_change(), 500, lambda x: simulate(x, -1))
    assert state.front.x[:, 1:] == pytest.approx(0.75, abs=0.02)


def test_beats_nsga2_with_a_subspace_model():
    centers = np.random.default_rng(1).uniform(0.3, 0.7, (2, 300))

    def simulate(x):
        return [((x[:, None] - centers) ** 2).sum(axis=2)]

    states = [
        dmo.start(dmo.Space(0, [1] * 300), name, population=40, seed=1)
        for name in ("tracker", "nsga2")
    ]
    tracker_sum, nsga2_sum = (
        run_evaluations(state, 1000, simulate).choose().f.sum() for state in states
    )
    assert tracker_sum < nsga2_sum


@pytest.mark.parametrize("name", ["tracker", "nsga2"])
def test_noisy_front_is_estimated_without_selection_bias(name, tmp_path):
    rng = np.random.default_rng(1)

    def evaluate_noiseless(x):
        return np.column_stack([(x**2).sum(axis=1), -((x - 1) ** 2).sum(axis=1)])

    space = dmo.Space(-1, [2] * 3, maximize=[1], noisy=True)
    state = dmo.start(space, name, population=20, seed=1)
    state = run_evaluations(
        state, 300, lambda x: [evaluate_noiseless(x) + rng.normal(0, 0.1, (len(x), 2))]
    )
    assert state.front.estimated
    assert state.choose().estimated
    assert abs(state.front.f - evaluate_noiseless(state.front.x)).mean() < 0.04
    assert np.median(np.ptp(state.front.x, axis=1)) < 0.3  # On the Pareto set all three are equal.
    dmo.save(state, tmp_path / "noisy.dmo")
    assert dmo.load(tmp_path / "noisy.dmo").front == state.front


@pytest.mark.parametrize("seed", range(12))
def test_pathological_outputs_give_finite_candidates(seed, monkeypatch):
    """Outputs have steps, plateaus, penalties, NaN, and scales that jump between environments."""
    monkeypatch.setattr(schedule, "_MAX_BUDGET", 12)  # Both searches run, in little time.
    rng = np.random.default_rng(seed)
    n_variables, output_counts = rng.integers(1, 7), rng.integers([1, 0, 0], [5, 4, 2])
    n_outputs = output_counts.sum()
    integers = np.flatnonzero(rng.random(n_variables) < 0.3)
    space = dmo.Space(-3, [3] * n_variables, *output_counts, integers=integers, noisy=seed % 4 == 0)
    state = dmo.start(space, population=rng.integers(2, 30), seed=seed, context=0)
    choices = [np.sign, np.floor, np.abs, np.exp, np.zeros_like, lambda v: np.sin(50 * v)]
    for _ in range(6):
        mixing = rng.normal(size=(n_variables, n_outputs))
        functions = rng.choice(choices, n_outputs)
        scales = 10.0 ** rng.choice([0, 0, 6, 250, -250], n_outputs)

        def simulate(x, mixing=mixing, functions=functions, scales=scales):
            pairs = zip(functions, (x @ mixing).T, strict=True)
            y = np.column_stack([function(values) for function, values in pairs]) * scales
            is_corrupt = rng.random(y.shape) < 0.02
            y = np.where(is_corrupt, rng.choice([np.nan, 1.7e308, -1.7e308], y.shape), y)
            return np.split(y, output_counts.cumsum()[:2], axis=1)

        state = run_evaluations(state, rng.integers(1, rng.choice([12, 100])), simulate)
        assert np.isfinite(state.front.f).all()
        assert np.isfinite(state.ask()[1].x).all()
        state = state.notify_change(
            context=rng.choice([1, 1e300, -1e-300]), upper=rng.integers(-3, 4, n_variables)
        )


def test_local_search_satisfies_an_exactly_modeled_constraint(monkeypatch):
    monkeypatch.setattr(schedule, "_MAX_BUDGET", 0)  # The evolutionary search runs alone.
    problem = dmo.problems.get("generated:constrained", seed=1)
    state = dmo.start(problem.space, population=20, seed=1)
    for k in range(4):
        state, max_g = state.notify_change(), []
        while state.evaluations < 200 + 100 * k:
            state, batch = state.ask()
            f, g, _ = problem.evaluate(batch.x, k)
            state = state.tell(batch, f, g)
            max_g += g[(batch.tags < 3) & (batch.reasons == "offspring")].max(axis=1).tolist()
    assert np.mean(np.array(max_g) > 0) < 0.2


def test_memory_is_linear_in_the_number_of_equalities():
    n_equalities, budget = 5_000, 40
    state = dmo.start(dmo.Space(0, [1] * 10, equalities=n_equalities), population=40, seed=1)

    def simulate(x):
        h = np.repeat(x[:, 1:2] - 0.4, n_equalities, axis=1)
        return np.column_stack([x[:, 0], 1 - x[:, 0]]), None, h

    with measure_peak_memory() as peak:
        state = run_evaluations(state, budget, simulate)
    assert peak.bytes < 40 * (8 * budget * n_equalities)  # A square matrix would take 125 times.
    assert abs(state.population.h).min() < 0.01
