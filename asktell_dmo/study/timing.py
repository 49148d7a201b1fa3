"""Measure the CPU time of a run and of its change response."""

import time
from typing import get_protocol_members

import attrs
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import (
    NeedsHistory,
    NeedsPopulations,
    SupportsPrepare,
    SupportsReport,
)
from asktell_dmo.kernel.model_interface import OptionalResponse
from asktell_dmo.values.history import History, Probe, Proposal, Response

_RESPONSE_HOOKS = (
    SupportsPrepare,
    SupportsReport,
    NeedsPopulations,
    NeedsHistory,
    OptionalResponse,
)


@attrs.define
class CpuTimer:
    """Accumulates the CPU time of `with` blocks, per thread, as workers may run in one process."""

    seconds: float = 0.0
    _start_time: float = 0.0

    def __enter__(self) -> None:
        self._start_time = time.thread_time()

    def __exit__(self, *exception: object) -> None:
        self.seconds += time.thread_time() - self._start_time


class TimedResponse:
    """Wraps a response, with its optional hooks, and times its calls."""

    def __init__(self, response: Response) -> None:
        self._response, self.timer = response, CpuTimer()
        self.__name__ = getattr(response, "__name__", type(response).__name__)
        # Runtime protocol checks bypass __getattr__, so the hooks must be real attributes.
        for hook in _RESPONSE_HOOKS:
            if isinstance(response, hook):
                for name in get_protocol_members(hook):
                    setattr(self, name, getattr(response, name))

    def __call__(self, history: History, rng: Generator) -> Proposal | Probe:
        with self.timer:
            return self._response(history, rng)
