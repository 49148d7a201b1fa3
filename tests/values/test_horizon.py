"""`Horizon`, against plain loops over the periods."""

import numpy as np
import pytest

import asktell_dmo as dmo

VARIABLES = {
    "diesel": dmo.Real(2, 6, semicontinuous=True),
    "battery": dmo.Real(-3, 3),
    "mode": dmo.Categorical(["eco", "boost"]),
}
HORIZON = dmo.Horizon(VARIABLES, 3, forecasts=["load", "price"], context=["level"])


def test_every_plan_meets_the_balances_ramps_and_levels():
    load = [4, 1, 5]
    linear = [
        HORIZON.limit_sum({"diesel": 1, "battery": 1}, load, load),
        HORIZON.limit_ramp("battery", 2, 3, applied=-2),
        HORIZON.limit_storage({"battery": -0.5}, 2, 1, 3, inflow=0.1, retention=0.9),
    ]
    context = HORIZON.make_context(load=[*load, 9], price=[7, 8], level=2)
    state = dmo.start(HORIZON.space, "nsga2", population=8, seed=1)
    plans = HORIZON.split_periods(state.notify_change(context=context, linear=linear).ask()[1])
    assert (plans["load"][0].tolist(), plans["price"][0].tolist()) == (load, [7, 8, 8])
    assert plans["diesel"] + plans["battery"] == pytest.approx(plans["load"])
    level, applied = 2, -2
    for battery in plans["battery"].T:
        assert (abs(battery - applied + 0.5) <= 2.5 + 1e-6).all()
        level, applied = 0.9 * level - 0.5 * battery + 0.1, battery
        assert (abs(level - 2) <= 1 + 1e-6).all()


def test_a_shifted_plan_reads_as_a_table():
    frame = HORIZON.to_frame(HORIZON.carry(np.array([0, 1, 0, 2, 2, 0, 3, 3, 1])))
    assert frame.to_dict("list") == {
        "diesel": [2, 3, 3],
        "battery": [2, 3, 3],
        "mode": ["eco", "boost", "boost"],
    }
    assert len(HORIZON.limit_ramp("diesel", 1).A) == 2
    with pytest.raises(dmo.ArgumentError, match="did you mean 'diesel'"):
        HORIZON.limit_ramp("deisel", 1)
