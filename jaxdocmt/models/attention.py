"""Attention: by a fused kernel in training on an accelerator, and by its formula elsewhere.

Shapes: B rows, Q queries, K keys, H heads, E a head's width.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxdocmt.models.positions import relative_bias
from jaxdocmt.models.token_positions import HIDDEN, TokenPositions, precedes, same_sentence, shift_right
from jaxdocmt.runtime import fused_attention, kernels
from jaxdocmt.runtime.kernels import QUERY_BLOCK

Bias = Callable[[TokenPositions, TokenPositions, int], Array]  # [B, H, Q, K], for queries, keys and so many heads.


class KeyValues(NamedTuple):
    """The keys and values that attention reads, laid out as its two products want them."""

    keys_BHEK: Array
    values_BHKE: Array


class Mark(NamedTuple):
    """What a query finds added to the keys and values of its own sentence."""

    key_H1E: Array
    value_H1E: Array


class WeightDropout(NamedTuple):
    rate: float
    seeds_B: Array
    salt: int


class AttentionSpec(struct.PyTreeNode):
    """Which keys each query sees and prefers, said by their positions. A query sees only its own example."""

    queries: TokenPositions
    keys: TokenPositions
    causal: bool = struct.field(pytree_node=False, default=False)
    within_sentence: bool = struct.field(pytree_node=False, default=False)
    biases: tuple[Bias, ...] = struct.field(pytree_node=False, default=())
    bias_by_distance: Array | None = None  # Learnt, in a model with relative positions.
    visible_BQK: Array | None = None  # Search gives the mask itself.
    mark_D: Array | None = None  # A query finds this added to the states of its own sentence.

    def visible(self) -> Array:
        if self.visible_BQK is not None:
            return self.visible_BQK
        visible_BQK = self.queries.example[:, :, None] == self.keys.example[:, None, :]
        if self.causal:
            visible_BQK &= precedes(self.queries, self.keys)
        return visible_BQK & same_sentence(self.queries, self.keys) if self.within_sentence else visible_BQK

    def biased(self, logits_BHQK: Array) -> Array:
        for bias in self.biases:
            logits_BHQK += bias(self.queries, self.keys, logits_BHQK.shape[1])
        if self.bias_by_distance is not None:
            logits_BHQK += relative_bias(self.bias_by_distance, self.queries.position, self.keys.position)
        return logits_BHQK


def attention(
    queries_BHQE: Array,
    key_values: KeyValues,
    spec: AttentionSpec,
    mark: Mark | None = None,
    dropout: WeightDropout | None = None,
) -> Array:
    """Returns [B, H, Q, E], each query's mean of the values. The queries are scaled already."""
    length = queries_BHQE.shape[2]
    kernel = fused_attention.kernel_for(queries_BHQE, key_values.values_BHKE)
    in_order = spec.visible_BQK is None and spec.keys.reach is None
    # No kernel's dropout gives the same masks after a resume, and none has the gradient of a row's own bias.
    if kernel and in_order and dropout is None and spec.bias_by_distance is None:
        if not spec.biases and mark is None:
            return kernel.packed(*_by_token(queries_BHQE, key_values), *_segments(spec), spec.causal).swapaxes(1, 2)
        if kernel.biased and length <= QUERY_BLOCK:
            return kernel.biased(*_with_bias(queries_BHQE, key_values, spec, mark)).swapaxes(1, 2)
    attend = _formula_in_blocks if length > QUERY_BLOCK and length % QUERY_BLOCK == 0 else formula
    return attend(queries_BHQE, key_values, spec, mark, dropout)


def weights(queries_BHQE: Array, keys_BHEK: Array, spec: AttentionSpec, mark: Mark | None = None) -> Array:
    """Returns [B, H, Q, K], the share of each key in each query's attention."""
    logits_BHQK = spec.biased(kernels.matmul(queries_BHQE, keys_BHEK, queries_BHQE.dtype.name))
    if mark:
        extra_BHQ1 = jnp.sum(queries_BHQE * mark.key_H1E, axis=-1, keepdims=True)
        logits_BHQK += same_sentence(spec.queries, spec.keys)[:, None] * extra_BHQ1
    return jax.nn.softmax(jnp.where(spec.visible()[:, None], logits_BHQK, HIDDEN))


