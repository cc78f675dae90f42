"""Token-budget batches in few shapes, with next to no padding.

Examples are packed end to end into rows of 64, 128, 256... tokens. The seed and a cursor decide every
batch, so a resumed run sees what an unbroken one sees. An epoch is shuffled and packed one slice at a time,
so memory does not grow with the corpus. Where examples must be made before they are packed, a slice is taken in groups.

Shapes: N examples, R the rows that they fill, B those of one batch.
"""

import bisect
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from jaxdocmt.data.batches import Batch, padded_length
from jaxdocmt.data.examples import Examples
from jaxdocmt.vocabulary.lattice import ranges

SHORTEST_ROW = 64
SHORTEST_DEEP_ROW = 512  # A deep decoder is slow to compile, so nearly all its batches should have one shape.
EXAMPLES_A_SLICE = 200_000


# rows -> [B], whether this process needs each. The others are left blank.
Share = Callable[[int], np.ndarray]


class ExampleSource(Protocol):
    """A training corpus, whose examples may change from one epoch to the next."""

    def __len__(self) -> int: ...

    def groups(self, indices_N: np.ndarray, batch_tokens: int) -> list[np.ndarray]:
        """Cuts a slice into the groups that are taken and packed together."""

    def take(self, indices_N: np.ndarray, rng: np.random.Generator) -> tuple[Examples, np.ndarray]:
        """Returns arrays that hold these examples as this epoch sees them, and their indices there."""


class Cursor(NamedTuple):
    """The place of the next batch."""

    epoch: int = 0
    slice: int = 0
    batch: int = 0  # Counted from the start of its group, and on into later groups.
    group: int = 0


class _Rows(NamedTuple):
    """Packed rows, each a range of `indices_N`."""

    indices_N: np.ndarray
    starts_R: np.ndarray
    counts_R: np.ndarray
    lengths_R: np.ndarray


def shortest_row(is_deep: bool, batch_tokens: int) -> int:
    return min(SHORTEST_DEEP_ROW, padded_length(batch_tokens, SHORTEST_ROW)) if is_deep else SHORTEST_ROW


def batches(
    corpus: ExampleSource,
    batch_tokens: int,
    seed: int,
    start: Cursor,
    share: Share | None = None,
    shortest: int = SHORTEST_ROW,
) -> Iterator[tuple[Batch, Cursor]]:
    """Yields batches for ever, each with the cursor to go on from."""
    slices = _slices(corpus)
    while True:
        yield from _batches_of_slice(corpus, batch_tokens, seed, start, share, shortest)
        start = Cursor(*divmod(start.epoch * slices + start.slice + 1, slices))


def one_pass(
    corpus: ExampleSource, batch_tokens: int, share: Share | None = None, shortest: int = SHORTEST_ROW
) -> Iterator[Batch]:
    """Yields batches that hold every example once."""
    for part in range(_slices(corpus)):
        yield from (
            batch for batch, _ in _batches_of_slice(corpus, batch_tokens, 0, Cursor(slice=part), share, shortest)
        )


def _slices(corpus: ExampleSource) -> int:
    return math.ceil(len(corpus) / EXAMPLES_A_SLICE)


def _batches_of_slice(
    corpus: ExampleSource, batch_tokens: int, seed: int, start: Cursor, share: Share | None, shortest: int
) -> Iterator[tuple[Batch, Cursor]]:
    # Of every `slices` neighbours in the corpus, each slice takes one, and another one next epoch.
    slices, done = _slices(corpus), start.batch
    firsts = np.arange(0, len(corpus), slices)
    turns = np.random.default_rng([seed, start.epoch]).integers(slices, size=len(firsts))
    indices = firsts + (turns + start.slice) % slices
    rng = np.random.default_rng([seed, start.epoch, start.slice + 1])
    groups = corpus.groups(rng.permutation(indices[indices < len(corpus)]), batch_tokens)
    for group in range(start.group, len(groups)):
        if group:  # So that a run can resume here without the groups before.
            rng = np.random.default_rng([seed, start.epoch, start.slice + 1, group])
        examples, indices = corpus.take(groups[group], rng)
        rows = _pack(indices, examples.lengths(indices), batch_tokens, shortest)
        dealt = _deal(rows, batch_tokens, rng)
        for index in range(done, len(dealt)):
            batch = _assemble(examples, rows, dealt[index], batch_tokens, share)
            yield batch, start._replace(group=group, batch=index + 1)
        done = max(0, done - len(dealt))


