"""The optimiser of SGEA.

S. Jiang and S. Yang, "A steady-state and generational evolutionary algorithm for dynamic
multiobjective optimization", IEEE Transactions on Evolutionary Computation 21(1), 2017.

Departures: there is no steady-state update, so the order of results does not matter; distances use
normalised objectives; and fitness uses constrained dominance.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import Offspring, Optimizer, Search
from asktell_dmo.numerics.distances import MAX_PAIRWISE_ROWS, split_into_blocks
from asktell_dmo.numerics.subset_selection import truncate_spea2
from asktell_dmo.optimizers._common import apply_sbx_and_mutation, count_spares
from asktell_dmo.values.memo import MemoRecord
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats, Ints
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import check_integer

_ARCHIVE_MATING_PROBABILITY = 0.5


@attrs.frozen(eq=False)
class SGEAState(MemoRecord):
    """The fitness of each solution in the population. Lower is better."""

    fitness: Ints


@attrs.frozen
class SGEA(Optimizer):
    """SGEA, whose fitness is the number of dominating solutions. It has no settings.

    The solutions of fitness 0 form the archive.
    """

    def prepare(self, scene: Scene) -> None:
        check_integer("population", scene.size, 2, MAX_PAIRWISE_ROWS)

    def select(self, search: Search, results: Population, scene: Scene, rng: Generator) -> Search:
        solutions = search.population + results
        fitness = _count_dominators(solutions.f, scene.space.violation(solutions))
        archive = np.flatnonzero(fitness == 0)
        if len(archive) > scene.size:
            survivors = archive[truncate_spea2(solutions.f[archive], scene.size)]
        else:
            survivors = np.lexsort((rng.random(len(solutions)), fitness))[: scene.size]
        return Search(solutions[survivors], SGEAState(fitness[survivors]).to_memo())

    def breed(self, search: Search, scene: Scene, rng: Generator) -> Offspring:
        x, fitness = search.population.x, SGEAState.from_memo(search.memo).fitness
        count = scene.size + count_spares(scene.size)
        first, second = rng.integers(len(x), size=(2, 2, count))
        pairs = np.where(fitness[first] <= fitness[second], first, second)  # Binary tournaments.
        archive_pairs = np.flatnonzero(rng.random(count) < _ARCHIVE_MATING_PROBABILITY)
        archive_parents = rng.choice(np.flatnonzero(fitness == 0), len(archive_pairs))
        pairs[rng.integers(2, size=len(archive_pairs)), archive_pairs] = archive_parents
        parents, mates = x[pairs]
        return Offspring(apply_sbx_and_mutation(parents, mates, scene, rng), scene.size)


def _count_dominators(f: Floats, violation: Floats) -> Ints:
    """Return the number of solutions that dominate each one, by constrained dominance."""
    counts = np.sort(violation).searchsorted(violation)
    (feasible,) = (violation == 0).nonzero()
    # Ranks in int32 compare several times faster than the float64 objectives.
    ranks = np.array([np.unique(column, return_inverse=True)[1] for column in f[feasible].T])
    ranks, rank_sums = ranks.astype(np.int32), ranks.sum(axis=0, dtype=np.int32)
    for block in split_into_blocks(np.arange(len(feasible)), len(f)):
        # No worse in every objective and a smaller sum imply better in at least one.
        is_dominated_by = rank_sums < rank_sums[block, None]
        for column in ranks:
            is_dominated_by &= column <= column[block, None]
        counts[feasible[block]] = is_dominated_by.sum(axis=1, dtype=np.int32)
    return counts
