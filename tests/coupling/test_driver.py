import multiprocessing
import signal
import threading
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import loky
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import asktell_dmo as dmo
from asktell_dmo.coupling import Interrupted, Program, SimulatorError, loop, run, scheduler
from tests.coupling import simulators
from tests.coupling.simulators import (
    assert_true_front,
    evaluate_point,
    has_exited,
    make_state,
    simulate_plant,
    wait_until,
)
from tests.parallel.test_thread_limits import get_blas_thread_counts

SPAWN = multiprocessing.get_context("spawn")


def test_one_worker_equals_the_plain_loop():
    state = make_state()
    for _ in range(35):
        state, candidate = state.ask(1)
        state = state.tell(candidate, *evaluate_point(candidate.x[0]))
    assert run(make_state(), simulate_plant, 35).state == state


@pytest.mark.parametrize(
    "simulate",
    [
        lambda candidate: np.concatenate(simulate_plant(candidate)),
        lambda candidate: tuple(np.concatenate(simulate_plant(candidate)).tolist()),
        lambda candidate: (np.array(simulate_plant(candidate)[0]), candidate["flow"] - 1.5, None),
        lambda candidate: {
            "heat": simulate_plant(candidate)[1][0],
            "noise": simulate_plant(candidate)[0][1],
            "cost": simulate_plant(candidate)[0][0],
        },
    ],
)
def test_every_form_of_result_means_the_same(simulate):
    assert run(make_state(), simulate, 20).state == run(make_state(), simulate_plant, 20).state


def test_batches_respect_the_budget():
    sizes = []

    def simulate_batch(batch):
        sizes.append(len(batch))
        f, g = evaluate_point(batch.x.T)
        return np.transpose(f), g[0]

    result = run(make_state(), simulate_batch, 25, batch_size=8)
    assert (max(sizes), sum(sizes), result.state.evaluations) == (8, 25, 25)
    assert_true_front(result.state)


@pytest.mark.parametrize("algorithm", ["nsga2", "tracker"])
def test_a_straggler_holds_up_no_generation(algorithm):
    others_done = threading.Event()

    def simulate(candidate):
        if candidate.id == 0:
            assert others_done.wait(60)
        if candidate.id == 59:
            others_done.set()
        return simulate_plant(candidate)

    result = run(make_state(algorithm), simulate, 60, workers=2)
    assert (result.evaluations, result.failures) == (60, ())


def test_failures_keep_their_reasons():
    def simulate(candidate):
        if candidate.id == 0:
            raise ZeroDivisionError("no flow")
        if candidate.id == 2:
            raise SystemExit(3)
        return {4: ([1, np.nan], [0]), 5: [1, 2], 6: {"cost": 1}}.get(
            candidate.id, simulate_plant(candidate)
        )

    result = run(make_state(), simulate, 12)
    reasons = {failure.id: failure.reason for failure in result.failures}
    assert list(reasons) == [0, 2, 4, 5, 6]
    assert reasons[0] == "ZeroDivisionError: no flow"
    assert "in simulate" in result.failures[0].details
    assert reasons[4] == "no finite value for noise"
    assert "cost, noise, heat" in reasons[5]
    assert "lacks noise, heat" in reasons[6]
    assert result.state.evaluations == 12
    assert_true_front(result.state)


def test_a_retry_counts_once():
    calls = []

    def simulate_flakily(candidate):
        calls.append(candidate.id)
        return (
            simulate_plant(candidate)
            if calls.count(candidate.id) == 3 and candidate.id != 4
            else 1 / 0
        )

    result = run(make_state(), simulate_flakily, 10, retries=2, workers=2)
    assert (len(calls), result.state.evaluations) == (30, 10)
    assert [failure.id for failure in result.failures] == [4]


@pytest.mark.parametrize(("budget", "failure_count"), [(1000, 20), (3, 3)])
def test_a_broken_simulator_stops_the_run_and_costs_nothing(tmp_path, budget, failure_count):
    with pytest.raises(SimulatorError, match=f"first {failure_count} .* KeyError: 'flwo'"):
        run(
            make_state(), lambda candidate: candidate["flwo"], budget, checkpoint=tmp_path / "s.dmo"
        )
    saved = dmo.load(tmp_path / "s.dmo")
    assert (saved.evaluations, len(saved.pending)) == (0, failure_count)
    assert not run(saved, simulate_plant, failure_count).state.pending
    assert run(make_state(), lambda candidate: 1 / 0, 30, patience=None).state.evaluations == 30


def test_an_executor_whose_workers_all_hang_is_reported(monkeypatch):
    monkeypatch.setattr(loop, "STALL_SECONDS", 0)
    monkeypatch.setattr(scheduler, "GRACE_SECONDS", 0)

    class HangingExecutor(Executor):
        def submit(self, *_):
            return Future()

    with pytest.raises(SimulatorError, match="every worker is held"):
        run(make_state(), simulate_plant, 5, executor=HangingExecutor(), workers=2, timeout=0.01)


