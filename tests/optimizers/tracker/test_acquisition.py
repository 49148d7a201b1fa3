import numpy as np
import pytest

from asktell_dmo.optimizers.tracker import acquisition
from asktell_dmo.optimizers.tracker.local_search import LocalSearchResult
from tests.optimizers.tracker.helpers import make_archive, make_linear_front, measure_peak_memory

# A front with a gap between 0.3 and 0.7.
ARCHIVE = make_archive(make_linear_front([*np.linspace(0, 0.3, 10), *np.linspace(0.7, 1, 10)]))


def test_reference_points_lie_on_the_front_and_favor_its_gap(monkeypatch):
    def measure_gap_fraction():
        _, points = acquisition.sample_reference_points(ARCHIVE, 2000, np.random.default_rng(0))
        assert points.sum(axis=1) == pytest.approx(1)
        return np.mean(abs(points[:, 0] - 0.5) < 0.18)

    fraction = measure_gap_fraction()
    monkeypatch.setattr(acquisition, "_GAP_PROBABILITY", 0)
    assert fraction > 2 * measure_gap_fraction()


def test_extreme_reference_points_start_at_the_extremes():
    rng = np.random.default_rng(0)
    start_x, points = acquisition.sample_reference_points_with_extremes(ARCHIVE, 500, rng)
    is_extreme = points.sum(axis=1) > 1.01
    assert is_extreme.mean() == pytest.approx(5 / 20, abs=0.06)
    assert set(start_x[is_extreme, 0]) == {0, 1}


def test_batch_prefers_gaps_then_diversity_then_feasibility():
    f = np.array([[0.9, 0.9], [0.5, 0.5], [0.501, 0.499], [0.35, 0.65], [0.1, 0.1]])
    result = LocalSearchResult(np.zeros((5, 3)), f, violation=np.array([0, 0, 0, 0, 0.1]))
    assert acquisition.select_batch(result, ARCHIVE.ranking, 5).tolist() == [1, 3, 2, 0, 4]


def test_sampling_for_a_large_population_stores_no_full_distance_matrix():
    archive, count = make_archive(make_linear_front(np.linspace(0, 1, 900))), 8_000
    with measure_peak_memory() as peak:
        acquisition.sample_reference_points(archive, count, np.random.default_rng(0))
    assert peak.bytes < 8 * count * 900
