"""A small problem, and helpers for tests that start subprocesses."""

import sys
import time

import psutil
import pytest

import asktell_dmo as dmo
from asktell_dmo.coupling import Program

PYTHON = [sys.executable, "-IS"]
MODEL = "flow**2 + pumps, (flow - 2)**2, flow - 1.5"
SPACE = dmo.Space(
    [0, 1], [2, 5], ["cost", "noise"], ["heat"], variables=["flow", "pumps"], integers="pumps"
)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses sh, setsid and timeout")


def make_state(**options):
    return dmo.start(SPACE, "nsga2", population=10, seed=1, **options)


def make_candidate(candidate_id=0, timeout=None):
    return dmo.coupling.Candidate(
        candidate_id, SPACE.lower, 0, 0.0, SPACE.lower[:0], True, SPACE, timeout
    )


def make_shell_program(directory, script, *arguments, **options):
    (directory / "model.sh").write_text(script)
    command = ["sh", "model.sh", *arguments]
    return Program(command, home=directory, folder=directory / "work", **options)


def assert_front_matches_model(state):
    assert len(state.front)
    for point in state.front:
        expected = eval(MODEL, {"flow": point.x[0], "pumps": point.x[1]})
        assert (*point.f, *point.g) == expected


def wait_until(predicate, timeout=30):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline, f"{predicate!r} was still false after {timeout} s"
        time.sleep(0.01)


def read_pids(path):
    return [int(word) for word in path.read_text().split()] if path.exists() else []


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
