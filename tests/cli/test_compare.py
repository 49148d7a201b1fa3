import csv
import subprocess
import sys

import pytest

from asktell_dmo.cli.commands.compare import compare, reproduce
from asktell_dmo.study import PROTOCOLS, papers
from asktell_dmo.values.errors import ArgumentError

USER_MODULE = """
import numpy as np, asktell_dmo as dmo
line = dmo.problems.Custom("[b]line", dmo.Space([0], [1]), lambda x, k: np.hstack([x, k - x]))
shift = dmo.Algorithm(dmo.optimizers.NSGA2(), dmo.responses.shift_centroid)
broken = dmo.Algorithm(dmo.optimizers.NSGA2(), lambda history, rng: 1 / 0)
"""


def test_user_defined_algorithms_and_problems_run_and_failures_are_reported(tmp_path):
    (tmp_path / "user_module.py").write_text(USER_MODULE)
    arguments = (
        "compare --problems df1,user_module:line --runs 2 "
        "--algorithms NSGA2,user_module:shift,user_module:broken "
        "--population 10 --first-generations 3 --changes 2 --trace --workers 1"
    )
    command = [sys.executable, "-P", "-m", "asktell_dmo.cli", *arguments.split()]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].endswith(
        "4 of the runs crashed and are left out; "
        "the first was user_module:broken on DF1, seed 1: ZeroDivisionError: division by zero"
    )
    for expected in ("[b]line", "too few runs", "Evaluations per run"):
        assert expected in result.stdout
    assert (tmp_path / "results" / "report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"problems": "DF1,FDA-1"}, "did you mean 'FDA1'"),
        ({"problems": "generated:bnet"}, "did you mean 'generated:bent'"),
        ({"algorithms": "traker"}, "did you mean 'tracker'"),
        ({"algorithms": "math:sqr"}, "did you mean 'sqrt'"),
        ({"algorithms": "math:sqrt"}, "a name or an Algorithm"),
        ({"n_t": "ten"}, "n_t"),
    ],
)
def test_unknown_name_suggests_the_closest_match(arguments, message, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    with pytest.raises(ArgumentError, match=message):
        compare(**arguments)


@pytest.mark.parametrize(
    ("paper", "problem", "protocol", "changes", "figure_name", "expected"),
    [
        ("crtl", "FDA1", "crtl", 2, "ranks.png", ("FDA1 n_t=10", "crtl", "(0.0047)")),
        ("dmoea-cp", "DCMOP1", "guo-wei", 20, "fronts.png", ("The fastest", "Paper", "rvea")),
    ],
)
def test_paper_is_reproduced_with_a_small_budget(
    paper, problem, protocol, changes, figure_name, expected, tmp_path, monkeypatch
):
    budget = {"population": 10, "first_generations": 3, "generations": 3, "changes": changes}
    monkeypatch.setattr(
        papers, "PROTOCOLS", {protocol: PROTOCOLS[protocol].replace_settings(**budget)}
    )
    reproduce(paper, tmp_path, runs=1, problems=problem, workers=1)
    with (tmp_path / "paper.csv").open() as file:
        cells = [row[1:] for row in csv.reader(file)]
    assert any(tuple(cell[:2]) == expected[:2] and cell[2].endswith(expected[2]) for cell in cells)
    assert all(
        (tmp_path / name).exists() for name in (figure_name, "igd.png", "ablation/report.html")
    )
