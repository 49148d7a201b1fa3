"""Files that commit 4b4a3bd wrote in mid-search must load and continue. Never rewrite them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.storage import container, schema
from asktell_dmo.values.memo import MemoRecord
from tests.cli.studies import needs_awk, parse_csv_records, run_cli
from tests.storage.arithmetic import needs_release_arithmetic

RELEASED = Path(__file__).with_name("released")
parametrize_states = pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("states/*.dmo")), ids=lambda path: path.stem
)


def simulate(x, shift):
    """Evaluate the problem on which the states were saved."""
    ripple = 0.05 * (1 - np.cos(14 * (x[:, 1:] - shift))).sum(axis=1)
    distance = ((x[:, 1:] - shift) ** 2).sum(axis=1) + ripple
    f = np.column_stack([x[:, 0] + distance, (1 - x[:, 0]) ** 2 + distance])
    return f, x[:, 0] + 0.2 * x[:, 1] - 0.95


def assert_contains(actual, expected, location="tree"):
    """Assert that `actual` has every value of the tree `expected`; it may have further keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{location}.{key} was lost"
            assert_contains(actual[key], value, f"{location}.{key}")
    elif isinstance(expected, list):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_contains(*pair, f"{location}[{index}]")
    else:
        np.testing.assert_array_equal(actual, expected, location, strict=True)


@parametrize_states
def test_every_saved_value_survives_loading(path):
    with path.open("rb") as file:
        assert_contains(schema.serialize_state(dmo.load(path)), container.unpack(file))


@parametrize_states
def test_components_read_their_entire_memos_and_continue(path, monkeypatch):
    """A renamed memo key raises in `from_memo`, and a lost entry fails the round trip."""
    from_memo = MemoRecord.from_memo.__func__

    def check_round_trip(cls, memo):
        record = from_memo(cls, memo)
        assert_contains(record.to_memo(), dict(memo), cls.__name__)
        return record

    monkeypatch.setattr(MemoRecord, "from_memo", classmethod(check_round_trip))
    state = dmo.load(path)
    shift = state.context[0]
    state = state.tell(state.pending, *simulate(state.pending.x, shift))
    for _ in range(2):
        for _ in range(6):
            state, batch = state.ask()
            state = state.tell(batch, *simulate(batch.x, shift))
        assert len(state.front) > 0
        state = state.notify_change()


@needs_release_arithmetic
def test_uncompacted_journal_replays(tmp_path):
    directory = shutil.copytree(RELEASED / "serve", tmp_path / "serve")
    expected = json.loads((directory / "replies.json").read_text())
    requests = "\n".join(json.dumps({"call": call}) for call in expected)
    replies = run_cli("serve", directory / "study.toml", stdin=requests).splitlines()
    for reply, expected_reply in zip(map(json.loads, replies), expected.values(), strict=True):
        assert {key: reply[key] for key in expected_reply} == expected_reply


@needs_awk
@needs_release_arithmetic
def test_killed_run_resumes(tmp_path):
    directory = shutil.copytree(RELEASED / "run", tmp_path / "run")
    path = directory / "study-results" / "evaluations.csv"
    before = path.read_text()
    run_cli("run", directory / "study.toml")
    assert path.read_text().startswith(before)
    assert [int(row["id"]) for row in parse_csv_records(path.read_text())] == list(range(44))
