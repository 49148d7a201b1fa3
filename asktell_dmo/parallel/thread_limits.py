"""Limit BLAS threads: to one while the library fits a model, and to cores / workers in workers.

The library's matrices are small, so further threads only spin and compete with the caller's
workers. The thread count can also change floating-point rounding, and with it a seeded run.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

from threadpoolctl import ThreadpoolController, threadpool_limits

_THREAD_LIMIT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def get_threads_per_worker(workers: int) -> int | None:
    """Return the thread limit of one worker, or None if an environment variable sets it."""
    from loky import cpu_count  # Unlike os.cpu_count, it respects a container's CPU quota.

    if any(map(os.environ.get, _THREAD_LIMIT_VARIABLES)):
        return None
    return max(cpu_count() // workers, 1)


def make_thread_limit_variables(threads: int) -> dict[str, str]:
    """Return the environment variables that limit libraries which are not loaded yet."""
    return dict.fromkeys(_THREAD_LIMIT_VARIABLES, str(threads))


def limit_process_threads(threads: int) -> None:
    """Set the thread limit of this process permanently."""
    os.environ.update(make_thread_limit_variables(threads))
    threadpool_limits(threads)


@lru_cache(maxsize=8)
def _get_controller(*loaded_libraries: bool) -> Any:
    """Return the thread pools. The arguments are the cache key: an import can add a pool."""
    return ThreadpoolController()


def _make_empty_limit() -> Any:
    """Return a context manager that limits no pool.

    From version 3.8, threadpoolctl ignores every thread but the one that set a limit, until that
    thread exits a `with` block. Exiting this block lets another thread change the limit.
    """
    return _get_controller().select(user_api=[]).limit()


class _SharedLimit:
    """The limit is process-wide, so the lowest one that any thread requests applies."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._requested_limits: list[int] = []
        self._applied_key: tuple[int | None, bool, bool] | None = None
        self._limiter: Any = None

    @contextmanager
    def __call__(self, threads: int) -> Iterator[None]:
        with self._lock:
            self._requested_limits.append(threads)
            self._apply_lowest_limit()
        try:
            yield
        finally:
            with self._lock:
                self._requested_limits.remove(threads)
                self._apply_lowest_limit()

    def _apply_lowest_limit(self) -> None:
        threads = min(self._requested_limits, default=None)
        loaded = ("scipy.linalg" in sys.modules, "sklearn" in sys.modules)
        if (threads, *loaded) == self._applied_key:
            return
        with _make_empty_limit():
            if self._limiter:
                self._limiter.restore_original_limits()
            self._applied_key, self._limiter = (threads, *loaded), None
            if threads:
                pools = _get_controller(*loaded).select(user_api="blas")
                lowest = min([threads, *(pool.num_threads for pool in pools.lib_controllers)])
                self._limiter = pools.limit(limits=lowest)


limit_threads = _SharedLimit()
limit_to_one_thread = partial(limit_threads, 1)
