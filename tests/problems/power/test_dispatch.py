"""The power systems, against reference schedules."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from asktell_dmo import problems

SOLUTIONS = json.loads(Path(__file__).with_name("reference_solutions.json").read_text())
PREFIXES = {
    "IEEE30": "ieee30_losses",
    "IEEE30:lossless": "ieee30_lossless",
    "hydrothermal": "hydrothermal",
    "DEED5": "deed5",
    "DEED10": "deed10",
}


def load_extreme_solutions(name):
    """Return x and f of the minimum-cost and the minimum-emission schedules."""
    min_cost, min_emission = sorted(
        (entry for key, entry in SOLUTIONS.items() if key.startswith(PREFIXES[name])),
        key=lambda entry: entry["cost"],
    )
    x = np.array([np.ravel(entry["P"]) for entry in (min_cost, min_emission)])
    return x, np.array([[entry["cost"], entry["emission"]] for entry in (min_cost, min_emission)])


@pytest.mark.parametrize("name", PREFIXES)
def test_reference_schedules_are_feasible_and_match_their_objectives(name):
    problem, (x, expected) = problems.get(name), load_extreme_solutions(name)
    space = problem.space
    f, g, h = problem.evaluate(x, 0)
    assert_allclose(f, expected, rtol=3e-6)
    assert ((x >= space.lower) & (x <= space.upper)).all()
    assert (g <= 1e-5).all()
    assert (np.abs(h) <= space.equality_tolerance).all()


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("IEEE30", (6, 0, 1)),
        ("hydrothermal", (24, 0, 6)),
        ("DEED5", (120, 230, 24)),
        ("DEED10", (240, 460, 24)),
    ],
)
def test_space_dimensions(name, counts):
    space = problems.get(name).space
    assert (space.n_variables, space.n_inequalities, space.n_equalities) == counts


@pytest.mark.parametrize(
    ("name", "variable", "violated"),
    [
        ("DEED5", "thermal2_period3", "ramp_up_thermal2_period3 ramp_down_thermal2_period4"),
        ("hydrothermal", "hydro2_period3", "water_hydro2"),
    ],
)
def test_increasing_one_output_violates_the_constraints_named_after_it(name, variable, violated):
    problem = problems.get(name)
    space, x = problem.space, load_extreme_solutions(name)[0][1]
    x[space.variables.index(variable)] += 50
    violations = space.compute_constraint_violations(*problem.evaluate(x, 0)[1:])[0]
    assert set(np.array(space.constraints)[violations > 1e-5]) == {
        "balance_period3",
        *violated.split(),
    }


@pytest.mark.parametrize("name", ["IEEE30", "IEEE30:lossless"])
def test_smooth_front_is_optimal_and_uniform(name):
    problem, (x, extremes) = problems.get(name), load_extreme_solutions(name)
    front = problem.front(0)
    assert front.shape == (500, 2)
    assert_allclose(front[[0, -1]], extremes, rtol=2e-5)
    step_lengths = np.linalg.norm(np.diff(front, axis=0) / np.ptp(front, axis=0), axis=1)
    assert step_lengths.max() / step_lengths.min() < 1.4

    for cost, emission in front[[100, 250, 400]]:
        result = minimize(
            lambda x: problem.evaluate(x, 0)[0][0, 0] / 100,
            x[1],
            method="SLSQP",
            constraints={
                "type": "eq",
                "fun": lambda x, limit=emission: [
                    problem.evaluate(x, 0)[2][0, 0],
                    100 * (problem.evaluate(x, 0)[0][0, 1] - limit),
                ],
            },
            options={"ftol": 1e-10},
        )
        assert 100 * result.fun == pytest.approx(cost, abs=1e-4)


@pytest.mark.parametrize("name", ["hydrothermal", "DEED5", "DEED10"])
def test_unknown_front_raises(name):
    with pytest.raises(problems.NoKnownFront, match=f"{name} has no known true front"):
        problems.get(name).front(0)
