"""Resolve the `executor` and `workers` arguments of `run`, `Controller` and `compare`."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any

from asktell_dmo.parallel.executors import (
    DaemonThreadExecutor,
    IsolatedProcessExecutor,
    get_dask_executor,
)
from asktell_dmo.parallel.thread_limits import get_threads_per_worker
from asktell_dmo.values.errors import SimulatorError
from asktell_dmo.values.validation import make_argument_error

_CLUSTER_POLL_INTERVAL = 1.0
_CLUSTER_QUEUE_DEPTH = 16
_PROBE_INTERVAL = 0.05

type ListFutures = Callable[[], list[Future[Any]]]


class Backend:
    """An executor, and what a scheduler must know about it.

    Attributes
    ----------
    executor
    is_owned
        Whether this library created the executor, and so shuts it down.
    is_remote
        Whether calls run in other processes, so that one may wait for its worker to start.
    is_size_known
        False for a caller's executor of an unknown kind, if `workers` was not passed.
    is_replaceable
        Whether this is a caller's process pool, which the crash of one worker breaks.
    queue_depth
        The maximum number of short calls to queue for one worker, to hide network latency.
    """

    is_size_known = True
    is_replaceable = False
    queue_depth = 1

    def __init__(
        self, executor: Executor, workers: int | None, *, is_owned: bool, is_remote: bool
    ) -> None:
        self.executor, self.is_owned, self.is_remote = executor, is_owned, is_remote
        self.max_workers = workers

    def get_worker_count(self) -> int:
        """Return the number of calls that can run concurrently."""
        return self.max_workers or 1

    def probe_capacity(self, list_running: ListFutures, notify: Callable[[], None]) -> None:
        """Look for a worker that no running call occupies, and call `notify` if there is one."""

    def close(self) -> None:
        """Shut down an owned executor. A caller's executor stays open."""
        if self.is_owned:
            self.executor.shutdown()


class _PoolBackend(Backend):
    """A caller's thread or process pool, which has no public attribute for its size.

    These pools start calls in FIFO order. So if a no-op finishes before any of n calls that were
    submitted earlier, the pool has more than n workers. The count never exceeds the true size.
    """

    def __init__(self, executor: Executor, workers: int | None) -> None:
        is_remote = not isinstance(executor, ThreadPoolExecutor)
        super().__init__(executor, workers, is_owned=False, is_remote=is_remote)
        self.is_replaceable = is_remote
        self._worker_count = 1
        self._next_probe_time = 0.0

    def get_worker_count(self) -> int:
        return self._worker_count

    def probe_capacity(self, list_running: ListFutures, notify: Callable[[], None]) -> None:
        if self._worker_count == self.max_workers or time.monotonic() < self._next_probe_time:
            return
        earlier_calls = list_running()

        def update_worker_count(probe: Future[Any]) -> None:
            has_succeeded = not probe.cancelled() and probe.exception() is None
            if has_succeeded and not any(future.done() for future in earlier_calls):
                self._worker_count = max(self._worker_count, len(earlier_calls) + 1)
                self._next_probe_time = 0.0
                notify()
            else:
                self._next_probe_time = time.monotonic() + _PROBE_INTERVAL

        self._next_probe_time = math.inf
        try:
            self.executor.submit(int).add_done_callback(update_worker_count)
            if self.is_remote and self._worker_count > 1:
                # A process pool starts workers on demand, so this starts several in parallel.
                for _ in range(self._worker_count):
                    self.executor.submit(int)
        except RuntimeError:  # The pool is broken or shut down, which the next real call reports.
            pass


class _ClusterBackend(Backend):
    """A Dask cluster, which may lose and gain workers."""

    def __init__(self, client: Any, executor: Executor, workers: int | None) -> None:
        super().__init__(executor, workers, is_owned=False, is_remote=True)
        self.queue_depth = 1 if workers else _CLUSTER_QUEUE_DEPTH
        self._client = client
        self._thread_count = 0
        self._next_poll_time = 0.0
        self._wake_up_task: Any = None

    def get_worker_count(self) -> int:
        if time.monotonic() >= self._next_poll_time:
            try:
                self._thread_count = sum(self._client.nthreads().values())
                if self._thread_count:
                    self._wake_up_task = None
                elif self._wake_up_task is None:
                    # An adaptive cluster starts no worker until a task waits for one.
                    self._wake_up_task = self._client.submit(int, pure=False)
            except Exception as error:
                raise SimulatorError(
                    f"the executor does not respond; its Dask client is {self._client.status}"
                ) from error
            self._next_poll_time = time.monotonic() + _CLUSTER_POLL_INTERVAL
        return min(self._thread_count, self.max_workers or self._thread_count)


def resolve_executor(executor: Any, workers: int | None) -> Backend:
    """Return the backend for ``"threads"``, ``"processes"``, an `Executor` or a Dask client."""
    if executor == "threads":
        return Backend(DaemonThreadExecutor(), workers, is_owned=True, is_remote=False)
    import loky

    if executor == "processes":
        workers = workers or loky.cpu_count()
        processes = IsolatedProcessExecutor(thread_limit=get_threads_per_worker(workers))
        return Backend(processes, workers, is_owned=True, is_remote=True)
    if cluster_executor := get_dask_executor(executor):
        return _ClusterBackend(executor, cluster_executor, workers)
    if isinstance(executor, ThreadPoolExecutor | ProcessPoolExecutor | loky.ProcessPoolExecutor):
        return _PoolBackend(executor, workers)
    if isinstance(executor, str | type) or not hasattr(executor, "submit"):
        raise make_argument_error(
            "executor", '"threads", "processes", an Executor or a Dask client', executor
        )
    backend = Backend(executor, workers, is_owned=False, is_remote=True)
    backend.is_size_known = workers is not None
    return backend
