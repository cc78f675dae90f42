"""Attention: by a kernel on a CPU and in training on an accelerator, and by its formula elsewhere.

Shapes: B rows, Q queries, K keys, H heads, E a head's width.
"""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxdocmt.models.positions import Turns, relative_bias
from jaxdocmt.models.token_positions import HIDDEN, TokenPositions, precedes, same_sentence, sentence_bias, shift_right
from jaxdocmt.runtime import cpu_training, fused_attention, kernels
from jaxdocmt.runtime.kernels import QUERY_BLOCK

Bias = Callable[[TokenPositions, TokenPositions, int], Array]  # [B, H, Q, K], for queries, keys and so many heads.


class KeyValues(NamedTuple):
    """The keys and values that attention reads, laid out as its two products want them."""

    keys_BHEK: Array
    values_BHKE: Array


class Slots(NamedTuple):
    """Keys and values as a CPU's kernel for search reads them, with each token's heads together."""

    keys_BKHE: Array
    values_BKHE: Array

    @classmethod
    def of(cls, key_values: KeyValues) -> "Slots":
        return cls(jnp.moveaxis(key_values.keys_BHEK, 3, 1), key_values.values_BHKE.swapaxes(1, 2))


class Mark(NamedTuple):
    """What a query finds added to the keys and values of its own sentence."""

    key_H1E: Array
    value_H1E: Array


class WeightDropout(NamedTuple):
    rate: float
    seeds_B: Array
    salt: int


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class AttentionSpec:
    """Which keys each query sees and prefers, said by their positions. A query sees only its own example."""

    queries: TokenPositions
    keys: TokenPositions
    causal: bool = dataclasses.field(default=False, metadata={"static": True})
    within_sentence: bool = dataclasses.field(default=False, metadata={"static": True})
    biases: tuple[Bias, ...] = dataclasses.field(default=(), metadata={"static": True})
    most_sentences: int = dataclasses.field(default=0, metadata={"static": True})  # In an example, where that is known.
    bias_by_distance: Array | None = None  # Learnt, in a model with relative positions.
    visible_BQK: Array | None = None  # Search gives the mask itself.
    mark_D: Array | None = None  # A query finds this added to the states of its own sentence.
    turns: Turns | None = None  # Of the queries and of their own keys, in a model with rotary positions.
    window: int = dataclasses.field(default=0, metadata={"static": True})  # Above 0, a query sees only so far.
    cap: float = dataclasses.field(default=0.0, metadata={"static": True})  # Of the logits.
    rows_B: Array | None = None  # The row of the keys that each row of queries reads, if that is not its own.

    def visible(self) -> Array:
        if not self.window:
            return self._visible_from_afar()
        behind_BQK = self.queries.position[:, :, None] - self.keys.position[:, None, :]
        return self._visible_from_afar() & (behind_BQK < self.window)

    def _visible_from_afar(self) -> Array:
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
    key_values: KeyValues | Slots,
    spec: AttentionSpec,
    mark: Mark | None = None,
    dropout: WeightDropout | None = None,
) -> Array:
    """Returns [B, H, Q, E], each query's mean of the values. The queries are scaled already."""
    if isinstance(key_values, Slots):
        biased, shape = spec.biases or spec.bias_by_distance is not None, key_values.keys_BKHE.shape
        bias_BHQK = spec.biased(jnp.zeros((*queries_BHQE.shape[:3], shape[1]))) if biased else None
        visible_BQK = spec.visible() & spec.queries.present[..., None]
        operands = queries_BHQE.swapaxes(1, 2), *key_values, visible_BQK, bias_BHQK
        return kernels.attend_to_slots(*operands, spec.rows_B, spec.cap).swapaxes(1, 2)
    if spec.rows_B is not None:
        key_values = KeyValues(*(x[spec.rows_B] for x in key_values))
    if not (mark or dropout or spec.cap) and cpu_training.attends(queries_BHQE, key_values.values_BHKE):
        visible_BQK = spec.visible() & spec.queries.present[..., None]
        bias_BHQK = spec.biased(jnp.zeros((*queries_BHQE.shape[:3], visible_BQK.shape[-1])))
        bias_BHQK, learnt = jnp.where(visible_BQK[:, None], bias_BHQK, HIDDEN), spec.bias_by_distance is not None
        by_token = _by_token(queries_BHQE, key_values)
        return cpu_training.attend(*by_token, bias_BHQK, cpu_training.ranges(visible_BQK), learnt).swapaxes(1, 2)
    columns, length = _further_columns(spec, mark), queries_BHQE.shape[2]
    # No kernel's dropout would give the same masks after a resume.
    if columns is not None and dropout is None:
        kernel = fused_attention.kernel_for(queries_BHQE, key_values.values_BHKE, columns)
        if kernel:
            return _fused(kernel, queries_BHQE, key_values, spec, mark)
    attend = _formula_in_blocks if length > QUERY_BLOCK and length % QUERY_BLOCK == 0 else formula
    return attend(queries_BHQE, key_values, spec, mark, dropout)


