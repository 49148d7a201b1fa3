"""One call of a simulator: its argument, the forms of its return value, and its failures."""

import pickle
import signal
import subprocess
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cached_property, lru_cache
from types import CoroutineType
from typing import Any, Literal

import attrs
import numpy as np

from asktell_dmo.coupling.coroutines import CoroutineRunner
from asktell_dmo.coupling.external.outages import get_termination_signal, is_resource_error
from asktell_dmo.coupling.return_values import (
    extract_extra_outputs,
    parse_batch_outputs,
    parse_candidate_outputs,
)
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.errors import OutageError, SimulatorError, format_list
from asktell_dmo.values.records import ArrayRecord, Floats
from asktell_dmo.values.space import Space

type Simulator = Callable[[Any], Any]
type FailureKind = Literal["error", "timeout", "outage", "cancellation"]


@attrs.frozen(eq=False)
class Candidate(ArrayRecord):
    """The argument of a simulator. ``candidate["name"]`` reads a variable or the context.

    Attributes
    ----------
    id : int
    x : ndarray, shape (n_variables,)
    environment : int
        The index of the environment in which the candidate was asked.
    time : float
    context : ndarray, shape (n_context,)
    needs_objectives : bool
        False if the constraints alone are required.
    space : Space
    timeout : float or None
        The maximum duration of the call, in seconds.
    """

    id: int
    x: Floats
    environment: int
    time: float
    context: Floats
    needs_objectives: bool
    space: Space
    timeout: float | None = None

    @property
    def variables(self) -> dict[str, Any]:
        """The variables by name, with categories as labels."""
        return get_named_variables(self.x, self.space)

    def __getitem__(self, name: str) -> Any:
        variables = self.variables
        if name not in variables and name in self.space.context[: len(self.context)]:
            return float(self.context[self.space.context.index(name)])
        return variables[name]


def get_named_variables(x: Floats, space: Space) -> dict[str, Any]:
    """Return one decision vector by name, with integers as `int` and categories as labels."""
    return space.columns.format_point(x)


@attrs.frozen
class Failure:
    """A candidate whose evaluation failed.

    Attributes
    ----------
    id : int
    x : ndarray, shape (n_variables,)
    reason : str
    details : str
        The traceback, if the simulator raised an exception.
    """

    id: int
    x: Floats = attrs.field(eq=False)
    reason: str
    details: str = attrs.field(default="", repr=False)


@attrs.frozen(eq=False)
class EvaluationResult:
    """The result of one call. `values` has shape (len(batch), n_outputs), with f, g and h."""

    batch: Batch
    values: Floats
    seconds: float
    failures: tuple[Failure, ...] = ()
    failure_kind: FailureKind = "error"
    extra_outputs: list[dict[str, Any]] | None = None

    @property
    def call_id(self) -> int:
        """The id of the first candidate, which identifies the call."""
        return int(self.batch.ids[0])

    @property
    def has_success(self) -> bool:
        return len(self.failures) < len(self.values)


def format_timeout_reason(timeout: float) -> str:
    return f"timed out after {timeout:.3g} s"


def _is_outage(error: BaseException) -> bool:
    """Return whether an exception of a Python simulator is independent of the candidate."""
    if isinstance(error, subprocess.CalledProcessError):
        return get_termination_signal(error.returncode) is not None
    return isinstance(error, OutageError) or is_resource_error(error)


