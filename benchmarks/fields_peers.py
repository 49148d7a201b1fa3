"""Error and CPU time beside pymoo's versions, at equal settings. Needs the `peers` extra.

Run: python -m benchmarks.fields_peers [NAME ...]

pymoo's dynamic methods detect changes themselves, so ours do too, with the same tenth of the
population. For both, the environment changes between generations, once the budget is spent. pymoo's
RVEA is static: it is restarted from its last population, as ours is. The error is the IGD of the
final population's first front, and the time excludes evaluations.
"""

import sys
import time
from statistics import fmean, geometric_mean

import numpy as np
from pymoo.algorithms.moo.dnsga2 import DNSGA2
from pymoo.algorithms.moo.kgb import KGB
from pymoo.algorithms.moo.rvea import RVEA
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.operators.crossover.sbx import SBX

import asktell_dmo as dmo
from asktell_dmo import optimizers, responses
from asktell_dmo.numerics.dominance import is_nondominated
from asktell_dmo.numerics.weights import generate_weight_vectors
from asktell_dmo.parallel.thread_limits import limit_to_one_thread
from asktell_dmo.study.indicators import igd

PROBLEMS, SEEDS = ("DF1", "DF2", "DF3", "DF5", "DF9", "DF11"), (1, 2, 3)
POPULATION_SIZE, FIRST_BUDGET, BUDGET = 100, 5000, 1000


class DynamicProblem(Problem):
    """A benchmark in the unit box, which pymoo's KGB assumes, with a budget and IGD scores."""

    def __init__(self, name, first_budget=FIRST_BUDGET, budget=BUDGET):
        self.benchmark, self.first_budget, self.budget = (
            dmo.problems.get(name),
            first_budget,
            budget,
        )
        space = self.benchmark.space
        super().__init__(n_var=space.n_variables, n_obj=space.n_objectives, xl=0.0, xu=1.0)
        self.k, self.evaluations, self.seconds, self.errors = 0, 0, 0.0, []

    def evaluate_points(self, x):
        start_time = time.process_time()
        f, _, _ = self.benchmark.evaluate(self.benchmark.space.from_unit(x), self.k)
        self.evaluations += len(x)
        self.seconds += time.process_time() - start_time
        return f

    def _evaluate(self, x, out):
        out["F"] = self.evaluate_points(x)

    @property
    def remaining_budget(self):
        return self.first_budget + self.k * self.budget - self.evaluations

    def end_environment(self, f):
        start_time = time.process_time()
        self.errors.append(igd(f[is_nondominated(f)], self.benchmark.front(self.k)))
        self.k += 1
        self.seconds += time.process_time() - start_time


def make_runner(algorithm):
    def run(problem, change_count, seed):
        state = dmo.start(dmo.Space(problem.xl, problem.xu, problem.n_obj), algorithm, seed=seed)
        while problem.k <= change_count:
            next_state, batch = state.ask()
            if problem.remaining_budget <= 0 and (
                not algorithm.detector or batch.reasons[0] == "detection"
            ):
                problem.end_environment(state.population.f)
                state = state if algorithm.detector else state.notify_change()
            else:
                state = next_state.tell(batch, problem.evaluate_points(batch.x))

    return run


def make_detecting_runner(response):
    return make_runner(
        dmo.Algorithm(optimizers.NSGA2(), response, dmo.detectors.Sentinels(), depth=1)
    )


def make_pymoo_runner(make_algorithm):
    def run(problem, change_count, seed):
        algorithm = make_algorithm().setup(problem, termination=NoTermination(), seed=seed)
        while problem.k <= change_count:
            algorithm.next()
            if problem.remaining_budget <= 0:
                problem.end_environment(algorithm.pop.get("F"))

    return run


def run_pymoo_rvea(problem, change_count, seed):
    weights, warm_start = generate_weight_vectors(POPULATION_SIZE, problem.n_obj).copy(), {}
    while problem.k <= change_count:
        algorithm = RVEA(weights, crossover=SBX(eta=20, prob=1.0), **warm_start)
        horizon = (
            "n_gen",
            FIRST_BUDGET // POPULATION_SIZE if problem.k == 0 else BUDGET // POPULATION_SIZE,
        )
        algorithm.setup(problem, termination=horizon, seed=1000 * seed + problem.k)
        while problem.remaining_budget > 0:
            algorithm.next()
        problem.end_environment(algorithm.pop.get("F"))
        warm_start = {"sampling": algorithm.pop.get("X")}


# The number of changes, our runner and pymoo's. pymoo's KGB takes seconds for each change.
PAIRS = {
    "dnsga2-a": (
        20,
        make_detecting_runner(responses.Restart(share=0.2)),
        make_pymoo_runner(lambda: DNSGA2(version="A", perc_diversity=0.2)),
    ),
    "dnsga2-b": (
        20,
        make_detecting_runner(responses.Mutate(share=0.2, rate=0.1, index=20.0)),
        make_pymoo_runner(lambda: DNSGA2(version="B", perc_diversity=0.2)),
    ),
    "kgb": (
        6,
        make_detecting_runner(responses.BayesianKnowledge()),
        make_pymoo_runner(lambda: KGB(ps={}, pop_size=POPULATION_SIZE)),
    ),
    "rvea": (
        20,
        make_runner(
            dmo.Algorithm(
                optimizers.RVEA(horizon=BUDGET // POPULATION_SIZE), responses.reevaluate, depth=1
            )
        ),
        run_pymoo_rvea,
    ),
}


def measure_runner(run, change_count):
    """Return each problem's MIGD, and the CPU seconds and evaluations of all the runs."""
    errors, seconds, evaluations = [], 0.0, 0
    for name in PROBLEMS:
        problems = [DynamicProblem(name) for _ in SEEDS]
        for problem, seed in zip(problems, SEEDS, strict=True):
            start_time = time.process_time()
            run(problem, change_count, seed)
            seconds += time.process_time() - start_time - problem.seconds
            evaluations += problem.evaluations
        errors.append(fmean(fmean(problem.errors[1:]) for problem in problems))
    return errors, seconds, evaluations


if __name__ == "__main__":
    print(*PROBLEMS)
    for name in sys.argv[1:] or PAIRS:
        change_count, *runners = PAIRS[name]
        with limit_to_one_thread():
            results = [measure_runner(run, change_count) for run in runners]
        for library, (errors, seconds, evaluation_count) in zip(
            ("ours", "pymoo"), results, strict=True
        ):
            mean = geometric_mean(errors)
            print(
                f"{name} {library}: {mean:.4f} {np.round(errors, 3)} "
                f"{seconds:.2f} s {evaluation_count} evaluations"
            )
        (errors, seconds, _), (pymoo_errors, pymoo_seconds, _) = results
        ratio = geometric_mean(errors) / geometric_mean(pymoo_errors)
        print(
            f"{name}: error ratio {ratio:.2f}, CPU ratio {seconds / pymoo_seconds:.3f}", flush=True
        )
