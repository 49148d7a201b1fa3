"""On/off decisions: a microgrid in a receding horizon, and a pump station with 48 binaries.

Run: python -m benchmarks.scheduling {microgrid,pumps} BUDGET [FIRST_SEED [SEED_COUNT]]

Both print the mean cost, in percent above that of exact plans from SciPy's MILP solver.
"""

import sys
import time

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

import asktell_dmo as dmo

HORIZON, MICROGRID_STEPS, PUMP_DAYS = 12, 24, 5
FUEL_PRICE, RUNNING_COST, START_COST = 0.2, 2.0, 4.0


def spend_budget(state, budget, simulate):
    end = state.evaluations + budget
    while state.evaluations < end:
        state, batch = state.ask(end - state.evaluations)
        state = state.tell(batch, *simulate(batch.x))
    return state


def get_forecast(step):
    """Return the net load in kW and the tariff for each hour of the horizon."""
    hours = (step + np.arange(HORIZON)) % 24
    load = 55 + 30 * np.exp(-((hours - 19) ** 2) / 8) - 45 * np.exp(-((hours - 12) ** 2) / 10)
    return load, np.where((hours >= 17) & (hours < 21), 0.5, np.where(hours < 6, 0.1, 0.22))


def make_microgrid_constraints(charge):
    """The variables are battery power, diesel power and diesel on/off, for each hour."""
    eye, zeros, sums = np.eye(HORIZON), np.zeros((HORIZON, HORIZON)), np.tri(HORIZON)
    matrix = np.block([[sums, zeros, zeros], [zeros, eye, -18 * eye], [zeros, -eye, 60 * eye]])
    lower = np.repeat([charge - 100, 0, 0], HORIZON)
    return matrix, lower, np.repeat([charge, np.inf, np.inf], HORIZON)


def compute_hourly_costs(x, load, tariff, was_on):
    battery, diesel, is_on = np.split(x, 3, axis=1)
    starts = np.maximum(np.diff(is_on, axis=1, prepend=was_on), 0)
    purchases = tariff * np.maximum(load - battery - diesel, 0)
    return purchases + FUEL_PRICE * diesel + RUNNING_COST * is_on + START_COST * starts


def solve_microgrid(space, load, tariff, charge, was_on):
    """Return the optimal plan. Purchases and starts are two further blocks of variables."""
    eye, zeros = np.eye(HORIZON), np.zeros((HORIZON, HORIZON))
    matrix, lower, upper = make_microgrid_constraints(charge)
    switches = np.block([zeros, zeros, np.eye(HORIZON, k=-1) - eye, zeros, eye])
    constraints = [
        LinearConstraint(np.pad(matrix, ((0, 0), (0, 2 * HORIZON))), lower, upper),
        LinearConstraint(np.block([eye, eye, zeros, eye, zeros]), load),
        LinearConstraint(switches, -was_on * eye[0]),
    ]
    prices = np.repeat([0, FUEL_PRICE, RUNNING_COST, 0, START_COST], HORIZON) + np.pad(
        tariff, (3 * HORIZON, HORIZON)
    )
    padding = (0, 2 * HORIZON)
    bounds = Bounds(np.pad(space.lower, padding), np.pad(space.upper, padding, constant_values=1e3))
    integrality = np.repeat([0, 0, 1, 0, 0], HORIZON)
    return milp(prices, constraints=constraints, bounds=bounds, integrality=integrality).x[:36]


def run_microgrid(budget, seed):
    """Return the realised cost of a day. Without a budget, every plan is optimal."""
    lower, upper = np.repeat([-30, 0, 0], HORIZON), np.repeat([30, 60, 1], HORIZON)
    space = dmo.Space(lower, upper, ["cost", "fuel"], integers=range(2 * HORIZON, 3 * HORIZON))
    shifted = np.arange(3 * HORIZON) + np.tile(np.arange(HORIZON) < HORIZON - 1, 3)
    state = dmo.start(space, population=40, seed=seed).set_preference(prices=[1, 0])
    charge, was_on, total = 50.0, 0.0, 0.0
    for step in range(MICROGRID_STEPS):
        load, tariff = get_forecast(step + 6)

        def simulate(x, conditions=(load, tariff, was_on)):
            costs = compute_hourly_costs(x, *conditions).sum(axis=1)
            return [np.column_stack([costs, x[:, HORIZON : 2 * HORIZON].sum(axis=1)])]

        if budget:
            state = state.notify_change(
                context=[*load, *tariff, was_on],
                linear=make_microgrid_constraints(charge),
                carry=lambda x: x[:, shifted],
            )
            state = spend_budget(state, budget, simulate)
            plan = state.choose(prices=[1, 0]).x
        else:
            plan = solve_microgrid(space, load, tariff, charge, was_on)
        total += compute_hourly_costs(plan[None], load, tariff, was_on)[0, 0]
        charge, was_on = np.clip(charge - plan[0], 0, 100), round(plan[2 * HORIZON])
    return total


def run_pumps(budget, seed):
    """Return the mean daily cost. A day without a feasible schedule runs the large pump always."""
    hours, flows, powers = np.arange(24), np.repeat([90, 50], 24), np.repeat([45, 28], 24)
    inflows = np.hstack([np.tri(24)] * 2) * flows
    space = dmo.Space(0, [1] * 48, ["cost", "switches"], 3, integers=range(48))
    state, costs = dmo.start(space, population=40, seed=seed).set_preference(prices=[1, 0]), []
    for day, rng in enumerate(np.random.default_rng(0).spawn(PUMP_DAYS)):
        tariff = 0.2 + 0.12 * np.sin((hours - 11 + rng.normal(0, 1.5)) * np.pi / 12)
        tariff += rng.normal(0, 0.02, 24)
        prices = np.tile(tariff, 2) * powers
        levels = 400 - (60 + 25 * np.sin((hours - 7) * np.pi / 12)).cumsum()

        def simulate(x, prices=prices, levels=levels):
            tank = levels + x @ inflows.T
            switches = np.abs(np.diff(x.reshape(-1, 2, 24))).sum(axis=(1, 2))
            g = [100 - tank.min(axis=1), tank.max(axis=1) - 900, 400 - tank[:, -1]]
            return np.column_stack([x @ prices, switches]), np.column_stack(g)

        if budget:
            state = state.notify_change(context=tariff)
            state = spend_budget(state, budget * (1 if day else 2), simulate)
            costs.append(state.front.f[:, 0].min() if len(state.front) else prices[:24].sum())
        else:
            limits = LinearConstraint(
                inflows, np.where(hours < 23, 100, 400) - levels, 900 - levels
            )
            costs.append(milp(prices, constraints=limits, bounds=(0, 1), integrality=1).fun)
    return np.mean(costs)


def main(name, budget, first_seed=301, seed_count=1):
    run = {"microgrid": run_microgrid, "pumps": run_pumps}[name]
    optimum, start_time = run(0, 0), time.process_time()
    seeds = range(int(first_seed), int(first_seed) + int(seed_count))
    gaps = [100 * (run(int(budget), seed) / optimum - 1) for seed in seeds]
    seconds = (time.process_time() - start_time) / len(seeds)
    print(
        f"{name}: {np.mean(gaps):.1f}% above the optimum {np.round(gaps, 1)}, {seconds:.0f} s a run"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
