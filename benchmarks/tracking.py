"""Additional measurements of the tracker. Run: python -m benchmarks.tracking [NAME ...]"""

import resource
import sys
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from statistics import fmean, geometric_mean
from unittest.mock import patch

import attrs
import numpy as np

import asktell_dmo as dmo
from asktell_dmo.numerics.dominance import normalize_objectives
from asktell_dmo.numerics.subset_selection import select_uniform_subset
from asktell_dmo.optimizers.tracker import coordinate_search, operator_selection, optimizer
from asktell_dmo.parallel.thread_limits import limit_to_one_thread
from asktell_dmo.study.cases import Case
from asktell_dmo.study.indicators import capped_migd, igd
from asktell_dmo.study.protocols import PROTOCOLS
from asktell_dmo.study.runs import run_case
from asktell_dmo.surrogates.standardized_gp import StandardizedGP

SEEDS = range(301, 306)
CASES = {c.label: c for c in PROTOCOLS["default"].build_cases("DF", "CRTL", "DCF", "mild", "harsh")}
SCARCE_CASES = {case.problem.split(":")[1]: case for case in PROTOCOLS["scarce"].build_cases()}


def compute_migd(case, algorithm="tracker", seeds=SEEDS):
    return fmean(run_case(case, algorithm, seed).summary.capped_migd for seed in seeds)


def shorten_case(case, last=10):
    return attrs.evolve(case, first_budget=min(case.first_budget, 2000), last=last)


def measure_perfect_front():
    """Print the error of a perfect front of the population's size, on the generated suites."""
    for protocol, suite in (("default", "mild"), ("scarce", "narrow")):
        errors = []
        for case in PROTOCOLS[protocol].build_cases(suite):
            fronts = [
                normalize_objectives(case.build_problem(s).front(k))
                for s in SEEDS
                for k in (1, 12, 24)
            ]
            errors.append(
                fmean(igd(f[select_uniform_subset(f, case.population)], f) for f in fronts)
            )
        print(f"{suite}: {geometric_mean(errors):.5f}")


def compare_cpu_time():
    """Time a complete run of DF1, beside pymoo's NSGA-II at the same budget."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.evaluator import Evaluator
    from pymoo.core.problem import Problem
    from pymoo.core.termination import NoTermination
    from pymoo.problems.static import StaticProblem

    case, tracker_seconds, pymoo_seconds = CASES["DF1"], [], []
    problem, pymoo_problem = case.build_problem(0), Problem(n_var=10, n_obj=2, xl=0, xu=1)
    for seed in SEEDS[:3]:
        tracker_seconds.append(run_case(case, "tracker", seed).seconds)
        peer = NSGA2(100).setup(pymoo_problem, termination=NoTermination(), seed=seed)
        start_time = time.process_time()
        for generation in range(350):
            k, generations_since_change = divmod(max(generation - 40, 1), 10)
            offspring = peer.ask() if generations_since_change else peer.pop
            f = problem.evaluate(offspring.get("X"), k)[0]
            Evaluator(skip_already_evaluated=False).eval(
                StaticProblem(pymoo_problem, F=f), offspring
            )
            if generations_since_change:
                peer.tell(infills=offspring)
        pymoo_seconds.append(time.process_time() - start_time)
    print(
        f"tracker {fmean(tracker_seconds):.2f} s, pymoo {fmean(pymoo_seconds):.2f} s: "
        f"{sum(tracker_seconds) / sum(pymoo_seconds):.2f}"
    )


def measure_equality_gaps():
    """Print the gap of the front's extremes to the published ones, after 1,000 evaluations."""
    for name, published_extremes in (
        ("IEEE30", [605.9984, 0.19417]),
        ("IEEE30:lossless", [600.11, 0.1942]),
    ):
        problem, gaps = dmo.problems.get(name), []
        for seed in SEEDS:
            state = dmo.start(problem.space, seed=seed)
            while state.evaluations < 1000:
                state, batch = state.ask(1000 - state.evaluations)
                state = state.tell(batch, *problem.evaluate(batch.x, 0))
            gaps.append(100 * (state.front.f.min(axis=0) / published_extremes - 1))
        print(name, "worst seed, cost and emission (%):", np.max(gaps, axis=0).round(4))


