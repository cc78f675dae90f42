"""Products in int8. Each row of the left matrix and each column of the right is rounded with a scale of its own.

A Transformer's states and weights have a few huge values, and a scale that fits those would round the others away. Two
changes of basis leave the product as it is, and even the values out. Each of the K features is scaled up on one side
and down on the other, until it is as large on both (Xiao et al., 2023). Then both sides are rotated by a Hadamard
matrix with random signs, which spreads each value over all (Ashkboos et al., 2024).

Shapes: M rows, K width, N columns.
"""

import dataclasses
import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxdocmt.runtime import native
from jaxdocmt.runtime.packed import PANEL, Packed

LARGEST_ROTATION = 512  # As in products.c.


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Quantised(Packed):
    """Its values are [K, N] or, for the kernel, [N / PANEL, K / 4, PANEL, 4]. Both sides are padded to whole panels."""

    factors_K: Any  # For the left matrix, before it is rotated.
    scales_N: Any
    sums_N: Any  # Of each column's values. Some processors' instructions need the other side shifted to be positive.

    def product(self, left_MK: Array, present_M: Array) -> Array:
        left_MK = jnp.pad(left_MK.astype(jnp.float32), ((0, 0), (0, -left_MK.shape[1] % PANEL)))
        rows, width = left_MK.shape
        if self.values.ndim == 2:
            values_MK, scales_M = _rotated_and_rounded(left_MK * self.factors_K, jnp)
            sums_MN = jnp.matmul(values_MK, self.values, preferred_element_type=jnp.int32)
            return jnp.asarray(sums_MN * (scales_M * present_M)[:, None] * self.scales_N)[:, : self.columns]
        results = [((rows, width), jnp.int8), ((rows,), jnp.float32), ((width,), jnp.float32)]
        values_MK, scales_M, _ = native.call("quantise", results, left_MK, present_M, self.factors_K)
        return self._by_kernel("multiply_int8", values_MK, present_M, scales_M, self.scales_N, self.sums_N)


def quantise(matrix_KN: np.ndarray, left_sizes_K: np.ndarray | None = None) -> Quantised:
    """`left_sizes_K` says how large each feature of the left matrix tends to be, if they are known to differ."""
    sizes_K = np.linalg.norm(matrix_KN, axis=1)
    balance_K = np.sqrt(_relative(sizes_K) / (1 if left_sizes_K is None else _relative(left_sizes_K)))
    padded_NK = np.pad(matrix_KN.T, [(0, -size % PANEL) for size in matrix_KN.shape[::-1]])
    width = padded_NK.shape[1]
    # Without the signs, the outputs of a ReLU would all add up in one value. This generator never changes.
    factors_K = np.random.RandomState(0).choice(np.array([-1, 1], np.float32), width)
    factors_K[: len(balance_K)] *= balance_K
    values_NK, scales_N = _rotated_and_rounded(padded_NK / factors_K, np)
    packed = values_NK.reshape(-1, PANEL, width // 4, 4).swapaxes(1, 2) if native.name() else values_NK.T
    scales_N /= math.gcd(width, LARGEST_ROTATION)  # Each side's rotation lengthens it by the root of this.
    return Quantised(np.ascontiguousarray(packed), matrix_KN.shape[1], factors_K, scales_N, values_NK.sum(1, np.int32))


def _rotated_and_rounded(rows_MK: Any, library: Any) -> tuple[Any, Any]:
    """Returns int8 values and each row's scale. `library` is NumPy or JAX's."""
    block = math.gcd(rows_MK.shape[1], LARGEST_ROTATION)
    blocks = rows_MK.reshape(-1, PANEL)
    with jax.default_matmul_precision("highest"):  # Two small rotations make the large one.
        rotated = _hadamard(block // PANEL) @ (blocks @ _hadamard(PANEL)).reshape(-1, block // PANEL, PANEL)
    rotated = rotated.reshape(rows_MK.shape)
    scales_M = library.maximum(abs(rotated).max(axis=1), 1e-30) / 127
    return library.rint(rotated / scales_M[:, None]).astype(np.int8), scales_M


@functools.cache
def _hadamard(size: int) -> np.ndarray:
    return np.float32(-1) ** np.bitwise_count(np.arange(size)[:, None] & np.arange(size)).astype(np.float32)


def _relative(sizes_K: np.ndarray) -> np.ndarray:
    """Returns sizes as shares of their mean, and none so small that a factor would be extreme."""
    return np.asarray(np.maximum(abs(sizes_K) / (abs(sizes_K).mean() or 1), 0.01))
