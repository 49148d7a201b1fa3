"""The trial table: assigned ids, pending trials, unprocessed results and evaluation counts."""

from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

from asktell_dmo.kernel.trials.pending import (
    PendingBatch,
    PendingBatches,
    StaleTrials,
    check_same_trials,
    close_ids,
    compact_batches,
)
from asktell_dmo.kernel.trials.queue import Queue
from asktell_dmo.kernel.trials.results import ResultBatch
from asktell_dmo.values.batch import CONSTRAINTS_ONLY, Batch
from asktell_dmo.values.errors import IdError
from asktell_dmo.values.records import Floats, FrozenRecord, Ints, Mask
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import make_argument_error

type ResultChunks = tuple[ResultBatch, ...]

_MERGE_INTERVAL = 256


@attrs.frozen(eq=False)
class ValidatedIds:
    """The `count` ids that a call is about to close, and the trials that remain open after it.

    `batch` holds those of the current environment, sorted by id. `input_indices` holds their
    positions in the caller's input; None means all of it, in order.
    """

    count: int
    batch: Batch | None
    input_indices: Ints | None
    pending: PendingBatches
    stale: StaleTrials
    constraint_only_count: int

    @property
    def has_stale(self) -> bool:
        return self.count > (0 if self.batch is None else len(self.batch))

    def select_current(self, values: Floats) -> Floats:
        """From a matrix with one row per input id, return the rows that correspond to `batch`."""
        return values if self.input_indices is None else values[self.input_indices]


@attrs.frozen(eq=False)
class TrialTable(FrozenRecord):
    """Results stay in `results`, in the chunks of their `tell` calls, until they are processed."""

    next_id: int = 0
    first_id: int = 0  # Of the current environment.
    pending: PendingBatches = ()
    results: ResultChunks = ()
    result_count: int = 0
    stale: StaleTrials = attrs.field(factory=StaleTrials)
    evaluations: int = 0
    constraint_only_evaluations: int = 0

    def canonicalize(self) -> TrialTable:
        """Return the form that is independent of how calls were split and ordered."""
        pending, results = self.get_pending(), self.get_results()
        return attrs.evolve(
            self,
            pending=(PendingBatch(pending),) if pending else (),
            results=(results,) if results else (),
        )

    def _get_field_values(self) -> tuple[object, ...]:
        return FrozenRecord._get_field_values(self.canonicalize())

    def get_pending(self) -> Batch | None:
        return Batch.join([batch.get_pending() for batch in self.pending]) if self.pending else None

    def get_results(self) -> ResultBatch | None:
        return ResultBatch.merge(self.results) if self.results else None

    def clear_results(self) -> TrialTable:
        return self._replace_trials(self.next_id, compact_batches(self.pending), (), 0)

    def assign_ids(self, queue: Queue, count: int, scene: Scene) -> tuple[TrialTable, Batch]:
        """Make the first `count` candidates of `queue` pending."""
        batch = queue.make_batch(self.next_id, count, scene)
        pending = (*self.pending, PendingBatch(batch)) if count else self.pending
        table = self._replace_trials(self.next_id + count, pending, self.results, self.result_count)
        return table, batch

    def is_open(self, batch_or_ids: Any) -> Mask:
        """Return a mask of the ids that are pending or stale."""
        ids, pending = convert_ids(batch_or_ids), self.get_pending()
        is_stale = (ids >= 0) & (ids < self.first_id) & self.stale.is_open(ids)
        return is_stale if pending is None else is_stale | np.isin(ids, pending.ids)

    def validate_ids(self, batch_or_ids: Any) -> ValidatedIds:
        """Raise `IdError` unless the ids are distinct, and each is pending or stale."""
        pending, stale = self.pending, self.stale
        batch = batch_or_ids if isinstance(batch_or_ids, Batch) else None
        # The common case: the batch of the last `ask`, unchanged.
        if pending and batch is pending[-1].batch and pending[-1].pending_mask is None:
            constraint_only_count = _count_constraint_only(batch)
            return ValidatedIds(len(batch), batch, None, pending[:-1], stale, constraint_only_count)
        ids = convert_ids(batch_or_ids)
        order = ids.argsort(kind="stable")
        ids = ids[order]
        self._check_assigned(ids)
        stale_count = int(ids.searchsorted(self.first_id))
        current, current_indices, constraint_only_count = None, order[stale_count:], 0
        if stale_count:
            stale_batch = None if batch is None else batch[order[:stale_count]]
            stale, constraint_only_count = stale.close_ids(ids[:stale_count], stale_batch)
        if stale_count < len(ids):
            pending, current = close_ids(pending, ids[stale_count:])
            constraint_only_count += _count_constraint_only(current)
            if batch is not None:
                check_same_trials(current.ids, _compare_trials(batch, current_indices, current))
        return ValidatedIds(
            len(ids), current, current_indices, pending, stale, constraint_only_count
        )

    def record_results(self, ids: ValidatedIds, results: ResultBatch | None) -> TrialTable:
        """Close and count `ids`. `results` belong to those of the current environment."""
        return TrialTable(
            self.next_id,
            self.first_id,
            ids.pending,
            self.results if results is None else _append_chunk(self.results, results),
            self.result_count + (0 if results is None else len(results)),
            ids.stale,
            self.evaluations + ids.count,
            self.constraint_only_evaluations + ids.constraint_only_count,
        )

    def cancel_ids(self, ids: ValidatedIds) -> TrialTable:
        return attrs.evolve(self, pending=ids.pending, stale=ids.stale)

    def mark_stale(self, ending_scene: Scene) -> TrialTable:
        """Make every pending trial stale, and drop the results, at the end of an environment."""
        stale = self.stale.add_batch(self.get_pending() or make_empty_batch(ending_scene))
        return attrs.evolve(
            self, first_id=self.next_id, pending=(), results=(), result_count=0, stale=stale
        )

    def _replace_trials(
        self, next_id: int, pending: PendingBatches, results: ResultChunks, result_count: int
    ) -> TrialTable:
        # This runs in every `ask`, whose cost attrs.evolve would double.
        counts = (self.evaluations, self.constraint_only_evaluations)
        return TrialTable(
            next_id, self.first_id, pending, results, result_count, self.stale, *counts
        )

    def _check_assigned(self, sorted_ids: Ints) -> None:
        if len(sorted_ids) and not 0 <= sorted_ids[0] <= sorted_ids[-1] < self.next_id:
            unknown_id = sorted_ids[0] if sorted_ids[0] < 0 else sorted_ids[-1]
            raise IdError(
                f"ids: expected ids that ask() returned, got id {unknown_id}, "
                "which this state never asked; keep the state that ask() returns"
            )
        if len(sorted_ids) > 1 and (is_duplicate := sorted_ids[1:] == sorted_ids[:-1]).any():
            duplicate_id = sorted_ids[1:][is_duplicate][0]
            raise IdError(f"ids: expected each id once, got id {duplicate_id} twice")


