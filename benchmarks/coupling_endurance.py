"""A control loop with a checkpoint, under kills and outages, with a reader of its log attached.

Run: python -m benchmarks.coupling_endurance [STEPS [KILLS [ALGORITHM]]]

A year of quarter-hours is 35040 steps. Each step has 10 evaluations and a deadline of 200 ms.
"""

import json
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

import asktell_dmo as dmo
from asktell_dmo.coupling import Controller, OutageError, read_log
from benchmarks.endurance import SPACE, STEPS_PER_DAY, get_resident_megabytes, simulate

BUDGET, DEADLINE = 10, 0.2
# Reading takes time proportional to the log, so the reader pauses for this many times as long.
READER_PAUSE_FACTOR = 10


def simulate_with_outages(candidate):
    if candidate.time % 200 in (150, 151, 152):
        raise OutageError("the licence server is down")
    f, g = simulate(candidate.x[None], candidate.context[0])
    return f[0] * (np.nan if candidate.id % 20 == 19 else 1), g[0]


def operate_plant(path, step_count):
    """Resume the loop, and acknowledge each step on standard output."""
    with Controller.from_checkpoint(path, simulate_with_outages) as controller:
        for index in range(int(controller.state.time) + 1, step_count + 1):
            load = 12 + 4 * np.sin(2 * np.pi * index / STEPS_PER_DAY)
            start_time, start_cpu = time.monotonic(), time.process_time()
            step = controller.step(
                context=[load], time=index, budget=BUDGET, deadline=DEADLINE, prices=[1, 1]
            )
            record = {
                "environment": step.state.environment,
                "id": step.point.id if step.feasible else -1,
                "evaluations": step.state.evaluations,
                "has_outage": step.outage is not None,
                "seconds": time.monotonic() - start_time,
                "cpu_seconds": time.process_time() - start_cpu,
                "megabytes": get_resident_megabytes(),
            }
            print(json.dumps(record), flush=True)


def read_repeatedly(path, is_finished, counts, errors):
    while not is_finished.is_set():
        start_time = time.monotonic()
        try:
            counts.append(len(read_log(path)))
        except dmo.Error as error:
            errors.append(error)
        is_finished.wait(max(READER_PAUSE_FACTOR * (time.monotonic() - start_time), 0.2))


def main(step_count=1000, kill_count=10, algorithm="tracker"):
    step_count, rng, records = int(step_count), np.random.default_rng(1), []
    kill_steps = sorted(rng.choice(step_count * 9 // 10, int(kill_count), replace=False))
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "plant.dmo"
        state = dmo.start(SPACE, algorithm, population=10, seed=1, context=[12.0])
        Controller(state, simulate_with_outages, checkpoint=path).close()
        is_finished, counts, errors = threading.Event(), [], []
        reader = threading.Thread(
            target=read_repeatedly, args=(path, is_finished, counts, errors), daemon=True
        )
        reader.start()
        command = [sys.executable, "-m", __spec__.name, "--child", str(path), str(step_count)]
        for kill_step in [*kill_steps, np.inf]:
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
                for line in child.stdout:
                    records.append(json.loads(line))
                    if len(records) > kill_step:
                        time.sleep(rng.uniform(0, 2 * records[-1]["seconds"]))
                        child.kill()
                        break
                records += [json.loads(line) for line in child.stdout if line.endswith("\n")]
            evaluation_count = dmo.load(path).evaluations
            assert records[-1]["evaluations"] <= evaluation_count == len(read_log(path))
        assert child.returncode == 0
        is_finished.set()
        reader.join()
        chosen_ids = read_log(path, "steps").set_index("environment")["id"].fillna(-1)
        assert all(chosen_ids[record["environment"]] == record["id"] for record in records)
        assert not errors, errors
        assert counts == sorted(counts)
        log_megabytes = Path(f"{path}.sqlite").stat().st_size / 2**20
    columns = {name: np.array([record[name] for record in records]) for name in records[0]}
    print(
        f"{len(records)} steps acknowledged, all in the log; {len(kill_steps)} kills; "
        f"{columns['has_outage'].sum()} steps with an outage; {len(counts)} reads; "
        f"{((columns['id'] < 0) & ~columns['has_outage']).sum()} other steps without a choice; "
        f"{np.mean(columns['seconds'] <= DEADLINE):.2%} of deadlines kept; "
        f"log of {evaluation_count} evaluations in {log_megabytes:.1f} MB"
    )
    for name, unit, factor in (("cpu_seconds", "CPU ms a step", 1e3), ("megabytes", "MB", 1)):
        medians = [round(factor * np.median(part)) for part in np.array_split(columns[name], 5)]
        print(f"median {unit}, by fifth: {medians}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        operate_plant(sys.argv[2], int(sys.argv[3]))
    else:
        main(*sys.argv[1:])
