"""The time, memory and page size of `asktell-dmo report` for a year of quarter-hours.

The log comes from a synthetic problem with the demo's sizes, and is kept for later runs.

Run: python -m benchmarks.report_year DIRECTORY
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import asktell_dmo as dmo

STEP_COUNT, BUDGET = 35_040, 10
VARIABLE_COUNT, CONSTRAINT_COUNT = 11, 103
WEIGHTS = np.random.default_rng(0).dirichlet(np.ones(VARIABLE_COUNT), CONSTRAINT_COUNT).T


def simulate(batch):
    x, load = batch.x, np.ravel(batch.context)[0]
    f = np.column_stack([((x - load) ** 2).sum(axis=1), ((x - 1) ** 2).sum(axis=1)])
    f[batch.ids % 500 == 0] = np.nan
    return f, load - x @ WEIGHTS


def write_log(path):
    space = dmo.Space(
        np.zeros(VARIABLE_COUNT), np.ones(VARIABLE_COUNT), inequalities=CONSTRAINT_COUNT
    )
    state = dmo.start(space, "nsga2", population=BUDGET, seed=1, context=[0.3])
    days = np.arange(STEP_COUNT) / 96
    loads = 0.3 + 0.1 * np.sin(2 * np.pi * days) + 0.1 * np.cos(2 * np.pi * days / 365)
    loads[5_000::9_000] = 1.1  # No solution is feasible.
    options = {"workers": 1, "batch_size": BUDGET, "checkpoint": path}
    with dmo.coupling.Controller(state, simulate, **options) as controller:
        for index, load in enumerate(loads):
            controller.step(budget=BUDGET, context=[load], time=index / 4, prices=[1, 1])


def main(directory):
    path = Path(directory) / "year.dmo"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_log(path)
    start_time = time.perf_counter()
    subprocess.run([sys.executable, "-m", "asktell_dmo.cli", "report", path], check=True)
    seconds, usage = time.perf_counter() - start_time, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), "
        f"{usage.ru_maxrss / 1e3:.0f} MB of memory, "
        f"a page of {path.with_suffix('.html').stat().st_size / 1e6:.1f} MB"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
