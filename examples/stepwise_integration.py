"""SciPy's integrator owns the loop, and the optimiser works between its steps.

A cooled reactor should maximise its product, minimise its coolant flow and stay below 350 K. Its
cooling jacket fouls at minute 60. That change is not announced, so a detector has to find it.
"""

import numpy as np
from scipy.integrate import RK45
from scipy.optimize import brentq

import asktell_dmo as dmo

MAX_TEMPERATURE, FAULT_MINUTE, LAST_MINUTE = 350.0, 60.0, 120.0
SPACE = dmo.Space(
    [0.2, 0.5],
    [2.0, 8.0],
    variables=["feed", "coolant"],
    objectives=["product", "coolant_used"],
    maximize="product",
    inequalities=["temperature"],
)


def compute_reaction_rate(temperature):
    """Return the Arrhenius rate constant, which is 1 at 340 K."""
    return np.exp(3000 * (1 / 340 - 1 / temperature))


def compute_derivatives(minute, y, feed, coolant):
    concentration, temperature = y
    reaction = compute_reaction_rate(temperature) * concentration
    cooling = coolant * (1.0 if minute < FAULT_MINUTE else 0.5) * (temperature - 320)
    return [
        feed * (1 - concentration) - reaction,
        feed * (330 - temperature) + 90 * reaction - cooling,
    ]


def evaluate_steady_state(minute, feed, coolant):
    """Return f and g at the steady state of the plant's current dynamics."""

    def compute_state(temperature):
        return feed / (feed + compute_reaction_rate(temperature)), temperature

    temperature = brentq(
        lambda t: compute_derivatives(minute, compute_state(t), feed, coolant)[1], 300, 450
    )
    return [feed * (1 - compute_state(temperature)[0]), coolant], [
        temperature - (MAX_TEMPERATURE - 1)
    ]


def operate_reactor(detector):
    """Return the minutes spent above the limit, and the times at which a change was detected."""
    state = dmo.start(SPACE, population=20, seed=1, detector=detector)
    inputs, minutes_above_limit, detection_minutes = np.array([0.5, 8.0]), 0.0, []
    solver = RK45(
        lambda t, y: compute_derivatives(t, y, *inputs), 0, [0.5, 330], LAST_MINUTE, max_step=0.25
    )
    while solver.status == "running":
        solver.step()
        minutes_above_limit += solver.step_size * (solver.y[1] > MAX_TEMPERATURE)
        state, batch = state.ask(5)
        f, g = zip(*(evaluate_steady_state(solver.t, *x) for x in batch.x), strict=True)
        state = state.tell(batch, f, g)
        if state.environment > len(detection_minutes):
            detection_minutes.append(round(float(solver.t), 2))
        if len(state.front):
            inputs[:] = state.choose(prices={"product": 10, "coolant_used": 0.5}, near=inputs).x
    return minutes_above_limit, detection_minutes


def main():
    results = operate_reactor(dmo.detectors.Sentinels()), operate_reactor(None)
    for name, (minutes_above_limit, detection_minutes) in zip(
        ("with a detector", "without"), results, strict=True
    ):
        print(
            f"{name:16} {minutes_above_limit:4.1f} minutes above the limit; "
            f"changes detected at minutes {detection_minutes}"
        )
    return results


if __name__ == "__main__":
    main()
