"""Runs translations in threads, whose searches share the engine's batches, and drops those that nobody waits for."""

import asyncio
import dataclasses
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request

from jaxdocmt.engine.coroutines import until
from jaxdocmt.serving.refusals import Refusal

MOST_REQUESTS = 128  # That are translated at once. Each has a thread, so none waits behind a long one.
# DeepL's client hangs up after 10 seconds, and soon asks again. Work that has run so long waits for that repeat.
LONG_SECONDS, GRACE_SECONDS = 8.0, 8.0

Result = TypeVar("Result")


@dataclasses.dataclass(eq=False)
class _Task:
    result: asyncio.Future[Any]
    abandoned: Future[None]
    started: float
    waiters: int = 0
    expiry: asyncio.TimerHandle | None = None


class Work:
    """Only the event loop's thread calls it."""

    def __init__(self) -> None:
        self._threads, self._tasks = ThreadPoolExecutor(MOST_REQUESTS, "request"), dict[Hashable, _Task]()
        self.running = 0

    def __contains__(self, key: Hashable) -> bool:
        return key in self._tasks

    def __len__(self) -> int:
        return len(self._tasks)

    async def run(self, request: Request, key: Hashable, function: Callable[[], Result]) -> Result:
        """Returns the function's result. Requests with the same key must ask for the same, and share the work."""
        task = self._tasks.get(key) or self._tasks.setdefault(key, self._start(function))
        task.waiters += 1
        if task.expiry:
            task.expiry.cancel()
        try:
            result: Result = await unless_gone(request, task.result)
            return result
        finally:
            task.waiters -= 1
            may_return = not task.result.done() and time.monotonic() - task.started > LONG_SECONDS
            if may_return and not task.waiters:
                task.expiry = asyncio.get_running_loop().call_later(GRACE_SECONDS, self._drop, key)
            elif not task.waiters:
                self._drop(key)

    def close(self) -> None:
        for key in [*self._tasks]:
            self._drop(key)

    def _start(self, function: Callable[[], Any]) -> _Task:
        if self.running >= MOST_REQUESTS:
            raise Refusal(429, "Too many requests are in hand. Try again in a moment.")

        def finished(result: asyncio.Future[Any]) -> None:
            self.running -= 1
            result.exception()  # Or asyncio would log one that nobody took, with the user's text.

        abandoned = Future[None]()
        result = asyncio.get_running_loop().run_in_executor(self._threads, until, abandoned, function)
        self.running += 1
        result.add_done_callback(finished)
        return _Task(result, abandoned, time.monotonic())

    def _drop(self, key: Hashable) -> None:
        if task := self._tasks.pop(key, None):
            task.abandoned.set_result(None)


async def unless_gone(request: Request, result: asyncio.Future[Result]) -> Result:
    """Waits for a result, or raises `ClientDisconnect` when the client hangs up. The body must have been read."""

    async def hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    gone = asyncio.ensure_future(hang_up())
    try:
        either: set[asyncio.Future[Any]] = {result, gone}
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    finally:
        gone.cancel()
    if not result.done():
        raise ClientDisconnect
    return result.result()
