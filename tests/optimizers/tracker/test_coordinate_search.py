import attrs
import numpy as np
import pytest

from asktell_dmo.optimizers.tracker import coordinate_search
from asktell_dmo.optimizers.tracker.archive import COORDINATE_SEARCH_TAG
from asktell_dmo.optimizers.tracker.state import CoordinateSearchState
from tests.optimizers.tracker.helpers import (
    make_archive,
    make_linear_front,
    make_population,
    make_scene,
)

FRONT = make_linear_front(np.linspace(0, 1, 21))
ARCHIVE = make_archive(FRONT)


def run_search(state, compute_penalty, result_count=1000):
    """Return the last candidates and the state, for objectives with a penalty on x[2]."""
    rng = np.random.default_rng(0)
    while True:
        x, state = coordinate_search.generate_candidates(state, ARCHIVE, result_count, rng)
        if not state.round_count:
            return x, state
        penalties = (x[:, 1:2] - 0.25) ** 2 + compute_penalty(x[:, 2:])
        f = np.column_stack([x[:, 0], 1 - x[:, 0]]) + penalties
        results = make_population(f, x, tags=COORDINATE_SEARCH_TAG)
        state = coordinate_search.record_results(state, results, ARCHIVE.scene.space)


def test_parabolic_interpolation_finds_an_exact_vertex():
    x = np.array([0.1, 0.0, 0.2, 0.4, 0.55, 0.75, 0.9])[:, None]
    f = np.minimum((x - 0.1) ** 2, (x - 0.7) ** 2 - 0.01)
    local_minima, best_x = coordinate_search.analyze_samples(x, f)
    assert local_minima == [(0, pytest.approx(0.7))]
    assert best_x.tolist() == [0.75]


def test_deeper_basin_is_copied_to_other_solutions():
    x, state = run_search(
        CoordinateSearchState(), lambda v: 20 * np.minimum((v - 0.3) ** 2, (v - 0.75) ** 2 - 0.001)
    )
    assert x[:, 2] == pytest.approx([0.75] * 6)
    assert len(set(x[:, 0])) >= 5
    assert state.is_multimodal


def test_unimodal_problem_backs_off_exponentially():
    state, backoffs = CoordinateSearchState(), []
    for _ in range(6):
        state = attrs.evolve(state, skips_remaining=0, next_result_count=0)
        x, state = run_search(state, lambda v: (v - 0.3) ** 2)
        assert len(x) == 0
        backoffs.append(state.backoff)
    assert backoffs == [1, 3, 7, 15, 16, 16]


@pytest.mark.parametrize(("degradation", "expected_count"), [(0.2, 0), (0.8, 24)])
def test_degraded_front_starts_an_early_search(degradation, expected_count):
    previous = CoordinateSearchState(skips_remaining=2, is_multimodal=True)
    state = coordinate_search.make_warm_start(previous, ARCHIVE)
    archive = make_archive(make_population(FRONT.f + degradation, FRONT.x))
    x, _ = coordinate_search.generate_candidates(state, archive, 30, np.random.default_rng(0))
    assert len(x) == expected_count


def test_noisy_space_is_not_searched():
    archive, rng = make_archive(FRONT, make_scene(noisy=True)), np.random.default_rng(0)
    x, _ = coordinate_search.generate_candidates(CoordinateSearchState(), archive, 1000, rng)
    assert len(x) == 0
