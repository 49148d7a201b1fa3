"""The Gaussian process, against textbook formulas, finite differences and known functions."""

import attrs
import numpy as np
import pytest

from asktell_dmo.surrogates.gaussian_process import INITIAL_VARIANCES, NOISE_INDEX
from asktell_dmo.surrogates.hyperparameters import Hyperparameters
from asktell_dmo.surrogates.standardized_gp import StandardizedGP
from asktell_dmo.surrogates.training_data import TrainingData

HESSIAN = np.array([[4.0, 1, 0], [1, 3, -1], [0, -1, 2]])
TERM_INDICES = np.arange(len(INITIAL_VARIANCES))
COLD_START = Hyperparameters()


def evaluate_quadratic(x, gradient=(1, -2, 0.5)):
    return (0.5 * np.einsum("ri,ij,rj->r", x, HESSIAN, x) + x @ gradient)[:, None]


def evaluate_sines(x):
    return np.sin(5 * x @ HESSIAN)


def make_data(count, function):
    x = np.random.default_rng(count).random((count, 3))
    return TrainingData.from_current(x, function(x), np.zeros(count))


def fit_model(data, hyperparameters=COLD_START, fit_count=1):
    for _ in range(fit_count):
        model = StandardizedGP.fit(data, 1, hyperparameters, noisy=False)
        hyperparameters = attrs.evolve(hyperparameters, variances=model.process.updated_variances)
    return model, hyperparameters


def fit_warm_started_model(**changes):
    """Return a model of three outputs, with a prior mean and a learnt input projection."""
    data = make_data(40, evaluate_sines)
    model, hyperparameters = fit_model(data)
    hyperparameters = model.update_hyperparameters(hyperparameters, data.x, np.ones(1))
    hyperparameters = attrs.evolve(model.update_prior_mean(hyperparameters), **changes)
    return fit_model(make_data(30, evaluate_sines), hyperparameters)[0]


def differentiate(function, x):
    return np.stack([function(x + h) - function(x - h) for h in 1e-5 * np.eye(3)], -1) / 2e-5


@pytest.mark.parametrize("point_count", [1, 7])
def test_gradient_matches_finite_differences(point_count):
    model, x = fit_warm_started_model(), np.random.default_rng(2).random((point_count, 3)) - 0.5
    expected = differentiate(lambda x: model.compute_posterior(x).mean, x)
    assert model.compute_posterior(x).gradient == pytest.approx(expected, abs=1e-4)


def test_hessian_matches_finite_differences_without_radial_terms():
    variances = np.isin(TERM_INDICES, [0, 1, NOISE_INDEX]).astype(float)
    model, rng = fit_warm_started_model(variances=variances), np.random.default_rng(2)
    x, weights = rng.random((4, 3)) - 0.5, rng.normal(size=(4, 3))
    hessians = differentiate(lambda x: model.compute_posterior(x).gradient, x)
    expected = np.einsum("po,poij->pij", weights, hessians)
    assert model.compute_posterior(x).compute_hessian(weights) == pytest.approx(expected, abs=1e-6)


def test_mean_and_std_match_ordinary_kriging():
    data = make_data(25, lambda x: np.sin(3 * x[:, :1]))
    model, x = fit_model(data)[0], np.random.default_rng(3).random((5, 3))
    kernel = model.process.kernel
    gram = kernel.evaluate(data.x - 0.5).matrix + INITIAL_VARIANCES[NOISE_INDEX] * np.eye(25)
    system = np.block([[gram, np.ones((25, 1))], [np.ones((1, 25)), 0]])
    solution = np.linalg.solve(system, np.vstack([data.y, 0]))
    alpha, constant = solution[:-1], solution[-1]
    cross = kernel.evaluate(x - 0.5)
    assert model.predict_outputs(x) == pytest.approx(cross.matrix @ alpha + constant, abs=1e-6)

    output_variance = ((data.y - constant).T @ alpha).item() / 24
    explained = np.diag(cross.matrix @ np.linalg.solve(gram, cross.matrix.T))
    expected_std = np.sqrt(output_variance * (cross.compute_prior_variance() - explained))
    std = model.compute_posterior(x - 0.5).std * model.output_transform.scale
    assert std[:, 0] == pytest.approx(expected_std, rel=1e-3)


@pytest.mark.parametrize("is_cached", [False, True])
def test_selecting_outputs_selects_columns(is_cached):
    model, x = fit_warm_started_model(), np.random.default_rng(2).random((4, 3)) - 0.5
    indices, expected = np.array([2, 0]), model.compute_posterior(x)
    source = expected if is_cached else model.compute_posterior(x)
    columns = {name: getattr(expected, name)[:, indices] for name in ("mean", "std", "gradient")}
    for actual in (source.select_outputs(indices), model.compute_posterior(x, indices)):
        for name, values in columns.items():
            assert getattr(actual, name) == pytest.approx(values)


def test_prior_mean_transfers_curvature_to_a_small_sample():
    model, hyperparameters = fit_model(make_data(100, evaluate_quadratic), fit_count=8)
    prior = model.update_prior_mean(hyperparameters).prior_mean
    assert prior.hessian[0] * prior.y_scale == pytest.approx(HESSIAN, abs=1e-3)

    def evaluate_shifted(x):
        return evaluate_quadratic(x, (0, -1, 2)) + 7

    training, test = make_data(5, evaluate_shifted), make_data(50, evaluate_shifted)
    warm_start = Hyperparameters(np.where(TERM_INDICES == 0, 1, 1e-6), prior_mean=prior)
    warm_error, cold_error = (
        abs(fit_model(training, start)[0].predict_outputs(test.x) - test.y).max()
        for start in (warm_start, COLD_START)
    )
    assert warm_error < 0.05 * cold_error


def test_past_observations_transfer_their_shape_but_not_their_constant():
    past, current, test = (make_data(count, evaluate_quadratic) for count in (60, 2, 20))
    x, y = np.vstack([past.x, current.x]), np.vstack([past.y + 5, current.y])
    data = TrainingData(x, y, np.zeros(62), np.repeat([1, 0], [60, 2]), np.empty((62, 0)))
    stationary = np.where(TERM_INDICES > NOISE_INDEX, 1e-9, fit_model(data)[1].variances)
    model = fit_model(data, Hyperparameters(stationary))[0]
    assert model.predict_outputs(test.x) == pytest.approx(test.y, abs=0.02)


def test_noise_is_estimated_and_an_outlier_is_ignored():
    noise = np.random.default_rng(4).normal(0, 0.05, (200, 1))
    data = make_data(200, lambda x: evaluate_quadratic(x) + noise)
    data.y[0] = 1e30
    model = fit_model(data, fit_count=15)[0]
    assert model.noise_std * model.output_transform.scale == pytest.approx(0.05, rel=0.2)
    error = abs(model.predict_outputs(data.x) - evaluate_quadratic(data.x)).mean()
    assert error < 0.5 * abs(noise).mean()


def test_input_projection_finds_the_direction_in_which_the_objective_varies():
    direction = np.array([0.6, 0, 0.8])
    data = make_data(60, lambda x: np.sin(2 * x @ direction)[:, None])
    model, hyperparameters = fit_model(data, fit_count=3)
    projection = model.update_hyperparameters(hyperparameters, data.x, np.ones(1)).input_projection
    assert projection @ projection.T == pytest.approx(np.outer(direction, direction), abs=0.01)
