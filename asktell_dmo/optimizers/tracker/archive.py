"""The solutions that the tracker retains in an environment, and the training set among them."""

from functools import cached_property

import attrs
import numpy as np

from asktell_dmo.optimizers.tracker.ranking import Ranking
from asktell_dmo.optimizers.tracker.state import ArchiveState
from asktell_dmo.surrogates.training_data import TrainingData
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats, Ints
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.space import Space

COORDINATE_SEARCH_TAG = 100
_MIN_TRAINING_SIZE = 250
_MAX_TRAINING_SIZE = 400
_OBSERVATIONS_PER_VARIABLE = 8
# The largest fractions of the training set that are reserved for the front and for niche elites.
_FRONT_TRAINING_FRACTION = 0.2
_ELITE_TRAINING_FRACTION = 0.25
_MAX_FRONT_DISTANCE = 30
_MAX_FRONT_PARENTS = 300
_RETAINED_POPULATIONS = 3
_MIN_RETAINED_FRONT_SIZE = 60
_POPULATION_PER_ELITE = 10


def get_training_size(space: Space) -> int:
    """Return the maximum number of observations in a fit, whose time is cubic in that number."""
    if space.noisy or space.n_objectives > 2:
        return _MAX_TRAINING_SIZE
    size = _OBSERVATIONS_PER_VARIABLE * space.n_variables
    return min(max(size, _MIN_TRAINING_SIZE), _MAX_TRAINING_SIZE)


@attrs.frozen(eq=False)
class SolutionArchive:
    """Solutions in the order in which their results arrived.

    `solutions` has the outputs by which they are ranked, which are estimates in a noisy space.
    `observed_outputs`, of shape (n_solutions, n_outputs), has the measured `f`, `g` and `h`.
    """

    solutions: Population
    observed_outputs: Floats
    scene: Scene

    @classmethod
    def from_state(cls, state: ArchiveState | None, scene: Scene) -> SolutionArchive:
        """Return the stored archive, or an empty one if `state` is None."""
        if state is None:
            empty = Population.empty(scene.space)
            return cls(empty, empty.outputs, scene)
        solutions = Population(state.ids, state.x, state.f, state.g, state.h, state.tags)
        observed = solutions.outputs if state.observed_outputs is None else state.observed_outputs
        return cls(solutions, observed, scene)

    def truncate_to_state(self) -> ArchiveState:
        """Return what is stored: a subset of the front, the niche elites and the latest results."""
        front_size = max(_RETAINED_POPULATIONS * self.scene.size, _MIN_RETAINED_FRONT_SIZE)
        front = self.ranking.select_front_subset(front_size)
        indices = np.unique(np.concatenate([front, self.ranking.niche_elites, self._find_latest()]))
        kept = self.solutions[indices]
        observed = self.observed_outputs[indices] if self.scene.space.noisy else None
        return ArchiveState(kept.ids, kept.x, kept.f, kept.g, kept.h, kept.tags, observed)

    def add_results(self, results: Population) -> SolutionArchive:
        """Return the archive with `results` appended."""
        observed = np.vstack([self.observed_outputs, results.outputs])
        return SolutionArchive(self.solutions + results, observed, self.scene)

    def replace_outputs(self, estimates: Floats) -> SolutionArchive:
        """Return the archive ranked by `estimates`. The observed outputs stay as they are."""
        return attrs.evolve(self, solutions=self.solutions.with_outputs(estimates))

    @cached_property
    def ranking(self) -> Ranking:
        """The front and the niche elites of `solutions`."""
        return Ranking.from_population(self.solutions, self.scene)

    @cached_property
    def normalized_x(self) -> Floats:
        """The solutions' coordinates in the unit box."""
        return self.scene.space.to_unit(self.solutions.x)

    @cached_property
    def parent_indices(self) -> Ints:
        """The mating pool: a well-spread subset of the front, then the niche elites."""
        front = self.ranking.select_front_subset(min(self.scene.size, _MAX_FRONT_PARENTS))
        return np.concatenate([front, self.ranking.niche_elites])

    def select_population(self) -> Population:
        """Return a subset of the front, with niche elites so that the history covers its gaps."""
        ranking, size = self.ranking, self.scene.size
        elite_count = max(size // _POPULATION_PER_ELITE, size - len(ranking.front_indices))
        elites = ranking.niche_elites[:elite_count]
        front = ranking.select_front_subset(size - len(elites))
        return self.solutions[np.concatenate([front, elites])]

    def select_training_data(self) -> TrainingData:
        """Return the latest results, and solutions that cover the entire front."""
        ranking, size = self.ranking, get_training_size(self.scene.space)
        front = ranking.select_front_subset(int(size * _FRONT_TRAINING_FRACTION))
        elites = ranking.niche_elites[: int(size * _ELITE_TRAINING_FRACTION)]
        covering = np.concatenate([front, elites])
        latest = np.setdiff1d(self._find_latest(), covering)[len(covering) - size :]
        indices = np.concatenate([latest, covering])
        epsilons = ranking.compute_additive_epsilon(ranking.normalized_f[indices])
        return TrainingData.from_current(
            self.normalized_x[indices],
            self.observed_outputs[indices],
            np.clip(epsilons, 0, _MAX_FRONT_DISTANCE),
        )

    def _find_latest(self) -> Ints:
        # The coordinate search's samples lie far from the front, and would displace useful ones.
        indices = np.flatnonzero(self.solutions.tags != COORDINATE_SEARCH_TAG)
        return indices[-get_training_size(self.scene.space) :]
