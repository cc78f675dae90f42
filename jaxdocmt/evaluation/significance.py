"""Paired bootstrap resampling (Koehn, 2004), with the p-value that sacreBLEU reports."""

from collections.abc import Iterable

import numpy as np

from jaxdocmt.text.documents import Row
from jaxdocmt.text.lines import clean
from jaxdocmt.text.metrics import new_tallies

RESAMPLES = 1000


def compare(rows: Iterable[Row], target_lang: str = "") -> dict[str, dict[str, float]]:
    """Each row is a hypothesis, its reference and a baseline's hypothesis. The result has an entry a metric."""
    texts = [[*map(clean, row.texts)] for row in rows if not row.blank]
    results = {}
    for name, tally in new_tallies(target_lang).items():
        counts_2NC = np.array([[tally.add(row[column], row[1]) for row in texts] for column in (0, 2)])
        rng = np.random.default_rng(0)
        draws = (np.bincount(rng.integers(len(texts), size=len(texts)), minlength=len(texts)) for _ in range(RESAMPLES))
        scores_R2 = np.array([[*map(tally.score, draw_N @ counts_2NC)] for draw_N in draws])
        score, baseline = map(tally.score, counts_2NC.sum(axis=1))
        gaps_R = np.abs(scores_R2[:, 0] - scores_R2[:, 1])
        # Centred, the resampled gaps show what chance alone would give.
        as_large = np.sum(gaps_R - gaps_R.mean() >= abs(score - baseline))
        results[name] = {
            "baseline": baseline,
            "difference": score - baseline,
            "p_value": float((as_large + 1) / (RESAMPLES + 1)),
        }
    return results