@pytest.mark.parametrize("method", [None, "spawn", "forkserver"])
def test_a_crash_fails_its_own_candidate_alone(method):
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        executor = pool if method else "processes"
        result = run(make_state(), simulators.crash_on_id_3, 12, executor=executor, workers=2)
    assert [failure.id for failure in result.failures] == [3]
    assert "crashed" in result.failures[0].reason
    assert result.state.evaluations == 12
    assert_true_front(result.state)


def test_a_timeout_frees_the_callers_process_pool():
    with ProcessPoolExecutor(1, SPAWN) as pool:
        result = run(make_state(), simulators.hang_on_id_3, 8, executor=pool, timeout=1)
        assert pool.submit(abs, -1).result(60) == 1
    assert [(f.id, f.reason) for f in result.failures] == [(3, "timed out after 1 s")]


def test_no_process_outlives_a_run(tmp_path):
    pid_file = tmp_path / "pid"

    def interrupt(state):
        if state.evaluations == 8:
            wait_until(lambda: pid_file.exists() and pid_file.read_text())
            raise KeyboardInterrupt

    simulate = partial(simulators.record_pid_and_hang_on_id_3, pid_file)
    with pytest.raises(KeyboardInterrupt):
        run(make_state(), simulate, 50, executor="processes", workers=2, progress=interrupt)
    wait_until(lambda: has_exited(int(pid_file.read_text())))


def test_ctrl_c_loses_nothing(tmp_path, request):
    # A shell starts its background jobs with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(partial(signal.signal, signal.SIGINT, before))

    def interrupt(state):
        if state.evaluations == 14:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(Interrupted) as stop:
        run(make_state(), simulate_plant, 30, checkpoint=tmp_path / "s.dmo", progress=interrupt)
    assert dmo.load(tmp_path / "s.dmo") == stop.value.run.state
    assert (
        run(stop.value.run.state, simulate_plant, 16).state
        == run(make_state(), simulate_plant, 30).state
    )


def test_checkpoints_hold_each_result_at_once(tmp_path):
    path, seen = tmp_path / "s.dmo", []

    def load_checkpoint(state):
        seen.append(dmo.load(path).evaluations)

    run(make_state(), simulate_plant, 3, checkpoint=path, progress=load_checkpoint)
    assert seen == [1, 2, 3]


def test_a_run_stops_at_its_time_limit():
    result = run(make_state(), simulate_plant, seconds=0.2, progress=True)
    assert result.seconds >= 0.2
    assert result.evaluations == result.state.evaluations


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": None}, "budget"),
        ({"executor": "thread"}, "executor"),
        ({"executor": Executor()}, "workers"),
        ({"workers": 0}, "workers"),
        ({"timeout": 0}, "timeout"),
        ({"retries": -1}, "retries"),
        ({"allow_overlap": True, "executor": ThreadPoolExecutor(1)}, "allow_overlap"),
        ({"checkpoint": "no/such/directory/s.dmo"}, "cannot save"),
    ],
)
def test_bad_arguments_are_rejected_before_any_evaluation(options, message):
    calls = []
    with pytest.raises(dmo.Error, match=message):
        run(make_state(), calls.append, **{"budget": 5} | options)
    assert not calls


@pytest.mark.skipif(loky.cpu_count() < 2, reason="one core has one thread anyway")
@pytest.mark.parametrize(("chosen", "threads"), [("", 1), ("2", 2)])
def test_worker_processes_share_the_cores(monkeypatch, tmp_path, chosen, threads):
    for library in ("OPENBLAS", "MKL"):
        monkeypatch.delenv(f"{library}_NUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", chosen)
    result = run(make_state(), simulators.count_blas_threads, 1, executor="processes")
    assert result.state.front.f.tolist() == [[threads, threads]]
    program = Program(["sh", "-c", "echo $OMP_NUM_THREADS 0 -1"], folder=tmp_path)
    result = run(make_state(), program, 1, workers=loky.cpu_count())
    assert result.state.front.f.tolist() == [[threads, 0]]


@pytest.mark.parametrize(
    ("before", "count", "during"), [(4, 1, 4), (4, 2, 3), (4, 9, 1), (2, 2, 2)]
)
def test_worker_threads_share_the_cores(monkeypatch, before, count, during):
    for library in ("OMP", "OPENBLAS", "MKL"):
        monkeypatch.delenv(f"{library}_NUM_THREADS", raising=False)
    monkeypatch.setattr(loky, "cpu_count", lambda: 6)
    seen = []
    with threadpool_limits(before, "blas"):
        run(
            make_state(),
            lambda candidate: seen.append(get_blas_thread_counts()) or simulate_plant(candidate),
            1,
            workers=count,
        )
        assert (seen, get_blas_thread_counts()) == ([{during}], {before})
