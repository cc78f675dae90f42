"""Noise in a training batch, drawn anew each time that an example is used.

Shapes: N the tokens of a batch, without its padding; E its examples; U its distinct tokens.
"""

import dataclasses

import numpy as np

from jaxdocmt.data.batches import Batch
from jaxdocmt.data.templates import OWN_TEMPLATE, Template


@dataclasses.dataclass(frozen=True, kw_only=True)
class Noise:
    frame: Template
    target_frame: Template = OWN_TEMPLATE
    mask: int
    random_words: float = 0.0  # The share of subwords that become another of the batch's.
    coword: float = 0.0  # The share of one sentence's subwords that are masked, so that its context must help.
    last_sentence: bool = False  # That sentence is an example's last, not one drawn at random.
    respelling: float = 0.0  # The share of a target's rare, recurring subwords that become another throughout.

    def __bool__(self) -> bool:
        return bool(self.random_words or self.coword or self.respelling)

    def add_to(self, batch: Batch, rng: np.random.Generator) -> Batch:
        batch = self._in_source(batch, rng) if self.random_words or self.coword else batch
        return self._respelled(batch, rng) if self.respelling else batch

    def _in_source(self, batch: Batch, rng: np.random.Generator) -> Batch:
        rows_N, columns_N = np.nonzero(batch.source_examples_BS)
        tokens_N, numbers_N = batch.source_BS[rows_N, columns_N], batch.source_examples_BS[rows_N, columns_N]
        opens_N = (np.diff(rows_N, prepend=-1) != 0) | (np.diff(numbers_N, prepend=0) != 0)
        example_N, first_E = np.cumsum(opens_N) - 1, np.flatnonzero(opens_N)
        closes_N = (tokens_N == self.frame.eos) | (tokens_N == self.frame.terminator(last=False))
        word_N = ~closes_N & (np.arange(len(tokens_N)) - first_E[example_N] >= len(self.frame.opening))

        sentence_N = np.cumsum(closes_N) - closes_N
        sentences_E = np.add.reduceat(closes_N, first_E, dtype=int)
        current_E = sentence_N[first_E] + (sentences_E - 1 if self.last_sentence else rng.integers(sentences_E))
        swapped_N, masked_N = word_N & (rng.random((2, len(tokens_N))) < [[self.random_words], [self.coword]])
        tokens_N[swapped_N] = rng.choice(tokens_N[word_N], swapped_N.sum())
        tokens_N[masked_N & (sentence_N == current_E[example_N])] = self.mask

        source_BS = batch.source_BS.copy()
        source_BS[rows_N, columns_N] = tokens_N
        return batch._replace(source_BS=source_BS)

    def _respelled(self, batch: Batch, rng: np.random.Generator) -> Batch:
        """Replaces rare target subwords throughout an example, so that a model learns to copy names from its context.

        A subword is rare if no other example of the batch has it.
        """
        rows_N, columns_N = np.nonzero(batch.target_examples_BT)
        tokens_N, frame = batch.target_BT[rows_N, columns_N], self.target_frame
        example_N = rows_N * batch.target_BT.shape[1] + batch.target_examples_BT[rows_N, columns_N]
        sentence_N = np.cumsum(tokens_N == frame.terminator(last=False))
        tokens_U, first_U, which_N = np.unique(tokens_N, return_index=True, return_inverse=True)
        last_U = len(tokens_N) - 1 - np.unique(tokens_N[::-1], return_index=True)[1]
        rare_U = example_N[first_U] == example_N[last_U]
        rare_U &= ~np.isin(tokens_U, [frame.eos, frame.terminator(last=False), *frame.opening, *frame.turned().opening])
        chosen_U = rare_U & (sentence_N[first_U] < sentence_N[last_U]) & (rng.random(len(tokens_U)) < self.respelling)
        tokens_U[chosen_U] = rng.choice(tokens_U[rare_U], chosen_U.sum())

        target_BT = batch.target_BT.copy()
        target_BT[rows_N, columns_N] = tokens_U[which_N]
        return batch._replace(target_BT=target_BT)
