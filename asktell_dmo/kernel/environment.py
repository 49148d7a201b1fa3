"""The state of one environment: it processes results, generates candidates and enters history."""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.archive import Archive
from asktell_dmo.kernel.interfaces import EMPTY_MEMO, Algorithm, Offspring, Optimizer, Search
from asktell_dmo.kernel.response_state import ResponseState, call_response
from asktell_dmo.kernel.trials.deduplication import (
    HashIndex,
    hash_rows,
    is_first_occurrence,
    select_new_points,
)
from asktell_dmo.kernel.trials.queue import Queue
from asktell_dmo.kernel.trials.results import ResultBatch
from asktell_dmo.kernel.trials.table import TrialTable
from asktell_dmo.numerics.variation import sample_latin_hypercube
from asktell_dmo.values.batch import DETECTION, OFFSPRING, ORIGIN, PROBE, REPEAT, SAMPLE, Batch
from asktell_dmo.values.history import Environment
from asktell_dmo.values.memo import Memo
from asktell_dmo.values.population import UNTAGGED, Population
from asktell_dmo.values.records import Floats, FrozenRecord, all_true
from asktell_dmo.values.scene import Scene

_PERTURBATION_STD = 0.02  # As a fraction of each variable's range.
_MAX_CATEGORY_MUTATION_RATE = 0.1
_TEST_SAMPLE_DIVISOR = 3


@attrs.frozen(eq=False)
class WarmStart(FrozenRecord):
    """What an environment receives from its predecessors: the history and the components' memos."""

    past: tuple[Environment, ...] = ()
    response_memo: Memo = EMPTY_MEMO
    optimizer_memo: Memo = EMPTY_MEMO


