"""The front samplers, on shapes with a closed form."""

import numpy as np
from numpy.testing import assert_allclose

from asktell_dmo.problems.fronts.curves import bisect_boundary, sample_curve_front
from asktell_dmo.problems.fronts.rays import sample_ray_front
from asktell_dmo.problems.fronts.surfaces import sample_patch_angles


def test_curve_spacing_is_independent_of_its_parametrisation():
    front = sample_curve_front(lambda s: (s**4, 1 - s**4), 11)
    assert_allclose(front[:, 0], np.linspace(0, 1, 11), atol=1e-3)


def test_bisection_returns_the_side_on_which_the_predicate_holds():
    (root,) = bisect_boundary(lambda x: x**2 >= 2, np.zeros(1), np.full(1, 2.0), 30)
    assert 0 <= root - np.sqrt(2) < 1e-8


def test_ray_front_lies_on_the_boundary_of_an_infeasible_disc():
    front = sample_ray_front(lambda s: (s, 1 - s), 0.0, lambda f1, f2: [4 - f1**2 - f2**2], 50)
    assert front.shape == (50, 2)
    assert_allclose(np.linalg.norm(front, axis=1), 2, atol=1e-8)


def test_patch_sample_is_uniform_in_height():
    latitude, _ = sample_patch_angles(1000)
    counts, _ = np.histogram(np.sin(0.5 * np.pi * latitude), bins=10, range=(0, 1))
    assert_allclose(counts, 100, atol=3)
