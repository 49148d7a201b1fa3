import numpy as np
import pytest
from pymoo.problems import get_problem

import asktell_dmo as dmo
from asktell_dmo.coupling import PymooProblem, run


def test_pymoo_problem_is_a_simulator():
    problem = PymooProblem(get_problem("bnh"))
    state = dmo.start(problem.space, "nsga2", population=10, seed=1)
    for batch_size in (None, 10):
        front = run(state, problem, 40, batch_size=batch_size).state.front
        f, g = get_problem("bnh").evaluate(front.x.copy())
        assert len(front) > 3
        np.testing.assert_allclose(np.hstack([front.f, front.g]), np.hstack([f, g]))


@pytest.mark.parametrize("initial_time", [None, 0, 0.5])
def test_dynamic_pymoo_problem_advances_with_the_environment(initial_time):
    original, x = get_problem("df1", nt=10, time=initial_time), np.full((1, 10), 0.3)
    f = PymooProblem(original).evaluate(x, 3)[0]
    expected = get_problem("df1", time=(initial_time or 0) + 0.3).evaluate(x)
    np.testing.assert_allclose(f, expected)
    assert original.time == (initial_time or 0)
