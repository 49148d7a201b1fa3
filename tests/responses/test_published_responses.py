"""Each published response, on a Pareto set whose next position is known."""

import numpy as np
import pytest

from asktell_dmo import responses
from asktell_dmo.responses.knee_transfer import find_knees
from asktell_dmo.responses.transfer_components import fit_transfer_components
from tests.helpers import (
    compute_sorted_errors,
    make_environment,
    make_history,
    make_pareto_set,
    make_shifted_problem,
    make_solved_environment,
    run_changes,
    run_response,
)

LINEAR_SHIFTS = [0.1 + 0.08 * step for step in range(10)]
STEP_LENGTH = 0.08 * np.sqrt(3)


def test_centroid_shift_repeats_the_last_displacement():
    assert np.allclose(
        run_changes(responses.shift_centroid, [0.2, 0.3, 0.4]).x, make_pareto_set(0.4)
    )
    assert np.array_equal(run_changes(responses.shift_centroid, [0.2, 0.3]).x, make_pareto_set(0.2))


@pytest.mark.parametrize(
    ("response", "predicted_count"),
    [
        (responses.PopulationPrediction(), 20),
        (responses.KalmanPrediction(scoring=False), 20),
        (responses.KalmanPrediction(order=2, scoring=False), 20),
        (responses.KneeTransfer(), 10),
        (responses.Autoencoding(), 10),
    ],
    ids=repr,
)
def test_predictions_track_linear_motion(response, predicted_count):
    proposal = run_changes(response, LINEAR_SHIFTS)
    assert len(proposal.x) == 20
    assert (
        compute_sorted_errors(proposal.x, LINEAR_SHIFTS[-1])[predicted_count - 1] < STEP_LENGTH / 5
    )


def test_pps_tracks_a_sinusoid_that_centroid_shift_overshoots():
    shifts = 0.5 + 0.3 * np.sin(np.arange(19) * np.pi / 4)
    assert (
        compute_sorted_errors(run_changes(responses.PopulationPrediction(), shifts).x, shifts[-1])[
            -1
        ]
        < 0.01
    )
    assert (
        compute_sorted_errors(run_changes(responses.shift_centroid, shifts).x, shifts[-1])[0] > 0.2
    )


def test_kalman_filter_probability_follows_prediction_accuracy():
    assert run_changes(responses.KalmanPrediction(), LINEAR_SHIFTS).memo["trust"] > 0.85
    assert run_changes(responses.KalmanPrediction(), [0.1, 0.9] * 5).memo["trust"] < 0.5


@pytest.mark.parametrize(
    ("response", "retained_count"),
    [(responses.Restart(), 0), (responses.Restart(share=0.2), 16), (responses.Mutate(), 16)],
)
def test_diversity_responses_replace_the_given_fraction(response, retained_count):
    x = run_changes(response, [0.3, 0.4]).x
    assert (len(x), np.count_nonzero(compute_sorted_errors(x, 0.3) == 0)) == (20, retained_count)


def test_sgea_moves_towards_the_nondominated_probes():
    def make_perturbed_set(shift):
        return make_pareto_set(shift, 40) + np.outer(np.resize([0.1, 0, -0.1], 40), [0, 1, 1, 1])

    past = [
        make_solved_environment(0.3, 40),
        make_environment(make_perturbed_set(0.5), make_shifted_problem(0.5)),
    ]
    for shift in (0.7, 0.3):
        proposal, _ = run_response(
            responses.SteerHalf(), make_history(past, size=40), make_shifted_problem(shift)
        )
        assert (proposal.x[20:, 1:].mean() - 0.5) / (shift - 0.5) > 0.5


def test_dcmoea_keeps_an_original_that_dominates_its_moved_copy():
    past = [make_solved_environment(shift) for shift in (0.1, 0.5)]

    def evaluate_sphere(x):
        return np.repeat(((x[:, 1:] - 0.5) ** 2).sum(axis=1, keepdims=True), 2, axis=1), x[:, :0]

    proposal, last_history = run_response(
        responses.SteerAndRestart(), make_history(past), evaluate_sphere
    )
    assert np.array_equal(proposal.x, last_history.probed.x[:20])
    proposal, _ = run_response(
        responses.SteerAndRestart(), make_history(past), make_shifted_problem(0.9)
    )
    assert proposal.x[:10, 1:].mean() > 0.6


def test_kgb_retrieves_a_past_set_and_bounds_its_archive():
    response = responses.BayesianKnowledge(clusters=6, capacity=3, noise=0.0)
    proposal, last_history = run_response(
        response, make_history([make_solved_environment(0.2)]), make_shifted_problem(0.8)
    )
    for _ in range(4):
        for previous_shift, shift in (0.8, 0.2), (0.2, 0.8):
            past = [make_solved_environment(previous_shift)]
            proposal, last_history = run_response(
                response, make_history(past, memo=last_history.memo), make_shifted_problem(shift)
            )
            assert (abs(proposal.x[6:, 1:].mean(axis=1) - shift) <= 0.31).all()
    assert len(last_history.memo["points"]) == 60


def test_knee_is_the_point_farthest_from_the_chord():
    f = np.array([[0, 1], [0.1, 0.7], [0.2, 0.2], [0.6, 0.1], [1, 0]])
    assert find_knees(f, 1).tolist() == [2]
    assert find_knees(f[:1], 3).tolist() == [0, 0, 0]


def test_tca_removes_a_translation_between_domains():
    source = np.random.default_rng(0).random((30, 2))
    target = source + np.array([1.0, 0.0])
    embed = fit_transfer_components(source, target, 1)
    assert abs(embed(source).mean() - embed(target).mean()) < 0.1 * embed(source).std()


def test_tca_searches_approach_the_new_front():
    assert (
        np.median(
            compute_sorted_errors(run_changes(responses.TransferComponents(), [0.3, 0.6]).x, 0.6)
        )
        < 0.45
    )
