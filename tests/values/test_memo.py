import pickle

import attrs
import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.values.memo import Memo, MemoRecord, memo_field
from asktell_dmo.values.records import Floats


@attrs.frozen
class Model(MemoRecord):
    weights: Floats = memo_field("w")


@attrs.frozen
class Progress(MemoRecord):
    call_count: int = memo_field("calls", default=0)
    radius: float | None = None
    converged: bool = False
    model: Model | None = None


def test_a_memo_holds_read_only_copies_in_c_order():
    source = np.asfortranarray(np.ones((2, 3)))
    memo = Memo(a=source)
    source[:] = 0
    for array in (memo["a"], pickle.loads(pickle.dumps(memo))["a"]):
        assert array.all()
        assert array.flags.c_contiguous
        assert not array.flags.writeable


def test_merging_returns_a_new_memo_and_equality_compares_values():
    memo = Memo(a=np.nan, b=1)
    assert memo | {"b": 2} == Memo(b=2, a=np.nan) != memo


@pytest.mark.parametrize("entries", [{"a": "text"}, {"a": [None]}, {"a": 1j}, {1: 1}])
def test_a_memo_rejects_anything_but_named_real_arrays(entries):
    with pytest.raises(dmo.ArgumentError, match="memo: expected"):
        Memo(entries)


def test_a_record_round_trips_under_its_stored_keys():
    memo = Memo(calls=3, radius=0.5, converged=True, w=[1.0, 2.0])
    record = Progress.from_memo(memo)
    assert list(map(type, attrs.astuple(record, recurse=False))) == [int, float, bool, Model]
    assert record.to_memo() == memo


def test_missing_entries_give_defaults_and_none_is_not_stored():
    assert Progress.from_memo(Memo()) == Progress()
    assert Progress().to_memo() == Memo(calls=0, converged=False)


def test_an_unknown_key_raises():
    with pytest.raises(dmo.ContractError, match="Progress has no field for the keys call_count"):
        Progress.from_memo(Memo(call_count=1))


def test_a_record_does_not_share_a_writable_array_with_its_memo():
    weights = np.ones(2)
    memo = Model(weights).to_memo()
    weights[:] = 0
    assert memo["w"].all()
