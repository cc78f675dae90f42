"""Minimum error rate training (Och, 2003): chooses the weights of features by BLEU on pooled n-best lists.

Shapes: S sentences, N a sentence's pooled entries, F features, C BLEU's counts, W settings of the weights.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxdocmt.metrics.corpus import CorpusMetric

STEPS = np.outer(np.geomspace(0.01, 2, 16), [1, -1]).ravel()  # The largest weight is 1.
RESTARTS = 8

Weights = tuple[float, ...]
Entry = tuple[Sequence[float], np.ndarray]  # A hypothesis's features, and its BLEU counts.


class Pool(NamedTuple):
    """Every hypothesis that has been found so far, as an [N, F] and an [N, C] array for each sentence."""

    features: Sequence[np.ndarray]
    counts: Sequence[np.ndarray]
    bleu: CorpusMetric


def mert(
    decode: Callable[[Weights], Iterable[Sequence[Entry]]],
    optimise: Callable[[Pool, np.ndarray], np.ndarray],
    start: Weights,
    most_passes: int,
    bleu: CorpusMetric,
) -> dict[Weights, float]:
    """Returns the BLEU of each setting of the weights that was tried, in order.

    `decode` gives each sentence's n-best list, best first. A pass adds those lists to the pool, and the next pass
    decodes with the weights that `optimise` finds best on it, unless they have been tried.
    """
    pooled: dict[int, dict[Weights, np.ndarray]] = {}
    weights, tried = start, dict[Weights, float]()
    while weights not in tried:
        lists = list(decode(weights))
        tried[weights] = bleu.score(np.sum([counts for (_, counts), *_ in lists], axis=0))
        for sentence, entries in enumerate(lists):
            pooled.setdefault(sentence, {}).update((tuple(features), counts) for features, counts in entries)
        if len(tried) < most_passes:
            own = pooled.values()
            pool = Pool([np.array([*x]) for x in own], [np.array([*x.values()]) for x in own], bleu)
            weights = tuple(optimise(pool, np.array(weights, float)).tolist())
    return tried


def grid_search(pool: Pool, grid_WF: np.ndarray) -> np.ndarray:
    """Returns the first row of the grid whose picks have the best BLEU."""
    pairs = zip(pool.features, pool.counts, strict=True)
    counts_WC: Any = sum(counts_NC[np.argmax(features_NF @ grid_WF.T, axis=0)] for features_NF, counts_NC in pairs)
    return grid_WF[int(np.argmax([*map(pool.bleu.score, counts_WC)]))]


def coordinate_ascent(pool: Pool, start_F: np.ndarray) -> np.ndarray:
    """Returns the weights with the best BLEU that moving one at a time finds, from `start_F` and from points nearby."""
    width, rng = max(map(len, pool.features)), np.random.default_rng(0)
    features_SNF, counts_SNC = (np.array([x[np.arange(width) % len(x)] for x in own]) for own in pool[:2])

    def bleu_of(scores_SN: np.ndarray) -> float:
        return pool.bleu.score(counts_SNC[np.arange(len(scores_SN)), scores_SN.argmax(axis=1)].sum(axis=0))

    def from_point(weights_F: np.ndarray) -> tuple[float, np.ndarray]:
        best, before = bleu_of(features_SNF @ weights_F), -1.0
        while best > before:
            before, weights_F = best, weights_F / np.abs(weights_F).max()
            for feature in rng.permutation(len(weights_F)):
                scores_SN, values_SN = features_SNF @ weights_F, features_SNF[..., feature].copy()
                found = [bleu_of(scores_SN + step * values_SN) for step in STEPS]
                if max(found) > best:
                    best = max(found)
                    weights_F[feature] += STEPS[np.argmax(found)]
        return best, weights_F / np.abs(weights_F).max()

    starts = [start_F, *(start_F * rng.uniform(0.3, 1.7, len(start_F)) for _ in range(RESTARTS))]
    return max(map(from_point, starts), key=lambda found: found[0])[1]
