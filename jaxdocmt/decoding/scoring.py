"""Log-probabilities of given translations.

The targets of one source are scored as a tree, so the source is encoded once, and a prefix that they share
is decoded once. Trees are packed into rows of a few lengths.
"""

import dataclasses
import functools
import itertools
import operator
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxdocmt.data.batches import Batch, Branches, pad, padded_length
from jaxdocmt.decoding.decoder import Decoder
from jaxdocmt.decoding.workers import Queue, Worker, share

SHORTEST_SOURCE_ROW, SHORTEST_TARGET_ROW = 64, 256
BATCH_TOKENS = 512  # On a CPU.

Pair = tuple[tuple[int, ...], tuple[int, ...]]


@dataclasses.dataclass
class _Row:
    """Sources end to end, and a tree of targets for each. Pairs must be added in sorted order."""

    length: int
    source: list[int] = dataclasses.field(default_factory=list)
    source_examples: list[int] = dataclasses.field(default_factory=list)
    target: list[int] = dataclasses.field(default_factory=list)
    target_examples: list[int] = dataclasses.field(default_factory=list)
    parents: list[int] = dataclasses.field(default_factory=list)
    paths: dict[Pair, list[int]] = dataclasses.field(default_factory=dict)  # The columns of each pair's target.

    def add(self, pair: Pair) -> bool:
        """Returns whether there was room."""
        source, target = pair
        last = next(reversed(self.paths), None)
        sibling = last if last and last[0] == source else None
        path = self.paths[sibling][: _shared_length(sibling[1], target)] if sibling else []
        new_source, new_target = () if sibling else source, target[len(path) :]
        if max(len(self.source) + len(new_source), len(self.target) + len(new_target)) > self.length:
            return False
        example = (self.target_examples[-1] if last else 0) + (not sibling)
        self.source += new_source
        self.source_examples += [example] * len(new_source)
        for token in new_target:
            self.parents.append(path[-1] if path else -1)
            path.append(len(self.target))
            self.target.append(token)
            self.target_examples.append(example)
        self.paths[pair] = path
        return True

    def reach(self) -> list[int]:
        reach = list(range(1, len(self.target) + 1))
        for column, parent in reversed(list(enumerate(self.parents))):
            if parent >= 0:
                reach[parent] = max(reach[parent], reach[column])
        return reach


def score_pairs(decoder: Decoder, workers: list[Worker], pairs: Sequence[Pair]) -> list[np.ndarray]:
    """Returns the log-probability of every target token. Equal pairs are scored once, so they tie exactly."""
    by_shape = defaultdict(list)
    for row in _pack(pairs):
        by_shape[padded_length(len(row.source), max(SHORTEST_SOURCE_ROW, row.length // 4)), row.length].append(row)
    batches = []
    for (source_length, length), alike in by_shape.items():
        count = max(1, workers[0].appetite * BATCH_TOKENS // length)
        batches += [(alike[start : start + count], count, source_length) for start in range(0, len(alike), count)]
    scores = {}

    def work(worker: Worker, queue: Queue[tuple[list[_Row], int, int]]) -> None:
        while taken := queue.take(1):
            scores_BT = np.asarray(_score(decoder, worker.params, _assemble(*taken[0])))
            for row, scores_T in zip(taken[0][0], scores_BT, strict=False):
                scores.update({pair: scores_T[path] for pair, path in row.paths.items()})

    share(workers, [(work, Queue(batches))])
    return [scores[pair] for pair in pairs]


def _shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, one, other)))


def _pack(pairs: Sequence[Pair]) -> list[_Row]:
    rows: dict[int, list[_Row]] = defaultdict(list)
    for pair in sorted(set(pairs)):
        length = padded_length(max(map(len, pair)), SHORTEST_TARGET_ROW)
        if not (rows[length] and rows[length][-1].add(pair)):
            rows[length].append(_Row(length))
            rows[length][-1].add(pair)
    return [row for alike in rows.values() for row in alike]


def _assemble(rows: list[_Row], count: int, source_length: int) -> Batch:
    source, source_examples = (
        pad(column, count, source_length)[0]
        for column in ([row.source for row in rows], [row.source_examples for row in rows])
    )
    target, target_examples, parents, reach = (
        pad(column, count, rows[0].length)[0]
        for column in zip(*((row.target, row.target_examples, row.parents, row.reach()) for row in rows), strict=True)
    )
    return Batch(source, source_examples, target, target_examples, Branches(parents, reach))


@functools.partial(jax.jit, static_argnums=0)
def _score(decoder: Decoder, params: Any, batch: Batch) -> jax.Array:
    return decoder.score(params, batch)
