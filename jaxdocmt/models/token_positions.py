"""Where each token stands, and so what it may attend to.

A plain model counts positions from the start of an example. A *sentence-aware* model counts them from
the start of each sentence, and its attention is biased towards nearby sentences. That adds no weights
and changes nothing for a lone sentence, so a sentence model reads documents from its first update on.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdocmt.data.batches import Branches

ELSEWHERE = 8  # The distance in tokens at which all of another sentence is taken to be.
RECALL = 8.0  # Enough to outweigh both biases against a sentence three back.
COPY = 5.0
DIAGONAL_SLACK, DIAGONAL_DRIFT = 2, 0.15  # A source token is near within so many tokens, and so many more for each.
HIDDEN = -1e9  # Finite, so that a row of padding attends to something and stays a number.


class TokenPositions(NamedTuple):
    """Arrays of one shape, an entry a token."""

    example: Array  # Which of the examples packed into a row, from 1. 0 is padding.
    sentence: Array  # Within the example. Always 0 in a plain model, unless it is focused.
    position: Array  # Within the sentence.
    before: Any = None  # In a decoder, the token before `last`. Both are -1 where the sentence has none.
    last: Any = None  # The token that is read here.
    column: Any = None
    reach: Any = None  # A decoder's token is seen from its own column up to this one. None is to the end.

    @property
    def present(self) -> Array:
        return self.example > 0


def shift_right(x_BL: Array, first: int) -> Array:
    return jnp.pad(x_BL[:, :-1], ((0, 0), (1, 0)), constant_values=first)


def locate(tokens_BL: Array, examples_BL: Array, separator_id: int | None) -> TokenPositions:
    """Returns each token's position. A separator belongs to the sentence that it closes; `None` makes one sentence."""
    index_BL = lax.broadcasted_iota(jnp.int32, tokens_BL.shape, 1)
    opens_example = examples_BL != shift_right(examples_BL, -1)
    opens_sentence = opens_example
    if separator_id is not None:
        opens_sentence |= shift_right(tokens_BL, -1) == separator_id
    count_BL = jnp.cumsum(opens_sentence, axis=1)
    last_BL = jnp.where(opens_sentence, -1, shift_right(tokens_BL, -1))
    return TokenPositions(
        before=jnp.where(opens_sentence, -1, shift_right(last_BL, -1)),
        last=last_BL,
        example=examples_BL,
        sentence=count_BL - lax.cummax(count_BL * opens_example, axis=1),
        position=index_BL - lax.cummax(index_BL * opens_sentence, axis=1),
        column=index_BL,
    )


def locate_in_trees(
    previous_BL: Array, examples_BL: Array, branches: Branches, separator_id: int | None
) -> TokenPositions:
    """Gives each token the place that it has in its own branch. `previous_BL` is its parent's token."""
    follows_BL = branches.parents_BT >= 0
    opens_sentence_BL = follows_BL & (separator_id is not None and previous_BL == separator_id)
    depth_BL = _fold_from_root(jnp.add, follows_BL.astype(jnp.int32), branches.parents_BT)
    inside_BL = follows_BL & ~opens_sentence_BL
    last_BL = jnp.where(inside_BL, previous_BL, -1)
    return TokenPositions(
        before=jnp.where(inside_BL, jnp.take_along_axis(last_BL, branches.parents_BT, axis=1, mode="clip"), -1),
        last=last_BL,
        example=examples_BL,
        sentence=_fold_from_root(jnp.add, opens_sentence_BL.astype(jnp.int32), branches.parents_BT),
        position=depth_BL - _fold_from_root(jnp.maximum, depth_BL * opens_sentence_BL, branches.parents_BT),
        column=lax.broadcasted_iota(jnp.int32, examples_BL.shape, 1),
        reach=branches.reach_BT,
    )


