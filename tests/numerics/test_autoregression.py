"""Autoregressive forecasts."""

import numpy as np
import pytest
from statsmodels.tsa.ar_model import AutoReg

from asktell_dmo.numerics.learning.autoregression import forecast_autoregression


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_forecast_matches_statsmodels_autoreg(rng):
    series = rng.random((23, 4))
    for column, value, variance in zip(series.T, *forecast_autoregression(series, 3), strict=True):
        fit = AutoReg(column, 3, trend="n").fit()
        assert (value, variance) == pytest.approx((fit.forecast(1)[0], fit.sigma2), rel=1e-4)


@pytest.mark.parametrize(
    ("series", "expected"), [([0.4], 0.4), ([0.1, 0.3], 0.5), ([0.7] * 12, 0.7), ([0.0] * 12, 0.0)]
)
def test_short_and_constant_series_are_forecast(series, expected):
    assert forecast_autoregression(np.array(series)[:, None], 3)[0] == pytest.approx(
        [expected], abs=1e-6
    )
