"""Minimum error rate training (Och, 2003), by coordinate search over pooled n-best lists.

Shapes: S sentences, N a sentence's pooled entries, F features, C BLEU's counts.
"""

from collections.abc import Sequence

import numpy as np

from jaxdocmt.metrics.corpus import CorpusMetric

STEPS = np.outer(np.geomspace(0.01, 2, 16), [1, -1]).ravel()  # The largest weight is 1.
RESTARTS = 8


def coordinate_ascent(
    features: Sequence[np.ndarray], counts: Sequence[np.ndarray], start_F: np.ndarray, bleu: CorpusMetric
) -> np.ndarray:
    """Each sentence has its [N, F] features and [N, C] counts. Returns the weights whose picks have the best BLEU."""
    width, rng = max(map(len, features)), np.random.default_rng(0)
    features_SNF, counts_SNC = (np.array([x[np.arange(width) % len(x)] for x in own]) for own in (features, counts))

    def bleu_of(scores_SN: np.ndarray) -> float:
        return bleu.score(counts_SNC[np.arange(len(scores_SN)), scores_SN.argmax(axis=1)].sum(axis=0))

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
