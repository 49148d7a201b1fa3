"""The watchdog process, which kills the subprocesses that its parent leaves behind.

A parent that receives SIGKILL runs no clean-up code, but the operating system closes its pipes.
The watchdog reads lines of the form ``start TAG PID`` and ``exit TAG PID`` from its standard
input. After ``exit`` it kills what remains of that subprocess, and at end of file, of all.
"""

import signal
import sys
import threading
import time
from queue import SimpleQueue

_MIN_SWEEP_INTERVAL = 0.2
# A sweep reads the entire process table, so its fraction of the CPU time is limited.
_MAX_SWEEP_FRACTION = 0.02
# A child that was forked just before the parent died shows its tag only after exec().
_EXEC_DELAY = 0.05


def run_watchdog(variable: str) -> None:
    """Run until the parent closes the pipe. `variable` is the name of the tag variable."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):  # A job scheduler signals every process.
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    running: dict[str, int] = {}
    exits: SimpleQueue[tuple[str, int]] = SimpleQueue()

    def read_messages() -> None:
        for line in sys.stdin:
            event, tag, pid = line.split()
            if event == "start":
                running[tag] = int(pid)
            else:
                running.pop(tag, None)
                exits.put((tag, int(pid)))

    reader = threading.Thread(target=read_messages, daemon=True)
    reader.start()
    interval, is_parent_alive = _MIN_SWEEP_INTERVAL, True
    while is_parent_alive:
        reader.join(interval)
        is_parent_alive = reader.is_alive()
        exited = dict(exits.get() for _ in range(exits.qsize()))
        if is_parent_alive and not exited:
            continue
        # Imported late, so that the start-up does not compete with the first evaluations.
        from asktell_dmo.parallel.process_tree import find_unused_pids, kill_tagged_processes

        start_time = time.process_time()
        session_ids = find_unused_pids(exited.values())
        if is_parent_alive:
            kill_tagged_processes(variable, exited, session_ids)
        else:
            time.sleep(_EXEC_DELAY)
            kill_tagged_processes(variable, None, session_ids | set(running.values()))
        duration = time.process_time() - start_time
        interval = max(_MIN_SWEEP_INTERVAL, duration / _MAX_SWEEP_FRACTION)
