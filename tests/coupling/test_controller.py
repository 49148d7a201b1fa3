import errno
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import asktell_dmo as dmo
from asktell_dmo.coupling import Controller, loop
from tests.coupling.simulators import hang_on_id_3, make_state, simulate_plant, wait_until


def simulate_load(candidate):
    return simulate_plant(candidate)[0], [candidate.context[0] - candidate.x[0]]


def test_each_step_chooses_among_its_own_results():
    with Controller(make_state(), simulate_load) as controller:
        for load in (0.5, 1.5, 0.2):
            step = controller.step(context=[load], budget=40, prices={"cost": 1})
            assert (step.stopped_by, step.evaluations, step.reason) == ("budget", 40, None)
            assert step.point.x[0] >= load
            assert step.point.id in step.front.ids
            assert step.point.id >= step.state.evaluations - 40


def test_a_step_with_nothing_feasible_gives_the_reason():
    with Controller(make_state(), simulate_load) as controller:
        assert controller.step(context=[0.5], budget=20).feasible
        step = controller.step(context=[3], budget=20)
        assert (step.feasible, step.chosen, len(step.front)) == (False, None, 0)
        with pytest.raises(dmo.NoFeasibleSolution, match="violates heat"):
            _ = step.point
        assert "limits" in controller.step(context=[1], budget=20, limits={"cost": 0}).reason
        assert "IndexError" in Controller(make_state(), simulate_load).step(budget=3).reason


def test_a_hung_evaluation_stops_neither_this_step_nor_later_ones():
    with Controller(make_state(), hang_on_id_3, allow_overlap=True) as controller:
        first = controller.step(deadline=0.5)
        assert (first.stopped_by, first.evaluations) == ("deadline", 3)
        second = controller.step(budget=10)
    assert second.feasible
    assert [(f.id, f.reason[:9]) for f in second.failures] == [(3, "timed out")]


def test_a_late_result_is_never_chosen():
    release = threading.Event()

    def simulate(candidate):
        if candidate.environment == 0:
            release.wait()
            return [0, 0], [-1]
        release.set()
        return [1, 1], [1]

    with Controller(make_state(), simulate) as controller:
        assert not controller.step(deadline=0.2).feasible
        release.set()
        assert not controller.step(budget=5).feasible


def test_a_slow_response_does_not_hold_the_step():
    release = threading.Event()

    def response(history, rng):
        release.wait()
        return dmo.Proposal(history.past[-1].x)

    with Controller(
        make_state(dmo.Algorithm(dmo.optimizers.NSGA2(), response)), simulate_plant
    ) as controller:
        controller.step(budget=10)
        step = controller.step(deadline=0.6)
        release.set()
        assert (step.feasible, step.evaluations) == (True, 1)  # The applied point.
        assert controller.step(budget=10).feasible


def test_a_process_that_starts_slower_than_a_step_is_not_taken_as_hung():
    with Controller(make_state(), simulate_plant, executor="processes", workers=1) as controller:
        assert any(controller.step(deadline=0.06).feasible for _ in range(500))


def test_suggestions_come_first():
    with Controller(make_state(), simulate_plant) as controller:
        assert controller.step(budget=1, suggest=[[1, 2]]).point.x.tolist() == [1, 2]


@pytest.mark.parametrize(
    "arguments", [{"prices": {"cots": 1}}, {"lower": [9, 9, 9]}, {"deadline": -1}]
)
def test_a_rejected_step_changes_nothing(arguments):
    with Controller(make_state(), simulate_plant) as controller:
        before = controller.step(budget=5).state
        with pytest.raises(dmo.ArgumentError):
            controller.step(budget=5, **arguments)
        assert controller.state is before


def test_a_step_cannot_overlap_another():
    started, release = threading.Event(), threading.Event()

    def simulate(candidate):
        started.set()
        release.wait()
        return simulate_load(candidate)

    with Controller(make_state(), simulate) as controller, ThreadPoolExecutor(1) as executor:
        first_step = executor.submit(controller.step, context=[1.5], budget=20)
        started.wait()
        with pytest.raises(dmo.Error, match="cannot overlap"):
            controller.step(context=[0.1], budget=20)
        release.set()
        assert first_step.result().point.x[0] >= 1.5


@pytest.mark.parametrize("stall_seconds", [0, 60])
def test_a_hung_thread_blocks_later_steps_until_it_returns(monkeypatch, stall_seconds):
    monkeypatch.setattr(loop, "STALL_SECONDS", stall_seconds)
    release, called_ids = threading.Event(), []

    def simulate(candidate):
        called_ids.append(candidate.id)
        release.wait()
        return simulate_plant(candidate)

    with Controller(make_state(), simulate) as controller:
        while not called_ids:
            controller.step(deadline=0.1)
        steps = [controller.step(deadline=0.1) for _ in range(3)]
        assert len(called_ids) == 1
        assert "every worker is held" in steps[-1].reason
        release.set()
        wait_until(lambda: controller.step(budget=10).feasible)


@pytest.mark.parametrize(
    ("error", "stopped_by"),
    [(RuntimeError("no licence"), "budget"), (OSError(errno.ENOSPC, "no licence"), "outage")],
)
def test_a_step_reports_an_outage_and_the_next_one_recovers(error, stopped_by):
    def simulate(candidate):
        if candidate.environment == 0 and candidate.id >= 10:
            raise error
        return simulate_plant(candidate)

    with Controller(make_state(), simulate) as controller:
        step = controller.step(budget=40)
        assert (step.stopped_by, step.feasible) == (stopped_by, True)
        assert "no licence" in step.outage
        step = controller.step(budget=10)
    assert (step.outage, step.evaluations, step.feasible) == (None, 10, True)


@pytest.mark.parametrize(
    "change",
    [
        {"context": [0.5], "upper": [1, 4], "time": 7},
        {"carry": lambda x: x * [0.5, 1]},
        {"linear": ([[1, 1]], [-float("inf")], [4])},
        {"suggest": [[1, 2]]},
    ],
)
def test_a_checkpoint_equals_the_state_after_each_step(tmp_path, change):
    def respond(history, rng):
        return dmo.Proposal(history.past[-1].x)

    path, algorithm = tmp_path / "plant.dmo", dmo.Algorithm(dmo.optimizers.NSGA2(), respond)
    with Controller(make_state(algorithm), simulate_plant, checkpoint=path) as controller:
        for _ in range(3):
            step = controller.step(budget=15, **change)
            assert dmo.load(path, algorithm=algorithm) == step.state
        dmo.save(controller.state, path)
        with pytest.raises(dmo.StorageError, match="pass the algorithm"):
            dmo.load(path)
    assert dmo.load(path, algorithm=algorithm) == step.state
