"""Run the coroutines of an ``async def`` simulator from worker threads."""

from collections.abc import Coroutine
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


class CoroutineRunner:
    """Runs each coroutine on `event_loop` if that is running, and otherwise on a new loop."""

    def __init__(self) -> None:
        self.event_loop: AbstractEventLoop | None = None
        self._futures: dict[int, Future[Any]] = {}
        self._cancelled_ids: set[int] = set()

    def run_coroutine(self, coroutine: Coroutine[Any, Any, Any], call_id: int) -> Any:
        import asyncio

        event_loop = self.event_loop
        if event_loop is None or not event_loop.is_running():
            return asyncio.run(coroutine)
        future = self._futures[call_id] = asyncio.run_coroutine_threadsafe(coroutine, event_loop)
        if call_id in self._cancelled_ids:
            future.cancel()
        try:
            return future.result()
        finally:
            self._futures.pop(call_id, None)

    def cancel_call(self, call_id: int) -> None:
        if future := self._futures.get(call_id):
            future.cancel()

    def cancel_calls(self, call_ids: list[int]) -> None:
        """Also cancel those of the calls that are submitted, but have not started yet."""
        self._cancelled_ids = set(call_ids)
        for call_id in call_ids:
            self.cancel_call(call_id)