@attrs.frozen
class EvaluationTask:
    """The callable that a worker runs. It returns errors as text, as not all can be pickled."""

    simulator: Simulator
    space: Space
    takes_batches: bool
    timeout: float | None
    simulator_enforces_timeout: bool
    before_interrupt: Callable[[], None] | None = None
    coroutine_runner: CoroutineRunner = attrs.Factory(CoroutineRunner)

    @cached_property
    def _pickled_space(self) -> bytes:
        return pickle.dumps(self.space)

    def __reduce__(self) -> tuple[Any, ...]:
        # A caller's executor pickles the task with every call, and constructing a Space is slow.
        settings = (self.takes_batches, self.timeout, self.simulator_enforces_timeout)
        return _restore_task, (
            self.simulator,
            self._pickled_space,
            *settings,
            self.before_interrupt,
        )

    def __call__(self, batch: Batch) -> EvaluationResult:
        start_time = time.monotonic()
        try:
            if self.timeout is None or self.simulator_enforces_timeout:
                returned = self._call_simulator(batch)
            else:
                with _enforce_timeout(self.timeout, self.before_interrupt):
                    returned = self._call_simulator(batch)
            parse_outputs = parse_batch_outputs if self.takes_batches else parse_candidate_outputs
            values = parse_outputs(returned, batch, self.space)
            extra_outputs = extract_extra_outputs(returned, batch, self.space, self.takes_batches)
        except _EvaluationTimeout:
            reason = format_timeout_reason(self.timeout or 0)
            return self.make_failure(batch, start_time, reason, "timeout")
        except CancelledError:
            return self.make_failure(batch, start_time, "the call was cancelled", "cancellation")
        except (Exception, SystemExit) as error:
            kind: FailureKind = "outage" if _is_outage(error) else "error"
            if isinstance(error, SimulatorError):
                return self.make_failure(batch, start_time, str(error), kind)
            reason = f"{type(error).__name__}: {error}"
            return self.make_failure(batch, start_time, reason, kind, traceback.format_exc())
        seconds = time.monotonic() - start_time
        failures = self._find_failures(batch, values)
        return EvaluationResult(batch, values, seconds, failures, "error", extra_outputs)

    def make_failure(
        self,
        batch: Batch,
        start_time: float,
        reason: str,
        kind: FailureKind = "error",
        details: str = "",
    ) -> EvaluationResult:
        """Return the result of a call in which every candidate of `batch` failed."""
        output_count = self.space.n_objectives + len(self.space.constraints)
        values = np.full((len(batch), output_count), np.nan)
        failures = tuple(
            Failure(int(candidate_id), x, reason, details)
            for candidate_id, x in zip(batch.ids, batch.x, strict=True)
        )
        return EvaluationResult(batch, values, time.monotonic() - start_time, failures, kind)

    def _call_simulator(self, batch: Batch) -> Any:
        returned = self.simulator(batch if self.takes_batches else self._make_candidate(batch))
        if isinstance(returned, CoroutineType):
            return self.coroutine_runner.run_coroutine(returned, int(batch.ids[0]))
        return returned

    def _make_candidate(self, batch: Batch) -> Candidate:
        return Candidate(
            int(batch.ids[0]),
            batch.x[0],
            batch.environment,
            batch.time,
            batch.context,
            bool(batch.needs_objectives[0]),
            self.space,
            self.timeout,
        )

    def _find_failures(self, batch: Batch, values: Floats) -> tuple[Failure, ...]:
        """Return a `Failure` for each candidate with a required output that is not finite."""
        is_valid = np.isfinite(values)
        if is_valid.all():
            return ()
        is_valid[~batch.needs_objectives, : self.space.n_objectives] = True
        names = np.array(self.space.objectives + self.space.constraints)
        return tuple(
            Failure(
                int(batch.ids[index]),
                batch.x[index],
                f"no finite value for {format_list(names[~is_valid[index]])}",
            )
            for index in np.flatnonzero(~is_valid.all(axis=1))
        )


_unpickle_space = lru_cache(maxsize=8)(pickle.loads)


def _restore_task(simulator: Simulator, pickled_space: bytes, *settings: Any) -> EvaluationTask:
    return EvaluationTask(simulator, _unpickle_space(pickled_space), *settings)


class _EvaluationTimeout(BaseException):
    """Not an `Exception`, so that a simulator's ``except Exception`` does not catch it."""


@contextmanager
def _enforce_timeout(timeout: float, before_interrupt: Callable[[], None] | None) -> Iterator[None]:
    """Reject a late result. On the main thread of a POSIX worker, also interrupt the call."""

    def interrupt_call(*_: object) -> None:
        if before_interrupt:
            before_interrupt()
        raise _EvaluationTimeout

    start_time = time.monotonic()
    if hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
        previous_handler = signal.signal(signal.SIGALRM, interrupt_call)
        signal.setitimer(signal.ITIMER_REAL, timeout)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous_handler)
    else:
        yield
    if time.monotonic() - start_time > timeout:
        raise _EvaluationTimeout
