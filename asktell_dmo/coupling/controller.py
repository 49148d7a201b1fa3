"""The control loop: one call for each step, which returns before its deadline."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Self

from numpy.typing import ArrayLike

from asktell_dmo.coupling.conflicts import check_priorities
from asktell_dmo.coupling.driver import check_stopping_limits
from asktell_dmo.coupling.evaluation import Simulator
from asktell_dmo.coupling.progress import StopCriterion, check_stop
from asktell_dmo.coupling.scheduler import Scheduler
from asktell_dmo.coupling.state_store import check_state, open_state_store
from asktell_dmo.coupling.step import Step
from asktell_dmo.coupling.step_runner import StepRunner
from asktell_dmo.coupling.workers import WorkerPool
from asktell_dmo.kernel.interfaces import Algorithm
from asktell_dmo.kernel.state import PerObjective, State
from asktell_dmo.parallel.executors import DaemonThreadExecutor
from asktell_dmo.storage import load
from asktell_dmo.values.errors import Error
from asktell_dmo.values.population import Point
from asktell_dmo.values.space import Space

_COMPACTION_INTERVAL = 10.0


class Controller:
    """Runs an optimiser step by step, with workers that persist between steps.

    Parameters
    ----------
    state, simulator, executor, workers, timeout, retries, batch_size, allow_overlap
        As in `run`.
    checkpoint, log_retention, known_constraints, stop, progress
        As in `run`. The checkpoint stays locked until `close`.
    priorities : mapping of str to float, optional
        Decides a step's `least_violating` point: constraints with lower numbers are given up
        first. The names are those of the space's constraints, ``linear[ROW]``, ``VARIABLE.lower``
        and ``VARIABLE.upper``. The default is infinite for bounds, and otherwise 0.

    Raises
    ------
    StorageError
        If `checkpoint` cannot be written, or holds results that `state` does not follow from.

    Examples
    --------
    >>> import asktell_dmo as dmo
    >>> state = dmo.start(dmo.Space([0], [9], inequalities=1), "nsga2", population=10, seed=1)
    >>> def simulate(candidate):
    ...     supply, load = candidate.x[0], candidate.context[0]
    ...     return [supply, -supply], [load - supply]
    >>> with Controller(state, simulate) as controller:
    ...     [controller.step(context=[load], budget=50).feasible for load in (3, 12)]
    [True, False]
    """

    def __init__(
        self,
        state: State,
        simulator: Simulator,
        *,
        executor: Any = "threads",
        workers: int | None = None,
        timeout: float | None = None,
        retries: int = 0,
        batch_size: int | None = None,
        allow_overlap: bool = False,
        checkpoint: str | os.PathLike[str] | None = None,
        log_retention: int | None = None,
        known_constraints: Callable[..., ArrayLike] | None = None,
        stop: StopCriterion | None = None,
        progress: bool | Callable[[State], object] = False,
        priorities: Mapping[str, float] | None = None,
    ) -> None:
        def create_scheduler(space: Space) -> Scheduler:
            pool = WorkerPool(simulator, space, executor, workers, timeout, batch_size)
            return Scheduler(pool, retries, allow_overlap)

        space = check_state(state).space
        self._stop, priorities = check_stop(stop), check_priorities(priorities, space)
        self._create_scheduler, scheduler = create_scheduler, create_scheduler(space)
        with ExitStack() as resources:
            store = resources.enter_context(
                open_state_store(
                    state, checkpoint, _COMPACTION_INTERVAL, log_retention, known_constraints
                )
            )
            self._runner = StepRunner(store, scheduler, priorities, progress)
            resources.callback(self._runner.close)
            self._resources = resources.pop_all()
        self._async_executor = DaemonThreadExecutor()
        self._step_lock = threading.Lock()
        self._is_closed = False

    @classmethod
    def from_checkpoint(
        cls,
        path: str | os.PathLike[str],
        simulator: Simulator,
        *,
        algorithm: str | Algorithm | None = None,
        **options: Any,
    ) -> Self:
        """Resume a loop, with its state, its applied point and its preference.

        Parameters
        ----------
        path : path
            The checkpoint, which the controller continues to write.
        simulator : callable
        algorithm : str or Algorithm, optional
            As in `load`.
        **options
            The other arguments of `Controller`. They are not stored.

        Returns
        -------
        Controller

        Raises
        ------
        StorageError
            If the checkpoint is missing, damaged or in use.
        """
        return cls(load(path, algorithm), simulator, checkpoint=path, **options)

    @property
    def state(self) -> State:
        """The latest state."""
        return self._runner.store.state

    @property
    def applied_x(self) -> ArrayLike | None:
        """The variables of the last point chosen, also before a restart, or None."""
        applied = self._runner.memory.applied
        return None if applied is None else applied.copy()

    @contextmanager
    def _lock_controller(self) -> Iterator[None]:
        if not self._step_lock.acquire(blocking=False):
            raise Error("another step of this controller is in progress; steps cannot overlap")
        try:
            if self._is_closed:
                raise Error("this controller is closed; create another from its state")
            yield
        finally:
            self._step_lock.release()

    def step(
        self,
        *,
        budget: int | None = None,
        deadline: float | None = None,
        prices: PerObjective | None = None,
        limits: PerObjective | None = None,
        near: Point | ArrayLike | None = None,
        suggest: ArrayLike | None = None,
        stop: StopCriterion | None = None,
        **change: Any,
    ) -> Step:
        """Announce a change, search, and choose among this step's results.

        Parameters
        ----------
        budget : int, optional
            The maximum number of evaluations.
        deadline : float, optional
            The seconds within which the call returns. It or `budget` is required.
        prices, limits
            As in `State.set_preference`. Each defaults to the value that the caller set on the
            state, and not to that of an earlier step.
        near
            As in `State.choose`. The default is the last point chosen, unless `carry` changes the
            meaning of the variables.
        suggest : array_like, shape (n_points, n_variables), optional
            Points to evaluate first. They are repaired as by `State.repair_points`.
        stop : StagnationCriterion or callable, optional
            Replaces the controller's `stop` for this step.
        **change
            The arguments of `State.notify_change`. Every step is a new environment, except that a
            first step without them searches the one that `start` described.

        Returns
        -------
        Step
            If the bounds and linear constraints leave no point, it has a `conflict`.

        Raises
        ------
        ArgumentError
            If an argument is invalid. The step has then not begun.
        Error
            If another step is in progress, or the controller is closed.
        StorageError
            If the checkpoint cannot be written.
        """
        choice = {"prices": prices, "limits": limits, "near": near, "suggest": suggest}
        return self._run_step(None, None, budget, deadline, stop, choice | change)

    def continue_step(
        self,
        *,
        budget: int | None = None,
        deadline: float | None = None,
        stop: StopCriterion | None = None,
    ) -> Step:
        """Search further in the current environment, and choose again among all its results.

        Parameters
        ----------
        budget, deadline, stop
            As in `step`, for this call alone.

        Returns
        -------
        Step

        Raises
        ------
        ArgumentError, Error, StorageError
            As in `step`.
        """
        return self._run_step(None, None, budget, deadline, stop, None)

    async def step_async(
        self,
        *,
        budget: int | None = None,
        deadline: float | None = None,
        stop: StopCriterion | None = None,
        **arguments: Any,
    ) -> Step:
        """Run `step` on another thread. An ``async def`` simulator runs on the caller's event loop.

        Cancelling the call keeps the finished results, and cancels the simulator's coroutines.

        Parameters
        ----------
        budget, deadline, stop, **arguments
            As in `step`.

        Returns
        -------
        Step

        Raises
        ------
        ArgumentError, Error, StorageError
            As in `step`.
        """
        import asyncio

        event_loop, cancellation = asyncio.get_running_loop(), threading.Event()
        call = partial(self._run_step, event_loop, cancellation, budget, deadline, stop, arguments)
        future = asyncio.wrap_future(self._async_executor.submit(call))
        try:
            await asyncio.wait([future])  # Unlike a plain await, it does not cancel `future`.
        except asyncio.CancelledError:
            cancellation.set()
            self._runner.scheduler.wake_up()
            await asyncio.gather(future, return_exceptions=True)
            raise
        return future.result()

    def _run_step(
        self,
        event_loop: Any,
        cancellation: threading.Event | None,
        budget: int | None,
        deadline: float | None,
        stop: StopCriterion | None,
        arguments: dict[str, Any] | None,
    ) -> Step:
        start_time, runner = time.monotonic(), self._runner
        max_evaluations, time_limit = check_stopping_limits(budget, "deadline", deadline)
        stop = self._stop if stop is None else check_stop(stop)
        with self._lock_controller():
            runner.scheduler.pool.task.coroutine_runner.event_loop = event_loop
            if arguments is not None:
                runner.start_step(**arguments)
            return runner.finish_step(start_time, max_evaluations, time_limit, stop, cancellation)

    def add_observations(self, *arguments: Any, **options: Any) -> None:
        """Apply `State.add_observations` between steps, and write the checkpoint.

        Parameters
        ----------
        *arguments, **options
            As in `State.add_observations`.
        """
        with self._lock_controller():
            self._runner.store.replace_state(self.state.add_observations(*arguments, **options))
            self._runner.tracker = None

    def update_space(self, space: Space, *arguments: Any, **options: Any) -> None:
        """Apply `State.update_space` between steps, and write the checkpoint.

        Evaluations that are still running are abandoned, and the workers start again.

        Parameters
        ----------
        space, *arguments, **options
            As in `State.update_space`.
        """
        with self._lock_controller():
            runner = self._runner
            runner.collect_finished_results()
            state = runner.memory.default_preference.apply_to(self.state)
            state = state.update_space(space, *arguments, **options)
            runner.replace_space(state, partial(self._create_scheduler, space))

    def close(self) -> None:
        """Abort the running evaluations where that is possible, and release the checkpoint."""
        self._is_closed = True
        self._async_executor.shutdown()
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
