import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.coupling import Controller

SPACE = dmo.Space(0, [10, 10], variables=["gas", "coal"], context=["load"])


def make_controller(space=SPACE, simulate=lambda candidate: candidate.x[:2], **options):
    state = dmo.start(space, "nsga2", population=10, seed=1, context=[0])
    return Controller(state, simulate, **options)


def require_supply(load):
    return [[1, 1]], load, np.inf


def test_a_tripped_unit_gives_an_infeasible_step_and_stays_tripped():
    with make_controller() as controller:
        assert controller.step(linear=require_supply(14), budget=10).feasible
        step = controller.step(context=[7], upper={"gas": 0, "coal": 15}, budget=10)
        assert (step.feasible, step.stopped_by, step.evaluations) == (False, "conflict", 0)
        assert step.conflict.violations == pytest.approx({"linear[0]": 4})
        assert step.conflict.binding == ("gas.upper", "coal.upper")
        assert step.cut_bounds == {"coal.upper": (15, 10)}
        assert step.least_violating.x == pytest.approx([0, 10])
        assert (step.least_violating.id, len(step.front)) == (-1, 0)
        assert "linear[0] by 4" in step.reason
        assert "coal.upper was cut from 15" in step.reason
        assert controller.continue_step(budget=5).stopped_by == "conflict"
        step = controller.step(linear=require_supply(8), budget=10)
        assert (step.point["gas"], step.state.context[0]) == (0, 7)
        assert step.point["coal"] >= 8 - 1e-6


@pytest.mark.parametrize(
    ("priorities", "violations"),
    [
        ({"linear[0]": 2, "linear[1]": 1}, {"linear[1]": 3}),
        ({"linear[1]": 1}, {"linear[0]": 3}),
        ({"linear[0]": 1, "linear[1]": 1, "gas.upper": 0}, {"gas.upper": 3}),
    ],
)
def test_the_lowest_priority_is_given_up(priorities, violations):
    linear = ([[1, 1], [0, 1]], [12, -np.inf], [np.inf, 5])
    step = make_controller(priorities=priorities).step(linear=linear, upper={"gas": 4}, budget=5)
    assert step.conflict.violations == pytest.approx(violations, abs=1e-6)


@pytest.mark.parametrize(
    ("variable", "change", "violations"),
    [
        (dmo.Real(0, 10), {"lower": {"gas": 12}}, {"gas.lower": 2}),
        (dmo.Real(0, 10), {"upper": {"gas": -2}}, {"gas.upper": 2}),
        (dmo.Integer(0, 10), {"lower": {"gas": 2.2}, "upper": {"gas": 2.4}}, {"gas.lower": 0.2}),
        (
            dmo.Real(0, 10, step=2),
            {"lower": {"gas": 2.2}, "upper": {"gas": 2.4}},
            {"gas.lower": 0.2},
        ),
        (
            dmo.Real(4, 10, semicontinuous=True),
            {"lower": {"gas": 1}, "upper": {"gas": 2}},
            {"gas.lower": 1},
        ),
    ],
)
def test_bounds_can_conflict_with_the_space_and_the_variable_type(variable, change, violations):
    space = dmo.Space.from_variables({"gas": variable, "coal": dmo.Real(0, 1)}, context=["load"])
    step = make_controller(space).step(budget=5, **change)
    assert step.conflict.violations == pytest.approx(violations)


@pytest.mark.parametrize(
    "change", [{"context": [1, 2]}, {"upper": [1, 2, 3]}, {"prices": [1]}, {"time": -1}]
)
def test_an_invalid_argument_is_still_an_error(change):
    with make_controller() as controller:
        state = controller.state
        with pytest.raises(dmo.ArgumentError, match=next(iter(change))):
            controller.step(budget=5, lower=11, **change)
        assert controller.state == state
        assert controller.step(budget=5).feasible


def test_priorities_also_rank_simulated_constraints():
    space = dmo.Space([0], [10], 1, ["safety", "comfort"], context=["load"])

    def simulate(candidate):
        return candidate.x, [candidate.x[0] - 3, 7 - candidate.x[0]]

    for index, name in enumerate(space.inequalities):
        step = make_controller(space, simulate, priorities={name: 1}).step(budget=30)
        assert step.least_violating.g[index] <= 0 < step.least_violating.g[1 - index]
    with pytest.raises(dmo.ArgumentError, match="did you mean 'safety'"):
        make_controller(space, priorities={"safty": 1})
