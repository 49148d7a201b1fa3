"""Convert arguments that are given by name, as mappings or data frames, to arrays."""

from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from asktell_dmo.values.errors import ArgumentError, format_list, make_unknown_name_error
from asktell_dmo.values.records import Floats
from asktell_dmo.values.validation import check_floats, make_argument_error
from asktell_dmo.values.variables import Label

type Labels = Mapping[str, tuple[Label, ...]]


def get_table(value: Any, names: Collection[str]) -> Mapping[str, Any] | None:
    """Return the columns of a mapping, a list of mappings, or a pandas object; otherwise None.

    A pandas object that has none of `names` is an ordinary array, and is read by position.
    """
    if type(value) is np.ndarray or value is None:
        return None
    if isinstance(value, Mapping):
        return value
    if isinstance(value, list | tuple) and value and all(isinstance(v, Mapping) for v in value):
        keys = dict.fromkeys(key for row in value for key in row)
        return {key: [row.get(key) for row in value] for key in keys}
    if hasattr(value, "iloc") and not set(names).isdisjoint(keys := dict.fromkeys(value.keys())):
        return {key: value[key] for key in keys}
    return None


def check_known_names(argument: str, keys: Collection[str], names: Sequence[str]) -> None:
    """Raise `ArgumentError`, with the nearest name, for the first key that is not in `names`."""
    known = set(names)
    for key in keys:
        if key not in known:
            raise make_unknown_name_error(argument, key, names)


def stack_columns(
    argument: str,
    table: Mapping[str, Any],
    names: Sequence[str],
    labels: Labels | None = None,
    *,
    is_lenient: bool = False,
) -> Floats:
    """Return the columns `names` as a matrix, with label indices. A scalar fills its column.

    If `is_lenient`, an entry that is not a number or a known label becomes NaN.
    """
    columns = []
    for name in names:
        if name not in table:
            unused_keys = [str(key) for key in table if key not in names]
            similar_keys = get_close_matches(name, unused_keys, n=1, cutoff=0.5)
            hint = f"; did you mean {name!r} by {similar_keys[0]!r}?" if similar_keys else ""
            raise ArgumentError(
                f"{argument}: expected a value for {name!r}, got only {format_list(table)}{hint}"
            )
        column_labels = labels.get(name) if labels else None
        path = f"{argument}[{name!r}]"
        columns.append(_convert_column(path, table[name], column_labels, is_lenient))
    lengths = {len(column) for column in columns if column.ndim}
    if len(lengths) > 1:
        raise make_argument_error(argument, "columns of equal length", sorted(lengths))
    matrix = np.empty((lengths.pop() if lengths else 1, len(names)))
    for index, column in enumerate(columns):
        matrix[:, index] = column
    return matrix


def update_vector(
    argument: str, value: Any, names: Sequence[str], current: Floats, labels: Labels | None = None
) -> Any:
    """Return `current` with the entries that `value` names. Any other `value` is returned as is."""
    table = get_table(value, names)
    if table is None:
        return value
    if table and not names:
        raise make_argument_error(argument, f"a list, since the space names no {argument}", value)
    check_known_names(argument, table, names)
    if not names:
        return current
    defaults = dict(zip(names, current.tolist(), strict=False))
    given_names = [name for name in names if name in table or name not in defaults]
    matrix = stack_columns(argument, table, given_names, labels)
    if len(matrix) != 1:
        raise make_argument_error(argument, "one value for each name", value)
    entries = defaults | dict(zip(given_names, matrix[0].tolist(), strict=True))
    return [entries[name] for name in names]


def _convert_column(
    argument: str, column: Any, labels: tuple[Label, ...] | None, is_lenient: bool
) -> Floats:
    if labels is not None:
        entries, indices = np.array(column, object), {label: i for i, label in enumerate(labels)}
        if not is_lenient:
            for entry in entries.flat:
                if entry not in indices:
                    raise make_unknown_name_error(argument, entry, map(str, labels))
        values = np.reshape([indices.get(entry, np.nan) for entry in entries.flat], entries.shape)
    else:
        try:
            values = check_floats(argument, column)
        except ArgumentError:
            if not is_lenient:
                raise
            values = np.vectorize(_parse_entry, [float])(np.array(column, object))
    if values.ndim > 1:
        raise ArgumentError(f"{argument}: expected a number or a vector, got shape {values.shape}")
    return values


def _parse_entry(entry: Any) -> float:
    try:
        return float(entry)
    except TypeError, ValueError:
        return np.nan
