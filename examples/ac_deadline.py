"""Dispatch an AC network through a day, with 0.2 s for each step. Needs the `power` extra.

The baseline is NSGA-II, started from its last population, under the same deadline.
"""

import numpy as np

import asktell_dmo as dmo
from asktell_dmo.coupling import Controller
from asktell_dmo.problems.power.ac_network import ACNetwork
from asktell_dmo.problems.power.day import ramp_bounds, read_day

DAY = read_day()


def dispatch_day(algorithm, loads, step_limit):
    """Yield each step's priced cost (NaN if infeasible), evaluation count and duration."""
    network = ACNetwork()

    def solve_power_flow(batch):
        # Conditions come from the batch: it may still be running when the next step begins.
        network.set_conditions(batch.context[0], DAY.outage(int(batch.time)))
        return network.evaluate(batch.x)

    state = dmo.start(network.space, algorithm, population=20, seed=1)
    lower, upper = state.lower, state.upper
    with Controller(state, solve_power_flow, batch_size=20) as controller:
        for time, load in enumerate(loads):
            step = controller.step(
                context=[load],
                time=time,
                lower=lower,
                upper=upper,
                prices=DAY.prices,
                **(step_limit if time else {"budget": 600}),  # Step 0 is planned offline.
            )
            cost = np.nan
            if step.feasible:
                lower, upper = ramp_bounds(network.space, step.point.x)
                cost = step.point.f @ [DAY.prices[name] for name in network.space.objectives]
            yield cost, step.evaluations, step.seconds


def main(step_count=96, **step_limit):
    algorithms, loads = ("tracker", "nsga2"), DAY.load_factors[:step_count]
    results = np.array(
        [
            list(dispatch_day(algorithm, loads, step_limit or {"deadline": 0.2}))
            for algorithm in algorithms
        ]
    )
    both_feasible = ~np.isnan(results[:, :, 0]).any(axis=0)
    for algorithm, (costs, flow_counts, seconds) in zip(algorithms, results.mT, strict=True):
        print(
            f"{algorithm:8} {np.isnan(costs).sum()} of {step_count} steps infeasible; "
            f"{costs[both_feasible].mean():.2f} $/h where both are feasible; "
            f"{np.median(flow_counts):.0f} flows a step; longest step {seconds[1:].max():.3f} s"
        )
    return results[:, :, 0]


if __name__ == "__main__":
    main()
