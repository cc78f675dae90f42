"""Whether two systems differ by more than chance."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from jaxdocmt.metrics.corpus import in_chunks, new_chunk_tally, new_metrics, texts_of
from jaxdocmt.text.documents import Row, group

RESAMPLES = 1000
SIGNIFICANT = 0.05


def compare(rows: Iterable[Row], target_lang: str = "") -> dict[str, dict[str, float]]:
    """Paired bootstrap resampling (Koehn, 2004), with the p-value that sacreBLEU reports.

    Each row is a hypothesis, its reference and a baseline's hypothesis. The result has an entry a metric.
    """
    results = {}
    for name, segments, (score, baseline), scores_R2 in _resample(rows, (0, 2), target_lang):
        gaps_R = np.abs(scores_R2[:, 0] - scores_R2[:, 1])
        # Centred, the resampled gaps show what chance alone would give.
        as_large = np.sum(gaps_R - gaps_R.mean() >= abs(score - baseline))
        results[name] = {
            "baseline": baseline,
            "difference": score - baseline,
            # Every resample of one segment is the same, which is no evidence.
            "p_value": float((as_large + 1) / (RESAMPLES + 1)) if segments > 1 else 1.0,
        }
    return results


def intervals(rows: Iterable[Row], target_lang: str = "") -> dict[str, list[float]]:
    """Returns each metric's 95% bootstrap interval. Each row is a hypothesis and its reference."""
    return {name: np.percentile(x, [2.5, 97.5]).tolist() for name, _, _, x in _resample(rows, (0,), target_lang)}


def compare_wins(wins: Sequence[bool], baseline_wins: Sequence[bool]) -> dict[str, float]:
    """Compares two systems' accuracies on the same examples, by McNemar's exact test."""
    from scipy.stats import binomtest  # Slow to import.

    ours = [win for win, other in zip(wins, baseline_wins, strict=True) if win != other]
    return {
        "baseline": 100 * sum(baseline_wins) / len(wins),
        "difference": 100 * (sum(wins) - sum(baseline_wins)) / len(wins),
        "p_value": float(binomtest(sum(ours), len(ours)).pvalue) if ours else 1.0,
    }


def _resample(
    rows: Iterable[Row], columns: Sequence[int], target_lang: str
) -> Iterator[tuple[str, int, list[float], np.ndarray]]:
    """Yields each metric's name, number of segments, score for each column, and [resample, column] scores."""
    documents = [[*map(texts_of, own)] for own in group(row for row in rows if not row.blank)]
    for name, tally in (new_metrics(target_lang) | {"chunk_bleu": new_chunk_tally()}).items():
        texts = [row for document in documents for row in (in_chunks(document) if name == "chunk_bleu" else document)]
        counts_KNC = np.array(
            [
                [tally.add(row[column], *(x for at, x in enumerate(row) if at not in columns)) for row in texts]
                for column in columns
            ]
        )
        rng = np.random.default_rng(0)
        draws = (np.bincount(rng.integers(len(texts), size=len(texts)), minlength=len(texts)) for _ in range(RESAMPLES))
        scores_RK = np.array([[*map(tally.score, draw_N @ counts_KNC)] for draw_N in draws])
        yield name, len(texts), [*map(tally.score, counts_KNC.sum(axis=1))], scores_RK
