"""The distinguishing rule of each published optimiser, on solutions with a known outcome."""

import attrs
import numpy as np
import pytest
from numpy.random import default_rng

import asktell_dmo as dmo
from asktell_dmo import optimizers
from asktell_dmo.optimizers.c_nsga2 import compute_penalized_objectives
from tests.helpers import (
    CONSTRAINED_SPACE,
    SPACE,
    make_pareto_set,
    make_population,
    make_scene,
    make_shifted_problem,
)


def make_solutions(f, g=None, first_id=0, tag=-1):
    f = np.array(f, dtype=float)
    g = np.zeros((len(f), 1)) if g is None else np.array(g, dtype=float)[:, None]
    result = make_population(default_rng(first_id).random((len(f), 4)), lambda x: (f, g), first_id)
    return attrs.evolve(result, tags=np.full(len(f), tag))


def run_selection(optimizer, results, size, search=None):
    search = search or dmo.Search(results[:0])
    return optimizer.select(search, results, make_scene(CONSTRAINED_SPACE, size), default_rng(0))


def make_linear_front(count):
    return np.linspace([0, 1], [1, 0], count)


def test_adaptive_penalty_matches_its_formula():
    mixed = make_solutions([[0, 4], [2, 0], [1, 2], [1, 1]], [0, -1, 3, 6])
    expected = np.hypot(0.5, 0.5) + 0.5 * 0.5 + 0.5 * 0.5
    assert np.allclose(
        compute_penalized_objectives(mixed, CONSTRAINED_SPACE)[:3],
        [[0, 1], [1, 0], [expected, expected]],
    )
    assert np.allclose(
        compute_penalized_objectives(mixed[2:], CONSTRAINED_SPACE), [[0.5, 0.5], [1, 1]]
    )


def test_constraint_handling_sets_the_number_of_feasible_survivors():
    """Six dominated feasible solutions, four with a small violation, and one with a large one."""
    solutions = make_solutions(
        [*(make_linear_front(6) + 9), *make_linear_front(4), [5, 5]], [0] * 6 + [0.01] * 4 + [9]
    )
    for optimizer, feasible_count in (
        (optimizers.NSGA2(), 4),
        (optimizers.CNSGA2(), 0),
        (optimizers.DCMOEA(), 2),
    ):
        assert np.sum(run_selection(optimizer, solutions, 4).population.g <= 0) == feasible_count


def test_m2m_keeps_dominated_solutions_in_their_own_subregion():
    solutions = make_solutions(
        [*make_linear_front(40)[[*range(8), *range(32, 40)]], [2, 2], [3, 3], [4, 4]]
    )
    survivors = run_selection(optimizers.M2M(groups=3), solutions, 6).population
    assert survivors.f[2:4].tolist() == [[2, 2], [3, 3]]


def test_m2m_step_size_decreases_with_progress():
    scene, m2m = make_scene(SPACE, 200), optimizers.M2M()
    population = make_population(default_rng(0).random((200, 4)), make_shifted_problem(0.5))
    offspring = [
        m2m.breed(dmo.Search(population, dmo.Memo(generations=g)), scene, default_rng(1))
        for g in (0, 15)
    ]
    early, late = (np.median(np.abs(result.x[:200] - population.x)) for result in offspring)
    assert 0 < late < early / 3


def test_auxiliary_m2m_publishes_unconstrained_and_least_violating_solutions():
    solutions = make_solutions(
        [*(make_linear_front(10) + 2), *make_linear_front(2), *(make_linear_front(6) + 1)],
        [0] * 10 + [9, 9, 6, 5, 4, 3, 2, 1],
    )
    optimizer = optimizers.AuxiliaryM2M(groups=1)
    search = run_selection(optimizer, solutions, 10)
    assert (search.population.g == 0).all()
    assert set(search.published["auxiliary"].ids) == {10, 11}
    assert search.published["boundary"].g.ravel().tolist() == [1, 2, 3, 4, 5]
    assert optimizer.breed(search, make_scene(CONSTRAINED_SPACE, 10), default_rng(0)).count == 12


@pytest.mark.parametrize(("generations", "expected_id"), [(0, 2), (15, 3)])
def test_rvea_angle_penalty_grows_with_progress(generations, expected_id):
    solutions = make_solutions(
        [[0, 1], [1, 0], [0.3, 0.5], [0.5, 0.5], [0.1, 0.1]], [0, 0, 0, 0, 1]
    )
    search = dmo.Search(solutions[:0], dmo.Memo(generations=generations))
    assert run_selection(optimizers.RVEA(), solutions, 3, search).population.ids.tolist() == [
        0,
        expected_id,
        1,
    ]


def test_rm_meda_samples_the_extended_manifold():
    x = 0.3 + 0.4 * np.outer(np.linspace(0, 1, 30), np.ones(4))
    search = dmo.Search(make_population(x, make_shifted_problem(0.5)))
    offspring = (
        optimizers.RMMEDA(clusters=1).breed(search, make_scene(SPACE, 500), default_rng(0)).x
    )
    assert np.ptp(offspring, axis=1).max() < 1e-9
    assert (offspring.min(), offspring.max()) == pytest.approx((0.2, 0.8), abs=0.01)


def test_rm_meda_mutates_a_degenerate_population():
    search = dmo.Search(make_population(make_pareto_set(0.5)[[7] * 20], make_shifted_problem(0.5)))
    assert optimizers.RMMEDA().breed(search, make_scene(), default_rng(0)).x.std(axis=0).min() > 0


def test_sgea_fitness_is_the_dominator_count():
    solutions = make_solutions([[0, 2], [2, 0], [1, 3], [3, 3], [0, 0], [0, 0]], [0, 0, 0, 0, 2, 1])
    search = run_selection(optimizers.SGEA(), solutions, 6)
    fitness = search.memo["fitness"][search.population.ids.argsort()]
    assert fitness.tolist() == [0, 0, 1, 3, 5, 4]


@pytest.mark.parametrize(
    ("optimizer", "tag", "expected_count"),
    [
        (optimizers.MOEAD(neighbors=5), 10, 5),
        (optimizers.MOEADDE(neighbors=5), 10, 2),
        (optimizers.MOEADDE(neighbors=5, replacements=99), 10, 5),
        (optimizers.MOEADDE(neighbors=5, replacements=99), 20 + 10, 20),
    ],
)
def test_dominating_offspring_replaces_the_maximum_number_of_incumbents(
    optimizer, tag, expected_count
):
    search = run_selection(optimizer, make_solutions(make_linear_front(20)), 20)
    search = run_selection(optimizer, make_solutions([[-1, -1]], first_id=50, tag=tag), 20, search)
    assert np.sum(search.population.ids == 50) == expected_count
