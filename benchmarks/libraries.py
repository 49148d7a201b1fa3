"""The default algorithm beside pymoo, pydmoo and Optuna, at an equal and small budget.

Run: python -m benchmarks.libraries [NAME ...], with optuna and pydmoo installed.

Every evaluation is counted. Each library is scored on all the points that it evaluated in an
environment, by IGD in units of the true front's range. pymoo and pydmoo detect changes themselves,
for a tenth of a generation; the others are notified. Optuna starts a study at each change, from its
last front.
"""

import sys
import time
import warnings
from statistics import fmean, geometric_mean

import numpy as np
import optuna
from pydmoo.algorithms.classic.nsga2_ae import NSGA2AE
from pydmoo.algorithms.classic.nsga2_pps import NSGA2PPS
from pydmoo.algorithms.modern.nsga2_imkt import NSGA2IMKT
from pymoo.algorithms.moo.dnsga2 import DNSGA2

import asktell_dmo as dmo
from asktell_dmo.numerics.dominance import is_nondominated, normalize_objectives
from asktell_dmo.parallel.thread_limits import limit_to_one_thread
from asktell_dmo.study.indicators import igd
from benchmarks.fields_peers import DynamicProblem, make_pymoo_runner

PROBLEMS = ("DF1", "DF5", "DF9", "generated:rotated", "generated:bent")
SEEDS, POPULATION_SIZE, FIRST_BUDGET, BUDGET, CHANGE_COUNT = (401, 402, 403), 20, 200, 100, 12


class RecordingProblem(DynamicProblem):
    def __init__(self, name):
        super().__init__(name, FIRST_BUDGET, BUDGET)
        self.results = []

    def evaluate_points(self, x):
        self.results.append(super().evaluate_points(x))
        return self.results[-1]

    def end_environment(self, _=None):
        start_time = time.process_time()
        f, true_front = np.vstack(self.results), self.benchmark.front(self.k)
        self.errors.append(
            igd(
                normalize_objectives(f[is_nondominated(f)], true_front),
                normalize_objectives(true_front),
            )
        )
        self.k, self.results = self.k + 1, []
        self.seconds += time.process_time() - start_time


def run_tracker(problem, change_count, seed):
    state = dmo.start(
        dmo.Space(problem.xl, problem.xu, problem.n_obj), population=POPULATION_SIZE, seed=seed
    )
    while problem.k <= change_count:
        while problem.remaining_budget > 0:
            state, batch = state.ask(problem.remaining_budget)
            state = state.tell(batch, problem.evaluate_points(batch.x))
        problem.end_environment()
        state = state.notify_change()


def run_optuna(problem, change_count, seed):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    front = []

    def evaluate_trial(trial):
        x = [trial.suggest_float(f"x{i}", 0, 1) for i in range(problem.n_var)]
        return problem.evaluate_points(np.array([x]))[0].tolist()

    while problem.k <= change_count:
        sampler = optuna.samplers.TPESampler(seed=1000 * seed + problem.k)
        study = optuna.create_study(directions=["minimize"] * problem.n_obj, sampler=sampler)
        for trial in front[:POPULATION_SIZE]:
            study.enqueue_trial(trial.params)
        study.optimize(evaluate_trial, problem.remaining_budget)
        problem.end_environment()
        front = study.best_trials


RUNNERS = {
    "tracker": run_tracker,
    "pymoo-a": make_pymoo_runner(lambda: DNSGA2(version="A", pop_size=POPULATION_SIZE)),
    "pymoo-b": make_pymoo_runner(lambda: DNSGA2(version="B", pop_size=POPULATION_SIZE)),
    "pydmoo-ae": make_pymoo_runner(lambda: NSGA2AE(pop_size=POPULATION_SIZE)),
    "pydmoo-pps": make_pymoo_runner(lambda: NSGA2PPS(pop_size=POPULATION_SIZE)),
    "pydmoo-imkt": make_pymoo_runner(lambda: NSGA2IMKT(pop_size=POPULATION_SIZE)),
    "optuna": run_optuna,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(*PROBLEMS)
    for name in sys.argv[1:] or RUNNERS:
        errors, problems, start_time = [], [], time.process_time()
        for problem_name in PROBLEMS:
            for seed in SEEDS:
                problems.append(RecordingProblem(problem_name))
                with limit_to_one_thread():
                    RUNNERS[name](problems[-1], CHANGE_COUNT, seed)
            errors.append(fmean(fmean(problem.errors[1:]) for problem in problems[-len(SEEDS) :]))
        seconds = time.process_time() - start_time - sum(problem.seconds for problem in problems)
        evaluation_count = sum(problem.evaluations for problem in problems)
        print(
            f"{name}: {geometric_mean(errors):.4f} {np.round(errors, 4)}, "
            f"{evaluation_count / len(problems):.0f} evaluations a run, "
            f"{1e3 * seconds / evaluation_count:.2f} ms each",
            flush=True,
        )
