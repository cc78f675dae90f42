"""The encoder-decoder. Without encoder layers it is a decoder alone, which reads no source.

Shapes: B rows, S source length, T target length, K hypotheses, D width, V vocabulary.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxdocmt.data.batches import Batch
from jaxdocmt.models.attention import AttentionSpec, KeyValues, Slots, capped
from jaxdocmt.models.cache import BeamAncestry, Cache, Past, Stored, with_entries, with_pieces, with_slots
from jaxdocmt.models.layers import Block, Dropout, make_norm
from jaxdocmt.models.positions import distance_buckets, sinusoids, turns
from jaxdocmt.models.settings import ModelSettings, Rotation
from jaxdocmt.models.token_positions import (
    TokenPositions,
    copy_bias,
    diagonal_bias,
    locate,
    locate_in_trees,
    neighbour_bias,
    recall_bias,
    sentence_bias,
    shift_right,
    token_bias,
)
from jaxdocmt.models.weights import Params, output_table
from jaxdocmt.runtime import kernels, native
from jaxdocmt.runtime.sharding import gathered, row_shards

LOCAL_GAIN = 4  # At a high learning rate the embeddings grow threefold, and would drown the positions.


class Stack(nn.Module):
    """An encoder or a decoder, from embeddings to its last norm."""

    settings: ModelSettings
    dtype: str
    remat: bool
    most_sentences: int
    depth: int
    causal: bool

    def setup(self) -> None:
        settings = self.settings
        block = nn.remat(Block) if self.remat else Block
        self.layers = [block(settings, self.dtype) for _ in range(self.depth)]
        self.drop = Dropout(settings.dropout)
        self.norm = make_norm(settings)
        if settings.position_rows:
            shape = (settings.position_rows, settings.heads if settings.positions == "relative" else settings.width)
            self.positions = self.param("positions", nn.initializers.normal(0.02), shape)

    def add_positions(self, embedded_BLD: Array, positions: TokenPositions, seeds_B: Array | None = None) -> Array:
        width, kind = self.settings.width, self.settings.positions
        x_BLD = embedded_BLD.astype(jnp.float32)  # A published table stays in the type that it came in.
        x_BLD = x_BLD * width**0.5 if self.settings.scale_embeddings else x_BLD
        if kind == "learned":
            x_BLD += _look_up(self.positions, positions.position)
        elif kind not in ("relative", "rotary"):
            x_BLD += (LOCAL_GAIN if self.settings.local else 1) * sinusoids(
                positions.position, width, fairseq=kind == "fairseq"
            )
        if seeds_B is not None:  # Only training moves the residual stream through memory often enough to round it.
            x_BLD = x_BLD.astype(kernels.activation_dtype(self.dtype))
        return self.drop(x_BLD, seeds_B)

    def self_attention_spec(
        self, queries: TokenPositions, keys: TokenPositions, visible_BQK: Array | None = None
    ) -> AttentionSpec:
        settings, by_distance = self.settings, None
        if settings.positions == "relative":
            buckets = distance_buckets(settings.position_rows, settings.max_distance, self.causal)
            by_distance = _look_up(self.positions, buckets).T
        wanted = {
            sentence_bias: settings.sentence_aware,
            token_bias: settings.local and not settings.priors,
            neighbour_bias: settings.priors,
            recall_bias: settings.local and self.causal,
        }
        return AttentionSpec(
            queries,
            keys,
            causal=self.causal,
            within_sentence=self.causal and settings.focused,
            biases=tuple(bias for bias in wanted if wanted[bias]),
            most_sentences=self.most_sentences,
            bias_by_distance=by_distance,
            visible_BQK=visible_BQK,
            cap=settings.attention_cap,
        )

    @nn.nowrap
    def layers_with(self, spec: AttentionSpec) -> Iterator[tuple[Block, AttentionSpec]]:
        """Yields each layer with what its self-attention sees, since only some layers have the sliding window."""
        settings = self.settings

        def variant(window: int, rotation: Rotation | None) -> AttentionSpec:
            own = turns(spec.queries.position, rotation, settings.stored_heads[1]) if rotation else None
            return dataclasses.replace(spec, window=window, turns=own)

        full = variant(0, settings.rotation)
        windowed = variant(settings.window, settings.window_rotation or settings.rotation)
        return ((x, windowed if at in settings.windowed_layers else full) for at, x in enumerate(self.layers))

    def final_norm(self, x_BLD: Array) -> Array:
        return self.norm(x_BLD) if self.settings.pre_norm and self.settings.final_norm else x_BLD


class Transformer(nn.Module):
    settings: ModelSettings
    dtype: str = "float32"  # Of the products. Weights, sums and norms stay in float32.
    remat: bool = False  # Recompute each layer in the backward pass, so that long documents fit.
    most_sentences: int = 0  # In an example. Fused attention needs it for a sentence-aware or focused model.

    def setup(self) -> None:
        settings = self.settings
        normal = nn.initializers.normal(settings.width**-0.5)
        self.target_table = self.param("target_embedding", normal, (settings.target_vocabulary, settings.width))
        self.source_table = (
            self.target_table
            if settings.shared_embeddings
            else self.param("source_embedding", normal, (settings.source_vocabulary, settings.width))
        )
        if not settings.tied_output and self.is_initializing():
            self.param("output_embedding", normal, (settings.target_vocabulary, settings.width))
        if settings.output_bias:
            self.param("output_bias", nn.initializers.zeros, (settings.target_vocabulary,))
        if settings.focused:
            self.marks = self.param("focus_embedding", normal, (2, settings.width))
        stack = functools.partial(Stack, settings, self.dtype, self.remat, self.most_sentences)
        self.encoder = stack(settings.encoder_layers, causal=False)
        self.decoder = stack(settings.decoder_layers, causal=True)

    def __call__(self, batch: Batch, seeds_B: Array | None = None, source_BSD: Array | None = None) -> Array:
        """Returns [B, T, D], the state from which each target token is predicted.

        Seeds turn dropout on. `source_BSD` takes the place of the source tokens' embeddings.
        """
        inputs_BT, positions = self._decoder_inputs(batch)
        sources: list[Any] = [None] * self.settings.decoder_layers
        if self.settings.encoder_layers:
            key_values, source_positions = self._encode(batch.source_BS, batch.source_examples_BS, seeds_B, source_BSD)
            sources = [(own, self._source_spec(positions, source_positions)) for own in key_values]
        x_BTD = self.decoder.add_positions(_look_up(self.target_table, inputs_BT), positions, seeds_B)
        spec = self.decoder.self_attention_spec(positions, positions)
        for (layer, own), source in zip(self.decoder.layers_with(spec), sources, strict=True):
            x_BTD = layer(x_BTD, own, source, seeds_B)
        return self.decoder.final_norm(x_BTD)

    def start(self, source_BS: Array, present_BS: Array, hypotheses: int, slots: int, room: int) -> Cache:
        """Encodes one source a row, pads the result to the length `room`, and makes empty slots for search."""
        key_values, positions = self._encode(source_BS, present_BS.astype(jnp.int32), None)
        stored: list[Stored] = [Slots.of(x) if self._by_kernels else x for x in key_values]
        # The kernel takes no mark.
        source = tuple(with_slots(x, room) for x in (key_values if self.settings.focused else stored))
        past = (with_slots(with_slots(stored[0], 0), slots),) * len(stored)
        positions = jax.tree.map(lambda x: jnp.pad(x, ((0, 0), (0, room - x.shape[1]))), positions)
        return Cache(positions, source, past, BeamAncestry.empty(len(source_BS), hypotheses, slots))

    def start_without_source(self, rows: int, hypotheses: int, slots: int) -> Cache:
        heads, width = self.settings.stored_heads
        blank_BHNE = jnp.zeros((rows, heads, slots, width), kernels.activation_dtype(self.dtype))
        blank = KeyValues(blank_BHNE.swapaxes(2, 3), blank_BHNE)
        past = (Slots.of(blank) if self._by_kernels else blank,) * self.settings.decoder_layers
        return Cache(None, (), past, BeamAncestry.empty(rows, hypotheses, slots))

    def read_prompts(self, cache: Cache, tokens_RC: Array, rows_R: Array, starts_R: Array) -> Cache:
        """Reads R pieces of prompts, padded with -1. A token's slot is its position, and a row may get several."""
        slots = cache.ancestry.ancestors_BKN.shape[-1]
        places_RC, places_1N = starts_R[:, None] + jnp.arange(tokens_RC.shape[1]), jnp.arange(slots)[None]
        positions = TokenPositions(jnp.int32(tokens_RC >= 0), 0 * places_RC, places_RC)
        keys, visible_RCN = positions._replace(position=places_1N), places_1N <= places_RC[..., None]
        spec = dataclasses.replace(self.decoder.self_attention_spec(positions, keys, visible_RCN), rows_B=rows_R)
        slots_RC = jnp.where(positions.present, places_RC, slots)
        _, past = self._read(cache, tokens_RC, spec, lambda old, new: with_pieces(old, rows_R, slots_RC, new))
        return cache._replace(past=past)

    def step(self, cache: Cache, last_BK: Array, parents_BK: Array) -> tuple[Array, Cache]:
        """[B, K, V]: the log-probabilities of the token that follows each hypothesis."""
        ancestry = cache.ancestry.extend(parents_BK, last_BK, self._opens_sentence(last_BK))
        x_BKD, past = self._read_into_slots(cache, last_BK, ancestry)
        states_ND, live_N = self.decoder.final_norm(x_BKD).reshape(last_BK.size, -1), last_BK.ravel() >= 0
        logits_NV = output_logits(states_ND, self.variables["params"], self.dtype, live_N)
        logits_NV = capped(logits_NV, self.settings.output_cap)
        log_probs_BKV = kernels.log_softmax(logits_NV, live_N, self._by_kernels).reshape(*last_BK.shape, -1)
        return log_probs_BKV, cache._replace(past=past, ancestry=ancestry)

    def skip(self, cache: Cache, tokens_BP: Array, present_BP: Array) -> Cache:
        """Returns the cache after these forced tokens, which it reads in one pass that predicts nothing."""
        ancestry, of_each_token = cache.ancestry.follow(tokens_BP, self._opens_sentence(tokens_BP), present_BP)
        _, past = self._read_into_slots(cache, jnp.where(present_BP, tokens_BP, -1), of_each_token)
        return cache._replace(past=past, ancestry=ancestry)

    def _opens_sentence(self, tokens: Array) -> Array:
        return jnp.zeros(tokens.shape, bool) if self._separator is None else tokens == self._separator

    def _read_into_slots(
        self, cache: Cache, last_BK: Array, ancestry: BeamAncestry
    ) -> tuple[Array, tuple[Stored, ...]]:
        positions = TokenPositions(
            jnp.int32(last_BK >= 0), ancestry.sentence_BK, ancestry.position_BK, last=ancestry.last_BK
        )
        slots = positions._replace(
            sentence=ancestry.sentences_BN, position=ancestry.positions_BN, before=ancestry.befores_BN
        )
        spec = self.decoder.self_attention_spec(positions, slots, ancestry.ancestors_BKN)
        return self._read(cache, last_BK, spec, lambda old, new: with_entries(old, ancestry.slot_BK, new))

    def _read(
        self, cache: Cache, tokens_BK: Array, spec: AttentionSpec, write: Callable[[Stored, KeyValues], Stored]
    ) -> tuple[Array, tuple[Stored, ...]]:
        """Returns the tokens' last states, and the cache's layers with their keys and values written in."""
        past = list(cache.past)

        def with_past(index: int, new: KeyValues) -> Stored:
            past[index] = write(past[index], new)
            return past[index]

        x_BKD = self.decoder.add_positions(_look_up(self.target_table, tokens_BK), spec.queries)
        of_source = self._source_spec(spec.queries, cache.source_positions)
        for index, (layer, own) in enumerate(self.decoder.layers_with(spec)):
            source = (cache.source[index], of_source) if cache.source else None
            x_BKD = layer(x_BKD, own, source, with_past=functools.partial(with_past, index))
        return x_BKD, tuple(past)

    def read_after(self, past: Past, batch: Batch) -> tuple[Array, Past]:
        """Returns a language model's states for sentences that follow each row's past, and what they add to it."""
        inputs_BT, positions = self._decoder_inputs(batch)
        inputs_BT = jnp.where(positions.position == 0, past.last_B[:, None], inputs_BT)
        counted = "sentence" if self.settings.sentence_aware else "position"
        so_far_B = jnp.max(getattr(past.positions, counted) + 1, axis=1, where=past.positions.example > 0, initial=0)
        positions = positions._replace(**{counted: getattr(positions, counted) + so_far_B[:, None]})
        before = past.positions._replace(
            last=past.positions.before,  # Never read for a key, so any array of this shape will do.
            column=jnp.full_like(past.positions.example, -1),
            reach=None if batch.branches is None else jnp.full_like(past.positions.example, inputs_BT.shape[1]),
        )
        keys = jax.tree.map(lambda *both: jnp.concatenate(both, axis=1), before, positions)
        spec = self.decoder.self_attention_spec(positions, keys)
        added: list[KeyValues] = []

        def with_past(new: KeyValues) -> KeyValues:
            old = past.key_values[len(added)]
            added.append(new)
            return KeyValues(jnp.concatenate([old[0], new[0]], axis=3), jnp.concatenate([old[1], new[1]], axis=2))

        x_BTD = self.decoder.add_positions(_look_up(self.target_table, inputs_BT), positions)
        for layer, own in self.decoder.layers_with(spec):
            x_BTD = layer(x_BTD, own, with_past=with_past)
        last_B = jnp.take_along_axis(batch.target_BT, positions.example.sum(axis=1, keepdims=True) - 1, axis=1)[:, 0]
        return self.decoder.final_norm(x_BTD), Past(tuple(added), TokenPositions(*positions[:4]), last_B)

    def _encode(
        self, source_BS: Any, examples_BS: Any, seeds_B: Array | None, x_BSD: Array | None = None
    ) -> tuple[tuple[KeyValues, ...], TokenPositions]:
        """Returns the keys and values that each decoder layer reads."""
        positions = locate(source_BS, examples_BS, self._separator)
        if not self.settings.sentence_aware:  # A focused model needs the sentences only for its mark.
            positions = positions._replace(position=locate(source_BS, examples_BS, None).position)
        x_BSD = self.encoder.add_positions(
            _look_up(self.source_table, source_BS) if x_BSD is None else x_BSD, positions, seeds_B
        )
        spec = self.encoder.self_attention_spec(positions, positions)
        for layer in self.encoder.layers:
            x_BSD = layer(x_BSD, spec, None, seeds_B)
        x_BSD = self.encoder.final_norm(x_BSD)
        if self.settings.focused:
            x_BSD += self.marks[0]
        key_values = (layer.cross_attention.project_kv(x_BSD, positions.present) for layer in self.decoder.layers)
        return tuple(key_values), positions

    def _source_spec(self, queries: TokenPositions, keys: TokenPositions) -> AttentionSpec:
        mark_D = self.marks[1] - self.marks[0] if self.settings.focused else None
        wanted = {
            sentence_bias: self.settings.sentence_aware,
            # Only a sentence-aware model counts the source's positions by sentence, as a focused one does the target's.
            diagonal_bias: self.settings.priors and (self.settings.sentence_aware or not self.settings.focused),
            copy_bias: self.settings.priors and self.settings.shared_embeddings,
        }
        biases = tuple(bias for bias in wanted if wanted[bias])
        return AttentionSpec(queries, keys, biases=biases, most_sentences=self.most_sentences, mark_D=mark_D)

    def _decoder_inputs(self, batch: Batch) -> tuple[Array, TokenPositions]:
        """Returns the token before each target token, and the position at which the decoder reads it."""
        if batch.branches is None:
            previous_BT = shift_right(jnp.asarray(batch.target_BT), 0)
            positions = locate(batch.target_BT, batch.target_examples_BT, self._separator)
        else:
            previous_BT = jnp.take_along_axis(batch.target_BT, batch.branches.parents_BT, axis=1, mode="clip")
            positions = locate_in_trees(previous_BT, batch.target_examples_BT, batch.branches, self._separator)
        begins_BT = (positions.position == 0) & (self.settings.focused | (positions.sentence == 0))
        return jnp.where(begins_BT, self.settings.start_id, previous_BT), positions

    @property
    def _by_kernels(self) -> bool:
        """Whether search uses a CPU's kernels. Training's does not, since its weights may be split over devices."""
        return bool(native.name()) and "output_kernel" in self.variables["params"]

    @property
    def _separator(self) -> int | None:
        """The token after which positions begin again."""
        return self.settings.separator_id if self.settings.sentence_aware or self.settings.focused else None


