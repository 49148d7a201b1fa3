"""The worth of the binding constraints on the AC day, against SLSQP's Lagrange multipliers.

Run: python -m benchmarks.coupling_multipliers [EVALUATIONS [STEP_COUNT]]
"""

import sys

import numpy as np
from scipy.optimize import minimize

import asktell_dmo as dmo
from asktell_dmo.coupling import Controller
from asktell_dmo.problems.power.ac_network import ACNetwork
from asktell_dmo.problems.power.day import ramp_bounds, read_day

# A constraint binds if its multiplier is above this, in $/h for each of its units.
MIN_MULTIPLIER = 1e-3


def compute_multipliers(network, prices, x, lower, upper):
    """Return SLSQP's multiplier for each inequality, by name."""
    cache = {}

    def evaluate(normalized_x):
        if (key := normalized_x.tobytes()) not in cache:
            f, g = network.evaluate(lower + normalized_x * (upper - lower))
            cache[key] = f[0] @ prices, -g[0]
        return cache[key]

    result = minimize(
        lambda normalized_x: evaluate(normalized_x)[0],
        (x - lower) / (upper - lower),
        method="SLSQP",
        bounds=[(0, 1)] * len(x),
        constraints={"type": "ineq", "fun": lambda normalized_x: evaluate(normalized_x)[1]},
        options={"ftol": 1e-9, "eps": 1e-6, "maxiter": 100},
    )
    return dict(zip(network.space.inequalities, result.multipliers, strict=True))


def main(evaluations=10, step_count=96):
    day, network, errors = read_day(), ACNetwork(), []
    prices = np.array([day.prices[name] for name in network.space.objectives])
    state = dmo.start(network.space, population=20, seed=1)
    lower, upper = state.lower, state.upper
    with Controller(state, lambda batch: network.evaluate(batch.x), batch_size=1) as controller:
        for index, load in enumerate(day.load_factors[: int(step_count)]):
            network.set_conditions(load, day.outage(index))
            budget = int(evaluations) if index else 100
            conditions = {"context": [load], "lower": lower, "upper": upper}
            step = controller.step(budget=budget, prices=prices, **conditions)
            if not step.feasible:
                continue
            estimates = step.explanation.active_constraints
            multipliers = compute_multipliers(network, prices, step.point.x, lower, upper)
            errors += [
                abs(estimates.get(name, 0) / multiplier - 1)
                for name, multiplier in multipliers.items()
                if multiplier > MIN_MULTIPLIER
            ]
            lower, upper = ramp_bounds(network.space, step.point.x)
    quartiles = np.percentile(errors, [25, 50, 75]).round(3)
    print(f"{len(errors)} binding constraints; quartiles of the relative error: {quartiles}")


if __name__ == "__main__":
    main(*sys.argv[1:])
