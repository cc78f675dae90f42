"""JAX's attention kernels, which never write the weights out: cuDNN's on a GPU, and splash attention on a TPU.

Queries, keys and values are [B, L, H, E]. A query sees the keys that have its segment's number.
"""

import functools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array
from jax.sharding import PartitionSpec

from jaxdocmt.runtime.kernels import fastest_dtype
from jaxdocmt.runtime.sharding import ROW_AXES, platform

MISMATCH = -(2.0**14)  # What a key of another segment adds to a logit. It is exact in bfloat16.
TILE = 128  # Splash attention needs whole ones. On an H100, cuDNN's gradient can be NaN in half of one.
WIDEST_HEAD = 128  # That cuDNN takes on every card that has bfloat16.
SPLASH_BLOCK = 512


Kernel = Callable[[Array, Array, Array, Array, Array, bool], Array]  # With both sides' segments, and causality.


def kernel_for(queries_BHQE: Array, values_BHKE: Array, further_columns: int) -> Kernel | None:
    """Returns the kernel that takes such arrays on the devices of the mesh in use. Only training sets a mesh."""
    queries, keys, width = queries_BHQE.shape[2], values_BHKE.shape[2], queries_BHQE.shape[3] + further_columns
    if jax.sharding.get_abstract_mesh().empty or queries_BHQE.dtype != jnp.bfloat16 or math.gcd(queries, keys) % TILE:
        return None
    if platform() == "tpu":
        return functools.partial(_on_each_device, splash)
    too_old = jax.default_backend() == "gpu" and fastest_dtype() != "bfloat16"
    fits = width % 8 == 0 and width + _code_width(max(queries, keys)) <= WIDEST_HEAD
    return functools.partial(_on_each_device, cudnn) if platform() == "gpu" and fits and not too_old else None


def widen(heads_BLHE: Array, columns: Array) -> Array:
    """Appends columns to each head."""
    columns = jnp.broadcast_to(columns, (*heads_BLHE.shape[:3], columns.shape[-1]))
    return jnp.concatenate([heads_BLHE, columns.astype(heads_BLHE.dtype)], axis=3)


def cudnn(queries: Array, keys: Array, values: Array, of_queries_BQ: Array, of_keys_BK: Array, causal: bool) -> Array:
    """cuDNN takes a mask only as a whole matrix, so the segments' numbers go into further columns of each head.

    A query has 1 for the value of each bit of its number, and a key has `MISMATCH` for the other value. Their product
    is exactly 0 for equal numbers, and `MISMATCH` or less for others. Padding's queries may have no key, so see all.
    """
    width, extra = queries.shape[-1], _code_width(max(queries.shape[1], keys.shape[1]))

    def code(segments_BL: Array) -> Array:
        return (segments_BL[:, :, None, None] >> jnp.arange(extra) // 2) % 2 == jnp.arange(extra) % 2

    asked = code(of_queries_BQ) & (of_queries_BQ > 0)[:, :, None, None]
    wide = widen(queries, asked), widen(keys, MISMATCH * ~code(of_keys_BK)), widen(values, jnp.zeros(extra))
    return _cudnn(*wide, is_causal=causal)[..., :width]


_cudnn = functools.partial(jax.nn.dot_product_attention, scale=1.0, implementation="cudnn")


def _code_width(length: int) -> int:
    """Returns the columns for the numbers 0 to `length`: two a bit, in the multiples of 8 that cuDNN wants."""
    return math.ceil(2 * length.bit_length() / 8) * 8


def splash(
    queries: Array,
    keys: Array,
    values: Array,
    of_queries_BQ: Array,
    of_keys_BK: Array,
    causal: bool,
    interpret: bool = False,
) -> Array:
    from jax.experimental.pallas.ops.tpu import splash_attention as library  # It takes a second.

    lengths = queries.shape[1], keys.shape[1]
    mask = library.MultiHeadMask([(library.CausalMask if causal else library.FullMask)(lengths)] * queries.shape[2])
    q, kv = (math.gcd(length, SPLASH_BLOCK) for length in lengths)
    blocks = library.BlockSizes(q, kv, block_q_dkv=q, block_kv_dkv=kv, block_q_dq=q, block_kv_dq=kv)
    kernel = library.make_splash_mha_single_device(mask, block_sizes=blocks, interpret=interpret)
    by_head = (x.swapaxes(1, 2) for x in (queries, keys, values))
    return jnp.swapaxes(jax.vmap(kernel)(*by_head, library.SegmentIds(of_queries_BQ, of_keys_BK)), 1, 2)


def _on_each_device(
    kernel: Kernel, queries: Array, keys: Array, values: Array, of_queries_BQ: Array, of_keys_BK: Array, causal: bool
) -> Array:
    """Gives each device its own rows and heads. The compiler cannot split a kernel, and would gather them all."""

    def attend(heads: tuple[Array, Array, Array], segments: tuple[Array, Array]) -> Array:
        return kernel(*heads, *segments, causal)

    mesh, arguments = jax.sharding.get_abstract_mesh(), ((queries, keys, values), (of_queries_BQ, of_keys_BK))
    if mesh.manual_axes:  # It is on one device already.
        return attend(*arguments)
    by_head = PartitionSpec(ROW_AXES, None, None if queries.shape[2] % mesh.shape["tensor"] else "tensor")
    specs = by_head, PartitionSpec(ROW_AXES)
    return jax.shard_map(attend, in_specs=specs, out_specs=by_head, check_vma=False)(*arguments)
