"""Read the columns of candidates and solutions by name."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from asktell_dmo.values.errors import ArgumentError, make_unknown_name_error
from asktell_dmo.values.records import Floats
from asktell_dmo.values.variables import Label


@attrs.frozen
class Columns:
    """The names of a space, without its arrays, so that a batch stays small when it is pickled.

    `labels` holds the labels of each categorical variable, and `integers` the indices of the
    variables whose values are all integers.
    """

    variables: tuple[str, ...]
    outputs: tuple[str, ...]
    context: tuple[str, ...]
    integers: frozenset[int]
    labels: Mapping[str, tuple[Label, ...]]

    @cached_property
    def _variable_indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.variables)}

    def read_column(self, name: str, x: Floats, values: Floats, names: tuple[str, ...]) -> Any:
        """Return a variable's column of `x`, or a column of `values`, whose `names` are given."""
        index = self._variable_indices.get(name)
        if index is None:
            if name not in names:
                raise make_unknown_name_error("name", name, self.variables + names)
            return values[:, names.index(name)]
        if labels := self.labels.get(name):
            dtype = None if len(set(map(type, labels))) == 1 else object
            return np.array(labels, dtype)[x[:, index].astype(int)]
        return x[:, index].astype(np.int64) if index in self.integers else x[:, index]

    def format_point(self, x: Floats) -> dict[str, Any]:
        """Return one decision vector by name, with integers as `int` and categories as labels."""
        values = x.tolist()
        for index in self.integers:
            values[index] = round(values[index])
        point = dict(zip(self.variables, values, strict=True))
        return point | {name: labels[point[name]] for name, labels in self.labels.items()}


def require_columns(columns: Columns | None, name: str) -> Columns:
    """Return `columns`. Raise `ArgumentError` for a record that no state has returned."""
    if columns is None:
        raise ArgumentError(f"name: only a state's own batches and solutions have {name!r}")
    return columns
