"""Token-budget batches in few shapes, with next to no padding.

Examples are packed end to end into rows of 64, 128, 256... tokens. The seed and a cursor decide every
batch, so a resumed run sees what an unbroken one sees. An epoch is shuffled and packed one slice at a time,
so memory does not grow with the corpus.
"""

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from jaxdocmt.data.batches import Batch, padded_length
from jaxdocmt.data.examples import Examples

SHORTEST_ROW = 64
EXAMPLES_A_SLICE = 200_000


# (rows, their length) -> [B], whether this process needs each. The others are left blank.
Share = Callable[[int, int], np.ndarray]


class ExampleSource(Protocol):
    """A training corpus, whose examples may change from one epoch to the next."""

    def __len__(self) -> int: ...

    def take(self, indices_N: np.ndarray, rng: np.random.Generator) -> tuple[Examples, np.ndarray]:
        """Returns arrays that hold these examples as this epoch sees them, and their indices there."""


class Cursor(NamedTuple):
    """The place of the next batch."""

    epoch: int = 0
    slice: int = 0
    batch: int = 0


class BatchPlan(NamedTuple):
    """One batch: its row length, and the examples in each row."""

    length: int
    rows: list[list[int]]


def batches(
    corpus: ExampleSource, batch_tokens: int, seed: int, start: Cursor, share: Share | None = None
) -> Iterator[tuple[Batch, Cursor]]:
    """Yields batches for ever, each with the cursor to go on from."""
    slices = math.ceil(len(corpus) / EXAMPLES_A_SLICE)
    for count in itertools.count(start.epoch * slices + start.slice):
        epoch, part = divmod(count, slices)
        examples, plans = _plan_slice(corpus, batch_tokens, seed, epoch, part, slices)
        for index in range(start.batch if (epoch, part) == start[:2] else 0, len(plans)):
            yield _assemble(examples, plans[index], batch_tokens, share), Cursor(epoch, part, index + 1)


def one_pass(corpus: ExampleSource, batch_tokens: int, share: Share | None = None) -> Iterator[Batch]:
    """Yields batches that hold every example once."""
    for batch, cursor in batches(corpus, batch_tokens, 0, Cursor(), share):
        if cursor.epoch:
            return
        yield batch


def _plan_slice(
    corpus: ExampleSource, batch_tokens: int, seed: int, epoch: int, part: int, slices: int
) -> tuple[Examples, list[BatchPlan]]:
    # Of every `slices` neighbours in the corpus, each slice takes one, and another one next epoch.
    firsts = np.arange(0, len(corpus), slices)
    turns = np.random.default_rng([seed, epoch]).integers(slices, size=len(firsts))
    indices = firsts + (turns + part) % slices
    rng = np.random.default_rng([seed, epoch, part + 1])
    examples, indices = corpus.take(rng.permutation(indices[indices < len(corpus)]), rng)
    plans = []
    for length, rows in _pack(indices, examples.spans(indices)[1], batch_tokens).items():
        rng.shuffle(rows)
        count = math.ceil(len(rows) / _rows_a_batch(length, batch_tokens))
        plans += [BatchPlan(length, rows[first::count]) for first in range(count)]
    return examples, [plans[index] for index in rng.permutation(len(plans))]


def _rows_a_batch(length: int, batch_tokens: int) -> int:
    return max(1, batch_tokens // length)


def _pack(indices_N: np.ndarray, lengths_2N: np.ndarray, batch_tokens: int) -> dict[int, list[list[int]]]:
    """Fills each row with the longest examples that still fit. Returns the rows of each length."""
    waiting = defaultdict(list)
    for index, source, target in zip(indices_N.tolist(), *lengths_2N.tolist(), strict=True):
        waiting[max(source, target)].append((index, source, target))
    sizes = sorted(waiting)
    rows: dict[int, list[list[int]]] = defaultdict(list)
    while sizes:
        length = padded_length(sizes[-1], SHORTEST_ROW)
        # A whole batch at this length, so that a few long examples never make an update on their own.
        for _ in range(_rows_a_batch(length, batch_tokens)):
            row, source_room, target_room = [], length, length
            while fitting := bisect.bisect(sizes, min(source_room, target_room)):
                bucket = waiting[sizes[fitting - 1]]
                index, source, target = bucket.pop()
                if not bucket:
                    del sizes[fitting - 1]
                row.append(index)
                source_room, target_room = source_room - source, target_room - target
            if row:
                rows[length].append(row)
    return rows


def _assemble(examples: Examples, plan: BatchPlan, batch_tokens: int, share: Share | None) -> Batch:
    if share:
        own_B = share(_rows_a_batch(plan.length, batch_tokens), plan.length)
        plan = plan._replace(rows=[row if own else [] for row, own in zip(plan.rows, own_B, strict=False)])
    counts_B = np.array([len(row) for row in plan.rows])
    row_N = np.repeat(np.arange(len(counts_B)), counts_B)
    first_in_row_N = (np.cumsum(counts_B) - counts_B)[row_N]
    number_N = np.arange(len(row_N)) - first_in_row_N + 1
    arrays: list[Any] = []
    for side, starts_N, lengths_N in zip(
        examples.sides, *examples.spans(np.fromiter(itertools.chain(*plan.rows), int)), strict=True
    ):
        before_N = np.cumsum(lengths_N) - lengths_N
        slot_N = row_N * plan.length + before_N - before_N[first_in_row_N]
        within = np.arange(lengths_N.sum()) - np.repeat(before_N, lengths_N)
        slots = np.repeat(slot_N, lengths_N) + within
        tokens, numbers = np.zeros((2, _rows_a_batch(plan.length, batch_tokens) * plan.length), np.int32)
        tokens[slots] = side.tokens.take(np.repeat(starts_N, lengths_N) + within, mode="clip")
        tokens[slot_N[:, None] + np.arange(len(side.frame.opening))] = side.frame.opening
        tokens[slot_N + lengths_N - 1] = side.frame.eos
        numbers[slots] = np.repeat(number_N, lengths_N)
        arrays += [tokens.reshape(-1, plan.length), numbers.reshape(-1, plan.length)]
    return Batch(*arrays)
