import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.coupling import Controller

SPACE = dmo.Space(
    0, [10, 10], ["cost", "yield"], ["demand", "slack"], variables=["a", "b"], maximize="yield"
)


def simulate(candidate):
    a, b = candidate.x
    return [a**2 + b**2, 2 * a], [8 - a - b, a - 20]


def explain_step(algorithm="tracker", **arguments):
    with Controller(dmo.start(SPACE, algorithm, population=10, seed=1), simulate) as controller:
        return controller.step(budget=40, **arguments).explanation


@pytest.mark.parametrize(
    ("arguments", "multipliers", "rate"),
    [
        # From 2a - 2 = 2b = m and a + b = 8.
        ({}, {"demand": 7}, 1),
        ({"upper": {"a": 3}}, {"demand": 10, "a.upper": 6}, 1),
        ({"linear": ([[2, 0]], -np.inf, 6)}, {"demand": 10, "linear[0]": 3}, 1),
        ({"limits": {"yield": 10}}, {"demand": 6, "yield.limit": 1}, 2),
    ],
)
def test_multipliers_and_trade_offs_match_the_closed_form(arguments, multipliers, rate):
    explanation = explain_step(prices=[1, 1], **arguments)
    assert explanation.estimated
    assert explanation.active_constraints == pytest.approx(multipliers, rel=0.1)
    assert explanation.trade_offs["yield", "cost"] == pytest.approx(rate, rel=0.1)


def test_without_prices_the_trade_off_is_the_slope_of_the_front():
    with Controller(dmo.start(SPACE, population=10, seed=1), simulate) as controller:
        step = controller.step(budget=60)
    a, b = step.point.x
    assert step.explanation.trade_offs["yield", "cost"] == pytest.approx(a - b, rel=0.1)


def test_an_algorithm_without_a_model_cannot_explain():
    with pytest.raises(dmo.ModelError, match="no model"):
        explain_step("nsga2")
