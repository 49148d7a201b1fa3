"""Long runs. Run: python -m benchmarks.endurance year|others|million

The dispatch has three units, of which the third is the slack. One evaluation in twenty fails, one
result a step is stale, each week has three hours of overload, and each day ends with a restart
from the saved file.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import asktell_dmo as dmo

SPACE = dmo.Space([0, 0], [10, 10], ["cost", "emission"], ["slack_min", "slack_max"])
COSTS, EMISSIONS = np.array([1.0, 3.0, 2.0]), np.array([4.0, 1.0, 2.0])
STEPS_PER_DAY, STEP_BUDGET = 96, 12


def simulate(x, load):
    outputs = np.column_stack([x, load - x.sum(axis=1)])
    f = np.column_stack([outputs**2 @ COSTS, outputs**2 @ EMISSIONS])
    return f, np.column_stack([-outputs[:, 2], outputs[:, 2] - 10])


def get_resident_megabytes():
    return psutil.Process().memory_info().rss / 2**20


def track_load(name, step_count):
    """Yield a summary of each tenth of the run. The error is the gap to the optimal priced cost."""
    rng, path = np.random.default_rng(1), Path(tempfile.mkdtemp()) / "plant.dmo"
    state = dmo.start(SPACE, name, population=10, seed=1, context=[12.0])
    stale_batch, percent_gaps, missed_count, file_sizes, start_time = (
        [],
        [],
        0,
        [],
        time.process_time(),
    )
    for step in range(1, step_count + 1):
        is_overloaded = step % (7 * STEPS_PER_DAY) in range(100, 112)
        load = (
            35.0
            if is_overloaded
            else 12 + 4 * np.sin(2 * np.pi * step / STEPS_PER_DAY) + rng.normal(0, 0.2)
        )
        state = state.notify_change(context=[load])
        if len(stale_batch):
            state = state.tell(stale_batch, *simulate(stale_batch.x, stale_batch.context[0]))
        evaluation_limit = state.evaluations + STEP_BUDGET
        while state.evaluations < evaluation_limit:
            state, batch = state.ask(evaluation_limit - state.evaluations)
            f, g = simulate(batch.x, load)
            f[rng.random(len(f)) < 0.05] = np.nan
            state = state.tell(batch, f, g)
        state, stale_batch = state.ask(1)
        if len(state.front):
            optimal_cost = load**2 / (1 / (COSTS + EMISSIONS)).sum()
            percent_gaps.append(100 * (state.choose(prices=[1, 1]).f.sum() / optimal_cost - 1))
        else:
            missed_count += not is_overloaded
        if step % STEPS_PER_DAY == 0:
            dmo.save(state, path)
            state = dmo.load(path)
            file_sizes.append(path.stat().st_size / 1024)
        if step % (step_count // 10) == 0:
            step_milliseconds = 1e4 * (time.process_time() - start_time) / step_count
            yield (
                f"{get_resident_megabytes():.0f} MB, file {np.mean(file_sizes):.1f} kB, "
                f"{step_milliseconds:.1f} ms a step, "
                f"error {np.mean(percent_gaps):.3f}% (median {np.median(percent_gaps):.3f}%), "
                f"{missed_count} missed"
            )
            percent_gaps, missed_count, file_sizes, start_time = [], 0, [], time.process_time()


def run_tracker_for_a_year():
    for summary in track_load("tracker", 365 * STEPS_PER_DAY):
        print(summary, flush=True)


def run_other_algorithms():
    for name in sorted(dmo.ALGORITHMS.keys() - {"tracker"}):
        first, *_, last = track_load(name, 2000)
        print(f"{name}\n  first tenth: {first}\n  last tenth:  {last}", flush=True)


def ask_a_million_candidates():
    for tells_results in (True, False):
        state, asked_count, start_time = dmo.start(SPACE, seed=1), 0, time.process_time()
        for fifth in range(1, 6):
            while asked_count < 200_000 * fifth:
                state, batch = state.ask()
                state = state.tell(batch, *simulate(batch.x, 12.0)) if tells_results else state
                asked_count += len(batch)
            seconds, start_time = time.process_time() - start_time, time.process_time()
            kind = "told" if tells_results else "never told"
            print(
                f"{asked_count:,} {kind}: {get_resident_megabytes():.0f} MB, {seconds:.1f} s",
                flush=True,
            )


if __name__ == "__main__":
    {
        "year": run_tracker_for_a_year,
        "others": run_other_algorithms,
        "million": ask_a_million_candidates,
    }[sys.argv[1]]()
