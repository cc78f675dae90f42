"""The layers of a Transformer.

Shapes: B rows, L length, Q queries, K keys, D width, H heads, E a head's width.
"""

import functools
import zlib
from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxdocmt.models.positions import relative_bias
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.token_positions import HIDDEN, TokenPositions, precedes, recall_bias, sentence_bias, token_bias
from jaxdocmt.runtime import kernels
from jaxdocmt.runtime.kernels import QUERY_BLOCK

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": nn.relu,
    "silu": nn.silu,
    "gelu": functools.partial(nn.gelu, approximate=False),
    "gelu_tanh": nn.gelu,
}


class KeyValues(NamedTuple):
    """The keys and values that attention reads, laid out as its two products want them."""

    keys_BHEK: Array
    values_BHKE: Array


class AttentionSpec(NamedTuple):
    """Which keys each query sees."""

    queries: TokenPositions
    keys: TokenPositions
    visible_BQK: Array | None = None  # Search gives this. Otherwise, a query sees its own example.
    bias_by_distance: Array | None = None  # In a model with relative positions.
    mark_D: Array | None = None  # A query finds this added to the states of its own sentence.


class Dense(nn.Module):
    features: int
    dtype: str
    biased: bool

    @nn.compact
    def __call__(self, x: Array) -> Array:
        kernel = self.param("kernel", nn.initializers.xavier_uniform(), (x.shape[-1], self.features))
        product = kernels.matmul(x.reshape(-1, x.shape[-1]), kernel, self.dtype).reshape(*x.shape[:-1], self.features)
        return product + self.param("bias", nn.initializers.zeros, (self.features,)) if self.biased else product


def make_norm(settings: ModelSettings, name: str | None = None) -> nn.Module:
    return (nn.RMSNorm if settings.rms_norm else nn.LayerNorm)(epsilon=settings.norm_epsilon, name=name)


class Dropout(nn.Module):
    rate: float

    def __call__(self, x_BLD: Array, seeds_B: Array | None) -> Array:
        """Does nothing without seeds, which only training gives."""
        if seeds_B is None or not self.rate:
            return x_BLD
        return kernels.dropout(x_BLD, self.rate, seeds_B, _salt(self))


def _salt(module: nn.Module) -> int:
    """Returns a number that gives each module dropout masks of its own."""
    return zlib.crc32("/".join(module.path).encode())


class FeedForward(nn.Module):
    settings: ModelSettings
    dtype: str

    @nn.compact
    def __call__(self, x_BLD: Array, seeds_B: Array | None = None) -> Array:
        settings = self.settings
        dense = functools.partial(Dense, dtype=self.dtype, biased=settings.biases)
        inner = ACTIVATIONS[settings.activation](dense(settings.feed_forward, name="inner")(x_BLD))
        if settings.gated:
            inner *= dense(settings.feed_forward, name="linear")(x_BLD)
        return dense(settings.width, name="output")(Dropout(settings.activation_dropout)(inner, seeds_B))


