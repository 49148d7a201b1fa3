"""Simulators that worker processes can import, and the small problem that they solve."""

import os
import time
from pathlib import Path

import psutil
import threadpoolctl

import asktell_dmo as dmo

SPACE = dmo.Space(
    [0, 1],
    [2, 5],
    variables=["flow", "pumps"],
    integers="pumps",
    objectives=["cost", "noise"],
    inequalities=["heat"],
)


def make_state(algorithm="nsga2", **options):
    return dmo.start(SPACE, algorithm, population=10, seed=1, **options)


def evaluate_point(x):
    return [x[0] ** 2 + x[1], (x[0] - 2) ** 2], [x[0] - 1.5]


def simulate_plant(candidate):
    return evaluate_point(candidate.x)


def crash_on_id_3(candidate):
    if candidate.id == 3:
        os._exit(9)
    time.sleep(0.01)
    return simulate_plant(candidate)


def hang_on_id_3(candidate):
    if candidate.id == 3:
        time.sleep(3600)
    return simulate_plant(candidate)


def record_pid_and_hang_on_id_3(pid_file, candidate):
    if candidate.id == 3:
        Path(pid_file).write_text(str(os.getpid()))
    return hang_on_id_3(candidate)


def assert_true_front(state):
    assert len(state.front)
    for point in state.front:
        f, g = evaluate_point(point.x)
        assert [*point.f, *point.g] == [*f, *g]


def wait_until(predicate, timeout=60):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline, f"{predicate!r} was still false after {timeout} s"
        time.sleep(0.01)


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def count_blas_threads(candidate):
    """SciPy's BLAS is loaded only now, and NumPy's before the worker was set up."""
    import scipy.linalg  # noqa: F401

    counts = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    return min(counts), max(counts), -1


def get_initialized_outputs(candidate):
    """The outputs depend on a variable that a pool's initializer sets."""
    if candidate.id == 3:
        os._exit(9)
    return float(os.environ.get("SIMULATOR_SCALE", "1")), 0, -1


def set_scale():
    os.environ["SIMULATOR_SCALE"] = "2"
