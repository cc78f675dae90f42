"""Label-smoothed cross-entropy, without ever holding a whole batch's logits.

Shapes: B rows, T target length, D width, V vocabulary.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxdocmt.data.batches import Batch
from jaxdocmt.models.attention import capped
from jaxdocmt.models.transformer import Transformer, output_logits
from jaxdocmt.models.weights import Params, output_table
from jaxdocmt.runtime import cpu_training
from jaxdocmt.runtime.kernels import activation_dtype, contract, contract_rows
from jaxdocmt.runtime.sharding import gathered, platform, row_shards

CPU_TOKENS_A_WIDTH = 4  # In a chunk on a CPU. Its cache holds few logits, but each chunk reads the whole table.
LOGITS_A_CHUNK = 2**27  # On an accelerator, where each chunk costs a pass over the table's gradient.
# A user's loss term: from a model, its weights, a batch and the rows' dropout seeds, a sum over the target tokens.
Loss = Callable[[Transformer, Params, Batch, Array], Array]


class _Chunk(NamedTuple):
    states_BTD: Array
    targets_BT: Array
    weights_BT: Array


def target_logits(model: Transformer, params: Params, batch: Batch, seeds_B: Array | None = None) -> Array:
    """Returns the [B, T, V] logits that predict each target token, for a user's loss term. Seeds turn dropout on."""
    states_BTD: Any = model.apply({"params": params}, batch, seeds_B)
    return capped(output_logits(states_BTD, params, model.dtype), model.settings.output_cap)


def learnt_tokens(model: Transformer, batch: Batch) -> Array:
    """Returns [B, T]: whether each target token counts in the loss. Of a conversation, only the answers do."""
    return jnp.asarray((batch.source_BS if model.settings.prompted else batch.target_examples_BT) > 0)


def summed_loss(
    model: Transformer,
    params: Params,
    batch: Batch,
    seeds_B: Array | None,
    smoothing: float,
    source_BSD: Array | None = None,
) -> Array:
    """Returns a batch's cross-entropy, summed over its target tokens."""
    states_BTD: Any = model.apply({"params": params}, batch, seeds_B, source_BSD)
    weights_BT = learnt_tokens(model, batch).astype(jnp.float32)
    table_VD, cap = gathered(output_table(params)), model.settings.output_cap
    if "output_bias" in params:  # As one more column, which a state of ones picks out.
        table_VD = jnp.concatenate([table_VD, params["output_bias"][:, None]], axis=1)
        states_BTD = jnp.pad(states_BTD, ((0, 0), (0, 0), (0, 1)), constant_values=1)

    def loss(states_BTD: Array, targets_BT: Array, weights_BT: Array) -> Array:
        return cross_entropy(states_BTD, table_VD, targets_BT, weights_BT, smoothing, model.dtype, cap)

    # Each shard of rows sums its own gradient of the table. One common sum would be exchanged after every chunk.
    rows, shards = (states_BTD, batch.target_BT, weights_BT), row_shards(jax.sharding.get_abstract_mesh())
    return loss(*rows) if shards == 1 else jax.vmap(loss)(*(x.reshape(shards, -1, *x.shape[1:]) for x in rows)).sum()


@functools.partial(jax.custom_vjp, nondiff_argnums=(4, 5, 6))
def cross_entropy(
    states_BTD: Array,
    table_VD: Array,
    targets_BT: Array,
    weights_BT: Array,
    smoothing: float,
    dtype: str,
    cap: float = 0.0,
) -> Array:
    # The compiler drops the gradients when nothing reads them.
    return _loss_and_gradients(states_BTD, table_VD, targets_BT, weights_BT, smoothing, dtype, cap)[0]


def _loss_and_gradients(
    states_BTD: Array,
    table_VD: Array,
    targets_BT: Array,
    weights_BT: Array,
    smoothing: float,
    dtype: str,
    cap: float = 0.0,
) -> tuple[Array, tuple[Array, Array]]:
    """Takes each chunk's gradients while its logits are at hand, so they are neither kept nor recomputed."""
    rows, length, width = states_BTD.shape
    vocabulary = len(table_VD)
    mean_D = table_VD.mean(axis=0)  # The mean logit needs no pass over them all.
    by_kernels = dtype == "bfloat16" and cpu_training.multiplies()
    table_VD = table_VD if by_kernels else table_VD.astype(dtype)

    def add(table_gradient_DV: Array, chunk: _Chunk) -> tuple[Array, tuple[Array, Array]]:
        states_ND = chunk.states_BTD.reshape(-1, width)
        targets_N, weights_N = chunk.targets_BT.ravel(), chunk.weights_BT.ravel()
        logits_NV = contract("nd,vd->nv", states_ND, table_VD, dtype, activation_dtype(dtype)).astype(jnp.float32)
        errors = cpu_training.softmax_errors if cpu_training.is_on() else softmax_errors
        logits_NV = capped(logits_NV, cap)
        errors_NV, normaliser_N, right_N = errors(logits_NV, targets_N, weights_N, smoothing)
        mean_N = logits_NV.mean(-1) if cap else (states_ND * mean_D).sum(-1)
        errors_NV = errors_NV * (1 - (logits_NV / cap) ** 2) if cap else errors_NV
        losses_N = normaliser_N - (1 - smoothing) * right_N - smoothing * mean_N
        table_gradient_DV += contract_rows(states_ND, errors_NV, dtype)
        state_gradient_ND = contract("nv,vd->nd", errors_NV, table_VD, dtype)
        return table_gradient_DV, ((losses_N * weights_N).sum(), state_gradient_ND.reshape(rows, -1, width))

    # Cutting by position, not by row, keeps every device busy with every chunk.
    fitting = 1 << (LOGITS_A_CHUNK // (2 * rows * vocabulary)).bit_length()
    size = math.gcd(
        length, 1 << (CPU_TOKENS_A_WIDTH * width // (2 * rows)).bit_length() if platform() == "cpu" else fitting
    )
    whole = (states_BTD, targets_BT, weights_BT)
    chunks = _Chunk(*(x.reshape(rows, -1, size, *x.shape[2:]).swapaxes(0, 1) for x in whole))
    table_gradient_DV, outputs = lax.scan(add, jnp.zeros((width, vocabulary), jnp.float32), chunks)
    losses, state_gradients = outputs
    return losses.sum(), (state_gradients.swapaxes(0, 1).reshape(states_BTD.shape), table_gradient_DV.T)


def softmax_errors(
    logits_NV: Array, targets_N: Array, weights_N: Array, smoothing: float
) -> tuple[Array, Array, Array]:
    """Returns the loss's gradient by the logits, and each row's normaliser and target's logit."""
    vocabulary, normaliser_N = logits_NV.shape[1], jax.nn.logsumexp(logits_NV, axis=-1)
    right_N = jnp.take_along_axis(logits_NV, targets_N[:, None], axis=1)[:, 0]
    wanted_NV = (1 - smoothing) * jax.nn.one_hot(targets_N, vocabulary) + smoothing / vocabulary
    return (jnp.exp(logits_NV - normaliser_N[:, None]) - wanted_NV) * weights_N[:, None], normaliser_N, right_N


def _scale_gradients(
    smoothing: float, dtype: str, cap: float, gradients: tuple[Array, Array], scale: Array
) -> tuple[Array, Array, None, None]:
    return gradients[0] * scale, gradients[1] * scale, None, None


cross_entropy.defvjp(_loss_and_gradients, _scale_gradients)
