"""Preferences, resuming, continuing, slow asks and asyncio in a control loop."""

import asyncio
import logging
import shutil
import threading

import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.cli.session import open_session
from asktell_dmo.coupling import Controller, deadline_asker, read_log, run
from tests.coupling.simulators import evaluate_point, make_state, simulate_plant, wait_until


@pytest.fixture
def path(tmp_path):
    return tmp_path / "plant.dmo"


def simulate_load(candidate):
    return simulate_plant(candidate)[0], [candidate.context[0] - candidate.x[0]]


def test_a_step_sets_the_preference_for_itself_alone():
    with Controller(make_state(), simulate_plant) as controller:
        step = controller.step(budget=30, prices={"cost": 1})
        assert step.state.choose() == step.state.choose(prices={"cost": 1})
        assert not controller.step(budget=30).state.kernel.preference.is_set
    state = make_state().set_preference(prices={"noise": 1})
    with Controller(state, simulate_plant) as controller:
        controller.step(budget=10, prices={"cost": 1}, limits={"noise": 3})
        assert controller.step(budget=10).state.kernel.preference == state.kernel.preference


@pytest.mark.parametrize("algorithm", ["nsga2", "tracker"])
@pytest.mark.parametrize("known_constraints", [None, lambda x, context: x[:, 0] - context[0] - 1])
def test_a_resumed_loop_equals_one_that_never_stopped(path, algorithm, known_constraints):
    """Each step resumes from a copy of the files of an open controller, as after a kill."""
    state = make_state(algorithm, context=[0.0]).set_preference(limits={"noise": 3.9})
    options = {"known_constraints": known_constraints}
    steps = [
        {"context": [0.2], "prices": [1, 1]},
        {"context": [0.3], "suggest": [[2, 1]], "linear": ([[1, 1]], 0, 4)},
        {"context": [0.4], "lower": [3, 1], "prices": [1, 2]},
        {"context": [0.5]},
        {"context": [0.3], "lower": [0, 1], "carry": lambda x: x},
        {"context": [0.2]},
    ]
    with Controller(state, simulate_load, **options) as controller:
        expected_steps = [controller.step(budget=6, **arguments) for arguments in steps]
    assert [step.conflict is not None for step in expected_steps] == [0, 0, 1, 1, 0, 0]
    dmo.save(state, path)
    applied_x = None
    for index, (arguments, expected) in enumerate(zip(steps, expected_steps, strict=True)):
        with Controller.from_checkpoint(path, simulate_load, **options) as controller:
            assert np.array_equal(controller.applied_x, applied_x)
            step = controller.step(budget=6, **arguments)
            copy = shutil.copytree(path.parent, path.parent / f"copy{index}")
        assert (step.chosen, step.reason) == (expected.chosen, expected.reason)
        assert step.state == expected.state
        path, applied_x = copy / path.name, step.point.x if step.feasible else applied_x
    assert len(read_log(path)) == step.state.evaluations


def test_continue_step_equals_a_larger_budget(path):
    arguments = {"context": [0.5], "prices": [1, 1]}
    expected = Controller(make_state(), simulate_load).step(budget=25, **arguments)
    with Controller(make_state(), simulate_load, checkpoint=path) as controller:
        first = controller.step(budget=15, **arguments)
        second = controller.continue_step(budget=10)
    assert (second.state, second.point, second.evaluations) == (expected.state, expected.point, 10)
    assert [step.progress.evaluations[-1] for step in (first, second)] == [15, 25]
    assert read_log(path, "steps")["evaluations"].tolist() == [25]


def test_continue_step_does_not_repeat_a_running_evaluation():
    release, ids = threading.Event(), []

    def simulate(candidate):
        ids.append(candidate.id)
        release.wait()
        return simulate_plant(candidate)

    with Controller(make_state(), simulate) as controller:
        controller.step(deadline=0.3)
        release.set()
        wait_until(controller._runner.scheduler.count_completions)
        assert controller.continue_step(budget=2).evaluations == 3
    assert ids == [0, 1, 2]


def test_batches_are_filled_up_to_the_population_size(path):
    sizes = []

    def simulate(batch):
        sizes.append(len(batch))
        return tuple(map(np.array, zip(*map(evaluate_point, batch.x), strict=True)))

    state = run(make_state("tracker"), simulate, 24, batch_size=8, checkpoint=path).state
    run(state, simulate, 20, batch_size=1000)
    assert sizes == [8, 8, 8, 10, 10]
    with open_session(path, None, 0) as session:
        assert len(session.ask(8)) == 8
        assert dmo.load(path) == session.state