def make_empty_batch(scene: Scene) -> Batch:
    return Queue.empty(scene).make_batch(0, 0, scene)


def _append_chunk(chunks: ResultChunks, new_chunk: ResultBatch) -> ResultChunks:
    """Append a chunk. Each `tell` copies the tuple, so small chunks are merged periodically."""
    if (len(chunks) + 1) % _MERGE_INTERVAL:
        return (*chunks, new_chunk)
    large = [chunk for chunk in chunks if len(chunk) >= _MERGE_INTERVAL]
    small = [chunk for chunk in chunks if len(chunk) < _MERGE_INTERVAL]
    return (*large, ResultBatch.merge([*small, new_chunk]))


def _compare_trials(batch: Batch, indices: Ints, expected: Batch) -> Mask:
    if batch.environment != expected.environment or batch.x.shape[1:] != expected.x.shape[1:]:
        return np.zeros(len(expected), dtype=bool)
    return (batch.x[indices] == expected.x).all(axis=1)


def _count_constraint_only(batch: Batch) -> int:
    return int(np.count_nonzero(batch.kinds >= CONSTRAINTS_ONLY))


def convert_ids(value: Any) -> Ints:
    if isinstance(value, Batch):
        return value.ids
    items = list(value) if isinstance(value, Iterable) and not hasattr(value, "ndim") else value
    try:
        ids = np.atleast_1d(np.array(items))
    except ValueError:  # A ragged sequence.
        ids = np.empty((0, 0))
    if ids.ndim != 1 or (ids.size and ids.dtype.kind not in "iu"):
        raise make_argument_error("ids", "a batch, or a sequence of integer ids", value)
    return ids.astype(np.int64)
