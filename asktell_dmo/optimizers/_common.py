"""Operators, reference vectors and state that several optimisers share."""

from functools import lru_cache
from typing import Self

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.variation import apply_polynomial_mutation, sample_sbx_steps
from asktell_dmo.numerics.weights import generate_weight_vectors
from asktell_dmo.values.memo import MemoRecord, memo_field
from asktell_dmo.values.records import Floats, set_read_only
from asktell_dmo.values.scene import Scene


@attrs.frozen(eq=False)
class GenerationCounter(MemoRecord):
    """The number of generations bred in this environment.

    Some papers schedule a parameter by ``t / t_max``. Ask and tell has no last generation, so
    here t restarts at each change, and ``t_max`` is the optimiser's `horizon`.
    """

    generation_count: int = memo_field("generations", default=0)

    def increment_generation(self) -> Self:
        return attrs.evolve(self, generation_count=self.generation_count + 1)


@lru_cache(maxsize=16)
def generate_reference_vectors(count: int, objective_count: int) -> Floats:
    """Return `count` uniformly distributed unit vectors in objective space."""
    weights = generate_weight_vectors(count, objective_count)
    return set_read_only(weights / np.linalg.norm(weights, axis=1, keepdims=True))


def count_spares(population_size: int) -> int:
    """Return how many extra offspring to breed, to replace those that are duplicates."""
    return population_size // 4 + 4


def apply_sbx_and_mutation(parents: Floats, mates: Floats, scene: Scene, rng: Generator) -> Floats:
    """Return one offspring for each pair, by SBX and then polynomial mutation."""
    offspring = parents + sample_sbx_steps(parents, mates, rng)
    return apply_polynomial_mutation(offspring, scene.lower, scene.upper, rng)
