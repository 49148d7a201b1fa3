"""Start subprocesses whose descendants outlive neither them nor this process.

Each subprocess leads a new session and receives a tag in an environment variable, so that its
descendants can be found after they are orphaned. See `watchdog` for the process that kills them.
"""

import atexit
import contextlib
import itertools
import os
import secrets
import signal
import subprocess
import sys
import threading
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

_WATCHDOG_CODE = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from asktell_dmo.parallel.watchdog import run_watchdog; run_watchdog(sys.argv[1])"
)
# On Windows: CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW, which hide the parent's console events.
_WATCHDOG_CREATION_FLAGS = 0x08000200 if sys.platform == "win32" else 0


@attrs.define(eq=False)
class SupervisedProcess:
    """A subprocess, and the tag that its descendants inherit."""

    popen: subprocess.Popen[bytes]
    tag: str


class Supervisor:
    """Starts and kills the subprocesses of this process. Its methods are thread-safe."""

    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        # The name is unique, so that a nested supervisor adds a tag and overwrites none.
        self._variable = f"ASKTELL_DMO_TAG_{secrets.token_hex(6).upper()}"
        self._tag_counter = itertools.count()
        self._lock = threading.RLock()
        self._watchdog: subprocess.Popen[bytes] | None = None
        # By tag: the process id, or None while the process is starting.
        self._running: dict[str, int | None] = {}

    def start_process(
        self, arguments: Sequence[str], variables: Mapping[str, str], **options: Any
    ) -> SupervisedProcess:
        """Start a subprocess with additional environment `variables` and `Popen` `options`."""
        tag = str(next(self._tag_counter))
        environment = {**os.environ, **variables, self._variable: tag}
        try:
            with self._lock:
                self._running[tag] = None
                if self._watchdog is None or self._watchdog.poll() is not None:
                    self._start_watchdog()
            popen = subprocess.Popen(arguments, env=environment, start_new_session=True, **options)
        except BaseException:
            self._running.pop(tag, None)
            raise
        with self._lock:
            self._running[tag] = popen.pid
            self._send_message("start", tag, popen.pid)
        return SupervisedProcess(popen, tag)

    def kill_processes(self, processes: Collection[SupervisedProcess]) -> None:
        """Kill `processes` and all their descendants now."""
        if not processes:
            return
        try:
            # Without a free file descriptor the search fails; the watchdog repeats it later.
            with contextlib.suppress(OSError):
                from asktell_dmo.parallel.process_tree import kill_tagged_processes

                session_ids = {
                    each.popen.pid for each in processes if each.popen.returncode is None
                }
                kill_tagged_processes(self._variable, {each.tag for each in processes}, session_ids)
        finally:
            for process in processes:
                if process.popen.returncode is None:
                    _kill_process_group(process.popen)

    def release_process(self, process: SupervisedProcess) -> int:
        """Kill the process group of `process`, reap it, and return its exit status.

        Descendants outside the group are left to the watchdog, since a search of the process
        table would take longer than a quick subprocess does.
        """
        _kill_process_group(process.popen)
        exit_status = process.popen.wait()
        with self._lock:
            self._running.pop(process.tag, None)
            self._send_message("exit", process.tag, process.popen.pid)
        return exit_status

    def stop_watchdog(self, only_if_idle: bool = False) -> None:
        """Have the watchdog kill every remaining descendant, and wait for it to exit."""
        with self._lock:
            if self._watchdog is not None and not (only_if_idle and self._running):
                watchdog, self._watchdog = self._watchdog, None
                watchdog.communicate()

    def forget_parent_processes(self) -> None:
        """Reset a forked child, whose copy of the pipe would hide the death of its parent."""
        if self._watchdog is not None and self._watchdog.stdin is not None:
            self._watchdog.stdin.close()
            self._watchdog.returncode = 0  # It is not a child of this process.
        self._reset()

    def _start_watchdog(self) -> None:
        self.stop_watchdog()
        package_parent = Path(__file__).parents[2]
        search_path = [str(Path(entry).absolute()) for entry in (str(package_parent), *sys.path)]
        self._watchdog = subprocess.Popen(
            [sys.executable, "-S", "-c", _WATCHDOG_CODE, self._variable, *search_path],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=package_parent.anchor,  # Windows cannot delete a process's working directory.
            start_new_session=True,
            creationflags=_WATCHDOG_CREATION_FLAGS,
        )
        for tag, pid in list(self._running.items()):
            if pid is not None:
                self._send_message("start", tag, pid)

    def _send_message(self, event: str, tag: str, pid: int) -> None:
        if self._watchdog is not None and self._watchdog.stdin is not None:
            # The next start_process() replaces a watchdog that was killed.
            with contextlib.suppress(OSError):
                self._watchdog.stdin.write(f"{event} {tag} {pid}\n".encode())


def _kill_process_group(popen: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            popen.kill()
        else:
            os.killpg(popen.pid, signal.SIGKILL)


SUPERVISOR = Supervisor()
atexit.register(SUPERVISOR.stop_watchdog)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=SUPERVISOR.forget_parent_processes)
