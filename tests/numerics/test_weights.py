"""Weight vectors and their neighbourhoods."""

import numpy as np
import pytest

from asktell_dmo.numerics.distances import find_nearest
from asktell_dmo.numerics.weights import find_neighborhoods, generate_weight_vectors


@pytest.mark.parametrize(
    ("size", "objective_count"), [(2, 2), (100, 2), (100, 3), (7, 5), (300, 4)]
)
def test_weights_are_distinct_and_neighborhoods_are_nearest(size, objective_count):
    weights = generate_weight_vectors(size, objective_count)
    assert np.unique(weights, axis=0).shape == (size, objective_count)
    assert weights.sum(axis=1) == pytest.approx(1)
    assert weights.max(axis=0) == pytest.approx(1)
    distances = np.linalg.norm(weights[:, None] - weights, axis=2)
    neighborhoods = find_neighborhoods(size, objective_count, 5)
    assert np.take_along_axis(distances, neighborhoods, 1) == pytest.approx(
        np.sort(distances)[:, :5]
    )
    assert find_nearest(weights + 1e-4, weights).tolist() == list(range(size))
