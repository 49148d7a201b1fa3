"""The typed state holds every entry that a released file has, unchanged."""

from pathlib import Path

import pytest

import asktell_dmo as dmo
from asktell_dmo.optimizers.tracker.state import TrackerState
from asktell_dmo.responses.forecast_race.state import ForecastRaceState

PATHS = sorted((Path(__file__).parents[2] / "storage").glob("**/tracker*.dmo"))


@pytest.mark.parametrize(
    ("component", "role", "state_type", "key_count"),
    [
        (dmo.optimizers.Tracker, "optimizer", TrackerState, 30),
        (dmo.responses.ForecastRace, "response", ForecastRaceState, 3),
    ],
)
def test_released_memos_round_trip(monkeypatch, component, role, state_type, key_count):
    monkeypatch.setattr(component, "report", lambda _, memo: memo)
    keys = set()
    for path in PATHS:
        memo = dmo.Memo(dmo.load(path).report[role])
        restored = state_type.from_memo(memo).to_memo()
        assert dmo.Memo({key: restored[key] for key in memo}) == memo
        keys |= memo.keys()
    assert len(keys) == key_count, sorted(keys)
