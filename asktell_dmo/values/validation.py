"""Validate arguments and settings, and convert them to private copies."""

import reprlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from asktell_dmo.values.errors import (
    ArgumentError,
    format_list,
    make_unknown_name_error,
)
from asktell_dmo.values.records import Floats, set_read_only

MAX_SECONDS = 1e9


def make_argument_error(argument: str, expected: str, value: object) -> ArgumentError:
    """Return the error that names the argument, the expected value and the actual one."""
    return ArgumentError(f"{argument}: expected {expected}, got {reprlib.repr(value)}")


def check_floats(argument: str, value: Any) -> Floats:
    """Return a read-only float copy. None and masked entries become NaN."""
    try:
        array = np.array(value, order="C")
        if array.dtype != np.float64:
            if array.dtype.kind not in "biufO":
                raise TypeError
            array = array.astype(np.float64)
    except TypeError, ValueError, OverflowError:
        raise make_argument_error(argument, "real numbers in a regular array", value) from None
    if type(value).__name__ == "MaskedArray":  # Compared by name, to avoid importing numpy.ma.
        array[value.mask] = np.nan
    return set_read_only(array)


def check_matrix(argument: str, value: Any, columns: int, rows: int | None = None) -> Floats:
    """Return a matrix of shape (rows, columns). A vector is accepted for one row or column."""
    array = check_floats(argument, value)
    if array.ndim >= 2:
        matrix = array
    elif array.size == 0:
        matrix = array.reshape(0 if columns else rows or 0, columns)
    else:
        matrix = array.reshape((-1, 1) if columns == 1 else (1, -1))
    if matrix.ndim != 2 or matrix.shape[1] != columns or rows not in (None, len(matrix)):
        raise ArgumentError(
            f"{argument}: expected shape ({'any' if rows is None else rows}, {columns}), "
            f"got shape {array.shape}"
        )
    return matrix


def check_vector(argument: str, value: Any, size: int) -> Floats:
    """Return `size` numbers, none of them NaN. A scalar is broadcast."""
    array = check_floats(argument, value)
    if array.shape not in ((), (size,)):
        raise ArgumentError(f"{argument}: expected one value or {size}, got shape {array.shape}")
    if np.isnan(array).any():
        raise make_argument_error(argument, "numbers, not NaN or None", value)
    return set_read_only(np.full(size, array))


def check_number(
    argument: str, value: Any, minimum: float = -np.inf, maximum: float = np.inf
) -> float:
    """Return `value` as a float. It must be finite, with ``minimum <= value <= maximum``."""
    array = check_floats(argument, value)
    if array.ndim or not (np.isfinite(array) and minimum <= array <= maximum):
        raise make_argument_error(
            argument, f"a finite number{_format_range(minimum, maximum)}", value
        )
    return float(array)


def check_integer(argument: str, value: Any, minimum: int = 0, maximum: float = np.inf) -> int:
    """Return `value` as an int. It must be an integer, with ``minimum <= value <= maximum``."""
    is_integer = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not is_integer or not minimum <= value <= maximum:
        raise make_argument_error(argument, f"an integer{_format_range(minimum, maximum)}", value)
    return int(value)


def _format_range(minimum: float, maximum: float) -> str:
    if maximum < np.inf:
        return f" from {minimum:,} to {maximum:,}"
    return f" >= {minimum:,}" if minimum > -np.inf else ""


def check_names(
    argument: str, value: Any, prefix: str, minimum: int, maximum: int
) -> tuple[str, ...]:
    """Return distinct names, from a list of them or from a count."""
    if not isinstance(value, Iterable):
        return tuple(
            f"{prefix}{i}" for i in range(check_integer(argument, value, minimum, maximum))
        )
    names = (value,) if isinstance(value, str) else tuple(value)
    if isinstance(value, set | frozenset) or not all(isinstance(n, str) and n for n in names):
        raise make_argument_error(argument, "a count or a list of names", value)
    if not minimum <= len(names) <= maximum:
        raise make_argument_error(argument, f"{minimum:,} to {maximum:,} names", value)
    if len(set(names)) < len(names):
        raise make_argument_error(argument, "distinct names", value)
    return tuple(map(str, names))


def resolve_indices(argument: str, value: Any, names: Sequence[str]) -> tuple[int, ...]:
    """Return sorted indices, from any mix of names and indices."""
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    index_by_name = {name: index for index, name in enumerate(names)}
    indices = set()
    for item in items:
        if isinstance(item, str) and item not in index_by_name:
            raise make_unknown_name_error(argument, item, names)
        indices.add(
            index_by_name[item]
            if isinstance(item, str)
            else check_integer(argument, item, 0, len(names) - 1)
        )
    return tuple(sorted(indices))


def check_seconds(argument: str, value: Any) -> float | None:
    """Return a positive duration in seconds, or None for None."""
    if value is not None and check_number(argument, value, maximum=MAX_SECONDS) <= 0:
        raise make_argument_error(argument, "a positive number of seconds", value)
    return None if value is None else float(value)


def check_output(
    argument: str, value: Any, names: Sequence[str], rows: int, needed: bool
) -> Floats:
    """Return one of `f`, `g` and `h` with shape (rows, len(names)). A row of None becomes NaN."""
    if value is None:
        if names and rows and needed:
            raise ArgumentError(
                f"{argument}: expected shape ({rows}, {len(names)}) "
                f"for {format_list(names)}, got None"
            )
        return np.full((rows, len(names)), np.nan) if names else np.empty((rows, 0))
    if (
        isinstance(value, (list, tuple))
        and len(value) == rows
        and any(row is None for row in value)
    ):
        nan_row = np.full((1, len(names)), np.nan)
        matrices = [
            nan_row if row is None else check_matrix(argument, row, len(names), 1) for row in value
        ]
        return np.concatenate(matrices)
    return check_matrix(argument, value, len(names), rows)


type Validator = Callable[[Any, Any, Any], object]


def require_integer(minimum: int = 0, maximum: float = np.inf) -> Validator:
    """Return an attrs validator that applies `check_integer` to a setting."""
    return lambda _, field, value: check_integer(field.name, value, minimum, maximum)


def require_number(minimum: float = -np.inf, maximum: float = np.inf) -> Validator:
    """Return an attrs validator that applies `check_number` to a setting."""
    return lambda _, field, value: check_number(field.name, value, minimum, maximum)


def require_bool(_: object, field: Any, value: object) -> None:
    """Raise `ArgumentError` unless a setting is a bool. This is an attrs validator."""
    if not isinstance(value, bool | np.bool_):
        raise make_argument_error(field.name, "True or False", value)