def test_an_ask_slower_than_the_deadline_does_not_starve_the_loop(path, monkeypatch):
    release, ask_candidates, late_x = threading.Event(), deadline_asker.ask_candidates, []

    def ask_slowly(*arguments):
        release.wait()
        release.clear()
        result = ask_candidates(*arguments)
        late_x.append(result.batch.x[0])
        return result

    monkeypatch.setattr(deadline_asker, "ask_candidates", ask_slowly)
    with Controller(make_state(), simulate_plant, checkpoint=path) as controller:
        applied = controller.step(budget=20, prices={"noise": 1}).point
        step = controller.step(deadline=0.6, upper=[0.5, 5])
        assert (step.evaluations, step.point.x.tolist()) == (1, [0.5, applied.x[1]])
        release.set()
        wait_until(lambda: late_x)
        assert controller.step(deadline=0.6).evaluations > 1
        assert dmo.load(path) == controller.state
    frame = read_log(path).query("environment == 2")
    assert late_x[0].tolist() in frame[["flow", "pumps"]].to_numpy().tolist()


def test_step_async_runs_coroutines_on_the_callers_loop():
    async def main():
        event_loops = set()

        async def simulate(candidate):
            event_loops.add(asyncio.get_running_loop())
            await asyncio.sleep(0)
            return simulate_plant(candidate)

        with Controller(make_state(), simulate) as controller:
            step = await controller.step_async(budget=15, prices=[1, 1])
            with pytest.raises(dmo.ArgumentError, match="prices"):
                await controller.step_async(budget=1, prices=[1])
        assert event_loops == {asyncio.get_running_loop()}
        assert run(make_state(), simulate, 5).failures == ()
        return step

    expected = Controller(make_state(), simulate_plant).step(budget=15, prices=[1, 1])
    assert asyncio.run(main()).state == expected.state


def test_cancelling_a_step_keeps_its_results_and_frees_the_controller(path):
    async def main():
        is_hung = asyncio.Event()

        async def simulate(candidate):
            if candidate.id == 4:
                is_hung.set()
                await asyncio.Event().wait()
            return simulate_plant(candidate)

        with Controller(make_state(), simulate, checkpoint=path) as controller:
            task = asyncio.create_task(controller.step_async(budget=100))
            await is_hung.wait()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert (dmo.load(path).evaluations, controller.applied_x) == (4, None)
            return await controller.step_async(budget=10)

    step = asyncio.run(main())
    assert (step.state.evaluations, step.failures, step.feasible) == (14, (), True)


def test_steps_are_logged_and_progress_is_reported(caplog):
    counts = []
    caplog.set_level(logging.INFO, "asktell_dmo")
    with Controller(make_state(), simulate_load, progress=counts.append) as controller:
        controller.step(context=[0], budget=2)
        controller.step(context=[9], budget=1)
    assert [state.evaluations for state in counts] == [1, 2, 3]
    assert [record.levelname for record in caplog.records] == ["INFO", "WARNING"]
    assert "violates heat" in caplog.text


def test_a_controller_takes_observations_and_another_space(path):
    variables = {"flow": dmo.Real(0, 2), "fuel": dmo.Categorical(["gas", "oil"])}
    options = {"objectives": ["cost", "noise"], "context": ["load"]}

    def simulate(candidate):
        cost = candidate["flow"] + (candidate["fuel"] == "oil") + candidate["load"]
        return {"cost": cost, "noise": -candidate["flow"]}

    state = dmo.start(
        dmo.Space.from_variables(variables, **options), "nsga2", seed=1, context={"load": 1}
    )
    with Controller(state, simulate, checkpoint=path) as controller:
        controller.step(budget=6, suggest={"flow": 3, "fuel": "oil"})
        frame = read_log(path)
        assert frame.loc[0, ["flow", "fuel", "cost", "load"]].tolist() == [2, "oil", 4, 1]
        controller.add_observations(frame)
        variables = variables | {"fuel": dmo.Categorical(["coal", "oil"]), "fan": dmo.Real(0, 1)}
        controller.update_space(dmo.Space.from_variables(variables, **options), {"fan": 0})
        step = controller.step(budget=6, context={"load": 2})
        assert dmo.load(path) == step.state
    new_frame = read_log(path)
    assert new_frame["fan"].isna().tolist() == [True] * 6 + [False] * 6
    assert new_frame["fuel"][:6].tolist() == frame["fuel"].tolist()
    assert new_frame["cost"].equals(
        new_frame["flow"] + (new_frame["fuel"] == "oil") + new_frame["load"]
    )