def _fold_from_root(combine: Callable[[Array, Array], Array], values_BL: Array, parents_BL: Array) -> Array:
    """Combines each token's value with those of its ancestors. Each round doubles the path that a value covers."""

    def double(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
        values, ancestors = state
        above, further = (jnp.take_along_axis(x, ancestors, axis=1, mode="clip") for x in state)
        return jnp.where(ancestors < 0, values, combine(values, above)), jnp.where(ancestors < 0, -1, further)

    return lax.fori_loop(0, values_BL.shape[1].bit_length(), double, (values_BL, jnp.asarray(parents_BL)))[0]


def precedes(queries: TokenPositions, keys: TokenPositions) -> Array:
    """[B, Q, K]: whether the key is the query or comes before it."""
    column_BQ1 = queries.column[:, :, None]
    earlier_BQK = keys.column[:, None, :] <= column_BQ1
    return earlier_BQK if keys.reach is None else earlier_BQK & (column_BQ1 < keys.reach[:, None, :])


def same_sentence(queries: TokenPositions, keys: TokenPositions) -> Array:
    return queries.sentence[:, :, None] == keys.sentence[:, None, :]


def sentence_bias(queries: TokenPositions, keys: TokenPositions, heads: int) -> Array:
    """Returns a [B, H, Q, K] bias against far sentences: strong for the first head, and weak for the last."""
    ahead_BQK = queries.sentence[:, :, None] - keys.sentence[:, None, :]
    # A later sentence counts as further away than an earlier one, which tells the two apart.
    distance_BQK = jnp.where(ahead_BQK >= 0, ahead_BQK, 1 - ahead_BQK)
    slopes_H = jnp.asarray(np.geomspace(8, 1, heads), jnp.float32)
    return -slopes_H[:, None, None] * jnp.log2(1.0 + distance_BQK)[:, None]


def token_bias(queries: TokenPositions, keys: TokenPositions, heads: int) -> Array:
    """Returns a [B, H, Q, K] bias against far tokens, so that a small model need not learn what a neighbour is."""
    apart_BQK = abs(queries.position[:, :, None] - keys.position[:, None, :])
    distance_BQK = jnp.where(same_sentence(queries, keys), apart_BQK, ELSEWHERE)
    slopes_H = jnp.asarray(np.geomspace(2, 0.25, heads), jnp.float32)
    return -slopes_H[:, None, None] * jnp.log2(1.0 + distance_BQK)[:, None]


def neighbour_bias(queries: TokenPositions, keys: TokenPositions, heads: int) -> Array:
    """As `token_bias`, but the first head prefers the token before and the second the one after, to tell them apart."""
    behind_BQK = queries.position[:, :, None] - keys.position[:, None, :]

    def distance(offset: int) -> Array:
        return jnp.log2(1.0 + jnp.where(same_sentence(queries, keys), abs(behind_BQK - offset), ELSEWHERE))[:, None]

    head_H11, slopes_H = jnp.arange(heads)[:, None, None], np.array([2, *np.geomspace(2, 0.25, heads - 1)], "f")
    return -slopes_H[:, None, None] * jnp.select(
        [head_H11 == 0, head_H11 == 1], [distance(1), distance(-1)], distance(0)
    )


def diagonal_bias(queries: TokenPositions, keys: TokenPositions, heads: int) -> Array:
    """Returns a [B, H, Q, K] bias towards source tokens that are as far into their sentence as the query is.

    A small model has little sense of what it has translated, and without this it goes back and repeats itself.
    """
    place_BQ1 = queries.position[:, :, None]
    apart_BQK = abs(place_BQ1 - keys.position[:, None, :]) / (DIAGONAL_SLACK + DIAGONAL_DRIFT * place_BQ1)
    slopes_H = jnp.asarray(np.geomspace(4, 1, heads), jnp.float32)
    return -slopes_H[:, None, None] * jnp.log2(1.0 + jnp.where(same_sentence(queries, keys), apart_BQK, 1))[:, None]


def copy_bias(queries: TokenPositions, keys: TokenPositions, heads: int) -> Array:
    """Returns a [B, H, Q, K] bias that makes one head look at what follows the query's token in the source.

    With a joint vocabulary, a model that has begun an unknown name then finds its next subword.
    """
    follows_BQK = (queries.last[:, :, None] == keys.last[:, None, :]) & same_sentence(queries, keys)
    return COPY * (jnp.arange(heads) == heads - 2)[:, None, None] * follows_BQK[:, None]


def recall_bias(queries: TokenPositions, keys: TokenPositions, heads: int) -> Array:
    """Returns a [B, H, Q, K] bias that makes one head look at what followed the query's token in earlier sentences.

    That is how a large model copies a name, and a small one does not find it in a short training.
    """
    follows_BQK = (queries.last[:, :, None] == keys.before[:, None, :]) & (queries.last >= 0)[:, :, None]
    follows_BQK &= queries.sentence[:, :, None] > keys.sentence[:, None, :]
    return RECALL * (jnp.arange(heads) == heads - 2)[:, None, None] * follows_BQK[:, None]
