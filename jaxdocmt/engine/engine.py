"""A model on its devices. Callers on any thread submit requests and get futures.

Each worker thread drives one device. It takes turns at its pools of searches, which it refills from queues that all
workers share, and at the batches of scoring. It ends, and frees its pools, when it has been idle for a while.
"""

import atexit
import contextlib
import dataclasses
import functools
import heapq
import itertools
import operator
import os
import sys
import threading
import time
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from typing import Any

import numpy as np

from jaxdocmt.decoding.constraints import TokenMasks
from jaxdocmt.decoding.contrast import Contrasted
from jaxdocmt.decoding.decoder import Decoder, Ensemble
from jaxdocmt.decoding.document_beam import path_jobs
from jaxdocmt.decoding.scoring import attention_jobs, score_jobs
from jaxdocmt.engine.pool import Kind, Pool, Waiting, cpu_bytes
from jaxdocmt.engine.prompt_pool import PromptPool, Reservations
from jaxdocmt.engine.requests import AttentionRequest, PathRequest, Request, ScoreRequest, SearchRequest
from jaxdocmt.models.inference import TransformerDecoder
from jaxdocmt.models.weights import Params
from jaxdocmt.runtime.workers import Job, Worker, device_groups, make_workers, place_weight

IDLE_SECONDS = 30.0
RESERVED_SECONDS = 0.005  # The pause of a worker that finds only requests which are for another worker's rows.
MOST_POOLS = 3  # That a worker runs by turns, besides one for the most urgent request.

_engines: weakref.WeakSet["Engine"] = weakref.WeakSet()


@dataclasses.dataclass
class _Batch:
    """Requests that were packed into the same jobs. Each answer is read from what the jobs found together."""

    answers: list[tuple[Future[Any], Callable[[dict[Any, Any]], Any]]]
    jobs_left: int
    found: dict[Any, Any] = dataclasses.field(default_factory=dict)


