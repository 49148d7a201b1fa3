import numpy as np
import pytest

from asktell_dmo.optimizers.tracker.operator_selection import (
    INTERPOLATION_TAG,
    MIN_PROBABILITIES,
    allocate_offspring,
    assign_credit,
    compute_probabilities,
)
from asktell_dmo.optimizers.tracker.state import OperatorStatistics
from tests.optimizers.tracker.helpers import make_archive, make_linear_front, make_population

RANKING = make_archive(make_linear_front(np.linspace(0, 1, 21))).ranking
INITIAL = OperatorStatistics()


def test_only_successful_operator_gets_all_but_the_minimum_probabilities():
    is_on_front = np.arange(6) == 4
    results = make_population(np.where(is_on_front[:, None], [0.4, 0.4], 2), tags=np.arange(6))
    statistics = INITIAL
    for _ in range(30):
        statistics = assign_credit(statistics, results, is_on_front, RANKING, 20)
    minimum = np.array(list(MIN_PROBABILITIES.values()))
    expected = minimum + is_on_front * (1 - minimum.sum())
    assert compute_probabilities(statistics) == pytest.approx(expected, abs=1e-4)


def test_results_of_other_components_give_no_credit():
    results = make_population([[0, 0], [0, 0]], tags=[-1, 100])
    assert assign_credit(INITIAL, results, np.ones(2, bool), RANKING, 20) is INITIAL


@pytest.mark.parametrize(
    ("local_search_f", "interpolation_succeeds", "expected"),
    [(0.499, True, True), (0.499, False, False), (0.4, True, False)],
)
def test_convergence_needs_a_stalled_search_and_successful_interpolation(
    local_search_f, interpolation_succeeds, expected
):
    results = make_population([[local_search_f] * 2, [0.52, 0.48]], tags=[0, INTERPOLATION_TAG])
    is_on_front = np.array([True, interpolation_succeeds])
    assert assign_credit(INITIAL, results, is_on_front, RANKING, 20).is_converged is expected


@pytest.mark.parametrize(("result_count", "expected_size"), [(10, 25), (200, 50), (9000, 70)])
def test_allocation_is_within_one_of_its_expectation(result_count, expected_size):
    counts = allocate_offspring(INITIAL, result_count, 100, np.random.default_rng(0))
    assert counts.sum() == expected_size
    assert abs(counts - expected_size * compute_probabilities(INITIAL)).max() < 1


def test_interpolation_replaces_local_searches_beyond_200():
    counts = allocate_offspring(INITIAL, 9000, 1000, np.random.default_rng(0))
    assert (counts[:INTERPOLATION_TAG].sum(), counts.sum()) == (200, 700)
