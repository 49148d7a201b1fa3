"""Every algorithm through every interface, as each dimension of a problem grows.

Run: python -m benchmarks.everywhere [INTERFACE ...] [SIZE ...] [ALGORITHM ...]

A run has three environments of three populations' worth of evaluations each. The result is CPU
microseconds per evaluation, without the problem's own time and without start-up. For
`commands` it is each call's milliseconds, start-up included. `batches` also times `front`,
`choose`, `save` and `load` on its final state, in milliseconds. The CPU time limit is 300 s a case.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import asktell_dmo as dmo
from asktell_dmo.coupling import run
from asktell_dmo.parallel.thread_limits import limit_to_one_thread

# Variables, objectives, constraints and population.
SIZES = {
    "small": (10, 2, 2, 100),
    "100-variables": (100, 2, 2, 100),
    "1000-variables": (1000, 2, 2, 100),
    "10-objectives": (10, 10, 2, 100),
    "200-constraints": (10, 2, 200, 100),
    "population-1000": (10, 3, 2, 1000),
    "population-10000": (10, 3, 2, 10_000),
}
CLI_COMMAND = [sys.executable, "-m", "asktell_dmo.cli"]
ENVIRONMENT_COUNT, GENERATION_COUNT, MAX_CPU_SECONDS = 3, 3, 300


class Case:
    """Distances to moving points, inside moving half-spaces."""

    def __init__(self, algorithm, size, directory):
        variables, objectives, constraints, population = SIZES[size]
        rng = np.random.default_rng(7)
        self.targets = rng.uniform(0.2, 0.8, (variables, objectives))
        self.normals = rng.normal(size=(variables, constraints))
        self.space = dmo.Space(np.zeros(variables), 1, objectives, constraints)
        self.state = dmo.start(self.space, algorithm, population=population, seed=1)
        self.budget, self.seconds, self.path = (
            GENERATION_COUNT * population,
            0.0,
            directory / "a.dmo",
        )

    def evaluate(self, x, k):
        start_time, x = time.thread_time(), x - 0.03 * k
        f = (x**2).sum(axis=1)[:, None] - 2 * x @ self.targets + (self.targets**2).sum(axis=0)
        g = (x - 0.5) @ self.normals / np.sqrt(x.shape[1]) - 0.5
        self.seconds += time.thread_time() - start_time
        return f, g

    def make_results(self, candidates, k):
        x = np.array(
            [[candidate[name] for name in self.space.variables] for candidate in candidates]
        )
        names = self.space.objectives + self.space.constraints
        return [
            {"id": candidate["id"], **dict(zip(names, values, strict=True))}
            for candidate, values in zip(
                candidates, np.hstack(self.evaluate(x, k)).tolist(), strict=True
            )
        ]

    def to_microseconds_per_evaluation(self, seconds):
        return 1e6 * seconds / (ENVIRONMENT_COUNT * self.budget)


def time_call(call, clock=time.thread_time):
    """Return the CPU seconds of `call`. The process clock is coarse while a CPU timer is set."""
    start_time = clock()
    call()
    return clock() - start_time


def measure_ask_tell(case, batch_size=1):
    def run_environments():
        for k in range(ENVIRONMENT_COUNT):
            state = case.state.notify_change() if k else case.state
            while (remaining := (k + 1) * case.budget - state.evaluations) > 0:
                state, batch = state.ask(min(batch_size, remaining))
                state = state.tell(batch, *case.evaluate(batch.x, k))
            case.state = state

    return {"us": case.to_microseconds_per_evaluation(time_call(run_environments) - case.seconds)}


def measure_batches(case):
    measurements, state = measure_ask_tell(case, case.budget), case.state
    measurements["front"] = 1e3 * time_call(lambda: state.front)
    measurements["choose"] = 1e3 * time_call(lambda: len(state.front) and state.choose())
    for name, call in [
        ("save", lambda: dmo.save(state, case.path)),
        ("load", lambda: dmo.load(case.path)),
    ]:
        measurements[name] = 1e3 * min(time_call(call) for _ in range(2))  # The first may import.
    return measurements


def measure_driver(case):
    def simulate(candidate):
        return case.evaluate(candidate.x[None], candidate.environment)

    def run_environments():
        for k in range(ENVIRONMENT_COUNT):
            state = case.state.notify_change() if k else case.state
            case.state = run(state, simulate, case.budget).state

    return {
        "us": case.to_microseconds_per_evaluation(
            time_call(run_environments, time.process_time) - case.seconds
        )
    }


def measure_server(case):
    dmo.save(case.state, case.path)
    server = subprocess.Popen(
        [*CLI_COMMAND, "serve", case.path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )

    def send_request(call, **fields):
        print(json.dumps({"call": call, **fields}), file=server.stdin, flush=True)
        reply = json.loads(server.stdout.readline())
        if "error" in reply:
            raise RuntimeError(f"{call} failed: {reply['error']}")
        return reply

    def run_environments():
        for k in range(ENVIRONMENT_COUNT):
            remaining = case.budget
            while remaining and (candidates := send_request("ask", n=remaining)["rows"]):
                send_request("tell", results=case.make_results(candidates, k))
                remaining -= len(candidates)
            send_request("change")

    with server:
        send_request("status")  # Waits for start-up, which is not measured.
        process = psutil.Process(server.pid)
        return {
            "us": case.to_microseconds_per_evaluation(
                time_call(run_environments, lambda: sum(process.cpu_times()[:2]))
            )
        }


def measure_commands(case):
    measure_ask_tell(case, case.budget)
    dmo.save(case.state, case.path)
    measurements = {}

    def time_command(name, *options, stdin=None):
        start_time = sum(os.times()[2:4])
        output = subprocess.check_output([*CLI_COMMAND, name, case.path, *options], input=stdin)
        measurements[name] = 1e3 * (sum(os.times()[2:4]) - start_time)
        return output

    time_command("change")
    candidates = json.loads(time_command("ask", "--json"))["rows"]
    time_command(
        "tell", stdin=json.dumps(case.make_results(candidates, ENVIRONMENT_COUNT)).encode()
    )
    time_command("front")
    return measurements


INTERFACES = {
    "batches": measure_batches,
    "rows": measure_ask_tell,
    "driver": measure_driver,
    "serve": measure_server,
    "commands": measure_commands,
}


def raise_timeout(*_):
    raise TimeoutError(f"over {MAX_CPU_SECONDS} s")


def measure_case(interface, size, algorithm):
    signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
    try:
        with tempfile.TemporaryDirectory() as directory, limit_to_one_thread():
            measurements = INTERFACES[interface](Case(algorithm, size, Path(directory)))
    except (TimeoutError, dmo.ArgumentError) as error:
        return str(error)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return " ".join(f"{name} {value:8.1f}" for name, value in measurements.items())


if __name__ == "__main__":
    signal.signal(signal.SIGPROF, raise_timeout)
    interfaces, sizes, algorithms = (
        [name for name in names if name in sys.argv] or list(names)
        for names in (INTERFACES, SIZES, dmo.ALGORITHMS)
    )
    for interface in interfaces:
        for size in sizes:
            for algorithm in algorithms:
                result = measure_case(interface, size, algorithm)
                print(f"{interface:9}{size:17}{algorithm:13}{result}", flush=True)
