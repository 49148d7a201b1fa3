"""The progress of a search within one environment, and the criterion that it has stagnated."""

import copy
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Literal

import attrs
import numpy as np

from asktell_dmo.coupling.conflicts import select_least_violating
from asktell_dmo.coupling.evaluation import EvaluationResult
from asktell_dmo.kernel.penalties import is_penalty_free
from asktell_dmo.kernel.state import State
from asktell_dmo.numerics.dominance import is_nondominated
from asktell_dmo.values.population import Point
from asktell_dmo.values.records import Floats, Ints
from asktell_dmo.values.validation import (
    check_integer,
    check_number,
    make_argument_error,
)

SAMPLE_COUNT = 20
# The exact hypervolume takes time exponential in the number of objectives.
_MAX_EXACT_OBJECTIVES = 3
_APPROXIMATION_SAMPLES = 512
_REFERENCE_POINT = 1.1
_MIN_BUFFER_SIZE = 256
_WINDOW_FRACTION = 1 / 3
# A front this small is often one end of a larger one, which takes a while to find.
_MAX_COLLAPSED_FRONT_SIZE, _COLLAPSED_WINDOW_FACTOR = 4, 6

type StopCriterion = StagnationCriterion | Callable[[State], object]


@attrs.frozen(kw_only=True)
class StagnationCriterion:
    """Stops a search whose recent evaluations have barely improved its `Progress`.

    The recent evaluations are the last third, but at least `window`, or six times as many while
    the front has fewer than five points. A search without a feasible result never stagnates.

    Parameters
    ----------
    window : int, default 50
        The minimum number of recent evaluations.
    tolerance : float, default 0.0005
        The largest negligible gain. It is a fraction of the hypervolume or, for a cost, of the
        gain since the first tenth of the evaluations.

    Raises
    ------
    ArgumentError
        If `window` is not a positive integer, or `tolerance` is negative.
    """

    window: int = 50
    tolerance: float = 5e-4

    def __attrs_post_init__(self) -> None:
        check_integer("window", self.window, 1)
        check_number("tolerance", self.tolerance, 0)


@attrs.frozen(eq=False)
class Progress:
    """The quality of an environment's feasible results, against the evaluations spent.

    Attributes
    ----------
    metric : {"hypervolume", "cost"}
        With prices or a single objective, the lowest priced cost so far. Otherwise the
        hypervolume, with the final front scaled to the unit box and the reference point at 1.1.
    evaluations : ndarray of int, shape (n_samples,)
        Up to 20 counts since the search began. The last is the total.
    values : ndarray, shape (n_samples,)
        The metric at each count, or NaN before the first feasible result.
    is_stagnant : bool
        Whether the search meets its `StagnationCriterion`, or else the default one.
    """

    metric: Literal["hypervolume", "cost"]
    evaluations: Ints
    values: Floats
    is_stagnant: bool


def check_stop(stop: Any) -> StopCriterion | None:
    if stop is None or isinstance(stop, StagnationCriterion):
        return stop
    if not callable(stop) or isinstance(stop, type):
        raise make_argument_error("stop", "StagnationCriterion() or a function of the state", stop)
    return stop


