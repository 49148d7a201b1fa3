"""MOEA/D.

Q. Zhang and H. Li, "MOEA/D: a multiobjective evolutionary algorithm based on decomposition",
IEEE Transactions on Evolutionary Computation 11(6), 2007.

Departures: replacement is generational, so the order of results does not matter. Objectives are
normalised. Tchebycheff distances are divided by the weights, which distributes solutions uniformly
with three or more objectives. With constraints, the lower violation is preferred.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import Offspring, Optimizer, Search
from asktell_dmo.numerics.decomposition import SubproblemUpdate
from asktell_dmo.numerics.variation import apply_polynomial_mutation_in_place, sample_sbx_steps
from asktell_dmo.numerics.weights import find_neighborhoods
from asktell_dmo.values.memo import MemoRecord, memo_field
from asktell_dmo.values.population import UNTAGGED, Population
from asktell_dmo.values.records import Floats, Ints
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import require_integer


@attrs.frozen(eq=False)
class MOEADState(MemoRecord):
    """Half the ideal point of this environment, as `SubproblemUpdate` computes it."""

    half_ideal: Floats | None = memo_field("ideal", default=None)


@attrs.frozen
class MOEAD(Optimizer):
    """MOEA/D with SBX. Solution i of the population is the incumbent of subproblem i.

    Parameters
    ----------
    neighbors : int, default 20
        The neighbourhood size T, at least 2.

    Raises
    ------
    ArgumentError
        If `neighbors` is out of range.
    """

    neighbors: int = attrs.field(default=20, validator=require_integer(2))

    def prepare(self, scene: Scene) -> None:
        self._get_neighborhoods(scene)  # Fills the cache before the first generation.

    def breed(self, search: Search, scene: Scene, rng: Generator) -> Offspring:
        size, neighborhoods, x = scene.size, self._get_neighborhoods(scene), search.population.x
        # Neighbours often share an incumbent, so duplicates are common and need many spares.
        subproblems = np.concatenate([np.arange(size), rng.integers(size, size=size // 2 + 4)])
        first, second = sample_distinct_pairs(neighborhoods.shape[1], len(subproblems), rng)
        offspring = x.take(neighborhoods[subproblems, first], 0)
        mates = x.take(neighborhoods[subproblems, second], 0)
        offspring += sample_sbx_steps(offspring, mates, rng)
        apply_polynomial_mutation_in_place(offspring, scene.lower, scene.upper, rng)
        return Offspring(offspring, size, tags=subproblems)

    def select(self, search: Search, results: Population, scene: Scene, rng: Generator) -> Search:
        solutions, parent_count = search.population + results, len(search.population)
        violation = scene.space.violation(solutions) if scene.space.constraints else None
        half_ideal = MOEADState.from_memo(search.memo).half_ideal
        update = SubproblemUpdate.from_objectives(
            solutions.f, violation, scene.size, parent_count, half_ideal
        )
        incumbents = np.arange(scene.size) if parent_count else np.zeros(scene.size, dtype=np.int64)
        (tagged,) = (results.tags != UNTAGGED).nonzero()
        if len(tagged) < len(results):  # Samples and proposals belong to no subproblem.
            untagged = np.flatnonzero(results.tags == UNTAGGED)
            incumbents = update.replace_globally(incumbents, parent_count + untagged)
        if len(tagged):
            incumbents = self._replace_incumbents(
                update, incumbents, parent_count + tagged, results.tags[tagged], scene, rng
            )
        return Search(solutions[incumbents], MOEADState(update.half_ideal).to_memo())

    def _get_neighborhoods(self, scene: Scene) -> Ints:
        return find_neighborhoods(scene.size, scene.space.n_objectives, self.neighbors)

    def _replace_incumbents(
        self,
        update: SubproblemUpdate,
        incumbents: Ints,
        offspring: Ints,
        tags: Ints,
        scene: Scene,
        rng: Generator,
    ) -> Ints:
        """Return the incumbents after each offspring has competed in its own neighbourhood."""
        subproblems = self._get_neighborhoods(scene).take(tags, 0)
        return update.replace_locally(incumbents, offspring, subproblems)


def sample_distinct_pairs(stop: int, count: int, rng: Generator) -> tuple[Ints, Ints]:
    """Sample `count` pairs of distinct indices from ``range(stop)``."""
    first = rng.integers(stop, size=count)
    return first, (first + rng.integers(1, stop, size=count)) % stop