def _by_token(queries_BHQE: Array, key_values: KeyValues) -> tuple[Array, ...]:
    """Returns queries, keys and values as [B, L, H, E], with a key and a value for each query head."""
    group = queries_BHQE.shape[1] // key_values.values_BHKE.shape[1]
    return queries_BHQE.swapaxes(1, 2), *(jnp.repeat(x, group, 2) if group > 1 else x for x in Slots.of(key_values))


def _by_group(left_BHQX: Array, right_BGXY: Array, result: str = "float32") -> Array:
    """Multiplies each group of heads by the keys or the values that it shares."""
    together = left_BHQX.reshape(*right_BGXY.shape[:2], -1, left_BHQX.shape[3])
    return kernels.matmul(together, right_BGXY, left_BHQX.dtype.name, result).reshape(*left_BHQX.shape[:3], -1)


def capped(logits: Array, cap: float) -> Array:
    return cap * jnp.tanh(logits / cap) if cap else logits


def weights(queries_BHQE: Array, keys_BHEK: Array, spec: AttentionSpec, mark: Mark | None = None) -> Array:
    """Returns [B, H, Q, K], the share of each key in each query's attention."""
    logits_BHQK = spec.biased(capped(_by_group(queries_BHQE, keys_BHEK), spec.cap))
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
    attended_BHQE = _by_group(weights_BHQK.astype(dtype), key_values.values_BHKE, dtype)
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
        return formula(block, key_values, dataclasses.replace(spec, queries=positions), mark, own)

    blocks = jax.lax.map(attend, jnp.arange(0, queries_BHQE.shape[2], QUERY_BLOCK))
    return jnp.moveaxis(blocks, 0, 2).reshape(queries_BHQE.shape)


def _further_columns(spec: AttentionSpec, mark: Mark | None) -> int | None:
    """Returns by how many columns `_fused` would widen each head, or None if it cannot do what the spec asks."""
    is_search_or_tree = spec.visible_BQK is not None or spec.keys.reach is not None
    if is_search_or_tree or spec.bias_by_distance is not None or {*spec.biases} - {sentence_bias}:
        return None
    if spec.cap or 0 < spec.window < spec.keys.position.shape[1]:
        return None
    return (spec.most_sentences or None) if spec.biases or mark else 0


def _fused(
    kernel: fused_attention.Kernel, queries_BHQE: Array, key_values: KeyValues, spec: AttentionSpec, mark: Mark | None
) -> Array:
    """A kernel takes no bias, so each head gets a further column for each of an example's N sentences.

    A key and a value have 1 in that of their sentence. A query has its bias for each sentence, and so finds in the
    result its weight on each.
    """
    # The compiler cancels these transposes against those of the layers.
    queries, keys, values = _by_token(queries_BHQE, key_values)
    heads, width = queries.shape[2:]
    if not (spec.biases or mark):
        return kernel(queries, keys, values, *_segments(spec), spec.causal).swapaxes(1, 2)

    count, widen = spec.most_sentences, fused_attention.widen
    own_BQ1N, of_keys_BK1N = (
        jax.nn.one_hot(jnp.minimum(x.sentence, count - 1), count)[:, :, None] for x in (spec.queries, spec.keys)
    )
    each_sentence = dataclasses.replace(spec, keys=spec.keys._replace(sentence=jnp.arange(count)[None]))
    bias_BQHN = each_sentence.biased(jnp.zeros((*queries_BHQE.shape[:3], count))).swapaxes(1, 2)
    if mark:
        bias_BQHN += own_BQ1N * jnp.sum(queries * mark.key_H1E.reshape(heads, width), axis=-1, keepdims=True)
    wide = widen(queries, bias_BQHN), widen(keys, of_keys_BK1N), widen(values, of_keys_BK1N)
    attended, weights_BQHN = jnp.split(kernel(*wide, *_segments(spec), spec.causal), [width], axis=-1)
    if mark:
        own_BQH1 = jnp.sum(weights_BQHN * own_BQ1N, axis=-1, keepdims=True)
        attended += (own_BQH1 * mark.value_H1E.reshape(heads, width)).astype(attended.dtype)
    return attended.swapaxes(1, 2)


def _segments(spec: AttentionSpec) -> tuple[Array, Array]:
    """Returns a number for each query and key, which is the same for those that may meet."""
    if not spec.within_sentence:
        return spec.queries.example, spec.keys.example
    example_BL, sentence_BL = spec.keys.example, spec.keys.sentence  # Only self-attention keeps within sentences.
    opens_BL = (example_BL != shift_right(example_BL, -1)) | (sentence_BL != shift_right(sentence_BL, -1))
    return (jnp.cumsum(opens_BL, axis=1),) * 2
