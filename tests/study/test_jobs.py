import contextlib
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from pandas.testing import assert_frame_equal

import asktell_dmo as dmo
from asktell_dmo.problems import Custom
from asktell_dmo.study import compare, jobs
from tests.study.helpers import SMALL_COMPARISON, drop_timing_columns

SINGLE_RUN = SMALL_COMPARISON | {"runs": 1}


def test_results_do_not_depend_on_executor(executor):
    from distributed import Client

    def run_comparison(**options):
        table = compare(["DF1", "DCF1"], ["tracker", "moead"], **SINGLE_RUN, **options)
        return drop_timing_columns(table)

    expected = run_comparison(executor=executor)
    assert list(expected.evaluations) == [120] * 4
    assert_frame_equal(run_comparison(workers=2), expected, check_exact=True)
    with Client(n_workers=1, threads_per_worker=2, processes=False, dashboard_address=None) as dask:
        assert_frame_equal(run_comparison(executor=dask), expected, check_exact=True)


def test_problem_that_kills_its_worker_is_reported(tmp_path):
    problem = Custom("fatal", dmo.Space([0], [1]), lambda x, k: os._exit(3))
    table = compare(problem, "nsga2", out=tmp_path, **SINGLE_RUN)
    assert list(table.error) == ["the worker process crashed"]


def test_failed_run_does_not_affect_other_runs():
    def raise_error(history, rng):
        raise ZeroDivisionError("no step")

    optimizer = dmo.optimizers.NSGA2()
    algorithms = {
        "exits": dmo.Algorithm(optimizer, lambda history, rng: os._exit(3)),
        "nsga2": "nsga2",
        "raises": dmo.Algorithm(optimizer, raise_error),
    }
    table = compare("DF1", algorithms, workers=2, **SINGLE_RUN)
    assert list(table.error) == ["the worker process crashed", "", "ZeroDivisionError: no step"]
    assert list(table.migd.notna()) == [False, True, False]


def test_executor_shutdown_ends_comparison(monkeypatch):
    submitted, run_case = threading.Semaphore(0), jobs.run_case

    class CountingExecutor(ThreadPoolExecutor):
        def submit(self, *arguments):
            future = super().submit(*arguments)
            submitted.release()
            return future

    def shut_down_and_run(*arguments):
        for _ in range(2):
            assert submitted.acquire(timeout=30)
        executor.shutdown(wait=False, cancel_futures=True)
        return run_case(*arguments)

    monkeypatch.setattr(jobs, "run_case", shut_down_and_run)
    with CountingExecutor(1) as executor:
        table = compare("DF1", "nsga2", executor=executor, **SMALL_COMPARISON)
    assert list(table.error) == ["", "the executor cancelled the run"]
    with pytest.raises(dmo.Error, match=r"submit\(\) failed for nsga2 on DF1, seed 1"):
        compare("DF1", "nsga2", executor=executor, **SMALL_COMPARISON)


HANGING_SCRIPT = """
import os, time, asktell_dmo as dmo
def simulate(x, k):
    print(os.getpid(), flush=True)
    time.sleep(100)
dmo.study.compare(dmo.problems.Custom("slow", dmo.Space(0, 1), simulate), "nsga2", runs=1)
"""


def test_worker_exits_when_caller_is_killed():
    with subprocess.Popen([sys.executable, "-c", HANGING_SCRIPT], stdout=subprocess.PIPE) as caller:
        worker = psutil.Process(int(caller.stdout.readline()))
        caller.kill()
    deadline = time.monotonic() + 30
    with contextlib.suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                worker.kill()
                pytest.fail("the worker was still running 30 s after its parent was killed")
            time.sleep(0.1)
