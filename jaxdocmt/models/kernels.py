"""The few operations that are written for speed. Each is tested against its plain formula."""

import functools
from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array, lax


@functools.cache
def fastest_dtype() -> str:
    """bfloat16 where the hardware multiplies it; emulated, it is slower than float32."""
    device = jax.local_devices()[0]
    if device.platform == "cpu":
        cpuinfo = Path("/proc/cpuinfo")
        native = cpuinfo.exists() and "avx512_bf16" in cpuinfo.read_text()
    else:
        native = device.platform == "tpu" or float(getattr(device, "compute_capability", 0)) >= 8
    return "bfloat16" if native else "float32"


def contract(formula: str, left: Array, right: Array, dtype: str) -> Array:
    """An einsum of operands rounded to `dtype`, summed in float32."""
    precision = "highest" if dtype == "float32" else None  # An accelerator would round float32 operands further.
    operands = (left.astype(dtype), right.astype(dtype))
    return jnp.einsum(formula, *operands, precision=precision, preferred_element_type=jnp.float32)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def matmul(left: Array, right: Array, dtype: str) -> Array:
    """`left @ right` in `dtype`, backwards too.

    JAX's own gradient multiplies a float32 cotangent, which leaves the fast instructions unused.
    """
    return contract("...ij,...jk->...ik", left, right, dtype)


def _matmul_forward(left: Array, right: Array, dtype: str) -> tuple[Array, tuple[Array, Array]]:
    return matmul(left, right, dtype), (left.astype(dtype), right.astype(dtype))


def _matmul_backward(dtype: str, operands: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    left, right = operands
    return (
        contract("...ik,...jk->...ij", gradient, right, dtype),
        contract("...ij,...ik->...jk", left, gradient, dtype),
    )


matmul.defvjp(_matmul_forward, _matmul_backward)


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
