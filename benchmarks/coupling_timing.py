"""Worker utilisation and the deadline: python -m benchmarks.coupling_timing [STEPS]"""

import sys
import time

import numpy as np

import asktell_dmo as dmo
from asktell_dmo.coupling import Controller, run

PROBLEM = dmo.problems.get("DF1", n_t=10)


def measure_utilization():
    """Sixteen workers, and times spread evenly over a factor of ten with a mean of 0.2 s."""
    delays = np.random.default_rng(1).uniform(1, 10, 10_000) * 0.2 / 5.5

    def simulate(candidate):
        time.sleep(delays[candidate.id])
        return PROBLEM.evaluate(candidate.x, candidate.environment)

    state = dmo.start(PROBLEM.space, population=100, seed=1)
    for _ in range(3):
        result = run(state, simulate, 800, workers=16)
        busy_seconds = delays[state.evaluations : result.state.evaluations].sum()
        print(f"environment {state.environment}: {busy_seconds / 16 / result.seconds:.1%} busy")
        state = result.state.notify_change()


def measure_deadlines(steps):
    """Evaluations take 5 ms, and one in 300 never returns."""

    def simulate(candidate):
        time.sleep(1e6 if candidate.id % 300 == 299 else 0.005)
        return PROBLEM.evaluate(candidate.x, candidate.environment)

    records = []
    with Controller(
        dmo.start(PROBLEM.space, population=40, seed=1), simulate, allow_overlap=True
    ) as controller:
        for k in range(steps):
            start_time = time.perf_counter()
            step = controller.step(context=[np.sin(0.05 * np.pi * (k + 1))], deadline=0.2)
            duration = time.perf_counter() - start_time
            records.append(
                (
                    duration,
                    step.library_seconds,
                    step.evaluations,
                    len(step.failures),
                    step.feasible,
                )
            )
    durations, library_seconds, evaluations, hung, feasible = np.transpose(records)
    print(
        f"{(durations <= 0.2).sum()} of {steps} steps in time, "
        f"longest {1000 * durations.max():.0f} ms; "
        f"{hung.sum():.0f} hangs; {feasible.sum():.0f} steps with a choice; medians: "
        f"{np.median(evaluations):.0f} evaluations, "
        f"{1000 * np.median(library_seconds):.0f} ms in the library"
    )


if __name__ == "__main__":
    measure_utilization()
    measure_deadlines(int(sys.argv[1]) if sys.argv[1:] else 1000)
