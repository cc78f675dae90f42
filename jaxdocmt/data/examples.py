"""A corpus as flat arrays on disk, written and read without holding it in memory.

Each side has its tokens, with a separator after every sentence, and the offset of every sentence.
An example is a range of sentences, so its tokens are one slice, and sliding windows share them.
"""

import array
import contextlib
import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.corpus import Split
from jaxdocmt.data.templates import OWN_TEMPLATE, Template
from jaxdocmt.data.upsampling import Cues, is_cued
from jaxdocmt.files.atomic import read_json, write_json
from jaxdocmt.settings import encode_settings
from jaxdocmt.text.documents import group
from jaxdocmt.vocabulary.lattice import ranges
from jaxdocmt.vocabulary.subwords import Vocabulary
from jaxdocmt.vocabulary.unknown_characters import carry

SIDES = ("source", "target")


class Tokeniser(NamedTuple):
    """How one side's text becomes tokens."""

    vocabulary: Vocabulary
    frame: Template = OWN_TEMPLATE

    def encode(self, sentence: str) -> list[int]:
        return [*self.vocabulary.encode(sentence), self.frame.terminator(last=False)]


class _Encoded(NamedTuple):
    texts: Sequence[str]
    ids: list[list[int]]  # Of each side.


class Side(NamedTuple):
    tokens: np.ndarray
    offsets: np.ndarray
    frame: Template

    def spans(self, ranges_N2: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns where the tokens of these ranges of sentences start, and their number."""
        starts_N, stops_N = self.offsets[ranges_N2].T
        return starts_N, stops_N - starts_N


@dataclasses.dataclass(frozen=True)
class Examples:
    """For a model of both directions, the stored examples follow again with their sides swapped."""

    sides: tuple[Side, ...]
    ranges_N2: np.ndarray

    @classmethod
    def open(cls, folder: Path) -> Self:
        sides = [
            Side(_map(folder / f"{side}.tokens", "i"), _map(folder / f"{side}.offsets", "q"), Template(**frame))
            for side, frame in read_json(folder / "frames.json").items()
        ]
        return cls(tuple(sides), _map(folder / "ranges", "q").reshape(-1, 2))

    def __len__(self) -> int:
        return len(self.ranges_N2) * (1 + self.sides[0].frame.turns)

    def groups(self, indices_N: np.ndarray, batch_tokens: int) -> list[np.ndarray]:
        return [indices_N]

    def take(self, indices_N: np.ndarray, rng: np.random.Generator) -> tuple["Examples", np.ndarray]:
        return self, indices_N

    def ids(self, side: int) -> set[int]:
        """Returns the ids that occur in one side's text."""
        tokens, block = self.sides[side].tokens, 1 << 24
        return {index for at in range(0, len(tokens), block) for index in np.unique(tokens[at : at + block]).tolist()}

    def lengths(self, indices_N: np.ndarray) -> np.ndarray:
        """Returns [2, N], the tokens of these examples' sources and targets, with their openings."""
        lengths_2N = np.empty((2, len(indices_N)), np.int64)
        for role, side, own_N, _, sizes in self._spans(indices_N):
            lengths_2N[role, own_N] = len(side.frame.opening) + sizes
        return lengths_2N

    def copy(self, indices_N: np.ndarray, tokens_2L: np.ndarray, slots_2N: np.ndarray) -> None:
        """Writes these examples' sources and targets into `tokens_2L`, each from its slot on."""
        for role, side, own_N, starts, sizes in self._spans(indices_N):
            tokens_L, slots, opening = tokens_2L[role], slots_2N[role, own_N], side.frame.opening
            tokens_L[slots[:, None] + np.arange(len(opening))] = opening
            tokens_L[ranges(slots + len(opening), sizes)] = side.tokens[ranges(starts, sizes)]
            tokens_L[slots + len(opening) + sizes - 1] = side.frame.eos

    def _spans(self, indices_N: np.ndarray) -> Iterator[tuple[int, Side, np.ndarray, np.ndarray, np.ndarray]]:
        """Yields for each direction's source and target: its side, its examples, and their starts and sizes there."""
        direction_N, stored_N = np.divmod(indices_N, len(self.ranges_N2))
        turned = [side._replace(frame=side.frame.turned()) for side in self.sides[::-1]]
        for direction, sides in enumerate([self.sides, turned][: 1 + self.sides[0].frame.turns]):
            own_N = direction_N == direction
            for role, side in enumerate(sides):
                yield role, side, own_N, *side.spans(self.ranges_N2[stored_N[own_N]])


@dataclasses.dataclass
class Statistics:
    """What a model trained on the examples has seen."""

    examples: int = 0
    source_tokens: int = 0
    target_tokens: int = 0
    most_sentences: int = 0
    longest_source_sentence: int = 0
    pairs: int = 0
    lacking: int = 0  # Pairs with a character that a vocabulary lacks.
    cued: int = 0  # Windows that are repeated for a cue.
    dropped: Counter[str] = dataclasses.field(default_factory=Counter)


def write_examples(
    folder: Path,
    splits: Sequence[Split],
    tokenisers: Sequence[Tokeniser],
    scheme: ContextScheme,
    pseudo_documents: bool,
    cues: Cues | None = None,
) -> Statistics:
    """Writes the splits into `folder` as `Examples`, and repeats each window in which `cues` are found.

    Lines with no document marks are unrelated, unless `pseudo_documents` says that they are in order.
    """
    statistics = Statistics()
    frames = {side: x.frame for side, x in zip(SIDES, tokenisers, strict=True)}
    write_json(folder / "frames.json", encode_settings(frames))
    with contextlib.ExitStack() as stack:
        tokens = [stack.enter_context(open(folder / f"{side}.tokens", "wb")) for side in SIDES]
        offsets = [stack.enter_context(open(folder / f"{side}.offsets", "wb")) for side in SIDES]
        windows = stack.enter_context(open(folder / "ranges", "wb"))
        for file in offsets:
            file.write(array.array("q", [0]))
        totals, marks = [0, 0], bytearray()

        def write(document: Iterable[_Encoded]) -> Iterator[list[int]]:
            for texts, pair in document:
                for side, ids in enumerate(pair):
                    totals[side] += len(ids)
                    tokens[side].write(array.array("i", ids))
                    offsets[side].write(array.array("q", [totals[side]]))
                marks.append(cues.marks_of(texts) if cues else 0)
                statistics.longest_source_sentence = max(statistics.longest_source_sentence, len(pair[0]))
                yield [len(ids) for ids in pair]

        for split in splits:
            related = scheme.max_sentences > 1 and (pseudo_documents or split.marks_documents())
            for document in _encode(split, tokenisers, scheme.max_tokens, related, statistics):
                base, (pairs, copies) = len(marks), itertools.tee(document)
                for start, _, stop in scheme.training_windows(write(pairs), (x.texts[0] for x in copies)):
                    has_cue = bool(cues) and is_cued(marks[base + start : base + stop])
                    repeats = split.repeats * (cues.repeats if cues and has_cue else 1)
                    statistics.cued += has_cue
                    windows.write(array.array("q", [base + start, base + stop]) * repeats)
                    statistics.examples += repeats
                    statistics.most_sentences = max(statistics.most_sentences, stop - start)
    statistics.source_tokens, statistics.target_tokens = totals
    return statistics


def _encode(
    split: Split, tokenisers: Sequence[Tokeniser], max_tokens: int, related: bool, statistics: Statistics
) -> Iterator[Iterable[_Encoded]]:
    """Yields runs of neighbouring pairs. A pair that is too long ends its run."""

    def encode(texts: Sequence[str]) -> list[list[int]]:
        lacking = [tokeniser.vocabulary.lacks(text) for tokeniser, text in zip(tokenisers, texts, strict=True)]
        statistics.pairs += 1
        statistics.lacking += any(lacking)
        if lacking[0]:  # With the stand-ins that translation uses, so that a model learns to copy them.
            texts = [carry(text, tokeniser.vocabulary).text for tokeniser, text in zip(tokenisers, texts, strict=True)]
        return [tokeniser.encode(text) for tokeniser, text in zip(tokenisers, texts, strict=True)]

    for document in group(split.pairs(statistics.dropped)):
        pairs = (_Encoded(row.texts, encode(row.texts)) for row in document)
        for fits, run in itertools.groupby(pairs, lambda pair: max(map(len, pair.ids)) <= max_tokens):
            if not fits:
                statistics.dropped[f"a side has over {max_tokens:,} subwords"] += sum(1 for _ in run)
            elif related:
                yield run
            else:
                yield from ([pair] for pair in run)


def _map(path: Path, dtype: str) -> np.ndarray:
    return np.asarray(np.memmap(path, dtype, mode="r")) if path.stat().st_size else np.zeros(0, dtype)
