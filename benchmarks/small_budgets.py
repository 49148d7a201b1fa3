"""The tracker with few evaluations an environment, on generated problems.

Run: python -m benchmarks.small_budgets {budgets,batches,coverage,ablation} [FIRST_SEED [COUNT]]

The error is the mean IGD after each of 15 changes, in units of the true front's range. The first
environment has 200 evaluations.
"""

import sys
import time
from contextlib import ExitStack
from statistics import fmean, geometric_mean
from unittest.mock import patch

import numpy as np

import asktell_dmo as dmo
from asktell_dmo.study.indicators import igd

NAMES = ("rotated", "driven", "constrained", "bent")
FIRST_BUDGET, CHANGE_COUNT, MAX_ERROR = 200, 15, 10


def ask_exactly(state, count):
    batches = []
    while count:
        state, batch = state.ask(count)
        batches.append(batch)
        count -= len(batch)
    return state, dmo.Batch.join(batches)


def track_problem(problem, seed, budget, batch_size=None, population=100, is_late=False):
    """Yield the state and the feasible objectives after each change.

    Without `batch_size`, each generation is told before the next is asked.
    """
    state = dmo.start(problem.space, population=population, seed=seed, context=problem.context(0))
    late_results = []
    for k in range(CHANGE_COUNT + 1):
        state = state.notify_change(context=problem.context(k)) if k else state
        while late_results:
            state = state.tell(*late_results.pop())
        remaining, feasible_f = budget if k else FIRST_BUDGET, []
        while remaining:
            is_batched = k and batch_size
            state, batch = ask_exactly(state, batch_size) if is_batched else state.ask(remaining)
            f, g, h = problem.evaluate(batch.x, k)
            if k and is_late:
                late_results.append((batch, f, g, h))
            else:
                state = state.tell(batch, f, g, h)
            remaining -= len(batch)
            feasible_f.append(f[(g <= 0).all(axis=1)])
        if k:
            yield state, np.vstack(feasible_f)


def measure_error(name, seeds, budget, **options):
    errors = []
    for seed in seeds:
        problem = dmo.problems.get(f"generated:{name}", seed=seed)
        for state, f in track_problem(problem, seed, budget, **options):
            front = problem.front(state.environment)
            f = f if options.get("is_late") else state.front.f
            span = np.ptp(front, axis=0)
            errors.append(min(igd(f / span, front / span), MAX_ERROR) if len(f) else MAX_ERROR)
    return fmean(errors)


def print_errors(label, seeds, budget, **options):
    start_time = time.process_time()
    errors = [measure_error(name, seeds, budget, **options) for name in NAMES]
    count = len(NAMES) * len(seeds) * (FIRST_BUDGET + CHANGE_COUNT * budget)
    milliseconds = 1e3 * (time.process_time() - start_time) / count
    cells = [f"{error:.3f}" for error in (*errors, geometric_mean(errors))]
    print(label, *cells, f"{milliseconds:.1f} ms", sep=" | ", flush=True)


def measure_budgets(seeds):
    for budget in (10, 20, 40, 80, 160):
        print_errors(budget, seeds, budget)


def measure_batches(seeds):
    print_errors("40 in five batches", seeds, 40, batch_size=8)
    print_errors("40 in one batch", seeds, 40, batch_size=40, population=20)
    print_errors("40 told one change late", seeds, 40, batch_size=40, population=20, is_late=True)


def measure_coverage(seeds):
    """Print the fraction of true objectives within two standard deviations, near the front."""
    for name in (*NAMES, "noisy", "kinked", "twisted"):
        is_covered = []
        for seed in seeds:
            problem, rng = (
                dmo.problems.get(f"generated:{name}", seed=seed),
                np.random.default_rng(0),
            )
            for state, _ in track_problem(problem, seed, 20):
                x = rng.choice(state.population.x, 50)
                x = x + 0.02 * state.space.width * rng.standard_normal(x.shape)
                prediction, f = state.predict_outputs(x), problem.exact(x, state.environment)[0]
                is_covered.append(np.abs(prediction.f - f) <= 2 * prediction.f_std)
        print(f"{name}: {np.mean(is_covered):.1%}", flush=True)


def measure_ablation(seeds):
    """Print the errors without each component, here and on the drifting third-party problems."""
    from benchmarks import third_party

    bayesian, dynamic = "asktell_dmo.optimizers.tracker.bayesian", "asktell_dmo.surrogates.dynamic"
    removals = {
        "nothing": {},
        "Bayesian search": {f"{bayesian}.schedule._MAX_BUDGET": 0},
        "input shift": {f"{dynamic}.input_shift.InputShift.refine": lambda *arguments: arguments},
        "warping": {f"{dynamic}.training._MIN_WARPING_POINTS": np.inf},
        "mutation": {f"{bayesian}.candidates.CandidateGenerator.refine_candidates": lambda _, x: x},
        "IGD term": {f"{bayesian}.acquisition._IGD_WEIGHT": 0},
    }
    for label, replacements in removals.items():
        with ExitStack() as stack:
            for target, value in replacements.items():
                stack.enter_context(patch(target, value))
            errors = [measure_error(name, seeds, 20) for name in ("rotated", "bent")]
            regrets = [
                fmean(third_party.measure_run("drifting", name, 10, "tracker", s)[0] for s in seeds)
                for name in ("sector-rosenbrock", "ridge-powers", "truss2d")
            ]
        print(label, *(f"{value:.3f}" for value in (*errors, *regrets)), sep=" | ", flush=True)


def main(name, first_seed=301, seed_count=1):
    seeds = range(int(first_seed), int(first_seed) + int(seed_count))
    globals()[f"measure_{name}"](seeds)


if __name__ == "__main__":
    main(*sys.argv[1:])
