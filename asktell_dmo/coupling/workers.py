"""The workers of one simulator: their number, and how to start and abort a call on them."""

import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import AbstractContextManager, nullcontext
from types import MethodType
from typing import Any

import attrs

from asktell_dmo.coupling.evaluation import (
    EvaluationResult,
    EvaluationTask,
    Simulator,
)
from asktell_dmo.coupling.external.base import SubprocessSimulator
from asktell_dmo.coupling.external.outages import get_termination_signal
from asktell_dmo.parallel.backends import Backend, resolve_executor
from asktell_dmo.parallel.executors import IsolatedProcessExecutor
from asktell_dmo.parallel.thread_limits import get_threads_per_worker, limit_threads
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.errors import SimulatorError
from asktell_dmo.values.space import Space
from asktell_dmo.values.validation import check_integer, check_seconds, make_argument_error

MAX_WORKERS = 100_000

type CallFuture = Future[EvaluationResult]

# Calls that outlived their run on a thread, with their simulator and deadline. A later run of the
# same simulator counts them against `workers`.
_abandoned_calls: dict[CallFuture, tuple[Simulator, float]] = {}
_abandoned_calls_lock = threading.Lock()


class WorkerPool:
    """A simulator on a backend. The parameters are those of `run`."""

    def __init__(
        self,
        simulator: Simulator,
        space: Space,
        executor: Any = "threads",
        workers: int | None = None,
        timeout: float | None = None,
        batch_size: int | None = None,
    ) -> None:
        if not callable(simulator):
            raise make_argument_error("simulator", "a function of a candidate", simulator)
        self._program = simulator if isinstance(simulator, SubprocessSimulator) else None
        if self._program:
            if batch_size is not None:
                raise make_argument_error("batch_size", "None for an external program", batch_size)
            self._program.check_settings(space)
            # A program is a process already, which a thread can wait for and kill.
            executor = "threads" if executor == "processes" else executor
        self.batch_size = 1 if batch_size is None else check_integer("batch_size", batch_size, 1)
        timeout = check_seconds("timeout", timeout)
        takes_batches = batch_size is not None
        self.task = EvaluationTask(simulator, space, takes_batches, timeout, bool(self._program))
        if workers is not None:
            workers = check_integer("workers", workers, 1, MAX_WORKERS)
        self._set_backend(resolve_executor(executor, workers))
        if not self.backend.is_size_known:
            raise make_argument_error("workers", f"the size of the {type(executor).__name__}", None)

    def _set_backend(self, backend: Backend) -> None:
        self.backend = backend
        self._processes: IsolatedProcessExecutor | None = None
        self._function: Callable[[Batch], EvaluationResult] = self.task
        if backend.is_owned and isinstance(backend.executor, IsolatedProcessExecutor):
            from asktell_dmo.parallel.worker_process import kill_descendants

            # Before the call unwinds, which could detach a grandchild from the process tree.
            task = attrs.evolve(self.task, before_interrupt=kill_descendants)
            self._processes = backend.executor
            self._function = self._processes.preload_function(task)
            self._processes.is_worker_reusable = lambda result: result.failure_kind != "timeout"

    @property
    def runs_in_process(self) -> bool:
        """Whether the simulator's code runs on threads of this process."""
        return not (self.backend.is_remote or self._program)

    def limit_blas_threads(self, worker_count: int) -> AbstractContextManager[None]:
        """Divide the cores among `worker_count` worker threads or external programs."""
        if self.backend.is_remote:
            return nullcontext()
        thread_limit = get_threads_per_worker(worker_count) if worker_count > 1 else None
        if self._program:
            self._program.limit_threads(thread_limit)
        elif thread_limit:
            return limit_threads(thread_limit)
        return nullcontext()

    def submit_batch(self, batch: Batch) -> CallFuture:
        """Start a call. If the caller's process pool is broken, the future holds that error."""
        try:
            return self.backend.executor.submit(self._function, batch)
        except Exception as error:
            if not (isinstance(error, BrokenExecutor) and self.backend.is_replaceable):
                raise SimulatorError(
                    f"executor.submit() failed for id {batch.ids[0]}: {error}"
                ) from error
            future: CallFuture = Future()
            future.set_exception(error)
            return future

    def replace_backend(self) -> None:
        """Continue in isolated processes, after a crash has broken the caller's process pool."""
        self._set_backend(resolve_executor("processes", self.backend.get_worker_count()))

    def get_termination_signal(self, future: CallFuture) -> str | None:
        """Return the name of the signal, if the worker of a crashed call was asked to terminate."""
        exit_code = self._processes.get_exit_code(future) if self._processes else None
        return None if exit_code is None else get_termination_signal(exit_code)

    def is_parsing(self, batch: Batch) -> bool:
        """Return whether an external program has finished, and its output is being read."""
        return self._program is not None and self._program.is_parsing(int(batch.ids[0]))

    def abort_call(self, future: CallFuture, batch: Batch) -> None:
        """Kill the processes of a call that this pool started. A thread cannot be killed."""
        self.task.coroutine_runner.cancel_call(int(batch.ids[0]))
        if self._processes:
            self._processes.kill_worker(future)
        if self._program:
            self._program.cancel_evaluation(int(batch.ids[0]), future)

    def abandon_call(self, future: CallFuture, deadline: float) -> None:
        """Record a call that still runs on a thread when its run ends."""
        if self.runs_in_process:
            with _abandoned_calls_lock:
                _abandoned_calls[future] = (self.task.simulator, deadline)
            future.add_done_callback(_forget_abandoned_call)

    def find_abandoned_calls(self) -> dict[CallFuture, float]:
        """Return the deadline of each call of this simulator that an earlier run abandoned."""
        with _abandoned_calls_lock:
            calls = list(_abandoned_calls.items()) if self.runs_in_process else []
        # Equality, because each access to a bound method creates a new object.
        simulator = self.task.simulator
        return {
            future: deadline
            for future, (other, deadline) in calls
            if other is simulator or (isinstance(other, MethodType) and other == simulator)
        }


def _forget_abandoned_call(future: CallFuture) -> None:
    with _abandoned_calls_lock:
        _abandoned_calls.pop(future, None)
