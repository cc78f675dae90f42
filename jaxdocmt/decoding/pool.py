"""Runs many searches in a few fixed shapes.

A pool is a batch whose rows are refilled as they finish, so no row waits for the slowest. There is one
shape for each power of two of length. A task starts in the smallest that it is likely to fit, and in the rare
case that it outgrows it, starts again in the next. Its result is the same in any of them.
"""

import dataclasses
import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdocmt.data.batches import pad, padded_length
from jaxdocmt.decoding import search as searching
from jaxdocmt.decoding.decoder import Decoder
from jaxdocmt.decoding.rules import Alphabet, Goal
from jaxdocmt.decoding.search import Search, Strategy
from jaxdocmt.decoding.workers import Queue, Worker, share

SHORTEST = 32
MOST_HYPOTHESES, MOST_SLOTS = 128, 8192  # In a CPU's pool.
FEW_TASKS = 3  # So few run one by one, sooner than in a pool that is mostly empty.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Task:
    source: Sequence[int]
    limits: Sequence[int]  # The most tokens in each sentence to write.
    closer: int
    prefix: Sequence[int] = ()
    likely_length: int = 0  # Of the output past the prefix. It affects only the time taken.
    seed: int = 0


class Hypothesis(NamedTuple):
    tokens: list[int]  # Past the prefix, with the closer.
    score: float


class Method(NamedTuple):
    strategy: Strategy
    hypotheses: int
    setting: float  # The length penalty or the temperature. Another value needs no new program.


class _Pool(NamedTuple):
    search: Search
    cache: Any


def run_searches(
    decoder: Decoder, workers: list[Worker], alphabet: Alphabet, tasks: Sequence[Task], method: Method
) -> list[list[Hypothesis]]:
    """Returns each task's hypotheses, best first."""
    results: list[list[Hypothesis]] = [[] for _ in tasks]
    waiting = defaultdict(list)
    for index, task in enumerate(tasks):
        needed = max(len(task.source), len(task.prefix) + max(task.likely_length, len(task.limits)))
        waiting[padded_length(needed, SHORTEST)].append(index)

    def work(length: int, worker: Worker, queue: Queue[int]) -> None:
        rows = max(1, worker.appetite * min(MOST_HYPOTHESES, MOST_SLOTS // length) // method.hypotheses)
        rows = 1 if len(tasks) <= FEW_TASKS else rows
        refill = math.ceil(rows / 4)
        model = (worker.params, jax.device_put(alphabet, worker.device))
        pool, occupants = None, dict[int, int]()
        while True:
            while rows - len(occupants) >= refill and (taken := queue.take(refill)):
                inputs = _inputs([tasks[index] for index in taken], refill, length)
                pool = pool or _empty_pool(decoder, method.hypotheses, model, inputs, rows, worker.device)
                free = [row for row in range(rows) if row not in occupants][: len(taken)]
                occupants.update(zip(free, taken, strict=True))
                places = np.array(free + [rows] * (refill - len(free)), np.int32)
                pool = _admit(decoder, method.hypotheses, pool, model, inputs, places)
            if pool is None or not occupants:
                return
            pool = _advance(decoder, method.strategy, pool, model, float(method.setting), refill if queue else rows)
            done_B, step_B, finished = jax.device_get((pool.search.done_B, pool.search.step_B, pool.search.finished))
            for row in [row for row in occupants if done_B[row]]:
                index = occupants.pop(row)
                if step_B[row] > length:
                    waiting[2 * length].append(index)
                else:
                    results[index] = _read(finished, row, len(tasks[index].prefix))

    while waiting:
        length = min(waiting)
        # The longest first, so that the pool does not drain waiting for one of them.
        indices = sorted(waiting.pop(length), key=lambda index: -len(tasks[index].source))
        share(workers, indices, functools.partial(work, length))
    return results


def _inputs(tasks: list[Task], rows: int, length: int) -> tuple[np.ndarray, np.ndarray, Goal]:
    tasks = tasks + tasks[:1] * (rows - len(tasks))
    prefix_BL, in_prefix_BL = pad([task.prefix for task in tasks], rows, length)
    limits_BL, has_limit_BL = pad([task.limits for task in tasks], rows, length)
    goal: Any = (
        prefix_BL,
        in_prefix_BL.sum(axis=1, dtype=np.int32),
        has_limit_BL.sum(axis=1, dtype=np.int32),
        limits_BL,
        np.array([task.closer for task in tasks], np.int32),
        np.array([task.seed for task in tasks], np.uint32),
    )
    return *pad([task.source for task in tasks], rows, length), Goal(*goal)


def _read(finished: searching.Finished, row: int, prefix_length: int) -> list[Hypothesis]:
    return [
        Hypothesis(tokens[prefix_length:length].tolist(), float(score))
        for tokens, length, score, rank in zip(*(x[row] for x in finished), strict=True)
        if rank > -np.inf
    ]


@functools.partial(jax.jit, static_argnums=(0, 1))
def _begin(decoder: Decoder, hypotheses: int, model: tuple[Any, Alphabet], inputs: tuple[Array, Array, Goal]) -> _Pool:
    (params, alphabet), (source_BS, present_BS, goal) = model, inputs
    cache = decoder.start(params, source_BS, present_BS, hypotheses, goal.prefix_BL.shape[1])
    return _Pool(searching.start(goal, alphabet, hypotheses), cache)


def _empty_pool(decoder: Decoder, hypotheses: int, model: Any, inputs: Any, rows: int, device: Any) -> _Pool:
    shapes = _begin.eval_shape(decoder, hypotheses, model, inputs)
    pool = jax.tree.map(lambda shape: np.zeros((rows, *shape.shape[1:]), shape.dtype), shapes)
    pool.search.done_B[:] = True
    return jax.device_put(pool, device, may_alias=False)


@functools.partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def _admit(decoder: Decoder, hypotheses: int, pool: _Pool, model: Any, inputs: Any, rows_R: Array) -> _Pool:
    """Starts new searches in the given rows. A row past the end takes an unused input."""
    new = _begin(decoder, hypotheses, model, inputs)
    return jax.tree.map(lambda old, new: old.at[rows_R].set(new, mode="drop"), pool, new)


@functools.partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def _advance(decoder: Decoder, strategy: Strategy, pool: _Pool, model: Any, setting: Array, until_done: Array) -> _Pool:
    """Steps until `until_done` rows are done. One that has outgrown the pool is done at a step past its length."""
    params, alphabet = model

    def step(pool: _Pool) -> _Pool:
        log_probs_BKV, cache = decoder.step(params, pool.cache, pool.search.last_BK, pool.search.parents_BK)
        search = strategy(pool.search, log_probs_BKV, alphabet, setting)
        outgrown_B = ~search.done_B & (search.step_B == search.tokens_BKL.shape[-1])
        return _Pool(search._replace(done_B=search.done_B | outgrown_B, step_B=search.step_B + outgrown_B), cache)

    return lax.while_loop(lambda pool: jnp.sum(pool.search.done_B) < until_done, step, pool)
