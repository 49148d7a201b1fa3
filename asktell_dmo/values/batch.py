"""Candidates to evaluate, and the origin of each."""

from collections.abc import Sequence
from typing import Any, overload

import attrs
import numpy as np
from numpy.typing import NDArray

from asktell_dmo.values.columns import Columns, require_columns
from asktell_dmo.values.errors import make_unknown_name_error
from asktell_dmo.values.records import ArrayRecord, Flags, Floats, Ints, Mask, set_read_only

# `Batch.kinds` holds an origin code in the bits of ORIGIN, and two flags. Saved states hold these
# numbers, so they must not change.
SAMPLE, OFFSPRING, RESPONSE, PROBE, SUGGESTION, DETECTION = range(6)
ORIGIN = 7
REPEAT = 8
CONSTRAINTS_ONLY = 16

_ORIGIN_NAMES = ("sample", "offspring", "response", "probe", "suggestion", "detection")


@attrs.frozen(eq=False, repr=False)
class Batch(ArrayRecord):
    """Candidates that the caller is asked to evaluate. Index or slice it for a smaller batch.

    ``batch["name"]`` is the column of a variable or a context variable, with labels for a category.

    Attributes
    ----------
    ids : ndarray of int, shape (n_points,)
        The ids that `State.tell` accepts.
    x : ndarray, shape (n_points, n_variables)
        The decision vectors.
    kinds, tags : ndarray of int, shape (n_points,)
        Internal codes. Use `reasons`, `has_origin` and `needs_objectives` instead.
    environment : int
        The index of the environment that the candidates belong to.
    time : float
        That environment's time.
    context : ndarray, shape (n_context,)
        That environment's context.
    columns, search_x
        Internal: the names, and the search coordinates if they differ from `x`.
    """

    ids: Ints
    x: Floats
    kinds: Flags
    tags: Ints
    environment: int
    time: float
    context: Floats
    columns: Columns | None = None
    search_x: Floats | None = None

    def _get_compared_values(self) -> tuple[object, ...]:
        return self._get_field_values()[:-2]

    def to_search_coordinates(self) -> Batch:
        """Return the batch as the kernel holds it."""
        if self.search_x is None:
            return self
        return attrs.evolve(self, x=self.search_x, search_x=None)

    @property
    def reasons(self) -> NDArray[np.str_]:
        """Why each candidate is asked: its origin (see `has_origin`), or ``reevaluation`` for a
        point that was asked before."""
        origins = np.array(_ORIGIN_NAMES)[self.kinds & ORIGIN]
        return set_read_only(np.where(self.kinds & REPEAT, "reevaluation", origins))

    @property
    def needs_objectives(self) -> Mask:
        """False for the candidates of which only the constraints are required."""
        return set_read_only(self.kinds < CONSTRAINTS_ONLY)

    def has_origin(self, *origins: str) -> Mask:
        """Return a mask of the candidates that come from any of `origins`.

        Unlike `reasons`, this does not distinguish a reevaluation from a new point.

        Parameters
        ----------
        *origins : {"sample", "offspring", "response", "probe", "suggestion", "detection"}

        Returns
        -------
        ndarray of bool, shape (n_points,)

        Raises
        ------
        ArgumentError
            If an origin is unknown.
        """
        for origin in origins:
            if origin not in _ORIGIN_NAMES:
                raise make_unknown_name_error("origins", origin, _ORIGIN_NAMES)
        return np.array([name in origins for name in _ORIGIN_NAMES])[self.kinds & ORIGIN]

    @classmethod
    def join(cls, batches: Sequence[Batch]) -> Batch:
        """Concatenate one or more batches of the same environment, in order.

        Parameters
        ----------
        batches : sequence of Batch

        Returns
        -------
        Batch
        """
        first = batches[0]
        if len(batches) == 1:
            return first
        columns = zip(*((b.ids, b.x, b.kinds, b.tags) for b in batches), strict=True)
        ids, x, kinds, tags = map(np.concatenate, columns)
        encoded = [batch.search_x for batch in batches if batch.search_x is not None]
        metadata = (first.environment, first.time, first.context, first.columns)
        return cls(ids, x, kinds, tags, *metadata, np.concatenate(encoded) if encoded else None)

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, index: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(
        self, index: int | np.integer[Any] | slice | list[int] | NDArray[Any]
    ) -> Batch: ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, str):
            columns = require_columns(self.columns, index)
            contexts = np.broadcast_to(self.context, (len(self), len(self.context)))
            names = columns.context[: len(self.context)]
            return columns.read_column(index, self.x, contexts, names)
        if isinstance(index, int | np.integer):
            index = [index]
        return Batch(
            self.ids[index],
            self.x[index],
            self.kinds[index],
            self.tags[index],
            self.environment,
            self.time,
            self.context,
            self.columns,
            None if self.search_x is None else self.search_x[index],
        )

    def __repr__(self) -> str:
        ids = np.array2string(self.ids, threshold=8)
        return f"Batch({len(self)} candidates of environment {self.environment}, ids={ids})"
