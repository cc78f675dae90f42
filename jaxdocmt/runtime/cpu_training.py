"""Training's operations by the kernels in `native/`, with their gradients. They run on one CPU device.

Shapes: B rows, L length, N tokens, Q queries, K keys, H heads, E a head's width, D width, V vocabulary.
"""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxdocmt.runtime import native

LANES = 16  # Of the widest vector. The kernels for norms and attention take only whole ones.
PANEL, QUERIES = 64, 4  # As in bfloat16.c and row_attention.c.
MOST_NUMBERS_A_HEAD = 2**15  # In its keys. The kernel keeps them on a thread's stack.
MOST_KEYS = 1024  # Its bias takes memory for each query and key.


def is_on() -> bool:
    """Whether what is being traced is training on one CPU device. Only training sets a mesh."""
    return _devices() == 1 and bool(native.name())


def multiplies() -> bool:
    """Whether training's bfloat16 products go by the kernel."""
    return is_on() and native.has_bfloat16_products()


def attends(queries_BHQE: Array, values_BHKE: Array) -> bool:
    """Whether `attend` takes such arrays. It serves scoring and search's encoder too."""
    queries, (keys, width) = queries_BHQE.shape[2], values_BHKE.shape[2:]
    fits = queries % QUERIES == keys % LANES == width % LANES == 0 and keys * width <= MOST_NUMBERS_A_HEAD
    fits &= max(queries, keys) <= MOST_KEYS and queries_BHQE.dtype == values_BHKE.dtype == jnp.float32
    return fits and _devices() <= 1 and bool(native.name())


def _devices() -> int:
    mesh = jax.sharding.get_abstract_mesh()
    return 0 if mesh.empty else mesh.size


def contract(formula: str, left: Array, right: Array) -> Array:
    """An einsum of two matrices over one axis, whose result has the left's other axis first. It has no gradient."""
    of_left, of_right = formula.replace("...", "").partition("->")[0].split(",")
    (summed,) = set(of_left) & set(of_right)
    return _product(left, right, (of_left.index(summed), of_right.index(summed)))[0]


def _product(
    left: Array, right: Array, axes: tuple[int, int], bias: Array | None = None, least: float = -math.inf
) -> tuple[Array, Array]:
    """Also returns the sums of the right matrix's columns, if its rows are what is summed over."""
    rows, columns, cells = left.shape[1 - axes[0]], right.shape[1 - axes[1]], math.ceil(left.shape[axes[0]] / 2)
    results = [(shape, jnp.float32) for shape in ((rows, columns), (columns,), (cells, columns + -columns % PANEL))]
    left, right, bias = (x.astype(jnp.float32) for x in (left, right, jnp.zeros(columns) if bias is None else bias))
    product, sums, _ = native.call("multiply_bfloat16", results, left, right, jnp.array(axes), bias, jnp.float32(least))
    return product, sums


@functools.partial(jax.custom_vjp, nondiff_argnums=(3,))
def dense(x_ND: Array, kernel: Any, bias: Array | None, rectified: bool) -> Array:
    """`x @ kernel + bias` with the matrices rounded to bfloat16, and then a ReLU if it is `rectified`."""
    return _product(x_ND, kernel, (1, 0), bias, 0 if rectified else -math.inf)[0]


def _dense_forward(x_ND: Array, kernel: Array, bias: Array | None, rectified: bool) -> tuple[Array, Any]:
    result = dense(x_ND, kernel, bias, rectified)
    return result, (x_ND, kernel, bias, result if rectified else None)


def _dense_backward(rectified: bool, kept: Any, gradient: Array) -> tuple[Array, Array, Array | None]:
    x_ND, kernel, bias, result = kept
    gradient = jnp.where(result > 0, gradient, 0) if rectified else gradient
    of_kernel, of_bias = _product(x_ND, gradient, (0, 0))
    return _product(gradient, kernel, (1, 1))[0], of_kernel, None if bias is None else of_bias


dense.defvjp(_dense_forward, _dense_backward)


@functools.partial(jax.custom_vjp, nondiff_argnums=(3, 4))
def normalise(x_BLD: Array, scale_D: Array, bias_D: Array, epsilon: float, centred: bool) -> Array:
    operands = x_BLD, scale_D, jnp.float32(epsilon), jnp.bool(centred), bias_D
    return jnp.asarray(native.call("normalise", [(x_BLD.shape, jnp.float32)], *operands)[0])


def _norm_backward(epsilon: float, centred: bool, kept: Any, gradient_BLD: Array) -> tuple[Array, Array, Array]:
    rows, _, width = gradient_BLD.shape
    results = [(shape, jnp.float32) for shape in (gradient_BLD.shape, (rows, 2, width))]
    operands = *kept, jnp.float32(epsilon), jnp.bool(centred), gradient_BLD
    of_x_BLD, of_weights_B2D = native.call("norm_gradients", results, *operands)
    return of_x_BLD, *of_weights_B2D.sum(axis=0)


normalise.defvjp(lambda x, scale, *others: (normalise(x, scale, *others), (x, scale)), _norm_backward)


def ranges(visible_BQK: Array) -> Array:
    """Returns [B, Q, 2]: each query's first visible key, and the one after its last."""
    keys_K = jnp.arange(visible_BQK.shape[-1])
    first_BQ = jnp.where(visible_BQK, keys_K, len(keys_K)).min(axis=-1)
    return jnp.stack([first_BQ, jnp.where(visible_BQK, keys_K + 1, 0).max(axis=-1)], axis=-1)


@functools.partial(jax.custom_vjp, nondiff_argnums=(5,))
def attend(
    queries_BQHE: Array, keys_BKHE: Array, values_BKHE: Array, bias_BHQK: Array, ranges_BQ2: Array, learnt: bool
) -> Array:
    """Attention in float32. The bias must hide the keys outside each range, and has a gradient if it is `learnt`."""
    operands = queries_BQHE, keys_BKHE, values_BKHE, bias_BHQK, ranges_BQ2
    return jnp.asarray(native.call("attend_in_rows", [(queries_BQHE.shape, jnp.float32)], *operands)[0])


def _attention_backward(learnt: bool, operands: Any, gradient_BQHE: Array) -> tuple[Array | None, ...]:
    results = [(x.shape, jnp.float32) for x in operands[: 3 + learnt]]
    return *native.call("attention_gradients", results, *operands, gradient_BQHE), *[None] * (2 - learnt)


attend.defvjp(lambda *operands: (attend(*operands), operands[:5]), _attention_backward)


def softmax_errors(
    logits_NV: Array, targets_N: Array, weights_N: Array, smoothing: float
) -> tuple[Array, Array, Array]:
    """As `training.objective.softmax_errors`, in the logits' own memory."""
    results = [(shape, jnp.float32) for shape in (logits_NV.shape, (len(logits_NV), 2))]
    operands = logits_NV, targets_N, weights_N, jnp.float32(smoothing)
    errors_NV, ends_N2 = native.call("softmax_errors", results, *operands, in_place=True)
    return errors_NV, ends_N2[:, 0], ends_N2[:, 1]
