"""The evaluation loop of `run`, `Controller` and the `run` command."""

import logging
import math
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack

import numpy as np

from asktell_dmo.coupling.evaluation import EvaluationResult, Failure
from asktell_dmo.coupling.outage_detector import SIGNIFICANCE, OutageDetector, make_outage_error
from asktell_dmo.coupling.progress import ProgressTracker
from asktell_dmo.coupling.scheduler import Scheduler
from asktell_dmo.coupling.state_store import StateStore
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.errors import OutageError

# How long to wait for a timed-out call to return, when such calls occupy every worker.
STALL_SECONDS = 60.0
_STALL_WARNING_SECONDS = 1.0
# After an outage, running calls get at least this long to deliver their results.
_MIN_DRAIN_SECONDS = 1.0
# A control evaluation within the budget is cheap, so weaker evidence justifies one.
_LAST_SLOT_SIGNIFICANCE = 0.01
BLOCKED_MESSAGE = (
    "every worker is held by a call that timed out or that an earlier run left unfinished, and "
    'this executor cannot end it; use executor="processes" or a Program, or pass '
    "allow_overlap=True if the simulator is thread-safe"
)

_logger = logging.getLogger(__name__)


class EvaluationLoop:
    """Evaluates up to `budget` candidates of one environment, the pending ones first.

    Without a `detector`, every failure is told at once. `ask` replaces that of the store.

    Attributes
    ----------
    on_result
        Called after each result.
    cancellation
        If this event is set, `run_until` returns as at its deadline.
    is_stopped
        Whether the stop criterion of the `tracker` has ended the search.
    failures
        The failures that were told.
    consecutive_failures
        The number of this loop's candidates that failed since its last success.
    simulator_seconds, waiting_seconds
        The total duration of the calls, and the time that the loop spent waiting for them.
    """

    def __init__(
        self,
        store: StateStore,
        scheduler: Scheduler,
        budget: float,
        detector: OutageDetector | None = None,
        on_result: Callable[[EvaluationLoop], None] = lambda _: None,
        tracker: ProgressTracker | None = None,
        ask: Callable[[int, float], Batch | None] | None = None,
    ) -> None:
        self._store, self._scheduler, self._detector = store, scheduler, detector
        self.on_result, self._ask = on_result, ask or store.ask
        self.tracker = tracker or ProgressTracker(store.state)
        self.cancellation: threading.Event | None = None
        self.is_stopped = False
        self.failures: list[Failure] = []
        self.has_success = False
        self.consecutive_failures = 0
        self.simulator_seconds = self.waiting_seconds = 0.0
        self._initial_evaluations = store.state.evaluations
        self._remaining_budget = budget
        self._backlog = store.state.pending
        if len(self._backlog):  # An earlier call in this environment may have left some running.
            self._backlog = self._backlog[~np.isin(self._backlog.ids, scheduler.list_running_ids())]
        # For each running call, the detector's sequence number at its start.
        self._running: dict[int, int] = {}
        self._control_id: int | None = None
        self._outage: OutageError | None = None
        store.record_environment()
        scheduler.on_success = store.record_result
        if detector:
            detector.start_environment(store.state)

    @property
    def evaluations(self) -> int:
        """The number of candidates told since the loop was created."""
        return self._store.state.evaluations - self._initial_evaluations

    @property
    def has_remaining_budget(self) -> bool:
        return self._remaining_budget > 0

    def run_until(self, deadline: float = math.inf) -> bool:
        """Return True when the budget is spent, or False at the monotonic `deadline`.

        Raises `OutageError` if the simulator's environment fails.
        """
        pool, limited_worker_count = self._scheduler.pool, 0
        with ExitStack() as thread_limits:
            while True:
                if (worker_count := pool.backend.get_worker_count()) > limited_worker_count:
                    thread_limits.enter_context(pool.limit_blas_threads(worker_count))
                    limited_worker_count = worker_count
                self._submit_candidates(deadline)
                if self._outage:
                    self._drain_calls(deadline)
                    raise self._outage
                has_deferred = bool(self._detector and self._detector.deferred)
                if not (self._remaining_budget or self._running or has_deferred):
                    return True
                if self._has_expired(deadline):
                    self.collect_finished_results()
                    self._resolve_failures_at_deadline()
                    return False
                self._check_for_stall()
                self._collect_results(deadline)

    def _has_expired(self, deadline: float) -> bool:
        is_cancelled = self.cancellation is not None and self.cancellation.is_set()
        return is_cancelled or time.monotonic() >= deadline

    def collect_finished_results(self) -> None:
        """Process the results that have already arrived, without waiting."""
        for _ in range(self._scheduler.count_completions()):
            self._collect_results(-math.inf)

    def _submit_candidates(self, deadline: float) -> None:
        scheduler, detector = self._scheduler, self._detector
        while not (self._outage or self._has_expired(deadline)):
            is_exhausted = not self._remaining_budget
            has_deferred = detector is not None and bool(detector.deferred)
            # Also when the budget is exhausted, since has_capacity() starts the retries.
            if not scheduler.has_capacity():
                if detector and has_deferred and is_exhausted and not self._running:
                    self._release_unless_suspicious(detector)
                return
            if detector and has_deferred and self._should_run_control(detector):
                self._submit_control(detector)
                return
            if not is_exhausted and (batch := self._take_batch(deadline)):
                self._submit_batch(batch)
            elif not (detector and has_deferred) or self._running:
                return
            # The budget is exhausted, or the algorithm waits for the deferred candidates.
            elif not self._release_unless_suspicious(detector):
                self._submit_control(detector)
                return

    def _take_batch(self, deadline: float) -> Batch | None:
        count = int(min(self._scheduler.pool.batch_size, self._remaining_budget))
        if not self._backlog:
            return self._ask(count, deadline)
        batch, self._backlog = self._backlog[:count], self._backlog[count:]
        return batch

    def _submit_batch(self, batch: Batch) -> None:
        self._scheduler.submit_batch(batch)
        self._running[int(batch.ids[0])] = self._detector.sequence_number if self._detector else 0
        self._remaining_budget = max(self._remaining_budget - len(batch), 0)

    def _should_run_control(self, detector: OutageDetector) -> bool:
        is_last_slot = self._remaining_budget == 1 and detector.has_success
        return (
            detector.needs_control
            or self._control_id is not None
            or (is_last_slot and detector.is_suspicious(_LAST_SLOT_SIGNIFICANCE))
        )

    def _submit_control(self, detector: OutageDetector) -> None:
        """Evaluate one control point, as a candidate that counts, or conclude that none works."""
        # Before the first success, a running call is better evidence than a control point.
        if self._control_id is not None or (self._running and not detector.has_success):
            return
        state = self._store.state
        if outage := detector.find_outage(state, can_continue=self._remaining_budget > 0):
            self._store.cancel(detector.failed_control_ids)
            self._outage = outage
            return
        point = detector.get_control_point(state)
        if point is None:
            if self._running:
                return
            # The candidate that the algorithm would ask next if the failures were told.
            failed_ids = np.concatenate([result.batch.ids for result in detector.deferred])
            point = state.fail([*failed_ids, *self._backlog.ids]).ask(1)[1].x[0]
        self._store.suggest([point])
        # Suggestions are asked in order, so the caller's own ones precede the control point.
        suggestions = self._store.ask(sys.maxsize, fill_deadline=-math.inf)
        if len(suggestions) > 1:
            self._backlog = Batch.join([self._backlog, suggestions[:-1]])
        self._control_id = int(suggestions.ids[-1])
        self._submit_batch(suggestions[-1:])

    def _release_unless_suspicious(self, detector: OutageDetector) -> bool:
        if detector.needs_control or detector.is_suspicious(SIGNIFICANCE):
            return False
        for result in detector.release_failures(len(detector.deferred)):
            self._tell_result(result)
        return True

    def _resolve_failures_at_deadline(self) -> None:
        detector = self._detector
        if not (detector and detector.deferred) or self._release_unless_suspicious(detector):
            return
        if outage := detector.find_outage(self._store.state, can_continue=False):
            raise outage
        _logger.warning(
            "%d failed calls stay pending, since the simulator may have stopped working: %s",
            len(detector.deferred),
            detector.deferred[-1].failures[0].reason,
        )

    def _check_for_stall(self) -> None:
        if (blocked_since := self._scheduler.get_blocked_since()) is None:
            return
        blocked_seconds = time.monotonic() - blocked_since
        if blocked_seconds > STALL_SECONDS:
            raise OutageError(BLOCKED_MESSAGE)
        # A call without a timeout has an infinite deadline, and is reported at once.
        is_overdue = blocked_seconds > _STALL_WARNING_SECONDS or math.isinf(blocked_since)
        if is_overdue and self._scheduler.reported_block != blocked_since:
            _logger.warning("waiting for the simulator: %s", BLOCKED_MESSAGE)
            self._scheduler.reported_block = blocked_since

    def _drain_calls(self, deadline: float) -> None:
        """Wait for the running calls, for up to about twice their usual duration."""
        seconds = max(2 * self._scheduler.max_duration, _MIN_DRAIN_SECONDS)
        deadline = min(deadline, time.monotonic() + seconds)
        while self._running and time.monotonic() < deadline:
            self._collect_results(deadline)

    def _collect_results(self, deadline: float) -> None:
        start_time = time.monotonic()
        results = self._scheduler.collect_results(deadline)
        self.waiting_seconds += time.monotonic() - start_time
        for result in results:
            self._process_result(result)
            self.on_result(self)
            tracker = self.tracker
            if tracker.stop and self._remaining_budget and tracker.should_stop(self._store.state):
                self._remaining_budget, self.is_stopped = 0, True

    def _process_result(self, result: EvaluationResult) -> None:
        call_id, detector = result.call_id, self._detector
        self.simulator_seconds += result.seconds
        # None for a call that an earlier control step left running.
        sequence_number = self._running.pop(call_id, None)
        if is_control := call_id == self._control_id:
            self._control_id = None
        if sequence_number is None and result.failure_kind == "cancellation":
            self._store.cancel(result.batch.ids.tolist())
        elif sequence_number is None:
            self._tell_result(result)
        elif result.has_success:
            self.has_success, self.consecutive_failures = True, 0
            if detector and not self._outage:
                for failed_result in detector.add_success(result, sequence_number):
                    self._tell_result(failed_result)
            self._tell_result(result)
        elif result.failure_kind == "outage":
            summary = "the simulator's environment failed"
            self._outage = self._outage or make_outage_error(summary, result)
        elif not self._outage:
            self.consecutive_failures += len(result.batch)
            if detector:
                detector.add_failure(result, is_control)
            else:
                self._tell_result(result)

    def _tell_result(self, result: EvaluationResult) -> None:
        self._store.tell_result(result)
        self.tracker.add_result(result)
        self.failures += result.failures
        for failure in result.failures:
            _logger.info("id %d failed: %s", failure.id, failure.reason)
