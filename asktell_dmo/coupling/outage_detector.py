"""Distinguish an outage of the simulator's environment from candidates that fail.

A failure is deferred, and its candidate stays pending, until a call that started after it has
succeeded. When failures accumulate, the loop evaluates control points: points that succeeded
before. If those fail too, the cause is not the candidates.
"""

import math
from collections import deque

import numpy as np

from asktell_dmo.coupling.evaluation import EvaluationResult
from asktell_dmo.kernel.state import State
from asktell_dmo.values.errors import ArgumentError, OutageError
from asktell_dmo.values.records import Floats

# The accepted probability that independent random failures are taken for an outage.
SIGNIFICANCE = 1e-4
_MIN_CONTROLS, _MAX_CONTROLS = 3, 100
_CONTROL_POINT_COUNT = 3


class OutageDetector:
    """Decides when failures count. Its failure rate and control points span environments.

    Attributes
    ----------
    deferred
        The failed calls that have not been told, oldest first.
    failed_control_ids
        The ids of the control evaluations among them.
    """

    def __init__(self, failure_limit: int) -> None:
        self._failure_limit = failure_limit
        self._success_count = self._failure_count = 0
        self._control_points: deque[Floats] = deque(maxlen=_CONTROL_POINT_COUNT)
        self.deferred: deque[EvaluationResult] = deque()
        self.failed_control_ids: list[int] = []
        self.has_success = False
        self._has_current_controls = False
        self._consecutive_failures = 0

    def start_environment(self, state: State) -> None:
        """Move the control points into the bounds of `state`, and drop those that are invalid."""
        self.has_success = self._has_current_controls = False
        self._consecutive_failures = 0
        for _ in range(len(self._control_points)):
            point = np.clip(self._control_points.popleft(), state.lower, state.upper)
            try:
                state.suggest([point])
            except ArgumentError:
                continue
            self._control_points.append(point)

    @property
    def sequence_number(self) -> int:
        """The number of failed calls so far. `add_success` takes its value at the call's start."""
        return self._failure_count + len(self.deferred)

    def add_failure(self, result: EvaluationResult, is_control: bool) -> None:
        self.deferred.append(result)
        self._consecutive_failures += len(result.batch)
        if is_control:
            self.failed_control_ids.append(result.call_id)

    def add_success(self, result: EvaluationResult, sequence_number: int) -> list[EvaluationResult]:
        """Return the deferred failures that arrived before this successful call started."""
        self.has_success = True
        self._success_count += 1
        self._consecutive_failures = 0
        is_complete = np.isfinite(result.values).all(axis=1) if result.failures else None
        if result.batch.needs_objectives[0] and (is_complete is None or is_complete[0]):
            self._add_control_point(result.batch.x[0])
        return self.release_failures(sequence_number - self._failure_count)

    def _add_control_point(self, point: Floats) -> None:
        if not self._has_current_controls:
            self._control_points.clear()
        self._has_current_controls = True
        self._control_points.appendleft(point)

    def release_failures(self, count: int) -> list[EvaluationResult]:
        """Return the oldest `count` deferred failures, which count as the candidates' own."""
        released = [self.deferred.popleft() for _ in range(count)]
        self._failure_count += len(released)
        if self.failed_control_ids:
            released_ids = {result.call_id for result in released}
            self.failed_control_ids = [i for i in self.failed_control_ids if i not in released_ids]
        return released

    @property
    def needs_control(self) -> bool:
        """Whether only control points should be evaluated, until one succeeds."""
        return bool(self.failed_control_ids) or self._consecutive_failures >= self._failure_limit

    def _estimate_failure_rate(self) -> float:
        # Laplace's rule of succession.
        return (self._failure_count + 1) / (self._failure_count + self._success_count + 2)

    def is_suspicious(self, significance: float) -> bool:
        """Return whether the deferred failures are too many to be explained by chance."""
        if not self.has_success:
            return bool(self.deferred)
        call_count = len(self.deferred)
        return call_count >= 3 and self._estimate_failure_rate() ** call_count < significance

    def get_control_point(self, state: State) -> Floats | None:
        """Return the next point that succeeded before, or None if no untried one is known."""
        if not self._has_current_controls and (best := state.least_violating) is not None:
            self._add_control_point(best.x)
        index = len(self.failed_control_ids)
        if self._has_current_controls:
            return self._control_points[index % len(self._control_points)]
        return self._control_points[index] if index < len(self._control_points) else None

    def find_outage(self, state: State, can_continue: bool) -> OutageError | None:
        """Return the error to raise, or None if a further control evaluation is needed.

        `can_continue` is false once the budget or the time is used up.
        """
        has_control_point = self.get_control_point(state) is not None
        failure_count = sum(len(result.batch) for result in self.deferred)
        if self._has_current_controls:
            # The smallest n with failure_rate ** n < SIGNIFICANCE.
            required_count = math.log(SIGNIFICANCE) / math.log(self._estimate_failure_rate())
            control_count = len(self.failed_control_ids)
            if control_count < min(max(required_count, _MIN_CONTROLS), _MAX_CONTROLS):
                return None
            summary = (
                f"the simulator has stopped working: {failure_count} evaluations failed, "
                f"{control_count} of them at points that succeeded before"
            )
            return make_outage_error(summary, self.deferred[-1])
        has_never_worked = not (can_continue or state.evaluations)
        if has_never_worked or (failure_count >= self._failure_limit and not has_control_point):
            summary = (
                f"the first {failure_count} evaluations all failed "
                "(if that is expected, raise patience)"
            )
            return make_outage_error(summary, self.deferred[0])
        return None


def make_outage_error(summary: str, result: EvaluationResult) -> OutageError:
    """Return an error that quotes the first failure of `result`, with its traceback as a note."""
    failure = result.failures[0]
    error = OutageError(
        f"{summary}; the candidates stay pending. Id {failure.id}: {failure.reason}"
    )
    if failure.details:
        error.add_note(failure.details)
    return error
