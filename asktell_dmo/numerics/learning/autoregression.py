"""One-step autoregressive forecasts of many short series."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asktell_dmo.values.records import Floats

_RIDGE = 1e-6


def forecast_autoregression(series: Floats, order: int) -> tuple[Floats, Floats]:
    """Return the next value and the residual variance of each column of `series`.

    `series` has shape (n_times, n_series) and is normalised. The model is AR(`order`) with no
    intercept. A series of at most ``2 * order`` values is extrapolated linearly instead.
    """
    from statsmodels.regression.linear_model import OLS

    if len(series) <= 2 * order:
        squared_errors = np.diff(series, 2, axis=0) ** 2
        step = series[-1] - series[-min(len(series), 2)]
        return series[-1] + step, squared_errors.sum(axis=0) / max(len(squared_errors), 1)
    forecasts, variances = np.empty((2, series.shape[1]))
    # Extra rows add a ridge penalty, without which a constant series is singular. OLS on the lags
    # is the fit of statsmodels' AutoReg, at a tenth of its cost.
    ridge_rows = np.sqrt(_RIDGE) * np.eye(order, order + 1)
    for index, column in enumerate(series.T):
        windows = sliding_window_view(column, order + 1)
        data = np.vstack([windows, ridge_rows])
        coefficients = OLS(data[:, -1], data[:, :-1], hasconst=False).fit().params
        forecasts[index] = column[-order:] @ coefficients
        variances[index] = np.mean((windows[:, -1] - windows[:, :-1] @ coefficients) ** 2)
    return forecasts, variances
