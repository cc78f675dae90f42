"""Products in float32 with a matrix that was laid out once for the kernel. XLA lays it out again at every step.

Shapes: M rows, K width, N columns.
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxdocmt.runtime import native

PANEL = 64  # Columns, as in products.c.


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Packed:
    """The right matrix of a product."""

    values: Any  # [N / PANEL, K, PANEL]
    columns: int = dataclasses.field(metadata={"static": True})  # Without the padding.

    def product(self, left_MK: Array, present_M: Array) -> Array:
        """Returns [M, N] in float32. Rows that are not present cost no arithmetic, and give zeros."""
        return self._by_kernel("multiply_floats", left_MK, present_M)

    def _by_kernel(self, kernel: str, left_MK: Array, present_M: Array, *others: Array) -> Array:
        results = [((len(left_MK), self.columns), jnp.float32), (present_M.shape, jnp.int32)]
        return jnp.asarray(native.call(kernel, results, left_MK, present_M, self.values, *others)[0])


def pack(matrix_KN: np.ndarray) -> Packed:
    width, columns = matrix_KN.shape
    padded_KN = np.pad(matrix_KN, ((0, 0), (0, -columns % PANEL))) if columns % PANEL else matrix_KN
    return Packed(np.ascontiguousarray(padded_KN.reshape(width, -1, PANEL).swapaxes(0, 1), np.float32), columns)
