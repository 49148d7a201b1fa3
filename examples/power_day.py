"""Track the cost-emission front of an AC network through a day. Needs the `power` extra."""

import asktell_dmo as dmo
from asktell_dmo.problems.power.ac_network import ACNetwork
from asktell_dmo.problems.power.day import ramp_bounds, read_day

FIRST_BUDGET, STEP_BUDGET = 160, 10

network, day = ACNetwork(), read_day()  # Your own simulator goes here.
state = dmo.start(network.space, population=20, seed=1, context=[day.load_factors[0]])
state = state.set_preference(prices=day.prices)
lower, upper = network.space.lower, network.space.upper

for step, load in enumerate(day.load_factors):
    network.set_conditions(load, day.outage(step))
    if step:
        state = state.notify_change(context=[load], lower=lower, upper=upper)

    evaluation_limit = state.evaluations + (STEP_BUDGET if step else FIRST_BUDGET)
    while state.evaluations < evaluation_limit:
        state, batch = state.ask(evaluation_limit - state.evaluations)
        f, g = network.evaluate(batch.x)  # NaN marks a diverged flow as a failure.
        state = state.tell(batch, f, g)

    try:
        point = state.choose()
    except dmo.NoFeasibleSolution as error:
        print(f"step {step:2}: keeping the previous dispatch: {error}")
        continue
    lower, upper = ramp_bounds(network.space, point.x)
    print(f"step {step:2}: {point.f[0]:.2f} $/h, {point.f[1]:.4f} t/h")
