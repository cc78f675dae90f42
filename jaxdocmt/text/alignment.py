"""Which words of a translation stand for which words of its source."""

import dataclasses
import difflib
import functools
import itertools
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np
import regex

from jaxdocmt.text.markup.placeholders import UNSPACED

WORD = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[\w--[{UNSPACED}]]+", regex.V1)
_WORD_OR_SIGN = regex.compile(rf"{WORD.pattern}|\S", regex.V1)

# All were chosen on the dev sets in docs/placeholders.md.
LIKENESS_BONUS, NEIGHBOUR_BONUS = 1.0, 2.0  # For a link between words that look alike, and one beside another link.
LEAST_SHARE, FOREIGN_COST = 0.2, 0.25  # What a word costs a run, and what its links to other words do.

Interval = tuple[int, int]  # Of characters, as in a slice.


@dataclasses.dataclass(frozen=True, eq=False)
class Alignment:
    """The words of two texts, and how strongly each two are linked. A punctuation mark counts as a word."""

    source: str
    target: str
    source_words: Sequence[Interval]
    target_words: Sequence[Interval]
    weights_TS: np.ndarray  # A target word's weights sum to 1 at most. The rest went to no word.

    @functools.cached_property
    def links_TS(self) -> np.ndarray:
        """The weights, sharpened by spelling and by the neighbours' links. A target word's sum to 1, if it has any."""
        likeness_TS = likenesses(texts_of(self.target, self.target_words), texts_of(self.source, self.source_words))
        links_TS = _normalised(self.weights_TS * (1 + LIKENESS_BONUS * likeness_TS))
        padded = np.pad(links_TS, 1)
        diagonal_TS = padded[:-2, :-2] + padded[2:, 2:] + padded[:-2, 2:] + padded[2:, :-2]
        return _normalised(links_TS * (1 + NEIGHBOUR_BONUS * diagonal_TS))

    def shares(self, source: Interval) -> np.ndarray:
        """Returns, for each target word, the share of its links that go to the words in an interval of the source."""
        return np.asarray(self.links_TS[:, overlapping(self.source_words, source)].sum(axis=1))

    def in_target(self, source: Interval, allowed_T: np.ndarray | None = None) -> Interval | None:
        """Returns the run of whole target words, of those allowed, that translates an interval of the source."""
        inside_S = overlapping(self.source_words, source)
        # An article looks at its noun too, so a link counts less where its source word has a stronger one.
        links_TS = self.links_TS * (self.links_TS / self.links_TS.max(axis=0, initial=1e-9)) ** 2
        own_T = links_TS[:, inside_S].sum(axis=1) * (1 if allowed_T is None else allowed_T)
        if not own_T.any():
            return None
        gains_T = own_T - FOREIGN_COST * links_TS[:, ~inside_S].sum(axis=1) - LEAST_SHARE * own_T.max()
        edges = [self.source[slice(*self.source_words[at])] for at in np.flatnonzero(inside_S)[[0, -1]]]
        # It begins with punctuation only if the source's words do, and so for its end.
        words_T = np.array([bool(WORD.match(x)) for x in texts_of(self.target, self.target_words)])
        may_begin_T, may_end_T = ((own_T > 0) & (words_T | (not WORD.match(edge))) for edge in edges)
        run = best_run(gains_T if allowed_T is None else np.where(allowed_T, gains_T, -np.inf), may_begin_T, may_end_T)
        return run and (self.target_words[run[0]][0], self.target_words[run[1] - 1][1])

    def turned(self) -> "Alignment":
        """Returns the same links with the target for the source."""
        return Alignment(self.target, self.source, self.target_words, self.source_words, self.weights_TS.T)


def best_run(gains: np.ndarray, may_begin: np.ndarray, may_end: np.ndarray) -> Interval | None:
    """Returns the slice with the greatest sum, of those that begin and end where they may."""
    best, found, total, start = -np.inf, None, -np.inf, 0
    for at, gain in enumerate(gains.tolist()):
        if may_begin[at] and total <= 0:
            total, start = 0, at
        total += gain
        if may_end[at] and total > best:
            best, found = total, (start, at + 1)
    return found


