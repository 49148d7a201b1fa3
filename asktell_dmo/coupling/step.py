"""The result of a control step."""

from functools import cached_property
from typing import Literal

import attrs

from asktell_dmo.coupling.conflicts import Conflict
from asktell_dmo.coupling.evaluation import Failure
from asktell_dmo.coupling.explanation import Explanation, explain_choice
from asktell_dmo.coupling.progress import Progress, ProgressTracker
from asktell_dmo.kernel.state import State
from asktell_dmo.values.errors import NoFeasibleSolution
from asktell_dmo.values.population import Point, Population

type StopReason = Literal["budget", "deadline", "stop", "outage", "conflict", "cancellation"]


@attrs.frozen
class Step:
    """The result of `Controller.step`.

    Attributes
    ----------
    chosen : Point or None
        The point to apply, or None if no result of this step is acceptable.
    reason : str or None
        Why `chosen` is None.
    state : State
    stopped_by : {"budget", "deadline", "stop", "outage", "conflict"}
    evaluations : int
        The number of candidates told during this call, late ones of the previous step included.
    failures : tuple of Failure
        The failures among them.
    seconds, library_seconds : float
        The duration of the call, and the part of it not spent waiting for the simulator.
    outage : str or None
        The cause, if the simulator was not working when the step ended. `chosen` then comes from
        the results before the outage.
    conflict : Conflict or None
        Set if the bounds and linear constraints leave no point. Nothing is evaluated then.
    least_violating : Point or None
        Without a choice, the point that violates the constraints least, by their priorities. It
        is not a feasible choice. After a `conflict`, its id is -1 and its outputs are NaN.
    cut_bounds : dict of str to (float, float)
        For each bound of this step beyond the space's, the value given and the value used.
    """

    chosen: Point | None
    reason: str | None
    state: State
    stopped_by: StopReason
    evaluations: int
    failures: tuple[Failure, ...] = attrs.field(repr=lambda failures: f"<{len(failures)}>")
    seconds: float
    library_seconds: float
    outage: str | None = None
    conflict: Conflict | None = attrs.field(default=None, repr=False)
    least_violating: Point | None = attrs.field(default=None, repr=False)
    cut_bounds: dict[str, tuple[float, float]] = attrs.field(factory=dict, repr=False)
    _tracker: ProgressTracker | None = attrs.field(default=None, repr=False, eq=False)

    @property
    def feasible(self) -> bool:
        """Whether the step has a point to apply."""
        return self.chosen is not None

    @property
    def point(self) -> Point:
        """The point to apply. Raises `NoFeasibleSolution` if there is none."""
        if self.chosen is None:
            raise NoFeasibleSolution(self.reason)
        return self.chosen

    @property
    def front(self) -> Population:
        """The front of this step's results."""
        return self.state.front

    @cached_property
    def progress(self) -> Progress:
        """The progress in this environment, and whether it has stagnated."""
        return (self._tracker or ProgressTracker(self.state)).compute_progress()

    @cached_property
    def explanation(self) -> Explanation:
        """The active constraints, their worth and the trade-offs at `point`. The first access fits
        the model, and raises `ModelError` if the algorithm has none."""
        return explain_choice(self.state, self.point)