class Engine:
    def __init__(self, member: TransformerDecoder, members: Sequence[Params], masks: TokenMasks, eos: int) -> None:
        """`members` has the weights of each model of an ensemble, and `eos` ends a source."""
        self._member, self._masks, self._eos = member, masks, eos
        devices = device_groups(sum(map(member.bytes_of, members)))
        weights = [member.cast(own, functools.partial(place_weight, devices[0])) for own in members]
        self._workers = make_workers(weights, devices, len(members) * cpu_bytes(member.settings))
        self._reservations = Reservations()
        self._compiled, self._numbers = set[Any](), itertools.count()
        self._changed = threading.Condition()  # It guards all that follows.
        self._queues: dict[Kind, list[Waiting]] = {}
        self._pools: list[dict[Kind, Pool]] = [{} for _ in self._workers]
        self._jobs = deque[tuple[Job, _Batch]]()
        self._threads: dict[int, threading.Thread] = {}
        self._closed = False
        _engines.add(self)

    def submit(self, requests: Sequence[Request], deadline: float | None = None) -> list[Future[Any]]:
        """Returns a future for each request's answer. Searches with an earlier deadline start first.

        Searches join those that are running, and cancelling one frees its row. Other requests are batched with those
        of the same call. An error in a search fails only that request.
        """
        futures, batches = [Future[Any]() for _ in requests], defaultdict(list)
        deadline = time.monotonic() if deadline is None else deadline
        searches = []
        for request, future in zip(requests, futures, strict=True):
            if isinstance(request, SearchRequest):
                searches.append(Waiting(deadline, -len(request.source), next(self._numbers), request, future))
            else:
                batches[type(request), request[1:]].append((request, future))
        planned = [self._plan(alike) for alike in batches.values()]
        with self._changed:
            if self._closed:
                raise RuntimeError("The engine is closed, since the process is ending.")
            for waiting in searches:
                self._enqueue(Kind.of(waiting.request), waiting)
            self._jobs.extend((job, batch) for jobs, batch in planned for job in jobs)
            for number in set(range(len(self._workers))) - self._threads.keys():
                self._threads[number] = threading.Thread(target=self._work, args=(number,), daemon=True)
                self._threads[number].start()
            self._changed.notify_all()
        return futures

    def close(self) -> list[threading.Thread]:
        """Tells the workers to stop after their turns, and returns their threads."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            return [*self._threads.values()]

    def _plan(self, alike: list[tuple[Any, Future[Any]]]) -> tuple[list[Job], _Batch]:
        first, worker = alike[0][0], self._workers[0]
        readers: list[Callable[[dict[Any, Any]], Any]]
        if isinstance(first, ScoreRequest | AttentionRequest):
            pairs = [pair for request, _ in alike for pair in request.pairs]
            if isinstance(first, ScoreRequest):
                jobs = score_jobs(Ensemble(self._member), pairs, worker, first.shortest_row)
            else:
                shares_MLH = np.array(first.shares_MLH, np.float32)
                jobs = attention_jobs(self._member, shares_MLH, pairs, worker, first.shortest_row)
            readers = [functools.partial(_each, request.pairs) for request, _ in alike]
        else:
            assert isinstance(first, PathRequest)
            documents = [request.document for request, _ in alike]
            jobs = path_jobs(self._member, documents, worker.batch_multiplier, first.beam_size, first.keep)
            readers = [*map(operator.itemgetter, range(len(alike)))]
        jobs = jobs or [lambda _: {}]
        return jobs, _Batch([(future, read) for (_, future), read in zip(alike, readers, strict=True)], len(jobs))

    def _enqueue(self, kind: Kind, waiting: Waiting) -> None:
        heapq.heappush(self._queues.setdefault(kind, []), waiting)

    def _work(self, number: int) -> None:
        worker, pools = self._workers[number], self._pools[number]

        def has_work() -> bool:
            return bool(self._closed or self._jobs or self._queues or any(x.occupants for x in pools.values()))

        while True:
            with self._changed:
                if not self._changed.wait_for(has_work, IDLE_SECONDS) or self._closed:
                    del self._threads[number]
                    pools.clear()
                    return
                job = self._jobs.popleft() if self._jobs else None
                running = [kind for kind, pool in pools.items() if pool.load]
                urgent = sorted(self._queues, key=lambda kind: self._queues[kind][0][:3])
                kinds = [*dict.fromkeys(running + urgent[: max(1, MOST_POOLS - len(running))])]
                if set(kinds) - pools.keys():  # An empty pool is kept only until its memory is needed.
                    kept = {kind: pools.get(kind) or self._pool(kind, worker) for kind in kinds}
                    pools.clear()
                    pools |= kept
            if job:
                self._run(worker, *job)
            for kind in kinds:
                try:
                    self._turn(kind, pools[kind])
                except Exception as error:
                    self._isolate(kind, pools, error)
            with self._changed:
                if self._reservations and not (job or any(x.occupants for x in pools.values())):
                    self._changed.wait(RESERVED_SECONDS)

    def _pool(self, kind: Kind, worker: Worker) -> Pool:
        decoder: Decoder = Ensemble(self._member)
        if self._member.settings.prompted:
            return PromptPool(kind, Ensemble(self._member), self._masks, worker, self._reservations)
        if kind.method.source_contrast:
            decoder = Contrasted(decoder, self._eos, kind.method.source_contrast)
        return Pool(kind, decoder, self._masks, worker, self._compiled)

    def _turn(self, kind: Kind, pool: Pool) -> None:
        """Fills a pool's free rows, steps it, and answers the requests that have ended."""
        with self._changed:
            running = sum(of_one[kind].load for of_one in self._pools if kind in of_one)
            demand = (running + len(self._queues.get(kind, ()))) / len(self._workers)
        pool.resize(demand)
        while rows := self._take_group(kind, pool):
            pool.admit(rows)
        with self._changed:  # It stops when the next group has room or, with none waiting, at each answer.
            wanted = max(1, pool.rows_lacking(self._queues[kind])) if kind in self._queues else 1
        for waiting, hypotheses in pool.advance(wanted) if pool.occupants else ():
            if hypotheses is None:
                with self._changed:
                    self._enqueue(kind._replace(length=2 * kind.length), waiting)
            else:
                _settle(waiting.future.set_result, hypotheses)

    def _take_group(self, kind: Kind, pool: Pool) -> list[int]:
        with self._changed:
            queue = self._queues.get(kind)
            rows = pool.take_group(queue) if queue and pool.rows_lacking(queue) <= 0 else []
            if queue == []:
                del self._queues[kind]
            return rows

    def _isolate(self, kind: Kind, pools: dict[Kind, Pool], error: Exception) -> None:
        """Tries each request of a failed pool alone, so that only the one at fault gets the error."""
        with self._changed:
            suspects = [*pools.pop(kind).occupants.values()] or self._queues.pop(kind, [])
            for waiting in suspects:
                if kind.alone is None:
                    self._enqueue(kind._replace(alone=waiting.number), waiting)
                else:
                    _settle(waiting.future.set_exception, error)

    def _run(self, worker: Worker, job: Job, batch: _Batch) -> None:
        if all(future.done() for future, _ in batch.answers):
            return
        try:
            found = job(worker)
        except Exception as error:
            for future, _ in batch.answers:
                _settle(future.set_exception, error)
            return
        with self._changed:
            batch.found |= found
            batch.jobs_left -= 1
            complete = not batch.jobs_left
        for future, read in batch.answers if complete else ():
            _settle(future.set_result, read(batch.found))


def _each(keys: Sequence[Any], found: dict[Any, Any]) -> list[Any]:
    return [found[key] for key in keys]


def _settle(setter: Callable[[Any], None], value: Any) -> None:
    with contextlib.suppress(InvalidStateError):  # Its caller has cancelled it.
        setter(value)


@atexit.register
def _close_engines() -> None:
    """A thread that is still inside XLA would crash the exiting process."""
    threads = [thread for engine in [*_engines] for thread in engine.close()]
    interrupted, patience = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt), time.monotonic() + 1
    for thread in threads:
        thread.join(max(0, patience - time.monotonic()) if interrupted else None)
    if any(thread.is_alive() for thread in threads):  # Compiling cannot be stopped, and Ctrl-C should not wait for it.
        sys.stdout.flush()
        os._exit(130)
