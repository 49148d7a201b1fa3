"""Time a junction's signals in SUMO as demand shifts. Needs the `examples` extra.

Green times are integer seconds. Arrivals are random, and each candidate gets its own seed.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sumo import SUMO_HOME

import asktell_dmo as dmo
from asktell_dmo.coupling import Candidate, Controller, Program

EXAMPLE_DIRECTORY, SUMO_BIN = Path(__file__).parent, Path(SUMO_HOME, "bin")
DEMAND = [(0.28, 0.06), (0.22, 0.12), (0.15, 0.19), (0.08, 0.26)]  # Cars/s on main and side road.
FIXED_PLAN = np.array([30.0, 30.0])
SPACE = dmo.Space(
    5,
    60,
    variables=["main_green", "side_green"],
    integers=[0, 1],
    objectives=["main_delay", "side_delay"],
    noisy=True,
)


def build_program(directory):
    network = directory / "junction.net.xml"
    inputs = ["-n", "junction.nod.xml", "-e", "junction.edg.xml", "-x", "junction.con.xml"]
    options = ["-o", network, "--xml-validation", "never"]
    subprocess.run(
        [SUMO_BIN / "netconvert", *inputs, *options],
        cwd=EXAMPLE_DIRECTORY,
        check=True,
        capture_output=True,
    )
    return Program(
        [sys.executable, "junction.py", SUMO_BIN / "sumo", "{{id}}"],
        home=EXAMPLE_DIRECTORY,
        templates={"scenario.xml": (EXAMPLE_DIRECTORY / "scenario.xml").read_text()},
        files=[network],
        context=["main_demand", "side_demand"],
        folder=directory,
    )


def measure_mean_delay(program, plan, demand):
    """Return a plan's delay in seconds per car, on five seeds that the search has not used."""
    candidates = (
        Candidate(10_000 + i, plan, 0, 0.0, np.array(demand), True, SPACE) for i in range(5)
    )
    return np.average(
        np.mean([program(candidate) for candidate in candidates], axis=0), weights=demand
    )


def main():
    delays = []
    with tempfile.TemporaryDirectory() as directory, build_program(Path(directory)) as program:
        state = dmo.start(SPACE, population=12, seed=1)
        with Controller(state, program, workers=2, timeout=60) as controller:
            for demand in DEMAND:
                plan = controller.step(context=demand, budget=40, prices=demand).point.x
                delays.append([measure_mean_delay(program, x, demand) for x in (plan, FIXED_PLAN)])
                print(f"demand {demand}: greens {plan}, delay {delays[-1][0]:.1f} s", end="; ")
                print(f"fixed plan {delays[-1][1]:.1f} s")
    return np.mean(delays, axis=0)


if __name__ == "__main__":
    print("mean delay {:.1f} s; fixed plan {:.1f} s".format(*main()))
