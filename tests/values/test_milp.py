import os
import threading

import numpy as np
import pytest
import scipy.optimize

import asktell_dmo as dmo
from asktell_dmo.values import milp


def test_a_hard_program_stops_at_the_node_limit(monkeypatch):
    monkeypatch.setattr(milp, "MAX_NODES", 20)
    monkeypatch.setattr("asktell_dmo.values.polytope.MAX_NODES", 20)
    rng = np.random.default_rng(0)
    matrix = rng.integers(1, 100, (4, 30))  # A market split problem.
    b = matrix @ rng.integers(0, 2, 30)
    with pytest.raises(dmo.ResourceError, match="limit of 20 nodes"):
        dmo.Space(0, [1] * 30, integers=range(30), linear=(matrix, b, b))


def test_solver_output_is_dropped_and_other_threads_output_is_kept(monkeypatch, capfd):
    solve = scipy.optimize.milp

    def solve_verbosely(*args, **kwargs):
        os.write(1, b"HighsMipSolverData::run();\n")
        os.write(1, b"from another thread\n")
        return solve(*args, **kwargs)

    monkeypatch.setattr(scipy.optimize, "milp", solve_verbosely)
    thread = threading.Thread(target=milp.MilpSolver(1).solve, args=[np.ones(1)])
    thread.start()
    thread.join()
    os.write(1, b"afterwards\n")
    assert capfd.readouterr().out == "from another thread\nafterwards\n"
