"""Which words of a translation stand for which words of its source."""

import dataclasses
import difflib
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import regex

from jaxdocmt.text.markup.placeholders import UNSPACED

WORD = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[\w--[{UNSPACED}]]+", regex.V1)
_WORD_OR_SIGN = regex.compile(rf"{WORD.pattern}|\S", regex.V1)

Interval = tuple[int, int]  # Of characters, as in a slice.


@dataclasses.dataclass(frozen=True, eq=False)
class Alignment:
    """The words of two texts, and how strongly each two are linked. A punctuation mark counts as a word."""

    source: str
    target: str
    source_words: Sequence[Interval]
    target_words: Sequence[Interval]
    weights_TS: np.ndarray  # A target word's weights sum to 1 at most. The rest went to no word.

    def shares(self, source: Interval) -> np.ndarray:
        """Returns, for each target word, the share of its links that go to the words in an interval of the source."""
        inside_S = np.array([start < source[1] and source[0] < stop for start, stop in self.source_words], bool)
        return np.asarray(self.weights_TS[:, inside_S].sum(axis=1) / np.maximum(self.weights_TS.sum(axis=1), 1e-9))

    def in_target(self, source: Interval) -> Interval | None:
        """Returns the run of whole target words that translates an interval of the source, if any attends to it."""
        shares_T = self.shares(source)
        if not shares_T.any():
            return None
        sums = np.concatenate([[0], np.cumsum(shares_T - shares_T.max() / 2)])
        stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
        return self.target_words[int(np.argmin(sums[:stop]))][0], self.target_words[stop - 1][1]

    def in_source(self, target: Interval) -> Interval | None:
        """Returns the run of whole source words that an interval of the target translates."""
        return Alignment(self.target, self.source, self.target_words, self.source_words, self.weights_TS.T).in_target(
            target
        )


def words_in(text: str) -> list[Interval]:
    return [match.span() for match in _WORD_OR_SIGN.finditer(text)]


def word_alignment(
    source: str, target: str, source_pieces: Sequence[str], target_pieces: Sequence[str], attention_TS: np.ndarray
) -> Alignment:
    """Pools the attention between subwords: a source word gets their sum, and a target word their mean."""
    source_words, target_words = words_in(source), words_in(target)
    of_source_PW = _overlap(source_pieces, [source[slice(*word)] for word in source_words])
    of_target_PW = _overlap(target_pieces, [target[slice(*word)] for word in target_words])
    of_source_PW /= np.maximum(of_source_PW.sum(axis=1, keepdims=True), 1)
    of_target_PW /= np.maximum(of_target_PW.sum(axis=0, keepdims=True), 1)
    return Alignment(source, target, source_words, target_words, of_target_PW.T @ attention_TS @ of_source_PW)


def _overlap(pieces: Sequence[str], words: Sequence[str]) -> np.ndarray:
    """Returns [pieces, words], with 1 where they have a character in common. Their spellings may differ a little."""
    (spelled, piece_at), (written, word_at) = _characters(pieces), _characters(words)
    overlap_PW = np.zeros((len(pieces), len(words)), np.float32)
    for one, other in _matches(spelled, written):
        overlap_PW[piece_at[one], word_at[other]] = 1
    return overlap_PW


def _characters(parts: Sequence[str]) -> tuple[str, list[int]]:
    """Returns the parts end to end, without case or spaces, and the part that each character is from."""
    bare = ["".join(part.lower().split()) for part in parts]
    return "".join(bare), [*itertools.chain.from_iterable([at] * len(part) for at, part in enumerate(bare))]


def _matches(one: str, other: str) -> Iterator[tuple[int, int]]:
    """Yields the places that correspond in two spellings of a text. Where they differ, it goes by proportion."""
    if one == other:
        yield from zip(range(len(one)), range(len(one)), strict=True)
        return
    for _, start, stop, low, high in difflib.SequenceMatcher(None, one, other, autojunk=False).get_opcodes():
        steps = max(stop - start, high - low) if start < stop and low < high else 0
        yield from ((start + x * (stop - start) // steps, low + x * (high - low) // steps) for x in range(steps))
