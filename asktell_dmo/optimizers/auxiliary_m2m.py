"""The optimiser of DMOEA/CP: MOEA/D-M2M with an auxiliary population.

Z. Guo and J. Wei, "Composite predictive evolutionary algorithm for dynamic constrained
multi-objective problems", Control Theory & Applications 42(2), 2025.

This is a reconstruction. The paper specifies the base optimiser, the size and purpose of the
auxiliary population, and that the two populations exchange solutions. In our reading, both select
from all offspring, and the auxiliary one evolves as in NSGA-II. The boundary archive is our
addition: a converged population is entirely feasible, so it does not locate the boundary.
"""

from typing import ClassVar

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import Offspring, Search
from asktell_dmo.numerics.dominance import select_by_rank_and_crowding
from asktell_dmo.optimizers.m2m import M2M
from asktell_dmo.optimizers.nsga2 import breed_by_tournament
from asktell_dmo.values.population import Population
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import require_number


@attrs.frozen(kw_only=True)
class AuxiliaryM2M(M2M):
    """`M2M` with an unconstrained population and an archive of least-violating solutions.

    It publishes them as ``"auxiliary"`` and ``"boundary"``.

    Parameters
    ----------
    groups, horizon, local_mating
        As in `M2M`.
    auxiliary : float, default 0.2
        The size of the unconstrained population, as a fraction of the population size.
    boundary : float, default 0.5
        The size of the archive of infeasible solutions, as a fraction of the population size.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    publishes: ClassVar[tuple[str, ...]] = ("auxiliary", "boundary")

    auxiliary: float = attrs.field(default=0.2, validator=require_number(0, 1))
    boundary: float = attrs.field(default=0.5, validator=require_number(0, 1))

    def select(self, search: Search, results: Population, scene: Scene, rng: Generator) -> Search:
        space, empty = scene.space, Population.empty(scene.space)
        unconstrained = search.published.get("auxiliary", empty) + results
        auxiliary_size = max(round(self.auxiliary * scene.size), 1)
        survivors = select_by_rank_and_crowding(unconstrained.f, None, auxiliary_size)
        infeasible = search.published.get("boundary", empty) + results[~space.feasible(results)]
        by_violation = space.violation(infeasible).argsort(kind="stable")
        published = {
            "auxiliary": unconstrained[survivors],
            "boundary": infeasible[by_violation[: round(self.boundary * scene.size)]],
        }
        return attrs.evolve(super().select(search, results, scene, rng), published=published)

    def breed(self, search: Search, scene: Scene, rng: Generator) -> Offspring:
        main, parents = super().breed(search, scene, rng), search.published["auxiliary"].x
        auxiliary_x = breed_by_tournament(parents, len(parents), scene, rng).x[: len(parents)]
        x = np.vstack([auxiliary_x, main.x])
        return attrs.evolve(main, x=x, count=main.count + len(auxiliary_x))