@attrs.frozen
class PermutedProblem(dmo.problems.Problem):
    """A problem with its variables permuted, and about half of them reflected."""

    inner: dmo.problems.Problem
    order: tuple[int, ...]
    is_reflected: tuple[bool, ...]

    @property
    def space(self):
        space, order = self.inner.space, list(self.order)
        return dmo.Space(
            space.lower[order], space.upper[order], space.objectives, space.inequalities
        )

    def _evaluate(self, x, k):
        space, x = self.inner.space, x[:, np.argsort(self.order)]
        return self.inner.evaluate(np.where(self.is_reflected, space.lower + space.upper - x, x), k)

    def _compute_front(self, k, size):
        return self.inner.front(k, size)


def measure_permutation_invariance():
    """Compare the error on each problem with that on its `PermutedProblem`."""
    build = Case.build_problem

    def build_permuted(case, seed):
        rng = np.random.default_rng(seed)
        order, is_reflected = tuple(rng.permutation(10)), tuple(rng.random(10) < 0.5)
        return PermutedProblem("", build(case, seed), order, is_reflected)

    for label in ("DF2", "DF3", "DF8", "DCF8"):
        case = shorten_case(CASES[label], 6)
        original = [run_case(case, "tracker", seed).summary.capped_migd for seed in SEEDS]
        with patch.object(Case, "build_problem", build_permuted):
            permuted = [run_case(case, "tracker", seed).summary.capped_migd for seed in SEEDS]
        print(
            label, *(f"{np.mean(v):.5f} +- {np.std(v, ddof=1):.5f}" for v in (original, permuted))
        )


def measure_context_effect():
    """Compare the error without context, with a true one and with a useless one."""
    for name, kinds in (("driven", ("none", "true")), ("bent", ("none", "useless"))):
        for kind in kinds:
            key, families = f"generated:{name}", dmo.problems.catalog._GENERATED_FAMILIES
            with patch.dict(families, {key: attrs.evolve(families[key], context=kind)}):
                print(
                    f"{name}, context {kind}: "
                    f"{compute_migd(shorten_case(SCARCE_CASES[name], 12)):.4f}"
                )


