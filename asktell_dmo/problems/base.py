"""The interface of a problem, with argument validation and the cache of true fronts."""

from abc import ABC, abstractmethod
from functools import lru_cache

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asktell_dmo.values.errors import ArgumentError, Error
from asktell_dmo.values.records import Floats, set_read_only
from asktell_dmo.values.space import Space
from asktell_dmo.values.validation import check_integer, check_matrix

MAX_ENVIRONMENT_INDEX = 10**9
MAX_FRONT_SIZE = 10_000
FRONT_CACHE_SIZE = 512


class NoKnownFront(Error):
    """The problem's true Pareto front is not known."""


@attrs.frozen
class Problem(ABC):
    """A dynamic problem with environments k = 0, 1, 2, ...

    `get` returns the built-in problems, whose objectives are all minimised. `Custom` wraps a
    function of your own.

    Attributes
    ----------
    name : str
        The problem's label in tables and reports.
    """

    name: str

    @property
    @abstractmethod
    def space(self) -> Space:
        """The bounds, objectives and constraints."""

    def evaluate(self, x: ArrayLike, k: int) -> tuple[Floats, Floats, Floats]:
        """Evaluate the objectives and constraints in environment `k`.

        Parameters
        ----------
        x : array_like, shape (n_points, n_variables) or (n_variables,)
            Decision vectors. Outside the bounds the formulas apply unchanged, and may return NaN.
        k : int
            The environment index, from 0.

        Returns
        -------
        f : ndarray, shape (n_points, n_objectives)
        g : ndarray, shape (n_points, n_inequalities)
            Inequality constraints, satisfied where ``g <= 0``.
        h : ndarray, shape (n_points, n_equalities)

        Raises
        ------
        ArgumentError
            If `x` has the wrong shape or is not finite, or `k` is not a valid index.
        """
        points = check_matrix("x", x, self.space.n_variables)
        if not np.isfinite(points).all():
            row, column = np.argwhere(~np.isfinite(points))[0]
            raise ArgumentError(
                f"x: expected finite numbers, got {points[row, column]} "
                f"in row {row}, column {column}"
            )
        with np.errstate(all="ignore"):
            return self._evaluate(points, check_integer("k", k, 0, MAX_ENVIRONMENT_INDEX))

    def exact(self, x: Floats, k: int) -> tuple[Floats, Floats, Floats]:
        """Evaluate without the problem's noise, and without validating the arguments.

        Parameters
        ----------
        x : ndarray, shape (n_points, n_variables)
        k : int
            The environment index.

        Returns
        -------
        f, g, h : ndarray
            As for `evaluate`.
        """
        return self._evaluate(x, k)

    def context(self, k: int) -> Floats | None:
        """Return the context variables of environment `k`.

        Parameters
        ----------
        k : int
            The environment index.

        Returns
        -------
        ndarray, shape (n_context,), or None
            None if the problem has no context.
        """
        return None

    def front(self, k: int, size: int | None = None) -> Floats:
        """Return a uniform sample of the true Pareto front in environment `k`.

        Parameters
        ----------
        k : int
            The environment index.
        size : int, optional
            The number of points, at most 10,000. The default is 500 for two objectives, and
            otherwise 1,000.

        Returns
        -------
        ndarray, shape (n_points, n_objectives)
            Read-only. A front that consists of fewer than `size` isolated points has fewer rows.

        Raises
        ------
        NoKnownFront
            For a power system with valve points, or a `Custom` problem without `true_front`.
        ArgumentError
            If `k` or `size` is out of range.
        """
        if size is None:
            size = 500 if self.space.n_objectives == 2 else 1000
        return _get_cached_front(
            self,
            check_integer("k", k, 0, MAX_ENVIRONMENT_INDEX),
            check_integer("size", size, 1, MAX_FRONT_SIZE),
        )

    @abstractmethod
    def _evaluate(self, x: Floats, k: int) -> tuple[Floats, Floats, Floats]: ...

    @abstractmethod
    def _compute_front(self, k: int, size: int) -> Floats: ...


@lru_cache(maxsize=FRONT_CACHE_SIZE)
def _get_cached_front(problem: Problem, k: int, size: int) -> Floats:
    return set_read_only(problem._compute_front(k, size))