class ProgressTracker:
    """Records the results of a search that starts from `state`, and applies its `stop` criterion.

    It keeps only the feasible results that no result of an earlier buffer dominates. If
    `priorities` name one of the space's constraints, it also keeps the `least_violating` result.
    """

    def __init__(
        self,
        state: State,
        stop: StopCriterion | None = None,
        priorities: Mapping[str, float] | None = None,
    ) -> None:
        self.stop = stop
        self.least_violating: Point | None = None
        is_ranked = priorities and not priorities.keys().isdisjoint(state.space.constraints)
        self._priorities = priorities if is_ranked else None
        self._initial_state: State | None = state
        self._space, self._preference = state.space, state.kernel.preference
        self._environment = state.environment
        self._buffer: list[Floats] = []
        self._f = np.empty((0, state.space.n_objectives))
        self._counts = np.empty(0, np.int64)
        self._count = self._next_check = 0

    def add_result(self, result: EvaluationResult) -> None:
        environment = result.batch.environment
        if environment < self._environment:
            return
        if environment > self._environment:  # A detector has found a change.
            self._environment, self._initial_state, self._buffer = environment, None, []
            self._f, self._counts = self._f[:0], self._counts[:0]
            self._count, self._next_check, self.least_violating = 0, 0, None
        if self._priorities:
            self._update_least_violating(result, self._priorities)
        self._buffer.append(result.values)
        self._count += len(result.values)
        if len(self._buffer) >= max(_MIN_BUFFER_SIZE, len(self._f)):
            self._flush_buffer()

    def _update_least_violating(
        self, result: EvaluationResult, priorities: Mapping[str, float]
    ) -> None:
        space, batch = self._space, result.batch
        f, g, h = space.split_outputs(result.values)
        points = [self.least_violating] if self.least_violating else []
        points += [
            Point(int(batch.ids[i]), batch.x[i], f[i], g[i], h[i], columns=space.columns)
            for i in np.flatnonzero(np.isfinite(result.values).all(axis=1))
        ]
        if points:
            self.least_violating = select_least_violating(points, space, priorities)

    def _flush_buffer(self) -> None:
        space = self._space
        if self._buffer:
            values, self._buffer = np.concatenate(self._buffer), []
            f, g, h = space.split_outputs(values)
            is_kept = np.isfinite(values).all(axis=1)
            is_kept &= ~space.compute_constraint_violations(g, h).any(axis=1)
            counts = np.arange(self._count - len(values), self._count) + 1
            self._append_results(f[is_kept] * space.signs, counts[is_kept])

    def _append_results(self, f: Floats, counts: Ints) -> None:
        is_kept = np.all(f <= self._preference.upper_limits, axis=1)
        if len(self._f) >= _MIN_BUFFER_SIZE:
            is_kept &= is_nondominated(np.vstack([self._f, f]))[len(self._f) :]
        self._f = np.vstack([self._f, f[is_kept]])
        self._counts = np.concatenate([self._counts, counts[is_kept]])

    def _include_all_results(self) -> None:
        """Add the buffer, and the initial front, which is computed only if progress is read."""
        self._flush_buffer()
        if self._initial_state is not None:
            f, self._initial_state = self._initial_state.front.f * self._space.signs, None
            self._append_results(f, np.zeros(len(f), np.int64))

    def should_stop(self, state: State) -> bool:
        """Return whether the criterion holds. Stagnation is tested at growing intervals."""
        if not isinstance(self.stop, StagnationCriterion):
            return self.stop is not None and bool(self.stop(state))
        if self._count < self._next_check:
            return False
        self._next_check = self._count + max(self.stop.window // 5, self._count // 20)
        return self._is_stagnant(self.stop)

    def _is_stagnant(self, criterion: StagnationCriterion) -> bool:
        window = criterion.window
        if self._count < window:
            return False
        self._include_all_results()
        if self._weights is None and is_nondominated(self._f).sum() <= _MAX_COLLAPSED_FRONT_SIZE:
            window *= _COLLAPSED_WINDOW_FACTOR
        start = self._count - max(window, int(_WINDOW_FRACTION * self._count))
        if start < 0:
            return False
        early, earlier, current = self._compute_values(
            np.array([min(self._count // 10, start), start, self._count])
        )
        if self._weights is None:
            return bool(current - earlier <= criterion.tolerance * current)
        return bool(earlier - current <= criterion.tolerance * (np.fmax(early, earlier) - current))

    @cached_property
    def _weights(self) -> Floats | None:
        weights = self._preference.weights
        return np.ones(1) if weights is None and self._space.n_objectives == 1 else weights

    def _compute_values(self, counts: Ints) -> Floats:
        self._include_all_results()
        f, masks = self._f, [self._counts <= count for count in counts]
        with np.errstate(over="ignore", invalid="ignore"):
            if self._weights is not None:
                costs = f @ self._weights
                return np.array([costs[mask].min() if mask.any() else np.nan for mask in masks])
            normalized_f = _normalize_by_front(f) if len(f) else f
        return np.array([_compute_hypervolume(normalized_f[mask]) for mask in masks])

    def compute_progress(self) -> Progress:
        counts = np.unique(np.linspace(0, self._count, SAMPLE_COUNT + 1)[1:].round().astype(int))
        counts = counts[counts >= min(self._count, 1)]
        criterion = self.stop if isinstance(self.stop, StagnationCriterion) else None
        return Progress(
            "hypervolume" if self._weights is None else "cost",
            counts,
            self._compute_values(counts),
            self._is_stagnant(criterion or StagnationCriterion()),
        )

    def copy(self) -> ProgressTracker:
        """Return a tracker that later results of this one do not change."""
        tracker = copy.copy(self)
        tracker._buffer = list(self._buffer)
        return tracker


def _normalize_by_front(f: Floats) -> Floats:
    """Scale the front to the unit box. Where it has no extent, all results supply the scale."""
    front = f[is_nondominated(f)]
    front = front[is_penalty_free(front)]
    scale = np.where(np.ptp(front, axis=0) > 0, np.ptp(front, axis=0), np.ptp(f, axis=0))
    normalized_f: Floats = (f - front.min(axis=0)) / np.where(scale > 0, scale, 1.0)
    return np.nan_to_num(normalized_f).clip(0, _REFERENCE_POINT)


def _compute_hypervolume(normalized_f: Floats) -> float:
    import moocore

    if not len(normalized_f):
        return np.nan
    reference = np.full(normalized_f.shape[1], _REFERENCE_POINT)
    if len(reference) <= _MAX_EXACT_OBJECTIVES:
        return float(moocore.hypervolume(normalized_f, ref=reference))
    # The default method is deterministic, so differences between counts are not sampling noise.
    return float(moocore.hv_approx(normalized_f, ref=reference, nsamples=_APPROXIMATION_SAMPLES))
