"""The interface of a change response: it takes a `History`, and returns a `Proposal` or `Probe`."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from asktell_dmo.values.memo import Memo
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import ArrayRecord, Floats, Ints, Mask
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import check_floats, check_number, make_argument_error

_FIRST_BUDGET_RATIO = 10
_MIN_GENERATIONS, _MIN_POPULATION = 3, 4


@attrs.frozen(eq=False)
class Environment(ArrayRecord):
    """The record of a past environment. Objectives are minimised.

    Attributes
    ----------
    index, time, context, lower, upper
        As in its `Scene`.
    population : Population
        The optimiser's final population. It has at least one solution.
    sample : Population
        The earliest successful results, which are the most widely spread; at most `Scene.size`.
    inherited : ndarray, shape (n_points, n_variables)
        Earlier points that pad the population, if the environment had too few results to fill it.
    published : mapping of str to Population
        The optimiser's auxiliary populations, by name.
    unshifted : ndarray of shape (n_points, n_variables), or None
        `x` before any ``carry`` transformed it; None if none has.
    evaluation_count : int
        The number of evaluations, failed ones included, that completed before the environment
        ended. It is 0 if unknown, as in a state saved in format 1.
    """

    index: int
    time: float
    context: Floats
    lower: Floats
    upper: Floats
    population: Population
    sample: Population
    inherited: Floats
    published: Mapping[str, Population] = attrs.field(factory=dict)
    unshifted: Floats | None = None
    evaluation_count: int = 0

    @property
    def x(self) -> Floats:
        """The population's decision vectors, followed by the inherited points."""
        return np.concatenate([self.population.x, self.inherited])


@attrs.frozen(eq=False)
class History(Scene):
    """The input of a response: the new environment's `Scene`, past environments and probe results.

    Attributes
    ----------
    past : tuple of Environment
        The latest environments that had a successful result, oldest first. Never empty.
    memo : Memo
        The memo that the response returned last.
    rounds : int
        The number of probes that the response has made in this environment.
    probed : Population
        Their successful results so far. A result's tag is its index, counted through all the
        probes; its `f` is NaN if only constraints were requested and returned.
    failed : ndarray of int, shape (n_failed,)
        The indices of the probed points that failed. Points in neither are still pending.
    """

    past: tuple[Environment, ...]
    memo: Memo
    rounds: int
    probed: Population
    failed: Ints


def _convert_points(x: ArrayLike) -> Floats:
    return check_floats("x", x)


def _convert_memo(memo: Mapping[str, ArrayLike] | None) -> Memo | None:
    return memo if memo is None or isinstance(memo, Memo) else Memo(memo)


def _convert_fraction(fraction: float) -> float:
    return check_number("share", fraction, 0, 1)


def _convert_mask(mask: Any) -> Mask:
    return np.array(mask, dtype=bool)


@attrs.frozen(eq=False)
class Proposal(ArrayRecord):
    """A response's final output: the initial population of the new environment.

    Points that were probed keep their results, and a duplicate point is asked once.

    Parameters
    ----------
    x : array_like, shape (n_points, n_variables)
        The decision vectors.
    memo : mapping of str to array_like, optional
        The state that the response receives in its next call. None keeps the current memo.
    """

    x: Floats = attrs.field(converter=_convert_points)
    memo: Memo | None = attrs.field(default=None, converter=_convert_memo)


@attrs.frozen(eq=False)
class Probe(ArrayRecord):
    """A response's request to evaluate some points and then be called again.

    Parameters
    ----------
    x : array_like, shape (n_points, n_variables)
        The decision vectors.
    memo : mapping of str to array_like, optional
        As in `Proposal`.
    share : float, default 1
        The fraction of these points that must have a result before the next call. The response
        is also called once none is pending, so failures cannot block it.
    needs_objectives : bool or array_like of bool with shape (n_points,), default True
        False where only the constraints are required.
    """

    x: Floats = attrs.field(converter=_convert_points)
    memo: Memo | None = attrs.field(default=None, converter=_convert_memo)
    share: float = attrs.field(default=1.0, converter=_convert_fraction)
    needs_objectives: Mask = attrs.field(default=True, converter=_convert_mask)

    @needs_objectives.validator
    def _check_mask_shape(self, _: object, mask: Mask) -> None:
        if mask.shape not in ((), self.x.shape[:1]):
            raise make_argument_error("needs_objectives", "one bool, or one per row of x", mask)


type Response = Callable[[History, Generator], Proposal | Probe]


def estimate_budget(past: tuple[Environment, ...]) -> int:
    """Return the number of evaluations that the next environment is likely to get, or 0.

    This is the smaller count of the last two environments. A run's first environment usually gets
    several times as many as the others, so it counts only if it is alone, and for a fraction.
    """
    known = [entry for entry in past[-2:] if entry.evaluation_count and len(entry.sample)]
    later = [e.evaluation_count for e in known if e.sample.ids[0] >= e.evaluation_count]
    if known and not later:
        return max(known[-1].evaluation_count // _FIRST_BUDGET_RATIO, 1)
    return min(later, default=0)


def limit_population(size: int, budget: int) -> int:
    """Return the population size that leaves room for a few generations within a known `budget`."""
    return min(size, max(budget // _MIN_GENERATIONS, _MIN_POPULATION)) if budget else size
