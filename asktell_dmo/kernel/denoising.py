"""Estimate the true outputs in a noisy space, and bound the error of the constraints' estimates."""

import attrs
import numpy as np

from asktell_dmo.parallel.thread_limits import limit_to_one_thread
from asktell_dmo.surrogates.hyperparameters import Hyperparameters
from asktell_dmo.surrogates.standardized_gp import StandardizedGP
from asktell_dmo.surrogates.training_data import TrainingData
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space

_HYPERPARAMETER_ITERATIONS = 10
_PROJECTION_POINTS = 30


@limit_to_one_thread()
def denoise_outputs(results: Population, space: Space) -> Population:
    """Return `results` with their outputs replaced by a Gaussian process's posterior mean."""
    x = space.to_unit(results.x)
    model = _fit_model(x, results.outputs, space.n_objectives)
    return results.with_outputs(model.predict_outputs(x))


@limit_to_one_thread()
def bound_constraints(
    estimates: Population, results: Population, space: Space
) -> tuple[Population, Population]:
    """Return `estimates` with `g` and ``abs(h)`` raised to their upper confidence bounds.

    The bounds come from a Gaussian process of the constraints alone, fitted to the raw `results`,
    at the level `space.feasibility_probability`. The first population's bounds hold for all
    solutions simultaneously, and the second's for each solution separately.
    """
    from scipy.special import stdtrit

    y = np.hstack([results.g, results.h])
    model = _fit_model(space.to_unit(results.x), y, y.shape[1])
    inputs = model.input_transform.transform_points(space.to_unit(estimates.x))
    posterior = model.compute_posterior(inputs)
    g, h = np.hsplit(model.output_transform.restore_outputs(posterior.mean), [space.n_inequalities])
    # `posterior.std` omits the error of the constant mean, which is noise_std / sqrt(n).
    std = np.hypot(posterior.std, model.noise_std / np.sqrt(len(y)))

    @np.errstate(over="ignore")
    def add_margin(solution_count: float) -> Population:
        # Bonferroni's correction, with Student's t because the noise variance is estimated too.
        test_count = solution_count * (space.n_inequalities + 2 * space.n_equalities)
        quantile = -stdtrit(len(y) - 1, (1 - space.feasibility_probability) / test_count)
        margin = max(quantile, 0) * std * model.output_transform.scale
        g_margin, h_margin = np.hsplit(margin, [space.n_inequalities])
        return attrs.evolve(
            estimates,
            g=np.nan_to_num(np.maximum(estimates.g, g + g_margin)),
            h=np.nan_to_num(np.maximum(np.abs(estimates.h), np.abs(h) + h_margin)),
        )

    # The errors at nearby points are correlated. The number of independent ones is the model's
    # effective degrees of freedom: the trace of its hat matrix, sum(std^2) / noise_std^2.
    leverages = (std / np.maximum(model.noise_std, 1e-100)).clip(max=1) ** 2
    return add_margin(max(leverages.sum(axis=0).max(), 1.0)), add_margin(1.0)


def _fit_model(x: Floats, y: Floats, objective_count: int) -> StandardizedGP:
    """Fit a Gaussian process, alternating with updates of its hyperparameters."""
    data, hyperparameters = TrainingData.from_current(x, y, np.zeros(len(x))), Hyperparameters()
    for _ in range(_HYPERPARAMETER_ITERATIONS):
        model = StandardizedGP.fit(data, objective_count, hyperparameters, noisy=True)
        objective_ranges = model.output_transform.scale[:objective_count]
        hyperparameters = model.update_hyperparameters(
            hyperparameters, x[:_PROJECTION_POINTS], objective_ranges
        )
    return model
