import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxdocmt.runtime import kernels
from jaxdocmt.training.objective import cross_entropy

TOLERANCES = [("float32", 1e-4), ("bfloat16", 0.03)]


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def assert_same_value_and_gradients(fast, plain, arguments, tolerance):
    found, expected = (jax.jit(jax.value_and_grad(f, argnums=(0, 1)))(*arguments) for f in (fast, plain))
    for left, right in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(left, right, atol=tolerance * np.abs(right).max())


@pytest.mark.parametrize(("dtype", "tolerance"), TOLERANCES)
@pytest.mark.parametrize("stack", [(), (2,)])
def test_matmul_equals_the_plain_product(dtype, tolerance, stack):
    assert_same_value_and_gradients(
        lambda left, right: (kernels.matmul(left, right, dtype) ** 2).sum(),
        lambda left, right: ((left @ right) ** 2).sum(),
        (normal(*stack, 5, 8), normal(*stack, 8, 3)),
        tolerance,
    )


@pytest.mark.parametrize("turns", list(itertools.product([np.transpose, lambda x: x], repeat=2)))
def test_matmul_in_bfloat16_runs_with_either_operand_transposed(turns):
    def loss(multiply):
        return lambda left, right: jax.nn.softmax(multiply(turns[0](left), turns[1](right)))[0, 0]

    fast = functools.partial(kernels.matmul, dtype="bfloat16")
    assert_same_value_and_gradients(loss(fast), loss(jnp.matmul), (normal(8, 8) / 4, normal(8, 8)[::-1] / 4), 0.03)


@pytest.mark.parametrize(("dtype", "tolerance"), TOLERANCES)
def test_the_chunked_loss_equals_optax(dtype, tolerance):
    targets, weights = np.random.default_rng(0).integers(11, size=(3, 48)), (normal(3, 48) > 0).astype(np.float32)
    labels = optax.smooth_labels(jax.nn.one_hot(targets, 11), 0.1)
    assert_same_value_and_gradients(
        lambda states, table: 3 * cross_entropy(states, table, targets, weights, 0.1, dtype),
        lambda states, table: 3 * (optax.softmax_cross_entropy(states @ table.T, labels) * weights).sum(),
        (normal(3, 48, 8), normal(11, 8)),
        tolerance,
    )


def test_relu_equals_jaxs():
    fast, plain = ((lambda x, y, relu=relu: (relu(x) * y).sum()) for relu in (kernels.relu, jax.nn.relu))
    assert_same_value_and_gradients(fast, plain, (normal(40).round(), normal(40)), 0)


@pytest.mark.parametrize("distinct", [3, 10_000])
def test_top_k_in_two_passes_equals_the_plain_one_in_ties_too(distinct):
    values = np.random.default_rng(0).integers(distinct, size=(6, 1001)).astype(np.float32)
    values[0, :-4] = values[1, 4:] = -np.inf
    for found, expected in zip(kernels.top_k(values, 4, chunk=16), jax.lax.top_k(values, 4), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_dropout_keeps_the_mean_and_its_masks_are_independent():
    ones, seeds = jnp.ones((2, 200, 200)), jnp.array([5, 6], jnp.uint32)
    first, second = (np.asarray(kernels.dropout(ones, 0.3, seeds, salt)) for salt in (11, 4_000_000_000))
    assert (first == 0).mean() == pytest.approx(0.3, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.01)
    masks = [first[0], first[1], second[0], np.roll(first[0], 1, 0), np.roll(first[0], 1, 1)]
    assert np.abs(np.corrcoef([mask.ravel() for mask in masks]) - np.eye(5)).max() < 0.03
