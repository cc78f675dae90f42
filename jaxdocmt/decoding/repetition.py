"""What beam search charges a hypothesis for saying again what its sentence has said.

A small model that meets a word which it does not know finds a phrase that it has translated likelier, and repeats it.

Shapes: B rows, K hypotheses, C candidates, L length.
"""

import itertools
from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array


def free_repeats(source: Sequence[int]) -> int:
    """Returns how many repeats a sentence's translation may have at no cost, which is as many as it has itself."""
    pairs = [*itertools.pairwise(source)]
    return len(pairs) - len(set(pairs))


def are_repeats(written_BKL: Array, step_B: Array, length_BK: Array, tokens_BKC: Array) -> Array:
    """Returns whether each candidate has followed the last token before, in a sentence of `length_BK` tokens so far."""
    place_L, step_B11 = jnp.arange(written_BKL.shape[-1]), step_B[:, None, None]
    last_BK1 = jnp.take_along_axis(written_BKL, step_B11 - 1, axis=2, mode="clip")
    follows_BKL = (step_B11 - length_BK[..., None] < place_L) & (place_L < step_B11)
    follows_BKL &= jnp.roll(written_BKL, 1, axis=2) == last_BK1
    return (jnp.where(follows_BKL, written_BKL, -1)[:, :, None] == tokens_BKC[..., None]).any(axis=-1)