def formula(
    queries_BHQE: Array,
    key_values: KeyValues,
    spec: AttentionSpec,
    mark: Mark | None = None,
    dropout: WeightDropout | None = None,
) -> Array:
    weights_BHQK, dtype = weights(queries_BHQE, key_values.keys_BHEK, spec, mark), queries_BHQE.dtype.name
    if dropout:
        flat_BLK = weights_BHQK.reshape(len(weights_BHQK), -1, weights_BHQK.shape[-1])
        weights_BHQK = kernels.dropout(flat_BLK, *dropout).reshape(weights_BHQK.shape)
    attended_BHQE = kernels.matmul(weights_BHQK.astype(dtype), key_values.values_BHKE, dtype, dtype)
    if mark:
        own_BHQ1 = jnp.sum(weights_BHQK * same_sentence(spec.queries, spec.keys)[:, None], axis=-1, keepdims=True)
        attended_BHQE += (own_BHQ1 * mark.value_H1E).astype(dtype)
    return attended_BHQE


def _formula_in_blocks(
    queries_BHQE: Array, key_values: KeyValues, spec: AttentionSpec, mark: Mark | None, dropout: WeightDropout | None
) -> Array:
    @jax.checkpoint  # Or training would keep every block's weights.
    def attend(start: Array) -> Array:
        positions = jax.tree.map(lambda x: jax.lax.dynamic_slice_in_dim(x, start, QUERY_BLOCK, axis=1), spec.queries)
        block = jax.lax.dynamic_slice_in_dim(queries_BHQE, start, QUERY_BLOCK, axis=2)
        own = dropout._replace(seeds_B=dropout.seeds_B + start.astype(jnp.uint32)) if dropout else None
        return formula(block, key_values, spec.replace(queries=positions), mark, own)

    blocks = jax.lax.map(attend, jnp.arange(0, queries_BHQE.shape[2], QUERY_BLOCK))
    return jnp.moveaxis(blocks, 0, 2).reshape(queries_BHQE.shape)


def _by_token(queries_BHQE: Array, key_values: KeyValues) -> tuple[Array, Array, Array]:
    """Returns queries, keys and values as [B, L, H, E]. The compiler cancels this against the layers' transposes."""
    keys_BHEK, values_BHKE = key_values
    return queries_BHQE.swapaxes(1, 2), jnp.moveaxis(keys_BHEK, 3, 1), values_BHKE.swapaxes(1, 2)


def _segments(spec: AttentionSpec) -> tuple[Array, Array]:
    """Returns a number for each query and key, which is the same for those that may meet."""
    if not spec.within_sentence:
        return spec.queries.example, spec.keys.example
    example_BL, sentence_BL = spec.keys.example, spec.keys.sentence  # Only self-attention keeps within sentences.
    opens_BL = (example_BL != shift_right(example_BL, -1)) | (sentence_BL != shift_right(sentence_BL, -1))
    return (jnp.cumsum(opens_BL, axis=1),) * 2


def _with_bias(queries_BHQE: Array, key_values: KeyValues, spec: AttentionSpec, mark: Mark | None) -> tuple[Array, ...]:
    """Returns queries, keys, values and a bias that holds the mask too. Every layer's is the same array."""
    queries_BQHE, keys_BKHE, values_BKHE = _by_token(queries_BHQE, key_values)
    visible_B1QK, heads = spec.visible()[:, None], queries_BHQE.shape[1] if spec.biases else 1
    bias_BHQK = spec.biased(jnp.zeros((len(visible_B1QK), heads, *visible_B1QK.shape[2:])))
    bias_BHQK = jnp.where(visible_B1QK, bias_BHQK, fused_attention.HIDDEN)
    if mark:  # Each key stands twice, and a query sees the marked one only in its own sentence.
        own_B1QK = same_sentence(spec.queries, spec.keys)[:, None]
        bias_BHQK = jnp.concatenate([jnp.where(x, fused_attention.HIDDEN, bias_BHQK) for x in (own_B1QK, ~own_B1QK)], 3)
        keys_BKHE, values_BKHE = (
            jnp.concatenate([plain, plain + added[:, 0].astype(plain.dtype)], axis=1)
            for plain, added in zip((keys_BKHE, values_BKHE), mark, strict=True)
        )
    return queries_BQHE, keys_BKHE, values_BKHE, bias_BHQK.astype(queries_BQHE.dtype)
