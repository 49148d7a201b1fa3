"""NSGA-II with an adaptive penalty function.

Y. G. Woldesenbet, G. G. Yen and B. G. Tessema, "Constraint handling in multiobjective evolutionary
optimization", IEEE Transactions on Evolutionary Computation 13(3), 2009.

Infeasible solutions can survive, so the result is `State.front`, which replaces the paper's
archive.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import Search
from asktell_dmo.numerics.dominance import normalize_objectives, select_by_rank_and_crowding
from asktell_dmo.optimizers.nsga2 import NSGA2
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.space import Space


@attrs.frozen
class CNSGA2(NSGA2):
    """NSGA-II that selects by Pareto dominance on penalised objectives. It has no settings."""

    def select(self, search: Search, results: Population, scene: Scene, rng: Generator) -> Search:
        return Search(select_with_penalty(search.population + results, scene.size, scene.space))


def select_with_penalty(solutions: Population, count: int, space: Space) -> Population:
    """Return the best `count` solutions by rank and crowding on the penalised objectives."""
    penalized_f = compute_penalized_objectives(solutions, space)
    return solutions[select_by_rank_and_crowding(penalized_f, None, count)]


def compute_penalized_objectives(solutions: Population, space: Space) -> Floats:
    """Return the paper's distance plus penalty, ``sqrt(f^2 + v^2) + (1 - r) v + r f``.

    f is the normalised objective, v the mean normalised violation and r the feasible fraction.
    The last term applies to infeasible solutions only. If r is 0, the result is v.
    """
    f, is_feasible = normalize_objectives(solutions.f), space.feasible(solutions)[:, None]
    if is_feasible.all():
        return f
    violations = space.compute_constraint_violations(solutions.g, solutions.h)
    maxima = violations.max(axis=0)
    v = (violations / np.where(maxima > 0, maxima, 1.0)).mean(axis=1, keepdims=True)
    if not (feasible_fraction := is_feasible.mean()):
        return np.repeat(v, f.shape[1], axis=1)
    return np.hypot(f, v) + (1 - feasible_fraction) * v + feasible_fraction * f * ~is_feasible
