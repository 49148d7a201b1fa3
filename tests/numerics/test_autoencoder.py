"""Front matching and the closed-form autoencoders."""

import numpy as np
import pytest

from asktell_dmo.numerics.learning.autoencoder import (
    fit_linear_map,
    forecast_with_autoencoder,
    match_fronts,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("objective_count", [2, 3])
def test_front_matching_is_invariant_to_order_and_scale(objective_count, rng):
    f, order = rng.dirichlet(np.ones(objective_count), 15), rng.permutation(15)
    first, second = match_fronts(f, 5 + 100 * f[order])
    assert np.array_equal(first, order[second])


def test_large_fronts_are_matched_on_a_subsample(rng):
    f, order = rng.dirichlet(np.ones(3), 1500), rng.permutation(1500)
    first, second = match_fronts(f, f[order])
    assert len(set(first)) == 1000
    assert np.array_equal(first, order[second])


def test_linear_map_is_recovered(rng):
    inputs, matrix = rng.random((30, 4)), rng.normal(size=(4, 4))
    assert np.allclose(fit_linear_map(inputs, inputs @ matrix), matrix, atol=1e-3)


def test_autoencoder_extrapolates_translation_and_scaling():
    positions = np.linspace(-0.3, 0.3, 30)
    sets = [
        np.column_stack([0.5 + 0.8**k * positions, np.full(30, 0.5 + 0.05 * k)]) for k in range(3)
    ]
    assert np.allclose(forecast_with_autoencoder(sets[0], sets[1], sets[1]), sets[2], atol=0.005)


def test_corruption_spreads_weight_over_collinear_inputs():
    positions = np.linspace(-0.1, 0.1, 30)
    points, corrupted = (
        np.column_stack([positions, 3 * positions]),
        np.column_stack([positions, 0 * positions]),
    )
    baseline, robust = (
        forecast_with_autoencoder(points, points, corrupted, rate)[-1, 0] for rate in (0, 0.5)
    )
    assert baseline < 0.02 < 0.04 < robust
