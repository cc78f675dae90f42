"""Where each token stands, and so what it may attend to.

A plain model counts positions from the start of an example. A *sentence-aware* model counts them from
the start of each sentence, and its attention is biased towards nearby sentences. That adds no weights
and changes nothing for a lone sentence, so a sentence model reads documents from its first update on.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

HIDDEN = -1e9  # Finite, so that a row of padding attends to something and stays a number.


class Places(NamedTuple):
    """Arrays of one shape, an entry a token."""

    example: Array  # Which of the examples packed into a row, from 1. 0 is padding.
    sentence: Array  # Within the example. Always 0 in a plain model.
    position: Array  # Within the sentence.


def shift_right(x_BL: Array, first: int) -> Array:
    return jnp.pad(x_BL[:, :-1], ((0, 0), (1, 0)), constant_values=first)


def locate(tokens_BL: Array, examples_BL: Array, separator_id: int | None) -> Places:
    """A separator belongs to the sentence that it closes. With `None`, an example is one sentence."""
    index_BL = lax.broadcasted_iota(jnp.int32, tokens_BL.shape, 1)
    opens_example = examples_BL != shift_right(examples_BL, -1)
    opens_sentence = opens_example
    if separator_id is not None:
        opens_sentence |= shift_right(tokens_BL, -1) == separator_id
    count_BL = jnp.cumsum(opens_sentence, axis=1)
    return Places(
        example=examples_BL,
        sentence=count_BL - lax.cummax(count_BL * opens_example, axis=1),
        position=index_BL - lax.cummax(index_BL * opens_sentence, axis=1),
    )


def precedes(queries: Places, keys: Places) -> Array:
    """[B, Q, K]: whether the key is the query or comes before it."""
    ahead_BQK = queries.sentence[:, :, None] - keys.sentence[:, None, :]
    return (ahead_BQK > 0) | (ahead_BQK == 0) & (queries.position[:, :, None] >= keys.position[:, None, :])


def sentence_bias(query_sentences_BQ: Array, key_sentences_BK: Array, heads: int) -> Array:
    """[B, H, Q, K]: the first head all but keeps to its sentence, and the last looks freely around."""
    ahead_BQK = query_sentences_BQ[:, :, None] - key_sentences_BK[:, None, :]
    # A later sentence counts as further away than an earlier one, which tells the two apart.
    distance_BQK = jnp.where(ahead_BQK >= 0, ahead_BQK, 1 - ahead_BQK)
    slopes_H = jnp.asarray(np.geomspace(8, 1, heads), jnp.float32)
    return -slopes_H[:, None, None] * jnp.log2(1.0 + distance_BQK)[:, None]


def sinusoids(positions: Array, width: int) -> Array:
    """Sines, then cosines. Computed, not looked up, so that no input is too long."""
    angles = positions[..., None] * (10_000 ** -np.linspace(0, 1, width // 2, endpoint=False, dtype=np.float32))
    return jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], axis=-1)
