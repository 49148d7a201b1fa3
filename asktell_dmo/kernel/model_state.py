"""Routes results, late and failed ones included, to a `ModelBasedOptimizer`."""

import attrs
import numpy as np

from asktell_dmo.kernel.environment import EnvironmentState
from asktell_dmo.kernel.interfaces import EMPTY_MEMO
from asktell_dmo.kernel.model_interface import ModelBasedOptimizer
from asktell_dmo.kernel.trials.results import ResultBatch
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.history import Environment
from asktell_dmo.values.memo import Memo
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import ArrayRecord, Floats, Ints, Mask
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.space import Space

# Later results of older or further candidates are only counted.
MAX_LATE_ENVIRONMENTS, MAX_LATE_CANDIDATES = 8, 200
_RESTORED_ENVIRONMENTS = 12


@attrs.frozen(eq=False)
class LateBatch(ArrayRecord):
    """Candidates that were pending at a change, and the outputs that have arrived since."""

    batch: Batch
    outputs: Floats
    is_told: Mask

    def __getitem__(self, mask: Mask) -> LateBatch:
        return LateBatch(self.batch[mask], self.outputs[mask], self.is_told[mask])

    def add_results(self, ids: Ints, outputs: Floats, x: Floats | None) -> LateBatch:
        _, positions, rows = np.intersect1d(self.batch.ids, ids, return_indices=True)
        if not len(positions):
            return self
        new_x, new_outputs, is_told = self.batch.x.copy(), self.outputs.copy(), self.is_told.copy()
        new_outputs[positions], is_told[positions] = outputs[rows], True
        if x is not None:
            new_x[positions] = x[rows]
        return LateBatch(attrs.evolve(self.batch, x=new_x), new_outputs, is_told)


@attrs.frozen(eq=False)
class ModelState(ArrayRecord):
    """The model's memo, with what it has yet to receive. `unchanged_choice` is as in the status.

    `observation_count` counts the results that it received without an evaluation, and
    `first_index` is the lowest environment index that it has seen; past data has negative ones.
    """

    memo: Memo = EMPTY_MEMO
    late_batches: tuple[LateBatch, ...] = ()
    unchanged_choice: Floats | None = None
    observation_count: int = 0
    first_index: int = 0

    def add_late_results(self, ids: Ints, outputs: Floats, x: Floats | None) -> ModelState:
        """Store the `outputs`, in the caller's signs, of those `ids` that are tracked."""
        batches = tuple(late.add_results(ids, outputs, x) for late in self.late_batches)
        return attrs.evolve(self, late_batches=batches)

    def record_results(
        self, results: ResultBatch | None, optimizer: ModelBasedOptimizer, space: Space
    ) -> ModelState:
        """Pass the late results, and then the current `results`, to the model."""
        memo = self.memo
        for late in self.late_batches:
            told = late[late.is_told]
            chunk = ResultBatch(told.batch, *space.split_outputs(told.outputs))
            memo = _record_batch(memo, chunk, optimizer, space)
        if results is not None:
            memo = _record_batch(memo, results, optimizer, space)
        remaining = (late[~late.is_told] for late in self.late_batches if not late.is_told.all())
        return attrs.evolve(self, memo=memo, late_batches=tuple(remaining))

    def end_environment(
        self, pending: Batch | None, unchanged_choice: Floats | None, space: Space
    ) -> ModelState:
        """Start to track the candidates that are `pending` at a change."""
        batches = self.late_batches
        if pending:
            batch = pending[np.arange(len(pending))[-MAX_LATE_CANDIDATES:]]
            outputs = np.full((len(batch), space.n_objectives + len(space.constraints)), np.nan)
            batches = (*batches, LateBatch(batch, outputs, np.zeros(len(batch), dtype=bool)))
        batches = batches[-MAX_LATE_ENVIRONMENTS:]
        return attrs.evolve(self, late_batches=batches, unchanged_choice=unchanged_choice)

    @classmethod
    def from_history(cls, state: EnvironmentState, optimizer: ModelBasedOptimizer) -> ModelState:
        """Return a model of the solutions in `state`, for a format 1 file, which has no model."""
        memo, space = EMPTY_MEMO, state.scene.space
        sources: list[tuple[Environment | Scene, Population]] = [
            (past, past.sample + past.population)
            for past in state.warm_start.past[-_RESTORED_ENVIRONMENTS:]
            if past.unshifted is None  # After a carry, the points no longer match their outputs.
        ]
        sources.append((state.scene, state.sample + state.search.population))
        for source, solutions in sources:
            if len(unique := solutions.drop_duplicates()):
                kinds, metadata = np.zeros(len(unique), np.uint8), (source.time, source.context)
                batch = Batch(unique.ids, unique.x, kinds, unique.tags, source.index, *metadata)
                memo = optimizer.record_results(memo, batch, unique.outputs, space)
        return cls(memo)


def _record_batch(
    memo: Memo, results: ResultBatch, optimizer: ModelBasedOptimizer, space: Space
) -> Memo:
    batch, outputs = results.batch, np.hstack([results.f * space.signs, results.g, results.h])
    is_complete = np.isfinite(outputs).all(axis=1)
    outputs[~is_complete] = np.nan
    # A detector's results may belong to the next environment. Adjusted points can be far outside.
    is_used = (is_complete | ~results.is_successful()) & ~batch.has_origin("detection")
    is_used &= np.all((batch.x >= space.lower) & (batch.x <= space.upper), axis=1)
    if not is_used.any():
        return memo
    return optimizer.record_results(memo, batch[is_used], outputs[is_used], space)
