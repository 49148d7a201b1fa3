"""Variation operators, compared with their textbook definitions."""

import numpy as np
import pytest
from scipy.stats import ks_2samp

from asktell_dmo.numerics.variation import (
    apply_polynomial_mutation,
    repair_bounce_back,
    sample_latin_hypercube,
    sample_sbx_steps,
)


def test_sbx_has_the_textbook_distribution():
    rng, count = np.random.default_rng(1), 40_000
    u = rng.random(count)
    beta = np.where(u <= 0.5, (2 * u) ** (1 / 21), (2 - 2 * u) ** (-1 / 21))
    beta = np.where(rng.random(count) < 0.5, 1, beta * rng.choice([-1, 1], count))
    children = 2 + sample_sbx_steps(np.full((count, 1), 2.0), np.full((count, 1), 5.0), rng)
    assert ks_2samp(children.ravel(), 3.5 - 1.5 * beta).statistic < 0.015


@pytest.mark.parametrize("position", [0.0, 0.03, 0.6])
def test_polynomial_mutation_has_the_textbook_distribution(position):
    rng, count = np.random.default_rng(1), 40_000
    u = rng.random(count)
    down = (2 * u + (1 - 2 * u) * (1 - position) ** 21) ** (1 / 21) - 1
    up = 1 - (2 * (1 - u) + (2 * u - 1) * position**21) ** (1 / 21)
    expected = position + np.where(u <= 0.5, down, up) * (rng.random(count) < 0.5)
    x = apply_polynomial_mutation(
        np.full((count, 2), 8 * position), np.zeros(2), np.full(2, 8.0), rng
    )
    assert ks_2samp(x[:, 1].round(12), (8 * expected).round(12)).statistic < 0.015


def test_latin_hypercube_has_one_point_in_each_stratum():
    strata = np.floor(7 * sample_latin_hypercube(7, 3, np.random.default_rng(1)))
    assert np.sort(strata, axis=0).T.tolist() == [list(range(7))] * 3


def test_bounce_back_repairs_to_the_midpoint_of_bound_and_parent():
    x = repair_bounce_back(np.array([-3.0, 0.9, 7.0]), np.full(3, 0.4), np.zeros(3), np.ones(3))
    assert x.tolist() == [0.2, 0.9, 0.7]
