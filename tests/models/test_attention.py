import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from benchmarks.gpu.kernels import CASES, errors
from jaxdocmt.runtime import fused_attention


@pytest.fixture(params=["gpu", "tpu"])
def platform(request, monkeypatch):
    """Off their hardware, splash attention is interpreted, and JAX's own formula stands in for cuDNN."""
    monkeypatch.setattr(fused_attention, "platform", lambda: request.param)
    if jax.default_backend() != "gpu":
        monkeypatch.setattr(fused_attention, "_cudnn", functools.partial(fused_attention._cudnn, implementation="xla"))
    if jax.default_backend() != "tpu":
        monkeypatch.setattr(fused_attention, "splash", functools.partial(fused_attention.splash, interpret=True))
    return request.param


@pytest.mark.parametrize("case", CASES)
def test_a_fused_kernel_equals_the_formula_in_values_and_gradients(platform, case):
    assert np.max(errors(case, rows=jax.device_count(), length=128, heads=2, width=16)) < 0.02


def test_every_two_segments_are_told_apart(monkeypatch):
    monkeypatch.setattr(fused_attention, "_cudnn", functools.partial(fused_attention._cudnn, implementation="xla"))
    segments, (queries, keys, values) = np.arange(1, 257)[None], np.random.default_rng(0).normal(size=(3, 1, 256, 1, 8))
    arrays = (jnp.asarray(x, jnp.bfloat16) for x in (10 * queries, 10 * keys, values))
    np.testing.assert_allclose(fused_attention.cudnn(*arrays, segments, segments, False).astype("f"), values, rtol=0.01)


def test_cudnn_gets_no_query_whose_keys_are_all_hidden(monkeypatch):
    """Its gradient could be NaN. A padded target whose source fills its row would have one."""
    monkeypatch.setattr(fused_attention, "_cudnn", lambda q, k, v, **_: jnp.einsum("bqhe,bkhe->bqhk", q, k))
    zeros = jnp.zeros((1, 4, 1, 8))
    logits = fused_attention.cudnn(zeros, zeros, zeros, np.array([[1, 2, 0, 0]]), np.array([[1, 1, 2, 2]]), False)
    assert (logits[0, :, 0] == 0).astype(int).tolist() == [[1, 1, 0, 0], [0, 0, 1, 1], [1] * 4, [1] * 4]
