"""The benchmarks' formulas, against values from public implementations."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from asktell_dmo import problems
from asktell_dmo.problems.suites import DEFINITIONS

REFERENCE = json.loads(Path(__file__).with_name("problem_values.json").read_text())["problems"]


def test_every_benchmark_has_reference_values():
    assert set(REFERENCE) == set(DEFINITIONS)


@pytest.mark.parametrize("name", REFERENCE)
def test_matches_reference_values(name):
    for point in REFERENCE[name]["points"]:
        problem = problems.get(name, n_t=point["n_t"], r=point.get("r"))
        values = np.hstack(problem.evaluate(point["x"], point["k"]))[0]
        assert values.tolist() == pytest.approx(point["f"] + point.get("g", []), rel=1e-9, abs=1e-9)
        assert (problem.space.lower <= point["x"]).all()
        assert (problem.space.upper >= point["x"]).all()


@pytest.mark.parametrize("name", problems.names())
def test_outputs_are_finite_and_independent_of_the_batch(name):
    """A batch's outputs equal those of its points evaluated singly, also on the bounds."""
    problem = problems.get(name)
    space = problem.space
    x = space.from_unit(np.random.default_rng(0).random((6, space.n_variables)))
    x[0], x[1] = space.lower, space.upper
    for k in (0, 3, 15):
        batch_outputs = np.hstack(problem.evaluate(x, k))
        assert np.isfinite(batch_outputs).all()
        assert_allclose(
            batch_outputs, [np.hstack(problem.evaluate(point, k))[0] for point in x], 1e-12, 1e-9
        )
    column_counts = space.n_objectives, space.n_inequalities, space.n_equalities
    for count in (0, 1, 6):
        shapes = [values.shape for values in problem.evaluate(x[:count], 1)]
        assert shapes == [(count, columns) for columns in column_counts]


@pytest.mark.parametrize(
    ("name", "k"),
    [("DF5", 40), ("DF13", 40), ("DF12", 10), ("DCF6", 40), ("DCF8", 40), ("DCP7", 40)],
)
def test_rounding_error_in_a_zero_sine_is_ignored(name, k):
    """Where a sine returns to zero, floors and sign tests give the same result as at t = 0."""
    problem = problems.get(name)
    x = np.random.default_rng(1).random((50, 10))
    x[:, 0] *= name != "DF12"  # Its Pareto set is not periodic, except at x1 = 0.
    assert_allclose(np.hstack(problem.evaluate(x, k)), np.hstack(problem.evaluate(x, 0)), atol=1e-9)


def test_position_index_advances_when_the_sine_is_exactly_one_half():
    """sin(pi / 6) rounds below 0.5, which must not lower DF2's position index."""
    x = np.linspace(0, 1, 11)
    assert problems.get("DF2", n_t=3, n_variables=11).evaluate(x, 1)[0][0, 0] == x[5]


def test_dcmop_has_period_twenty():
    problem, x = problems.get("DCMOP6"), np.full(10, 0.3)
    assert_allclose(np.hstack(problem.evaluate(x, 23)), np.hstack(problem.evaluate(x, 3)))


def test_dmop3_draws_its_position_from_seed_and_environment():
    def list_position_indices(**options):
        problem = problems.get("dMOP3", **options)
        return [round(10 * problem.evaluate(np.arange(10) / 10, k)[0][0, 0]) for k in range(80)]

    assert list_position_indices() == list_position_indices(seed=0) != list_position_indices(seed=1)
    assert set(list_position_indices()) == set(range(10))
    assert set(list_position_indices(r=4)) == {3}


@pytest.mark.parametrize(
    ("names", "position_bounds", "distance_bounds"),
    [
        ("FDA1 FDA2 FDA3 dMOP1 dMOP2 DF5 DF6 DF8 DF9 DCF1 DCF10 DCP2 DCP5 DCP8", (0, 1), (-1, 1)),
        ("DF10 DF12 DF13 DF14", (0, 1), (-1, 1)),
        ("FDA4 FDA5 dMOP3 DF1 DF2 DF11 DCF2 DCP1 DCP3 DCP4 DCP9", (0, 1), (0, 1)),
        ("F5 F6 F7 F9 F10", (0, 5), (0, 5)),
        ("F8 DF3", (0, 1), (-1, 2)),
        ("DF4", (-2, 2), (-2, 2)),
        ("DF7", (1, 4), (0, 1)),
        ("DCMOP1 DCMOP8", (0, 1), (0, 2)),
    ],
)
def test_bounds(names, position_bounds, distance_bounds):
    for name in names.split():
        space = problems.get(name).space
        position_count = space.n_objectives - 1
        expected = [position_bounds] * position_count + [distance_bounds] * (10 - position_count)
        assert list(zip(space.lower, space.upper, strict=True)) == expected, name
