"""Log-probabilities and cross-attention of given translations. The targets of one source are read as a tree."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxdocmt.data.batches import Batch, padded_length
from jaxdocmt.decoding.decoder import Aligner, Decoder
from jaxdocmt.decoding.trees import Pair, TreeRow, assemble, pack
from jaxdocmt.runtime.kept_programs import kept_program
from jaxdocmt.runtime.workers import Job, Worker
from jaxdocmt.text.documents import batched

SHORTEST_SOURCE_ROW, SHORTEST_TARGET_ROW = 64, 256
BATCH_TOKENS, KERNELS_ROW = 512, 128  # On a CPU.
MAX_SCORED_TOKENS = 8192  # On either side. Attention takes time with the square of the length.


def score_jobs(decoder: Decoder, pairs: Sequence[Pair], like: Worker, shortest_row: int) -> list[Job]:
    """Returns batches that find each pair's log-probabilities. Equal pairs are scored once, so they tie exactly."""

    def job(rows: list[TreeRow], count: int, source_length: int, worker: Worker) -> dict[Pair, np.ndarray]:
        scores_BT = np.asarray(_score(decoder, worker.params, assemble(rows, count, source_length)))
        return {x: own[path] for row, own in zip(rows, scores_BT, strict=False) for x, path in row.paths.items()}

    return _jobs(job, pairs, like, shortest_row)


def attention_jobs(
    model: Aligner, shares_MLH: np.ndarray, pairs: Sequence[Pair], like: Worker, shortest_row: int
) -> list[Job]:
    """Returns batches that find [M, T, S] for each pair: sums of heads' attention, averaged over an ensemble."""

    def job(rows: list[TreeRow], count: int, source_length: int, worker: Worker) -> dict[Pair, np.ndarray]:
        batch, found = assemble(rows, count, source_length), {}
        attention_BMTS = np.asarray(_attend(model, worker.params, batch, shares_MLH))
        for row, own_MTS, examples_S in zip(rows, attention_BMTS, batch.source_examples_BS, strict=False):
            for pair, path in row.paths.items():
                keys = examples_S == row.target_examples[path[0]] if pair[0] else path  # A decoder alone has no source.
                found[pair] = own_MTS[:, path][:, :, keys]
        return found

    return _jobs(job, pairs, like, shortest_row)


def _jobs(job: Callable[..., Any], pairs: Sequence[Pair], like: Worker, shortest_row: int) -> list[Job]:
    """Returns batches for workers `like` this one."""
    tokens = like.batch_multiplier * BATCH_TOKENS * shortest_row // SHORTEST_TARGET_ROW
    shortest_source = SHORTEST_SOURCE_ROW
    if like.by_kernels:  # Padding costs them less than further programs would.
        tokens = shortest_source = shortest_row = KERNELS_ROW
    by_shape, jobs = defaultdict(list), list[Job]()
    for row in pack(pairs, shortest_row):
        by_shape[padded_length(len(row.source), max(shortest_source, row.length // 4)), row.length].append(row)
    for (source_length, length), alike in by_shape.items():
        count = max(1, tokens // length)
        jobs += [functools.partial(job, rows, count, source_length) for rows in batched(alike, count)]
    return jobs


@kept_program(static=1)
def _score(decoder: Decoder, params: Any, batch: Batch) -> jax.Array:
    return decoder.score(params, batch)


@kept_program(static=1)
def _attend(model: Aligner, members: Any, batch: Batch, shares_MLH: jax.Array) -> jax.Array:
    return jnp.mean(jnp.stack([model.attention(params, batch, shares_MLH) for params in members]), axis=0)
