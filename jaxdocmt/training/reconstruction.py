"""The loss of getting a source back from the model's own translation of it (Niu, Xu and Carpuat, 2019).

A translation is sampled token by token with no gradient, and then read again in one pass, which gives the same logits
with one. So the gradient passes through each sampled token, but not from it to the tokens sampled after it.

A row's samples stand end to end, as its examples do. Each begins with room for the opening that makes it a source.

Shapes: B rows, S source length, M the samples' length, E a row's examples by number, D width, V vocabulary.
"""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxdocmt.data.batches import Batch
from jaxdocmt.data.templates import Template
from jaxdocmt.models.cache import Cache
from jaxdocmt.models.inference import TransformerDecoder
from jaxdocmt.models.token_positions import locate
from jaxdocmt.models.transformer import Transformer, output_logits
from jaxdocmt.models.weights import Params
from jaxdocmt.training.objective import summed_loss
from jaxdocmt.training.settings import ReconstructionSettings

SLACK, SPARE_TOKENS = 1.25, 4  # A sample may be so much longer than its reference, and a row of them than the batch's.


class Samples(NamedTuple):
    tokens_BM: Array
    examples_BM: Array  # 0 after the last one that the row had room to finish.


class _Sampling(NamedTuple):
    cache: Cache
    last_B: Array
    example_B: Array
    sentence_B: Array
    position_B: Array  # In the example, with its room.


