"""`Memo`, the state that a component keeps between calls, and its typed form."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, Self, get_args, get_type_hints

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from asktell_dmo.values.errors import ArgumentError, ContractError, format_list
from asktell_dmo.values.records import set_read_only, values_equal


class Memo(Mapping[str, NDArray[Any]]):
    """Named arrays of numbers: the only state that a component keeps between calls.

    It is an immutable mapping, and ``memo | changes`` returns an updated copy.

    Parameters
    ----------
    arrays : mapping of str to array_like, optional
    **named_arrays : array_like
        The entries, which are copied and made read-only.

    Raises
    ------
    ArgumentError
        If a key is not a string, or a value is not an array of real numbers.

    Examples
    --------
    >>> memo = Memo(calls=1) | {"drift": [0.5, 0.0]}
    >>> int(memo["calls"]), memo["drift"].shape
    (1, (2,))
    """

    __slots__ = ("_arrays",)

    def __init__(
        self, arrays: Mapping[str, ArrayLike] | None = None, /, **named_arrays: ArrayLike
    ) -> None:
        self._arrays = {
            name: _copy_array(name, content)
            for name, content in {**(arrays or {}), **named_arrays}.items()
        }

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __or__(self, changes: Mapping[str, ArrayLike]) -> Memo:
        merged = Memo(changes)
        merged._arrays = self._arrays | merged._arrays
        return merged

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Memo):
            return NotImplemented
        return self.keys() == other.keys() and all(
            values_equal(self[key], other[key]) for key in self
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (self._arrays,)

    def __repr__(self) -> str:
        return f"Memo({', '.join(f'{name}{array.shape}' for name, array in self.items())})"


def _copy_array(name: object, content: ArrayLike) -> NDArray[Any]:
    # C order, as after a load: sums over another layout can round differently.
    array = np.array(content, order="C")
    if not isinstance(name, str) or array.dtype.kind not in "biuf":
        raise ArgumentError(
            f"memo: expected arrays of real numbers under string keys, "
            f"got {type(content).__name__} of {array.dtype} under {name!r}"
        )
    return set_read_only(array)


def memo_field(key: str, default: Any = attrs.NOTHING) -> Any:
    """Declare a field of a `MemoRecord` that is stored under `key` rather than its own name.

    Parameters
    ----------
    key : str
        The key in the memo, and so in saved states.
    default : optional
        The value when the memo has no such key.

    Returns
    -------
    attrs field
    """
    return attrs.field(default=default, metadata={"memo_key": key})


class MemoRecord:
    """Base of attrs classes that hold a component's state, and convert to and from a `Memo`.

    A field is an array, an `int`, a `float`, a `bool` or another `MemoRecord`, whose entries are
    stored in the same memo. None is stored as no entry, and a missing entry gives the field's
    default. The keys are part of the file format.

    >>> @attrs.frozen
    ... class Progress(MemoRecord):
    ...     call_count: int = memo_field("calls", default=0)
    >>> Progress.from_memo(Memo(calls=3)), list(Progress().to_memo())
    (Progress(call_count=3), ['calls'])
    """

    __slots__ = ()

    @classmethod
    def from_memo(cls, memo: Memo) -> Self:
        """Return the typed state. Raise `ContractError` for a key that no field declares.

        Parameters
        ----------
        memo : Memo
            The result of `to_memo`, or an empty memo for the defaults.

        Returns
        -------
        MemoRecord
            An instance of this class.
        """
        if unknown_keys := memo._arrays.keys() - _get_keys(cls):
            raise ContractError(
                f"memo: {cls.__name__} has no field for the keys "
                f"{format_list(sorted(unknown_keys))}"
            )
        return cls._structure(memo._arrays)

    @classmethod
    def _structure(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        values: dict[str, Any] = {}
        for name, key, scalar_type, record_type in _get_fields(cls):
            if record_type is not None:
                if not _get_keys(record_type).isdisjoint(arrays):
                    values[name] = record_type._structure(arrays)
            elif key in arrays:
                values[name] = scalar_type(arrays[key]) if scalar_type else arrays[key]
        return cls(**values)

    def to_memo(self) -> Memo:
        """Return the state as named arrays."""
        memo = Memo()
        for name, key, _, record_type in _get_fields(type(self)):
            if (value := getattr(self, name)) is None:
                continue
            if record_type is not None:
                memo._arrays |= value.to_memo()._arrays
            else:
                memo._arrays[key] = value if _is_immutable(value) else _copy_array(key, value)
        return memo


def _is_immutable(value: object) -> bool:
    """Return whether `value` is an array that a memo can share without a copy."""
    if not isinstance(value, np.ndarray):
        return False
    return value.flags.c_contiguous and value.flags.owndata and not value.flags.writeable


class _Field(NamedTuple):
    name: str
    key: str
    scalar_type: type | None
    record_type: type[MemoRecord] | None


def _inspect_fields(cls: Any) -> tuple[_Field, ...]:
    hints, fields = get_type_hints(cls), []
    for field in attrs.fields(cls):
        types = [t for t in get_args(hints[field.name]) or [hints[field.name]] if type(t) is type]
        scalar_type = next((t for t in types if t in (int, float, bool)), None)
        record_type = next((t for t in types if issubclass(t, MemoRecord)), None)
        key = field.metadata.get("memo_key", field.name)
        fields.append(_Field(field.name, key, scalar_type, record_type))
    return tuple(fields)


def _collect_keys(cls: Any) -> frozenset[str]:
    return frozenset().union(
        *(_get_keys(f.record_type) if f.record_type else [f.key] for f in _get_fields(cls))
    )


_get_fields: Callable[[type], tuple[_Field, ...]] = cache(_inspect_fields)
_get_keys: Callable[[type], frozenset[str]] = cache(_collect_keys)
