"""The optimality gap of the chosen dispatch to SLSQP's, at the same step and bounds.

Unlike the demo, a step without a feasible point gets no further evaluations.

Run: python -m benchmarks.dispatch [EVALUATIONS POPULATION [ALGORITHM [SEEDS]]]
"""

import sys
import time

import attrs
import numpy as np
from scipy.optimize import minimize

import asktell_dmo as dmo
from asktell_dmo.problems.power.ac_network import ACNetwork
from asktell_dmo.problems.power.day import ramp_bounds, read_day

FIRST_SEED, FIRST_BUDGET = 301, 160


def make_days():
    """Return the packaged day, and two with another load curve and another outage."""
    day = read_day()
    hours = np.arange(96) / 4
    two_peaks = (
        0.68 + 0.25 * np.exp(-((hours - 8) ** 2) / 6) + 0.36 * np.exp(-((hours - 18) ** 2) / 8)
    )
    noisy_load = day.load_factors[::-1] + np.random.default_rng(0).normal(0, 0.012, 96)
    return {
        "packaged": day,
        "two peaks": attrs.evolve(
            day, load_factors=two_peaks, line=(2, 5), outage_steps=range(66, 78)
        ),
        "ragged": attrs.evolve(
            day, load_factors=noisy_load, line=(4, 12), outage_steps=range(20, 36)
        ),
    }


def solve_with_slsqp(network, prices, lower, upper, starts):
    """Return the lowest priced cost that SLSQP finds from any of the starts, or NaN."""
    cache = {}

    def evaluate(normalized_x):
        if (key := normalized_x.tobytes()) not in cache:
            f, g = network.evaluate(lower + normalized_x * (upper - lower))
            cache[key] = f[0] @ prices, -g[0]
        return cache[key]

    costs = []
    for x in starts:
        result = minimize(
            lambda normalized_x: evaluate(normalized_x)[0],
            (x - lower) / (upper - lower),
            method="SLSQP",
            bounds=[(0, 1)] * len(lower),
            constraints={"type": "ineq", "fun": lambda normalized_x: evaluate(normalized_x)[1]},
            options={"ftol": 1e-9, "eps": 1e-6, "maxiter": 100},
        )
        cost, slack = evaluate(result.x)
        if slack.min() > -1e-6:
            costs.append(cost)
    return min(costs, default=np.nan)


def measure_gaps(day, algorithm, evaluations, population, seed):
    """Return each feasible step's gap in percent, and the steps where only SLSQP is feasible."""
    network = ACNetwork()
    prices = np.array([day.prices["cost"], day.prices["emission"]])
    space, loads = network.space, day.load_factors
    state = dmo.start(space, algorithm, population=population, seed=seed, context=loads[0])
    state, percent_gaps, missed_steps = state.set_preference(prices), [], []
    lower, upper = space.lower, space.upper
    for index, load in enumerate(loads):
        network.set_conditions(load, day.outage(index))
        if index:
            state = state.notify_change(context=load, lower=lower, upper=upper)
        end = state.evaluations + (evaluations if index else max(evaluations, FIRST_BUDGET))
        while state.evaluations < end:
            state, batch = state.ask(end - state.evaluations)
            state = state.tell(batch, *network.evaluate(batch.x))
        point = state.choose(prices) if len(state.front) else state.least_violating
        starts = [(lower + upper) / 2, *([point.x] if point else [])]
        reference_cost = solve_with_slsqp(network, prices, lower, upper, starts)
        if len(state.front):
            percent_gaps.append(100 * (point.f @ prices / reference_cost - 1))
        elif np.isfinite(reference_cost):
            missed_steps.append(index)
        if point:
            lower, upper = ramp_bounds(space, point.x)
    return np.array(percent_gaps), missed_steps


def main(evaluations=10, population=20, algorithm="tracker", seeds=1):
    seeds = range(FIRST_SEED, FIRST_SEED + int(seeds))
    for name, day in make_days().items():
        start_time = time.process_time()
        runs = [
            measure_gaps(day, algorithm, int(evaluations), int(population), seed) for seed in seeds
        ]
        means = [percent_gaps.mean() for percent_gaps, _ in runs]
        print(
            f"{name}: {np.mean(means):.4f}% above SLSQP (worst seed {max(means):.4f}%), "
            f"{sum(len(missed_steps) for _, missed_steps in runs)} steps missed, "
            f"{(time.process_time() - start_time) / len(seeds):.0f} s a run with the reference"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
