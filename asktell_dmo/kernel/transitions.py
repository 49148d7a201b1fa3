"""The kernel's state and its transitions.

Candidates flow in one direction::

    optimiser, response, detector --> queue --ask--> trial table --tell--> environment --> history

`tell`, `fail` and `cancel` only update the trial table. When `ask` finds the queue empty, it
refills the queue in four phases, and skips the remaining ones once it has candidates:

1. results: the environment processes the trial table's results, sorted by id;
2. response: it runs until it has proposed a population (without history: an initial sample);
3. detection: the detector starts a check, if one is due;
4. search: the optimiser generates offspring.

A change, announced or detected, appends the environment to the history and empties the queue.
Pending trials become stale: they may be told and are counted, but their results reach only the
model of a `ModelBasedOptimizer`. While that model is active, it replaces an optional response.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.change import Carry, make_next_scene, transform_history
from asktell_dmo.kernel.detection_state import DetectionState
from asktell_dmo.kernel.environment import EnvironmentState, WarmStart
from asktell_dmo.kernel.interfaces import Algorithm, Search
from asktell_dmo.kernel.known_constraints import KnownConstraints, KnownRegion
from asktell_dmo.kernel.model_interface import ModelBasedOptimizer, OptionalResponse, SearchStatus
from asktell_dmo.kernel.model_state import ModelState
from asktell_dmo.kernel.rng import make_generator
from asktell_dmo.kernel.trials.deduplication import hash_rows, is_first_occurrence
from asktell_dmo.kernel.trials.queue import Queue
from asktell_dmo.kernel.trials.results import ResultBatch
from asktell_dmo.kernel.trials.table import TrialTable
from asktell_dmo.values.batch import DETECTION, OFFSPRING, ORIGIN, PROBE, REPEAT, SUGGESTION, Batch
from asktell_dmo.values.domain import Domain
from asktell_dmo.values.errors import ModelError
from asktell_dmo.values.history import estimate_budget
from asktell_dmo.values.preference import Preference
from asktell_dmo.values.records import Floats, FrozenRecord
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.times import is_datetime

# Suggestions can postpone a refill indefinitely, so results are also processed beyond this count.
_MAX_BACKLOG = 1_000


@attrs.frozen(eq=False)
class KernelState(FrozenRecord):
    """The contents of a `State`. `rng_counter` counts the transitions that drew random numbers.

    All points are in search coordinates. `typed_domain` holds the caller's units, if they differ.
    """

    algorithm: Algorithm
    seed: int
    rng_counter: int
    environment: EnvironmentState
    detection: DetectionState
    trials: TrialTable
    queue: Queue
    suggestions: Queue
    model: ModelState
    preference: Preference
    typed_domain: Domain | None = None
    has_datetimes: bool = False

    @classmethod
    def create(cls, algorithm: Algorithm, seed: int, scene: Scene) -> KernelState:
        empty, environment = Queue.empty(scene), EnvironmentState.create(scene, WarmStart())
        trials, preference = TrialTable(), Preference.empty(scene.space.n_objectives)
        detection, model = DetectionState(0), ModelState()
        return cls(
            algorithm, seed, 0, environment, detection, trials, empty, empty, model, preference
        )

    @property
    def domain(self) -> Domain:
        """The space, bounds and linear constraints in the caller's units."""
        scene = self.environment.scene
        return self.typed_domain or Domain(scene.space, scene.lower, scene.upper, scene.linear)

    def replace_domain(self, domain: Domain, time: object) -> KernelState:
        """Record the caller's view of a new environment: its domain, and the type of its time."""
        typed_domain = domain if domain.space.types else None
        has_datetimes = self.has_datetimes or is_datetime(time)
        return attrs.evolve(self, typed_domain=typed_domain, has_datetimes=has_datetimes)

    def replace_trials(
        self, trials: TrialTable, queue: Queue | None = None, suggestions: Queue | None = None
    ) -> KernelState:
        """Replace the trial table and queues. `attrs.evolve` would slow down ``ask(1)``."""
        return KernelState(
            self.algorithm,
            self.seed,
            self.rng_counter,
            self.environment,
            self.detection,
            trials,
            self.queue if queue is None else queue,
            self.suggestions if suggestions is None else suggestions,
            self.model,
            self.preference,
            self.typed_domain,
            self.has_datetimes,
        )

    def ask(
        self, max_count: int | None, constraints: KnownConstraints | None = None
    ) -> tuple[KernelState, Batch]:
        """Assign ids to the next suggestions or, without any, to the next queued candidates."""
        state = self._finish_detection() if self.detection.is_active else self
        scene, has_suggestions = state.environment.scene, len(state.suggestions) > 0
        if not (has_suggestions or len(state.queue)):
            state = state._refill_queue(constraints)
        elif state.trials.result_count > _MAX_BACKLOG + 2 * scene.size:
            environment, trials, model = state._process_results(state.make_generator())
            state = state._advance_state(environment, state.detection, trials, state.queue, model)
        source = state.suggestions if has_suggestions else state.queue
        count = len(source) if max_count is None else min(max_count, len(source))
        if constraints is not None and count:
            region, environment = state._make_region(constraints), state.environment
            repaired = region.repair_queue(source[:count], environment.asked_points)
            state = attrs.evolve(
                state,
                environment=environment.mark_asked(repaired),
                rng_counter=state.rng_counter + 1,
            )
            source = repaired + source[count:]
        trials, batch = state.trials.assign_ids(source, count, scene)
        if has_suggestions:
            return state.replace_trials(trials, suggestions=source[count:]), batch
        return state.replace_trials(trials, source[count:]), batch

    def start_environment(
        self,
        scene: Scene,
        results: ResultBatch | None,
        carry: Carry | None = None,
        unchanged_choice: Floats | None = None,
    ) -> KernelState:
        """End the current environment with its last `results`, and start that of `scene`."""
        algorithm, rng = self.algorithm, self.make_generator()
        ending = self.environment.process_results(results, algorithm.optimizer, rng)
        warm_start, suggested_x = ending.append_to_history(algorithm, rng), self.suggestions.x
        if carry is not None:
            past, suggested_x = transform_history(
                warm_start.past, suggested_x, carry, self.domain.space
            )
            warm_start = WarmStart(past)  # The memos are in the old coordinates.
        trials, empty = self.trials.mark_stale(ending.scene), Queue.empty(scene)
        environment = EnvironmentState.create(scene, warm_start)
        model = self.model
        if isinstance(optimizer := algorithm.optimizer, ModelBasedOptimizer):
            model = self._update_model(optimizer, results)
            model = model.end_environment(self.trials.get_pending(), unchanged_choice, scene.space)
        state = self._advance_state(
            environment, DetectionState(trials.next_id), trials, empty, model
        )
        return state.replace_trials(trials, empty, empty).add_suggestions(scene.repair(suggested_x))

    def add_suggestions(self, x: Floats) -> KernelState:
        """Schedule the valid points `x` ahead of the queue."""
        if not len(x):
            return self
        queue, hashes, queued_hashes = self.queue, hash_rows(x), hash_rows(self.queue.x)
        is_duplicate, origins = np.isin(queued_hashes, hashes), queue.kinds & ORIGIN
        # A queued duplicate is dropped, unless a component expects its result under its tag.
        is_dropped = is_duplicate & (origins != PROBE) & (origins != DETECTION)
        never_asked = queued_hashes[is_dropped & (queue.kinds & REPEAT == 0)]
        is_new = self.environment.asked_points.is_new(hashes)
        is_new |= np.isin(hashes, never_asked) & is_first_occurrence(hashes)
        kinds = queue.kinds | np.uint8(REPEAT) * (is_duplicate & (origins == PROBE))
        suggestions = Queue.from_points(x, SUGGESTION | REPEAT * ~is_new)
        return attrs.evolve(
            self,
            environment=self.environment.mark_asked(suggestions),
            queue=attrs.evolve(queue, kinds=kinds)[~is_dropped],
            suggestions=self.suggestions + suggestions,
        )

    def preview_search(self) -> tuple[EnvironmentState, Search]:
        """Return the environment and its search as they would be with every result processed."""
        optimizer, rng = self.algorithm.optimizer, self.make_generator()
        environment = self.environment.process_results(self.trials.get_results(), optimizer, rng)
        return environment, environment.finalize_search(optimizer, rng)

    def predict_outputs(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the means and standard deviations of a model that has seen every result."""
        optimizer = self.algorithm.optimizer
        if not isinstance(optimizer, ModelBasedOptimizer):
            raise ModelError(
                f'{type(optimizer).__name__} has no model to predict with; use "tracker"'
            )
        memo = self._update_model(optimizer, self.trials.get_results()).memo
        return optimizer.predict_outputs(memo, x, self.environment.scene, self.make_generator())

    def mark_format_1(self) -> KernelState:
        """Return the state without what format 1 lacks, so that it searches as it did then."""
        environment = attrs.evolve(self.environment, evaluation_count=None)
        return attrs.evolve(self, environment=environment, model=ModelState())

    def _make_region(self, constraints: KnownConstraints) -> KnownRegion:
        environment, past = self.environment, self.environment.warm_start.past
        sources = (environment.search.population, self.trials.get_pending(), self.suggestions)
        seeds = np.vstack(
            [self.queue.x, *(source.x for source in (*sources, *past[-1:]) if source)]
        )
        rng = self.make_generator().spawn(1)[0]
        return KnownRegion(constraints, self.domain, environment.scene, seeds, rng)

    def _refill_queue(self, constraints: KnownConstraints | None) -> KernelState:
        """Run the four phases. The queue stays empty only while the response waits for results."""
        rng, detection, queue = self.make_generator(), self.detection, self.queue
        environment, trials, model = self._process_results(rng)
        if not environment.response.is_done:
            environment, queue = self._run_response(environment, trials, model, rng)
        if environment.response.is_done and not len(queue):
            environment, detection, queue = self._run_detection(environment, rng)
            if not len(queue):
                environment, queue, model = self._run_search(
                    environment, trials, model, constraints, rng
                )
        return self._advance_state(environment, detection, trials, queue, model)

    def _run_response(
        self, environment: EnvironmentState, trials: TrialTable, model: ModelState, rng: Generator
    ) -> tuple[EnvironmentState, Queue]:
        """Call the response, unless an active model replaces it."""
        optimizer = self._get_model_optimizer()
        if not (
            optimizer
            and self._can_skip_response()
            and optimizer.is_model_active(model.memo, self._make_status(trials), environment.scene)
        ):
            return environment.run_response(self.algorithm, trials.get_pending(), rng)
        environment = environment.skip_response()
        if self.model.observation_count and not environment.warm_start.past:
            return environment.sample_test_points(optimizer, rng)
        return environment, self.queue

    def _run_search(
        self,
        environment: EnvironmentState,
        trials: TrialTable,
        model: ModelState,
        constraints: KnownConstraints | None,
        rng: Generator,
    ) -> tuple[EnvironmentState, Queue, ModelState]:
        """Generate offspring, through the optimiser's model if it has one."""
        search, scene = environment.search, environment.scene
        if optimizer := self._get_model_optimizer():
            status = self._make_status(trials)
            is_active = optimizer.is_model_active(model.memo, status, scene)
            if is_active and constraints is not None:
                scene = self._make_region(constraints).make_scene()
            if is_active or len(search.population):
                offspring, memo = optimizer.generate_offspring(
                    search, model.memo, status, scene, rng
                )
                environment, queue = environment.enqueue_offspring(offspring, OFFSPRING, rng)
                return environment, queue, attrs.evolve(model, memo=memo)
        return *environment.generate_offspring(self.algorithm.optimizer, trials, rng), model

    def _get_model_optimizer(self) -> ModelBasedOptimizer | None:
        """Return the optimiser if it keeps a model, which an environment of format 1 does not.

        That search continues until the next announced change, so a version 1 journal replays.
        """
        optimizer, is_format_1 = self.algorithm.optimizer, self.environment.evaluation_count is None
        return optimizer if isinstance(optimizer, ModelBasedOptimizer) and not is_format_1 else None

    def _update_model(
        self, optimizer: ModelBasedOptimizer, results: ResultBatch | None
    ) -> ModelState:
        model, environment = self.model, self.environment
        if environment.evaluation_count is None:
            model = ModelState.from_history(environment, optimizer)
        return model.record_results(results, optimizer, environment.scene.space)

    def _make_status(self, trials: TrialTable) -> SearchStatus:
        past, pending = self.environment.warm_start.past, trials.get_pending()
        no_points = self.queue.x[:0]
        return SearchStatus(
            pending.x if pending else no_points,
            past[-1].x if past else no_points,
            estimate_budget(past),
            self.preference,
            self.model.unchanged_choice,
        )

    def _can_skip_response(self) -> bool:
        """Return whether a model may replace the response or, without history, the first sample."""
        environment, algorithm = self.environment, self.algorithm
        if environment.response.round_count:
            return False
        if environment.warm_start.past:
            return isinstance(algorithm.response, OptionalResponse)
        result_count = self.trials.evaluations + self.model.observation_count
        return result_count >= algorithm.optimizer.first_sample(environment.scene)

    def _process_results(self, rng: Generator) -> tuple[EnvironmentState, TrialTable, ModelState]:
        if self.detection.is_active:
            return self.environment, self.trials, self.model
        results, optimizer = self.trials.get_results(), self.algorithm.optimizer
        environment = self.environment.process_results(results, optimizer, rng)
        model_optimizer = self._get_model_optimizer()
        model = self._update_model(model_optimizer, results) if model_optimizer else self.model
        return environment, self.trials.clear_results(), model

    def _run_detection(
        self, environment: EnvironmentState, rng: Generator
    ) -> tuple[EnvironmentState, DetectionState, Queue]:
        """Time out the active check, or start one that is due."""
        detector, detection, next_id = self.algorithm.detector, self.detection, self.trials.next_id
        if detection.is_active:
            return environment, attrs.evolve(detection, timed_out=True), self.queue
        if detector is None or not detection.is_due(next_id, environment.scene):
            return environment, detection, self.queue
        # The older population is preferred: the latest results may already follow a change.
        baseline = self.environment.search.population or environment.search.population
        if not len(baseline):
            return environment, detection, self.queue
        detection, queue = detection.start_check(
            detector, baseline, next_id, environment.scene, rng
        )
        return environment.mark_asked(queue), detection, queue

    def _finish_detection(self) -> KernelState:
        """Decide the active check if it can finish, and start an environment after a change."""
        detector, scene, trials = self.algorithm.detector, self.environment.scene, self.trials
        if detector is None or not self.detection.can_finish(trials, self.queue):
            return self
        verdict = self.detection.compute_verdict(detector, trials, scene)
        if not verdict.changed:
            return attrs.evolve(self, detection=DetectionState(trials.next_id, verdict.memo))
        results = trials.get_results()
        earlier_results = results and results[results.batch.ids < self.detection.first_id]
        next_scene = make_next_scene(scene, self.domain, scene.context)
        state = self.start_environment(next_scene, earlier_results or None)
        return state.mark_format_1() if self.environment.evaluation_count is None else state

    def make_generator(self) -> Generator:
        return make_generator(self.seed, self.rng_counter)

    def _advance_state(
        self,
        environment: EnvironmentState,
        detection: DetectionState,
        trials: TrialTable,
        queue: Queue,
        model: ModelState,
    ) -> KernelState:
        """Return the state after a transition that used this state's generator."""
        return KernelState(
            self.algorithm,
            self.seed,
            self.rng_counter + 1,
            environment,
            detection,
            trials,
            queue,
            self.suggestions,
            model,
            self.preference,
            self.typed_domain,
            self.has_datetimes,
        )
