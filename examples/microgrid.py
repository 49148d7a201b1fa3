"""Run a microgrid with PV, a battery and a diesel unit for a day, planning six periods ahead.

The diesel is off, or runs above its minimum load. The balance and the battery's level are linear
constraints. The baselines are the exact optimum of the whole day, and a load-following rule.
"""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

import asktell_dmo as dmo
from asktell_dmo.coupling import Controller

PERIOD_HOURS, CAPACITY, FIRST_LEVEL = 2, 160, 40  # h, kWh, kWh
LOAD = np.array([14, 12, 13, 24, 30, 28, 30, 32, 40, 52, 44, 22])  # kW
PV = np.array([0, 0, 0, 6, 30, 52, 58, 42, 16, 0, 0, 0])
FUEL_PRICE, IDLE_COST = 0.3, 6.0  # Per kWh, and per running hour.
VARIABLES = {"diesel": dmo.Real(18, 60, semicontinuous=True), "battery": dmo.Real(-40, 40)}
HORIZON = dmo.Horizon(VARIABLES, 6, forecasts=["net_load"], context=["level"], objectives=["cost"])


def compute_cost(diesel):
    return PERIOD_HOURS * (FUEL_PRICE * diesel + IDLE_COST * (diesel > 0)).sum(axis=-1)


def build_constraints(horizon, net_load, level):
    """Meet the load, curtail any surplus, and keep the battery between empty and full."""
    return [
        horizon.limit_sum({"diesel": 1, "battery": 1}, net_load, np.inf),
        horizon.limit_storage({"battery": -PERIOD_HOURS}, level, 0, CAPACITY),
    ]


def evaluate_plans(batch):
    return compute_cost(HORIZON.split_periods(batch)["diesel"])


def discharge_battery(level, shortfall):
    """Return the next level, when the battery covers the shortfall or stores the surplus."""
    return min(level - PERIOD_HOURS * max(shortfall, -40), CAPACITY)


def dispatch_with_horizon(budget, seed, algorithm):
    level, forecast = FIRST_LEVEL, np.pad(LOAD - PV, (0, HORIZON.periods))
    with Controller(
        dmo.start(HORIZON.space, algorithm, population=20, seed=seed), evaluate_plans, batch_size=20
    ) as controller:
        for net_load in np.lib.stride_tricks.sliding_window_view(forecast, HORIZON.periods)[:-1]:
            plan = controller.step(
                context=HORIZON.make_context(net_load=net_load, level=level),
                linear=build_constraints(HORIZON, net_load, level),
                carry=HORIZON.carry,
                budget=budget,
            ).point
            yield plan["diesel[0]"]
            level = discharge_battery(level, net_load[0] - plan["diesel[0]"])


def dispatch_by_rule():
    """Use the battery while it can cover the load; otherwise let the diesel follow the load."""
    level = FIRST_LEVEL
    for net_load in LOAD - PV:
        yield (diesel := 0 if net_load <= min(level / PERIOD_HOURS, 40) else max(net_load, 18))
        level = discharge_battery(level, net_load - diesel)


def dispatch_exactly():
    day = dmo.Horizon({**VARIABLES, "on": dmo.Integer(0, 1)}, len(LOAD))
    constraints = build_constraints(day, LOAD - PV, FIRST_LEVEL)
    constraints.append(day.limit_sum({"diesel": 1, "on": -60}, -np.inf, 0))
    constraints.append(day.limit_sum({"diesel": 1, "on": -18}, 0, np.inf))
    result = milp(
        day.limit_sum({"diesel": FUEL_PRICE, "on": IDLE_COST}, 0, 0).A.sum(axis=0),
        integrality=day.space.integer_mask,
        bounds=Bounds(day.space.lower, day.space.upper),
        constraints=[LinearConstraint(c.A, c.lb, c.ub) for c in constraints],
    )
    return day.split_periods(result.x.round(6))["diesel"]


def main(budget=50, seed=1, algorithm="tracker"):
    schedules = np.array(
        [
            [*dispatch_with_horizon(budget, seed, algorithm)],
            dispatch_exactly(),
            [*dispatch_by_rule()],
        ]
    )
    for name, cost in zip(
        ("receding horizon", "exact MILP", "rule"), compute_cost(schedules), strict=True
    ):
        print(f"{name:17} ${cost:.2f}")
    return schedules


if __name__ == "__main__":
    main()
