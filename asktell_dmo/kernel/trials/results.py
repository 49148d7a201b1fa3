"""Results as the caller reported them, failures included."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np

from asktell_dmo.values.batch import Batch
from asktell_dmo.values.domain import Domain
from asktell_dmo.values.errors import AdjustmentWarning, format_list
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import ArrayRecord, Floats, Ints, Mask, all_true
from asktell_dmo.values.scene import Scene

PACKAGE_DIRECTORY = str(Path(__file__).parents[2])


@attrs.frozen(eq=False)
class ResultBatch(ArrayRecord):
    """Candidates of the current environment with their outputs, in the caller's signs."""

    batch: Batch
    f: Floats
    g: Floats
    h: Floats

    @classmethod
    def merge(cls, chunks: Sequence[ResultBatch]) -> ResultBatch:
        """Concatenate one or more chunks, and sort the results by id."""
        if len(chunks) == 1:
            return chunks[0]
        outputs = zip(*((chunk.f, chunk.g, chunk.h) for chunk in chunks), strict=True)
        merged = cls(Batch.join([chunk.batch for chunk in chunks]), *map(np.concatenate, outputs))
        return merged[merged.batch.ids.argsort(kind="stable")]

    def __len__(self) -> int:
        return len(self.f)

    def __getitem__(self, index: Ints | Mask) -> ResultBatch:
        return ResultBatch(self.batch[index], self.f[index], self.g[index], self.h[index])

    def replace_points(self, x: Floats, domain: Domain, scene: Scene) -> ResultBatch:
        """Record the points `x` that were really evaluated. An invalid one fails, and warns."""
        snapped, is_valid = domain.snap_points(x, scene)
        if (is_discarded := ~is_valid & self.is_successful()).any():
            ids = self.batch.ids[is_discarded]
            problem = domain.describe_invalid_point(x[is_discarded][0], scene)
            warnings.warn(
                f"x: {problem} for id {ids[0]}; recorded as failed: id {format_list(ids)}",
                AdjustmentWarning,
                skip_file_prefixes=(PACKAGE_DIRECTORY,),
            )
        outputs = (np.where(is_valid[:, None], y, np.nan) for y in (self.f, self.g, self.h))
        return ResultBatch(attrs.evolve(self.batch, x=snapped), *outputs)

    def is_successful(self) -> Mask:
        """Return a mask of the results whose required outputs are all finite."""
        return _is_finite(self.g, self.h) & (_is_finite(self.f) | ~self.batch.needs_objectives)

    def drop_incomplete(self) -> ResultBatch:
        """Return the results whose outputs are all finite."""
        for output in (self.f, self.g, self.h):
            if output.size and not all_true(np.isfinite(output)):
                return self[_is_finite(self.f, self.g, self.h)]
        return self

    def to_population(self, scene: Scene) -> Population:
        """Return the results with minimised objectives."""
        f = self.f * scene.space.signs if scene.space.maximize else self.f
        return Population(self.batch.ids, self.batch.x, f, self.g, self.h, self.batch.tags)


def _is_finite(*outputs: Floats) -> Mask:
    return np.all(np.isfinite(np.hstack(outputs)), axis=1)
