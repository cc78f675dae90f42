"""What a hypothesis may say next. These rules are why N sentences in give N sentences out.

Shapes: B rows, K hypotheses, L length, N banned words, V vocabulary.
"""

from typing import Any, NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from jaxdocmt.decoding.spelling import is_among
from jaxdocmt.runtime import kernels

LEAST_LOG_PROB = -1e4  # An allowed token stays possible, whatever a broken model makes of it.


class TokenMasks(NamedTuple):
    words_V: Any  # Tokens that may stand inside a sentence.
    visible_V: Any  # Those of them that keep it from being blank.
    start: Any
    separator: Any
    spelling: Any = None  # Only for searches that ban words.
    stops: Any = None  # The tokens by which a prompted model may end its answer. Each counts as the separator.


class Goal(NamedTuple):
    """What each row is to write."""

    prefix_BL: Array  # Forced, and not scored.
    prefix_length_B: Array
    sentences_B: Array  # How many follow the prefix.
    limits_BL: Array  # The most tokens in each of them.
    terminator_B: Array  # The token after the last: the end, or a separator if the document goes on.
    seed_B: Array  # For sampling.
    begun_B: Array  # The prefix ends inside a sentence, which therefore is not blank.
    banned_BN: Any = None  # The hashes of words that it must not write.
    repeat_cost_B: Any = None  # In nats, for each repeat beyond a sentence's free ones.
    free_repeats_BL: Any = None


class Progress(NamedTuple):
    """How far each hypothesis is past the prefix."""

    closed_BK: Array  # Sentences that it has finished.
    length_BK: Array  # Tokens in the one that it is writing.
    visible_BK: Array
    word_BK: Any = None  # Where words are banned, the hash of the one that it is writing.
    repeats_BK: Any = None  # Where they have a cost, those in its sentence.

    @classmethod
    def none(cls, shape: tuple[int, int], goal: Goal) -> Self:
        word_BK = None if goal.banned_BN is None else jnp.zeros(shape, jnp.uint32)
        visible_BK = jnp.broadcast_to(goal.begun_B[:, None], shape)
        zeros_BK = jnp.zeros(shape, jnp.int32)
        return cls(zeros_BK, zeros_BK, visible_BK, word_BK, None if goal.repeat_cost_B is None else zeros_BK)

    def after(self, tokens_BK: Array, step_B: Array, goal: Goal, alphabet: TokenMasks) -> "Progress":
        free_B1 = (step_B >= goal.prefix_length_B)[:, None]
        word_BK = free_B1 & alphabet.words_V[tokens_BK]
        return Progress(
            closed_BK=self.closed_BK + (free_B1 & ~word_BK),
            length_BK=jnp.where(word_BK, self.length_BK + 1, 0),
            visible_BK=jnp.where(word_BK, self.visible_BK | alphabet.visible_V[tokens_BK], self.visible_BK & ~free_B1),
            word_BK=None if self.word_BK is None else free_B1 * alphabet.spelling.after(self.word_BK, tokens_BK),
            repeats_BK=None if self.repeats_BK is None else self.repeats_BK * word_BK,
        )

    def complete(self, goal: Goal) -> Array:
        return self.closed_BK >= goal.sentences_B[:, None]


def constrain(log_probs_BKV: Array, progress: Progress, step_B: Array, goal: Goal, alphabet: TokenMasks) -> Array:
    """Gives forbidden tokens -inf, and a forced token 0. The others keep the model's own log-probability."""
    flat_NV = log_probs_BKV.reshape(-1, log_probs_BKV.shape[-1])
    allowed_NV = kernels.only_allowed(flat_NV, *_allowed(progress, step_B, goal, alphabet), LEAST_LOG_PROB)
    return _forced_at_no_cost(allowed_NV.reshape(log_probs_BKV.shape), step_B, goal)


def best_allowed(
    log_probs_BKV: Array,
    live_BK: Array,
    progress: Progress,
    step_B: Array,
    goal: Goal,
    alphabet: TokenMasks,
    count: int,
) -> tuple[Array, Array]:
    """Returns each live hypothesis's highest values of `constrain`, [B, K, count], and their tokens."""
    *shape, vocabulary = log_probs_BKV.shape
    masks_MV, mask_N, further_N = _allowed(progress, step_B, goal, alphabet)
    flat_NV, mask_N = log_probs_BKV.reshape(-1, vocabulary), jnp.where(live_BK.ravel(), mask_N, -1)
    best_NC, tokens_NC = kernels.top_allowed(
        flat_NV, masks_MV, mask_N, further_N, LEAST_LOG_PROB, min(count, vocabulary)
    )
    return _forced_at_no_cost(best_NC.reshape(*shape, -1), step_B, goal), tokens_NC.reshape(*shape, -1)


def _allowed(progress: Progress, step_B: Array, goal: Goal, alphabet: TokenMasks) -> tuple[Array, Array, Array]:
    """Returns a few masks, and for each hypothesis the number of its mask and one further token. Either may be -1."""
    room_BK = jnp.take_along_axis(goal.limits_BL, progress.closed_BK, axis=1, mode="clip") - progress.length_BK
    in_last_BK = progress.closed_BK == goal.sentences_B[:, None] - 1
    terminator_BK = jnp.where(in_last_BK, goal.terminator_B[:, None], alphabet.separator)
    masks_MV = jnp.stack([alphabet.words_V, alphabet.visible_V])
    mask_BK, closes_BK = jnp.int32((room_BK == 1) & ~progress.visible_BK), progress.visible_BK
    if goal.banned_BN is not None:  # A banned word may only be the beginning of a longer one.
        banned_BK = is_among(progress.word_BK, goal.banned_BN)
        masks_MV = jnp.concatenate([masks_MV, masks_MV & (alphabet.spelling.factors_V != 0)])
        mask_BK, closes_BK = mask_BK + 2 * banned_BK, closes_BK & ~banned_BK
    in_prefix_B1 = (step_B < goal.prefix_length_B)[:, None]
    forced_B1 = jnp.take_along_axis(goal.prefix_BL, step_B[:, None], axis=1, mode="clip")
    further_BK = jnp.where(in_prefix_B1, forced_B1, jnp.where(closes_BK, terminator_BK, -1))
    return masks_MV, jnp.where(in_prefix_B1 | (room_BK <= 0), -1, mask_BK).ravel(), further_BK.ravel()


def _forced_at_no_cost(values_BKN: Array, step_B: Array, goal: Goal) -> Array:
    return jnp.where((step_B < goal.prefix_length_B)[:, None, None] & (values_BKN > -jnp.inf), 0.0, values_BKN)
