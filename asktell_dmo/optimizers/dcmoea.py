"""The optimiser of a dCMOEA-like method.

Q. Chen, J. Ding, S. Yang and T. Chai, "A novel evolutionary algorithm for dynamic constrained
multiobjective optimization problems", IEEE Transactions on Evolutionary Computation 24(4), 2020.

The outline is the paper's, and the details are a reconstruction.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import Search
from asktell_dmo.numerics.dominance import select_by_rank_and_crowding
from asktell_dmo.optimizers.c_nsga2 import compute_penalized_objectives, select_with_penalty
from asktell_dmo.optimizers.nsga2 import NSGA2
from asktell_dmo.values.population import Population
from asktell_dmo.values.scene import Scene


@attrs.frozen
class DCMOEA(NSGA2):
    """NSGA-II that reserves half the population for feasible solutions. It has no settings.

    The remaining survivors are selected on the penalised objectives of `CNSGA2`.
    """

    def select(self, search: Search, results: Population, scene: Scene, rng: Generator) -> Search:
        solutions, space = search.population + results, scene.space
        feasible = np.flatnonzero(space.feasible(solutions))
        elites = feasible[select_by_rank_and_crowding(solutions.f[feasible], None, scene.size // 2)]
        others = np.setdiff1d(np.arange(len(solutions)), elites)
        penalized_f = compute_penalized_objectives(solutions, space)[others]
        others = others[select_by_rank_and_crowding(penalized_f, None, scene.size - len(elites))]
        # Tournament selection compares indices, so sort the survivors by penalised objectives.
        survivors = solutions[np.concatenate([elites, others])]
        return Search(select_with_penalty(survivors, scene.size, space))
