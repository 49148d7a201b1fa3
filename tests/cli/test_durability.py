import json
import os
import shutil
import signal
import subprocess
from functools import partial

import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.cli.protocol.handlers import handle_request
from asktell_dmo.cli.session import open_session
from asktell_dmo.storage import journal
from tests.cli import kills
from tests.cli.studies import (
    COMMAND,
    STUDY,
    evaluate_candidate,
    needs_awk,
    run_cli,
    run_cli_expecting_error,
    write_study,
)
from tests.coupling.simulators import has_exited, wait_until


@needs_awk
@pytest.mark.parametrize(
    "kill",
    [
        kills.kill_run,
        kills.kill_serve,
        kills.kill_tell,
        kills.kill_python_run,
        kills.kill_controller,
    ],
)
def test_a_killed_command_resumes_to_the_same_state(tmp_path, kill):
    kill(tmp_path, 3, np.random.default_rng(1), "nsga2")


def test_a_crash_at_any_write_loses_no_acknowledged_result(tmp_path, monkeypatch):
    """The directory is copied at every flush to the disk, as a crash would leave it."""
    study, copies, acknowledged = write_study(tmp_path / "live"), [], 0

    def copy_directory(descriptor):
        copies.append((shutil.copytree(study.parent, tmp_path / str(len(copies))), acknowledged))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", copy_directory)
        patch.setattr(journal, "MAX_OPERATIONS", 3)
        with open_session(study, None, 0) as session:
            for row in handle_request(session, "ask", {"n": 5})["rows"]:
                acknowledged = handle_request(
                    session, "tell", {"results": [evaluate_candidate(row)]}
                )["evaluations"]
    assert len(copies) > 20
    for directory, acknowledged_count in copies:
        if acknowledged_count:
            assert dmo.load(directory / "study.dmo").evaluations - acknowledged_count in (0, 1)
        with open_session(directory / "study.toml", None, 0) as session:
            assert session.state.evaluations - acknowledged_count in (0, 1)


@pytest.fixture
def uncompacted_path(tmp_path):
    """A study whose server was killed with one result in its journal."""
    with open_session(write_study(tmp_path / "live"), None, 0) as session:
        rows = handle_request(session, "ask", {"n": 2})["rows"]
        handle_request(session, "tell", {"results": [evaluate_candidate(rows[0])]})
        return shutil.copytree(tmp_path / "live", tmp_path / "copy") / "study.dmo"


def test_a_partial_line_is_dropped(uncompacted_path):
    with uncompacted_path.with_suffix(".dmo.journal").open("ab") as log:
        log.write(b'{"op":"tell","ids":[1],"val')
    run_cli("ask", uncompacted_path)
    assert dmo.load(uncompacted_path).evaluations == 1


def test_a_failed_write_changes_nothing(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space copy on device")

    with open_session(write_study(tmp_path / "live"), None, 0) as session:
        request = {
            "results": [
                evaluate_candidate(row) for row in handle_request(session, "ask", {"n": 2})["rows"]
            ]
        }
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", raise_disk_full)
            with pytest.raises(dmo.StorageError, match="No space"):
                handle_request(session, "tell", request)
        handle_request(session, "tell", request)
        copy = shutil.copytree(tmp_path / "live", tmp_path / "copy")
    with open_session(copy / "study.dmo", None, 0) as session:
        assert session.state.evaluations == 2


def test_concurrent_callers_lose_nothing(tmp_path):
    study = write_study(tmp_path)
    callers = [
        subprocess.Popen([*COMMAND, "ask", study, "-n", "2", "--json"], stdout=subprocess.PIPE)
        for _ in range(4)
    ]
    rows = [row for caller in callers for row in json.loads(caller.communicate()[0])["rows"]]
    assert sorted(row["id"] for row in rows) == list(range(8))
    with open_session(study, None, 0):
        assert "in use" in run_cli_expecting_error("ask", study, "--wait", 0)


@needs_awk
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_a_run_and_its_simulators(tmp_path, number):
    command = """["sh", "-c", "echo $$ > '{{home}}/pid'; exec sleep 600"] #"""
    study, pid = write_study(tmp_path, STUDY.replace('["awk",', command)), tmp_path / "pid"
    reset_signal = partial(signal.signal, number, signal.SIG_DFL)  # nohup ignores SIGHUP.
    with subprocess.Popen(
        [*COMMAND, "run", study], stderr=subprocess.PIPE, text=True, preexec_fn=reset_signal
    ) as process:
        wait_until(lambda: pid.exists() and pid.read_text(), 60)
        process.send_signal(number)
        assert (
            process.stderr.read() == f"asktell-dmo: stopped by {number.name}; run again to resume\n"
        )
    assert process.returncode == 130
    wait_until(lambda: has_exited(int(pid.read_text())))
    assert len(dmo.load(tmp_path / "study-results/state.dmo").pending) == 1
