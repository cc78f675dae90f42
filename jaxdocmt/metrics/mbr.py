"""Minimum Bayes risk: how well each of several translations agrees with the others.

Shapes: K texts, O orders of character n-grams, G distinct n-grams of one order.
"""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from jaxdocmt.metrics.by_segment import SegmentMetric

ORDERS, BETA = 6, 2  # sacreBLEU's.


def agreement(texts: Sequence[str], source: str = "", metric: SegmentMetric | None = None) -> np.ndarray:
    """Returns each text's mean score, by default chrF, against each of the others. One that recurs counts each time."""
    distinct = list(dict.fromkeys(texts))
    places = [*map(distinct.index, texts)]
    scores_KK = (_pairwise(distinct, source, metric) if metric else _pairwise_chrf(distinct))[np.ix_(places, places)]
    return (scores_KK.sum(axis=1) - scores_KK.diagonal()) / max(1, len(texts) - 1)


def _pairwise(texts: Sequence[str], source: str, metric: SegmentMetric) -> np.ndarray:
    hypotheses, references = zip(*itertools.product(texts, repeat=2), strict=True)
    return np.reshape(metric.scores([source] * len(hypotheses), hypotheses, references), (len(texts), -1))


def _pairwise_chrf(texts: Sequence[str]) -> np.ndarray:
    """Returns the chrF of each text against each. It counts n-grams once a text, where libraries do so once a pair."""
    bare = ["".join(text.split()) for text in texts]
    matches_OKK = np.array([_matches(bare, order) for order in range(1, ORDERS + 1)])
    totals_OK = np.diagonal(matches_OKK, axis1=1, axis2=2)
    orders_KK = np.maximum(1, np.sum((totals_OK[:, :, None] > 0) & (totals_OK[:, None, :] > 0), axis=0))
    precision_KK = np.sum(matches_OKK / np.maximum(totals_OK, 1)[:, :, None], axis=0) / orders_KK
    recall_KK = precision_KK.T
    return 100 * (1 + BETA**2) * precision_KK * recall_KK / np.maximum(BETA**2 * precision_KK + recall_KK, 1e-16)


def _matches(texts: Sequence[str], order: int) -> np.ndarray:
    counters = [Counter(text[at : at + order] for at in range(len(text) - order + 1)) for text in texts]
    columns = {ngram: column for column, ngram in enumerate(set().union(*counters))}
    counts_KG = np.zeros((len(texts), len(columns)), np.int32)
    for counts_G, counter in zip(counts_KG, counters, strict=True):
        counts_G[[columns[ngram] for ngram in counter]] = list(counter.values())
    return np.array([np.minimum(counts_G, counts_KG).sum(axis=1) for counts_G in counts_KG])
