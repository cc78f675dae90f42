"""Runs many coroutines that wait for engines, in the caller's own thread.

Code that handles one sentence can then `await ask(engine, request)`, and its requests are still batched: the loop runs
every coroutine until it waits, and only then submits all that they asked. asyncio has no such moment, and cannot be
started inside a notebook's own loop.
"""

import contextvars
import dataclasses
import queue
import time
import types
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Coroutine, Generator, Iterable
from concurrent.futures import Future
from typing import Any, Generic, NamedTuple, Self, TypeVar

from jaxdocmt.engine.engine import Engine
from jaxdocmt.engine.requests import Request, SearchRequest

Result = TypeVar("Result")
Work = Coroutine[Any, Any, Result]

_abandonment = contextvars.ContextVar[Future[None] | None]("abandonment", default=None)


class Abandoned(Exception):
    """Nobody waits for this work any more."""


@dataclasses.dataclass(eq=False)
class Task(Generic[Result]):
    """A coroutine that has been started. Another can await it."""

    coroutine: Work[Result]
    deadline: float
    results: list[Result] = dataclasses.field(default_factory=list)  # It has one, once it is done.
    waiters: list["Task[Any]"] = dataclasses.field(default_factory=list)

    def __await__(self) -> Generator[Any, None, Result]:
        if not self.results:
            yield self
        return self.results[0]


class _Question(NamedTuple):
    engine: Engine
    request: Request


class _Submission(NamedTuple):
    """What the requests that are submitted together have in common."""

    engine: Engine
    deadline: float
    scoring: bool


@types.coroutine
def _suspend(reason: _Question | list[Work[Any]]) -> Generator[Any, Any, Any]:
    return (yield reason)


async def ask(engine: Engine, request: Request) -> Any:
    """Returns the engine's answer to a request."""
    return await _suspend(_Question(engine, request))


async def gather(coroutines: Iterable[Work[Result]]) -> list[Result]:
    """Runs coroutines side by side, and returns their results in order."""
    own = [*coroutines]
    return [await each for each in (await _suspend(own) if len(own) > 1 else own)]


def run(coroutine: Work[Result]) -> Result:
    """Runs one coroutine to its end."""
    with Loop() as loop:
        task = loop.start(coroutine, time.monotonic())
        while loop.advance():
            loop.wait()
    return task.results[0]


def until(abandoned: Future[None], function: Callable[[], Result]) -> Result:
    """Calls a function whose loops cancel their requests and raise `Abandoned` once another thread sets the future."""
    if abandoned.done():
        raise Abandoned
    context = contextvars.copy_context()
    context.run(_abandonment.set, abandoned)
    return context.run(function)


class Loop:
    """When it is left, after an error or Ctrl-C too, it cancels the requests that are still open."""

    def __init__(self) -> None:
        self._tasks, self._ready = set[Task[Any]](), deque[tuple[Task[Any], Any]]()
        self._unsent = defaultdict[_Submission, list[tuple[Task[Any], Request]]](list)
        self._sent, self._sent_by_deadline = dict[Future[Any], list[Task[Any]]](), Counter[float]()
        self._answered = queue.SimpleQueue[Future[Any]]()

    def __enter__(self) -> Self:
        if abandoned := _abandonment.get():
            abandoned.add_done_callback(self._answered.put)
        return self

    def __exit__(self, *_: object) -> None:
        for future in self._sent:
            future.cancel()
        for task in self._tasks:
            task.coroutine.close()

    def start(self, coroutine: Work[Result], deadline: float) -> Task[Result]:
        """The coroutines that it starts have the same deadline."""
        self._tasks.add(task := Task(coroutine, deadline))
        self._ready.append((task, None))
        return task

    def advance(self) -> int:
        """Runs each coroutine until it waits, and submits their requests. Returns how many requests are open."""
        while self._ready:
            self._resume(*self._ready.popleft())
        # Scoring packs best in large batches, so it waits until all else of its deadline has been answered.
        for key in sorted(self._unsent, key=lambda key: key.scoring):
            engine, deadline, scoring = key
            if not scoring or not self._sent_by_deadline[deadline]:
                asked: dict[object, tuple[Request, list[Task[Any]]]] = {}
                for task, request in self._unsent.pop(key):  # A sentence that is repeated is searched once.
                    asked.setdefault(request.key if isinstance(request, SearchRequest) else task, (request, []))[
                        1
                    ].append(task)
                requests, askers = zip(*asked.values(), strict=True)
                self._sent_by_deadline[deadline] += len(requests)
                self._sent.update(zip(futures := engine.submit(requests, deadline), askers, strict=True))
                for future in futures:
                    future.add_done_callback(self._answered.put)
        return len(self._sent)

    def wait(self) -> None:
        """Waits for an answer, and takes any others that have come. An engine's error is raised here."""
        futures = [self._answered.get()]
        futures += [self._answered.get() for _ in range(self._answered.qsize())]
        for future in futures:
            if future not in self._sent:
                raise Abandoned
            tasks = self._sent.pop(future)
            self._sent_by_deadline[tasks[0].deadline] -= 1
            self._ready.extend((task, future.result()) for task in tasks)
        self._sent_by_deadline = +self._sent_by_deadline  # Without the zeros, which a pipe would add for ever.

    def _resume(self, task: Task[Any], value: Any) -> None:
        try:
            reason = task.coroutine.send(value)
        except StopIteration as stop:
            task.results.append(stop.value)
            self._tasks.remove(task)
            self._ready.extend((waiter, None) for waiter in task.waiters)
            return
        if isinstance(reason, Task):
            reason.waiters.append(task)
        elif isinstance(reason, _Question):
            scoring = not isinstance(reason.request, SearchRequest)
            self._unsent[_Submission(reason.engine, task.deadline, scoring)].append((task, reason.request))
        else:
            self._ready.append((task, [self.start(coroutine, task.deadline) for coroutine in reason]))
