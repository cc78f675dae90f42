"""Whether two systems differ by more than chance.

Shapes: K translations, N segments, R resamples, C counts.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxdocmt.metrics.corpus import in_chunks, new_chunk_tally, new_metrics, texts_of
from jaxdocmt.text.documents import Row, group

RESAMPLES = 1000
SIGNIFICANT = 0.05


class Resampled(NamedTuple):
    """One metric's scores of several translations, on a test set and on the same resamples of it."""

    segments: int
    scores_K: np.ndarray
    scores_RK: np.ndarray

    @classmethod
    def of_counts(cls, counts_KNC: np.ndarray, score: Callable[[np.ndarray], float]) -> "Resampled":
        segments, rng = counts_KNC.shape[1], np.random.default_rng(0)
        draws = (np.bincount(rng.integers(segments, size=segments), minlength=segments) for _ in range(RESAMPLES))
        scores_RK = np.array([[*map(score, draw_N @ counts_KNC)] for draw_N in draws])
        return cls(segments, np.array([*map(score, counts_KNC.sum(axis=1))]), scores_RK)

    @classmethod
    def of_means(cls, scores_KN: Any) -> "Resampled":
        """For a metric whose score of a text is the mean of its segments'."""
        return cls.of_counts(np.array(scores_KN, float)[..., None], lambda total: total[0] / len(scores_KN[0]))

    def interval(self) -> list[float]:
        """Returns the first translation's 95% interval."""
        return [*map(float, np.percentile(self.scores_RK[:, 0], [2.5, 97.5]))]

    def paired_test(self) -> dict[str, float]:
        """Compares the first translation with the second (Koehn, 2004), with the p-value that sacreBLEU reports."""
        (score, baseline), gaps_R = self.scores_K.tolist(), np.abs(self.scores_RK[:, 0] - self.scores_RK[:, 1])
        # Centred, the resampled gaps show what chance alone would give.
        as_large = np.sum(gaps_R - gaps_R.mean() >= abs(score - baseline))
        # Every resample of one segment is the same, which is no evidence.
        p_value = float((as_large + 1) / (RESAMPLES + 1)) if self.segments > 1 else 1.0
        return {"baseline": baseline, "difference": score - baseline, "p_value": p_value}

    def test_over_seeds(self, own: int, by_chance: tuple[bool, bool], paired: bool = False) -> dict[str, float]:
        """Compares the mean of the first `own` translations, a seed each, with the mean of the others.

        This is a t-test whose variance is that of the test set's resamples plus that of the seeds, with Satterthwaite's
        degrees of freedom. Systems with the same seeds may share models, and are `paired` seed by seed. Otherwise the
        seeds' variance is pooled, and counts for each system whose seed matters at all, as `by_chance` says.
        """
        from scipy.stats import t  # Slow to import.

        groups = np.split(self.scores_K, [own])
        difference = groups[0].mean() - groups[1].mean()
        of_test = np.var(self.scores_RK[:, :own].mean(axis=1) - self.scores_RK[:, own:].mean(axis=1), ddof=1)
        freedom = len(self.scores_K) - 2
        pooled = sum(len(scores) * scores.var() for scores in groups) / freedom
        of_seeds = pooled * sum(varies / len(scores) for scores, varies in zip(groups, by_chance, strict=True))
        if paired:
            freedom, of_seeds = own - 1, np.var(groups[0] - groups[1], ddof=1) / own
        variance, p_value = of_test + of_seeds, 1.0
        if variance and self.segments > 1:
            freedom = variance**2 / (of_seeds**2 / freedom + of_test**2 / (self.segments - 1))
            p_value = 2 * t.sf(abs(difference) / variance**0.5, freedom)
        elif difference and self.segments > 1:  # Each segment and each seed shows the same difference.
            p_value = 0.0
        return {"baseline": float(groups[1].mean()), "difference": float(difference), "p_value": float(p_value)}


def compare(rows: Iterable[Row], target_lang: str = "") -> dict[str, dict[str, float]]:
    """Returns each metric's paired test. Each row is a hypothesis, its reference and a baseline's hypothesis."""
    return {name: resampled.paired_test() for name, resampled in resample(rows, (0, 2), target_lang)}


def intervals(rows: Iterable[Row], target_lang: str = "") -> dict[str, list[float]]:
    """Returns each metric's 95% bootstrap interval. Each row is a hypothesis and its reference."""
    return {name: resampled.interval() for name, resampled in resample(rows, (0,), target_lang)}


def compare_wins(wins: Sequence[bool], baseline_wins: Sequence[bool]) -> dict[str, float]:
    """Compares two systems' accuracies on the same examples, by McNemar's exact test."""
    from scipy.stats import binomtest  # Slow to import.

    ours = [win for win, other in zip(wins, baseline_wins, strict=True) if win != other]
    return {
        "baseline": 100 * sum(baseline_wins) / len(wins),
        "difference": 100 * (sum(wins) - sum(baseline_wins)) / len(wins),
        "p_value": float(binomtest(sum(ours), len(ours)).pvalue) if ours else 1.0,
    }


def resample(rows: Iterable[Row], columns: Sequence[int], target_lang: str) -> Iterator[tuple[str, Resampled]]:
    """Yields BLEU's and chrF's resamples for the translations in these columns. The other columns are references."""
    documents = [[*map(texts_of, own)] for own in group(row for row in rows if not row.blank)]
    for name, tally in (new_metrics(target_lang) | {"chunk_bleu": new_chunk_tally()}).items():
        texts = [row for document in documents for row in (in_chunks(document) if name == "chunk_bleu" else document)]
        counts_KNC = [
            [tally.add(row[column], *(x for at, x in enumerate(row) if at not in columns)) for row in texts]
            for column in columns
        ]
        yield name, Resampled.of_counts(np.array(counts_KNC), tally.score)
