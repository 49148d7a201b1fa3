"""Validate results that were never asked, such as a plant's log, and select the relevant ones."""

import warnings
from typing import Any

import attrs
import numpy as np

from asktell_dmo.kernel.outputs import check_outputs
from asktell_dmo.kernel.trials.results import PACKAGE_DIRECTORY
from asktell_dmo.values.errors import ArgumentError, ObservationWarning, format_list
from asktell_dmo.values.records import Floats, Ints, Mask
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.space import Space
from asktell_dmo.values.tables import get_table, stack_columns
from asktell_dmo.values.times import convert_times
from asktell_dmo.values.validation import check_floats, check_matrix

_POOL_FACTOR = 10


@attrs.frozen(eq=False)
class ObservationTable:
    """Results in the caller's units and signs, with the context and time of each."""

    x: Floats
    outputs: Floats
    contexts: Floats
    times: Floats
    is_past: bool

    @classmethod
    def from_arguments(
        cls,
        x: Any,
        outputs: tuple[Any, Any, Any],
        context: Any,
        time: Any,
        space: Space,
        scene: Scene,
    ) -> ObservationTable:
        """Validate the arguments of `State.add_observations`. An invalid entry becomes NaN."""
        if (table := get_table(x, space.variables)) is not None:
            # Ignoring the table's own context or time would put stale results on the front.
            if context is None and any(name in table for name in space.context):
                context = x
            if time is None and "time" not in (*space.variables, *space.columns.outputs):
                index = getattr(x, "index", None)
                time = table.get("time", index if hasattr(index, "tz") else None)
            if outputs[0] is None:
                names = space.columns.outputs
                outputs = (stack_columns("x", table, names, is_lenient=True), None, None)
                outputs = space.split_outputs(outputs[0])
            x = stack_columns("x", table, space.variables, space.columns.labels, is_lenient=True)
        x = check_matrix("x", x, space.n_variables)
        values = np.hstack(check_outputs(outputs, space, len(x), is_lenient=True))
        contexts = _check_contexts(context, space, scene, len(x))
        times = np.atleast_1d(scene.time if time is None else convert_times(time))
        is_past = context is not None or time is not None
        return cls(
            x, values, contexts, _broadcast_rows("time", times[:, None], len(x))[:, 0], is_past
        )

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Mask | Ints) -> ObservationTable:
        columns = (self.x, self.outputs, self.contexts, self.times)
        x, outputs, contexts, times = (column[rows] for column in columns)
        return ObservationTable(x, outputs, contexts, times, self.is_past)

    def drop_invalid(self, space: Space) -> ObservationTable:
        """Return the complete rows, and warn about the others. Raise if there is no other."""
        is_valid = np.isfinite(self.times)
        for values in (self.x, self.outputs, self.contexts):
            is_valid &= np.isfinite(values).all(axis=1)
        is_valid[is_valid] = np.isfinite(space.encode_points(self.x[is_valid])).all(axis=1)
        if len(invalid := np.flatnonzero(~is_valid)):
            message = (
                f"{len(invalid)} of {len(self)} rows have a missing or invalid value: "
                f"row {format_list(invalid)}"
            )
            if not is_valid.any():
                raise ArgumentError(f"x: expected at least one complete row, but {message}")
            warnings.warn(
                f"{message}; they were skipped",
                ObservationWarning,
                skip_file_prefixes=(PACKAGE_DIRECTORY,),
            )
        return self[is_valid]

    def select_relevant(self, count: int, space: Space, scene: Scene) -> Ints:
        """Return the indices of at most `count` rows, the most relevant last.

        Three pools contribute equally: recent rows, for later contexts; the latest rows; and
        those with the nearest context. From each, the most widely spread points are taken, since
        a plant's log repeats its usual settings.
        """
        unit_x = space.search_space.to_unit(space.encode_points(self.x))
        contexts = self.contexts - (scene.context if len(scene.context) else self.contexts[-1])
        contexts = contexts / np.where((ranges := np.ptp(contexts, axis=0)) > 0, ranges, 1)
        newest_first = np.lexsort((np.arange(len(self)), self.times))[::-1]
        distances = np.linalg.norm(contexts, axis=1)[newest_first]
        # The age is a small penalty, so that it only decides between similar contexts.
        scores = distances + 0.2 * distances.mean() * np.linspace(0, 1, len(self))
        pool_size, features = _POOL_FACTOR * count // 3, np.hstack([unit_x, contexts])
        pools = (
            newest_first[scores.argsort(kind="stable")[:pool_size]],
            newest_first[:count],
            newest_first[: _POOL_FACTOR * pool_size],
        )
        selected: list[int] = []
        for index, pool in enumerate(pools):
            _extend_spread(selected, pool, features, count * (index + 1) // len(pools))
        return np.array(selected[::-1], dtype=np.int64)


def _extend_spread(selected: list[int], pool: Ints, features: Floats, size: int) -> None:
    """Append members of `pool` to `selected`, up to `size`, by farthest-point sampling."""
    pool = pool[~np.isin(pool, selected)]
    points, distances = features[pool], np.full(len(pool), np.inf)
    for _ in range(min(size - len(selected), len(pool))):
        index = int(distances.argmax())
        selected.append(int(pool[index]))
        distances = np.minimum(distances, np.square(points - points[index]).sum(axis=1))
        distances[index] = -1


def _check_contexts(context: Any, space: Space, scene: Scene, count: int) -> Floats:
    if context is None:
        return np.broadcast_to(scene.context, (count, len(scene.context)))
    if (table := get_table(context, space.context)) is not None:
        if not space.context:
            raise ArgumentError("context: expected a matrix, since the space names no context")
        context = stack_columns("context", table, space.context, is_lenient=True)
    size = len(space.context) or len(scene.context)
    if not size:  # The state has no context yet. A vector with an entry for each row is a column.
        shape = check_floats("context", context).shape
        size = 1 if shape in ((), (count,)) else shape[-1]
    return _broadcast_rows("context", check_matrix("context", context, size), count)


def _broadcast_rows(argument: str, values: Floats, count: int) -> Floats:
    if values.ndim != 2 or len(values) not in (1, count):
        raise ArgumentError(f"{argument}: expected one entry or {count}, got {len(values)}")
    return np.broadcast_to(values, (count, values.shape[1]))
