import moocore
import numpy as np
import pytest

from asktell_dmo.optimizers.tracker.bayesian import improvement


def sample_hypervolume_improvement(mean, std, front, rng):
    before = moocore.hypervolume(front, ref=1.1)
    points = rng.normal(mean, std, (4000, len(mean)))
    return np.mean([moocore.hypervolume(np.vstack([front, p]), ref=1.1) for p in points]) - before


def test_exact_ehvi_matches_monte_carlo():
    front = np.array([[0.7, 0.2], [0.1, 0.9], [0.8, 0.8], [0.4, 0.5], [1.5, 0.0]])
    mean, std = np.array([0.4, 0.4]), np.array([0.2, 0.1])
    expected = sample_hypervolume_improvement(mean, std, front, np.random.default_rng(0))
    actual = improvement.compute_ehvi_2d(mean[None], std[None], front, np.full(2, 1.1))
    assert actual[0] == pytest.approx(expected, rel=0.05)


def test_estimated_ehvi_matches_monte_carlo_with_three_objectives():
    rng, front = np.random.default_rng(0), np.array([[0.2, 0.6, 0.7], [0.7, 0.3, 0.5]])
    mean, std = np.full(3, 0.4), np.full(3, 0.02)
    samples = rng.uniform(0, 1.1, (20_000, 3))
    actual = 1.1**3 * improvement.estimate_ehvi(mean[None], std[None], front, samples)
    assert actual[0] == pytest.approx(
        sample_hypervolume_improvement(mean, std, front, rng), rel=0.1
    )
