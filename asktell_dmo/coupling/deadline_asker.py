"""Ask on another thread, so that a control step keeps its deadline and still makes progress.

If a step's first ask is too slow for the deadline, the step evaluates a fallback point, such as
the applied one. The ask continues, and its candidates are evaluated in the step that it reaches.
"""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import attrs
import numpy as np

from asktell_dmo.coupling.asking import AskResult, ask_candidates
from asktell_dmo.coupling.state_store import StateStore
from asktell_dmo.kernel.state import State
from asktell_dmo.parallel.executors import DaemonThreadExecutor
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.records import Floats

# The fraction of a step's remaining time after which it needs a candidate.
_WAIT_FRACTION = 0.5


@attrs.define(eq=False)
class _BackgroundAsk:
    """An ask of `state`, and the `carry` functions of the changes since."""

    state: State
    future: Future[AskResult]
    is_first: bool
    carries: list[Callable[[Floats], Any]] = attrs.Factory(list)


class DeadlineAsker:
    """Supplies the candidates of a controller's steps."""

    def __init__(self, store: StateStore) -> None:
        self._store = store
        self._executor = DaemonThreadExecutor()
        self._running: _BackgroundAsk | None = None
        self._first_ask_seconds = 0.0
        self._fallback_x: Floats | None = None
        self._late_x = np.empty((0, 0))
        self._is_first_ask = True

    def adopt_late_ask(self) -> None:
        """Before a change, keep what a finished late ask has fitted, if the state is unchanged."""
        running = self._running
        if running and running.state is self._store.state and running.future.done():
            self._running = None  # In case the ask has raised.
            self._store.cancel(self._store.commit_ask(running.future.result()).ids.tolist())
            self._running = running

    def start_step(self, fallback_x: Floats, carry: Callable[[Floats], Any] | None) -> None:
        self._fallback_x, self._late_x, self._is_first_ask = fallback_x, np.empty((0, 0)), True
        if self._running and carry:
            self._running.carries.append(carry)

    def discard_late_ask(self) -> None:
        self._running, self._late_x = None, np.empty((0, 0))

    def ask(self, n: int, deadline: float) -> Batch | None:
        """Return up to `n` candidates, or None if there are none by the monotonic `deadline`."""
        store = self._store
        if deadline == math.inf:
            self.discard_late_ask()
            return store.ask(n)
        if len(store.state.kernel.suggestions):
            return self._ask_suggestions(n)
        if len(self._late_x):
            x, self._late_x = self._late_x[:n], self._late_x[n:]
            return self._ask_suggestions(n, x)
        now = time.monotonic()
        wait_seconds = _WAIT_FRACTION * (deadline - now)
        if self._fallback_x is not None and self._first_ask_seconds > wait_seconds:
            return self._ask_suggestions(n, self._fallback_x[None])
        running = self._running = self._running or self._start_ask(n, deadline, now + wait_seconds)
        timeout = deadline - now if self._fallback_x is None else wait_seconds
        try:
            running.future.exception(max(timeout, 0))  # Only waits.
        except TimeoutError:
            if self._fallback_x is not None:
                return self._ask_suggestions(n, self._fallback_x[None])
            if not running.is_first:  # The next step can afford an ask of its own.
                self._running = None
            return None
        self._running, result = None, running.future.result()
        if running.state is store.state and len(result.batch) <= n:
            self._fallback_x, self._is_first_ask = None, False
            return store.commit_ask(result)
        self._late_x = _collect_points(result, running.carries)
        return self.ask(n, deadline)

    def _start_ask(self, n: int, deadline: float, fill_deadline: float) -> _BackgroundAsk:
        store, is_first = self._store, self._is_first_ask
        store.compact_before(deadline)
        state = store.state

        def ask_and_measure() -> AskResult:
            result = ask_candidates(state, n, store.known_constraints, fill_deadline)
            if is_first:
                self._first_ask_seconds = result.seconds
            return result

        if is_first:
            self._first_ask_seconds = math.inf
        return _BackgroundAsk(state, self._executor.submit(ask_and_measure), is_first)

    def _ask_suggestions(self, n: int, x: Floats | None = None) -> Batch:
        """Ask on this thread, since suggestions need no model."""
        if x is not None:
            self._store.suggest(self._store.state.repair_points(x), is_durable=False)
        self._fallback_x = None
        return self._store.ask(n, fill_deadline=-math.inf)

    def close(self) -> None:
        self._executor.shutdown()


def _collect_points(result: AskResult, carries: list[Callable[[Floats], Any]]) -> Floats:
    """Return the whole generation of a late ask, in the current meaning of the variables."""
    x = result.batch.x
    if len(result.state.kernel.queue):
        x = np.vstack([x, result.state.ask()[1].x])
    for carry in carries if len(x) else ():
        x = result.state.space.parse_points(carry(x.copy()), "carry's result")
    return x
