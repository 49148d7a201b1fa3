"""The batched interior-point solver, against SLSQP and closed forms."""

import numpy as np
import pytest
from scipy.optimize import minimize

from asktell_dmo.numerics.quadratic_program import BatchedQP

HESSIAN = np.array([[4.0, 1, 0], [1, 3, -1], [0, -1, 2]])


def solve_with_slsqp(values, jacobian, linear_term, lower, upper):
    return minimize(
        lambda w: w[3] + linear_term @ w[:3] + 0.5 * w[:3] @ HESSIAN @ w[:3],
        [0, 0, 0, 1],
        bounds=[*zip(lower, upper, strict=True), (None, None)],
        constraints={
            "type": "ineq",
            "fun": lambda w: np.array([1, 1, 0, 0, 0]) * w[3] - values - jacobian @ w[:3],
        },
        tol=1e-13,
    ).x


def test_each_program_of_a_batch_matches_slsqp():
    rng = np.random.default_rng(0)
    values = np.hstack([rng.random((6, 2)), -0.05 * rng.random((6, 3))])
    jacobians, linear_terms = rng.normal(size=(6, 5, 3)), 0.1 * rng.normal(size=(6, 3))
    lower, upper = -0.3 * rng.random((6, 3)), 0.3 * rng.random((6, 3))
    qp = BatchedQP.create(lower, upper, values, n_objectives=2)
    qp.take_newton_steps(values, jacobians, np.tile(HESSIAN, (6, 1, 1)), linear_terms, count=25)
    programs = zip(values, jacobians, linear_terms, lower, upper, strict=True)
    expected = np.array([solve_with_slsqp(*program) for program in programs])
    assert np.column_stack([qp.z, qp.t]) == pytest.approx(expected, abs=1e-5)
    assert qp.multipliers[:, :2].sum(axis=1) == pytest.approx(1)


def test_contradictory_constraints_give_the_least_squared_violation():
    values, jacobians = np.array([[0, 0.1, 0.3]]), np.array([[[0], [1.0], [-1]]])
    qp = BatchedQP.create(-np.ones((1, 1)), np.ones((1, 1)), values, n_objectives=1)
    qp.take_newton_steps(values, jacobians, np.ones((1, 1, 1)), np.zeros((1, 1)), count=40)
    assert qp.z[0, 0] == pytest.approx(0.1, abs=1e-4)  # Between z <= -0.1 and z >= 0.3.
