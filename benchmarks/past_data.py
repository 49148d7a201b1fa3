"""Measure what a log, and what a change of the space, does to the next 30 evaluations.

Run it as ``python benchmarks/past_data.py [SEED_COUNT]``. It prints the IGD for each seed.
"""

import sys
import time

import numpy as np

import asktell_dmo as dmo

NAMES = list("abcde")
BUDGET = 30
TRUE_FRONT = np.column_stack([np.linspace(0, 1, 100) ** 2, np.linspace(1, 0, 100)])


def make_space(names=NAMES, upper=1, **options):
    return dmo.Space(0, upper, ["cost", "risk"], variables=names, context=["load"], **options)


def simulate(table, names=NAMES, direction=1):
    """The optimum moves with the load. In a stale log, it moves in the opposite `direction`."""
    distance = sum(
        (table[name] - 0.5 - direction * 0.3 * np.sin(index + 2 * table["load"])) ** 2
        for index, name in enumerate(names[1:])
    )
    return {"cost": table["a"] + distance, "risk": 1 - np.sqrt(table["a"]) + distance}


def run_evaluations(state, count=BUDGET):
    end = state.evaluations + count
    while state.evaluations < end:
        state, batch = state.ask(end - state.evaluations)
        outputs = simulate(batch, state.space.variables)
        outputs |= dict.fromkeys(state.space.inequalities, 300 * (batch["a"] + batch["b"] - 1.9))
        state = state.tell(batch, outputs)
    return state


def make_log(row_count, seed, direction=1):
    rng, times = np.random.default_rng(seed), np.arange(-row_count, 0.0)
    log = {name: rng.random(row_count) for name in NAMES}
    log |= {"load": 0.5 + 0.4 * np.sin((times + row_count) / 15.3), "time": times}
    return log | simulate(log, direction=direction)


def make_cases(seed):
    state = dmo.start(make_space(), seed=seed, context=[0.6])
    yield "no log", state
    yield "relevant log", state.add_observations(make_log(2880, seed))
    yield "stale log", state.add_observations(make_log(2880, seed, direction=-1))
    state = run_evaluations(state, 2 * BUDGET)
    for load in (0.5, 0.4):
        state = run_evaluations(state.notify_change(context=[load]))
    yield "ordinary change", state.notify_change(context=[0.45])
    spaces = {
        "variable added": make_space([*NAMES, "f"]),
        "variable removed": make_space(NAMES[:-1]),
        "bound widened": make_space(upper=[1, 1.5, 1, 1, 1]),
        "constraint added": make_space(inequalities=["heat"]),
    }
    for name, space in spaces.items():
        yield name, state.update_space(space, context=[0.45])


def main(seed_count=5):
    errors = {}
    for seed in range(seed_count):
        for name, state in make_cases(seed):
            distances = np.linalg.norm(TRUE_FRONT[:, None] - run_evaluations(state).front.f, axis=2)
            errors.setdefault(name, []).append(distances.min(axis=1).mean())
    for name, values in errors.items():
        print(f"{name:17} median {np.median(values):.4f} of {np.round(values, 4)}")
    for row_count in (2_880, 100_000):
        state, log = dmo.start(make_space(), context=[0.6]), make_log(row_count, 0)
        start_time = time.process_time()
        state.add_observations(log)
        print(f"{row_count:,} rows load in {time.process_time() - start_time:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
