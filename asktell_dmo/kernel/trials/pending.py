"""Trials without a result: pending ones of this environment, and stale ones of earlier ones."""

from bisect import bisect_right

import attrs
import numpy as np

from asktell_dmo.kernel.trials.deduplication import hash_rows
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.errors import IdError
from asktell_dmo.values.records import ArrayRecord, Hashes, Ints, Mask

MAX_STALE_TRIALS = 100_000
MAX_STALE_ENVIRONMENTS = 256


@attrs.frozen(eq=False)
class PendingBatch(ArrayRecord):
    """A batch that was asked. `pending_mask` selects its pending trials; None selects all."""

    batch: Batch
    pending_mask: Mask | None = None

    def get_pending(self) -> Batch:
        return self.batch if self.pending_mask is None else self.batch[self.pending_mask]

    def count_pending(self) -> int:
        mask = self.pending_mask
        return len(self.batch) if mask is None else int(np.count_nonzero(mask))


type PendingBatches = tuple[PendingBatch, ...]


def close_ids(batches: PendingBatches, ids: Ints) -> tuple[PendingBatches, Batch]:
    """Close one or more sorted, distinct `ids`. Return the remaining batches, and their trials."""
    remaining: list[PendingBatch | None] = list(batches)
    closed = []
    while len(ids):
        index = bisect_right(batches, ids[0], key=lambda pending: pending.batch.ids[0]) - 1
        if index < 0 or ids[0] > batches[index].batch.ids[-1]:
            raise _make_closed_id_error(ids[0])
        batch, old_mask = batches[index].batch, batches[index].pending_mask
        end = ids.searchsorted(batch.ids[-1], "right")
        positions = batch.ids.searchsorted(ids[:end])
        mask = np.ones(len(batch), dtype=bool) if old_mask is None else old_mask.copy()
        _check_pending(ids[:end], (batch.ids[positions] == ids[:end]) & mask[positions])
        mask[positions] = False
        remaining[index] = PendingBatch(batch, mask) if mask.any() else None
        closed.append(batch[positions])
        ids = ids[end:]
    return tuple(filter(None, remaining)), Batch.join(closed)


def compact_batches(batches: PendingBatches) -> PendingBatches:
    """Merge the last batches into a copy, which releases their generations' arrays.

    Each batch ends up more than twice as large as the next, so a trial is copied a logarithmic
    number of times even if none is ever told.
    """
    if not batches:
        return batches
    start, size = len(batches), 0
    while start and (start == len(batches) or batches[start - 1].count_pending() <= 2 * size):
        start -= 1
        size += batches[start].count_pending()
    merged = Batch.join([pending.get_pending() for pending in batches[start:]])
    return (*batches[:start], PendingBatch(merged[np.arange(size)]))


@attrs.frozen(eq=False)
class StaleTrials(ArrayRecord):
    """The open trials of recent past environments. Ids below `min_tracked_id` are not validated."""

    ids: Ints = attrs.field(factory=lambda: np.empty(0, dtype=np.int64))
    hashes: Hashes = attrs.field(factory=lambda: np.empty(0, dtype=np.uint64))
    needs_objectives: Mask = attrs.field(factory=lambda: np.empty(0, dtype=bool))
    environments: Ints = attrs.field(factory=lambda: np.empty(0, dtype=np.int64))
    min_tracked_id: int = 0

    def add_batch(self, batch: Batch) -> StaleTrials:
        """Add the pending trials of an environment that ends, and evict the oldest trials."""
        trials = StaleTrials(
            np.concatenate([self.ids, batch.ids]),
            np.concatenate([self.hashes, hash_rows(batch.x)]),
            np.concatenate([self.needs_objectives, batch.needs_objectives]),
            np.concatenate([self.environments, np.full(len(batch), batch.environment)]),
        )
        is_kept = trials.environments > batch.environment - MAX_STALE_ENVIRONMENTS
        is_kept[:-MAX_STALE_TRIALS] = False
        last_evicted_id = int(trials.ids[~is_kept].max(initial=self.min_tracked_id - 1))
        return trials._select_trials(is_kept, last_evicted_id + 1)

    def is_open(self, ids: Ints) -> Mask:
        """Return a mask of the `ids`, all from past environments, that may still be closed."""
        return (ids < self.min_tracked_id) | np.isin(ids, self.ids)

    def close_ids(self, ids: Ints, batch: Batch | None) -> tuple[StaleTrials, int]:
        """Close sorted, distinct `ids`, checking the caller's `batch` against them if it is given.

        Also return how many of them needed only constraints.
        """
        _check_pending(ids, self.is_open(ids))
        is_tracked = ids >= self.min_tracked_id
        ids = ids[is_tracked]
        positions = self.ids.searchsorted(ids)
        if batch is not None:
            has_same_x = self.hashes[positions] == hash_rows(batch.x[is_tracked])
            check_same_trials(ids, has_same_x & (self.environments[positions] == batch.environment))
        is_kept = np.ones(len(self.ids), dtype=bool)
        is_kept[positions] = False
        constraint_only_count = int(np.count_nonzero(~self.needs_objectives[positions]))
        return self._select_trials(is_kept, self.min_tracked_id), constraint_only_count

    def _select_trials(self, mask: Mask, min_tracked_id: int) -> StaleTrials:
        return StaleTrials(
            self.ids[mask],
            self.hashes[mask],
            self.needs_objectives[mask],
            self.environments[mask],
            min_tracked_id,
        )


def check_same_trials(ids: Ints, matches: Mask) -> None:
    """Raise `IdError` for the first of `ids` where the caller's batch differs from ours."""
    if not matches.all():
        raise IdError(
            f"batch: expected candidates that this state asked, got id {ids[~matches][0]} with "
            "another x or environment; tell the state that ask() returned, or one derived from it"
        )


def _check_pending(ids: Ints, is_pending: Mask) -> None:
    if not is_pending.all():
        raise _make_closed_id_error(ids[~is_pending][0])


def _make_closed_id_error(trial_id: int) -> IdError:
    return IdError(
        f"ids: expected pending ids, got id {trial_id}, which was already told, failed or cancelled"
    )
