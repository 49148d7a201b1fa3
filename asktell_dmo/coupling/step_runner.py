"""The phases of a control step: apply the change, search, choose, and record the result."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from asktell_dmo.coupling.conflicts import Conflict, Region, find_conflict, select_least_violating
from asktell_dmo.coupling.controller_memory import ControllerMemory
from asktell_dmo.coupling.deadline_asker import DeadlineAsker
from asktell_dmo.coupling.driver import DEFAULT_FAILURE_LIMIT, show_progress_bar
from asktell_dmo.coupling.loop import BLOCKED_MESSAGE, EvaluationLoop
from asktell_dmo.coupling.progress import ProgressTracker, StopCriterion
from asktell_dmo.coupling.scheduler import Scheduler
from asktell_dmo.coupling.state_store import StateStore, choose_point
from asktell_dmo.coupling.step import Step, StopReason
from asktell_dmo.kernel.state import State
from asktell_dmo.storage.operations import JsonObject, SetMetadata, SetPreference
from asktell_dmo.values.errors import ArgumentError, OutageError
from asktell_dmo.values.population import Point
from asktell_dmo.values.records import Floats

# A busy thread releases the GIL only every 5 ms, and may reacquire it several times.
_WAKE_UP_SECONDS = 0.02
_MAX_RESERVED_FRACTION = 0.5
_REGION_ARGUMENTS = ("lower", "upper", "linear")

_logger = logging.getLogger("asktell_dmo.coupling.controller")
_logger.addHandler(logging.NullHandler())  # Its warnings repeat what a step returns.


class StepRunner:
    """The mutable part of a `Controller`. Only one thread at a time may use it."""

    def __init__(
        self,
        store: StateStore,
        scheduler: Scheduler,
        priorities: Mapping[str, float],
        progress: bool | Callable[[State], object],
    ) -> None:
        self.store, self.scheduler = store, scheduler
        metadata = store.journal.metadata if store.journal else {}
        self.memory = ControllerMemory.from_metadata(metadata, store.state)
        self.tracker: ProgressTracker | None = None
        self._priorities, self._progress = priorities, progress
        self._asker = DeadlineAsker(store)
        self._conflict: Conflict | None = None
        self._cut_bounds: dict[str, tuple[float, float]] = {}
        self._totals: dict[str, Any] = {}
        self._choice_durations: deque[float] = deque([0.0], maxlen=50)

    def _make_metadata(self, memory: ControllerMemory, state: State) -> JsonObject | None:
        return memory.to_metadata(state) if self.store.journal else None

    def _get_region(self) -> Region:
        return Region.from_state(self.store.state).apply_change(self.memory.region or {})

    def _get_reference_x(self) -> Floats:
        """Return the applied point or, before the first choice, the centre of the bounds."""
        state, applied = self.store.state, self.memory.applied
        return state.lower / 2 + state.upper / 2 if applied is None else applied

    def start_step(
        self,
        prices: Any = None,
        limits: Any = None,
        near: Any = None,
        suggest: Any = None,
        **change: Any,
    ) -> None:
        """Validate every argument, and only then apply them to the store."""
        store, memory, carry = self.store, self.memory, change.get("carry")
        self._asker.adopt_late_ask()
        default, space = memory.default_preference, store.state.space
        state = store.state
        if prices is not None or limits is not None or SetPreference.from_state(state) != default:
            state = state.set_preference(
                default.prices if prices is None else prices,
                default.limits if limits is None else limits,
            )
        preference, region = (
            SetPreference.from_state(state),
            self._get_region().apply_change(change),
        )
        conflict, reference_x = None, self._get_reference_x()
        if memory.region is not None:
            change |= region.to_arguments()
        if is_new_environment := bool(change or state.evaluations or state.pending):
            try:
                state = state.notify_change(**change)
            except ArgumentError:
                # The context, the time and the carry still apply. If one is invalid, this raises.
                change = {k: v for k, v in change.items() if k not in _REGION_ARGUMENTS}
                state = state.notify_change(**change)
                if not (conflict := find_conflict(region, self._priorities, reference_x)):
                    raise
        if near is not None:
            choose_point(state, near)  # Validates it.
            near = space.parse_points(near.x if isinstance(near, Point) else near, "near", 1)[0]
        elif carry is None:
            near = memory.applied
        suggested_x = None if suggest is None else state.repair_points(suggest)

        if preference != SetPreference.from_state(store.state):
            metadata = self._make_metadata(memory, preference.apply_to(store.state))
            store.apply_operation(preference, metadata, is_durable=False)
        memory = attrs.evolve(memory, near=near, region=region.to_arguments() if conflict else None)
        if is_new_environment:
            store.start_environment(state, change, self._make_metadata(memory, state))
        self.memory, self._conflict, self.tracker, self._totals = memory, conflict, None, {}
        self._cut_bounds = region.find_cut_bounds()
        self._asker.start_step(reference_x, carry)
        if suggested_x is not None and not conflict:
            store.suggest(suggested_x)

    def finish_step(
        self,
        start_time: float,
        budget: float,
        time_limit: float,
        stop: StopCriterion | None,
        cancellation: threading.Event | None,
    ) -> Step:
        """Search the current environment, and choose."""
        store = self.store
        if self.memory.region is not None and self._conflict is None:  # After a restart.
            reference_x = self._get_reference_x()
            self._conflict = find_conflict(self._get_region(), self._priorities, reference_x)
        tracker = self.tracker = self.tracker or ProgressTracker(
            store.state, None, self._priorities
        )
        tracker.stop = stop
        loop = EvaluationLoop(store, self.scheduler, budget, tracker=tracker, ask=self._asker.ask)
        stopped_by, outage = (
            ("conflict", None)
            if self._conflict
            else self._search(loop, start_time, budget, time_limit, cancellation)
        )
        search_end_time = time.monotonic()
        chosen, reason = self._choose_point(loop, outage)
        if chosen is not None and stopped_by != "cancellation":
            self.memory = attrs.evolve(self.memory, applied=chosen.x)
        least_violating = None if chosen else self._find_least_violating()
        seconds = time.monotonic() - start_time
        step = Step(
            chosen,
            reason,
            store.state,
            stopped_by,
            loop.evaluations,
            tuple(loop.failures),
            seconds,
            seconds - loop.waiting_seconds,
            outage,
            self._conflict,
            least_violating,
            self._cut_bounds,
            tracker.copy(),
        )
        self._record_step(step)
        end_time = time.monotonic()
        self._choice_durations.append(end_time - search_end_time)
        if not store.journal:
            return step
        seconds = end_time - start_time
        return attrs.evolve(step, seconds=seconds, library_seconds=seconds - loop.waiting_seconds)

    def _search(
        self,
        loop: EvaluationLoop,
        start_time: float,
        budget: float,
        time_limit: float,
        cancellation: threading.Event | None,
    ) -> tuple[StopReason, str | None]:
        """Return why the search has stopped, and the cause of an outage.

        There is no outage detector: a step keeps trying until its limit.
        """
        reserved_seconds = min(
            _WAKE_UP_SECONDS + 2 * max(self._choice_durations), _MAX_RESERVED_FRACTION * time_limit
        )
        progress, total = self._progress, None if budget == math.inf else budget

        def report_progress(loop: EvaluationLoop) -> None:
            if callable(progress):
                progress(self.store.state)
            update_progress_bar(loop)

        try:
            with show_progress_bar(progress is True, total) as update_progress_bar:
                loop.on_result, loop.cancellation = report_progress, cancellation
                is_finished = loop.run_until(start_time + time_limit - reserved_seconds)
        except OutageError as error:
            return "outage", str(error) or None
        finally:
            self.scheduler.limit_running_calls(time_limit)
        if cancellation and cancellation.is_set():
            running_ids = self.scheduler.list_running_ids()
            self.scheduler.pool.task.coroutine_runner.cancel_calls(running_ids)
            return "cancellation", None
        if not is_finished:
            return "deadline", self._find_outage(loop)
        return "stop" if loop.is_stopped else "budget", self._find_outage(loop)

    def _find_outage(self, loop: EvaluationLoop) -> str | None:
        if self.scheduler.get_blocked_since() is not None and loop.has_remaining_budget:
            return BLOCKED_MESSAGE
        failure_count = loop.consecutive_failures
        if failure_count >= DEFAULT_FAILURE_LIMIT or (failure_count and not loop.has_success):
            return f"the last {failure_count} evaluations failed: {loop.failures[-1].reason}"
        return None

    def _choose_point(
        self, loop: EvaluationLoop, outage: str | None
    ) -> tuple[Point | None, str | None]:
        if self._conflict:
            cuts = (
                f"; {name} was cut from {requested:g} to the space's {limit:g}"
                for name, (requested, limit) in list(self._cut_bounds.items())[:30]
            )
            return None, str(self._conflict) + "".join(cuts)
        chosen, reason = choose_point(self.store.state, self.memory.near)
        if reason and outage:
            reason = f"{reason}; {outage}"
        elif reason and loop.failures:
            reason = f"{reason}; {len(loop.failures)} failed, the last: {loop.failures[-1].reason}"
        return chosen, reason

    def _find_least_violating(self) -> Point | None:
        state, space = self.store.state, self.store.state.space
        if self._conflict:
            sizes = (space.n_objectives, space.n_inequalities, space.n_equalities)
            f, g, h = (np.full(size, np.nan) for size in sizes)
            return Point(-1, self._conflict.x, f, g, h, columns=space.columns)
        point = state.least_violating
        if point is None or len(state.front) or not (self.tracker and self.tracker.least_violating):
            return point
        return select_least_violating(
            [point, self.tracker.least_violating], space, self._priorities
        )

    def _record_step(self, step: Step) -> None:
        """Log the step. The log has one step for each environment, which includes continuations."""
        state, is_cancelled = step.state, step.stopped_by == "cancellation"
        summary = (state.environment, step.evaluations, step.seconds, step.stopped_by)
        message = "environment %d: %d evaluations in %.3g s, stopped by %s; "
        if step.chosen is None:
            _logger.warning(message + "no choice: %s", *summary, step.reason)
        else:
            _logger.info(message + "chose id %d, f=%s", *summary, step.chosen.id, step.chosen.f)
        if not self.store.journal:
            return
        amounts = {name: getattr(step, name) for name in ("evaluations", "seconds")}
        amounts |= {"library_seconds": step.library_seconds, "failure_count": len(step.failures)}
        self._totals = {name: self._totals.get(name, 0) + v for name, v in amounts.items()}
        self.store.record_step(
            None if is_cancelled else step.chosen,
            "the step was cancelled" if is_cancelled else step.reason,
            self._make_metadata(self.memory, state),
            step.progress,
            stopped_by=step.stopped_by,
            outage=step.outage,
            **self._totals,
        )
        if self.store.known_constraints:  # Replay lacks the function, so it would not be exact.
            self.store.replace_state(state)

    def collect_finished_results(self) -> None:
        EvaluationLoop(self.store, self.scheduler, 0).collect_finished_results()

    def replace_space(self, state: State, create_scheduler: Callable[[], Scheduler]) -> None:
        """Continue from `state`, which has another space and the caller's own preference."""
        has_same_variables = state.space.variables == self.store.state.space.variables
        scheduler = create_scheduler()
        self.store.replace_state(state)
        self.scheduler.close()
        scheduler.adopt_abandoned_calls()
        self.scheduler, self.tracker, self._conflict, self._totals = scheduler, None, None, {}
        self._asker.discard_late_ask()
        applied = self.memory.applied if has_same_variables else None
        self.memory = ControllerMemory(SetPreference.from_state(state), applied)
        self.store.apply_operation(SetMetadata(), self._make_metadata(self.memory, state))

    def close(self) -> None:
        self._asker.close()
        self.scheduler.close()