class Attention(nn.Module):
    settings: ModelSettings
    dtype: str
    causal: bool = False
    local: bool = False

    def setup(self) -> None:
        settings = self.settings
        inner = settings.heads * settings.head_width or settings.width
        self.query = Dense(inner, self.dtype, settings.biases)
        self.key = Dense(inner, self.dtype, settings.biases)
        self.value = Dense(inner, self.dtype, settings.biases)
        self.output = Dense(settings.width, self.dtype, settings.biases)

    def project_kv(self, x_BKD: Array) -> KeyValues:
        return KeyValues(self._split(self.key(x_BKD)).swapaxes(2, 3), self._split(self.value(x_BKD)))

    def __call__(self, x_BQD: Array, key_values: KeyValues, spec: AttentionSpec, seeds_B: Array | None = None) -> Array:
        queries_BHQE = self._split(self.query(x_BQD))
        queries_BHQE *= queries_BHQE.shape[-1] ** -0.5
        length = x_BQD.shape[1]
        in_blocks = length > QUERY_BLOCK and length % QUERY_BLOCK == 0 and not self._keeps_weights
        attend = self._attend_in_blocks if in_blocks else self._attend
        mark = None if spec.mark_D is None else self._project(spec.mark_D)
        attended_BHQE = attend(
            queries_BHQE, key_values, spec, mark, seeds_B if self.settings.attention_dropout else None
        )
        return self.output(attended_BHQE.swapaxes(1, 2).reshape(*x_BQD.shape[:2], -1))

    @property
    def _keeps_weights(self) -> bool:
        """Whether the caller asked for the cross-attention weights, as alignment does."""
        return self.name == "cross_attention" and self.is_mutable_collection("attention") and not self.is_initializing()

    def _project(self, mark_D: Array) -> tuple[Array, Array]:
        """Returns two [H, 1, E] arrays: what a mark adds to a key and to a value. Both are linear in the state."""
        ends_12D = jnp.stack([jnp.zeros_like(mark_D), mark_D])[None]
        key, value = (jnp.diff(self._split(dense(ends_12D))[0], axis=1) for dense in (self.key, self.value))
        return key, value

    @nn.nowrap
    def _split(self, x_BLD: Array) -> Array:
        return x_BLD.reshape(*x_BLD.shape[:2], self.settings.heads, -1).swapaxes(1, 2)

    @nn.nowrap
    def _attend(
        self,
        queries_BHQE: Array,
        key_values: KeyValues,
        spec: AttentionSpec,
        mark: tuple[Array, Array] | None,
        seeds_B: Array | None,
    ) -> Array:
        visible_BQK = spec.visible_BQK
        own_sentence_BQK = spec.queries.sentence[:, :, None] == spec.keys.sentence[:, None, :]
        if visible_BQK is None:
            visible_BQK = spec.queries.example[:, :, None] == spec.keys.example[:, None, :]
            if self.causal:
                visible_BQK &= precedes(spec.queries, spec.keys)
            if self.causal and self.settings.focused:
                visible_BQK &= own_sentence_BQK
        dtype = kernels.attention_dtype(self.dtype)
        logits_BHQK = kernels.matmul(queries_BHQE, key_values.keys_BHEK, dtype)
        if self.settings.sentence_aware:
            logits_BHQK += sentence_bias(spec.queries.sentence, spec.keys.sentence, self.settings.heads)
        if self.local:
            logits_BHQK += token_bias(spec.queries, spec.keys, self.settings.heads)
        if self.local and self.causal:
            logits_BHQK += recall_bias(spec.queries, spec.keys, self.settings.heads)
        if spec.bias_by_distance is not None:
            logits_BHQK += relative_bias(spec.bias_by_distance, spec.queries.position, spec.keys.position)
        if mark:
            logits_BHQK += own_sentence_BQK[:, None] * jnp.sum(queries_BHQE * mark[0], axis=-1, keepdims=True)
        weights_BHQK = jax.nn.softmax(jnp.where(visible_BQK[:, None], logits_BHQK, HIDDEN))
        if self._keeps_weights:
            self.sow("attention", "weights_BHQK", weights_BHQK)
        if seeds_B is not None:
            flat_BLK = weights_BHQK.reshape(len(weights_BHQK), -1, weights_BHQK.shape[-1])
            flat_BLK = kernels.dropout(flat_BLK, self.settings.attention_dropout, seeds_B, _salt(self))
            weights_BHQK = flat_BLK.reshape(weights_BHQK.shape)
        attended_BHQE = kernels.matmul(weights_BHQK, key_values.values_BHKE, dtype)
        if mark:
            attended_BHQE += jnp.sum(weights_BHQK * own_sentence_BQK[:, None], axis=-1, keepdims=True) * mark[1]
        return attended_BHQE

    @nn.nowrap
    def _attend_in_blocks(
        self,
        queries_BHQE: Array,
        key_values: KeyValues,
        spec: AttentionSpec,
        mark: tuple[Array, Array] | None,
        seeds_B: Array | None,
    ) -> Array:
        def attend(start: Array) -> Array:
            positions = TokenPositions(
                *(jax.lax.dynamic_slice_in_dim(x, start, QUERY_BLOCK, axis=1) for x in spec.queries)
            )
            block = jax.lax.dynamic_slice_in_dim(queries_BHQE, start, QUERY_BLOCK, axis=2)
            own_seeds_B = None if seeds_B is None else seeds_B + start.astype(seeds_B.dtype)
            return self._attend(block, key_values, spec._replace(queries=positions), mark, own_seeds_B)

        blocks = jax.lax.map(attend, jnp.arange(0, queries_BHQE.shape[2], QUERY_BLOCK))
        return jnp.moveaxis(blocks, 0, 2).reshape(queries_BHQE.shape)


class Residual(nn.Module):
    """The norm, dropout and skip connection around a sublayer."""

    settings: ModelSettings

    @nn.compact
    def __call__(self, x_BLD: Array, sublayer: Callable[[Array], Array], seeds_B: Array | None) -> Array:
        norm = make_norm(self.settings, "norm")
        drop = Dropout(self.settings.dropout)
        if self.settings.pre_norm:
            return x_BLD + drop(sublayer(norm(x_BLD)), seeds_B)
        return norm(x_BLD + drop(sublayer(x_BLD), seeds_B))


class Block(nn.Module):
    """One layer of an encoder or, if `causal`, of a decoder."""

    settings: ModelSettings
    dtype: str
    causal: bool

    def setup(self) -> None:
        self.self_attention = Attention(self.settings, self.dtype, self.causal, self.settings.local)
        self.cross_attention = Attention(self.settings, self.dtype)
        self.feed_forward = FeedForward(self.settings, self.dtype)
        self.around_self_attention = Residual(self.settings)
        self.around_cross_attention = Residual(self.settings)
        self.around_feed_forward = Residual(self.settings)

    def __call__(
        self,
        x_BLD: Array,
        spec: AttentionSpec,
        source: tuple[KeyValues, AttentionSpec] | None = None,
        seeds_B: Array | None = None,
        with_past: Callable[[KeyValues], KeyValues] | None = None,
    ) -> Array:
        """In search, `with_past` adds the earlier tokens' keys and values to those of `x_BLD`."""

        def attend_to_self(x_BLD: Array) -> Array:
            key_values = self.self_attention.project_kv(x_BLD)
            return self.self_attention(x_BLD, with_past(key_values) if with_past else key_values, spec, seeds_B)

        x_BLD = self.around_self_attention(x_BLD, attend_to_self, seeds_B)
        if source is not None:
            x_BLD = self.around_cross_attention(x_BLD, lambda x: self.cross_attention(x, *source, seeds_B), seeds_B)
        return self.around_feed_forward(x_BLD, lambda x: self.feed_forward(x, seeds_B), seeds_B)
