"""One step of beam search, and one of sampling. Each row is a search of its own, at its own step.

Shapes: B rows, K hypotheses, C candidates, L length, V vocabulary.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxdocmt.decoding.constraints import Goal, Progress, TokenMasks, best_allowed, constrain
from jaxdocmt.decoding.repetition import are_repeats
from jaxdocmt.decoding.spelling import is_among

EPSILON = 0.02


class Finished(NamedTuple):
    tokens_BKL: Array
    lengths_BK: Array  # With the prefix.
    scores_BK: Array  # Summed log-probability past the prefix, less the cost of its repeats.
    ranks_BK: Array  # Higher is better, and -inf is an empty place.


class Search(NamedTuple):
    goal: Goal
    step_B: Array
    done_B: Array
    tokens_BKL: Array
    last_BK: Array
    parents_BK: Array
    scores_BK: Array
    progress: Progress
    finished: Finished

    @property
    def live_BK(self) -> Array:
        """Whether each hypothesis may still lead to a result."""
        return ~self.done_B[:, None] & (self.scores_BK > -jnp.inf)


# (search, log_probs_BKV, alphabet, the strategy's one setting) -> search
Strategy = Callable[[Search, Array, TokenMasks, Array], Search]


def start(goal: Goal, alphabet: TokenMasks, hypotheses: int) -> Search:
    rows, length = goal.prefix_BL.shape
    shape = (rows, hypotheses)
    tokens_BKL, zeros_BK = jnp.zeros((*shape, length), jnp.int32), jnp.zeros(shape, jnp.int32)
    nothing_BK = jnp.full(shape, -jnp.inf, jnp.float32)
    return Search(
        goal=goal,
        step_B=jnp.zeros(rows, jnp.int32),
        done_B=jnp.zeros(rows, bool),
        tokens_BKL=tokens_BKL,
        last_BK=zeros_BK + alphabet.start,
        parents_BK=zeros_BK,
        scores_BK=jnp.zeros(shape, jnp.float32),
        progress=Progress.none(shape, goal),
        finished=Finished(tokens_BKL, zeros_BK, nothing_BK, nothing_BK),
    )


def skip_prefix(search: Search, most: int) -> tuple[Search, Array, Array]:
    """Takes a new search past up to `most` forced tokens. Also returns what the decoder must read, and a mask."""
    read_BP = jnp.concatenate([search.last_BK[:, :1], search.goal.prefix_BL[:, :most]], axis=1)
    step_B = jnp.minimum(search.goal.prefix_length_B, most)
    last_BK = jnp.broadcast_to(jnp.take_along_axis(read_BP, step_B[:, None], axis=1), search.last_BK.shape)
    return search._replace(step_B=step_B, last_BK=last_BK), read_BP[:, :-1], jnp.arange(most) < step_B[:, None]


def beam_step(search: Search, log_probs_BKV: Array, alphabet: TokenMasks, length_penalty: Array) -> Search:
    """Finished hypotheses rank by log p / length ** `length_penalty`, both taken past the prefix.

    A row is done when it has K of them, and no live hypothesis would outrank one at its present length.
    """
    rows, size, _ = log_probs_BKV.shape
    # Until the prefix ends the hypotheses are all the same, and would fill the beam with copies.
    live_BK = search.live_BK & ((search.step_B > search.goal.prefix_length_B)[:, None] | (jnp.arange(size) == 0))
    # Each parent can end in one way only, so K of these 2K go on. Banned words may take the places of as many again.
    bans = search.goal.banned_BN is not None
    count = (4 if bans else 2) * size
    best_BKC, tokens_BKC = best_allowed(
        log_probs_BKV, live_BK, search.progress, search.step_B, search.goal, alphabet, count
    )
    goal, progress, costly = search.goal, search.progress, search.goal.repeat_cost_B is not None
    if costly:
        repeats_BKC = are_repeats(search.tokens_BKL, search.step_B, progress.length_BK, tokens_BKC)
        pays_BK = progress.repeats_BK >= jnp.take_along_axis(goal.free_repeats_BL, progress.closed_BK, 1, mode="clip")
        best_BKC -= goal.repeat_cost_B[:, None, None] * (repeats_BKC & pays_BK[..., None])
    totals_BKC = jnp.where(live_BK, search.scores_BK, -jnp.inf)[..., None] + best_BKC
    scores_BC, best_BC = lax.top_k(totals_BKC.reshape(rows, -1), count)
    tokens_BC = jnp.take_along_axis(tokens_BKC.reshape(rows, -1), best_BC, axis=1)
    candidates = _extend(search, best_BC // best_BKC.shape[2], tokens_BC, scores_BC, alphabet)
    if costly:
        repeats_BC = candidates.progress.repeats_BK + jnp.take_along_axis(
            repeats_BKC.reshape(rows, -1), best_BC, axis=1
        )
        candidates = candidates._replace(progress=candidates.progress._replace(repeats_BK=repeats_BC))
    ends_BC, places_BC = candidates.progress.complete(search.goal), jnp.arange(scores_BC.shape[1])
    if bans:  # Few banned words grow into another word, so only the best of them gets a place in the beam.
        banned_BC = is_among(candidates.progress.word_BK, search.goal.banned_BN)
        dropped_BC = banned_BC & (jnp.cumsum(banned_BC, axis=1) > 1)
        scores_BC, places_BC = jnp.where(dropped_BC, -jnp.inf, scores_BC), places_BC - jnp.cumsum(dropped_BC, axis=1)

    penalty_B1 = jnp.maximum(candidates.step_B - search.goal.prefix_length_B, 1)[:, None] ** length_penalty
    accepted_BC = ends_BC & (places_BC < size)  # So a beam of one is greedy search.
    finished = _keep_best(search, candidates, jnp.where(accepted_BC, scores_BC / penalty_B1, -jnp.inf))

    scores_BK, kept_BK = lax.top_k(jnp.where(ends_BC, -jnp.inf, scores_BC), size)
    tokens_BKL, last_BK, parents_BK, progress = _take(
        (candidates.tokens_BKL, candidates.last_BK, candidates.parents_BK, candidates.progress), kept_BK
    )
    done_B = search.done_B | (scores_BK[:, 0] / penalty_B1[:, 0] <= finished.ranks_BK[:, -1])
    return Search(
        search.goal, candidates.step_B, done_B, tokens_BKL, last_BK, parents_BK, scores_BK, progress, finished
    )


def sample_step(search: Search, log_probs_BKV: Array, alphabet: TokenMasks, temperature: Array) -> Search:
    """K independent samples from the whole distribution, drawn by each row's own seed."""
    rows, size, _ = log_probs_BKV.shape
    log_probs_BKV = _constrain(search, log_probs_BKV, alphabet)

    def draw(seed: Array, step: Array, log_probs_KV: Array) -> Array:
        return jax.random.categorical(jax.random.fold_in(jax.random.key(seed), step), log_probs_KV / temperature)

    tokens_BK = jax.vmap(draw)(search.goal.seed_B, search.step_B, log_probs_BKV)
    scores_BK = search.scores_BK + jnp.take_along_axis(log_probs_BKV, tokens_BK[..., None], axis=2)[..., 0]
    themselves_BK = jnp.broadcast_to(jnp.arange(size), (rows, size))
    extended = _extend(search, themselves_BK, tokens_BK, scores_BK, alphabet)
    ends_BK = extended.progress.complete(search.goal) & ~search.progress.complete(search.goal)
    # Ranked by number, not by score: the first of K samples is as fair a sample as any.
    finished = _keep_best(search, extended, jnp.where(ends_BK, -themselves_BK.astype(jnp.float32), -jnp.inf))
    return extended._replace(finished=finished, done_B=search.done_B | jnp.isfinite(finished.ranks_BK).all(axis=1))


