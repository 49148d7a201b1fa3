"""The demo's control loop: one optimisation and one dispatch decision per time step."""

from collections.abc import Iterator
from pathlib import Path

import attrs

from asktell_dmo.algorithms import start
from asktell_dmo.coupling import Controller
from asktell_dmo.kernel.interfaces import Algorithm
from asktell_dmo.problems.power.ac_network import ACNetwork
from asktell_dmo.problems.power.day import FIRST_STEP_BUDGET_FACTOR, Day, ramp_bounds
from asktell_dmo.values.population import Point, Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.validation import check_integer

MIN_FIRST_STEP_BUDGET = 160
# An outage is not in the context, so the model may need further results to find a feasible point.
_MAX_CONTINUATIONS = 7


@attrs.frozen(eq=False)
class DispatchStep:
    """The result of one quarter-hour.

    Attributes
    ----------
    lower, upper
        The variable bounds that the ramp limits allowed.
    point
        The applied dispatch. If `front` is empty, it is the least-violating solution. If every
        power flow diverged, it is None and the previous set-points stay in effect.
    diverged_count
        The number of evaluations whose power flow did not converge.
    """

    index: int
    lower: Floats
    upper: Floats
    front: Population
    point: Point | None
    evaluations: int
    diverged_count: int

    @property
    def feasible(self) -> bool:
        return len(self.front) > 0


def dispatch_day(
    network: ACNetwork,
    day: Day,
    algorithm: str | Algorithm,
    *,
    evaluations: int,
    population: int,
    seed: int,
    checkpoint: Path | None = None,
) -> Iterator[DispatchStep]:
    """Yield each step of `day`. The first has a larger budget, since it starts without data."""
    budget = check_integer("evaluations", evaluations, 1)
    first_budget = max(FIRST_STEP_BUDGET_FACTOR * budget, MIN_FIRST_STEP_BUDGET)
    if day.line is not None:
        network.find_line_index(day.line)  # Raises for an unknown line before any step runs.
    state = start(
        network.space, algorithm, population=population, seed=seed, context=day.load_factors[0]
    ).set_preference(prices=day.prices)
    lower, upper = state.lower, state.upper
    # The network is stateful, so it gets one worker. With batches of 1, the model sees each result.
    with Controller(
        state,
        lambda batch: network.evaluate(batch.x),
        workers=1,
        batch_size=1,
        checkpoint=checkpoint,
    ) as controller:
        for index, load_factor in enumerate(day.load_factors):
            network.set_conditions(load_factor, day.outage(index))
            if index:
                step = controller.step(budget=budget, context=load_factor, lower=lower, upper=upper)
            else:
                step = controller.step(budget=first_budget)
            calls = [step]
            while not step.feasible and len(calls) <= _MAX_CONTINUATIONS:
                step = controller.continue_step(budget=budget)
                calls.append(step)
            point = step.chosen or step.state.least_violating
            evaluation_count = sum(call.evaluations for call in calls)
            diverged_count = sum(len(call.failures) for call in calls)
            yield DispatchStep(
                index, lower, upper, step.front, point, evaluation_count, diverged_count
            )
            if point is not None:
                lower, upper = ramp_bounds(network.space, point.x)
