"""CPU time per generation, and quality, beside pymoo and pygmo. Needs the `peers` extra.

Run: python -m benchmarks.generations [speed|quality]
"""

import sys
import time
from statistics import fmean, median

import numpy as np
import pygmo
from pymoo.algorithms.moo.moead import ParallelMOEAD
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.termination import NoTermination
from pymoo.problems import get_problem

import asktell_dmo as dmo
from asktell_dmo.numerics.weights import generate_weight_vectors
from asktell_dmo.parallel.thread_limits import limit_to_one_thread
from asktell_dmo.study.indicators import igd

REPEAT_COUNT = 7
SMALL = get_problem("zdt1", n_var=10), pygmo.zdt(1, 10), 100
LARGE = get_problem("dtlz2", n_var=30, n_obj=3), pygmo.dtlz(2, 30, 3), 1000


def time_asktell(name, problem, population_size, generations, seed, batch_size=None):
    """Return the CPU seconds per generation, and the final state."""
    space = dmo.Space(problem.xl, problem.xu, problem.n_obj, problem.n_ieq_constr)
    state = dmo.start(space, name, population=population_size, seed=seed)
    # The run is replayed on recorded results, so no clock is read around an evaluation.
    initial_state, results = state, []
    while state.evaluations < population_size * generations:
        state, batch = state.ask(batch_size)
        results.append(problem.evaluate(batch.x, return_values_of=["F", "G"]))
        state = state.tell(batch, *results[-1])
    replay, start_time = initial_state, time.process_time()
    for f, g in results:
        replay, batch = replay.ask(batch_size)
        replay = replay.tell(batch, f, g)
    seconds = time.process_time() - start_time
    assert replay == state
    return seconds * population_size / state.evaluations, state


def time_pymoo(name, problem, population_size, generations, seed):
    weights = generate_weight_vectors(population_size, problem.n_obj).copy()
    algorithm = NSGA2(population_size) if name == "nsga2" else ParallelMOEAD(weights)
    algorithm.setup(problem, termination=NoTermination(), seed=seed)
    seconds = 0.0
    for _ in range(generations):
        seconds -= time.process_time()
        offspring = algorithm.ask()
        seconds += time.process_time()
        algorithm.evaluator.eval(problem, offspring)
        seconds -= time.process_time()
        algorithm.tell(infills=offspring)
        seconds += time.process_time()
    return seconds / generations, algorithm


def time_pygmo(name, problem, population_size, generations, seed):
    """Time pygmo, subtracting its evaluations as timed by its own batch evaluator."""
    if name == "moead" and pygmo.problem(problem).get_nobj() == 3:
        population_size = 990  # Its lattice must be complete.
    population = pygmo.population(problem, population_size, seed=seed)
    algorithm = pygmo.algorithm(getattr(pygmo, name)(gen=generations, seed=seed))
    start_time = time.process_time()
    population = algorithm.evolve(population)
    total_seconds = time.process_time() - start_time
    x = np.tile(population.get_x().ravel(), generations)
    start_time = time.process_time()
    pygmo.bfe(pygmo.thread_bfe())(population.problem, x)
    return (total_seconds - (time.process_time() - start_time)) / generations


def compare_speed():
    cases = [
        ("nsga2", None, "pymoo", SMALL, 100, 10),
        ("nsga2", None, "pymoo", LARGE, 30, 25),
        ("nsga2", None, "pygmo", SMALL, 100, 2),
        ("nsga2", None, "pygmo", LARGE, 30, 10),
        ("moead", None, "pymoo", SMALL, 50, 20),
        ("moead", None, "pygmo", SMALL, 100, 1),
        ("moead", None, "pygmo", LARGE, 50, 2),
        ("nsga2", 1, "pymoo", SMALL, 50, 1),
    ]
    for name, batch_size, peer, (
        problem,
        pygmo_problem,
        population_size,
    ), generations, goal in cases:
        our_values, peer_values = [], []
        for seed in range(REPEAT_COUNT):
            our_values.append(
                time_asktell(name, problem, population_size, generations, seed, batch_size)[0]
            )
            if peer == "pymoo":
                peer_values.append(time_pymoo(name, problem, population_size, generations, seed)[0])
            else:
                peer_values.append(
                    time_pygmo(name, pygmo_problem, population_size, generations, seed)
                )
        our_milliseconds, peer_milliseconds = 1e3 * median(our_values), 1e3 * median(peer_values)
        print(
            f"{name} ask({batch_size or ''}) population {population_size}: "
            f"{our_milliseconds:.3f} ms, {peer} {peer_milliseconds:.3f} ms, "
            f"{peer_milliseconds / our_milliseconds:.2f} times as fast (goal {goal})"
        )


def compare_quality():
    directions = generate_weight_vectors(1035, 3)
    cases = [
        (SMALL[0], SMALL[0].pareto_front(500), ["nsga2", "moead"]),
        (LARGE[0], directions / np.linalg.norm(directions, axis=1)[:, None], ["nsga2", "moead"]),
        (get_problem("mw3"), get_problem("mw3").pareto_front(), ["nsga2"]),
        (get_problem("bnh"), get_problem("bnh").pareto_front(), ["nsga2"]),
    ]
    for problem, front, names in cases:
        population_size = 105 if problem.n_obj == 3 else 100
        # On MW3 a few runs of either library lose most of the front, which dominates a mean of ten.
        seeds = range(50 if problem.name() == "MW3" else 10)
        for name in names:
            states = [time_asktell(name, problem, population_size, 100, seed)[1] for seed in seeds]
            peers = [time_pymoo(name, problem, population_size, 100, seed)[1] for seed in seeds]
            our_values = [igd(state.population.f, front) for state in states]
            peer_values = [igd(peer.pop.get("F"), front) for peer in peers]
            print(
                f"{name} on {problem.name()}: IGD {fmean(our_values):.4f}, "
                f"pymoo {fmean(peer_values):.4f}; "
                f"medians {median(our_values):.4f} and {median(peer_values):.4f}"
            )


if __name__ == "__main__":
    with limit_to_one_thread():
        for name in sys.argv[1:] or ["speed", "quality"]:
            {"speed": compare_speed, "quality": compare_quality}[name]()
