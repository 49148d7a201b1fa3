import threading

import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.problems import Custom
from asktell_dmo.study import compare
from tests.study.helpers import SMALL_COMPARISON


def test_problem_without_true_front_is_scored_against_union_front(executor):
    def simulate(x, k):
        distance = ((x[:, 1:] - 0.1 * k) ** 2).sum(axis=1)
        f = np.column_stack([x[:, 0] + distance, 1e6 * (1 - x[:, 0] + distance)])
        return f, np.full(len(x), 0.5 if k == 0 else -0.5)

    problem = Custom("plant", dmo.Space(0, np.ones(5), inequalities=1), simulate)
    settings = SMALL_COMPARISON | {"generations": 10, "first_scored": 0}
    table = compare(problem, ["tracker", "nsga2"], executor=executor, **settings)
    assert list(table.infeasible) == [1] * 4
    assert table.migd[:2].max() < table.migd[2:].min() < 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"problems": "DCMO"}, "did you mean 'DCMOP'"),
        ({"problems": "FDA-1"}, "did you mean 'FDA1'"),
        ({"algorithms": ["nsga2", "traker"]}, "did you mean 'tracker'"),
        ({"protocol": "guowei"}, "did you mean 'guo-wei'"),
        ({"clock": "generations"}, "did you mean 'generation'"),
        ({"generation": 3}, "did you mean 'generations'"),
        ({"algorithms": dmo.ALGORITHMS["nsga2"]}, "a dict from names to algorithms"),
        ({"algorithms": "pps", "population": 10_001}, "pps on DF1: population"),
        ({"problems": Custom("locked", dmo.Space(0, 1), threading.Lock().acquire)}, "pickled"),
        ({"runs": 0}, "runs"),
        ({"workers": 0}, "workers"),
        ({"population": 0}, "population"),
        ({"n_t": 0}, "n_t"),
    ],
)
def test_invalid_argument_raises_before_any_run(arguments, message, tmp_path):
    with pytest.raises(dmo.ArgumentError, match=message):
        compare(**{"problems": "DF1", "out": tmp_path / "out"} | arguments)
    assert not (tmp_path / "out").exists()
