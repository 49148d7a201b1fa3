"""A family's settings are validated at construction."""

import numpy as np
import pytest

from asktell_dmo import ArgumentError
from asktell_dmo.problems.generated import Family, Generated


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"terrain": "ruged"}, "terrain: .*did you mean 'rugged'"),
        ({"motion": "random"}, "motion: "),
        ({"context": True}, "context: "),
        ({"conditioning": 0}, "conditioning: .*got 0"),
        ({"noise": -0.1}, "noise: .*got -0.1"),
        ({"n_variables": 3, "n_objectives": 4}, "n_objectives: .*got 4"),
        ({"n_variables": 3, "inequalities": 3}, "inequalities: .*got 3"),
        ({"n_variables": 3, "inequalities": 1, "equalities": 2}, "^equalities: .*got 2"),
    ],
)
def test_invalid_setting_is_rejected(settings, message):
    with pytest.raises(ArgumentError, match=message):
        Family(**settings)


def test_maximum_constraint_count_can_be_evaluated():
    problem = Generated("full", Family(n_variables=3, inequalities=1, equalities=1))
    outputs = problem.evaluate(problem.space.lower, 0)
    assert [values.shape for values in outputs] == [(1, 2), (1, 1), (1, 1)]
    assert np.isfinite(problem.front(0)).all()
