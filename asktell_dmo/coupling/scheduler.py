"""Track the running calls of a simulator: capacity, timeouts, retries and crashes."""

import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from functools import partial
from queue import Empty, SimpleQueue

import attrs
import numpy as np

from asktell_dmo.coupling.evaluation import EvaluationResult, FailureKind, format_timeout_reason
from asktell_dmo.coupling.workers import CallFuture, WorkerPool
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.errors import ArgumentError, SimulatorError
from asktell_dmo.values.validation import check_integer, make_argument_error

MAX_OVERLAPPING_CALLS = 1_000
# Where the worker enforces the timeout, the scheduler waits this much longer before it does.
GRACE_SECONDS = 5.0
_MAX_WAIT_SECONDS = 0.5
# Short calls are queued on a cluster until they add up to this duration for each worker.
_QUEUED_SECONDS = 0.1
# Lets the estimate recover from one slow call, such as a first one that loads a model.
_DURATION_DECAY = 0.98


@attrs.define(eq=False)
class _Call:
    batch: Batch
    remaining_retries: int
    was_cancelled: bool = False
    # Set if the call only checks that replacement workers reproduce this earlier result.
    expected_result: EvaluationResult | None = None
    start_time: float = 0.0
    timeout: float = math.inf
    deadline: float = math.inf
    is_cold_start: bool = False
    is_on_replaceable_backend: bool = False
    # Acquired by the completion or by the expiry, whichever is first, and never released.
    outcome_claim: threading.Lock = attrs.field(factory=threading.Lock, init=False)


