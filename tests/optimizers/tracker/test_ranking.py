import numpy as np
import pytest

from asktell_dmo.optimizers.tracker.ranking import Ranking
from tests.optimizers.tracker.helpers import make_linear_front, make_population, make_scene


@pytest.mark.parametrize("n_objectives", [2, 4])
def test_front_and_epsilon_match_their_definitions(n_objectives):
    rng = np.random.default_rng(0)
    f, points = rng.random((60, n_objectives)), rng.random((30, n_objectives))
    ranking = Ranking.from_population(make_population(f), make_scene(objectives=n_objectives))
    expected_front = [i for i, point in enumerate(f) if not (f < point).all(axis=1).any()]
    assert ranking.front_indices.tolist() == expected_front
    front = ranking.normalized_f[expected_front]
    expected = [max(min(point - reference) for reference in front) for point in points]
    assert ranking.compute_additive_epsilon(points) == pytest.approx(expected)


def test_dominance_resistant_solution_does_not_set_the_range():
    f = np.vstack([make_linear_front(np.linspace(0, 1, 9)).f * [2, 3], [-1e-9, 500]])
    normalization = Ranking.from_population(make_population(f), make_scene()).normalization
    assert normalization.front_range == pytest.approx([2, 3])


def test_least_violating_solutions_replace_a_feasible_front():
    solutions = make_population(np.zeros((5, 2)), g=[[5], [1], [4], [2], [3]])
    ranking = Ranking.from_population(solutions, make_scene(inequalities=1))
    assert not ranking.has_feasible
    assert ranking.front_indices.tolist() == [1, 3, 4]


def test_best_dominated_solution_of_an_uncovered_niche_is_an_elite():
    front = make_linear_front([0, 0.02, 0.04, 0.96, 0.98, 1]).f
    f = np.vstack([front, [[1.3, 1.3], [1.1, 1.1], [0.03, 1.2]]])
    assert Ranking.from_population(make_population(f), make_scene()).niche_elites.tolist() == [7]


def test_front_subset_is_evenly_spaced():
    solutions = make_linear_front(np.linspace(0, 1, 101))
    indices = Ranking.from_population(solutions, make_scene()).select_front_subset(5)
    assert indices == pytest.approx([0, 25, 50, 75, 100], abs=1)
