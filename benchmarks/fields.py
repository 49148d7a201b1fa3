"""MIGD of the published methods under the default protocol.

Run: python -m benchmarks.fields [guarded|constrained|readings|all]
"""

import sys
from statistics import fmean, geometric_mean

import attrs

import asktell_dmo as dmo
from asktell_dmo.optimizers import MOEAD, MOEADDE
from asktell_dmo.responses import ClusterTransfer, CompositePrediction, Restart, shift_centroid
from asktell_dmo.study import PROTOCOLS
from asktell_dmo.study.runs import run_case

SEEDS = (1, 2, 3)
UNCONSTRAINED_CASES = PROTOCOLS["default"].build_cases("FDA1", "FDA3", "dMOP2", "F6")
UNCONSTRAINED_CASES_AT_10 = [case for case in UNCONSTRAINED_CASES if case.n_t == 10]


def select_algorithms(*names):
    return {name: dmo.ALGORITHMS[name] for name in names}


def make_crtl(optimizer=None, **settings):
    return dmo.Algorithm(optimizer or MOEAD(), ClusterTransfer(**settings), depth=1)


def make_dmoea_cp(**settings):
    return attrs.evolve(dmo.ALGORITHMS["dmoea-cp"], response=CompositePrediction(**settings))


TABLES = {
    "guarded": (UNCONSTRAINED_CASES, select_algorithms("moead", "crtl-guarded")),
    "constrained": (
        PROTOCOLS["default"].build_cases("DCMOP"),
        select_algorithms("dmoea-cp", "dcmoea", "dnsga2-a", "pps", "moead-m2m", "c-nsga2", "rvea")
        | {"dmoea-cp, hindsight=0": make_dmoea_cp(hindsight=0)},
    ),
    "readings": (
        UNCONSTRAINED_CASES_AT_10,
        {
            "noise=0.05, candidates=20": make_crtl(noise=0.05, candidates=20),
            "crtl": make_crtl(),
            "samples=1": make_crtl(samples=1.0),
            "sharpness=3": make_crtl(sharpness=3.0),
            "on MOEA/D-DE": make_crtl(MOEADDE()),
            "keep_probes=True": make_crtl(keep_probes=True),
            "MOEA/D, restart": dmo.Algorithm(MOEAD(), Restart(), depth=1),
            "MOEA/D, centroid shift": dmo.Algorithm(MOEAD(), shift_centroid, depth=2),
        },
    ),
    "all": (
        UNCONSTRAINED_CASES_AT_10,
        select_algorithms(*(name for name in dmo.ALGORITHMS if name != "tracker")),
    ),
}


def print_table(cases, algorithms):
    """Print a column for each problem: the geometric mean over its cases."""
    problems = list(dict.fromkeys(case.problem for case in cases))
    print("| Algorithm |", " | ".join(problems), "| Geometric mean | Empty fronts |")
    for name, algorithm in algorithms.items():
        summaries = {
            case: [run_case(case, algorithm, seed).summary for seed in SEEDS] for case in cases
        }
        means = {case: fmean(summary.capped_migd for summary in summaries[case]) for case in cases}
        row = [geometric_mean(means[c] for c in cases if c.problem == p) for p in problems]
        cells = " | ".join(f"{value:.3g}" for value in [*row, geometric_mean(row)])
        empty_front_count = sum(summary.infeasible for case in cases for summary in summaries[case])
        print(f"| {name} | {cells} | {empty_front_count} |", flush=True)


if __name__ == "__main__":
    for table in sys.argv[1:] or TABLES:
        print(f"\n{table}")
        print_table(*TABLES[table])
