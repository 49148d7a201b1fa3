"""Properties of every named algorithm, and of every optimiser and response pair."""

import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

import attrs
import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo import detectors, optimizers, responses
from asktell_dmo.kernel.interfaces import NeedsPopulations
from asktell_dmo.study import PROTOCOLS
from asktell_dmo.study.indicators import igd
from asktell_dmo.study.runs import run_case
from tests.helpers import (
    CONSTRAINED_SPACE,
    SPACE,
    make_shifted_problem,
    run_evaluations,
)

PUBLISHED = [name for name in dmo.ALGORITHMS if name != "tracker"]


def instantiate_components(package):
    exports = {name: getattr(package, name) for name in package.__all__ if name != "Mixture"}
    return {
        name: component() if isinstance(component, type) else component
        for name, component in exports.items()
    }


OPTIMIZERS = instantiate_components(optimizers)
RESPONSES = instantiate_components(responses) | {
    "Mixture": responses.Mixture([responses.Memory(), responses.SteerHalf()])
}


def make_constrained_problem(shift, f_units=1.0, g_unit=1.0):
    """Return a shifted problem with the constraint x0 <= 0.8, and scaled outputs."""
    return lambda x: (make_shifted_problem(shift)(x)[0] * f_units, (x[:, :1] - 0.8) * g_unit)


def test_every_name_is_registered():
    names = """tracker crtl crtl-guarded crtl-c crtl-t dmoea-cp nsga2 c-nsga2 moead moead-m2m rvea
    rm-meda dnsga2-a dnsga2-b pps moead-kf tr-moead kt-moead dcmoea sgea kgb autoencoder"""
    assert set(names.split()) <= set(dmo.ALGORITHMS)


@pytest.mark.parametrize("name", dmo.ALGORITHMS)
def test_algorithm_converges_after_each_change(name):
    """Random search has an IGD of about 0.035, and twenty optimal points have 0.015."""
    state = dmo.start(CONSTRAINED_SPACE, name, population=20, seed=1)
    reference_front = np.linspace([0, 1], [0.8, 0.2], 100)
    for shift in (0.3, 0.5, 0.6):
        state = run_evaluations(state.notify_change(), make_constrained_problem(shift), 1200)
        assert igd(state.front.f, reference_front) < 0.026
        assert np.median(state.front.f.sum(axis=1) - 1) < 0.015


@pytest.mark.parametrize("name", PUBLISHED)
def test_search_is_invariant_to_output_scale(name):
    """Powers of two scale exactly, so the same points must be asked, even at extreme scales."""
    final_x = []
    for units in [(1.0, 1.0), ([2.0**-700, 2.0**900], 2.0**-800)]:
        state = dmo.start(CONSTRAINED_SPACE, name, population=12, seed=2)
        for shift in (0.3, 0.4, 0.5, 0.6, 0.7):
            state = run_evaluations(
                state.notify_change(), make_constrained_problem(shift, *units), 150
            )
        final_x.append(state.population.x)
    assert np.array_equal(*final_x)


@pytest.mark.parametrize("optimizer", OPTIMIZERS.values(), ids=OPTIMIZERS)
def test_every_response_runs_with_every_compatible_optimizer(optimizer):
    for response in RESPONSES.values():
        algorithm = dmo.Algorithm(optimizer, response, depth=4)
        needs = response.needs if isinstance(response, NeedsPopulations) else ()
        if not set(needs) <= set(optimizer.publishes):
            with pytest.raises(dmo.ArgumentError, match="needs a population named"):
                dmo.start(CONSTRAINED_SPACE, algorithm)
            continue
        state = dmo.start(CONSTRAINED_SPACE, algorithm, population=8, seed=3)
        for shift in (0.3, 0.4, 0.5):
            state, generation_count = state.notify_change(), 0
            while generation_count < 2:
                state, batch = state.ask()
                state = state.tell(batch, *make_constrained_problem(shift)(batch.x))
                generation_count += "offspring" in batch.reasons
            assert len(state.front), response
            assert np.array_equal(
                state.population.f, make_constrained_problem(shift)(state.population.x)[0]
            )


