"""The few operations that are written for speed. Each is tested against its plain formula."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.layout import Layout, with_layout_constraint

from jaxdocmt.runtime import cpu_training, native
from jaxdocmt.runtime.disk_cache import processor
from jaxdocmt.runtime.packed import Packed
from jaxdocmt.runtime.sharding import platform

QUERY_BLOCK = 1024  # Longer inputs attend block by block, in memory that grows linearly.


@functools.cache
def fastest_dtype() -> str:
    """Returns bfloat16 where the hardware multiplies it, and float32 elsewhere, since emulation is slower."""
    device = jax.local_devices()[0]
    if device.platform == "cpu":
        has_it = "avx512_bf16" in processor()
    else:
        has_it = device.platform == "tpu" or float(getattr(device, "compute_capability", 0)) >= 8
    return "bfloat16" if has_it else "float32"


def activation_dtype(dtype: str) -> str:
    """Returns the dtype of layers' outputs: float32 on a CPU, where XLA would convert bfloat16 at every use."""
    if platform() == "cpu":
        return "float32"
    return fastest_dtype() if dtype == "int8" else dtype


def contract(formula: str, left: Array, right: Array, dtype: str, result: Any = "float32") -> Array:
    """An einsum of operands rounded to `dtype`, summed in float32 and rounded to `result`."""
    if dtype == "bfloat16" and left.ndim == 2 and cpu_training.multiplies():
        return cpu_training.contract(formula, left, right).astype(result)
    precision = "highest" if dtype == "float32" else None  # An accelerator would round float32 operands further.
    operands = (left.astype(dtype), right.astype(dtype))
    return jnp.einsum(formula, *operands, precision=precision, preferred_element_type=result)


def contract_rows(left: Array, right: Array, dtype: str, result: Any = "float32") -> Array:
    """`left.T @ right`. XLA on a CPU takes that in float32, at half the speed, unless the transpose is written out."""
    alone_on_a_cpu = platform() == "cpu" and jax.device_count() == 1
    if dtype == "bfloat16" and left.ndim == 2 and alone_on_a_cpu and not cpu_training.multiplies():
        return _row_major(contract("ji,ik->jk", _row_major(left.astype(dtype).T), right, dtype, result))
    return contract("...ij,...ik->...jk", left, right, dtype, result)


def _row_major(matrix: Array) -> Array:
    """Keeps XLA from folding a transpose into a bfloat16 product, for which a CPU may then have no kernel."""
    return with_layout_constraint(matrix, Layout((0, 1)))


