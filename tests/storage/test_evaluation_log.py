import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.cli.session import open_session
from asktell_dmo.coupling import Controller, read_log, run
from asktell_dmo.storage import journal
from asktell_dmo.storage.log_reader import get_log_version, read_evaluation_log
from tests.coupling.simulators import SPACE, evaluate_point, make_state, simulate_plant


@pytest.fixture
def path(tmp_path):
    return tmp_path / "plant.dmo"


def simulate_by_name(candidate):
    if candidate.id == 3:
        raise ValueError("no convergence in \udcff")
    (cost, noise), (heat,) = evaluate_point(candidate.x)
    further = {"iterations": np.int32(7), "status": "ok", "time": 0.5, "solver": object()}
    return {"cost": cost, "noise": noise, "heat": heat} | further


def test_the_log_has_every_evaluation_and_step(path):
    with Controller(make_state(), simulate_by_name, checkpoint=path) as controller:
        steps = [controller.step(context=[load], budget=12) for load in (5, 6)]
    frame = read_log(path)
    assert frame["id"].tolist() == list(range(24))
    assert frame["context0"].tolist() == [5] * 12 + [6] * 12
    assert frame["failure"].dropna().to_dict() == {3: r"ValueError: no convergence in \udcff"}
    successes = frame.drop(3)
    np.testing.assert_allclose(successes["cost"], successes["flow"] ** 2 + successes["pumps"])
    assert successes.loc[0, ["iterations", "status", "log_time"]].tolist() == [7, "ok", 0.5]
    assert frame["reason"][0] == "sample"
    assert read_log(path, "steps")["id"].tolist() == [step.point.id for step in steps]
    for logged, step in zip(read_evaluation_log(path).steps, steps, strict=True):
        assert np.array_equal(logged.x, step.point.x)
        assert np.array_equal(logged.front_f, step.front.f)


def test_further_outputs_of_a_batch_are_split_by_candidate(path):
    def simulate(batch):
        flow = batch.x[:, 0]
        return {"cost": flow, "noise": -flow, "heat": -flow, "double": 2 * flow, "version": 3}

    run(make_state(), simulate, 10, batch_size=5, checkpoint=path)
    frame = read_log(path)
    assert frame["double"].equals(2 * frame["flow"])
    assert set(frame["version"]) == {3}


def test_the_log_agrees_with_the_state_at_every_moment_of_a_run(path, monkeypatch):
    """A copy of the files is what a kill at that moment would leave."""
    monkeypatch.setattr(journal, "MAX_OPERATIONS", 9)
    copies, versions = [], set()

    def copy_files(state):
        assert len(read_log(path)) == state.evaluations
        versions.add(get_log_version(path))
        directory = path.parent / f"copy{len(copies)}"
        shutil.copytree(path.parent, directory, ignore=shutil.ignore_patterns("copy*"))
        copies.append(directory / path.name)

    run(make_state(), simulate_plant, 12, checkpoint=path, progress=copy_files)
    assert len(versions) == 12
    for count, copy in enumerate(copies, 1):
        assert len(read_log(copy)) == count
        run(dmo.load(copy), simulate_plant, 2, checkpoint=copy)
        assert read_log(copy)["id"].tolist() == list(range(count + 2))


def test_commands_log_late_and_adjusted_results(path):
    dmo.save(make_state().ask(3)[0], path)
    with open_session(path, None, 0) as session:
        session.tell([0], [[1, 2, -1]], [[0.25, 2]])
        session.notify_change(context=[4])
    with open_session(path, None, 0) as session:
        session.tell([2], [[np.nan] * 3])
    frame = read_log(path)
    assert frame[["id", "environment"]].to_numpy().tolist() == [[0, 0], [2, 0]]
    assert frame["flow"][0] == 0.25
    assert frame["failure"].notna().tolist() == [False, True]
    assert read_log(path, "steps")["id"].tolist() == [0]


def test_retention_bounds_the_log(path):
    state, sizes = make_state(), []
    for _ in range(8):
        options = {"checkpoint": path, "log_retention": 150}
        state = run(state.notify_change(), simulate_plant, 100, **options).state
        sizes.append(path.with_suffix(".dmo.sqlite").stat().st_size)
    assert read_log(path)["id"].tolist() == list(range(650, 800))
    assert read_log(path, "steps")["environment"].tolist() == [7, 8]
    assert sizes[-1] <= 1.1 * sizes[3]


def write_foreign_database(log_path):
    log_path.unlink()
    with closing(sqlite3.connect(log_path)) as connection:
        connection.execute("CREATE TABLE invoices (amount)")


def write_log_of_another_state(log_path):
    other = log_path.with_name("other.dmo")
    run(dmo.start(SPACE, "nsga2", seed=2), simulate_plant, 5, checkpoint=other)
    shutil.copy(f"{other}.sqlite", log_path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda log_path: log_path.unlink(), "no such file"),
        (lambda log_path: log_path.write_text("notes" * 99), "damaged or of another kind"),
        (lambda log_path: log_path.write_bytes(log_path.read_bytes()[:9000]), "damaged"),
        (write_foreign_database, "another program"),
        (write_log_of_another_state, "another state"),
    ],
)
def test_an_unusable_log_is_reported_and_kept_and_never_costs_the_state(path, damage, message):
    state = run(make_state(), simulate_plant, 20, checkpoint=path).state
    log_path = path.with_suffix(".dmo.sqlite")
    damage(log_path)
    content = log_path.read_bytes() if log_path.exists() else None
    with pytest.raises(dmo.StorageError, match=message):
        read_log(path)
    assert dmo.load(path) == state
    assert run(state, simulate_plant, 5, checkpoint=path).state == dmo.load(path)
    assert read_log(path)["id"].tolist() == list(range(20, 25))
    if content:
        assert path.with_suffix(".dmo.old1.sqlite").read_bytes() == content


def test_starting_again_keeps_the_old_log_apart(path):
    run(make_state(), simulate_plant, 20, checkpoint=path)
    path.unlink()
    run(make_state(), simulate_plant, 5, checkpoint=path)
    assert len(read_log(path)) == 5
    assert len(read_log(path.with_suffix(".dmo.old1.sqlite"))) == 20


def test_a_locked_log_is_written_later(path, monkeypatch, caplog):
    monkeypatch.setattr(journal, "MAX_OPERATIONS", 9)
    with Controller(make_state(), simulate_plant, checkpoint=path) as controller:
        with closing(sqlite3.connect(f"{path}.sqlite", autocommit=True)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            controller.step(budget=10)
        controller.step(budget=5)
    assert "locked" in caplog.text
    assert len(read_log(path)) == 15
