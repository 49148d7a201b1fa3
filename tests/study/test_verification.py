"""A stored run is reused until the data behind a user's problem changes."""

import json
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import asktell_dmo as dmo
from asktell_dmo.problems import Custom
from asktell_dmo.study import compare
from asktell_dmo.study.verification import detect_mean_shift
from tests.study.helpers import SMALL_COMPARISON, drop_timing_columns

DEFAULT_DATA = {
    "min_distance": 0.0,
    "offsets": [0, 0, 0],
    "limit": 0.8,
    "failure_threshold": 2,
    "front_offset": 0,
    "load": 1,
}
# Like a simulator's external state, these values are not part of the cache key.
evaluation_counts = []
noise_rng = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def reset_external_state(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noise_rng.bit_generator.state = np.random.default_rng(0).bit_generator.state
    write_data()


def write_data(**changes):
    Path("data.json").write_text(json.dumps(DEFAULT_DATA | changes))


def read_data():
    return json.loads(Path("data.json").read_text())


def simulate(x, k):
    data = read_data()
    evaluation_counts.append(len(x))
    distance = np.maximum(np.abs(x[:, 1:] - 0.3).max(axis=1), data["min_distance"])
    f = np.column_stack([x[:, 0], 1 - x[:, 0]]) + distance[:, None] + data["offsets"][k]
    f[x[:, 1] > data["failure_threshold"]] = np.nan
    return f, np.maximum(x[:, 0] - data["limit"], 0)


def add_independent_noise(x, k):
    f, g = simulate(x, k)
    return f + noise_rng.normal(0, 0.05, f.shape), g


def add_common_noise(x, k):
    f, g = simulate(x, k)
    return f + noise_rng.normal(0, 0.05, 2), g


def add_reseeded_noise(x, k):
    f, g = simulate(x, k)
    return f + np.random.default_rng(k).normal(0, 0.05, f.shape), g


def add_rounding_error(x, k):
    f, g = simulate(x, k)
    return f * (1 + 1e-15 * len(x)), g


def get_true_front(k):
    return np.linspace([0, 1], [1, 0], 20) + read_data()["front_offset"]


def make_problem(function=simulate, noisy=False):
    space = dmo.Space([0] * 3, [1] * 3, inequalities=1, noisy=noisy)
    return Custom(
        "plant", space, function, true_front=get_true_front, drivers=lambda k: [read_data()["load"]]
    )


@pytest.mark.parametrize("protocol", ["default", "guo-wei"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param({}, {"min_distance": 0.1}, id="near the optimum"),
        pytest.param({}, {"offsets": [0, 1e-6, 0]}, id="one environment"),
        pytest.param({}, {"offsets": [1, 0, 0]}, id="unscored environment"),
        pytest.param({}, {"limit": 0.7}, id="tighter constraint"),
        pytest.param({}, {"limit": 0.9}, id="looser constraint"),
        pytest.param({"failure_threshold": 0.6}, {}, id="failure region removed"),
        pytest.param({}, {"front_offset": 0.1}, id="true front"),
    ],
)
def test_edit_invalidates_stored_runs(before, after, protocol, count_new_runs):
    counts = []
    for changes in (before, before, after, after):
        write_data(**changes)
        counts.append(count_new_runs(make_problem(), protocol=protocol))
    assert counts == [2, 0, 2, 0]


def test_edited_context_invalidates_stored_runs(count_new_runs, caplog):
    count_new_runs(make_problem())
    write_data(load=2)
    assert count_new_runs(make_problem()) == 2
    assert "Recomputed nsga2 on plant, seed 2" in caplog.text


@pytest.mark.parametrize("protocol", ["default", "guo-wei"])
def test_runs_of_every_algorithm_are_reused_without_an_edit(protocol, count_new_runs):
    write_data(failure_threshold=0.9)
    arguments = make_problem(add_rounding_error), list(dmo.ALGORITHMS), 1, protocol
    assert [count_new_runs(*arguments), count_new_runs(*arguments)] == [len(dmo.ALGORITHMS), 0]


@pytest.mark.parametrize("is_declared", [False, True])
@pytest.mark.parametrize("function", [add_independent_noise, add_common_noise, add_reseeded_noise])
def test_noisy_problem_resumes_until_an_edit_exceeds_the_noise(
    function, is_declared, count_new_runs
):
    offset = 10 if function is add_common_noise else 0.2  # Common noise does not average out.
    counts = []
    for changes in ({}, {}, {"offsets": [0, 0, offset]}):
        write_data(**changes)
        counts.append(count_new_runs(make_problem(function, is_declared)))
    assert counts == [2, 0, 2]


def test_deterministic_output_of_noisy_problem_is_checked_exactly(count_new_runs):
    count_new_runs(make_problem(add_independent_noise))
    write_data(limit=0.8 + 1e-6)
    assert count_new_runs(make_problem(add_independent_noise)) == 2


def test_verification_is_bounded_and_not_charged(executor):
    def run_comparison(out):
        evaluation_counts.clear()
        table = compare(make_problem(), "nsga2", out=out, executor=executor, **SMALL_COMPARISON)
        return drop_timing_columns(table), sum(evaluation_counts)

    (expected, uncached_count), (first, first_count), (resumed, verification_count) = map(
        run_comparison, [None, "out", "out"]
    )
    assert uncached_count == first_count == expected.evaluations.sum()
    assert 0 < verification_count <= 2 * 3 * (2 * 12 + 10)  # Runs, environments, points.
    assert_frame_equal(first, expected, check_exact=True)
    assert_frame_equal(resumed, expected, check_exact=True)


@pytest.mark.parametrize("draws_per_call", [32, 1])
def test_mean_shift_test_rarely_rejects_an_unchanged_problem(draws_per_call):
    rng, rejection_count = np.random.default_rng(0), 0
    for _ in range(300):
        noise = rng.normal(size=(3, 10, draws_per_call, 2))
        stored, first, second = np.broadcast_to(noise, (3, 10, 32, 2))
        rejection_count += detect_mean_shift(list(first - stored), list(second - first))
    assert rejection_count <= 2


def test_mean_shift_test_accumulates_evidence_over_environments():
    stored, first, second = np.random.default_rng(0).normal(size=(3, 30, 32, 2))
    assert not detect_mean_shift(list(first - stored), list(second - first))
    assert detect_mean_shift(list(first + 0.4 - stored), list(second - first))
