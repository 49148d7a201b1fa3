import pytest

import asktell_dmo as dmo
from asktell_dmo.study import PROTOCOLS, Rules


def test_only_dynamic_algorithms_receive_a_detector():
    rules, space = PROTOCOLS["guo-wei"].rules, dmo.Space([0], [1])
    configured = {
        name: rules.configure_algorithm(algorithm, space)
        for name, algorithm in dmo.ALGORITHMS.items()
    }
    static_names = {name for name, algorithm in configured.items() if algorithm.detector is None}
    assert static_names == {"nsga2", "c-nsga2", "moead", "moead-m2m", "rvea", "rm-meda"}
    assert configured["dmoea-cp"].detector.share == 0.05
    assert configured["dmoea-cp"].response.delta == 2


@pytest.mark.parametrize(
    ("name", "value"),
    [("clock", "generations"), ("scored", "archive"), ("constraint_cost", -1), ("paired", "no")],
)
def test_invalid_rule_raises_at_construction(name, value):
    with pytest.raises(dmo.ArgumentError, match=f"^{name}: expected"):
        Rules(**{name: value})