def overlapping(words: Sequence[Interval], interval: Interval) -> np.ndarray:
    return np.array([start < interval[1] and interval[0] < stop for start, stop in words], bool)


def likenesses(words: Sequence[str], others: Sequence[str]) -> np.ndarray:
    """Returns [words, others]: the share of their character trigrams that each two have in common."""
    own, other = [*map(_trigrams, words)], [*map(_trigrams, others)]
    return np.array([[2 * len(x & y) / (len(x) + len(y)) for y in other] for x in own]).reshape(len(own), len(other))


def words_in(text: str) -> list[Interval]:
    return [match.span() for match in _WORD_OR_SIGN.finditer(text)]


def texts_of(text: str, words: Sequence[Interval]) -> list[str]:
    return [text[start:stop] for start, stop in words]


def word_alignment(
    source: str, target: str, source_pieces: Sequence[str], target_pieces: Sequence[str], attention_TS: np.ndarray
) -> Alignment:
    """Pools the attention between subwords: a source word gets their sum, and a target word their mean."""
    source_words, target_words = words_in(source), words_in(target)
    of_source_PW = _overlap(source_pieces, texts_of(source, source_words))
    of_target_PW = _overlap(target_pieces, texts_of(target, target_words))
    of_source_PW /= np.maximum(of_source_PW.sum(axis=1, keepdims=True), 1)
    of_target_PW /= np.maximum(of_target_PW.sum(axis=0, keepdims=True), 1)
    return Alignment(source, target, source_words, target_words, of_target_PW.T @ attention_TS @ of_source_PW)


def _normalised(weights_TS: np.ndarray) -> np.ndarray:
    return np.asarray(weights_TS / np.maximum(weights_TS.sum(axis=1, keepdims=True), 1e-9))


@functools.lru_cache(maxsize=10_000)
def _trigrams(word: str) -> frozenset[str]:
    """Accents are left out, since inflection changes them: muß, müssen."""
    bare = regex.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", word.casefold()))
    return frozenset(f" {bare} "[at : at + 3] for at in range(max(1, len(bare))))


def _overlap(pieces: Sequence[str], words: Sequence[str]) -> np.ndarray:
    """Returns [pieces, words], with 1 where they have a character in common. Their spellings may differ a little."""
    (spelled, piece_at), (written, word_at) = _characters(pieces), _characters(words)
    overlap_PW = np.zeros((len(pieces), len(words)), np.float32)
    for one, other in matches(spelled, written):
        overlap_PW[piece_at[one], word_at[other]] = 1
    return overlap_PW


def _characters(parts: Sequence[str]) -> tuple[str, list[int]]:
    """Returns the parts end to end, without case or spaces, and the part that each character is from."""
    bare = ["".join(part.lower().split()) for part in parts]
    return "".join(bare), [*itertools.chain.from_iterable([at] * len(part) for at, part in enumerate(bare))]


def matches(one: Sequence[str], other: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yields the places that correspond in two versions of a text. Where they differ, it goes by proportion."""
    if one == other:
        yield from zip(range(len(one)), range(len(one)), strict=True)
        return
    matcher = difflib.SequenceMatcher(None, one, other, autojunk=len(one) > 2000)  # Without it, time is quadratic.
    for _, start, stop, low, high in matcher.get_opcodes():
        steps = max(stop - start, high - low) if start < stop and low < high else 0
        yield from ((start + x * (stop - start) // steps, low + x * (high - low) // steps) for x in range(steps))


def without_links(source: str, target: str) -> Alignment:
    """Returns an alignment that knows only where the two texts' words are."""
    own, other = words_in(source), words_in(target)
    return Alignment(source, target, own, other, np.zeros((len(other), len(own))))


def visible_length(text: str) -> int:
    """Counts the characters that are no white space, which cutting a text into sentences leaves as they are."""
    return sum(map(len, text.split()))