@pytest.mark.parametrize(
    ("name", "max_cost"),
    {
        **dict.fromkeys(["crtl-c", "dnsga2-a", "dnsga2-b", "pps", "moead-kf", "kt-moead"], 100),
        **dict.fromkeys(["sgea", "kgb", "autoencoder"], 100),
        "crtl": 160,
        "crtl-t": 160,
        "crtl-guarded": 360,
        "dcmoea": 150,
        "tr-moead": 310,
    }.items(),
)
def test_evaluations_per_change_match_the_docs(name, max_cost):
    """On NSGA-II's population, which has no duplicates to skip."""
    algorithm = attrs.evolve(dmo.ALGORITHMS[name], optimizer=optimizers.NSGA2())
    state = dmo.start(SPACE, algorithm, seed=1)
    for shift in (0.3, 0.4):
        state = run_evaluations(state, make_shifted_problem(shift), 800).notify_change()
    start_count = state.evaluations
    while "offspring" not in (step := state.ask())[1].reasons:
        state = step[0].tell(step[1], *make_shifted_problem(0.5)(step[1].x))
    assert 0.95 * max_cost <= state.evaluations - start_count <= max_cost


def compute_mean_migd(name, cases):
    return geometric_mean(run_case(case, name, seed=1).summary.capped_migd for case in cases)


def test_guarded_crtl_outperforms_moead():
    cases = PROTOCOLS["default"].replace_settings(n_t=10).build_cases("FDA1", "dMOP2")
    assert compute_mean_migd("crtl-guarded", cases) < 0.7 * compute_mean_migd("moead", cases)


def test_dmoea_cp_outperforms_dcmoea():
    cases = PROTOCOLS["default"].build_cases("DCMOP")[::4]
    assert compute_mean_migd("dmoea-cp", cases) < compute_mean_migd("dcmoea", cases)


SETTINGS = [
    (component, field.name)
    for component in [
        *OPTIMIZERS.values(),
        *RESPONSES.values(),
        *instantiate_components(detectors).values(),
    ]
    if attrs.has(type(component))
    for field in attrs.fields(type(component))
]


@pytest.mark.parametrize("value", [-1, np.nan, "many"])
def test_invalid_setting_raises_at_construction(value):
    for component, setting in SETTINGS:
        with pytest.raises(dmo.ArgumentError, match=f"^{setting}: expected"):
            attrs.evolve(component, **{setting: value})


@pytest.mark.parametrize(
    ("response", "min_depth"),
    [
        (responses.PopulationPrediction(), 4),
        (responses.PopulationPrediction(order=5), 6),
        (responses.CompositePrediction(), 4),
        (responses.CompositePrediction(hindsight=0), 2),
        (responses.shift_centroid, 2),
        (responses.Autoencoding(), 2),
        (responses.KneeTransfer(), 2),
        (responses.SteerHalf(), 2),
        (responses.SteerAndRestart(), 2),
        (responses.GuardedClusterTransfer(), 2),
    ],
)
def test_start_requires_the_minimum_depth(response, min_depth):
    algorithm = dmo.Algorithm(optimizers.AuxiliaryM2M(), response, depth=min_depth)
    assert dmo.start(SPACE, algorithm).algorithm.depth == min_depth
    with pytest.raises(dmo.ArgumentError, match=f"^depth: expected .*{min_depth}"):
        dmo.start(SPACE, attrs.evolve(algorithm, depth=min_depth - 1))


@pytest.mark.parametrize("name", ["crtl", "sgea", "rvea", "kgb", "dcmoea"])
def test_quadratic_methods_limit_the_population_size(name):
    with pytest.raises(dmo.ArgumentError, match=r"^population"):
        dmo.start(SPACE, name, population=10_001)


@pytest.mark.parametrize("name", ["sgea", "rvea", "kgb", "dcmoea", "moead"])
def test_block_size_does_not_change_results(name, monkeypatch):
    def run_search():
        state = dmo.start(SPACE, name, population=20, seed=1)
        for step in range(3):
            state = run_evaluations(state.notify_change(), make_shifted_problem(step / 10), 100)
        return state.population.ids.tolist()

    expected = run_search()
    monkeypatch.setattr("asktell_dmo.numerics.distances._BLOCK_ENTRIES", 70)
    assert run_search() == expected


def test_start_imports_every_slow_module():
    """Algorithms with fewer imports run first, because a loaded module hides a missing import."""
    script = """
import sys
import asktell_dmo as dmo
from tests.helpers import SPACE, make_shifted_problem, run_evaluations
def get_slow_modules():
    return {m for m in sys.modules if m.split(".")[0] in ("scipy", "sklearn", "statsmodels")}
assert not get_slow_modules()
names = "sgea dcmoea rm-meda moead-kf tr-moead autoencoder dmoea-cp pps kgb kt-moead crtl"
for name in names.split():
    state = dmo.start(SPACE, name, population=8, seed=1)
    loaded = get_slow_modules()
    for step in range(9):
        budget = 130 if name == "tr-moead" else 40
        state = run_evaluations(state, make_shifted_problem(step / 10), budget).notify_change()
    assert get_slow_modules() == loaded, name
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])
