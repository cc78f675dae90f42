"""Lets a search know which word a hypothesis is writing, however that word is cut into tokens.

A ban on tokens would not hold: denied "▁Sie", a model writes "▁Si" and "e". So each hypothesis carries a hash of the
letters since its last space or punctuation mark. Shapes: B rows, K hypotheses, N banned words, V vocabulary.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import regex
from jax import Array

MOST_BANNED = 64  # Words in one search. Every search has room for so many, so that one program serves them all.
NO_WORD = 0  # The hash of no letters.
_BASE, _MODULUS = 0x9E3779B1, 2**32
_LAST_WORD = regex.compile(r"(?r)[\w\N{REPLACEMENT CHARACTER}]*\Z")  # A lone byte is mostly part of a letter.


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Spelling:
    """What each token does to the hash: it multiplies it, by zero if it begins a word, and adds its own letters."""

    factors_V: Any
    letters_V: Any

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        """`texts` has what each token adds to a sentence, with the space before it. A control token has no text."""
        words = [_LAST_WORD.match(text)[0] for text in texts]
        factors = [pow(_BASE, len(x), _MODULUS) if x and x == text else 0 for x, text in zip(words, texts, strict=True)]
        return cls(np.array(factors, np.uint32), np.array([*map(_hash, words)], np.uint32))

    def after(self, words_BK: Array, tokens_BK: Array) -> Array:
        return words_BK * self.factors_V[tokens_BK] + self.letters_V[tokens_BK]

    def hashes(self, words: Sequence[Sequence[int]]) -> np.ndarray:
        """Returns the hash of the word that ends each sequence of tokens, padded to [N]."""
        hashes_N = np.full(MOST_BANNED, NO_WORD, np.uint32)
        for at, tokens in enumerate(words):
            for token in tokens:
                hashes_N[at] = (int(hashes_N[at]) * int(self.factors_V[token]) + int(self.letters_V[token])) % _MODULUS
        return hashes_N


def is_among(words_BK: Array, banned_BN: Array) -> Array:
    return (words_BK != NO_WORD) & jnp.any(words_BK[..., None] == banned_BN[:, None], axis=-1)


def _hash(letters: str) -> int:
    total = NO_WORD
    for letter in letters:
        total = (total * _BASE + ord(letter)) % _MODULUS
    return total
