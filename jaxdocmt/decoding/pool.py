"""Runs many searches in a few fixed shapes.

A pool is a batch whose rows are refilled as they finish, so no row waits for the slowest. There is one for each
power of two of length. A task starts in the smallest that it is likely to fit, and in the rare case that it outgrows
it, starts again in the next. Its result is the same in any of them.
"""

import dataclasses
import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxdocmt.data.batches import pad, padded_length
from jaxdocmt.decoding import programs
from jaxdocmt.decoding.constraints import Goal, TokenMasks
from jaxdocmt.decoding.decoder import Decoder
from jaxdocmt.decoding.search import Finished, Strategy, beam_step
from jaxdocmt.decoding.workers import Queue, Worker, share
from jaxdocmt.text.documents import batched

# One pool takes nearly all sentences. Shorter pools would lose more by draining than their smaller caches save.
SHORTEST_POOL, SHORTEST_SOURCE = 128, 32
MOST_HYPOTHESES, MOST_SLOTS, ENCODED_AT_ONCE = 128, 10_240, 256  # In a CPU's pool.
LONGEST_OPENING = 2  # A prefix of up to so many tokens names a language, and is no context.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Task:
    source: Sequence[int]
    limits: Sequence[int]  # The most tokens in each sentence to write.
    terminator: int
    prefix: Sequence[int] = ()
    likely_length: int = 0  # Of the output past the prefix. It affects only the time taken.
    seed: int = 0
    focus: int | None = None  # The one source sentence to translate. Neighbouring tasks encode a common source once.


class Hypothesis(NamedTuple):
    tokens: list[int]  # Past the prefix, with the closer.
    score: float


class Method(NamedTuple):
    strategy: Strategy
    hypotheses: int
    setting: float  # The length penalty or the temperature. Another value needs no new program.


class _Group(NamedTuple):
    """Tasks that are encoded together, in an array of `sources` by `source_length`."""

    indices: list[int]
    rows: int
    sources: int
    source_length: int


def run_searches(
    decoder: Decoder, workers: list[Worker], alphabet: TokenMasks, tasks: Sequence[Task], method: Method
) -> list[list[Hypothesis]]:
    """Returns each task's hypotheses, best first."""
    results: list[list[Hypothesis]] = [[] for _ in tasks]
    waiting = defaultdict(list)
    for index, task in enumerate(tasks):
        waiting[_pool_length(task)].append(index)

    def work(shape: programs.Shape, worker: Worker, queue: Queue[_Group]) -> None:
        model = (worker.params, jax.device_put(alphabet, worker.device))
        pool, occupants, upcoming = None, dict[int, int](), queue.take(1)
        while upcoming or occupants:
            if upcoming and len(upcoming[0].indices) <= shape.rows - len(occupants):
                (group,) = upcoming
                inputs = _inputs([tasks[index] for index in group.indices], group, shape.length)
                pool = pool or programs.empty_pool(decoder, shape, model, inputs, worker.device)
                free = [row for row in range(shape.rows) if row not in occupants][: len(group.indices)]
                occupants.update(zip(free, group.indices, strict=True))
                places = np.array(free + [shape.rows] * (group.rows - len(free)), np.int32)
                pool, upcoming = programs.admit(decoder, shape, pool, model, inputs, places), queue.take(1)
                continue
            until_done = len(upcoming[0].indices) if upcoming else shape.rows
            pool = programs.advance(decoder, method.strategy, pool, model, float(method.setting), until_done)
            done_B, outgrown_B, finished = jax.device_get((pool.search.done_B, pool.outgrown_B, pool.search.finished))
            for row in [row for row in occupants if done_B[row]]:
                index = occupants.pop(row)
                if outgrown_B[row]:
                    waiting[2 * shape.length].append(index)
                else:
                    results[index] = _read(finished, row, len(tasks[index].prefix))

    while waiting:
        jobs = []
        for length in sorted(waiting, reverse=True):  # While one worker has a long straggler, the others go on.
            chosen = {index: tasks[index] for index in waiting.pop(length)}
            shape = _shape(length, method, [*chosen.values()], workers[0].batch_multiplier)
            jobs.append((functools.partial(work, shape), Queue(_groups(chosen, shape, workers[0].batch_multiplier))))
        share(workers, jobs)
    return results


