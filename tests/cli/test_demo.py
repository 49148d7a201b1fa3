import csv
import json
import runpy
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest
from matplotlib.image import imread

import asktell_dmo as dmo
from asktell_dmo.cli import main
from asktell_dmo.problems.power import day as day_module
from asktell_dmo.problems.power.ac_network import ACNetwork
from benchmarks.dispatch import measure_gaps

DAY = {
    "load_factor": [0.9, 0.92, 0.93, 0.91],
    "prices": {"cost": 1, "emission": 1500},
    "outage": {"from_bus": 7, "to_bus": 6, "first_step": 1, "last_step": 2},
}


@pytest.fixture
def run_demo(tmp_path, monkeypatch):
    """Return a function that runs the command, and returns its exit status and its schedule."""

    def run_command(day):
        (tmp_path / "day.json").write_text(day if isinstance(day, str) else json.dumps(day))
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["asktell-dmo", "demo", "--day", "day.json"])
        with pytest.raises(SystemExit) as exit_info:
            main()
        path = Path("demo-output/schedule.csv")
        rows = list(csv.DictReader(path.read_text().splitlines())) if path.exists() else None
        return exit_info.value.code or 0, rows

    return run_command


def test_schedule_satisfies_constraints_and_ramp_limits(run_demo, capsys):
    status, rows = run_demo(DAY)
    assert status == 0
    assert "4 of 4" in capsys.readouterr().out
    assert [row["line_out"] for row in rows] == ["", "7 to 6", "7 to 6", ""]
    network = ACNetwork()
    columns = [f"{name}_{'mw' if name[0] == 'p' else 'pu'}" for name in network.space.variables]
    x = np.array([[float(row[column]) for column in columns] for row in rows])
    for point, row, load in zip(x, rows, DAY["load_factor"], strict=True):
        network.set_conditions(load, (6, 7) if row["line_out"] else None)
        f, g = network.evaluate(point)
        assert g.max() <= 0
        assert f[0, 0] == pytest.approx(float(row["cost_per_h"]), rel=1e-12)
        assert 0 < float(row["p1_mw"]) + point[:5].sum() - float(row["load_mw"]) < 6  # The losses.
    assert (abs(np.diff(x[:, :5], axis=0)) <= np.array([9, 15, 18, 15, 9]) + 1e-9).all()
    assert imread("demo-output/day.png").std() > 0.1
    page = Path("demo-output/report.html").read_text(encoding="utf-8")
    assert '"stepCount":4' in page
    assert [rows[index]["evaluations"] for index in (0, -1)] == ["160", "5"]


def test_infeasible_steps_are_marked(run_demo, capsys):
    status, rows = run_demo(DAY | {"load_factor": [0.7, 1.6, 30], "outage": None})
    assert status == 0
    assert [row["feasible"] for row in rows] == ["True", "False", "False"]
    assert rows[2]["p1_mw"] == ""
    assert [row["evaluations"] for row in rows] == ["160", "40", "40"]
    assert "1 of 3" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("day", "message"),
    [
        ("{", "cannot read the day day.json"),
        ({"load_factors": [1], "prices": {}}, "did you mean 'load_factor'"),
        (DAY | {"load_factor": [1, None]}, "load_factor: expected a list of positive numbers"),
        (DAY | {"prices": {"cost": 1}}, "expected the key 'emission'"),
        (DAY | {"outage": DAY["outage"] | {"to_bus": 1}}, "expected one of the lines 1-2"),
    ],
)
def test_invalid_day_file_reports_the_cause(run_demo, day, message, capsys):
    status, rows = run_demo(day)
    assert status != 0
    assert message in capsys.readouterr().err
    assert rows is None


def test_missing_extra_reports_the_install_command(run_demo, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "lightsim2grid", None)
    assert run_demo(DAY)[0] != 0
    assert "pip install '.[power]'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("evaluations", "population", "max_percent"),
    [(10, 20, 0.2), pytest.param(400, 40, 0.01, marks=pytest.mark.slow)],
)
def test_dispatch_is_close_to_slsqp_during_the_outage(evaluations, population, max_percent):
    """The outage comes in the third step, when the model has little history."""
    day = day_module.read_day()
    day = attrs.evolve(day, load_factors=day.load_factors[38:44], outage_steps=range(2, 5))
    cost_gaps, infeasible_steps = measure_gaps(day, "tracker", evaluations, population, seed=1)
    assert not infeasible_steps
    assert -1e-4 < cost_gaps.mean() < max_percent


def test_power_day_example_runs(monkeypatch, capsys):
    day = day_module.read_day()
    monkeypatch.setattr(
        day_module, "read_day", lambda: attrs.evolve(day, load_factors=day.load_factors[:3])
    )
    runpy.run_path(str(Path(dmo.__file__).parents[1] / "examples" / "power_day.py"))
    assert capsys.readouterr().out.count("$/h") == 3
