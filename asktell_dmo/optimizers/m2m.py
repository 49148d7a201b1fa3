"""MOEA/D-M2M.

H.-L. Liu, F. Gu and Q. Zhang, "Decomposition of a multiobjective optimization problem into a number
of simple multiobjective subproblems", IEEE Transactions on Evolutionary Computation 18(3), 2014.

Departures: angles are measured from the ideal point, on normalised objectives; subpopulations are
truncated by constrained dominance; the step size schedule restarts at each change. Most mates come
from the entire population, as in PlatEMO, which converges better here.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import Offspring, Optimizer, Search
from asktell_dmo.numerics.dominance import (
    is_nondominated,
    normalize_objectives,
    select_by_rank_and_crowding,
)
from asktell_dmo.numerics.variation import repair_bounce_back
from asktell_dmo.optimizers._common import (
    GenerationCounter,
    count_spares,
    generate_reference_vectors,
)
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats, Ints
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import require_integer, require_number

_MAX_PROGRESS = 0.9  # At 1, every step would be 0.
_MIN_SPAN = 1e-12


@attrs.frozen(kw_only=True)
class M2M(Optimizer):
    """MOEA/D-M2M, which keeps an equal subpopulation in each subregion of objective space.

    Parameters
    ----------
    groups : int, default 10
        The number of subregions. It is reduced until each has at least two solutions.
    horizon : int, default 15
        The number of generations over which the step size decreases after a change.
    local_mating : float, default 0.3
        The probability that a mate comes from the parent's subpopulation.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    groups: int = attrs.field(default=10, validator=require_integer(1))
    horizon: int = attrs.field(default=15, validator=require_integer(1))
    local_mating: float = attrs.field(default=0.3, validator=require_number(0, 1))

    def select(self, search: Search, results: Population, scene: Scene, rng: Generator) -> Search:
        solutions = search.population + results
        solutions = solutions[np.unique(solutions.ids, return_index=True)[1]]  # Unique, by id.
        violation, sizes = scene.space.violation(solutions), np.diff(self._compute_offsets(scene))
        vectors = generate_reference_vectors(len(sizes), scene.space.n_objectives)
        labels = (_normalize_by_front(solutions.f, violation) @ vectors.T).argmax(axis=1)
        survivors = []
        for group, size in enumerate(sizes):
            members = np.flatnonzero(labels == group)
            if len(members) > size:
                best = select_by_rank_and_crowding(solutions.f[members], violation[members], size)
                members = members[best]
            # An underfull subpopulation is padded with random solutions.
            survivors += [members, rng.integers(len(solutions), size=size - len(members))]
        return Search(solutions[np.concatenate(survivors)], search.memo)

    def breed(self, search: Search, scene: Scene, rng: Generator) -> Offspring:
        offsets, x = self._compute_offsets(scene), search.population.x
        spares = rng.integers(len(x), size=count_spares(len(x)))
        parents = np.concatenate([np.arange(len(x)), spares])
        groups = offsets.searchsorted(parents, side="right") - 1
        starts, sizes = offsets[groups], np.diff(offsets)[groups]
        mates = starts + (parents - starts + rng.integers(1, sizes)) % sizes
        is_global = rng.random(len(parents)) >= self.local_mating
        mates[is_global] = rng.integers(len(x), size=np.count_nonzero(is_global))
        counter = GenerationCounter.from_memo(search.memo)
        progress = min(counter.generation_count / self.horizon, _MAX_PROGRESS)
        offspring = _apply_variation(x[parents], x[mates], progress, scene, rng)
        return Offspring(offspring, scene.size, memo=counter.increment_generation().to_memo())

    def _compute_offsets(self, scene: Scene) -> Ints:
        """Return the start index of each subpopulation, followed by the population size."""
        group_count = min(self.groups, scene.size // 2)
        return np.arange(group_count + 1) * scene.size // group_count


def _normalize_by_front(f: Floats, violation: Floats) -> Floats:
    """Scale objectives so that the feasible front spans [0, 1]; if it is constant, `f` does."""
    f = normalize_objectives(f)
    feasible_f = f[violation == 0] if violation.min() == 0 else f
    front = feasible_f[is_nondominated(feasible_f)]
    ideal = front.min(axis=0)
    span = front.max(axis=0) - ideal
    return (f - ideal) / np.where(span > _MIN_SPAN, span, 1.0)


def _apply_variation(
    parents: Floats, mates: Floats, progress: float, scene: Scene, rng: Generator
) -> Floats:
    """Apply M2M's line crossover and mutation.

    Both use the heavy-tailed step ``u1 (1 - u2 ** -((1 - progress) ** 0.7))``, with u1 uniform on
    [-1, 1] and u2 on (0, 1].
    """
    exponent = (1 - progress) ** 0.7

    def sample_steps(count: int) -> Floats:
        # The lower limit on u2 keeps a step finite with the widest bounds.
        return rng.uniform(-1, 1, count) * (1 - rng.uniform(1e-6, 1, count) ** -exponent)

    x = parents + sample_steps(len(parents))[:, None] * (parents - mates)
    rows, columns = (rng.random(x.shape) < 1 / x.shape[1]).nonzero()
    x[rows, columns] += 0.25 * sample_steps(len(rows)) * (scene.upper - scene.lower)[columns]
    return repair_bounce_back(x, parents, scene.lower, scene.upper, 0.5 * rng.random(x.shape))
