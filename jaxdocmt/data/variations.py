"""Stored examples as an epoch sees them: in both directions, or in subwords that are drawn anew."""

import dataclasses
import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from jaxdocmt.data.examples import Examples, Side
from jaxdocmt.data.templates import Template
from jaxdocmt.errors import require
from jaxdocmt.vocabulary.subwords import OwnVocabulary


@dataclasses.dataclass(frozen=True, kw_only=True)
class Regularization:
    """Subword regularisation (Kudo, 2018): one of the `nbest` likeliest segmentations is drawn, by p ** `alpha`."""

    alpha: float = 0.1
    nbest: int = 64
    vocabulary_size: int = 0  # 0 is that of the other models.

    def __post_init__(self) -> None:
        require(self.alpha >= 0, f"regularization.alpha is {self.alpha}. Give 0 or more.")
        require(1 <= self.nbest <= 512, f"regularization.nbest is {self.nbest}. Give 1 to 512.")

    def draw(
        self, vocabulary: OwnVocabulary, sentences: Sequence[Sequence[int]], rng: np.random.Generator
    ) -> list[list[int]]:
        """Returns a new segmentation of each sentence. SentencePiece's own sampling would not repeat after a resume."""
        places = defaultdict(list)
        for place, ids in enumerate(sentences):
            places[tuple(ids)].append(place)
        drawn: list[list[int]] = [[]] * len(sentences)
        for ids, own in places.items():
            spellings, scores = zip(*vocabulary.segmentations(ids, self.nbest), strict=True)
            best = max(scores)
            bounds = np.cumsum([math.exp(self.alpha * (score - best)) for score in scores])
            for place, pick in zip(own, np.searchsorted(bounds, rng.random(len(own)) * bounds[-1]), strict=True):
                drawn[place] = spellings[pick]
        return drawn


@dataclasses.dataclass(frozen=True)
class VariedExamples:
    """Stored examples, perhaps resegmented. For a model of both directions, they follow again with sides swapped."""

    stored: Examples
    regularization: Regularization | None = None
    vocabularies: Sequence[OwnVocabulary] = ()

    def __len__(self) -> int:
        return len(self.stored) * (1 + self.stored.sides[0].frame.turns)

    def take(self, indices_N: np.ndarray, rng: np.random.Generator) -> tuple[Examples, np.ndarray]:
        if not (self.regularization or self.stored.sides[0].frame.turns):
            return self.stored, indices_N
        turned_N, stored_N = np.divmod(indices_N, len(self.stored))
        ranges = [range(*ends) for ends in self.stored.ranges_N2[stored_N].tolist()]
        sentences = [self._sentences(side, sorted(set().union(*ranges)), rng) for side in (0, 1)]
        frames = [(side.frame, side.frame.turned()) for side in self.stored.sides]
        sides = []
        for role in (0, 1):
            examples = [
                frames[role ^ turned][turned].join([sentences[role ^ turned][number] for number in numbers])
                for turned, numbers in zip(turned_N.tolist(), ranges, strict=True)
            ]
            tokens, offsets = np.fromiter(itertools.chain(*examples), np.int32), np.cumsum([0, *map(len, examples)])
            sides.append(Side(tokens, offsets, Template(frames[role][0].eos)))  # The openings are among the tokens.
        places_N = np.arange(len(ranges))
        return Examples(tuple(sides), np.stack([places_N, places_N + 1], axis=1)), places_N

    def _sentences(self, side: int, numbers: list[int], rng: np.random.Generator) -> dict[int, list[int]]:
        tokens, offsets, _ = self.stored.sides[side]
        sentences = [tokens[offsets[number] : offsets[number + 1] - 1].tolist() for number in numbers]
        if self.regularization:
            sentences = self.regularization.draw(self.vocabularies[side], sentences, rng)
        return dict(zip(numbers, sentences, strict=True))