class Scheduler:
    """Runs at most one call for each worker. A timed-out call occupies its worker until it returns.

    Attributes
    ----------
    on_success
        Called with each successful result as soon as it exists, on the thread that completed it.
    max_duration
        A decaying maximum of the seconds that successful calls took, or 0 before the first.
    reported_block
        The value of `get_blocked_since` that was last logged, so that it is logged once.
    """

    def __init__(self, pool: WorkerPool, retries: int = 0, allow_overlap: bool = False) -> None:
        if not isinstance(allow_overlap, bool):
            raise make_argument_error("allow_overlap", "True or False", allow_overlap)
        if allow_overlap and not pool.backend.is_owned:
            raise ArgumentError(
                'allow_overlap: needs executor="threads", since your executor has a fixed size'
            )
        self.pool = pool
        self.on_success: Callable[[EvaluationResult], None] = lambda _: None
        self.max_duration = 0.0
        self.reported_block: float | None = None
        self._retries = check_integer("retries", retries, 0, 1_000)
        self._overlap_limit = MAX_OVERLAPPING_CALLS * allow_overlap
        self._running: dict[CallFuture, _Call] = {}
        self._queued: deque[_Call] = deque()
        self._completed: SimpleQueue[CallFuture | None] = SimpleQueue()
        self._hung_deadlines: dict[CallFuture, float] = {}
        self.adopt_abandoned_calls()
        self._cold_start_count = pool.backend.get_worker_count()
        self._last_success: EvaluationResult | None = None
        self._is_verifying = False

    def adopt_abandoned_calls(self) -> None:
        """Count the calls that a closed scheduler of this simulator has left on threads."""
        for future, deadline in self.pool.find_abandoned_calls().items():
            if future not in self._hung_deadlines:
                self._hung_deadlines[future] = deadline
                future.add_done_callback(self._completed.put)

    def wake_up(self) -> None:
        """End a wait in `collect_results`. Any thread may call this."""
        self._completed.put(None)

    def count_completions(self) -> int:
        """Return how many calls of `collect_results` would not wait."""
        return self._completed.qsize()

    def list_running_ids(self) -> list[int]:
        return [int(key) for call in self._running.values() for key in call.batch.ids]

    def get_blocked_since(self) -> float | None:
        """If hung calls occupy every worker, return the latest of their deadlines."""
        if self._running or not self._hung_deadlines or self._count_free_slots() > 0:
            return None
        if any(future.done() for future in self._hung_deadlines):  # Its worker is about to be free.
            return None
        return max(self._hung_deadlines.values())

    def has_capacity(self) -> bool:
        """Start the queued retries, and return whether a further call could start now."""
        while self._queued and self._count_free_slots() > 0:
            self._start_call(self._queued.popleft())
        if self._count_free_slots() > 0:
            return True
        self.pool.backend.probe_capacity(self._list_futures, self.wake_up)
        return False

    def _list_futures(self) -> list[CallFuture]:
        return [*self._running, *self._hung_deadlines]

    def _count_free_slots(self) -> int:
        if self._is_verifying:
            return 0
        backend, queue_depth = self.pool.backend, 1
        if self.max_duration and self.pool.task.timeout is None:
            queue_depth = min(math.ceil(_QUEUED_SECONDS / self.max_duration), backend.queue_depth)
        hung_count = max(len(self._hung_deadlines) - self._overlap_limit, 0)
        return queue_depth * backend.get_worker_count() - len(self._running) - hung_count

    def submit_batch(self, batch: Batch) -> None:
        self._start_call(_Call(batch, self._retries))

    def _start_call(self, call: _Call) -> None:
        future = self.pool.submit_batch(call.batch)
        call.start_time, call.timeout = time.monotonic(), self.pool.task.timeout or math.inf
        call.deadline = call.start_time + call.timeout + self._get_grace_period()
        call.is_on_replaceable_backend = self.pool.backend.is_replaceable
        call.is_cold_start = self._cold_start_count > 0
        self._cold_start_count -= call.is_cold_start
        self._running[future] = call
        future.add_done_callback(partial(self._report_completion, call))

    def _get_grace_period(self) -> float:
        return 0.0 if self.pool.runs_in_process else GRACE_SECONDS

    def _report_completion(self, call: _Call, future: CallFuture) -> None:
        try:
            is_in_time = call.outcome_claim.acquire(blocking=False)
            if is_in_time and not (
                call.expected_result or future.cancelled() or future.exception()
            ):
                result = future.result()
                if result.has_success:
                    self.on_success(result)
        finally:
            self._completed.put(future)

    def limit_running_calls(self, step_seconds: float) -> None:
        """Set a timeout for the calls that a control step leaves running, and drop their retries.

        A call counts as hung after a whole step, or after half of one and 10 * `max_duration`.
        """
        timeout = min(max(10 * (self.max_duration or math.inf), step_seconds / 2), step_seconds)
        self._queued.clear()
        for call in self._running.values():
            call.remaining_retries = 0
            if not call.expected_result:
                call.timeout = min(call.timeout, timeout)
                grace_period = call.is_cold_start * self._get_grace_period()
                call.deadline = min(call.deadline, call.start_time + timeout + grace_period)

    def collect_results(self, deadline: float) -> list[EvaluationResult]:
        """Wait until a call completes or times out, but not past the monotonic `deadline`."""
        next_expiry = min((call.deadline for call in self._running.values()), default=math.inf)
        wait_seconds = min(max(min(deadline, next_expiry) - time.monotonic(), 0), _MAX_WAIT_SECONDS)
        results = []
        with contextlib.suppress(Empty):
            if future := self._completed.get(timeout=wait_seconds):
                results = self._process_completion(future)
        return results if time.monotonic() < next_expiry else results + self._expire_calls()

    def _process_completion(self, future: CallFuture) -> list[EvaluationResult]:
        if self._hung_deadlines.pop(future, None) is not None:
            return []
        call = self._running.pop(future)
        if future.cancelled():
            if call.was_cancelled:
                return self._fail_call(call, "the executor cancelled the call")
            # Not the candidate's fault. If the executor has shut down, submitting again raises.
            self._queued.append(attrs.evolve(call, was_cancelled=True))
            return []
        error = future.exception()
        if error is None:
            if future.result().failure_kind == "timeout":
                self.pool.abort_call(future, call.batch)
                self._cold_start_count += 1
            return self._finish_call(call, future.result())
        if isinstance(error, KeyboardInterrupt):
            raise error
        if not isinstance(error, BrokenExecutor):
            return self._fail_call(call, f"{type(error).__name__}: {error}")
        if call.is_on_replaceable_backend:
            # Every call in a broken pool fails. In isolation, only the one that crashed does.
            self._queued.append(attrs.evolve(call))
            if self.pool.backend.is_replaceable:
                self._replace_backend()
            return []
        if signal_name := self.pool.get_termination_signal(future):
            return self._fail_call(call, f"the worker process received {signal_name}", "outage")
        return self._fail_call(call, f"the worker process crashed ({type(error).__name__})")

    def _replace_backend(self) -> None:
        """Switch to isolated processes, which lack the initializer of the caller's pool."""
        if self._last_success is None:
            raise _make_broken_pool_error("no earlier result exists to check new processes with")
        self.pool.replace_backend()
        self._cold_start_count = self.pool.backend.get_worker_count()
        self._is_verifying = True
        self._start_call(_Call(self._last_success.batch, 0, expected_result=self._last_success))

    def _expire_calls(self) -> list[EvaluationResult]:
        results, now = [], time.monotonic()
        for future, call in list(self._running.items()):
            if now >= call.deadline and self.pool.is_parsing(call.batch):
                call.deadline = now + _MAX_WAIT_SECONDS
            if now < call.deadline or not call.outcome_claim.acquire(blocking=False):
                continue
            # Not cancelled: Dask would report it as finished while it still occupies its worker.
            self._hung_deadlines[future] = self._running.pop(future).deadline
            self.pool.abort_call(future, call.batch)
            self._cold_start_count += 1
            results += self._fail_call(call, format_timeout_reason(call.timeout), "timeout")
        return results

    def _fail_call(
        self, call: _Call, reason: str, kind: FailureKind = "error"
    ) -> list[EvaluationResult]:
        failure = self.pool.task.make_failure(call.batch, call.start_time, reason, kind)
        return self._finish_call(call, failure)

    def _finish_call(self, call: _Call, result: EvaluationResult) -> list[EvaluationResult]:
        if call.expected_result:
            is_equal = np.allclose(result.values, call.expected_result.values, 1e-9, 0, True)
            if not (is_equal or (self.pool.task.space.noisy and result.has_success)):
                raise _make_broken_pool_error(
                    f"a new process does not reproduce id {result.call_id}"
                )
            self._is_verifying = False
            return []
        if result.has_success:
            self.max_duration = max(_DURATION_DECAY * self.max_duration, result.seconds, 1e-9)
            self._last_success = result
        elif call.remaining_retries and result.failure_kind != "outage":
            self._queued.append(_Call(call.batch, call.remaining_retries - 1))
            return []
        return [result]

    def close(self) -> None:
        """Abort the running calls where that is possible. A caller's executor stays open."""
        for future, call in self._running.items():
            future.cancel()
            self.pool.abort_call(future, call.batch)
            self.pool.abandon_call(future, call.deadline)
        for future, deadline in self._hung_deadlines.items():
            future.cancel()
            self.pool.abandon_call(future, deadline)
        self.pool.backend.close()


def _make_broken_pool_error(cause: str) -> SimulatorError:
    return SimulatorError(
        f"a crashed worker broke your executor, and {cause}; the unfinished candidates stay "
        'pending. With executor="processes", a crash fails only its own candidate'
    )
