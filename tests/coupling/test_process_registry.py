"""No subprocess of a `Program` or a `Pipe` outlives its evaluation or its driver."""

import os
import signal
import subprocess
import sys
from concurrent.futures import Future

import pytest

from asktell_dmo.coupling import Pipe, SimulatorError, run
from asktell_dmo.coupling.external.process_registry import ProcessRegistry
from asktell_dmo.parallel.supervisor import SUPERVISOR
from tests.coupling.subprocess_helpers import (
    has_exited,
    linux_only,
    make_candidate,
    make_shell_program,
    make_state,
    read_pids,
    wait_until,
)

pytestmark = linux_only

DESCENDANT_COUNT = 4
DRIVER = """
import os, sys, threading, time
from asktell_dmo.coupling import Pipe, Program
from tests.coupling.subprocess_helpers import make_candidate

command = ["sh", "-c", sys.argv[1]]
for simulator in (Program(command, folder=sys.argv[2]), Pipe(command)):
    threading.Thread(target=simulator, args=[make_candidate()]).start()
input()
if not os.fork():  # A forked child inherits the pipe to the watchdog.
    os.setsid()
    print(flush=True)
    sys.stdin.read()
    os._exit(0)
time.sleep(60)
"""


@pytest.fixture
def pid_path(tmp_path):
    yield tmp_path / "pids"
    for pid in read_pids(tmp_path / "pids"):
        if not has_exited(pid):
            os.kill(pid, signal.SIGKILL)


def make_wrapper_script(pid_path):
    """Return a script that starts a child, two orphans, and a child with no inherited state."""
    solver = f"sh -c 'echo $$ >> {pid_path}; exec sleep 60'"
    return (
        f"{solver} &\n(setsid {solver} &)\n(env -i timeout 60 {solver} &)\n"
        f"env -i setsid {solver} &\n"
    )


def wait_for_exits(pid_path, expected_count):
    pids = read_pids(pid_path)
    assert len(pids) == expected_count
    wait_until(lambda: all(map(has_exited, pids)))


@pytest.mark.parametrize("is_pipe", [False, True])
def test_timeout_kills_every_descendant(tmp_path, pid_path, is_pipe):
    script = make_wrapper_script(pid_path) + "wait"
    simulator = Pipe(["sh", "-c", script]) if is_pipe else make_shell_program(tmp_path, script)
    with pytest.raises(SimulatorError, match="timed out after 2 s"):
        simulator(make_candidate(timeout=2))
    wait_for_exits(pid_path, DESCENDANT_COUNT)


def test_exit_kills_the_orphans_of_that_program_only(tmp_path, pid_path):
    script = f"setsid sh -c 'echo $$ >> {pid_path}; exec sleep 60' &\n"
    script += f"until [ -s {pid_path} ]; do sleep 0.01; done; echo 1 2 -1"
    other = SUPERVISOR.start_process(["sleep", "60"], {})
    make_shell_program(tmp_path, script)(make_candidate())
    wait_for_exits(pid_path, 1)
    assert other.popen.poll() is None
    SUPERVISOR.release_process(other)


@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGTERM"])
def test_death_of_the_driver_kills_every_descendant(tmp_path, pid_path, signal_name):
    command = [sys.executable, "-c", DRIVER, make_wrapper_script(pid_path) + "wait", tmp_path]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, env=environment, start_new_session=True, **streams) as driver:
        try:
            wait_until(lambda: len(read_pids(pid_path)) == 2 * DESCENDANT_COUNT)
            driver.stdin.write(b"\n")
            driver.stdout.readline()
        finally:
            os.killpg(driver.pid, getattr(signal, signal_name))
        wait_for_exits(pid_path, 2 * DESCENDANT_COUNT)


def test_keyboard_interrupt_kills_running_programs(tmp_path, pid_path):
    script = f"[ $1 = 0 ] && echo 1 2 -1 && exit\n{make_wrapper_script(pid_path)}wait"

    def interrupt(state):
        wait_until(lambda: len(read_pids(pid_path)) == DESCENDANT_COUNT)
        raise KeyboardInterrupt

    program = make_shell_program(tmp_path, script, "{{id}}")
    with pytest.raises(KeyboardInterrupt):
        run(make_state(), program, 2, workers=2, progress=interrupt)
    wait_for_exits(pid_path, DESCENDANT_COUNT)


@pytest.mark.parametrize("method", ["close", "end"])
def test_program_that_is_starting_is_killed_and_can_run_again(tmp_path, monkeypatch, method):
    program, future = make_shell_program(tmp_path, "sleep 60"), Future()
    start_process = ProcessRegistry.start_process

    def cancel_and_start(*arguments, **streams):
        program.close() if method == "close" else program.cancel_evaluation(0, future)
        return start_process(*arguments, **streams)

    with monkeypatch.context() as patch:
        patch.setattr(ProcessRegistry, "start_process", cancel_and_start)
        with pytest.raises(SimulatorError, match="signal 9"):
            program(make_candidate())
    future.set_result(None)
    (tmp_path / "model.sh").write_text("sleep 0.1; echo 1 2 -1")
    assert program(make_candidate()).tolist() == [1, 2, -1]


def test_windows_kills_grandchildren_without_groups_or_sessions(tmp_path, pid_path, monkeypatch):
    script = f"(sleep 60 & echo $! >> {pid_path}); env -i sleep 60 & echo $! >> {pid_path}; wait"
    process = SUPERVISOR.start_process(["sh", "-c", script], {})
    wait_until(lambda: len(read_pids(pid_path)) == 2)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.delattr(os, "killpg")
        patch.delattr(os, "getsid")
        SUPERVISOR.kill_processes([process])
    wait_for_exits(pid_path, 2)
    assert SUPERVISOR.release_process(process) == -signal.SIGKILL
