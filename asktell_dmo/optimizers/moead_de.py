"""MOEA/D-DE.

H. Li and Q. Zhang, "Multiobjective optimization problems with complicated Pareto sets, MOEA/D and
NSGA-II", IEEE Transactions on Evolutionary Computation 13(2), 2009.

Departures: those of `MOEAD`. An offspring chooses the subproblems to replace by comparison with
the incumbents from before its generation.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import Offspring, Search
from asktell_dmo.numerics.decomposition import SubproblemUpdate
from asktell_dmo.numerics.distances import MAX_PAIRWISE_ROWS
from asktell_dmo.numerics.variation import apply_polynomial_mutation
from asktell_dmo.optimizers._common import count_spares
from asktell_dmo.optimizers.moead import MOEAD, sample_distinct_pairs
from asktell_dmo.values.records import Ints
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import check_integer, require_integer, require_number


@attrs.frozen(kw_only=True)
class MOEADDE(MOEAD):
    """MOEA/D with differential evolution and a limit on replacements.

    Parameters
    ----------
    neighbors : int, default 20
        The neighbourhood size T, at least 2.
    weight : float, default 0.5
        The scale factor F of the difference vector, from 0 to 2.
    crossover : float, default 1.0
        The crossover rate CR.
    local_mating : float, default 0.9
        The probability delta that the mating pool is the neighbourhood, not the population.
    replacements : int, default 2
        The maximum number n_r of incumbents that one offspring replaces.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    weight: float = attrs.field(default=0.5, validator=require_number(0, 2))
    crossover: float = attrs.field(default=1.0, validator=require_number(0, 1))
    local_mating: float = attrs.field(default=0.9, validator=require_number(0, 1))
    replacements: int = attrs.field(default=2, validator=require_integer(1))

    def prepare(self, scene: Scene) -> None:
        check_integer("population", scene.size, 2, MAX_PAIRWISE_ROWS)
        super().prepare(scene)

    def breed(self, search: Search, scene: Scene, rng: Generator) -> Offspring:
        size, neighborhoods, x = scene.size, self._get_neighborhoods(scene), search.population.x
        subproblems = np.concatenate([np.arange(size), rng.integers(size, size=count_spares(size))])
        count = len(subproblems)
        is_global = rng.random(count) >= self.local_mating
        columns = sample_distinct_pairs(neighborhoods.shape[1], count, rng)
        global_pairs = sample_distinct_pairs(size, count, rng)
        first, second = np.where(is_global, global_pairs, neighborhoods[subproblems, columns])
        crossover_mask = rng.random((count, x.shape[1])) < self.crossover
        offspring = x[subproblems] + self.weight * crossover_mask * (x[first] - x[second])
        offspring = apply_polynomial_mutation(offspring, scene.lower, scene.upper, rng)
        # A tag >= size records that the mating pool was the entire population.
        return Offspring(offspring, size, tags=subproblems + size * is_global)

    def _replace_incumbents(
        self,
        update: SubproblemUpdate,
        incumbents: Ints,
        offspring: Ints,
        tags: Ints,
        scene: Scene,
        rng: Generator,
    ) -> Ints:
        all_subproblems, is_global = np.arange(scene.size), tags >= scene.size
        mating_pools = (
            (offspring[~is_global], self._get_neighborhoods(scene)[tags[~is_global]]),
            (offspring[is_global], np.tile(all_subproblems, (int(is_global.sum()), 1))),
        )
        for solutions, subproblems in mating_pools:
            scores = update.compute_scores(solutions[:, None], subproblems)
            is_better = scores < update.compute_scores(incumbents, all_subproblems)[subproblems]
            # A random order, in which the subproblems that the offspring improves come first.
            order = (rng.random(subproblems.shape) - is_better).argsort(axis=1)
            selected = np.take_along_axis(subproblems, order[:, : self.replacements], axis=1)
            incumbents = update.replace_locally(incumbents, solutions, selected)
        return incumbents