@attrs.frozen(eq=False)
class EnvironmentState(FrozenRecord):
    """The current environment. Only `warm_start` holds values from other environments.

    `sample` holds the earliest results, and `asked_points` the hashes of the generated candidates.
    `evaluation_count` counts the processed results; it is None if unknown, as in format 1.
    """

    scene: Scene
    warm_start: WarmStart
    response: ResponseState
    search: Search
    archive: Archive
    sample: Population
    asked_points: HashIndex
    evaluation_count: int | None

    @classmethod
    def create(cls, scene: Scene, warm_start: WarmStart) -> EnvironmentState:
        empty = Population.empty(scene.space)
        response = ResponseState(warm_start.response_memo, empty)
        search = Search(empty, warm_start.optimizer_memo)
        return cls(scene, warm_start, response, search, Archive(empty), empty, HashIndex(), 0)

    def process_results(
        self, results: ResultBatch | None, optimizer: Optimizer, rng: Generator
    ) -> EnvironmentState:
        """Route results to the archive, and to the response or the optimiser."""
        if results is None:
            return self
        scene, response = self.scene, self.response
        complete = results.drop_incomplete()
        solutions = optimizer_solutions = complete.to_population(scene)
        if not all_true(results.batch.kinds == OFFSPRING):
            origins = complete.batch.kinds & ORIGIN
            is_withheld = origins == DETECTION
            if not response.is_done:
                is_withheld |= origins == PROBE
                response = response.add_results(results[results.batch.has_origin("probe")], scene)
            tags = np.where(origins == OFFSPRING, solutions.tags, UNTAGGED)
            optimizer_solutions = attrs.evolve(solutions, tags=tags)[~is_withheld]
        sample_deficit = scene.size - len(self.sample)
        return EnvironmentState(
            scene,
            self.warm_start,
            response,
            self._select_survivors(optimizer_solutions, optimizer, rng),
            self.archive.add_results(solutions, scene) if len(solutions) else self.archive,
            self.sample + solutions[:sample_deficit] if sample_deficit else self.sample,
            self.asked_points,
            None if self.evaluation_count is None else self.evaluation_count + len(results),
        )

    def run_response(
        self, algorithm: Algorithm, pending: Batch | None, rng: Generator
    ) -> tuple[EnvironmentState, Queue]:
        """Call the response until it returns candidates, is done, or must wait for results.

        Without history there is nothing to respond to, and the initial sample is returned.
        """
        state, queue, past = self, Queue.empty(self.scene), self.warm_start.past
        if not past:
            return self.skip_response()._sample_initial_points(algorithm.optimizer, rng)
        while not (len(queue) or state.response.is_done or state.response.must_wait(pending)):
            response, queue, reused = call_response(
                algorithm.response, state.response, past, state.asked_points, self.scene, rng
            )
            search = state._select_survivors(_clear_tags(reused), algorithm.optimizer, rng)
            state = attrs.evolve(state, response=response, search=search).mark_asked(queue)
        return state, queue

    def skip_response(self) -> EnvironmentState:
        return attrs.evolve(self, response=attrs.evolve(self.response, is_done=True))

    def sample_test_points(
        self, optimizer: Optimizer, rng: Generator
    ) -> tuple[EnvironmentState, Queue]:
        """Return a reduced initial sample, which shows a model whether its past data are stale."""
        count = optimizer.first_sample(self.scene) // _TEST_SAMPLE_DIVISOR - len(self.sample)
        return self._sample_points(count, rng) if count > 0 else (self, Queue.empty(self.scene))

    def mark_asked(self, queue: Queue) -> EnvironmentState:
        """Exclude the points of `queue` from later generations."""
        return attrs.evolve(self, asked_points=self.asked_points.add_hashes(hash_rows(queue.x)))

    def generate_offspring(
        self, optimizer: Optimizer, trials: TrialTable, rng: Generator
    ) -> tuple[EnvironmentState, Queue]:
        """Return a generation of at least one candidate."""
        scene = self.scene
        if len(self.search.population):
            offspring = optimizer.breed(self.search, scene, rng)
            if scene.space.encoded_types:
                offspring = attrs.evolve(offspring, x=_mutate_categories(offspring.x, scene, rng))
            return self.enqueue_offspring(offspring, OFFSPRING, rng)
        if not (self.warm_start.past and (pending := trials.get_pending())):
            return self._sample_initial_points(optimizer, rng)
        # The response's candidates are still pending, and are a better prior than a uniform one.
        centers = rng.choice(pending.x, optimizer.first_sample(scene))
        x = rng.normal(centers, _PERTURBATION_STD * (scene.upper - scene.lower))
        return self.enqueue_offspring(Offspring(x, len(x)), SAMPLE, rng)

    def finalize_search(self, optimizer: Optimizer, rng: Generator) -> Search:
        """Return the search as it would end now, with the probe results if the response is not
        done or has produced no population."""
        if self.response.is_done and len(self.search.population):
            return self.search
        probed = _clear_tags(self.response.get_complete_results())
        return self._select_survivors(probed, optimizer, rng)

    def append_to_history(self, algorithm: Algorithm, rng: Generator) -> WarmStart:
        """Return the next environment's warm start. It is unchanged if no result succeeded."""
        scene, past = self.scene, self.warm_start.past
        search = self.finalize_search(algorithm.optimizer, rng)
        population = search.population
        if not len(population):
            return self.warm_start
        padding = np.empty((0, scene.space.n_variables))
        if len(self.sample) < scene.size:
            population = population[is_first_occurrence(hash_rows(population.x))]
            previous_x = past[-1].x if past else scene.uniform(scene.size, rng)
            is_new = HashIndex().add_hashes(hash_rows(population.x)).is_new(hash_rows(previous_x))
            padding = previous_x[is_new][: max(scene.size - len(population), 0)].copy()
        environment = Environment(
            index=scene.index,
            time=scene.time,
            context=scene.context,
            lower=scene.lower,
            upper=scene.upper,
            population=population,
            sample=self.sample,
            inherited=padding,
            published=dict(search.published),
            evaluation_count=self.evaluation_count or 0,
        )
        return WarmStart(
            (*past, environment)[-algorithm.depth :],
            self.response.memo,
            algorithm.optimizer.remember(search, scene),
        )

    def _select_survivors(
        self, solutions: Population, optimizer: Optimizer, rng: Generator
    ) -> Search:
        if not len(solutions):
            return self.search
        return optimizer.select(self.search, solutions, self.scene, rng)

    def _sample_initial_points(
        self, optimizer: Optimizer, rng: Generator
    ) -> tuple[EnvironmentState, Queue]:
        return self._sample_points(optimizer.first_sample(self.scene), rng)

    def _sample_points(self, count: int, rng: Generator) -> tuple[EnvironmentState, Queue]:
        samples = sample_latin_hypercube(count, self.scene.space.n_variables, rng)
        x = self.scene.scale_unit_samples(samples)
        return self.enqueue_offspring(Offspring(x, count), SAMPLE, rng)

    def enqueue_offspring(
        self, offspring: Offspring, kind: int, rng: Generator
    ) -> tuple[EnvironmentState, Queue]:
        scene, search = self.scene, self.search
        x, indices, asked_points = select_new_points(
            offspring.x, offspring.count, self.asked_points, scene, rng
        )
        if not len(indices):  # Every point of the space has been asked.
            x = scene.repair(offspring.x[: offspring.count])
            (indices,) = is_first_occurrence(hash_rows(x)).nonzero()
            x, kind = x[indices], kind | REPEAT
        if offspring.memo is not None:
            search = attrs.evolve(search, memo=offspring.memo)
        # This runs in every generation, and the constructor is faster than attrs.evolve.
        state = EnvironmentState(
            scene,
            self.warm_start,
            self.response,
            search,
            self.archive,
            self.sample,
            asked_points,
            self.evaluation_count,
        )
        tags = None if offspring.tags is None else offspring.tags[indices]
        return state, Queue.from_points(x, kind, tags)


def _mutate_categories(x: Floats, scene: Scene, rng: Generator) -> Floats:
    """Resample some labels and on/off switches, which a small continuous step never changes."""
    space = scene.space
    owners = space.transform.owners
    rate = min(1 / len(space.encoded_types), _MAX_CATEGORY_MUTATION_RATE)
    is_mutated = (rng.random((len(x), len(space.encoded_types))) < rate)[:, owners]
    samples = rng.uniform(scene.lower, scene.upper, x.shape)
    return np.where(is_mutated & space.integer_mask & (space.width == 1), samples, x)


def _clear_tags(solutions: Population) -> Population:
    return attrs.evolve(solutions, tags=np.full(len(solutions), UNTAGGED))
