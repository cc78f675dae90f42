"""Log-probabilities of given translations. The targets of one source are scored as a tree."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxdocmt.data.batches import Batch, padded_length
from jaxdocmt.decoding.decoder import Decoder
from jaxdocmt.decoding.trees import Pair, TreeRow, assemble, pack
from jaxdocmt.decoding.workers import Queue, Worker, share

SHORTEST_SOURCE_ROW, SHORTEST_TARGET_ROW = 64, 256
BATCH_TOKENS = 512  # On a CPU.
MAX_SCORED_TOKENS = 8192  # On either side. Attention takes time with the square of the length.


def score_pairs(
    decoder: Decoder, workers: list[Worker], pairs: Sequence[Pair], shortest_row: int = SHORTEST_TARGET_ROW
) -> list[np.ndarray]:
    """Returns the log-probability of every target token. Equal pairs are scored once, so they tie exactly."""
    by_shape = defaultdict(list)
    for row in pack(pairs, shortest_row):
        by_shape[padded_length(len(row.source), max(SHORTEST_SOURCE_ROW, row.length // 4)), row.length].append(row)
    batches = []
    for (source_length, length), alike in by_shape.items():
        count = max(1, workers[0].batch_multiplier * BATCH_TOKENS * shortest_row // SHORTEST_TARGET_ROW // length)
        batches += [(alike[start : start + count], count, source_length) for start in range(0, len(alike), count)]
    scores = {}

    def work(worker: Worker, queue: Queue[tuple[list[TreeRow], int, int]]) -> None:
        while taken := queue.take(1):
            scores_BT = np.asarray(_score(decoder, worker.params, assemble(*taken[0])))
            for row, scores_T in zip(taken[0][0], scores_BT, strict=False):
                scores.update({pair: scores_T[path] for pair, path in row.paths.items()})

    share(workers, [(work, Queue(batches))])
    return [scores[pair] for pair in pairs]


@functools.partial(jax.jit, static_argnums=0)
def _score(decoder: Decoder, params: Any, batch: Batch) -> jax.Array:
    return decoder.score(params, batch)
