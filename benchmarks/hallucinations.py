"""Fits `check`'s weights on the odd rows of Guerreiro, Voita and Martins's set, and tests the shipped ones on the even.

python -m benchmarks.hallucinations CSV [--model=M]
"""

import argparse
import csv
from pathlib import Path

from jaxdocmt.runtime.process import prepare_process

prepare_process()  # Before JAX is imported.

import numpy as np
import scipy

from jaxdocmt.evaluation.hallucination import THRESHOLD, Checker, Signals, risk_of
from jaxdocmt.files.lines import clean, read_lines
from jaxdocmt.models.pretrained.family import Direction

POSITIVE = ("repetitions", "strong-unsupport", "full-unsupport")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, help="annotated_corpus.csv, perhaps gzipped")
    parser.add_argument("--model", default="google-t5/t5-small")
    options = parser.parse_args()
    rows = [row for row in csv.DictReader(read_lines(options.csv)) if None not in row]  # One has a stray comma.
    pairs = [(clean(row["src"]), clean(row["mt"])) for row in rows]
    checker = Checker.load(options.model, Direction("de", "en"), None)
    signals = checker.signals(pairs)
    odd_N = np.array([int(row[""]) % 2 == 1 for row in rows])
    labels_N = np.array([any(row[name] == "1" for name in POSITIVE) for row in rows])

    print("Fitted on the odd rows:", fit(np.array(signals)[odd_N], labels_N[odd_N]))
    risks_N, even_N = np.array([*map(risk_of, signals)]), ~odd_N
    print(f"Even rows: {even_N.sum():,}, of which {labels_N[even_N].sum()} are hallucinations.")
    print(f"AUROC {auroc(risks_N[even_N], labels_N[even_N]):.1f}, {interval(risks_N[even_N], labels_N[even_N])}")
    print(f"detached, at {THRESHOLD}:", precision_and_recall(risks_N[even_N] >= THRESHOLD, labels_N[even_N]))
    even = [pair for pair, is_even in zip(pairs, even_N, strict=True) if is_even]
    (findings,) = checker.check([[source for source, _ in even]], [[target for _, target in even]])
    for flag, column in (("repetition", "repetitions"), ("omission", "omission")):
        found_N, true_N = np.array([flag in x.flags for x in findings]), np.array([x[column] == "1" for x in rows])
        print(f"{flag}:", precision_and_recall(found_N, true_N[even_N]))


def fit(signals_NF: np.ndarray, labels_N: np.ndarray) -> str:
    """A logistic regression, and the threshold with the best F1."""

    def loss(weights: np.ndarray) -> float:
        return float(np.logaddexp(0, (1 - 2 * labels_N) * (signals_NF @ weights[1:] + weights[0])).sum())

    bias, *weights = scipy.optimize.minimize(loss, np.zeros(1 + signals_NF.shape[1])).x.round(2).tolist()
    risks_N = 100 * scipy.special.expit(signals_NF @ weights + bias)
    threshold = max(range(5, 100, 5), key=lambda x: labels_N[risks_N >= x].sum() / (labels_N.sum() + sum(risks_N >= x)))
    return f"{Signals(*weights)}, bias {bias}, threshold {threshold}"


def auroc(risks_N: np.ndarray, labels_N: np.ndarray) -> float:
    wins = scipy.stats.mannwhitneyu(risks_N[labels_N], risks_N[~labels_N]).statistic
    return float(100 * wins / labels_N.sum() / (~labels_N).sum())


def interval(risks_N: np.ndarray, labels_N: np.ndarray) -> str:
    draws = np.random.default_rng(0).integers(len(risks_N), size=(1000, len(risks_N)))
    return "95% from {:.1f} to {:.1f}".format(
        *np.percentile([auroc(risks_N[x], labels_N[x]) for x in draws], [2.5, 97.5])
    )


def precision_and_recall(found_N: np.ndarray, labels_N: np.ndarray) -> str:
    return f"precision {100 * labels_N[found_N].mean():.1f}, recall {100 * found_N[labels_N].mean():.1f}"


if __name__ == "__main__":
    main()
