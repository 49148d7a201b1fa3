from pathlib import Path

import attrs
import pytest

import asktell_dmo as dmo
from asktell_dmo.storage.container import VERSION
from asktell_dmo.storage.schema_definition import DERIVED_ATTRIBUTES, KEYS, MIGRATIONS


@pytest.mark.parametrize("cls", KEYS, ids=lambda cls: cls.__name__)
def test_every_attribute_has_a_distinct_key(cls):
    assert {*KEYS[cls], *DERIVED_ATTRIBUTES.get(cls, ())} == attrs.fields_dict(cls).keys()
    assert len(set(KEYS[cls].values())) == len(KEYS[cls])


def test_every_older_version_has_a_migration():
    assert sorted(MIGRATIONS) == list(range(1, VERSION))


def test_version_1_gets_unknown_evaluation_counts_and_the_default_probability(tmp_path):
    state = dmo.load(Path(__file__).with_name("version1") / "tracker.dmo")
    dmo.save(state, tmp_path / "migrated.dmo")
    assert dmo.load(tmp_path / "migrated.dmo") == state
    assert state.space.feasibility_probability == 0.95
    state, batch = state.notify_change().ask(1)
    past = state.tell(batch, batch.x[:, :2], [0]).notify_change().kernel.environment.warm_start.past
    assert [environment.evaluation_count for environment in past] == [0, 0, 0, 1]
