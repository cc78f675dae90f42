"""A pool is a batch of searches on one device, whose rows are refilled as they finish.

There is a kind of pool for each power of two of length. A search starts in the shortest that it is likely to fit, and
in the rare case that it outgrows it, starts again in the next. A pool has one of three sizes, which follows the demand.
"""

import functools
import heapq
import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxdocmt.data.batches import pad, padded_length
from jaxdocmt.decoding import programs
from jaxdocmt.decoding.constraints import Goal, TokenMasks
from jaxdocmt.decoding.decoder import Decoder
from jaxdocmt.decoding.search import Finished, beam_step
from jaxdocmt.engine.requests import Hypothesis, Method, PromptRequest, SearchRequest
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.runtime.sharding import platform
from jaxdocmt.runtime.workers import Worker

# One pool takes nearly all sentences. Shorter pools would lose more by draining than their smaller caches save.
SHORTEST_POOL, SHORTEST_SOURCE = 128, 32
SHORTEST_PROMPT_POOL = 256
MOST_HYPOTHESES, MOST_SLOTS, ENCODED_AT_ONCE = 128, 10_240, 256  # In a CPU's pool.
FEWEST_HYPOTHESES = 8  # For fewer, XLA on a CPU takes other kernels, which round differently.
LONGEST_OPENING = 2  # A prefix of up to so many tokens names a language, and is no context.
LONGEST_STEPPED = 32  # The kernels take a prefix of so many tokens step by step, for less than a further program costs.
MOST_STEPS = 16  # Between two looks at the queue.
ACCELERATOR_STEPS = 8  # It takes so many whatever ends meanwhile, since it stands idle during each look.
PATIENCE_SECONDS = 3.0  # A pool runs so long at too great a size before a smaller one is worth compiling.


class Waiting(NamedTuple):
    """A request in a queue. The most urgent come first, and of those the longest, so that no pool drains for one."""

    deadline: float
    minus_length: int
    number: int
    request: SearchRequest
    future: Future[list[Hypothesis]]


class Kind(NamedTuple):
    """What the searches of one pool have in common."""

    method: Method
    length: int
    alone: int | None = None  # After an error, each request of the pool is tried in a pool of its own.

    @classmethod
    def of(cls, request: SearchRequest) -> "Kind":
        if isinstance(request, PromptRequest):
            room = max(request.room, len(request.source) + request.likely_length)
            return cls(request.method, padded_length(room, SHORTEST_PROMPT_POOL))
        length = padded_length(len(request.prefix) + max(request.likely_length, len(request.limits)), SHORTEST_POOL)
        while len(request.source) > _source_room(length):
            length *= 2
        return cls(request.method, length)


