"""NSGA-II.

K. Deb, A. Pratap, S. Agarwal and T. Meyarivan, "A fast and elitist multiobjective genetic
algorithm: NSGA-II", IEEE Transactions on Evolutionary Computation 6(2), 2002.

Departures: constraint violations are normalised before they are summed, and crossover is the
unbounded SBX followed by clipping.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import Offspring, Optimizer, Search
from asktell_dmo.numerics.dominance import select_by_rank_and_crowding
from asktell_dmo.numerics.variation import apply_polynomial_mutation_in_place, sample_sbx_steps
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.scene import Scene

CROSSOVER_PROBABILITY = 0.9


@attrs.frozen
class NSGA2(Optimizer):
    """NSGA-II with constrained dominance, SBX and polynomial mutation. It has no settings."""

    def select(self, search: Search, results: Population, scene: Scene, rng: Generator) -> Search:
        solutions = search.population + results
        violation = scene.space.violation(solutions) if scene.space.constraints else None
        return Search(solutions[select_by_rank_and_crowding(solutions.f, violation, scene.size)])

    def breed(self, search: Search, scene: Scene, rng: Generator) -> Offspring:
        return breed_by_tournament(search.population.x, scene.size, scene, rng)


def breed_by_tournament(x: Floats, count: int, scene: Scene, rng: Generator) -> Offspring:
    """Return `count` offspring and some spares, from parents `x` that are sorted best first."""
    pair_count = (count + count // 6 + 5) // 2
    # A binary tournament selects the smaller of two uniform indices, which is triangular.
    parents = rng.triangular(0, 0, len(x), 2 * pair_count).astype(np.int64)
    offspring = x.take(parents, 0, mode="clip")
    first, second = offspring[:pair_count], offspring[pair_count:]
    steps = sample_sbx_steps(first, second, rng, CROSSOVER_PROBABILITY)
    first += steps
    second -= steps
    apply_polynomial_mutation_in_place(offspring, scene.lower, scene.upper, rng)
    return Offspring(offspring, count)
