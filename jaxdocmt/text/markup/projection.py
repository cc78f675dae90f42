"""Carries places in a text over to its translation, by the alignments of its sentences."""

import bisect
import dataclasses
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from jaxdocmt.text.alignment import WORD, Alignment, Interval, matches, overlapping, words_in

LEAST_EVIDENCE = 0.2  # If no target word gives so much of its attention to some words, the translation lacks them.


class Projection:
    """The texts may differ a little from those that were aligned, as after a repair."""

    def __init__(self, source: str, target: str, alignments: Sequence[Alignment]) -> None:
        alignments = [x for x in alignments if x.source_words and x.target_words]
        sources = _moved([(x.source, x.source_words) for x in alignments], source)
        targets = _moved([(x.target, x.target_words) for x in alignments], target)
        self._sentences = [
            dataclasses.replace(x, source=source, target=target, source_words=own, target_words=other)
            for x, own, other in zip(alignments, sources, targets, strict=True)
        ]
        self._starts = [x.source_words[0][0] for x in self._sentences]
        self.edges: dict[int, int] = {}  # Where each sentence begins and ends, and where its translation does.
        for own, other in zip(sources, targets, strict=True):
            self.edges |= {own[0][0]: other[0][0], own[-1][1]: other[-1][1]}

    def run(self, source: Interval, allowed: Callable[[Interval], bool] = lambda _: True) -> Interval | None:
        """Returns the words that translate an interval of the source. Those at its ends must be allowed."""
        first, last = self._sentence_at(source[0]), self._sentence_at(source[1] - 1)
        ends = [x for own in dict.fromkeys((first, last)) if own and (x := _run(own, source, allowed))]
        return (ends[0][0], ends[-1][1]) if ends else None

    def evidence(self, source: Interval) -> float:
        """Returns the greatest share of its links that a target word gives to an interval of the source."""
        ends = {self._sentence_at(source[0]), self._sentence_at(source[1] - 1)}
        return max((float(x.shares(source).max()) for x in ends if x), default=0.0)

    def cuts(self, at: int) -> list[int]:
        """Returns where the words of a sentence's translation begin, first those that fewest links cross `at` for."""
        if not (sentence := self._sentence_at(at)):
            return []
        # A word that is put before the cut gains its links to what stands before `at`, and loses the others.
        gains_T = sentence.shares((0, at)) - sentence.shares((at, len(sentence.source)))
        return [sentence.target_words[x][0] for x in np.argsort(gains_T - gains_T.cumsum(), kind="stable")]

    def _sentence_at(self, at: int) -> Alignment | None:
        return self._sentences[max(0, bisect.bisect(self._starts, at) - 1)] if self._sentences else None


def _run(sentence: Alignment, source: Interval, allowed: Callable[[Interval], bool]) -> Interval | None:
    """An interval that has all of a sentence's words gets all of its translation's."""
    allowed_T = np.array([*map(allowed, sentence.target_words)])
    own, other = (
        [x for x in words if WORD.match(text, *x)]
        for text, words in ((sentence.source, sentence.source_words), (sentence.target, sentence.target_words))
    )
    if own and other and overlapping(own, source).all() and all(map(allowed, other)):
        return other[0][0], other[-1][1]
    return sentence.in_target(source, allowed_T)


def _moved(sentences: Sequence[tuple[str, Sequence[Interval]]], text: str) -> list[list[Interval]]:
    """Returns where the sentences' words stand in a text made of them. One that it lacks gets an empty interval."""
    old, new = [own[slice(*word)] for own, words in sentences for word in words], words_in(text)
    found = dict[int, Interval]()
    for one, other in matches(old, [text[slice(*word)] for word in new]) if old else ():
        found[one] = found.get(one, new[other])[0], new[other][1]
    places = [(0, 0)]
    for at in range(len(old)):
        places.append(found.get(at, (places[-1][1],) * 2))
    left = iter(places[1:])
    return [[*itertools.islice(left, len(words))] for _, words in sentences]
