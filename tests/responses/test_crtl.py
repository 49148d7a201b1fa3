import numpy as np

from asktell_dmo import responses
from asktell_dmo.responses.crtl.centroids import MAX_SERIES_LENGTH, extend_trajectories
from asktell_dmo.responses.crtl.screening import screen_candidates
from tests.helpers import (
    CONSTRAINED_SPACE,
    SPACE,
    compute_sorted_errors,
    make_history,
    make_pareto_set,
    make_population,
    make_shifted_problem,
    make_solved_environment,
    run_changes,
    run_response,
)


def test_cluster_matching_is_invariant_to_translation():
    centroids = make_pareto_set(0.1, 5)
    trajectories = extend_trajectories(
        np.tile(centroids, (MAX_SERIES_LENGTH, 1, 1)), centroids[[3, 0, 4, 1, 2]] + 0.6
    )
    assert len(trajectories) == MAX_SERIES_LENGTH
    assert np.allclose(trajectories[-1], centroids + 0.6)


def test_forecast_centroids_lie_on_the_next_pareto_set():
    shifts = np.linspace(0.2, 0.6, 5)
    x = run_changes(responses.ClusterForecast(), shifts).x
    assert (
        compute_sorted_errors(x[:10], 0.6).max() < 1e-9 < compute_sorted_errors(x[10:], 0.6).min()
    )


def test_screening_follows_the_target_over_the_source():
    rng = np.random.default_rng(0)
    source, target = (
        make_population(rng.random((60, 4)), make_shifted_problem(shift)) for shift in (0.3, 0.7)
    )
    screened = screen_candidates(
        rng.random((2000, 4)), source, target, SPACE, rounds=10, kernel_coefficient=1.0
    )
    assert abs(screened[:, 1:].mean() - 0.7) < 0.1


def test_screening_respects_constraints():
    def simulate_constrained(x):
        return make_shifted_problem(0.5)(x)[0], x[:, :1] - 0.5

    rng = np.random.default_rng(0)
    source, target = (make_population(rng.random((60, 4)), simulate_constrained) for _ in range(2))
    screened = screen_candidates(
        rng.random((2000, 4)), source, target, CONSTRAINED_SPACE, rounds=10, kernel_coefficient=1.0
    )
    assert screened[:, 0].max() < 0.6


def test_only_the_guarded_variant_proposes_its_probes():
    history = make_history([make_solved_environment(shift) for shift in (0.2, 0.3)])
    published, last_history = run_response(
        responses.ClusterTransfer(), history, make_shifted_problem(0.4)
    )
    assert not np.isin(last_history.probed.x[:, 0], published.x[:, 0])[:10].any()
    guarded, last_history = run_response(
        responses.GuardedClusterTransfer(), history, make_shifted_problem(0.4)
    )
    assert np.array_equal(guarded.x[-20:], last_history.probed.x)
    assert np.allclose(guarded.x[:20], make_pareto_set(0.4))
    assert compute_sorted_errors(last_history.probed.x[10:], 0.4).max() < 1e-9
