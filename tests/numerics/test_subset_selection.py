"""Subset selection, compared with naive implementations and known results."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist

from asktell_dmo.numerics.dominance import compute_crowding_distance, normalize_objectives
from asktell_dmo.numerics.subset_selection import (
    sample_farthest_points,
    select_uniform_subset,
    truncate_by_crowding,
    truncate_spea2,
)

SHAPES = st.tuples(st.integers(1, 25), st.integers(1, 4))

TIED_MATRICES = arrays(float, SHAPES, elements=st.integers(0, 4), fill=st.nothing())


def test_uniform_subset_ignores_density_and_discontinuities():
    s = np.concatenate([np.linspace(0, 0.2, 2000), np.linspace(0.8, 1, 100)])
    selected = s[select_uniform_subset(np.column_stack([s, 1 - s]), 10)]
    assert selected == pytest.approx([0, 0.05, 0.1, 0.15, 0.2, 0.8, 0.85, 0.9, 0.95, 1], abs=2e-3)


def test_uniform_subset_has_lower_igd_than_a_random_subset():
    rng = np.random.default_rng(1)
    f, reference_front = rng.dirichlet([4, 1, 1], 3000), rng.dirichlet([1, 1, 1], 1000)

    def compute_igd(indices):
        return np.linalg.norm(reference_front[:, None] - f[indices], axis=2).min(axis=1).mean()

    selected = select_uniform_subset(f, 30)
    assert len(set(selected)) == 30
    assert set(f.argmin(axis=0)) <= set(selected)
    assert compute_igd(selected) < 0.7 * compute_igd(np.arange(30))


@given(TIED_MATRICES, st.integers(1, 25), st.booleans())
def test_farthest_point_sampling_matches_the_reference(points, count, is_sorted):
    points = points[points[:, 0].argsort()] if is_sorted else points
    selected = [len(points) // 2]
    while len(selected) < min(count, len(points)):
        distances = cdist(points, points[selected], "sqeuclidean").min(axis=1)
        distances[selected] = -1
        selected.append(distances.argmax())
    assert sample_farthest_points(points, count, selected[:1]).tolist() == selected


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_spea2_truncation_matches_the_reference(rng):
    f, retained = rng.random((40, 3)), list(range(40))
    while len(retained) > 3:
        distances = np.sort(
            cdist(normalize_objectives(f)[retained], normalize_objectives(f)[retained]), axis=1
        )
        retained.pop(np.lexsort(distances.T[::-1])[0])
        assert truncate_spea2(f, len(retained)).tolist() == retained


def test_crowding_truncation_keeps_one_point_of_a_cluster():
    positions = np.array([0, 0.25, 0.49, 0.495, 0.505, 0.51, 0.75, 1])
    retained = positions[truncate_by_crowding(np.column_stack([positions, 1 - positions]), 5)]
    assert np.allclose(retained, np.linspace(0, 1, 5), atol=0.011)


@pytest.mark.parametrize("objective_count", [2, 3])
def test_crowding_truncation_matches_full_recomputation(objective_count, rng):
    f = rng.dirichlet(np.ones(objective_count), 60)
    retained = np.arange(60)
    while len(retained) > 9:
        retained = np.delete(
            retained, compute_crowding_distance(f[retained], 0 * retained).argmin()
        )
    assert np.array_equal(truncate_by_crowding(f, 9), retained)
    assert len(truncate_by_crowding(f, 1)) == 1
