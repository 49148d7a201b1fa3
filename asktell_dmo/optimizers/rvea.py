"""RVEA.

R. Cheng, Y. Jin, M. Olhofer and B. Sendhoff, "A reference vector guided evolutionary algorithm for
many-objective optimization", IEEE Transactions on Evolutionary Computation 20(5), 2016.

Departures: objectives are normalised by the range of the non-dominated front, which makes the
search independent of their units; the paper scales the vectors by the population's range. The
penalty schedule restarts at each change.
"""

import math
from functools import lru_cache

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import Offspring, Optimizer, Search
from asktell_dmo.numerics.distances import MAX_PAIRWISE_ROWS, ClosestPairs, split_into_blocks
from asktell_dmo.numerics.dominance import is_nondominated
from asktell_dmo.optimizers._common import (
    GenerationCounter,
    apply_sbx_and_mutation,
    count_spares,
    generate_reference_vectors,
)
from asktell_dmo.values.memo import memo_field
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats, Ints, set_read_only
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import check_integer, require_integer, require_number

_MAX_NORMALIZED_OBJECTIVE = 1e100
_MIN_ANGLE = 1e-6


@attrs.frozen(eq=False)
class RVEAState(GenerationCounter):
    """Adds half the range of each objective, as measured at the last adaptation."""

    half_range: Floats | None = memo_field("scale", default=None)


@attrs.frozen(kw_only=True)
class RVEA(Optimizer):
    """RVEA. Each reference vector keeps at most one solution, so the population can be smaller.

    Parameters
    ----------
    horizon : int, default 15
        The number of generations over which the angle penalty grows after a change.
    adaptation : float, default 0.1
        The interval between updates of the normalisation, as a fraction of `horizon`.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    horizon: int = attrs.field(default=15, validator=require_integer(1))
    adaptation: float = attrs.field(default=0.1, validator=require_number(0, 1))

    def prepare(self, scene: Scene) -> None:
        check_integer("population", scene.size, 2, MAX_PAIRWISE_ROWS)

    def select(self, search: Search, results: Population, scene: Scene, rng: Generator) -> Search:
        solutions, state = search.population + results, RVEAState.from_memo(search.memo)
        half_f = 0.5 * solutions.f  # Halving keeps differences finite near the largest float.
        translated = half_f - half_f.min(axis=0)
        half_range = translated.max(axis=0)
        if state.half_range is not None:
            half_range = np.where(state.half_range > 0, state.half_range, half_range)
        with np.errstate(over="ignore"):
            f = translated / np.where(half_range > 0, half_range, 1.0)
        f = np.minimum(f, _MAX_NORMALIZED_OBJECTIVE)
        progress = min(state.generation_count / self.horizon, 1.0)
        labels, distances = _compute_angle_penalized_distances(f, scene.size, progress)
        order = np.lexsort((distances, scene.space.violation(solutions), labels))
        survivors = order[np.diff(labels[order], prepend=-1) > 0]  # The best of each vector.
        if state.generation_count % max(math.ceil(self.adaptation * self.horizon), 1) == 0:
            half_range = translated[survivors[is_nondominated(f[survivors])]].max(axis=0)
        return Search(solutions[survivors], RVEAState(state.generation_count, half_range).to_memo())

    def breed(self, search: Search, scene: Scene, rng: Generator) -> Offspring:
        x = search.population.x
        parents, mates = x[rng.integers(len(x), size=(2, scene.size + count_spares(scene.size)))]
        memo = RVEAState.from_memo(search.memo).increment_generation().to_memo()
        return Offspring(apply_sbx_and_mutation(parents, mates, scene, rng), scene.size, memo=memo)


def _compute_angle_penalized_distances(
    f: Floats, vector_count: int, progress: float
) -> tuple[Ints, Floats]:
    """Return each point's nearest vector, and ``|f| (1 + m progress^2 theta / gamma)``."""
    objective_count = f.shape[1]
    norms = np.sqrt(np.einsum("ij,ij->i", f, f))
    vectors = generate_reference_vectors(vector_count, objective_count)
    blocks = split_into_blocks(f, vector_count)
    labels = np.concatenate([(block @ vectors.T).argmax(axis=1) for block in blocks])
    cosines = np.einsum("ij,ij->i", f, vectors[labels]) / np.where(norms > 0, norms, 1.0)
    gamma = _compute_neighbor_angles(vector_count, objective_count)[labels]
    relative_angles = np.arccos(np.minimum(cosines, 1.0)) / gamma
    return labels, norms * (1 + objective_count * progress**2 * relative_angles)


@lru_cache(maxsize=16)
def _compute_neighbor_angles(vector_count: int, objective_count: int) -> Floats:
    """Return gamma, the angle from each reference vector to its nearest neighbour."""
    pairs = ClosestPairs(generate_reference_vectors(vector_count, objective_count))
    chords = np.sqrt(np.maximum(pairs.nearest_distances, 0.0))
    return set_read_only(np.maximum(2 * np.arcsin(chords / 2), _MIN_ANGLE))