def _rows_a_batch(length: int, batch_tokens: int) -> int:
    return max(1, batch_tokens // length)


def _pack(indices_N: np.ndarray, lengths_2N: np.ndarray, batch_tokens: int, shortest: int) -> _Rows:
    """Fills each row with the longest examples that still fit.

    This is the one loop over examples in Python. It makes no object that the garbage collector tracks, since a
    collection would stop the thread that drives the devices.
    """
    sizes_N = lengths_2N.max(axis=0)
    order_N, counts = np.argsort(sizes_N, kind="stable"), np.bincount(sizes_N)
    sources, targets = lengths_2N[:, order_N].tolist()
    sizes = np.flatnonzero(counts).tolist()
    # By size, the range of `order_N` that still waits.
    firsts, stops = (np.cumsum(counts) - counts).tolist(), np.cumsum(counts).tolist()
    packed: list[int] = []
    starts, lengths = [], []
    while sizes:
        length = padded_length(sizes[-1], shortest)
        # A whole batch at this length, so that a few long examples never make an update on their own.
        for _ in range(_rows_a_batch(length, batch_tokens)):
            if not sizes:
                break
            starts.append(len(packed))
            lengths.append(length)
            source_room = target_room = length
            while fitting := bisect.bisect(sizes, source_room if source_room < target_room else target_room):
                size = sizes[fitting - 1]
                stops[size] = place = stops[size] - 1
                if place == firsts[size]:
                    del sizes[fitting - 1]
                packed.append(place)
                source_room -= sources[place]
                target_room -= targets[place]
    return _Rows(indices_N[order_N[packed]], np.array(starts), np.diff(starts, append=len(packed)), np.array(lengths))


def _deal(rows: _Rows, batch_tokens: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Returns the rows of each batch, in a random order. The batches of one length are equally full."""
    dealt = []
    for length in np.unique(rows.lengths_R)[::-1].tolist():
        own = rng.permutation(np.flatnonzero(rows.lengths_R == length))
        count = math.ceil(len(own) / _rows_a_batch(length, batch_tokens))
        dealt += [own[first::count] for first in range(count)]
    return [dealt[index] for index in rng.permutation(len(dealt))]


def _assemble(examples: Examples, rows: _Rows, chosen_B: np.ndarray, batch_tokens: int, share: Share | None) -> Batch:
    length = int(rows.lengths_R[chosen_B[0]])
    height = _rows_a_batch(length, batch_tokens)
    counts_B = rows.counts_R[chosen_B] * (share(height)[: len(chosen_B)] if share else 1)
    indices_N = rows.indices_N[ranges(rows.starts_R[chosen_B], counts_B)]
    row_N = np.repeat(np.arange(len(counts_B)), counts_B)
    first_in_row_N = (np.cumsum(counts_B) - counts_B)[row_N]
    number_N = np.arange(len(row_N)) - first_in_row_N + 1
    lengths_2N = examples.lengths(indices_N)
    before_2N = np.cumsum(lengths_2N, axis=1) - lengths_2N
    slots_2N = row_N * length + before_2N - before_2N[:, first_in_row_N]
    tokens_2L, numbers_2L = np.zeros((2, 2, height * length), np.int32)
    examples.copy(indices_N, tokens_2L, slots_2N)
    for numbers_L, slots_N, lengths_N in zip(numbers_2L, slots_2N, lengths_2N, strict=True):
        numbers_L[ranges(slots_N, lengths_N)] = np.repeat(number_N, lengths_N)
    source, target, source_numbers, target_numbers = (x.reshape(height, length) for x in (*tokens_2L, *numbers_2L))
    return Batch(source, source_numbers, target, target_numbers)
