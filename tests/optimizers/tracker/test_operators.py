import numpy as np
import pytest

from asktell_dmo.optimizers.tracker import operators
from tests.optimizers.tracker.helpers import (
    SphereSurrogate,
    make_archive,
    make_linear_front,
    make_population,
)

ARCHIVE = make_archive(make_linear_front(np.linspace(0, 1, 20)))


def test_interpolation_stays_on_a_straight_pareto_set():
    x = operators.interpolate_pareto_set(ARCHIVE, 50, np.random.default_rng(0))
    assert x == pytest.approx(make_linear_front(x[:, 0]).x)
    assert np.ptp(x[:, 0]) > 0.8


def test_differential_evolution_moves_only_variables_that_differ():
    x = operators.apply_differential_evolution(ARCHIVE, 200, np.random.default_rng(0))
    assert x[:, 2] == pytest.approx(0.3)
    assert np.isin(x[:, 0], ARCHIVE.normalized_x[:, 0]).mean() < 0.6


def test_uniform_mutation_changes_one_variable_by_its_variance():
    x = operators.apply_uniform_mutation(ARCHIVE, 2000, np.random.default_rng(0))
    is_mutated = np.column_stack([~np.isin(x[:, j], ARCHIVE.normalized_x[:, j]) for j in range(3)])
    assert (is_mutated.sum(axis=1) == 1).all()
    expected = (np.array([0.8, 0.2, 0]) + 1 / 3) / 2
    assert is_mutated.mean(axis=0) == pytest.approx(expected, abs=0.03)


def test_local_search_moves_offspring_to_the_pareto_set():
    surrogate = SphereSurrogate(np.array([[0.2, 0.5, 0.5], [0.8, 0.5, 0.5]]), np.zeros(2))
    parent_x = np.linspace([0.2, 0.6, 0.5], [0.8, 0.6, 0.5], 10)
    f = surrogate.compute_posterior(parent_x - 0.5).mean
    archive, rng = make_archive(make_population(f, parent_x)), np.random.default_rng(0)
    x, tags = operators.apply_local_search(surrogate, archive, np.array([0, 0, 1]), 30, 1.2, rng)
    assert tags.tolist() == [2] * 30
    assert np.median(abs(x[:, 1:] - 0.5).max(axis=1)) < 0.005
