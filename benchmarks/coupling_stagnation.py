"""The evaluations that `StagnationCriterion` saves, and the error that this adds.

Run: python -m benchmarks.coupling_stagnation [BUDGET [ALGORITHM [SEEDS]]]
"""

import sys

import numpy as np

import asktell_dmo as dmo
from asktell_dmo.coupling import StagnationCriterion, run
from asktell_dmo.study.indicators import igd

POSITIONS = np.linspace(0, 1, 1000)


def evaluate_spheres(x):
    return np.column_stack([(x**2).mean(axis=1), ((x - 1) ** 2).mean(axis=1)])


def evaluate_zdt(x, exponent):
    distance = 1 + 9 * x[:, 1:].mean(axis=1)
    return np.column_stack([x[:, 0], distance * (1 - (x[:, 0] / distance) ** exponent)])


def make_problems():
    """Return each problem's space, function and true front."""
    return {
        f"spheres, {size} variables": (
            dmo.Space(-1, [2] * size),
            evaluate_spheres,
            evaluate_spheres(POSITIONS[:, None]),
        )
        for size in (2, 8)
    } | {
        f"{name}, 10 variables": (
            dmo.Space(0, [1] * 10),
            lambda x, exponent=exponent: evaluate_zdt(x, exponent),
            np.column_stack([POSITIONS, 1 - POSITIONS**exponent]),
        )
        for name, exponent in (("ZDT1", 0.5), ("ZDT2", 2))
    }


def main(budget=3000, algorithm="tracker", seeds=3):
    for name, (space, evaluate, front) in make_problems().items():
        counts, ratios = [], []
        for seed in range(int(seeds)):
            state = dmo.start(space, algorithm, seed=seed)

            def simulate(candidate, evaluate=evaluate):
                return evaluate(candidate.x[None])[0]

            stopped = run(state, simulate, int(budget), stop=StagnationCriterion())
            complete = run(stopped.state, simulate, int(budget) - stopped.evaluations)
            counts.append(stopped.evaluations)
            ratios.append(igd(stopped.state.front.f, front) / igd(complete.state.front.f, front))
        print(f"{name}: stops after {counts}; IGD over the full budget's {np.round(ratios, 3)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