def _look_up(table_VD: Array, tokens: Any) -> Array:
    if row_shards(jax.sharding.get_abstract_mesh()) > 1 and tokens.ndim == 2:
        # The compiler joins a table's gradients along the first axis, and would move rows between devices for that.
        return jnp.take(gathered(table_VD), tokens.T, axis=0, mode="clip").swapaxes(0, 1)
    return jnp.take(table_VD, tokens, axis=0, mode="clip")


def output_logits(states: Array, params: Any, dtype: str, present: Array | None = None) -> Array:
    kernel_DV = params["output_kernel"] if "output_kernel" in params else output_table(params).T
    logits_NV = kernels.matmul(states.reshape(-1, states.shape[-1]), kernel_DV, dtype, present=present)
    if "output_bias" in params:
        logits_NV += params["output_bias"]
    return logits_NV.reshape(*states.shape[:-1], -1)


_ONE_ID: Any = jax.ShapeDtypeStruct((1, 1), jnp.int32)
_ONE_TOKEN = Batch(_ONE_ID, _ONE_ID, _ONE_ID, _ONE_ID)


def initial_params(settings: ModelSettings, key: Array) -> Params:
    """Draws a model's weights. Plain `init` would also run the model, and compile each operation on its own."""
    return dict(Transformer(settings).lazy_init(key, _ONE_TOKEN)["params"])


@functools.cache
def param_shapes(settings: ModelSettings) -> Params:
    return dict(jax.eval_shape(lambda x: Transformer(settings).init(jax.random.key(0), x), _ONE_TOKEN)["params"])
