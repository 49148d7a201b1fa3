from concurrent.futures import ThreadPoolExecutor

import pytest

from asktell_dmo.study import PROTOCOLS, jobs
from asktell_dmo.study.comparison import ExperimentRunner
from tests.study.helpers import SMALL_BUDGET


@pytest.fixture
def executor():
    with ThreadPoolExecutor(1) as pool:
        yield pool


@pytest.fixture
def count_new_runs(tmp_path, executor, monkeypatch):
    """Return a function that compares into `tmp_path`, and counts the runs that it executed."""
    calls, run_case = [], jobs.run_case

    def record_call(*arguments):
        calls.append(arguments)
        return run_case(*arguments)

    def count_runs(problems="DF1", algorithms="nsga2", runs=2, protocol="default", **settings):
        calls.clear()
        runner = ExperimentRunner(tmp_path, executor, progress=False)
        small_protocol = PROTOCOLS[protocol].replace_settings(**SMALL_BUDGET | settings)
        assert not runner.run_comparison(small_protocol, problems, algorithms, runs=runs).failures
        return len(calls)

    monkeypatch.setattr(jobs, "run_case", record_call)
    return count_runs
