"""What shows how far a test set is from the training text, and how often a system fails on it outright."""

from collections.abc import Iterable, Sequence

import regex
from sacrebleu.metrics import CHRF

from jaxdocmt.files.lines import clean

_WORD = regex.compile(r"\w+")


def oov_rates(training: Iterable[str], tests: Sequence[Iterable[str]]) -> list[float]:
    """Returns the percentage of each test set's running words that the training text lacks, whatever their case."""
    words = [[word for line in lines for word in _WORD.findall(line.casefold())] for lines in tests]
    unseen = set().union(*words)
    for line in training:
        unseen.difference_update(_WORD.findall(line.casefold()))
    return [100 * sum(word in unseen for word in own) / max(1, len(own)) for own in words]


def share_under_chrf_10(pairs: Iterable[Sequence[str]]) -> float:
    """Returns the percentage of (hypothesis, reference) pairs under chrF 10, the usual stand-in for hallucination."""
    chrf = CHRF()
    lows = [chrf.sentence_score(clean(hypothesis), [reference]).score < 10 for hypothesis, reference in pairs]
    return 100 * sum(lows) / len(lows)
