"""Pickle a caller's function for a worker process."""

import contextlib
import functools
import io
import pickle
from collections.abc import Callable
from typing import Any

import cloudpickle

from asktell_dmo.values.errors import ArgumentError

_LRU_CACHE_TYPE = type(functools.cache(abs))


class _FunctionPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # cloudpickle sends a cached function by name, and a worker lacks the driver's __main__.
        if isinstance(value, _LRU_CACHE_TYPE) and value.__module__ == "__main__":
            return _wrap_in_cache, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _wrap_in_cache(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def serialize_function(function: Callable[..., Any]) -> tuple[bytes, bool]:
    """Return the pickled function, and whether a worker must import ``__main__`` to load it.

    A function of the main script is pickled by value. If it uses a global that cannot be pickled,
    such as a ctypes library, it is pickled by name instead.
    """
    buffer = io.BytesIO()
    try:
        _FunctionPickler(buffer).dump(function)
    except Exception as error:
        with contextlib.suppress(Exception):
            return pickle.dumps(function), True
        raise ArgumentError(
            f'simulator: executor="processes" cannot pickle it: {type(error).__name__}: {error}'
        ) from error
    return buffer.getvalue(), False
