"""Ask for a full batch of candidates, under constraints that need no evaluation."""

import inspect
import math
import time
from collections.abc import Callable
from typing import Any

import attrs

from asktell_dmo.kernel.state import State
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.validation import make_argument_error


@attrs.frozen
class KnownConstraints:
    """The caller's function of `x`, or of `x` and the context."""

    function: Callable[..., Any]
    context_keyword: str | None
    takes_context: bool

    @classmethod
    def from_function(cls, function: Any) -> KnownConstraints | None:
        """The context goes to a parameter named ``context``, or to a required second one."""
        if function is None:
            return None
        if not callable(function):
            raise make_argument_error("known_constraints", "a function of x", function)
        try:
            parameters = list(inspect.signature(function).parameters.values())[1:]
        except ValueError:  # A compiled function may have no signature.
            parameters = []
        if any(p.name == "context" and p.kind != p.POSITIONAL_ONLY for p in parameters):
            return cls(function, "context", True)
        is_required = [p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters]
        return cls(function, None, any(is_required))

    def bind_context(self, state: State) -> Callable[[Any], Any]:
        if self.context_keyword:
            return lambda x: self.function(x, context=state.context)
        return (lambda x: self.function(x, state.context)) if self.takes_context else self.function


@attrs.frozen(eq=False)
class AskResult:
    """The `state` after one or more asks, the `n` and the batch of each, and their duration."""

    state: State
    calls: list[tuple[int | None, Batch]]
    seconds: float

    @property
    def batch(self) -> Batch:
        return Batch.join([batch for _, batch in self.calls])


def ask_candidates(
    state: State,
    n: int | None,
    known_constraints: KnownConstraints | None = None,
    fill_deadline: float = math.inf,
) -> AskResult:
    """Ask repeatedly, until `n` candidates or the monotonic `fill_deadline` are reached.

    Filling ends at one population, since a larger batch would be generated without feedback.
    """
    start_time = time.monotonic()
    function = known_constraints.bind_context(state) if known_constraints else None
    state, batch = state.ask(n, known_constraints=function)
    calls = [(n, batch)]
    missing_count = 0 if n is None or n == 1 else min(n, state.population_size) - len(batch)
    # A further ask would time out a detector's check.
    while (
        missing_count > 0
        and len(batch)
        and not state.kernel.detection.is_active
        and time.monotonic() < fill_deadline
    ):
        next_state, batch = state.ask(missing_count, known_constraints=function)
        if not len(batch) or next_state.environment != state.environment:
            break
        calls.append((missing_count, batch))
        state, missing_count = next_state, missing_count - len(batch)
    return AskResult(state, calls, time.monotonic() - start_time)
