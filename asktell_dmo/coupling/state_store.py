"""The current state of an evaluation loop, in memory or backed by a journal."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from numpy.typing import ArrayLike

from asktell_dmo.coupling.asking import AskResult, KnownConstraints, ask_candidates
from asktell_dmo.coupling.evaluation import EvaluationResult
from asktell_dmo.coupling.log_recorder import LogRecorder, describe_result, make_step_entry
from asktell_dmo.coupling.progress import Progress
from asktell_dmo.kernel.state import State
from asktell_dmo.storage.checkpoint import open_checkpoint
from asktell_dmo.storage.journal import Journal
from asktell_dmo.storage.operations import (
    Ask,
    Cancel,
    Change,
    JsonObject,
    Operation,
    Receipt,
    SetMetadata,
    SetPreference,
    Suggest,
    Tell,
)
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.errors import NoFeasibleSolution, StorageError
from asktell_dmo.values.population import Point
from asktell_dmo.values.validation import check_integer, make_argument_error

# Compaction takes milliseconds, so it is postponed when a deadline is closer than this.
_COMPACTION_MARGIN_SECONDS = 1.0


class StateStore:
    """Applies operations to a state. With a journal, each one is written before it takes effect.

    Only `record_result` may be called from other threads.

    Attributes
    ----------
    state
    on_record
        Called once with each result, before the journal holds it, and never concurrently.
    known_constraints
        The constraints that every asked candidate satisfies, or None.
    """

    def __init__(self, state: State, journal: Journal | None = None) -> None:
        self.state, self.journal = state, journal
        self.on_record: Callable[[EvaluationResult], None] = lambda _: None
        self.recorder = LogRecorder(journal) if journal else None
        self.known_constraints: KnownConstraints | None = None
        self._record_lock = threading.Lock()
        self._untold_results: dict[int, EvaluationResult] = {}
        self._is_closed = False
        # Results of earlier environments belong to another space, and are not recorded.
        self._first_environment = 0

    def apply_operation(
        self, operation: Operation, metadata: JsonObject | None = None, is_durable: bool = True
    ) -> None:
        """Apply `operation` and journal it with `metadata`, or raise and change nothing."""
        if self.journal:
            self.journal.compact_if_due(self.state)
        start_time = time.monotonic()
        state = operation.apply_to(self.state)
        if self.journal:
            if not isinstance(operation, SetMetadata | SetPreference):
                self.record_environment()
            self.journal.append([operation], is_durable, time.monotonic() - start_time, metadata)
        self.state = state

    def record_environment(self) -> None:
        """Describe the current environment in the log, before any of its results or its step."""
        if self.recorder:
            self.recorder.record_environment(self.state)

    def record_step(
        self,
        chosen: Point | None,
        reason: str | None,
        metadata: JsonObject | None = None,
        progress: Progress | None = None,
        **fields: Any,
    ) -> None:
        """Log the current environment's choice, atomically with `metadata`."""
        if self.journal:
            self.record_environment()
            entry = make_step_entry(self.state, chosen, progress, reason=reason, **fields)
            self.journal.append([entry], metadata=metadata)

    def replace_state(self, state: State) -> None:
        """Continue from `state`, which no operation describes, and store it durably."""
        self.record_environment()
        with self._record_lock:
            if state.space != self.state.space:  # Their values have the old columns.
                for call_id in self._untold_results:
                    if self.journal:
                        self.journal.discard_receipt(call_id)
                self._untold_results.clear()
            if self.journal:
                self.journal.write_snapshot(state)
            if state.space != self.state.space:
                self._first_environment = state.environment
            self.state = state

    def set_preference(self, prices: Any, limits: Any) -> None:
        operation = SetPreference.from_state(self.state.set_preference(prices, limits))
        if operation != SetPreference.from_state(self.state):
            self.apply_operation(operation)

    def compact_before(self, deadline: float) -> None:
        """Compact the journal if that is due, and the monotonic `deadline` leaves time for it."""
        if self.journal and deadline - time.monotonic() > _COMPACTION_MARGIN_SECONDS:
            self.journal.compact_if_due(self.state)

    def ask(
        self,
        n: int | None,
        deadline: float = math.inf,
        is_durable: bool = False,
        fill_deadline: float = math.inf,
    ) -> Batch:
        """Return up to `n` candidates. See `ask_candidates` and `compact_before`."""
        if n == 1 and not (self.journal or self.known_constraints):  # The most frequent call.
            self.state, batch = self.state.ask(1)
            return batch
        self.compact_before(min(deadline, fill_deadline))
        result = ask_candidates(self.state, n, self.known_constraints, min(deadline, fill_deadline))
        return self.commit_ask(result, is_durable)

    def commit_ask(self, result: AskResult, is_durable: bool = False) -> Batch:
        """Continue from `result`, which `ask_candidates` returned for the current state."""
        if self.journal and self.recorder:
            self.record_environment()
            self.recorder.record_environment(result.state)  # It differs after a detected change.
            records = [Ask.from_batch(n, batch) for n, batch in result.calls]
            if self.known_constraints and len(self.state.kernel.suggestions):
                # Replay lacks the function, which may have moved or dropped the suggestions.
                self.journal.log.records += records
                self.journal.write_snapshot(result.state)
            else:
                self.journal.append(records, is_durable, result.seconds)
        self.state = result.state
        return result.batch

    def suggest(self, x: ArrayLike, is_durable: bool = True) -> None:
        self.apply_operation(Suggest.from_points(x, self.state), None, is_durable)

    def cancel(self, ids: Sequence[int]) -> None:
        self.apply_operation(Cancel(list(ids)))

    def start_environment(
        self, state: State, arguments: dict[str, Any], metadata: JsonObject | None = None
    ) -> None:
        """Continue from `state`, which `notify_change(**arguments)` returned."""
        if self.journal:
            self.record_environment()
            self.journal.compact_if_due(self.state)
            change = Change.from_state(state, arguments)
            if change and state.has_datetimes == self.state.has_datetimes:
                self.journal.append([change], is_durable=False, metadata=metadata)
            else:
                self.journal.metadata |= metadata or {}
                self.journal.write_snapshot(state)
        self.state = state

    def record_result(self, result: EvaluationResult) -> None:
        """Make a result durable before it is told, since the loop may be busy in `ask`."""
        # After a write error, `tell_result` tries again and raises on the loop's thread.
        with self._record_lock, contextlib.suppress(StorageError):
            if not self._is_closed and result.batch.environment >= self._first_environment:
                self.on_record(result)
                self._untold_results[result.call_id] = result
                if self.journal:
                    details = describe_result(result)
                    self.journal.append_receipt(Receipt(result.batch.ids, result.values, details))

    def tell_result(self, result: EvaluationResult) -> None:
        call_id = result.call_id
        if call_id not in self._untold_results:
            with self._record_lock:
                self.on_record(result)
        state = _tell_result(self.state, result)
        if self.journal:
            is_durable = not self.journal.has_receipt(call_id)
            details = describe_result(result) if is_durable else None
            self.journal.append([Tell(result.batch.ids, result.values, None, details)], is_durable)
            self.journal.discard_receipt(call_id)
        self.state = state
        self._untold_results.pop(call_id, None)

    def close(self) -> None:
        """Tell the recorded results that the loop has not processed, and compact the journal."""
        with self._record_lock:
            self._is_closed = True
        has_untold_results = bool(self._untold_results)
        while self._untold_results:
            call_id, result = self._untold_results.popitem()
            if self.state.is_pending([call_id])[0]:
                self.state = _tell_result(self.state, result)
                if self.journal:
                    receipt = Receipt(result.batch.ids, result.values, describe_result(result))
                    self.journal.log.records.append(receipt)  # In case its write has failed.
        if self.journal:
            self.journal.close(self.state, has_untold_results)


def _tell_result(state: State, result: EvaluationResult) -> State:
    return state.tell(result.batch, *state.space.split_outputs(result.values))


@contextlib.contextmanager
def open_state_store(
    state: State,
    checkpoint: Any,
    compaction_interval: float,
    log_retention: int | None,
    known_constraints: Any,
) -> Iterator[StateStore]:
    """Open a store that starts from `state`, with a journal if `checkpoint` is a path."""
    if log_retention is not None:
        log_retention = check_integer("log_retention", log_retention, 1)
    known_constraints = KnownConstraints.from_function(known_constraints)
    journal = None if checkpoint is None else open_checkpoint(checkpoint, state)
    if journal:
        journal.compaction_interval, journal.log.retention = compaction_interval, log_retention
    with contextlib.closing(StateStore(state, journal)) as store:
        store.known_constraints = known_constraints
        yield store


def choose_point(state: State, near: Any = None) -> tuple[Point | None, str | None]:
    """Return the choice under the state's preference, or None and the reason."""
    try:
        return state.choose(near=near), None
    except NoFeasibleSolution as error:
        return None, str(error)


def check_state(state: Any) -> State:
    if not isinstance(state, State):
        raise make_argument_error("state", "a State", state)
    return state
