"""Cluster the Pareto set, match the clusters across environments, and forecast their centroids."""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.distances import compute_squared_distances
from asktell_dmo.numerics.learning.autoregression import forecast_autoregression
from asktell_dmo.numerics.learning.clustering import fit_local_pca
from asktell_dmo.responses._common.history import extract_pareto_set
from asktell_dmo.responses._common.sampling import denormalize_and_repair
from asktell_dmo.values.history import History
from asktell_dmo.values.memo import MemoRecord, memo_field
from asktell_dmo.values.records import Floats

MAX_SERIES_LENGTH = 23


@attrs.frozen(eq=False)
class ClusterState(MemoRecord):
    """The clusters' centroids in normalised variables, oldest environment first.

    Attributes
    ----------
    trajectories : ndarray, shape (n_environments, n_clusters, n_variables)
    """

    trajectories: Floats = memo_field("tracks")


def compute_cluster_centroids(history: History, cluster_count: int, rng: Generator) -> Floats:
    """Return the normalised centroids of the local PCA clusters of the last Pareto set."""
    space, cluster_count = history.space, min(cluster_count, history.size)
    solutions = extract_pareto_set(history.past[-1].population, space, min_size=2 * cluster_count)
    points = space.to_unit(solutions.x)
    return fit_local_pca(points, cluster_count, space.n_objectives - 1, rng).means


def forecast_centroids(
    history: History, cluster_count: int, order: int, rng: Generator
) -> tuple[Floats, ClusterState]:
    """Return the forecast centroids as valid points, and the updated trajectories."""
    centroids = compute_cluster_centroids(history, cluster_count, rng)
    if history.memo:
        previous = ClusterState.from_memo(history.memo).trajectories
        trajectories = extend_trajectories(previous, centroids)
    else:
        trajectories = centroids[None]
    forecast, _ = forecast_autoregression(trajectories.reshape(len(trajectories), -1), order)
    x = denormalize_and_repair(forecast.reshape(centroids.shape), history)
    return x, ClusterState(trajectories)


def extend_trajectories(trajectories: Floats, centroids: Floats) -> Floats:
    """Append `centroids` to `trajectories`, by the assignment of least squared distance."""
    from scipy.optimize import linear_sum_assignment

    # A common translation adds a constant to every assignment's cost, so the optimum is invariant.
    _, order = linear_sum_assignment(compute_squared_distances(trajectories[-1], centroids))
    return np.concatenate([trajectories[1 - MAX_SERIES_LENGTH :], centroids[None, order]])