def matmul(
    left: Array, right: Array | Packed, dtype: str, result: str = "float32", present: Array | None = None
) -> Array:
    """`left @ right` in `dtype`, backwards too. A packed matrix skips the rows that are not `present`.

    JAX's own gradient multiplies a float32 cotangent, which leaves the fast instructions unused.
    """
    if isinstance(right, Packed):
        return right.product(left, jnp.ones(len(left), bool) if present is None else present.ravel()).astype(result)

    @jax.custom_vjp
    def multiply(x: Array, y: Array) -> Array:
        return contract("...ij,...jk->...ik", x, y, dtype, result)

    def backward(operands: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
        x, y = operands
        return contract("...ik,...jk->...ij", gradient, y, dtype, types[0]), contract_rows(x, gradient, dtype, types[1])

    types = left.dtype, right.dtype
    multiply.defvjp(lambda x, y: (multiply(x, y), (x.astype(dtype), y.astype(dtype))), backward)
    return multiply(left, right)


@jax.custom_jvp
def relu(x: Array) -> Array:
    """Its gradient reads the result, which the next layer keeps anyway. JAX's own keeps the input as well."""
    return jnp.maximum(x, 0)


relu.defjvps(lambda gradient, result, x: jnp.where(result != 0, gradient, 0))  # XLA would turn `> 0` into `x > 0`.


def top_k(values_BN: Array, k: int, chunk: int = 128) -> tuple[Array, Array]:
    """`lax.top_k`, which is slow on long rows, after a pass that finds the k chunks that can hold the result."""
    rows, length = values_BN.shape
    if length <= 4 * k * chunk:
        return lax.top_k(values_BN, k)
    chunks_BCN = jnp.pad(values_BN, ((0, 0), (0, -length % chunk)), constant_values=-jnp.inf).reshape(rows, -1, chunk)
    best_BK = jnp.sort(lax.top_k(chunks_BCN.max(axis=2), k)[1])  # In order, so that the first of equals still wins.
    values_BK, within_BK = lax.top_k(jnp.take_along_axis(chunks_BCN, best_BK[..., None], axis=1).reshape(rows, -1), k)
    return values_BK, jnp.take_along_axis(best_BK, within_BK // chunk, axis=1) * chunk + within_BK % chunk


def log_softmax(logits_NV: Array, present_N: Array, by_kernel: bool = True) -> Array:
    """The kernel skips the rows that are not present. It has no gradient, and runs on one device."""
    if by_kernel and native.name():
        results = [(logits_NV.shape, jnp.float32)]
        return jnp.asarray(native.call("log_softmax", results, logits_NV, present_N, in_place=True)[0])
    return logits_NV - jax.nn.logsumexp(logits_NV, axis=-1, keepdims=True)  # JAX's would write one more such array.


def only_allowed(values_NV: Array, masks_MV: Array, mask_N: Array, further_N: Array, floor: float) -> Array:
    """Gives -inf to all but the tokens of each row's mask and one further token. Either may be -1, for none.

    The others get at least `floor`, also in the place of NaN.
    """
    allowed_NV = jnp.arange(values_NV.shape[1]) == further_N[:, None]
    for number, mask_V in enumerate(masks_MV):
        allowed_NV |= mask_V & (mask_N == number)[:, None]
    return jnp.where(allowed_NV, jnp.fmax(values_NV, floor), -jnp.inf)


def top_allowed(
    values_NV: Array, masks_MV: Array, mask_N: Array, further_N: Array, floor: float, k: int
) -> tuple[Array, Array]:
    """`top_k` of `only_allowed`. The kernel reads the values once, and writes no array of their size."""
    if not native.name():
        return top_k(only_allowed(values_NV, masks_MV, mask_N, further_N, floor), k)
    results = [((len(values_NV), k), dtype) for dtype in (jnp.float32, jnp.int32)]
    best_NK, tokens_NK = native.call("top_allowed", results, values_NV, masks_MV, mask_N, further_N, jnp.float32(floor))
    return best_NK, tokens_NK


def attend_to_slots(
    queries_BQHE: Array,
    keys_BNGE: Array,
    values_BNGE: Array,
    visible_BQN: Array,
    bias_BHQN: Array | None,
    rows_B: Array | None = None,
    cap: float = 0.0,
) -> Array:
    """Attention in float32 that reads only the visible slots. It needs the kernels, and has no gradient."""
    (rows, _, heads, _), slots = queries_BQHE.shape, keys_BNGE.shape[1]
    results = [(queries_BQHE.shape, jnp.float32), ((slots,), jnp.int32), ((heads, slots), jnp.float32)]
    rows_B = jnp.arange(rows) if rows_B is None else rows_B
    operands = queries_BQHE, keys_BNGE, values_BNGE, visible_BQN, rows_B, jnp.float32(cap)
    return jnp.asarray(native.call("attend", results, *operands, *([] if bias_BHQN is None else [bias_BHQN]))[0])


def _scramble(bits: Array) -> Array:
    """Xor-shifts and odd multipliers, so that each input bit flips about half the output bits."""
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x7FEB352D)
    bits = (bits ^ (bits >> 15)) * jnp.uint32(0x846CA68B)
    return bits ^ (bits >> 16)


def dropout(x_BLD: Array, rate: float, seeds_B: Array, salt: int) -> Array:
    """Dropout from an integer hash, which costs a CPU a fraction of what threefry does.

    A row's mask depends on its seed alone, so not on the mesh or on how a batch is cut up.
    """
    _, length, width = x_BLD.shape
    index_LD = lax.iota(jnp.uint32, length * width).reshape(length, width)
    bits_BLD = _scramble(_scramble(seeds_B + jnp.uint32(salt))[:, None, None] ^ (index_LD * jnp.uint32(0x9E3779B1)))
    return jnp.where(bits_BLD >= jnp.uint32(rate * 2**32), x_BLD / (1 - rate), 0)
