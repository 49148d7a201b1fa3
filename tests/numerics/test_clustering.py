"""Local PCA and centroid linkage."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage

from asktell_dmo.numerics.learning.clustering import fit_local_pca, merge_clusters


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("variable_count", [3, 60])
def test_local_pca_recovers_two_crossing_lines(variable_count, rng):
    """With 60 variables, a cluster has fewer points than variables."""
    axes = np.eye(variable_count)[:2]
    points = 0.5 + np.vstack([np.outer(np.linspace(-0.4, 0.4, 20), axis) for axis in axes])
    fits = [fit_local_pca(points, 2, 1, rng) for _ in range(10)]
    exact = [
        fit for fit in fits if np.allclose(np.abs(fit.components[fit.labels[[0, 20]], 0]), axes)
    ]
    assert len(exact) >= 3  # Like k-means, it can end in a local optimum.
    assert np.allclose(exact[0].means, 0.5)


def test_merging_matches_scipy_centroid_linkage(rng):
    points = rng.random((60, 3))
    groups = {i: {i} for i in range(60)}
    for step, (a, b) in enumerate(linkage(points, "centroid")[:53, :2].astype(int)):
        groups[60 + step] = groups.pop(a) | groups.pop(b)
    for labels in np.arange(60), merge_clusters(points, np.arange(60), 30):
        merged = merge_clusters(points, labels, 7)
        actual = [set(np.flatnonzero(merged == label)) for label in range(7)]
        assert sorted(actual, key=min) == sorted(groups.values(), key=min)
