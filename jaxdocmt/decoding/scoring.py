"""Log-probabilities of given translations."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxdocmt.data.batches import Batch, pad, padded_length
from jaxdocmt.decoding.decoder import Decoder
from jaxdocmt.decoding.workers import Queue, Worker, share

SHORTEST = 32
BATCH_TOKENS = 1024  # On a CPU.

Pair = tuple[tuple[int, ...], tuple[int, ...]]


def score_pairs(decoder: Decoder, workers: list[Worker], pairs: Sequence[Pair]) -> list[np.ndarray]:
    """Returns the log-probability of every target token.

    A pair's own length decides the shape that it is scored in, and equal pairs are scored once, so not even
    rounding lets one score depend on the other pairs.
    """
    by_length = defaultdict(list)
    for pair in dict.fromkeys(pairs):
        by_length[padded_length(max(map(len, pair)), SHORTEST)].append(pair)
    batches = []
    for length, alike in by_length.items():
        rows = max(1, workers[0].appetite * BATCH_TOKENS // length)
        batches += [(alike[start : start + rows], rows, length) for start in range(0, len(alike), rows)]
    scores = {}

    def work(worker: Worker, queue: Queue[tuple[list[Pair], int, int]]) -> None:
        while taken := queue.take(1):
            members, *shape = taken[0]
            sources, targets = zip(*members, strict=True)
            scores_BT = np.asarray(_score(decoder, worker.params, Batch(*pad(sources, *shape), *pad(targets, *shape))))
            scores.update({pair: row[: len(pair[1])] for pair, row in zip(members, scores_BT, strict=False)})

    share(workers, batches, work)
    return [scores[pair] for pair in pairs]


@functools.partial(jax.jit, static_argnums=0)
def _score(decoder: Decoder, params: Any, batch: Batch) -> jax.Array:
    return decoder.score(params, batch)
