"""The dynamic Gaussian process, against finite differences and plain formulas."""

import numpy as np
import pytest

from asktell_dmo.surrogates.dynamic import hyperparameters
from asktell_dmo.surrogates.dynamic.gaussian_process import DynamicGP
from asktell_dmo.surrogates.dynamic.warping import POWERS, Warping
from tests.surrogates.dynamic.helpers import make_inputs

IDENTITY = np.zeros(1, dtype=np.int64)


@pytest.fixture
def process():
    rng = np.random.default_rng(0)
    x = rng.random((30, 3))
    parameters = hyperparameters.make_initial_state(3, noisy=True)[0] + rng.normal(0, 0.3, 35)
    return DynamicGP.fit(make_inputs(x), np.sin(3 * x).sum(axis=1)[:, None], parameters, IDENTITY)


def differentiate(function, point, step=1e-5):
    differences = [function(point + e) - function(point - e) for e in step * np.eye(len(point))]
    return np.array(differences) / (2 * step)


def test_likelihood_gradient_matches_finite_differences(process):
    """The gradient holds the constant mean and the variance fixed."""
    residuals = process.warping.warp_outputs(process.y)[:, 0] - process.constants

    def compute_log_likelihood(parameters):
        factor = DynamicGP.fit(process.inputs, process.y, parameters, IDENTITY).inverse_cholesky
        misfit = ((factor @ residuals) ** 2).sum() / process.variances[0]
        return np.log(factor.diagonal()).sum() - 0.5 * misfit

    expected = differentiate(compute_log_likelihood, process.log_parameters)
    assert process.compute_likelihood_gradient(np.ones(1)) == pytest.approx(expected, abs=1e-4)


def test_gradient_and_hessian_match_finite_differences(process):
    def get_mean(x):
        return process.compute_posterior(x[None]).mean[0, 0]

    def get_gradient(x):
        return process.compute_posterior(x[None]).covariance.compute_gradient(process.alpha)[0, 0]

    x = np.array([0.3, 0.6, 0.8])
    hessian = process.compute_posterior(x[None]).covariance.compute_hessian(process.alpha.T)[0]
    assert get_gradient(x) == pytest.approx(differentiate(get_mean, x), rel=1e-5)
    assert hessian == pytest.approx(differentiate(get_gradient, x), rel=1e-4, abs=1e-6)


def test_variance_is_that_of_ordinary_kriging(process):
    posterior = process.compute_posterior(np.array([[0.2, 0.9, 0.4]]))
    matrix = process.covariance.total + np.diag(process.noise_terms.sum(axis=0))
    system = np.pad(matrix, (0, 1), constant_values=1)
    system[-1, -1] = 0
    cross = np.append(posterior.covariance.total[0], 1)
    weights, inner = (
        process.environment_weights[:, -1, -1],
        2 * (posterior.covariance.points**2).sum(),
    )
    expected = weights @ [1, inner, inner**2, 1] - cross @ np.linalg.solve(system, cross)
    assert posterior.variance[0] == pytest.approx(expected, rel=1e-5)
    assert posterior.compute_covariance(0)[0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("index", range(len(POWERS)))
def test_warping_is_invertible_also_below_the_minimum(index):
    warping = Warping.from_outputs(np.array([[1.0], [2.0], [7.0]]), np.array([index]))
    y = np.array([[-3.0], [1.5], [6.0]])
    restored, slopes = warping.restore_outputs(warping.warp_outputs(y))
    differences = (warping.warp_outputs(y + 1e-6) - warping.warp_outputs(y - 1e-6)) / 2e-6
    assert restored == pytest.approx(y)
    assert slopes * differences == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize(("transform", "is_warped"), [(np.exp, True), (np.asarray, False)])
def test_only_an_output_over_many_decades_is_warped(transform, is_warped):
    x = np.random.default_rng(1).random((40, 2))
    parameters = hyperparameters.make_initial_state(2, noisy=False)[0]
    process = DynamicGP.fit(make_inputs(x, 1), transform(x @ [[8], [4]]), parameters, IDENTITY)
    assert bool(process.select_warping().warping.indices[0]) == is_warped
