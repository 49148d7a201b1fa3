"""The overhead of each interface: python -m benchmarks.coupling_overhead [COUNT [NAME ...]]

The simulator is trivial and the algorithm is NSGA-II, so that the coupling dominates the
time. Ten variables, population 100, one worker. Files go to the temporary directory.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import asktell_dmo as dmo
from asktell_dmo.coupling import Controller, Pipe, Program, run
from tests.cli.kills import Client
from tests.cli.studies import COMMAND

ECHO = ["sh", "-c", "while read line; do echo $line; done"]
REQUEST = "{{id}} {{x0}} {{x1}}"
SPACE = dmo.Space(np.zeros(10), 1)


def make_state():
    return dmo.start(SPACE, "nsga2", seed=1)


def simulate(row):
    return row.x[..., :2]


def write_study(directory, evaluation_count, algorithm="nsga2"):
    variables = "".join(f"{name} = [0, 1]\n" for name in SPACE.variables)
    (directory / "s.toml").write_text(
        f'algorithm = "{algorithm}"\npopulation = 100\nseed = 1\n[variables]\n{variables}'
        '[objectives]\nf0 = "min"\nf1 = "min"\n'
        f'[simulator]\ncommand = {json.dumps(ECHO)}\npipe = true\nrequest = "{REQUEST}"\n'
        f"[run]\nevaluations = {evaluation_count}\n"
    )
    return directory / "s.toml"


def make_result(row):
    return {"id": row["id"], "f0": row["x0"], "f1": row["x1"]}


def run_cli(*arguments, stdin=None):
    return subprocess.run(
        [*COMMAND, *arguments], input=stdin, capture_output=True, check=True
    ).stdout


def measure_plain_loop(evaluation_count, directory):
    state = make_state()
    for _ in range(evaluation_count):
        state, row = state.ask(1)
        state = state.tell(row, simulate(row))


def measure_threads(evaluation_count, directory):
    run(make_state(), simulate, evaluation_count)


def measure_checkpoint(evaluation_count, directory):
    run(make_state(), simulate, evaluation_count, checkpoint=directory / "state.dmo")


def measure_batches(evaluation_count, directory):
    run(make_state(), simulate, evaluation_count, batch_size=100)


def measure_processes(evaluation_count, directory):
    run(make_state(), simulate, evaluation_count, executor="processes", workers=1)


def measure_dask_batches(evaluation_count, directory, batch_size=100):
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=1, **settings) as cluster, Client(cluster) as client:
        run(make_state(), simulate, evaluation_count, executor=client, batch_size=batch_size)


def measure_dask(evaluation_count, directory):
    measure_dask_batches(evaluation_count, directory, None)


def measure_controller(evaluation_count, directory):
    with Controller(make_state(), simulate) as loop:
        for _ in range(evaluation_count // 100):
            loop.step(budget=100, deadline=60)


def measure_pipe(evaluation_count, directory):
    with Pipe(ECHO, request=REQUEST) as simulator:
        run(make_state(), simulator, evaluation_count)


def measure_program(evaluation_count, directory):
    run(
        make_state(),
        Program([shutil.which("echo"), "{{x0}}", "{{x1}}"], folder=directory),
        evaluation_count,
    )


def measure_gest(evaluation_count, directory):
    from gest_api.vocs import VOCS

    from asktell_dmo.coupling.gest import GestGenerator

    vocs = VOCS(variables={n: [0, 1] for n in SPACE.variables}, objectives={"x0": "MINIMIZE"})
    generator = GestGenerator(vocs, "nsga2", seed=1)
    for _ in range(evaluation_count):
        generator.ingest(generator.suggest(1))


def measure_run_command(evaluation_count, directory):
    run_cli("run", write_study(directory, evaluation_count))


def measure_serve(evaluation_count, directory):
    client, round_trip_times = Client(write_study(directory, evaluation_count)), []
    with client.connect():
        for _ in range(evaluation_count):
            start_time = time.perf_counter()
            client.send_request(
                "tell", results=[make_result(client.send_request("ask", n=1)["rows"][0])]
            )
            round_trip_times.append((time.perf_counter() - start_time) / 2)
    median, tail = 1000 * np.percentile(round_trip_times, [50, 99])
    print(f"    a round trip, kernel and disk included: median {median:.3f} ms, 99% {tail:.3f} ms")


def measure_disk(evaluation_count, directory):
    """One durable append, which `serve` waits for in each call and `run` in each evaluation."""
    with (directory / "log").open("ab", buffering=0) as file:
        for _ in range(evaluation_count):
            file.write(b"x" * 80)
            os.fsync(file.fileno())


def measure_one_step(evaluation_count, directory):
    """Time each command with the default algorithm, on a state with 50 environments."""
    target, seconds = write_study(directory, evaluation_count, "tracker"), {}
    state = dmo.start(SPACE, seed=1)
    for _ in range(50):
        state = run(state.notify_change(), simulate, evaluation_count // 50, batch_size=100).state
    dmo.save(state, target.with_suffix(".dmo"))

    def time_command(name, *arguments, **options):
        start_time, start_cpu_time = time.perf_counter(), sum(os.times()[2:4])
        out = run_cli(name, target, *arguments, **options)
        durations = time.perf_counter() - start_time, sum(os.times()[2:4]) - start_cpu_time
        seconds.setdefault(name, []).append(durations)
        return out

    for _ in range(3):
        time_command("change")
        for _ in range(2):
            rows = json.loads(time_command("ask", "--json"))["rows"]
            time_command("tell", stdin=json.dumps(list(map(make_result, rows))).encode())
        time_command("front")
    for name, durations in seconds.items():
        print("    slowest {}: {:.2f} s, {:.2f} s of CPU".format(name, *np.max(durations, axis=0)))


MEASUREMENTS = {
    name.removeprefix("measure_"): function
    for name, function in list(globals().items())
    if name.startswith("measure_")
}

if __name__ == "__main__":
    evaluation_count = int(sys.argv[1]) if sys.argv[1:] else 100
    for name in sys.argv[2:] or MEASUREMENTS:
        with tempfile.TemporaryDirectory() as directory:
            start_time, start_cpu_time = time.perf_counter(), time.process_time()
            MEASUREMENTS[name](evaluation_count, Path(directory))
            seconds, cpu_seconds = (
                time.perf_counter() - start_time,
                time.process_time() - start_cpu_time,
            )
        scale = 1e6 / evaluation_count
        print(
            f"{name:13}{seconds:8.3f} s {scale * seconds:9.0f} us each, "
            f"{scale * cpu_seconds:6.0f} us of this process's CPU",
            flush=True,
        )
