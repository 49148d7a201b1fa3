"""CPU time of one change's response, beside 50 generations of pymoo's NSGA-II.

Run: python -m benchmarks.responses [small|large] [NAME ...]. Needs the `peers` extra.

The figure is the slowest change, each change's time being the sum over the response's calls. The
problem is DCMOP1 for DMOEA/CP, and DF1 otherwise. Both sizes run long enough for the
autoregressions to be fitted.
"""

import sys
import time
from collections import defaultdict

import attrs
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.optimize import minimize
from pymoo.problems import get_problem

import asktell_dmo as dmo
from asktell_dmo import optimizers, responses
from asktell_dmo.kernel.interfaces import SupportsPrepare
from asktell_dmo.parallel.thread_limits import limit_to_one_thread

# Variables, population, changes, and generations in each environment.
SIZES = {"small": (10, 100, 30, 10), "large": (100, 1000, 8, 10)}
ADDITIONAL_RESPONSES = {
    "centroid shift": responses.shift_centroid,
    "memory": responses.Memory(),
    "mixture": responses.Mixture([responses.shift_centroid, responses.Memory()]),
}
ALGORITHMS = {
    name: algorithm
    for name, algorithm in dmo.ALGORITHMS.items()
    if algorithm.response is not responses.reevaluate
} | {
    name: dmo.Algorithm(optimizers.NSGA2(), response, depth=2)
    for name, response in ADDITIONAL_RESPONSES.items()
}


@attrs.frozen
class TimedResponse:
    """Adds the CPU time of each call of `response` to `seconds`, by environment index."""

    response: dmo.Response
    seconds: dict = attrs.field(factory=lambda: defaultdict(float), eq=False)

    def prepare(self, scene):
        if isinstance(self.response, SupportsPrepare):
            self.response.prepare(scene)

    def __call__(self, history, rng):
        start_time = time.process_time()
        output = self.response(history, rng)
        self.seconds[history.index] += time.process_time() - start_time
        return output


def time_slowest_change(name, n_variables, population_size, change_count, generations):
    algorithm = ALGORITHMS[name]
    timed = TimedResponse(algorithm.response)
    problem = dmo.problems.get("DCMOP1" if name == "dmoea-cp" else "DF1", n_variables=n_variables)
    # A cheap optimiser keeps the run short; only DMOEA/CP's response needs its own.
    optimizer = algorithm.optimizer if name == "dmoea-cp" else optimizers.NSGA2()
    algorithm = attrs.evolve(algorithm, optimizer=optimizer, response=timed)
    state = dmo.start(problem.space, algorithm, population=population_size, seed=1)
    for k in range(change_count + 1):
        while state.evaluations < (k + 5) * generations * population_size:
            state, batch = state.ask()
            state = state.tell(batch, *problem.evaluate(batch.x, k))
        state = state.notify_change()
    return max(timed.seconds.values())


def time_pymoo_generations(n_variables, population_size):
    start_time = time.process_time()
    minimize(get_problem("zdt1", n_var=n_variables), NSGA2(population_size), ("n_gen", 50), seed=1)
    return time.process_time() - start_time


if __name__ == "__main__":
    for label in sys.argv[1:2] or SIZES:
        n_variables, population_size, *_ = settings = SIZES[label]
        with limit_to_one_thread():
            pymoo_seconds = min(
                time_pymoo_generations(n_variables, population_size)
                for _ in range(3 if population_size < 1000 else 1)
            )
            print(
                f"{n_variables} variables, population {population_size}: "
                f"pymoo {1000 * pymoo_seconds:.0f} ms"
            )
            for name in sys.argv[2:] or ALGORITHMS:
                seconds = time_slowest_change(name, *settings)
                print(
                    f"{name:16} {1000 * seconds:8.1f} ms {seconds / pymoo_seconds:6.3f}", flush=True
                )
