import errno
import os
import pickle
import signal
import subprocess
import sys

import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.storage import container

STATE, BATCH = dmo.start(dmo.Space(0, [1, 1]), "nsga2", population=4, seed=1).ask()
LATER_STATE = STATE.tell(BATCH[:2], BATCH.x[:2])


@pytest.fixture
def path(tmp_path):
    dmo.save(STATE, tmp_path / "plant.dmo")
    return tmp_path / "plant.dmo"


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: pickle.dumps(STATE), "not an asktell-dmo state"),
        (lambda data: b"1234", "not an asktell-dmo state"),
        (lambda data: data.replace(b"state ", b"state 1", 1), "version 12, from a newer release"),
        (lambda data: data[:-1] + b"?", "checksum"),
        (lambda data: data + b"\n", "length"),
    ],
)
def test_an_invalid_file_is_reported_with_the_cause(path, corrupt, message):
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(dmo.StorageError, match=f"plant.dmo: .*{message}"):
        dmo.load(path)


def test_every_truncation_is_detected(path):
    data = path.read_bytes()
    for length in [*range(1, 60), *range(60, len(data), 97)]:
        path.write_bytes(data[:length])
        with pytest.raises(dmo.StorageError, match="truncated"):
            dmo.load(path)


@pytest.mark.parametrize(
    "edit",
    [
        lambda tree: tree["algorithm"]["settings"].update(response={"part": "print"}),
        lambda tree: tree["queue"].update(x={"$array": ["<f8", [10**12, 2], 0]}),
        lambda tree: tree["queue"].update(x=np.zeros((0, 5))),
        lambda tree: tree["queue"].update(tags=np.zeros(0)),
        lambda tree: tree.pop("ledger"),
        lambda tree: tree["ledger"].pop("evaluations"),
        lambda tree: tree["ledger"].update(unknown=1),
        lambda tree: tree.update(algorithm=[]),
        lambda tree: tree["algorithm"]["settings"].update(optimizer={"settings": 3}),
        lambda tree: tree["algorithm"]["settings"]["optimizer"]["settings"].update(unknown=1),
    ],
)
def test_an_edited_file_with_a_valid_checksum_is_rejected(path, edit):
    with path.open("rb") as file:
        tree = container.unpack(file)
    edit(tree)
    path.write_bytes(b"".join(container.pack(tree)))
    with pytest.raises(dmo.StorageError):
        dmo.load(path)


def test_missing_paths_are_reported(tmp_path):
    with pytest.raises(dmo.StorageError, match="No such file"):
        dmo.load(tmp_path / "absent.dmo")
    with pytest.raises(dmo.StorageError, match="No such file"):
        dmo.save(STATE, tmp_path / "absent" / "plant.dmo")
    with pytest.raises(dmo.StorageError, match="not a regular file"):
        dmo.save(STATE, tmp_path)


def test_a_full_disk_leaves_the_old_file_and_no_temporary_file(path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(dmo.StorageError, match="No space left"):
        dmo.save(LATER_STATE, path)
    assert dmo.load(path) == STATE
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.parametrize(("flushes", "environment"), [(0, 0), (1, 1)])
def test_a_kill_in_mid_save_leaves_the_old_file_or_the_new(path, flushes, environment):
    """The first flush is the new file's, before the rename; the second is the directory's."""
    script = f"""
import os, sys, asktell_dmo as dmo
calls = iter(range(9))
os.fsync = lambda _: next(calls) == {flushes} and os.kill(os.getpid(), 9)
dmo.save(dmo.load(sys.argv[1]).notify_change(), sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -signal.SIGKILL
    assert dmo.load(path).environment == environment


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_keeps_a_link_and_a_private_mode(path):
    path.chmod(0o600)
    link = path.with_name("link.dmo")
    link.symlink_to(path)
    dmo.save(LATER_STATE, link)
    assert link.is_symlink()
    assert dmo.load(path) == LATER_STATE
    assert path.stat().st_mode & 0o777 == 0o600


def custom_response(history, rng):
    return dmo.Proposal(history.past[-1].x)


def test_a_custom_component_must_be_passed_again(path):
    algorithm = dmo.Algorithm(dmo.optimizers.NSGA2(), custom_response)
    state = dmo.start(STATE.space, algorithm)
    dmo.save(state, path)
    assert dmo.load(path, algorithm=algorithm) == state
    with pytest.raises(dmo.StorageError, match=r"load\(path, algorithm=...\)"):
        dmo.load(path)
    with pytest.raises(dmo.StorageError, match=r"optimizer is NSGA2\(\), got one with MOEAD"):
        dmo.load(path, algorithm="moead")


@pytest.mark.parametrize(
    ("cause", "expected", "message"),
    [
        (MemoryError(), dmo.ResourceError, "out of memory"),
        (ImportError("No module named 'sklearn'"), dmo.StorageError, "library .* 'sklearn'"),
        (TypeError("a bug"), TypeError, "a bug"),
    ],
)
def test_a_failure_outside_the_file_is_not_called_damage(
    path, monkeypatch, cause, expected, message
):
    def raise_cause(self):
        raise cause

    monkeypatch.setattr(dmo.optimizers.NSGA2, "__init__", raise_cause)
    with pytest.raises(expected, match=message) as raised:
        dmo.load(path)
    assert "is damaged" not in str(raised.value)


def test_a_state_above_the_json_limit_does_not_replace_the_file(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(container, "MAX_JSON_BYTES", 100)
        with pytest.raises(dmo.StorageError, match="above the limit"):
            dmo.save(LATER_STATE, path)
    assert dmo.load(path) == STATE
