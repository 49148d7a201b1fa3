"""Dispatch ten units through a day, planning four hours ahead and applying the first.

Ramps between hours and the linearised power balance are known linear constraints, so no
evaluation is spent on them. The baseline optimises one hour at a time, and its ramp limits
then keep it from meeting the load.
"""

import attrs
import numpy as np
from scipy.optimize import minimize

import asktell_dmo as dmo
from asktell_dmo.coupling import Controller
from asktell_dmo.problems.power.system import ramped_day

SYSTEM = ramped_day("deed10")
UNITS, RAMP_LIMITS = SYSTEM.thermal, SYSTEM.ramps[0]
NAMES = [f"unit{index}" for index in range(len(UNITS.p_min))]
HORIZON = dmo.Horizon(
    dict(zip(NAMES, map(dmo.Real, UNITS.p_min, UNITS.p_max, strict=True), strict=True)),
    periods=4,
    forecasts=["demand"],
    objectives=["cost", "emission"],
)
BEST_KNOWN_COST = 2_464_323.5  # Of a schedule optimised over all 24 hours.
RAMP_RESERVE = 0.5  # MW of each ramp limit, reserved for the linearisation error of the losses.


def compute_shortfall(power, demand):
    return demand + (power @ SYSTEM.B * power).sum(axis=-1) - power.sum(axis=-1)


def compute_ramp_bounds(power):
    lower = np.maximum(power - RAMP_LIMITS, UNITS.p_min)
    upper = np.minimum(power + RAMP_LIMITS, UNITS.p_max)
    return lower, upper


def get_power(plans):
    """Return an array of shape (..., hours, units)."""
    columns = HORIZON.split_periods(plans)
    return np.stack([columns[name] for name in NAMES], axis=-1)


def build_linear_constraints(demands, expected_power, applied):
    """Return the hourly balances, with losses linearised at `expected_power`, and the ramps."""
    delivery_factors = dict(zip(NAMES, 1 - 2 * SYSTEM.B @ expected_power.T, strict=True))
    load = demands - (expected_power @ SYSTEM.B * expected_power).sum(axis=1)
    constraints = [HORIZON.limit_sum(delivery_factors, load, load)]
    for name, limit, power in zip(NAMES, RAMP_LIMITS, applied, strict=True):
        limits = [limit] + [limit - RAMP_RESERVE] * (HORIZON.periods - 1)
        constraints.append(HORIZON.limit_ramp(name, limits, applied=power))
    return constraints


def evaluate_plans(batch):
    power = get_power(batch)
    return np.column_stack([UNITS.cost(power).sum(axis=1), UNITS.emission(power).sum(axis=1)])


def balance_power(power, demand, lower, upper):
    """Distribute the linearisation error by headroom, as the units' governors would."""
    for _ in range(6):
        shortfall = compute_shortfall(power, demand)
        headroom = (upper if shortfall > 0 else lower) - power
        power = power + headroom * min(abs(shortfall) / max(abs(headroom.sum()), 1e-12), 1)
    return power


def dispatch_with_horizon(budget, seed, algorithm):
    lower, upper, power = UNITS.p_min, UNITS.p_max, [None] * len(NAMES)
    expected_power = np.outer(SYSTEM.demand[: HORIZON.periods], upper / upper.sum())
    state = dmo.start(HORIZON.space, algorithm, population=40, seed=seed)
    with Controller(state, evaluate_plans, batch_size=40) as controller:
        for hour, demand in enumerate(SYSTEM.demand):
            context = HORIZON.make_context(demand=SYSTEM.demand[hour:])
            plan = controller.step(
                context=context,
                linear=build_linear_constraints(list(context.values()), expected_power, power),
                carry=HORIZON.carry,
                budget=budget,
                prices={"cost": 1},
            ).point
            yield (power := balance_power(get_power(plan)[0], demand, lower, upper))
            lower, upper = compute_ramp_bounds(power)
            expected_power = get_power(HORIZON.carry(plan.x))


def dispatch_greedily():
    smooth_units = attrs.evolve(UNITS, d=0 * UNITS.d)  # SLSQP cannot handle the valve points.
    lower, upper = UNITS.p_min, UNITS.p_max
    for demand in SYSTEM.demand:
        power = minimize(
            lambda power: smooth_units.cost(power) / 1000,
            (lower + upper) / 2,
            bounds=np.c_[lower, upper],
            constraints={"type": "eq", "fun": compute_shortfall, "args": (demand,)},
            tol=1e-10,
        ).x
        yield (power := balance_power(power, demand, lower, upper))
        lower, upper = compute_ramp_bounds(power)


def main(budget=400, seed=1, algorithm="tracker"):
    schedules = np.array(
        [list(dispatch_with_horizon(budget, seed, algorithm)), list(dispatch_greedily())]
    )
    for name, schedule in zip(("receding horizon", "hour by hour"), schedules, strict=True):
        cost, max_shortfall = (
            UNITS.cost(schedule).sum(),
            np.abs(compute_shortfall(schedule, SYSTEM.demand)).max(),
        )
        print(
            f"{name:17} worst shortfall {max_shortfall:.3f} MW; "
            f"${cost:,.0f}, {cost / BEST_KNOWN_COST - 1:+.2%} on the best known"
        )
    return schedules


if __name__ == "__main__":
    main()
