"""Closed-form autoencoders that learn the map from one Pareto set to the next."""

import numpy as np

from asktell_dmo.numerics.distances import compute_squared_distances
from asktell_dmo.numerics.dominance import normalize_objectives
from asktell_dmo.numerics.subset_selection import select_by_first_objective
from asktell_dmo.values.records import Floats, Ints

_RIDGE = 1e-5
# Linear assignment takes cubic time, and this many pairs are enough to fit a map.
_MAX_ASSIGNMENT_SIZE = 1_000


def match_fronts(f: Floats, next_f: Floats) -> tuple[Ints, Ints]:
    """Return index pairs of corresponding points on two fronts, each normalised separately."""
    from scipy.optimize import linear_sum_assignment

    if f.shape[1] <= 2:
        count = min(len(f), len(next_f))
        return select_by_first_objective(f, count), select_by_first_objective(next_f, count)
    subset, next_subset = (
        np.sort(select_by_first_objective(front, min(len(front), _MAX_ASSIGNMENT_SIZE)))
        for front in (f, next_f)
    )
    costs = compute_squared_distances(
        normalize_objectives(f)[subset], normalize_objectives(next_f)[next_subset]
    )
    rows, columns = linear_sum_assignment(costs)
    return subset[rows], next_subset[columns]


def fit_linear_map(inputs: Floats, outputs: Floats) -> Floats:
    """Return the ridge regression solution M of ``inputs @ M = outputs``."""
    scatter = inputs.T @ inputs + _RIDGE * np.eye(inputs.shape[1])
    return np.asarray(np.linalg.solve(scatter, inputs.T @ outputs), dtype=float)


def forecast_with_autoencoder(
    previous: Floats, current: Floats, points: Floats, corruption: float = 0.0
) -> Floats:
    """Learn the map from `previous` to `current`, paired by row, and apply it to `points`.

    The model is a stacked denoising autoencoder with two layers (Zhao, Yan, Shi and Middendorf
    2022), whose inputs are set to zero with probability `corruption`. Both sets are centred
    first: a converged set is constant in most variables, where the uncentred model would only
    reproduce `current`.
    """
    previous_mean, current_mean = previous.mean(axis=0), current.mean(axis=0)
    inputs, targets = previous - previous_mean, current - current_mean
    encoder = _fit_layer(inputs, targets, corruption)
    decoder = _fit_layer(np.tanh(_append_bias(inputs) @ encoder), targets, corruption)
    hidden = np.tanh(_append_bias(points - current_mean) @ encoder)
    return _append_bias(hidden) @ decoder + 2 * current_mean - previous_mean


def _append_bias(inputs: Floats) -> Floats:
    return np.column_stack([inputs, np.ones(len(inputs))])


def _fit_layer(inputs: Floats, outputs: Floats, corruption: float) -> Floats:
    """Return ``E[Q]^-1 E[P]``, the marginalised denoising layer of Chen et al. (2012)."""
    design = _append_bias(inputs)
    is_input = np.arange(design.shape[1]) < inputs.shape[1]
    keep_probability = 1 - corruption * is_input  # The bias is never corrupted.
    scatter = design.T @ design
    expected_scatter = scatter * np.outer(keep_probability, keep_probability)
    np.fill_diagonal(expected_scatter, keep_probability * scatter.diagonal() + _RIDGE * is_input)
    return np.linalg.solve(expected_scatter, keep_probability[:, None] * (design.T @ outputs))
