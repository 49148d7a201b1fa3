"""Each example runs on its real tool, and beats its baseline where it claims to."""

import csv
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import asktell_dmo as dmo

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"
CLI_COMMAND = [sys.executable, "-m", "asktell_dmo.cli"]
needs_awk = pytest.mark.skipif(not shutil.which("awk"), reason="the simulator is written in awk")
needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


def load_main(script):
    return runpy.run_path(str(EXAMPLES_DIRECTORY / script))["main"]


def run_and_parse_numbers(*command):
    process = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert process.returncode == 0, process.stderr
    return [float(number) for number in re.findall(r"\d+\.\d+", process.stdout)]


def test_ac_dispatch_is_feasible():
    """Uses a budget, because the evaluations within a deadline depend on the machine's load."""
    result, baseline = load_main("ac_deadline.py")(step_count=3, budget=120)
    assert np.isfinite(result).all()
    assert np.nanmean(result - baseline) < 0.01 * result.mean()


@pytest.mark.parametrize(
    ("algorithm", "max_cost_ratio"),
    [("nsga2", 1.15), pytest.param("tracker", 1.05, marks=pytest.mark.slow)],
)
def test_the_receding_horizon_meets_the_load_at_every_hour(algorithm, max_cost_ratio):
    daily_power = load_main("receding_horizon.py")(budget=60, algorithm=algorithm)
    problem = dmo.problems.get("DEED10")
    schedules = daily_power.reshape(2, -1)
    f, ramps, surplus = problem.evaluate(schedules, 0)
    assert (ramps < 1e-6).all()
    assert (
        np.abs(schedules - schedules.clip(problem.space.lower, problem.space.upper)) < 1e-9
    ).all()
    assert np.abs(surplus[0]).max() < 1e-3
    assert surplus[1].min() == pytest.approx(-48.1, abs=0.1)
    assert f[0, 0] < max_cost_ratio * 2_464_323.5


def test_the_microgrid_meets_the_load_for_less_than_the_rule():
    example = runpy.run_path(str(EXAMPLES_DIRECTORY / "microgrid.py"))
    schedules = example["main"](budget=100, algorithm="nsga2")
    horizon_cost, exact_cost, rule_cost = example["compute_cost"](schedules)
    assert exact_cost - 1e-3 <= horizon_cost < rule_cost
    for schedule in schedules:
        level = example["FIRST_LEVEL"]
        for shortfall in example["LOAD"] - example["PV"] - schedule:
            level = example["discharge_battery"](level, shortfall)
            assert level > -1e-4
            assert shortfall < 40 + 1e-4


def test_detector_detects_the_fault():
    (minutes_with_detector, detection_minutes), (minutes_without_detector, _) = load_main(
        "stepwise_integration.py"
    )()
    assert len(detection_minutes) == 1
    assert 60 <= detection_minutes[0] < 65
    assert minutes_with_detector < minutes_without_detector / 2


@needs_compiler
def test_a_c_program_drives_serve(tmp_path):
    directory = shutil.copytree(EXAMPLES_DIRECTORY / "c_client", tmp_path / "c")
    subprocess.run(
        ["cc", "-DSTEPS=6", "cooler.c", "-o", "cooler", "-lm"], cwd=directory, check=True
    )
    result, baseline = run_and_parse_numbers(
        directory / "cooler", *CLI_COMMAND, "serve", directory / "cooler.toml"
    )
    assert result < baseline
    assert dmo.load(directory / "cooler.dmo").evaluations == 6 * 40


@needs_awk
def test_the_pump_study_runs(tmp_path):
    study = EXAMPLES_DIRECTORY / "pump_study/study.toml"
    subprocess.run([*CLI_COMMAND, "run", study, "--out", tmp_path, "--workers", "1"], check=True)
    rows = csv.DictReader((tmp_path / "choices.csv").read_text(encoding="utf-8").splitlines())
    assert [row["status"] for row in rows] == ["ok"] * 7


@needs_compiler
@pytest.mark.slow
def test_retuning_keeps_the_overshoot_within_its_limit():
    pytest.importorskip("fmpy", reason="needs the examples extra")
    _, retuned, _, tuned_once = run_and_parse_numbers(
        sys.executable, EXAMPLES_DIRECTORY / "drifting_fmu/retune.py"
    )
    assert retuned <= 5 < tuned_once


@pytest.mark.slow
def test_timed_signals_beat_a_fixed_plan():
    pytest.importorskip("sumo", reason="needs the examples extra")
    *_, result, fixed = run_and_parse_numbers(
        sys.executable, EXAMPLES_DIRECTORY / "signal_timing/time_signals.py"
    )
    assert result < fixed
