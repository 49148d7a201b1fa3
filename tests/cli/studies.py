"""A small study, and helpers that run the command on it."""

import csv
import io
import json
import shutil
import sys

import pytest

from asktell_dmo.cli import main

COMMAND = [sys.executable, "-m", "asktell_dmo.cli"]
needs_awk = pytest.mark.skipif(not shutil.which("awk"), reason="the simulator is written in awk")

STUDY = """\
algorithm = "nsga2"
population = 10
seed = 1

[variables]
flow = [0, 2]
pumps = {lower = 1, upper = 5, integer = true}

[objectives]
cost = "minimize"
output = "maximize"

[constraints]
heat = {max = 80}

[context]
load = 10

[choice]
prices = {cost = 1, output = 2}

[simulator]
command = ["awk", "-f", "{{home}}/model.awk", "input.txt"]
templates = {"input.txt" = "input.template"}

[run]
changes = "changes.csv"
evaluations = 12
"""
MODEL = '{ printf "cost = %.17g\\noutput = %s\\nheat = %.17g\\n", $1 * $1 + $2, $1, 40 * $1 + $3 }'
CHANGES = "time,load,flow.upper\n0,10,\n0.5,20.5,1.25\n2,90,\n3,30,\n"


def write_study(directory, study=STUDY, changes=CHANGES):
    directory.mkdir(exist_ok=True)
    (directory / "model.awk").write_text(MODEL)
    (directory / "input.template").write_text("{{flow}} {{pumps}} {{load}}\n")
    (directory / "changes.csv").write_text(changes, encoding="utf-8")
    (directory / "study.toml").write_text(study, encoding="utf-8")
    return directory / "study.toml"


def evaluate_candidate(row, load=10):
    flow, pumps = float(row["flow"]), int(row["pumps"])
    return {"id": int(row["id"]), "cost": flow**2 + pumps, "output": flow, "heat": 40 * flow + load}


def parse_csv_records(text):
    return list(csv.DictReader(io.StringIO(text)))


def invoke_cli(*arguments, stdin=b"", encoding="utf-8"):
    """Run the command in this process, on a console with `encoding`.

    Return its exit code, and its standard output and standard error decoded as UTF-8.
    """
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), encoding, write_through=True) for _ in "oe")
    data = stdin.encode() if isinstance(stdin, str) else stdin
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["asktell-dmo", *map(str, arguments)])
        patch.setattr("signal.signal", lambda *_: None)
        for name, stream in [
            ("stdin", io.TextIOWrapper(io.BytesIO(data))),
            ("stdout", stdout),
            ("stderr", stderr),
        ]:
            patch.setattr(sys, name, stream)
        with pytest.raises(SystemExit) as exit_info:
            main()
    return exit_info.value.code or 0, *(s.buffer.getvalue().decode() for s in (stdout, stderr))


def run_cli(*arguments, **options):
    """Run the command, assert that it succeeds, and return its standard output."""
    exit_code, stdout, stderr = invoke_cli(*arguments, **options)
    assert exit_code == 0, stderr
    return stdout


def run_cli_expecting_error(*arguments, **options):
    """Run the command, assert that it fails with a one-line message, and return that."""
    exit_code, _, stderr = invoke_cli(*arguments, **options)
    assert exit_code != 0
    assert stderr.count("\n") == 1, stderr
    return stderr


def run_server(target, *requests):
    """Send objects or raw lines to `serve`, and return the replies."""
    lines = (line if isinstance(line, bytes) else json.dumps(line).encode() for line in requests)
    output = run_cli("serve", target, stdin=b"\n".join(lines))
    return [json.loads(line) for line in output.splitlines()]
