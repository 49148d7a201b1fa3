"""Candidates that are ready to be asked, and have no ids yet."""

import attrs
import numpy as np

from asktell_dmo.kernel.trials.deduplication import hash_rows
from asktell_dmo.values.batch import REPEAT, Batch
from asktell_dmo.values.population import UNTAGGED
from asktell_dmo.values.records import ArrayRecord, Flags, Floats, Ints, Mask
from asktell_dmo.values.scene import Scene


@attrs.frozen(eq=False)
class Queue(ArrayRecord):
    """A generation is created at once and asked in slices, which keeps ``ask(1)`` fast.

    The fields are those of `Batch`.
    """

    x: Floats
    kinds: Flags
    tags: Ints

    @classmethod
    def from_points(cls, x: Floats, kinds: int | Ints, tags: Ints | None = None) -> Queue:
        # Filling empty arrays takes a third of the time of np.full.
        kind_array, tag_array = np.empty(len(x), np.uint8), np.empty(len(x), np.int64)
        kind_array[:] = kinds
        tag_array[:] = UNTAGGED if tags is None else tags
        return cls(np.ascontiguousarray(x), kind_array, tag_array)

    @classmethod
    def empty(cls, scene: Scene) -> Queue:
        return cls.from_points(np.empty((0, scene.space.n_variables)), 0)

    def make_batch(self, first_id: int, count: int, scene: Scene) -> Batch:
        """Return the first `count` candidates, with consecutive ids from `first_id`."""
        return Batch(
            np.arange(first_id, first_id + count),
            self.x[:count],
            self.kinds[:count],
            self.tags[:count],
            scene.index,
            scene.time,
            scene.context,
            scene.space.columns,
        )

    def mark_repeats(self, x: Floats) -> Queue:
        """Flag the candidates that equal a row of `x` as reevaluations."""
        is_repeated = np.isin(hash_rows(self.x), hash_rows(x))
        return Queue(self.x, self.kinds | np.uint8(REPEAT) * is_repeated, self.tags)

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, index: slice | Mask) -> Queue:
        return Queue(self.x[index], self.kinds[index], self.tags[index])

    def __add__(self, other: Queue) -> Queue:
        return Queue(
            np.concatenate([self.x, other.x]),
            np.concatenate([self.kinds, other.kinds]),
            np.concatenate([self.tags, other.tags]),
        )
