"""Problems defined by the caller's functions."""

import numpy as np
import pytest

from asktell_dmo import ArgumentError, Space
from asktell_dmo.problems import Custom, NoKnownFront

SPACE = Space([0], [1])


def evaluate_line(x, k):
    return np.hstack([x + k, 1 - x])


def test_omitted_constraints_have_no_columns():
    problem = Custom("line", Space([0], [1], inequalities=1), lambda x, k: (evaluate_line(x, k), x))
    f, g, h = problem.evaluate([[0.25], [0.5]], 1)
    assert f.tolist() == [[1.25, 0.75], [1.5, 0.5]]
    assert g.tolist() == [[0.25], [0.5]]
    assert h.shape == (2, 0)


def test_missing_constraint_values_raise():
    problem = Custom("line", Space([0], [1], inequalities=1), evaluate_line)
    with pytest.raises(ArgumentError, match="line's g: expected shape"):
        problem.evaluate([0.25], 0)


def test_problems_of_one_name_have_separate_cached_fronts():
    first = Custom("line", SPACE, evaluate_line, true_front=lambda k: [[0, 1]])
    second = Custom("line", SPACE, evaluate_line, true_front=lambda k: [[2, 3]])
    assert [first.front(0).tolist(), second.front(0).tolist()] == [[[0, 1]], [[2, 3]]]


def test_front_and_context_are_optional():
    problem = Custom("line", SPACE, evaluate_line)
    assert problem.context(0) is None
    with pytest.raises(NoKnownFront, match="true_front"):
        problem.front(0)
    assert Custom("line", SPACE, evaluate_line, drivers=lambda k: [k]).context(3).tolist() == [3]


@pytest.mark.parametrize("name", ["space", "simulate", "true_front", "drivers"])
def test_argument_of_the_wrong_type_is_rejected_at_construction(name):
    arguments = {"space": SPACE, "simulate": evaluate_line} | {name: [[0, 1]]}
    with pytest.raises(ArgumentError, match=f"{name}: expected"):
        Custom("line", **arguments)
