"""Use a pymoo problem as a simulator."""

import copy
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from asktell_dmo.coupling.evaluation import Candidate
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space
from asktell_dmo.values.validation import check_matrix, make_argument_error


class PymooProblem:
    """A simulator that evaluates a pymoo problem.

    In environment k, a dynamic test problem has advanced by k changes of ``1 / nt`` from its
    initial time.

    Parameters
    ----------
    problem : pymoo.core.problem.Problem
        A problem whose bounds are arrays. It is not modified.
    equality_tolerance : float or array_like of shape (n_equalities,), default 1e-4
        As in `Space`.

    Attributes
    ----------
    space : Space
        The bounds, objectives and constraints of `problem`.

    Raises
    ------
    ArgumentError
        If `problem` has no array of bounds.
    """

    def __init__(self, problem: Any, equality_tolerance: ArrayLike = 1e-4) -> None:
        if not isinstance(getattr(problem, "xl", None), np.ndarray):
            raise make_argument_error("problem", "a pymoo Problem with arrays of bounds", problem)
        self.problem = problem
        is_integer = problem.vtype is not None and np.dtype(problem.vtype).kind in "biu"
        self.space = Space(
            problem.xl,
            problem.xu,
            problem.n_obj,
            problem.n_ieq_constr,
            problem.n_eq_constr,
            equality_tolerance,
            integers=range(problem.n_var) if is_integer else (),
        )

    def evaluate(self, x: ArrayLike, k: int = 0) -> tuple[Floats, Floats, Floats]:
        """Evaluate decision vectors in one environment.

        Parameters
        ----------
        x : array_like of shape (n_points, n_variables)
        k : int, default 0
            The index of the environment.

        Returns
        -------
        f, g, h : ndarray
            Of shapes (n_points, n_objectives), (n_points, n_inequalities) and
            (n_points, n_equalities).

        Raises
        ------
        ArgumentError
            If `x` has another shape.
        """
        problem = _advance_problem(self.problem, k)
        points = check_matrix("x", x, self.space.n_variables)
        points = points.astype(problem.vtype if self.space.integers else float)
        f, g, h = problem.evaluate(points, return_values_of=["F", "G", "H"])
        return f, g, h

    def __call__(self, candidates: Candidate | Batch) -> tuple[Floats, Floats, Floats]:
        """Return f, g and h for `candidates` in their environment, as `evaluate` does."""
        return self.evaluate(candidates.x, candidates.environment)


def _advance_problem(problem: Any, change_count: int) -> Any:
    """Return a dynamic problem as it is after `change_count` changes, and a static one as is."""
    if not (change_count and hasattr(problem, "tic")):
        return problem
    advanced = copy.copy(problem)  # Workers in other environments use the original concurrently.
    advanced.tic(change_count * problem.taut)
    # An explicit time overrides the counter that tic() advances: t = floor(tau / taut) / nt.
    time = getattr(problem, "time", None)
    if isinstance(time, Real) and advanced.time == time:
        advanced.time = time + change_count / problem.nt
    return advanced
