"""Clustering by local principal component analysis, and by centroid linkage."""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.distances import ClosestPairs
from asktell_dmo.values.records import Floats, Ints

_MAX_ITERATIONS = 50
_CONVERGENCE_TOLERANCE = 1e-5
_MIN_VARIANCE = 1e-12


@attrs.frozen(eq=False)
class LocalPCA:
    """A piecewise linear model of a manifold, with one affine subspace for each cluster.

    Attributes
    ----------
    labels : ndarray of int, shape (n_points,)
    means : ndarray, shape (n_clusters, n_variables)
    components : ndarray, shape (n_clusters, n_components, n_variables)
        Orthonormal principal axes. An axis with no variance is all zeros.
    """

    labels: Ints
    means: Floats
    components: Floats


def fit_local_pca(
    points: Floats, cluster_count: int, component_count: int, rng: Generator
) -> LocalPCA:
    """Cluster normalised points by reconstruction error (Kambhatla and Leen 1997)."""
    point_count, variable_count = points.shape
    component_count = min(component_count, variable_count)
    means = points[np.resize(rng.permutation(point_count), cluster_count)]
    components = np.zeros((cluster_count, component_count, variable_count))
    labels = np.full(point_count, -1)
    for _ in range(_MAX_ITERATIONS):
        previous_means, previous_labels = means.copy(), labels
        labels = _compute_reconstruction_errors(points, means, components).argmin(axis=0)
        is_reassigned = labels != previous_labels
        sizes = np.bincount(labels, minlength=cluster_count)
        # Only clusters whose members changed need a new fit.
        for cluster in np.union1d(labels[is_reassigned], previous_labels[is_reassigned]):
            if cluster >= 0 and sizes[cluster]:
                members = points[labels == cluster]
                means[cluster] = members.mean(axis=0)
                components[cluster] = _compute_axes(members - means[cluster], component_count)
        is_empty = sizes == 0
        means[is_empty] = points[rng.integers(point_count, size=is_empty.sum())]
        components[is_empty] = 0.0
        shifts = np.linalg.norm(means - previous_means, axis=1)
        if shifts[~is_empty].max() <= _CONVERGENCE_TOLERANCE:
            break
    return LocalPCA(labels, means, components)


def _compute_reconstruction_errors(points: Floats, means: Floats, components: Floats) -> Floats:
    """Return ``|x - mean|^2 - |components (x - mean)|^2``, without the common term ``|x|^2``."""
    scores = components @ points.T - components @ means[:, :, None]
    return (means**2).sum(axis=1)[:, None] - 2 * means @ points.T - (scores**2).sum(axis=1)


def _compute_axes(centered: Floats, component_count: int) -> Floats:
    """Return the leading principal axes of centred points, padded with zero rows."""
    point_count, variable_count = centered.shape
    # X X^T and X^T X have the same non-zero eigenvalues, so decompose the smaller one.
    use_gram = point_count < variable_count
    values, vectors = np.linalg.eigh(centered @ centered.T if use_gram else centered.T @ centered)
    rank = min(component_count, np.count_nonzero(values > _MIN_VARIANCE * point_count))
    values, vectors = values[::-1][:rank], vectors.T[::-1][:rank]
    axes = np.zeros((component_count, variable_count))
    axes[:rank] = vectors @ centered / np.sqrt(values)[:, None] if use_gram else vectors
    return axes


def compute_cluster_means(points: Floats, labels: Ints) -> Floats:
    """Return the mean of each cluster, for consecutive `labels` that start at 0."""
    sums = np.stack([np.bincount(labels, column) for column in points.T], axis=1)
    return sums / np.bincount(labels)[:, None]


def merge_clusters(points: Floats, labels: Ints, max_clusters: int) -> Ints:
    """Return new labels, after merging by centroid linkage until `max_clusters` remain.

    SciPy's `linkage` does the same, but cannot start from existing clusters.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    means, sizes = compute_cluster_means(points, labels), np.bincount(labels)
    pairs, roots = ClosestPairs(means), np.arange(len(means))
    for _ in range(len(means) - max_clusters):
        # Sorted, so that rounding does not decide which label survives.
        target, source = sorted(pairs.get_closest_pair())
        fraction = sizes[source] / (sizes[target] + sizes[source])
        means[target] += fraction * (means[source] - means[target])
        sizes[target] += sizes[source]
        roots[roots == source] = target
        pairs.remove_point(source)
        pairs.move_point(target, means[target])
    return np.unique(roots, return_inverse=True)[1][labels]
