"""Stored examples as an epoch sees them: as they are, or in subwords that are drawn anew."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from jaxdocmt.data.examples import Examples, Side
from jaxdocmt.errors import require
from jaxdocmt.vocabulary.lattice import ranges
from jaxdocmt.vocabulary.sampling import draw_segmentations
from jaxdocmt.vocabulary.subwords import OwnVocabulary

# A group's subwords are drawn before it is packed, so it must be small, but its last batch is seldom full.
TOKENS_A_GROUP, BATCHES_A_GROUP = 1 << 19, 16


@dataclasses.dataclass(frozen=True, kw_only=True)
class Regularization:
    """Subword regularisation (Kudo, 2018): one of the `nbest` likeliest segmentations is drawn, by p ** `alpha`."""

    alpha: float = 0.1
    nbest: int = 64
    vocabulary_size: int = 0  # 0 is that of the other models.

    def __post_init__(self) -> None:
        require(self.alpha >= 0, f"regularization.alpha is {self.alpha}. Give 0 or more.")
        require(1 <= self.nbest <= 512, f"regularization.nbest is {self.nbest}. Give 1 to 512.")

    def draw(self, vocabulary: OwnVocabulary, side: Side, ranges_N2: np.ndarray, rng: np.random.Generator) -> Side:
        """Returns these ranges of sentences in new subwords, with an offset for each range."""
        end, stored = side.frame.terminator(last=False), side.tokens[ranges(*side.spans(ranges_N2))]
        tokens = draw_segmentations(vocabulary.unigram_pieces, stored, end, self.nbest, self.alpha, rng)
        stops = np.flatnonzero(tokens == end) + 1
        return Side(tokens, np.append(0, stops[np.cumsum(np.diff(ranges_N2)) - 1]), side.frame)


@dataclasses.dataclass(frozen=True)
class VariedExamples:
    """Stored examples, with a segmentation of its own for each use of a sentence if there is `regularization`."""

    stored: Examples
    regularization: Regularization | None = None
    vocabularies: Sequence[OwnVocabulary] = ()

    def __len__(self) -> int:
        return len(self.stored)

    def groups(self, indices_N: np.ndarray, batch_tokens: int) -> list[np.ndarray]:
        if not self.regularization:
            return [indices_N]
        tokens = self.stored.lengths(indices_N).max(axis=0).sum()
        count = tokens // max(TOKENS_A_GROUP, BATCHES_A_GROUP * batch_tokens)
        return np.array_split(indices_N, np.clip(count, 1, len(indices_N)))

    def take(self, indices_N: np.ndarray, rng: np.random.Generator) -> tuple[Examples, np.ndarray]:
        if not self.regularization:
            return self.stored, indices_N
        direction_N, stored_N = np.divmod(indices_N, len(self.stored.ranges_N2))
        sides = [
            self.regularization.draw(vocabulary, side, self.stored.ranges_N2[stored_N], rng)
            for vocabulary, side in zip(self.vocabularies, self.stored.sides, strict=True)
        ]
        places_N = np.arange(len(indices_N))
        drawn = Examples(tuple(sides), np.stack([places_N, places_N + 1], axis=1))
        return drawn, direction_N * len(places_N) + places_N
