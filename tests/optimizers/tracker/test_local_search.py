"""The local search on an analytic surrogate, which shows that it needs only the protocols."""

import numpy as np
import pytest

from asktell_dmo.optimizers.tracker.local_search import (
    Subproblems,
    convexify_hessians,
    run_local_search,
)
from asktell_dmo.optimizers.tracker.ranking import Normalization
from tests.optimizers.tracker.helpers import SphereSurrogate, make_scene

# The Pareto set of the first two spheres is the segment between their centres.
CENTERS = np.array([[0.2, 0.5, 0.5], [0.8, 0.5, 0.5], [0.5, 0.9, 0.5]])
OBJECTIVES = SphereSurrogate(CENTERS[:2], np.zeros(2))
NORMALIZATION = Normalization(np.zeros(2), np.full(2, 0.36))
START_X = np.random.default_rng(0).uniform([0.4, 0.6, 0.4], [0.6, 0.7, 0.6], (40, 3))


def search(surrogate, scene, reference_point=(0, 0), radius=0.5, budget=0.0):
    count = len(START_X)
    subproblems = Subproblems(
        START_X,
        np.tile(reference_point, (count, 1)),
        np.full(count, radius),
        np.full(count, budget),
    )
    return run_local_search(surrogate, subproblems, NORMALIZATION, scene, np.random.default_rng(1))


@pytest.mark.parametrize("position", [0.3, 0.5, 0.8])
def test_reaches_the_pareto_optimum_of_the_reference_point(position):
    expected_f = np.array([position, 1 - position]) ** 2
    result = search(OBJECTIVES, make_scene(), expected_f - 0.1)
    assert abs(result.normalized_x - [0.2 + 0.6 * position, 0.5, 0.5]).max() < 2e-3
    assert abs(result.normalized_f - expected_f).max() < 5e-3


def test_steps_stay_in_the_trust_region():
    steps = abs(search(OBJECTIVES, make_scene(), radius=0.02).normalized_x - START_X)
    assert steps.max(axis=1) == pytest.approx(0.02, abs=1e-4)


def test_optimum_beyond_a_bound_ends_exactly_on_it():
    surrogate = SphereSurrogate(CENTERS[:2] + np.array([0, 0.8, 0]), np.zeros(2))
    assert np.median(search(surrogate, make_scene()).normalized_x[:, 1]) == 1


@pytest.mark.parametrize("kind", ["inequalities", "equalities"])
def test_ends_on_the_boundary_of_a_modeled_constraint(kind):
    surrogate = SphereSurrogate(CENTERS, np.array([0, 0, -(0.3**2)]))
    result = search(surrogate, make_scene(**{kind: 1}))
    assert np.median(result.normalized_x, axis=0) == pytest.approx([0.5, 0.6, 0.5], abs=2e-3)
    assert np.median(result.violation) < 1e-4


def test_posterior_std_keeps_solutions_inside_an_inequality():
    surrogate = SphereSurrogate(CENTERS, np.array([0, 0, -(0.3**2)]), std=0.01)
    x = search(surrogate, make_scene(inequalities=1)).normalized_x
    margins_in_stds = (0.3**2 - ((x - CENTERS[2]) ** 2).sum(axis=1)) / 0.01
    assert margins_in_stds.mean() == pytest.approx(1.25, abs=0.3)  # Uniform on [0, 2.5].


def test_satisfies_a_known_linear_constraint():
    result = search(OBJECTIVES, make_scene(linear=([[0, 1, 1]], [1.2], [np.inf])))
    assert abs(result.normalized_x - [0.5, 0.6, 0.6]).max() < 2e-3


def test_exploration_costs_about_its_budget():
    losses = search(OBJECTIVES, make_scene(), budget=0.003).normalized_f.max(axis=1) - 0.25
    assert 0.001 < losses.mean() < 0.005


def test_convexification_reflects_floors_and_decouples():
    hessian = np.array([[[-4.0, 1, 0], [1, 2, 0], [0, 0, 0]]])
    jacobian = np.array([[[1.0, 0, 0], [-1, 0, 0]]])  # The front runs along the first axis.
    eigenvalues, eigenvectors = convexify_hessians(hessian, jacobian, np.array([[0.1]]))
    actual = eigenvectors[0] * eigenvalues @ eigenvectors[0].T
    assert actual == pytest.approx(np.diag([4, 2, 0.201]), abs=1e-6)