class Pool:
    def __init__(self, kind: Kind, decoder: Decoder, masks: TokenMasks, worker: Worker, compiled: set[Any]) -> None:
        """`compiled` has the shapes that the engine's pools have had."""
        self.occupants: dict[int, Waiting] = {}  # By row.
        self._kind, self._decoder, self._worker, self._compiled = kind, decoder, worker, compiled
        self._masks = masks._replace(spelling=kind.method.spelling)
        self._shapes = shapes(kind, worker)
        self._shape, self._too_large, self._wasted_seconds = self._shapes[0], False, 0.0
        self._state: Any = None  # Its arrays are made when it first gets a search.

    @functools.cached_property
    def _model(self) -> programs.Model:
        return self._worker.params, jax.device_put(self._masks, self._worker.device)

    @property
    def load(self) -> int:
        """The rows that are taken."""
        return len(self.occupants)

    def resize(self, demand: float) -> None:
        """Takes the size that suits so many searches, its own included, and frees the rows of cancelled ones."""
        self.occupants = {row: x for row, x in self.occupants.items() if not x.future.cancelled()}
        small, medium, large = self._shapes
        # A pool that is refilled a few times is done sooner than one that is mostly draining.
        wanted = large if demand >= large.rows else medium if demand > 1.5 * small.rows else small
        if self._worker.by_kernels:  # Empty rows cost them little, so the large pool serves all once it is there.
            has_large = self._shape == large or (self._kind.method, large) in self._compiled
            wanted = large if has_large else wanted
        worth_it = (self._kind.method, wanted) in self._compiled or self._wasted_seconds > PATIENCE_SECONDS
        self._too_large = len(self.occupants) <= wanted.rows < self._shape.rows
        if not self.occupants and wanted != self._shape and (worth_it or not self._too_large or self._state is None):
            self._shape, self._state = wanted, None
        elif wanted.rows > self._shape.rows or (self._too_large and worth_it):
            rows_B = np.resize(np.array([*self.occupants], np.int32), wanted.rows)
            self._state = programs.with_rows(self._state, rows_B, len(self.occupants))
            self._shape, self.occupants = wanted, dict(enumerate(self.occupants.values()))

    def rows_lacking(self, queue: list[Waiting]) -> int:
        """Returns how many more rows must be free before the next group of the queue can start."""
        return min(self._group_shape(queue[0].request).rows, len(queue)) - (self._shape.rows - len(self.occupants))

    def take_group(self, queue: list[Waiting]) -> list[int]:
        """Gives free rows to the queue's first request and those after it that fit the same array. Returns the rows."""
        shape, sources, rows = self._group_shape(queue[0].request), set[tuple[int, ...]](), list[int]()
        prefills = self._prefills(queue[0].request)
        free = (row for row in range(self._shape.rows) if row not in self.occupants)
        while queue and len(rows) < shape.rows and len(queue[0].request.source) <= shape.source_length:
            if self._worker.by_kernels and self._prefills(queue[0].request) != prefills:  # It would round otherwise.
                break
            if queue[0].future.cancelled():
                heapq.heappop(queue)
                continue
            sources.add(tuple(queue[0].request.source))
            if len(sources) > shape.sources:  # Only focused requests can be more than their sources.
                break
            rows.append(next(free))
            self.occupants[rows[-1]] = heapq.heappop(queue)
        return rows

    def admit(self, rows: list[int]) -> None:
        """Encodes the sources of the rows that were just given out, and starts their searches."""
        requests = [self.occupants[row].request for row in rows]
        shape = self._group_shape(max(requests, key=lambda request: len(request.source)))
        group = inputs(requests, shape, self._shape.length)
        program = (self._decoder, self._shape, any(map(self._prefills, requests)))
        if self._state is None:
            like = programs.begin.eval_shape(
                self._decoder, self._shape._replace(rows=0), program[2], self._model, group
            )
            self._state = programs.empty_state(self._shape.rows, like, self._worker.device)
        rows_R = np.array(rows + [self._shape.rows] * (shape.rows - len(rows)), np.int32)
        self._state = programs.admit(*program, self._state, self._model, group, rows_R)

    def advance(self, wanted: int) -> Iterator[tuple[Waiting, list[Hypothesis] | None]]:
        """Steps until so many searches have ended, or for a while. Yields those, with None if one outgrew the pool."""
        method, start = self._kind.method, time.monotonic()
        occupied_B = np.isin(np.arange(self._shape.rows), [*self.occupants])
        until = programs.Until(occupied_B, min(wanted, len(self.occupants)), MOST_STEPS)
        if platform() != "cpu":
            until = programs.Until(occupied_B, len(self.occupants), ACCELERATOR_STEPS)
        state = programs.advance(self._decoder, method.strategy, self._state, self._model, float(method.setting), until)
        self._state = state
        done_B, outgrown_B, finished = jax.device_get((state.search.done_B, state.outgrown_B, state.search.finished))
        self._compiled.add((method, self._shape))
        self._wasted_seconds += min(time.monotonic() - start, 1) if self._too_large else 0
        for row in np.flatnonzero(done_B & occupied_B).tolist():
            waiting = self.occupants.pop(row)
            yield waiting, None if outgrown_B[row] else _hypotheses(finished, row, len(waiting.request.prefix))

    def _prefills(self, request: SearchRequest) -> bool:
        return len(request.prefix) > (LONGEST_STEPPED if self._worker.by_kernels else LONGEST_OPENING)

    def _group_shape(self, first: SearchRequest) -> "GroupShape":
        rows, multiplier = self._shape.rows, self._worker.batch_multiplier
        # Padding costs a small pool, and the kernels, less than further programs would.
        shortest = SHORTEST_SOURCE * (1 if rows > 8 * multiplier and not self._worker.by_kernels else 2)
        length = self._shape.source_length
        if self._shape.length == SHORTEST_POOL and not (self._worker.by_kernels and self._prefills(first)):
            length = min(length, padded_length(len(first.source), shortest))
        per_source = 1 if first.focus is None else min(rows, first.sentences)
        sources = max(1, min(multiplier * ENCODED_AT_ONCE // length, rows // 4 // per_source))
        return GroupShape(sources * per_source, sources, length)


class GroupShape(NamedTuple):
    """Of searches that are encoded together, in an array of `sources` by `source_length`."""

    rows: int
    sources: int
    source_length: int


def _source_room(length: int) -> int:
    """Sources are mostly shorter than their translations, and are padded to a power of two as well."""
    return max(SHORTEST_POOL, length // 2)


def cpu_bytes(model: ModelSettings) -> int:
    """Returns about what a CPU's largest pool takes, in float32: keys and values, and a few arrays of logits."""
    return 4 * (MOST_SLOTS * numbers_a_slot(model) + 4 * MOST_HYPOTHESES * model.target_vocabulary)


def numbers_a_slot(model: ModelSettings) -> int:
    return 2 * model.decoder_layers * math.prod(model.stored_heads)


def slots_for(kind: Kind) -> int:
    """A beam's hypotheses share all but their ends. A wide beam's share less, and samples nothing."""
    length, hypotheses = kind.length, kind.method.hypotheses
    if kind.method.strategy is not beam_step:
        return length * hypotheses
    return min(length * hypotheses, length + 16 * hypotheses + length * max(0, hypotheses - 4) // 8)


def shapes(kind: Kind, worker: Worker) -> list[programs.Shape]:
    """Returns the shapes of a small, a medium and a large pool."""
    length, hypotheses = kind.length, kind.method.hypotheses
    slots, room = slots_for(kind), _source_room(length)
    most = worker.batch_multiplier * min(MOST_HYPOTHESES // hypotheses, MOST_SLOTS // (slots + room))
    most, divisors = max(1, most), (8, 3, 1)
    if worker.by_kernels:  # They are as fast with half the rows, need no medium pool, and do not read spare slots.
        most, divisors, slots = max(1, most // 2), (8, 1, 1), min(length * hypotheses, slots + 16 * hypotheses)
    fewest = min(most, math.ceil(FEWEST_HYPOTHESES / hypotheses))
    return [programs.Shape(max(fewest, math.ceil(most / x)), hypotheses, length, slots, room) for x in divisors]


def goal_of(requests: Sequence[SearchRequest], length: int) -> Goal:
    rows = len(requests)
    prefix_BL, in_prefix_BL = pad([x.prefix for x in requests], rows, length)
    limits_BL, has_limit_BL = pad([x.limits for x in requests], rows, length)
    goal: dict[str, Any] = {
        "prefix_BL": prefix_BL,
        "prefix_length_B": in_prefix_BL.sum(axis=1, dtype=np.int32),
        "sentences_B": has_limit_BL.sum(axis=1, dtype=np.int32),
        "limits_BL": limits_BL,
        "terminator_B": np.array([x.terminator for x in requests], np.int32),
        "begun_B": np.array([x.begun for x in requests], bool),
        "seed_B": np.array([x.seed for x in requests], np.uint32),
    }
    if spelling := requests[0].method.spelling:
        goal["banned_BN"] = np.stack([spelling.hashes(x.banned) for x in requests])
    if cost := requests[0].method.repeat_cost:
        goal["repeat_cost_B"] = np.full(rows, cost, np.float32)
        goal["free_repeats_BL"], _ = pad([x.free_repeats for x in requests], rows, length)
    return Goal(**goal)


def inputs(requests: list[SearchRequest], shape: GroupShape, length: int) -> programs.Inputs:
    requests = requests + requests[:1] * (shape.rows - len(requests))
    sources, focus_2R = [tuple(x.source) for x in requests], None
    if requests[0].focus is not None:
        rows = {source: row for row, source in enumerate(dict.fromkeys(sources))}
        sources, focus_2R = list(rows), np.array([[*map(rows.get, sources)], [x.focus for x in requests]], np.int32)
    return programs.Inputs(*pad(sources, shape.sources, shape.source_length), goal_of(requests, length), focus_2R)


def _hypotheses(finished: Finished, row: int, prefix_length: int) -> list[Hypothesis]:
    return [
        Hypothesis(tokens[prefix_length:length].tolist(), float(score))
        for tokens, length, score, rank in zip(*(x[row] for x in finished), strict=True)
        if rank > -np.inf
    ]
