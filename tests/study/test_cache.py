import attrs
import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.problems import Custom
from asktell_dmo.storage.container import pack
from asktell_dmo.study import cache_keys


def test_only_missing_runs_are_executed(count_new_runs):
    assert count_new_runs() == 2
    assert count_new_runs() == 0
    assert count_new_runs(algorithms=["nsga2", "moead"]) == 2
    assert count_new_runs(runs=3) == 1


@pytest.mark.parametrize(
    "corrupt",
    [lambda data: data[:-1], lambda data: b"".join(pack({"scores": np.zeros((2, 6))}))],
    ids=["truncated", "other schema"],
)
def test_unreadable_run_is_recomputed(corrupt, count_new_runs, tmp_path):
    count_new_runs()
    for path in (tmp_path / "runs").iterdir():
        path.write_bytes(corrupt(path.read_bytes()))
    assert [count_new_runs(), count_new_runs()] == [2, 0]


def test_runs_with_other_settings_or_versions_are_not_reused(count_new_runs, monkeypatch):
    original = dmo.ALGORITHMS["dnsga2-a"]
    modified = attrs.evolve(original, response=dmo.responses.Restart(share=0.3))
    counts = [count_new_runs(algorithms={"a": value}) for value in (original, modified, original)]
    assert counts == [2, 2, 0]
    for settings in ({}, {"clock": "generation"}, {"n_t": 5}, {"generations": 4}):
        assert count_new_runs(**settings) == 2
    monkeypatch.setattr(cache_keys, "get_versions", lambda: {"asktell-dmo": "another"})
    assert count_new_runs() == 2


def test_closures_over_different_values_are_cached_separately(count_new_runs):
    def make_problem(slope):
        return Custom("line", dmo.Space([0], [1]), lambda x, k: np.hstack([x, -slope * x]))

    assert [count_new_runs(make_problem(slope)) for slope in (1, 2, 1)] == [2, 2, 0]
