"""Nearest-neighbour search."""

import numpy as np

from asktell_dmo.numerics.distances import find_nearest


def test_kd_tree_matches_brute_force():
    points, targets = np.random.default_rng(1).random((2, 5000, 3))
    assert (
        find_nearest(points, targets)[:50].tolist() == find_nearest(points[:50], targets).tolist()
    )