def _pool_length(task: Task) -> int:
    length = padded_length(len(task.prefix) + max(task.likely_length, len(task.limits)), SHORTEST_POOL)
    while len(task.source) > _source_room(length):
        length *= 2
    return length


def _source_room(length: int) -> int:
    """Sources are mostly shorter than their translations, and are padded to a power of two as well."""
    return max(SHORTEST_POOL, length // 2)


def _shape(length: int, method: Method, tasks: Sequence[Task], batch_multiplier: int) -> programs.Shape:
    slots = length * method.hypotheses
    if method.strategy is beam_step:  # A beam's hypotheses share all but their ends; a wide beam's share less.
        slots = min(slots, length + 16 * method.hypotheses + length * max(0, method.hypotheses - 4) // 8)
    rows = max(
        1, batch_multiplier * min(MOST_HYPOTHESES // method.hypotheses, MOST_SLOTS // (slots + _source_room(length)))
    )
    if len(tasks) < 2 * rows:  # A small pool is done sooner than one that is mostly draining.
        rows = math.ceil(rows / (8 if len(tasks) <= rows / 4 else 3))
    skips = any(len(task.prefix) > LONGEST_OPENING for task in tasks)
    return programs.Shape(rows, method.hypotheses, length, slots, _source_room(length), skips)


def _groups(tasks: dict[int, Task], shape: programs.Shape, batch_multiplier: int) -> Iterator[_Group]:
    """The longest sources first, so that the pool does not drain waiting for one of them."""
    # Padding costs a small pool less than further programs would.
    shortest = (
        SHORTEST_SOURCE if shape.length == SHORTEST_POOL and shape.rows > 8 * batch_multiplier else shape.source_length
    )
    ordered = sorted(tasks, key=lambda index: (-len(tasks[index].source), index))
    per_source = min(shape.rows, padded_length(1 + max(task.focus or 0 for task in tasks.values()), 1))
    for length, alike in itertools.groupby(ordered, lambda index: padded_length(len(tasks[index].source), shortest)):
        sources = max(1, min(batch_multiplier * ENCODED_AT_ONCE // length, shape.rows // 4 // per_source))
        runs = (run for _, run in itertools.groupby(alike, lambda index: tasks[index].source))
        for some in batched((part for run in runs for part in batched(run, per_source)), sources):
            yield _Group(list(itertools.chain(*some)), sources * per_source, sources, length)


def _inputs(tasks: list[Task], group: _Group, length: int) -> programs.Inputs:
    tasks = tasks + tasks[:1] * (group.rows - len(tasks))
    prefix_BL, in_prefix_BL = pad([task.prefix for task in tasks], group.rows, length)
    limits_BL, has_limit_BL = pad([task.limits for task in tasks], group.rows, length)
    goal: dict[str, Any] = {
        "prefix_BL": prefix_BL,
        "prefix_length_B": in_prefix_BL.sum(axis=1, dtype=np.int32),
        "sentences_B": has_limit_BL.sum(axis=1, dtype=np.int32),
        "limits_BL": limits_BL,
        "terminator_B": np.array([task.terminator for task in tasks], np.int32),
        "seed_B": np.array([task.seed for task in tasks], np.uint32),
    }
    sources, focus_2R = [tuple(task.source) for task in tasks], None
    if tasks[0].focus is not None:
        rows = {source: row for row, source in enumerate(dict.fromkeys(sources))}
        sources, focus_2R = list(rows), np.array([[*map(rows.get, sources)], [task.focus for task in tasks]], np.int32)
    return programs.Inputs(*pad(sources, group.sources, group.source_length), Goal(**goal), focus_2R)


def _read(finished: Finished, row: int, prefix_length: int) -> list[Hypothesis]:
    return [
        Hypothesis(tokens[prefix_length:length].tolist(), float(score))
        for tokens, length, score, rank in zip(*(x[row] for x in finished), strict=True)
        if rank > -np.inf
    ]
