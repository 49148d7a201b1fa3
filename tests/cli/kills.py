"""Kill each command and Python loop at random moments, resume, and check that nothing is lost.

Each function returns how many kills hit a live process.
"""

import contextlib
import json
import signal
import subprocess
import sys
import threading
import time

import asktell_dmo as dmo
from tests.cli.studies import COMMAND, STUDY, evaluate_candidate, run_cli, write_study


def _write_study(directory, algorithm, **options):
    return write_study(directory, STUDY.replace("nsga2", algorithm), **options)


def kill_run(directory, kill_count, rng, algorithm):
    changes = "load\n" + "".join(f"{10 + step % 7}\n" for step in range(2 * kill_count + 2))
    reference, killed = (
        _write_study(directory / name, algorithm, changes=changes)
        for name in ("reference", "killed")
    )
    log, hit_count = killed.with_name("study-results") / "evaluations.csv", 0

    def get_modification_time():
        return log.stat().st_mtime_ns if log.exists() else 0

    for _ in range(kill_count):
        before = get_modification_time()
        with subprocess.Popen([*COMMAND, "run", killed], stdout=subprocess.DEVNULL) as process:
            while get_modification_time() == before and process.poll() is None:  # Past the imports.
                time.sleep(0.001)
            time.sleep(rng.uniform(0, 0.06))
            process.kill()
        assert process.returncode in (0, -9)
        hit_count += process.returncode != 0
    outcomes = []
    for study in (reference, killed):
        run_cli("run", study)
        results = study.with_name("study-results")
        tables = {path.name: path.read_bytes() for path in results.rglob("*.csv")}
        outcomes.append((tables, dmo.load(results / "state.dmo")))
    assert outcomes[0] == outcomes[1]
    return hit_count


class Client:
    """Drives `serve`, with a change after every 15 results."""

    def __init__(self, study):
        self.study, self.acknowledged = study, 0

    def send_request(self, name, **arguments):
        self.process.stdin.write(json.dumps({"call": name, **arguments}).encode() + b"\n")
        line = self.process.stdout.readline()
        if not line.endswith(b"\n"):
            raise BrokenPipeError
        reply = json.loads(line)
        assert reply["ok"], reply
        return reply

    @contextlib.contextmanager
    def connect(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([*COMMAND, "serve", self.study], **pipes) as self.process:
            self.process.stdin = self.process.stdin.detach()  # Unbuffered.
            yield self.send_request("status")

    def run_evaluations(self, total=float("inf"), kill_after=None):
        with self.connect() as status, contextlib.suppress(BrokenPipeError):
            # A result that was sent and not acknowledged may have been recorded.
            assert status["evaluations"] - self.acknowledged in (0, 1)
            self.acknowledged, environment = status["evaluations"], status["environment"]
            rows = self.send_request("pending")["rows"]
            if kill_after is not None:
                threading.Timer(kill_after, self.process.kill).start()
            while self.acknowledged < total:
                if environment < self.acknowledged // 15:
                    environment = self.send_request("change", context=[environment % 7])[
                        "environment"
                    ]
                rows = rows or self.send_request("ask", n=1)["rows"]
                self.acknowledged = self.send_request(
                    "tell", results=[evaluate_candidate(rows.pop())]
                )["evaluations"]


def kill_serve(directory, kill_count, rng, algorithm):
    reference, killed = (
        Client(_write_study(directory / name, algorithm)) for name in ("reference", "killed")
    )
    for _ in range(kill_count):
        killed.run_evaluations(kill_after=rng.uniform(0, 0.05))
    total = killed.acknowledged + 5
    for client in (reference, killed):
        client.run_evaluations(total)
    assert dmo.load(reference.study.with_suffix(".dmo")) == dmo.load(
        killed.study.with_suffix(".dmo")
    )
    return kill_count


def kill_tell(directory, kill_count, rng, algorithm):
    reference, killed = (
        _write_study(directory / name, algorithm) for name in ("reference", "killed")
    )
    results, journal, hit_count = directory / "results.json", killed.with_suffix(".dmo.journal"), 0
    for _ in range(kill_count):
        rows, _ = (
            json.loads(run_cli("ask", s, "-n", 3, "--json"))["rows"] for s in (reference, killed)
        )
        results.write_text(json.dumps([evaluate_candidate(row) for row in rows]))
        run_cli("tell", reference, results)
        before = journal.stat().st_mtime_ns
        with subprocess.Popen(
            [*COMMAND, "tell", killed, results], stdout=subprocess.PIPE
        ) as process:
            if rng.random() < 0.2:
                time.sleep(rng.uniform(0, 0.5))
            else:  # Most moments are spent in imports, so aim at those when it writes.
                while journal.stat().st_mtime_ns == before and process.poll() is None:
                    time.sleep(0.0002)
                time.sleep(rng.uniform(0, 0.012))
            process.kill()
            acknowledged = bool(process.stdout.read())
        hit_count += process.returncode != 0
        again = json.loads(run_cli("tell", killed, results, "--again", "--json"))
        assert again["told"] in ((0,) if acknowledged else (0, len(rows)))
        assert dmo.load(reference.with_suffix(".dmo")) == dmo.load(killed.with_suffix(".dmo"))
    return hit_count


PYTHON_SCRIPT = """
import os, signal, sys
import asktell_dmo as dmo
from asktell_dmo.coupling import Controller, run
signal.signal(signal.SIGHUP, signal.SIG_DFL)
path, algorithm, interface = sys.argv[1:]
def simulate(candidate):
    os.write(1, b"%d\\n" % candidate.id)
    return candidate.x[0], 1 - candidate.x[0] + candidate.x[1]
if os.path.exists(path):
    state = dmo.load(path)
else:
    state = dmo.start(dmo.Space([0, 0], [1, 1]), algorithm, population=10, seed=1)
if interface == "run":
    while True:
        state = run(state, simulate, 15, checkpoint=path).state.notify_change()
with Controller(state, simulate, checkpoint=path) as controller:
    while True:
        carry = (lambda x: x) if controller.state.environment % 2 else None
        controller.step(budget=15, carry=carry)
"""


def _kill_python_script(directory, kill_count, rng, algorithm, interface):
    """With one worker, each call but the last has returned its result, and none may be lost."""
    path, saved_count = directory / "state.dmo", 0
    command = [sys.executable, "-c", PYTHON_SCRIPT, path, algorithm, interface]
    for index in range(kill_count):
        number = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)[index % 3]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            started_ids = [process.stdout.readline()]
            time.sleep(rng.uniform(0, 0.2))
            process.send_signal(number)
            started_ids += process.stdout.readlines()
        assert process.returncode == -number
        previous_count, saved_count = saved_count, dmo.load(path).evaluations
        assert len(started_ids) - (saved_count - previous_count) in (0, 1)
    return kill_count


def kill_python_run(directory, kill_count, rng, algorithm):
    return _kill_python_script(directory, kill_count, rng, algorithm, "run")


def kill_controller(directory, kill_count, rng, algorithm):
    return _kill_python_script(directory, kill_count, rng, algorithm, "controller")
