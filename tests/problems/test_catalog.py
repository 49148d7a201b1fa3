"""Looking up problems by name, and validating their options."""

import pickle
import subprocess
import sys

import attrs
import pytest

from asktell_dmo import problems
from asktell_dmo.values.errors import ArgumentError


@pytest.mark.parametrize("name", problems.names())
def test_problems_are_immutable_hashable_and_picklable(name):
    problem = problems.get(name.swapcase())
    assert problem.name == name
    space = problem.space
    restored = pickle.loads(pickle.dumps(problem))
    assert {restored} == {problem} == {problems.get(name)}
    assert restored.space == space
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        problem.name = "other"


def test_options_and_defaults():
    assert problems.get("DF1") == problems.get("DF1", n_t=10, n_variables=10)
    assert problems.get("DF1") != problems.get("DF1", n_t=5)
    assert problems.get("DCMOP3") == problems.get("DCMOP3", n_t=1)
    assert problems.get("F8", n_variables=30).space.n_variables == 30


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("DMOP-2", {}, "name: .*did you mean 'dMOP2'"),
        ("DF8:c++", {}, "did you mean 'DF8"),
        (None, {}, "name: .*got None"),
        ("DF1", {"n_var": 5}, "did you mean 'n_variables'"),
        ("DF1", {"n_t": 0}, "n_t: expected .*1, got 0"),
        ("DF1", {"n_t": 2.5}, "n_t: expected .*got 2.5"),
        ("DF1", {"r": 1}, "r: .*does not use it"),
        ("DF1", {"seed": 0}, "seed: .*does not use it"),
        ("FDA2", {"n_variables": 9}, "n_variables: expected .*10.*got 9"),
        ("DF10", {"n_variables": 2}, "n_variables: expected .*3.*got 2"),
        ("dMOP3", {"r": 0}, "r: expected .*1.*10, got 0"),
        ("dMOP3", {"r": 6, "n_variables": 5}, "r: expected .*1.*5, got 6"),
        ("dMOP3", {"r": 1, "seed": 1}, "seed: .*together with r"),
        ("dMOP3", {"seed": -1}, "seed: expected .*0, got -1"),
        ("generated:bent", {"seed": -1}, "seed: expected .*0, got -1"),
        ("generated:bent", {"n_t": 5}, "n_t: .*whose family sets it"),
        ("DEED5", {"n_t": 10}, "n_t: .*DEED5"),
        ("IEEE30", {"n_variables": 6}, "n_variables: .*IEEE30"),
    ],
)
def test_get_rejects_invalid_arguments(name, options, message):
    with pytest.raises(ArgumentError, match=message):
        problems.get(name, **options)


def test_import_loads_no_slow_library():
    code = "import sys; from asktell_dmo import problems; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "sklearn", "lightsim2grid"} & set(loaded)
