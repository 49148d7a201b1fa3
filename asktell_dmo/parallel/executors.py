"""Executors that survive a hung or crashed call."""

import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from asktell_dmo.values.validation import make_argument_error

if TYPE_CHECKING:
    from asktell_dmo.parallel.worker_process import WorkerProcess


class DaemonThreadExecutor(Executor):
    """Runs each call on a daemon thread, and starts a thread whenever none is idle.

    A `ThreadPoolExecutor` joins its threads when Python exits, so one hung call would block the
    exit forever.
    """

    def __init__(self) -> None:
        self._tasks: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._idle_threads = threading.Semaphore(0)
        self._thread_count = 0

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if not self._idle_threads.acquire(blocking=False):
            self._thread_count += 1
            threading.Thread(target=self._run_tasks, name="asktell-dmo", daemon=True).start()
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        self._tasks.put((future, partial(fn, *args, **kwargs)))
        return future

    def _run_tasks(self) -> None:
        while task := self._tasks.get():
            future, call = task
            try:
                complete_future = partial(future.set_result, call())
            except BaseException as error:
                complete_future = partial(future.set_exception, error)
            # Released first, so that the caller that receives the result reuses this thread.
            self._idle_threads.release()
            complete_future()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for _ in range(self._thread_count):
            self._tasks.put(None)


class IsolatedProcessExecutor(Executor):
    """Runs each call in a worker process, and starts a worker whenever none is idle.

    Each worker is a loky pool of size 1. In a shared pool, one crash fails every call, and a hung
    worker cannot be killed alone. Calls may be closures and lambdas.

    Attributes
    ----------
    is_worker_reusable
        A predicate on a call's return value. If it is false, the worker is killed, not reused.
    """

    def __init__(self, thread_limit: int | None = None) -> None:
        self.is_worker_reusable: Callable[[Any], bool] = lambda _: True
        self._thread_limit = thread_limit
        self._preloaded_function: bytes | None = None
        self._imports_main = False
        self._idle_workers: list[WorkerProcess] = []
        self._busy_workers: dict[Future[Any], WorkerProcess] = {}
        self._worker_by_future: WeakKeyDictionary[Future[Any], WorkerProcess] = WeakKeyDictionary()

    def preload_function(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Send `function` once to each new worker, and return the callable to submit in its place.

        The function's own state, such as a cached model, then lasts from call to call.
        """
        from asktell_dmo.parallel import pickling, worker_process

        self._preloaded_function, self._imports_main = pickling.serialize_function(function)
        return worker_process.call_preloaded_function

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        self.reclaim_workers()
        worker = self._idle_workers.pop() if self._idle_workers else self._start_worker()
        try:
            future = worker.submit(fn, *args, **kwargs)
        except BrokenExecutor:
            worker.kill()
            worker = self._start_worker()
            future = worker.submit(fn, *args, **kwargs)
        self._busy_workers[future] = self._worker_by_future[future] = worker
        return future

    def reclaim_workers(self) -> None:
        """Make each worker whose call has finished idle, or kill it if it is not reusable."""
        for future in [future for future in self._busy_workers if future.done()]:
            if future.cancelled() or future.exception() or self.is_worker_reusable(future.result()):
                self._idle_workers.append(self._busy_workers.pop(future))
            else:
                self.kill_worker(future)

    def _start_worker(self) -> WorkerProcess:
        # Imported here because loky is slow to load, and the one-step commands start no worker.
        from asktell_dmo.parallel.worker_process import WorkerProcess

        return WorkerProcess(self._thread_limit, self._preloaded_function, self._imports_main)

    def kill_worker(self, future: Future[Any]) -> None:
        """Kill the worker that runs `future`, and its descendants."""
        if worker := self._busy_workers.pop(future, None):
            worker.kill()

    def get_exit_code(self, future: Future[Any]) -> int | None:
        """Return the exit code of the worker that ran `future`, or None if it is alive."""
        return self._worker_by_future[future].exit_code

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Kill the busy workers, let the idle ones exit, and kill the descendants of both."""
        self.reclaim_workers()
        for future in list(self._busy_workers):
            self.kill_worker(future)
        while self._idle_workers:
            self._idle_workers.pop().close()


def get_dask_executor(client: Any) -> Executor | None:
    """Return the executor of a Dask client, or None if `client` is anything else."""
    if not (hasattr(client, "get_executor") and hasattr(client, "nthreads")):
        return None
    if client.asynchronous:
        raise make_argument_error("executor", "a Dask client that is not asynchronous", client)
    # Dask would answer the retry of a pure call from its cache.
    return client.get_executor(pure=False)
