"""One running subprocess of a `Pipe`."""

import atexit
import contextlib
import logging
import math
import subprocess
import tempfile
import time
from concurrent.futures import Future, wait
from pathlib import Path

from asktell_dmo.coupling.evaluation import format_timeout_reason
from asktell_dmo.coupling.external.base import MAX_OUTPUT_BYTES
from asktell_dmo.coupling.external.process_registry import (
    ProcessRegistry,
    convert_os_error,
    make_exit_error,
    read_log_tail,
)
from asktell_dmo.io.text import decode_text
from asktell_dmo.parallel.executors import DaemonThreadExecutor
from asktell_dmo.parallel.supervisor import SUPERVISOR
from asktell_dmo.values.errors import SimulatorError

FIRST_REPLY_WARNING_SECONDS = 5.0
_EXIT_GRACE_SECONDS = 1.0
_BUFFERING_HINT = (
    "a likely cause is output buffering: the program must end each reply with a newline and "
    "flush its standard output (in Python, print(..., flush=True))"
)
_LOGGER = logging.getLogger("asktell_dmo.coupling.external.pipe")


class PipeServer:
    """A subprocess that reads one request line and writes one reply line."""

    def __init__(self, registry: ProcessRegistry, arguments: list[str], directory: Path) -> None:
        with contextlib.ExitStack() as resources:
            try:
                self._log = resources.enter_context(tempfile.TemporaryFile("a+b", buffering=0))
            except OSError as error:
                raise convert_os_error("cannot create the program's log file", error) from error
            pipe = subprocess.PIPE
            self.process = registry.start_process(
                arguments, directory, stdin=pipe, stdout=pipe, stderr=self._log
            )
            self._resources = resources.pop_all()
        popen = self.process.popen
        assert popen.stdin is not None
        assert popen.stdout is not None
        self._stdin, self._stdout = popen.stdin, popen.stdout
        self._registry, self._executor = registry, DaemonThreadExecutor()
        self._has_replied = False
        atexit.register(self.close)

    def send_request(self, request: str, timeout: float | None) -> str:
        """Return the reply to `request`, or raise `SimulatorError`."""
        if timeout is None and self._has_replied:
            reply = self._exchange_lines(request)
        else:
            reply = self._wait_for_reply(request, timeout)
        if reply.endswith(b"\n"):
            self._has_replied, self._registry.expects_first_reply = True, False
            return decode_text(reply)
        if len(reply) >= MAX_OUTPUT_BYTES:
            raise SimulatorError(f"the reply is longer than {MAX_OUTPUT_BYTES:,} bytes")
        if not self._registry.cancelled_ids:  # A crash, which explains the missing reply.
            self._registry.first_request_time = None
        raise make_exit_error(self._wait_for_exit(_EXIT_GRACE_SECONDS), read_log_tail(self._log))

    def _wait_for_reply(self, request: str, timeout: float | None) -> bytes:
        deadline = time.monotonic() + (timeout or math.inf)
        future = self._executor.submit(self._exchange_lines, request)
        if self._registry.expects_first_reply:
            self._warn_if_silent(future, deadline)
        try:
            return future.result(timeout and max(deadline - time.monotonic(), 0))
        except TimeoutError:
            hint = "" if self._has_replied else f" before the first reply; {_BUFFERING_HINT}"
            raise SimulatorError(format_timeout_reason(timeout or 0) + hint) from None

    def _warn_if_silent(self, future: Future[bytes], deadline: float) -> None:
        """Log one warning for each `Pipe`. It is no error, since the program may only be slow."""
        registry, now = self._registry, time.monotonic()
        # Measured across restarts, which a short timeout or a control deadline causes.
        registry.first_request_time = first_request_time = registry.first_request_time or now
        warning_time = first_request_time + FIRST_REPLY_WARNING_SECONDS
        if warning_time > deadline or wait([future], max(warning_time - now, 0)).done:
            return
        if registry.expects_first_reply:
            registry.expects_first_reply = False
            _LOGGER.warning(
                "The pipe has sent no reply in %g s; still waiting. Unless it is slow, %s.",
                FIRST_REPLY_WARNING_SECONDS,
                _BUFFERING_HINT,
            )

    def _exchange_lines(self, request: str) -> bytes:
        if self._log.tell() > MAX_OUTPUT_BYTES:
            self._log.truncate(self._log.seek(0))
        # If the subprocess has exited, the read below returns end of file.
        with contextlib.suppress(OSError):
            self._stdin.write(f"{request}\n".encode())
            self._stdin.flush()
        return self._stdout.readline(MAX_OUTPUT_BYTES)

    def _wait_for_exit(self, grace_seconds: float) -> int:
        try:
            return self.process.popen.wait(grace_seconds)
        except subprocess.TimeoutExpired:
            SUPERVISOR.kill_processes([self.process])
            return self.process.popen.wait()

    def close(self, grace_seconds: float = _EXIT_GRACE_SECONDS) -> None:
        """Close the standard input of the subprocess, and kill it after `grace_seconds`."""
        atexit.unregister(self.close)
        if not grace_seconds:  # First, since closing would block behind an unfinished write.
            SUPERVISOR.kill_processes([self.process])
        with contextlib.suppress(OSError):
            self._stdin.close()
        self._wait_for_exit(grace_seconds or _EXIT_GRACE_SECONDS)
        SUPERVISOR.release_process(self.process)
        # In a thread, since it blocks while a read is unfinished.
        self._executor.submit(self._stdout.close)
        self._executor.shutdown()
        self._resources.close()
