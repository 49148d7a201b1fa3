"""Locally weighted linear regression on nearest neighbours."""

import numpy as np

from asktell_dmo.numerics.distances import compute_squared_distances
from asktell_dmo.values.records import Floats

_MIN_DIVISOR = 1e-30


def predict_local_linear(
    inputs: Floats, outputs: Floats, queries: Floats, neighbor_count: int
) -> Floats:
    """Predict `outputs` at each query by a weighted ridge fit to its nearest `inputs`.

    The shapes are (n_points, n_inputs), (n_points, n_outputs) and (n_queries, n_inputs). The
    result has shape (n_queries, n_outputs).
    """
    count = min(neighbor_count, len(inputs))
    distances = compute_squared_distances(queries, inputs)
    neighbors = distances.argpartition(count - 1, axis=1)[:, :count]
    distances = np.take_along_axis(distances, neighbors, 1)
    # A Cauchy kernel, whose bandwidth is half the neighbours' root mean square distance.
    weights = 1 / (1 + 4 * distances / (distances.mean(axis=1, keepdims=True) + _MIN_DIVISOR))
    weights = (weights / weights.sum(axis=1, keepdims=True))[:, :, None]
    means = (weights * inputs[neighbors]).sum(axis=1, keepdims=True)
    offsets = inputs[neighbors] - means
    covariances = (weights * offsets).transpose(0, 2, 1) @ offsets
    # The ridge grows with the query's distance from the mean, which damps extrapolation.
    query_offsets = queries[:, None] - means
    total_variances = np.trace(covariances, axis1=1, axis2=2)
    ridge = 1e-3 * total_variances + 0.02 * (query_offsets**2).sum(axis=(1, 2)) + _MIN_DIVISOR
    regularized = covariances + ridge[:, None, None] * np.eye(queries.shape[1])
    directions = np.linalg.solve(regularized, query_offsets.transpose(0, 2, 1))
    # The equivalent kernel: w_i (1 + (x_i - mean)^T C^-1 (query - mean)).
    equivalent_kernel = weights * (1 + offsets @ directions)
    return (equivalent_kernel.transpose(0, 2, 1) @ outputs[neighbors])[:, 0]