def _compute_async_migd(case, seed, worker_count):
    """Return the MIGD with `worker_count` candidates pending, which complete out of order."""
    problem, rng = case.build_problem(seed), np.random.default_rng(seed)
    state, pending, errors = (
        dmo.start(problem.space, population=case.population, seed=seed),
        deque(),
        [],
    )
    for k in range(case.last + 1):
        state = state.notify_change() if k else state
        while state.evaluations < case.first_budget + k * case.budget:
            while len(pending) < worker_count:
                state, batch = state.ask(1)
                pending.append(batch)
            pending.rotate(-rng.integers(1 + worker_count // 4))
            batch = pending.popleft()
            state = state.tell(batch, *problem.evaluate(batch.x, batch.environment))
        true_front = problem.front(k)
        ranges = np.ptp(true_front, axis=0) if case.generated else 1
        errors.append(igd(state.front.f / ranges, true_front / ranges))
    return capped_migd(errors[1:])


def measure_async_evaluation():
    """Print the error with 1 and 32 workers, relative to that with complete batches."""
    for label in ("DF3", "DF8", "generated:bent", "generated:constrained"):
        case, seeds = shorten_case(CASES[label], 6), SEEDS[:3]
        errors = [fmean(_compute_async_migd(case, seed, n) for seed in seeds) for n in (1, 32)]
        baseline = compute_migd(case, seeds=seeds)
        sequential_ratio, parallel_ratio = np.array(errors) / baseline
        print(
            f"{label}: {baseline:.4f}; one at a time {sequential_ratio:.2f}, "
            f"32 workers {parallel_ratio:.2f}"
        )


def _measure_size(variables, objectives, constraints):
    rng = np.random.default_rng(1)
    centers = rng.uniform(0.3, 0.7, (objectives, variables))
    normals = rng.normal(size=(variables, constraints)) / variables**0.5
    space = dmo.Space(0, np.ones(variables), objectives, constraints)
    state, start_time = dmo.start(space, seed=1), time.process_time()
    for k in range(2):
        while state.evaluations < 600 * (k + 1):
            state, batch = state.ask()
            f = ((batch.x[:, None] - centers - 0.05 * k) ** 2).mean(axis=2)
            state = state.tell(batch, f, (batch.x - 0.5) @ normals - 0.3)
        front_size, state = len(state.front), state.notify_change()
    milliseconds = 1e3 * (time.process_time() - start_time) / state.evaluations
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{milliseconds:.2f} ms, {megabytes:.0f} MB, front {front_size}"


def measure_scaling():
    """Print CPU time per evaluation and peak memory, by variables, objectives and constraints."""
    for size in (
        (10, 2, 0),
        (30, 2, 0),
        (100, 2, 0),
        (1000, 2, 0),
        (10, 5, 200),
        (100, 5, 200),
        (1000, 5, 200),
    ):
        with ProcessPoolExecutor(1) as executor:
            print(size, executor.submit(_measure_size, *size).result())


def _disable_operators(*names):
    is_enabled = np.array([name not in names for name in operator_selection.MIN_PROBABILITIES])
    compute = operator_selection.compute_probabilities
    return patch.object(
        operator_selection,
        "compute_probabilities",
        lambda statistics: (p := compute(statistics) * is_enabled) / p.sum(),
    )


def run_ablation():
    """Print the factor by which removing each mechanism changes the error of shortened runs."""
    labels = ("DF2", "DF6", "FDA5 n_t=5", "F6 n_t=5", "DCF7", "generated:kinked")
    cases = [shorten_case(CASES[label], 7) for label in labels]
    cases += [shorten_case(SCARCE_CASES[name], 8) for name in ("bent", "returning")]
    patches = {
        "descents": _disable_operators("short descent", "descent", "long descent"),
        "carried quadratic": patch.object(
            StandardizedGP, "update_prior_mean", lambda model, hyperparameters: hyperparameters
        ),
        "past rows": patch.object(optimizer, "augment_training_data", lambda data, *_: data),
        "race": patch.object(
            dmo.responses.ForecastRace, "__call__", lambda _, *a: dmo.responses.reevaluate(*a)
        ),
        "scan": patch.object(
            coordinate_search,
            "generate_candidates",
            lambda state, archive, *_: (archive.solutions.x[:0], state),
        ),
        **{name: _disable_operators(name) for name in ("blend", "difference", "reset")},
    }
    baseline = np.array([compute_migd(case, seeds=SEEDS[:2]) for case in cases])
    print(*(case.label for case in cases), baseline.round(4), sep=" | ", flush=True)
    for name, patcher in patches.items():
        with patcher:
            factors = [compute_migd(case, seeds=SEEDS[:2]) for case in cases] / baseline
        print(
            name, *(f"{v:.2f}" for v in (*factors, geometric_mean(factors))), sep=" | ", flush=True
        )


MEASUREMENTS = {
    "perfect": measure_perfect_front,
    "cpu": compare_cpu_time,
    "equality": measure_equality_gaps,
    "disguise": measure_permutation_invariance,
    "context": measure_context_effect,
    "late": measure_async_evaluation,
    "scale": measure_scaling,
    "ablation": run_ablation,
}

if __name__ == "__main__":
    with limit_to_one_thread():
        for name in sys.argv[1:] or MEASUREMENTS:
            print(f"# {name}", flush=True)
            MEASUREMENTS[name]()
