"""The subprocesses of one simulator, and the errors that their exit statuses stand for."""

import os
import signal
from pathlib import Path
from typing import IO, Any

import attrs

from asktell_dmo.coupling.external.outages import (
    get_termination_signal,
    is_resource_error,
    mentions_full_disk,
)
from asktell_dmo.parallel.supervisor import SUPERVISOR, SupervisedProcess
from asktell_dmo.parallel.thread_limits import make_thread_limit_variables
from asktell_dmo.values.errors import OutageError, SimulatorError

_LOG_TAIL_BYTES = 1_000
_LOG_TAIL_LINES = 4


@attrs.define(eq=False)
class ProcessRegistry:
    """The subprocesses that one `Program` or `Pipe` has started from this process.

    Attributes
    ----------
    active
        The subprocess of each running evaluation, by candidate id.
    idle_servers
        The pipe servers that wait for a request.
    cancelled_ids
        The candidates whose evaluation is to be killed, even if it has yet to start.
    parsing_ids
        The candidates whose subprocess has finished, and whose output is being parsed.
    close_count
        The number of times that the simulator was closed.
    thread_count
        The BLAS and OpenMP thread limit of new subprocesses.
    first_request_time, expects_first_reply
        When a pipe sent its first request, and whether it still has to report a missing reply.
    """

    active: dict[int, SupervisedProcess] = attrs.Factory(dict)
    idle_servers: list[Any] = attrs.Factory(list)
    cancelled_ids: set[int] = attrs.Factory(set)
    parsing_ids: set[int] = attrs.Factory(set)
    close_count: int = 0
    thread_count: int | None = None
    first_request_time: float | None = None
    expects_first_reply: bool = True

    def start_process(
        self, arguments: list[str], directory: Path, **streams: Any
    ) -> SupervisedProcess:
        """Start a subprocess in `directory`, or raise `SimulatorError`."""
        variables = make_thread_limit_variables(self.thread_count) if self.thread_count else {}
        try:
            return SUPERVISOR.start_process(arguments, variables, cwd=directory, **streams)
        except OSError as error:
            raise convert_os_error(f"cannot start {arguments[0]}", error) from error

    def register_process(
        self, candidate_id: int, process: SupervisedProcess, close_count: int
    ) -> None:
        """Record `process`, and kill it if it was cancelled while it was starting.

        `close_count` is the value of that attribute when the evaluation began.
        """
        self.active[candidate_id] = process
        if self.close_count != close_count or candidate_id in self.cancelled_ids:
            SUPERVISOR.kill_processes([process])


def convert_os_error(action: str, error: OSError) -> SimulatorError:
    """Return an `OutageError` for a lack of resources, and a `SimulatorError` otherwise."""
    error_class = OutageError if is_resource_error(error) else SimulatorError
    return error_class(f"{action}: {error.strerror or error}")


def make_exit_error(exit_status: int, log_tail: str) -> SimulatorError:
    """Return the error for a subprocess that exited without a result."""
    if signal_name := get_termination_signal(exit_status):
        return OutageError(f"the program was terminated externally, by {signal_name}")
    if exit_status < 0:
        cause = f"was killed by signal {-exit_status} ({signal.strsignal(-exit_status)})"
    else:
        cause = f"exited with status {exit_status}"
    error_class = OutageError if mentions_full_disk(log_tail) else SimulatorError
    return error_class(f"the program {cause}: {log_tail or 'no message'}")


def read_log_tail(log: IO[bytes]) -> str:
    """Return the last non-empty lines of `log`, joined into one."""
    log.seek(max(log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
    lines = log.read(_LOG_TAIL_BYTES).decode(errors="replace").splitlines()
    return " | ".join([line.strip() for line in lines if line.strip()][-_LOG_TAIL_LINES:])
