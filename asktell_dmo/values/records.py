"""Array types, and the base of the frozen records that hold arrays."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Mask = NDArray[np.bool_]
type Hashes = NDArray[np.uint64]
type Flags = NDArray[np.uint8]

_NDARRAY: Any = np.ndarray


def set_read_only[AnyArray: NDArray[Any]](array: AnyArray) -> AnyArray:
    """Make `array` read-only, in place, and return it."""
    array.setflags(write=False)
    return array


def values_equal(left: object, right: object) -> bool:
    """Compare two values, arrays by content and with NaN equal to itself."""
    if left is right:
        return True
    if isinstance(left, np.ndarray) and isinstance(right, np.ndarray):
        return np.array_equal(left, right, equal_nan=True)
    return not (isinstance(left, np.ndarray) or isinstance(right, np.ndarray)) and left == right


class FrozenRecord:
    """Base of frozen attrs records that compare by content, arrays included.

    Subclasses are declared with `@attrs.frozen(eq=False)`.
    """

    __slots__ = ()
    __match_args__: ClassVar[tuple[str, ...]]  # attrs sets this to the field names.

    def _get_field_values(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in self.__match_args__)

    def _get_compared_values(self) -> tuple[object, ...]:
        return self._get_field_values()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FrozenRecord) or type(other) is not type(self):
            return NotImplemented
        return all(
            map(
                values_equal, self._get_compared_values(), other._get_compared_values(), strict=True
            )
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickling and deep copying make arrays writable, so both call the constructor again.
        return type(self), self._get_field_values()


class ArrayRecord(FrozenRecord):
    """A record that makes the arrays among its own fields read-only."""

    __slots__ = ()

    def __attrs_post_init__(self) -> None:
        for name in self.__match_args__:
            value: Any = getattr(self, name)
            if value.__class__ is _NDARRAY:
                value.setflags(False)  # A keyword argument takes three times as long.


def all_true(mask: Mask) -> bool:
    """Return `mask.all()`; this is several times faster on small arrays."""
    return bool(np.count_nonzero(mask) == mask.size)