@dataclasses.dataclass(frozen=True)
class Reconstruction:
    settings: ReconstructionSettings
    source: Template
    target: Template

    def summed_loss(self, model: Transformer, params: Params, batch: Batch, seeds_B: Array, smoothing: float) -> Array:
        there = summed_loss(model, params, batch, seeds_B, smoothing)
        back = self.loss_back(model, params, params, batch, seeds_B, smoothing)
        return (1 - self.settings.weight) * there + self.settings.weight * back

    def loss_back(
        self, model: Transformer, sampler: Params, params: Params, batch: Batch, seeds_B: Array, smoothing: float
    ) -> Array:
        """Returns the loss of the sources under `params`, given translations that the weights `sampler` draw."""
        turned_BE = self._turned(batch)
        samples = self.sample(model, lax.stop_gradient(sampler), batch, seeds_B)
        sampled = Batch(*batch[:2], *self._opened(*samples, self._target_openings, turned_BE))
        states_BMD: Any = model.apply({"params": sampler}, sampled)
        noise_BMV = jax.vmap(lambda step: self._noise(model, seeds_B, step), out_axes=1)(
            jnp.arange(states_BMD.shape[1])
        )
        logits_BMV = output_logits(states_BMD, sampler, model.dtype) + noise_BMV

        tokens_BM, examples_BM = self._opened(*samples, self._source_openings, ~turned_BE)
        drawn_BM = (examples_BM > 0) & (locate(tokens_BM, examples_BM, None).position >= self._room)
        soft_BMV = jax.nn.softmax(logits_BMV / self.settings.temperature) * drawn_BM[..., None]
        embedded_BMD = straight_through(tokens_BM, soft_BMV, params["target_embedding"])

        finished_BS = batch.source_examples_BS * (batch.source_examples_BS <= examples_BM.max(axis=1, keepdims=True))
        back = Batch(
            tokens_BM, examples_BM, *self._opened(batch.source_BS, finished_BS, self._target_openings, ~turned_BE)
        )
        return summed_loss(model, params, back, ~seeds_B, smoothing, embedded_BMD)

    def sample(self, model: Transformer, params: Params, batch: Batch, seeds_B: Array) -> Samples:
        """Samples a translation of each source, by taking the highest logit after Gumbel noise is added."""
        (rows, source_length), length = batch.source_BS.shape, int(SLACK * batch.target_BT.shape[1])
        decoder, turned_BE = TransformerDecoder(model.settings, model.dtype), self._turned(batch)
        fresh = decoder.start(params, batch.source_BS, batch.source_examples_BS, 1, length, source_length)
        limits_BE = (
            self._room + SLACK * _by_example(batch.target_examples_BT > 0, batch.target_examples_BT) + SPARE_TOKENS
        )
        each_B, zeros_B = jnp.arange(rows), jnp.zeros(rows, jnp.int32)

        def write(state: _Sampling, step: Array) -> tuple[_Sampling, Array]:
            cache, last_B, example_B, sentence_B, position_B = state
            begins_B = position_B <= self._room - len(self.target.opening)
            begins_B |= model.settings.focused & (last_B == self.target.terminator(last=False))
            anew = decoder.focus(fresh, sentence_B).ancestry
            cache = cache._replace(
                ancestry=jax.tree.map(functools.partial(jax.vmap(jnp.where), begins_B), anew, cache.ancestry),
                source_positions=fresh.source_positions._replace(
                    example=1 * (batch.source_examples_BS == example_B[:, None])
                ),
            )
            last_B = jnp.where(begins_B, model.settings.start_id, last_B)
            log_probs_B1V, cache = decoder.step(params, cache, last_B[:, None], zeros_B[:, None])
            token_B = jnp.argmax(log_probs_B1V[:, 0] + self._noise(model, seeds_B, step), axis=-1)
            token_B = jnp.where(position_B >= limits_BE[each_B, example_B], self.target.eos, token_B)
            forced_B = self._opening_token(self._target_openings, turned_BE[each_B, example_B], position_B)
            token_B = jnp.where(position_B < self._room, jnp.maximum(forced_B, 0), token_B)
            ends_B = (position_B >= self._room) & (token_B == self.target.eos)
            sentence_B += (position_B >= self._room) & (token_B == self.target.terminator(last=False))
            state = _Sampling(cache, token_B, example_B + ends_B, sentence_B * ~ends_B, (position_B + 1) * ~ends_B)
            return state, jnp.stack([token_B, example_B])

        end, written_M2B = lax.scan(write, _Sampling(fresh, zeros_B, zeros_B + 1, zeros_B, zeros_B), jnp.arange(length))
        tokens_MB, examples_MB = written_M2B.swapaxes(0, 1)
        finished_MB = (examples_MB < end.example_B) & (examples_MB <= batch.source_examples_BS.max(axis=1))
        return Samples(tokens_MB.T, (examples_MB * finished_MB).T)

    @property
    def _room(self) -> int:
        """The tokens to leave before a sample for its opening. A target's is never longer than a source's."""
        return len(self.source.opening)

    @property
    def _source_openings(self) -> list[tuple[int, ...]]:
        return [self.source.opening, self.target.turned().opening]

    @property
    def _target_openings(self) -> list[tuple[int, ...]]:
        return [self.target.opening, self.source.turned().opening]

    def _opening_token(self, openings: list[tuple[int, ...]], turned: Array, position: Array) -> Array:
        """An opening ends where its room does. Before it, the result is -1."""
        table = jnp.array([(-1,) * (self._room - len(opening)) + opening for opening in openings])
        return table[1 * turned, jnp.minimum(position, self._room - 1)]

    def _opened(
        self, tokens_BL: Array, examples_BL: Array, openings: list[tuple[int, ...]], turned_BE: Array
    ) -> tuple[Array, Array]:
        """Puts an opening into each example's room. What is left of the room becomes padding."""
        position_BL = locate(tokens_BL, examples_BL, None).position
        opening_BL = self._opening_token(openings, jnp.take_along_axis(turned_BE, examples_BL, axis=1), position_BL)
        tokens_BL = jnp.where(position_BL < self._room, opening_BL, tokens_BL)
        return jnp.maximum(tokens_BL, 0), examples_BL * (tokens_BL >= 0)

    def _turned(self, batch: Batch) -> Array:
        """[B, E]: whether an example is of the second direction."""
        first_way_BS, _ = self._opened(
            batch.source_BS, batch.source_examples_BS, self._source_openings, jnp.zeros(batch.source_BS.shape, bool)
        )
        return _by_example(first_way_BS != batch.source_BS, batch.source_examples_BS) > 0

    def _noise(self, model: Transformer, seeds_B: Array, step: Array) -> Array:
        def draw(seed: Array) -> Array:
            return jax.random.gumbel(jax.random.fold_in(jax.random.key(seed), step), [model.settings.target_vocabulary])

        return self.settings.noise * jax.vmap(draw)(seeds_B) if self.settings.noise else jnp.zeros((len(seeds_B), 1))


def straight_through(tokens_BM: Array, soft_BMV: Array, table_VD: Array) -> Array:
    """Returns the tokens' embeddings, which pass their gradient on as if they were the soft distributions' means."""
    zeros_BMV = soft_BMV - lax.stop_gradient(soft_BMV)
    return jnp.take(table_VD, tokens_BM, axis=0) + zeros_BMV @ lax.stop_gradient(table_VD)


def _by_example(values_BL: Array, examples_BL: Array) -> Array:
    """Returns [B, E], the sum of the values over each example's tokens."""
    return jax.vmap(lambda values, examples: jax.ops.segment_sum(1 * values, examples, len(examples)))(
        values_BL, examples_BL
    )
