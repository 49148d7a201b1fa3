"""A problem defined by the caller's functions."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asktell_dmo.problems.base import NoKnownFront, Problem
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space
from asktell_dmo.values.validation import check_floats, check_matrix, make_argument_error


@attrs.frozen(eq=False)
class Custom(Problem):
    """Wrap a simulator as a `Problem`, so that algorithms can be compared on it.

    Parameters
    ----------
    name : str
        The problem's label in tables and reports.
    space : Space
    simulate : callable
        ``simulate(x, k)`` evaluates `x`, of shape (n_points, n_variables), in environment `k`. It
        returns `f`, or the tuple ``(f, g)`` or ``(f, g, h)``, each with a row for each point.
    true_front : callable, optional
        ``true_front(k)`` returns a sample of the true front, of shape (n_points, n_objectives).
    drivers : callable, optional
        ``drivers(k)`` returns the context variables of environment `k`.

    Raises
    ------
    ArgumentError
        If `space` is not a `Space`, or one of the functions is not callable.

    Examples
    --------
    >>> line = Custom("line", Space([0], [1]), lambda x, k: np.hstack([x + k, 1 - x]))
    >>> line.evaluate([0.25], 1)[0].tolist()
    [[1.25, 0.75]]
    """

    _space: Space = attrs.field()
    simulate: Callable[[Floats, int], Any]
    true_front: Callable[[int], ArrayLike] | None = attrs.field(default=None, kw_only=True)
    drivers: Callable[[int], ArrayLike] | None = attrs.field(default=None, kw_only=True)

    # The base class compares names, so two problems of one name would get the same cached front.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __attrs_post_init__(self) -> None:
        if not isinstance(self._space, Space):
            raise make_argument_error("space", "a Space", self._space)
        if not callable(self.simulate):
            raise make_argument_error("simulate", "a function of (x, k)", self.simulate)
        for name, function in [("true_front", self.true_front), ("drivers", self.drivers)]:
            if function is not None and not callable(function):
                raise make_argument_error(name, "a function of k, or None", function)

    @property
    def space(self) -> Space:
        return self._space

    def context(self, k: int) -> Floats | None:
        return None if self.drivers is None else check_floats("drivers", self.drivers(k))

    def _evaluate(self, x: Floats, k: int) -> tuple[Floats, Floats, Floats]:
        result, space = self.simulate(x, k), self.space
        f, g, h, *_ = (*result, None, None) if isinstance(result, tuple) else (result, None, None)

        def check_values(symbol: str, values: Any, column_count: int) -> Floats:
            values = np.empty((len(x), 0)) if values is None else values
            return check_matrix(f"{self.name}'s {symbol}", values, column_count, len(x))

        return (
            check_values("f", f, space.n_objectives),
            check_values("g", g, space.n_inequalities),
            check_values("h", h, space.n_equalities),
        )

    def _compute_front(self, k: int, size: int) -> Floats:
        if self.true_front is None:
            raise NoKnownFront(f"{self.name} was given no true_front")
        return check_matrix("true_front", self.true_front(k), self.space.n_objectives)
