import numpy as np

from asktell_dmo.numerics.learning.local_regression import predict_local_linear


def test_local_linear_regression_halves_the_noise_on_a_curve():
    positions = np.linspace(0, 1, 200)[:, None]
    expected = np.sin(6 * positions)
    noisy = expected + np.random.default_rng(5).normal(0, 0.05, (200, 1))
    assert abs(predict_local_linear(positions, noisy, positions, 15) - expected).mean() < 0.02
