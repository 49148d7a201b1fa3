"""`run`: evaluate candidates on any executor, within one environment."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import Any

import attrs
from numpy.typing import ArrayLike

from asktell_dmo.coupling.evaluation import Failure, Simulator
from asktell_dmo.coupling.loop import EvaluationLoop
from asktell_dmo.coupling.outage_detector import OutageDetector
from asktell_dmo.coupling.progress import Progress, ProgressTracker, StopCriterion, check_stop
from asktell_dmo.coupling.scheduler import Scheduler
from asktell_dmo.coupling.state_store import StateStore, check_state, choose_point, open_state_store
from asktell_dmo.coupling.workers import WorkerPool
from asktell_dmo.kernel.state import State
from asktell_dmo.values.errors import ArgumentError, Error
from asktell_dmo.values.validation import check_integer, check_seconds

DEFAULT_FAILURE_LIMIT = 20

_logger = logging.getLogger(__name__)


@attrs.frozen
class Run:
    """The result of `run`.

    Attributes
    ----------
    state : State
    evaluations : int
        The number of candidates told during the run, failed ones included.
    failures : tuple of Failure
    seconds : float
        The duration of the run.
    utilization : float
        The fraction of the workers' time that was spent in the simulator.
    stopped_by : {"budget", "deadline", "stop"} or None
        The limit that ended the run, or None after an error or Ctrl-C.
    """

    state: State
    evaluations: int
    failures: tuple[Failure, ...] = attrs.field(repr=lambda failures: f"<{len(failures)}>")
    seconds: float
    utilization: float
    stopped_by: str | None = None
    _tracker: ProgressTracker | None = attrs.field(default=None, repr=False, eq=False)

    @cached_property
    def progress(self) -> Progress:
        """The quality against this run's evaluations, and whether it has stagnated."""
        return (self._tracker or ProgressTracker(self.state)).compute_progress()


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run.

    Attributes
    ----------
    run : Run
        Holds every result so far. The unfinished candidates are pending in its state.
    """

    def __init__(self, run: Run) -> None:
        super().__init__(f"stopped after {run.evaluations} evaluations")
        self.run = run


def check_stopping_limits(budget: Any, time_argument: str, seconds: Any) -> tuple[float, float]:
    """Return the evaluation budget and the time limit. One may be None, and becomes infinite."""
    if budget is None and seconds is None:
        raise ArgumentError(f"budget, {time_argument}: expected at least one of them, got neither")
    max_evaluations = math.inf if budget is None else check_integer("budget", budget)
    return max_evaluations, check_seconds(time_argument, seconds) or math.inf


def run(
    state: State,
    simulator: Simulator,
    budget: int | None = None,
    *,
    seconds: float | None = None,
    executor: Any = "threads",
    workers: int | None = None,
    timeout: float | None = None,
    retries: int = 0,
    batch_size: int | None = None,
    allow_overlap: bool = False,
    patience: int | None = DEFAULT_FAILURE_LIMIT,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_seconds: float = 10.0,
    log_retention: int | None = None,
    known_constraints: Callable[..., ArrayLike] | None = None,
    stop: StopCriterion | None = None,
    progress: bool | Callable[[State], object] = False,
) -> Run:
    """Search the current environment. Each worker gets a new candidate as soon as it is free.

    Parameters
    ----------
    state : State
        Its pending candidates are evaluated first.
    simulator : callable
        A function of a `Candidate`, a `Program` or a `Pipe`. It returns ``f``, ``(f, g)``,
        ``(f, g, h)``, all outputs in one flat sequence, or a mapping by name. It may be
        ``async def``.
    budget : int, optional
        The number of further evaluations.
    seconds : float, optional
        The time limit. At least one of `budget` and `seconds` is required.
    executor : {"threads", "processes"}, concurrent.futures.Executor or Dask client
    workers : int, optional
        The maximum number of concurrent calls. The default is one thread, one process for each
        core, or the size of the executor.
    timeout : float, optional
        The maximum duration of one call, in seconds.
    retries : int
        How often a failed call is repeated. The candidate counts once.
    batch_size : int, optional
        If set, the simulator gets a `Batch` of up to this many candidates, and returns matrices.
    allow_overlap : bool
        Whether a new thread replaces one whose call has timed out. More than `workers` calls may
        then run concurrently, so the simulator must be thread-safe.
    patience : int or None
        After this many consecutive failures, check for an outage. None counts every failure.
    checkpoint : path, optional
        The state file. Each result is written to its journal on arrival, and `load` reads both.
    checkpoint_seconds : float
        How often the journal is compacted into the state file.
    log_retention : int, optional
        How many of the latest evaluations the checkpoint's log keeps. The default is all.
    known_constraints : callable, optional
        As in `State.ask`. It also gets the context, if it has a parameter named ``context`` or a
        required second parameter.
    stop : StagnationCriterion or callable, optional
        Ends the run early, once the running calls have finished. A function is called with the
        state after each result, and returns True to stop.
    progress : bool or callable
        True shows a progress bar. A function is called with the state after each result.

    Returns
    -------
    Run

    Raises
    ------
    OutageError
        A `SimulatorError`, if the first evaluations all fail or the simulator stops working. The
        affected candidates stay pending. The attribute ``run`` holds the results so far.
    StorageError
        If `checkpoint` cannot be written, or holds results that `state` does not follow from.
    Interrupted
        On Ctrl-C.

    Examples
    --------
    >>> import asktell_dmo as dmo
    >>> state = dmo.start(dmo.Space([0], [2]), "nsga2", population=10, seed=1)
    >>> def simulate(candidate):
    ...     return candidate.x[0] ** 2, (candidate.x[0] - 2) ** 2
    >>> run(state, simulate, 50).state.evaluations
    50
    """
    start_time, space = time.monotonic(), check_state(state).space
    max_evaluations, time_limit = check_stopping_limits(budget, "seconds", seconds)
    interval = check_seconds("checkpoint_seconds", checkpoint_seconds) or math.inf
    detector = None if patience is None else OutageDetector(check_integer("patience", patience, 1))
    pool = WorkerPool(simulator, space, executor, workers, timeout, batch_size)
    scheduler = Scheduler(pool, retries, allow_overlap)
    tracker = ProgressTracker(state, check_stop(stop))
    loop, worker_count, stopped_by = None, 0, None

    def report_progress(loop: EvaluationLoop) -> None:
        nonlocal worker_count
        worker_count = max(worker_count, pool.backend.get_worker_count())
        if callable(progress):
            progress(store.state)
        update_progress_bar(loop)

    def summarize_run(loop: EvaluationLoop) -> Run:
        duration = time.monotonic() - start_time
        worker_seconds = duration * worker_count
        utilization = loop.simulator_seconds / worker_seconds if worker_seconds else 0.0
        counts = (loop.evaluations, tuple(loop.failures))
        return Run(store.state, *counts, duration, utilization, stopped_by, tracker)

    try:
        with (
            open_state_store(
                state, checkpoint, interval, log_retention, known_constraints
            ) as store,
            closing(scheduler),
            show_progress_bar(progress is True, budget) as update_progress_bar,
        ):
            loop = EvaluationLoop(
                store, scheduler, max_evaluations, detector, report_progress, tracker
            )
            is_finished = loop.run_until(start_time + time_limit)
            stopped_by = "stop" if loop.is_stopped else "budget" if is_finished else "deadline"
            _logger.info("%d evaluations, stopped by %s", loop.evaluations, stopped_by)
            if store.journal:
                record_search(store, loop, start_time, stopped_by=stopped_by)
    except KeyboardInterrupt:
        if loop is None:
            raise
        raise Interrupted(summarize_run(loop)) from None
    except Error as error:
        if loop is not None:
            error.run = summarize_run(loop)  # type: ignore[attr-defined]
        raise
    return summarize_run(loop)


def record_search(
    store: StateStore,
    loop: EvaluationLoop,
    start_time: float,
    near: Any = None,
    metadata: dict[str, Any] | None = None,
    **fields: Any,
) -> None:
    """Log the choice after `loop`, which began at the monotonic `start_time`, as a step."""
    chosen, reason = choose_point(store.state, near)
    seconds = time.monotonic() - start_time
    defaults = {"evaluations": loop.evaluations, "failure_count": len(loop.failures)}
    durations = {"seconds": seconds, "library_seconds": seconds - loop.waiting_seconds}
    progress = loop.tracker.compute_progress()
    store.record_step(chosen, reason, metadata, progress, **(durations | defaults | fields))


@contextmanager
def show_progress_bar(
    is_enabled: bool, total: float | None, title: str = "Evaluating"
) -> Iterator[Callable[[EvaluationLoop], None]]:
    """Show a progress bar on standard error, and yield the function that updates it."""
    if not is_enabled:
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns: tuple[Any, ...] = (
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        "{task.fields[failed]} failed",
    )
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(title, total=total, failed=0)
        yield lambda loop: bar.update(task, completed=loop.evaluations, failed=len(loop.failures))
