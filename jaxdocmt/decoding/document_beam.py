"""A beam over sentences: picks one candidate for each, under a language model that reads them in order.

Each entry of the beam keeps the model's past, so a step reads only the next sentence's candidates, as a tree.

Shapes: K beam entries, N candidates.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxdocmt.data.batches import Batch, pad, padded_length
from jaxdocmt.decoding.decoder import Reader
from jaxdocmt.decoding.scoring import BATCH_TOKENS, SHORTEST_TARGET_ROW
from jaxdocmt.decoding.trees import TreeRow, assemble, pack
from jaxdocmt.runtime.workers import Job, Worker
from jaxdocmt.text.documents import batched

SHORTEST_ROW = 64
PAST_SLOTS = 2048  # Of all the documents that a CPU takes at once.


class Choice(NamedTuple):
    """The candidates for one sentence."""

    tokens: Sequence[tuple[int, ...]]  # Each with its closer.
    scores_N: np.ndarray  # All terms but the language model's.
    lm_weight: Any  # One for all, or [N].


class Path(NamedTuple):
    total: float = 0.0
    picks: tuple[int, ...] = ()
    lm_scores: tuple[np.ndarray, ...] = ()  # Of every candidate at each sentence, after the picks before it.


def path_jobs(
    reader: Reader, documents: Sequence[Sequence[Choice]], batch_multiplier: int, beam_size: int, keep: int
) -> list[Job]:
    """Returns batches that find up to `keep` paths through each document, best first, by the document's index."""

    def job(indices: list[int], shape: tuple[int, int, int], worker: Worker) -> dict[int, list[Path]]:
        worker = worker._replace(params=worker.params[0])  # A language model is no ensemble.
        return dict(zip(indices, _search(reader, worker, [documents[x] for x in indices], shape, keep), strict=True))

    by_shape, jobs = defaultdict(list), list[Job]()
    for index, document in enumerate(documents):
        most_read = sum(max(map(len, choice.tokens)) for choice in document[:-1])
        by_shape[beam_size if most_read else 1, padded_length(most_read, SHORTEST_ROW)].append(index)
    for (width, slots), indices in by_shape.items():
        count = max(1, batch_multiplier * PAST_SLOTS // (width * slots))
        jobs += [functools.partial(job, some, (count, width, slots)) for some in batched(indices, count)]
    return jobs


def _search(
    reader: Reader, worker: Worker, documents: list[Sequence[Choice]], shape: tuple[int, int, int], keep: int
) -> list[list[Path]]:
    """Entry k of document d has row d * width + k of the past."""
    count, width, slots = shape
    past = jax.device_put(reader.empty_past(count * width, slots), worker.device)
    beams = [[Path()] for _ in documents]
    for place in range(max(map(len, documents))):
        choices = {index: document[place] for index, document in enumerate(documents) if place < len(document)}
        rows = {index: range(index * width, index * width + len(beams[index])) for index in choices}
        lm_scores = _score_candidates(reader, worker, past, [(rows[index], choices[index]) for index in choices])
        parents, picked = np.zeros(count * width, np.int32), [tuple[int, ...]()] * (count * width)
        for index, lm_KN in zip(choices, lm_scores, strict=True):
            last = place == len(documents[index]) - 1
            beams[index], kept = _extend(beams[index], choices[index], lm_KN, keep if last else width)
            for row, (entry, candidate) in enumerate([] if last else kept, start=index * width):
                parents[row], picked[row] = rows[index][entry], choices[index].tokens[candidate]
        if any(picked):
            sentences = pad(picked, len(picked), padded_length(max(map(len, picked)), SHORTEST_ROW))
            past = _read(reader, worker.params, past, parents, Batch(None, None, *sentences))
    return beams


def _extend(beam: list[Path], choice: Choice, lm_KN: np.ndarray, size: int) -> tuple[list[Path], list[Any]]:
    """The new beam, and each of its entries' parent and candidate."""
    totals_KN = np.array([[path.total] for path in beam]) + choice.scores_N + choice.lm_weight * lm_KN
    kept = [divmod(int(flat), len(choice.tokens)) for flat in np.argsort(-totals_KN, axis=None, kind="stable")[:size]]
    return [Path(totals_KN[k, n], (*beam[k].picks, n), (*beam[k].lm_scores, lm_KN[k])) for k, n in kept], kept


def _score_candidates(
    reader: Reader, worker: Worker, past: Any, questions: list[tuple[range, Choice]]
) -> list[np.ndarray]:
    """[K, N] for each question: the log-probability of each candidate after each of those rows of the past."""
    by_length: dict[int, list[tuple[int, TreeRow]]] = defaultdict(list)
    for rows, choice in questions:
        pairs = [((), tokens) for tokens in choice.tokens]
        trees = pack(pairs, SHORTEST_ROW)
        for tree in trees if len(trees) <= 3 else pack(pairs, SHORTEST_TARGET_ROW):
            by_length[tree.length] += zip(rows, itertools.repeat(tree))
    scores = {}
    for length, alike in by_length.items():
        count = max(1, worker.batch_multiplier * BATCH_TOKENS // length)
        for some in batched(alike, count):
            rows_B = np.resize(np.array([row for row, _ in some], np.int32), count)
            batch = assemble([tree for _, tree in some], count, 0)
            scores_BT = np.asarray(_score(reader, worker.params, past, rows_B, batch), float)
            for (row, tree), scores_T in zip(some, scores_BT, strict=False):
                scores.update({(row, tokens): scores_T[path].sum() for (_, tokens), path in tree.paths.items()})
    return [np.array([[scores[row, x] for x in choice.tokens] for row in rows]) for rows, choice in questions]


@functools.partial(jax.jit, static_argnums=0)
def _score(reader: Reader, params: Any, past: Any, rows_B: jax.Array, batch: Batch) -> jax.Array:
    return reader.score_after(params, jax.tree.map(lambda array: array[rows_B], past), batch)


@functools.partial(jax.jit, static_argnums=0)
def _read(reader: Reader, params: Any, past: Any, parents_B: jax.Array, batch: Batch) -> Any:
    return reader.read(params, jax.tree.map(lambda array: array[parents_B], past), batch)
