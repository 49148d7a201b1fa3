"""One worker process on loky: its start, its preloaded function, and its termination."""

import atexit
import functools
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any

import loky
import psutil
from loky.backend.context import LokyContext
from loky.backend.process import LokyProcess

from asktell_dmo.parallel.process_tree import kill_process_tree, kill_tagged_processes
from asktell_dmo.parallel.supervisor import Supervisor
from asktell_dmo.parallel.thread_limits import limit_process_threads

# Seconds that an idle worker gets to run its exit handlers.
_EXIT_TIMEOUT = 5.0

# Set in worker processes only.
_serialized_function = b""


class _WorkerSupervisor(Supervisor):
    """Supervises processes that loky starts. Its watchdog kills them if the driver is killed.

    A thread in the worker could not do that while compiled code holds the GIL.
    """

    def create_tag(self) -> tuple[str, dict[str, str]]:
        """Return a new tag, and the environment variables that mark a process with it."""
        tag = str(next(self._tag_counter))
        with self._lock:
            self._running[tag] = None
            if self._watchdog is None or self._watchdog.poll() is not None:
                self._start_watchdog()
        return tag, {self._variable: tag}

    def kill_tagged(self, tag: str, session_id: int) -> None:
        """Kill the processes with `tag` or in the session, unless that was done before."""
        with self._lock:
            # Only once, because the id of an empty session can be reused.
            if tag in self._running:
                del self._running[tag]
                kill_tagged_processes(self._variable, {tag}, {session_id})


_SUPERVISOR = _WorkerSupervisor()
atexit.register(_SUPERVISOR.stop_watchdog)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_SUPERVISOR.forget_parent_processes)


class _RecordingContext(LokyContext):  # type: ignore[misc]
    """Keeps the latest process that a pool creates. loky replaces a worker that leaks memory."""

    def __init__(self, imports_main: bool) -> None:
        self._imports_main = imports_main
        self.process: Any = None

    def Process(self, **arguments: Any) -> Any:
        self.process = LokyProcess(init_main_module=self._imports_main, **arguments)
        return self.process


class WorkerProcess:
    """A process that runs one call at a time. Neither it nor a descendant outlives the driver."""

    def __init__(self, thread_limit: int | None, function: bytes | None, imports_main: bool):
        self._context = _RecordingContext(imports_main)
        self._tag, variables = _SUPERVISOR.create_tag()
        self._pool = loky.ProcessPoolExecutor(
            1,
            context=self._context,
            initializer=_initialize_worker,
            initargs=(thread_limit, function or b""),
            env=variables,
        )

    @property
    def exit_code(self) -> int | None:
        return self._context.process.exitcode

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = self._pool.submit(function, *args, **kwargs)
        future.add_done_callback(self._clean_up_after_crash)
        return future

    def _clean_up_after_crash(self, future: Future[Any]) -> None:
        if not future.cancelled() and isinstance(future.exception(), BrokenExecutor):
            self._kill_processes()

    def _kill_processes(self) -> None:
        _SUPERVISOR.kill_tagged(self._tag, self._context.process.pid)

    def kill(self) -> None:
        """Kill the process and its descendants, and wait until the process has exited."""
        self._kill_processes()
        self._pool.shutdown(kill_workers=True)

    def close(self) -> None:
        """Let an idle process exit normally, and then kill the descendants that it leaves."""
        timer = threading.Timer(_EXIT_TIMEOUT, self._kill_processes)
        timer.start()
        try:
            self._pool.shutdown()
        finally:
            timer.cancel()
            self._kill_processes()


def _initialize_worker(thread_limit: int | None, function: bytes) -> None:
    global _serialized_function
    _serialized_function = function
    signal.signal(signal.SIGINT, lambda *_: None)  # The driver handles Ctrl-C.
    if sys.platform != "win32":
        os.setsid()  # Identifies the descendants that clear their environment variables.
    if thread_limit:
        limit_process_threads(thread_limit)


def kill_descendants() -> None:
    """Kill the descendants of the calling process."""
    for child in psutil.Process().children():
        kill_process_tree(child.pid)


@functools.cache
def _load_function() -> Callable[..., Any]:
    # Not in the initializer, whose exception would appear only as a crashed worker.
    return pickle.loads(_serialized_function)


def call_preloaded_function(*arguments: Any) -> Any:
    """Call the function that this worker received when it started."""
    return _load_function()(*arguments)