def epsilon_step(search: Search, log_probs_BKV: Array, alphabet: TokenMasks, temperature: Array) -> Search:
    """As `sample_step`, without the unlikely tokens (Hewitt et al., 2022), where label smoothing puts much mass."""
    allowed_BKV = jax.nn.log_softmax(_constrain(search, log_probs_BKV, alphabet))
    likely_BKV = allowed_BKV >= jnp.minimum(math.log(EPSILON), allowed_BKV.max(axis=-1, keepdims=True))
    return sample_step(search, jnp.where(likely_BKV, allowed_BKV, -jnp.inf), alphabet, temperature)


def _constrain(search: Search, log_probs_BKV: Array, alphabet: TokenMasks) -> Array:
    return constrain(log_probs_BKV, search.progress, search.step_B, search.goal, alphabet)


def _extend(search: Search, parents_BC: Array, tokens_BC: Array, scores_BC: Array, alphabet: TokenMasks) -> Search:
    here_B1L = jnp.arange(search.tokens_BKL.shape[-1]) == search.step_B[:, None, None]
    return search._replace(
        step_B=search.step_B + ~search.done_B,
        tokens_BKL=jnp.where(here_B1L, tokens_BC[..., None], _take(search.tokens_BKL, parents_BC)),
        last_BK=tokens_BC,
        parents_BK=parents_BC,
        scores_BK=scores_BC,
        progress=_take(search.progress, parents_BC).after(tokens_BC, search.step_B, search.goal, alphabet),
    )


def _keep_best(search: Search, candidates: Search, ranks_BC: Array) -> Finished:
    """A row that is done keeps what it has, however long its neighbours go on."""
    ranks_BC = jnp.where(search.done_B[:, None], -jnp.inf, ranks_BC)
    lengths_BC = jnp.broadcast_to(candidates.step_B[:, None], ranks_BC.shape)
    new = Finished(candidates.tokens_BKL, lengths_BC, candidates.scores_BK, ranks_BC)
    both = jax.tree.map(lambda old, new: jnp.concatenate([old, new], axis=1), search.finished, new)
    return _take(both, lax.top_k(both.ranks_BK, search.scores_BK.shape[1])[1])


def _take(tree: Any, indices_BK: Array) -> Any:
    return jax.tree.map(lambda x: jax.vmap(lambda row, indices: row[indices])(x, indices_BK), tree)
