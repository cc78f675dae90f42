"""Each kernel, built for each kind of processor that this one can stand in for, and the formula that runs without."""

import contextlib
import functools
import platform
import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from jaxdocmt.data.batches import Batch
from jaxdocmt.models.transformer import Transformer
from jaxdocmt.runtime import cpu_training, disk_cache, int8, kernels, native, packed
from jaxdocmt.runtime.sharding import make_mesh
from jaxdocmt.training.objective import summed_loss
from tests.helpers import model_settings, random_params

BUILDS = {  # By the instructions that they need.
    "": "",
    "sse2": "-march=x86-64",
    "avx2": "-march=haswell",
    "avx512bw": "-march=skylake-avx512",
    "avx_vnni": "-march=haswell -mavxvnni",
}


@pytest.fixture(params=[*BUILDS, "no compiler"])
def built(request, monkeypatch):
    if request.param == "no compiler":
        monkeypatch.setenv("CC", "no-such-compiler")
        assert not native.name()
        return False
    runs = not request.param or (platform.machine() == "x86_64" and request.param in disk_cache.processor().split())
    if not (runs and shutil.which("cc") and jax.default_backend() == "cpu"):
        pytest.skip("this build does not run here")
    monkeypatch.setenv("CFLAGS", BUILDS[request.param])
    assert native.name()
    return True


def run(function, *arrays):
    return jax.device_get(jax.jit(lambda *own: function(*own))(*arrays))  # Traced anew for each build.


def multiply(left, right):
    return kernels.matmul(left, right, "float32")


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(("rows", "width", "columns"), [(1, 5, 3), (17, 192, 100), (7, 1024, 128)])
def test_an_int8_product_is_within_two_per_cent_and_a_row_does_not_depend_on_the_others(built, rows, width, columns):
    left, right = normal(rows, width), normal(width, columns)
    found = run(multiply, left, int8.quantise(right))
    assert 0 < error(found, left @ right) < 0.02
    np.testing.assert_array_equal(run(multiply, left[-1:], int8.quantise(right)), found[-1:])


@pytest.mark.parametrize(("rows", "width", "columns"), [(1, 5, 3), (17, 67, 100), (7, 64, 128)])
def test_a_float32_product_equals_numpys_and_a_row_does_not_depend_on_the_others(built, rows, width, columns):
    if not built:
        pytest.skip("XLA multiplies these")
    left, right = normal(rows, width), normal(width, columns)
    found = run(multiply, left, packed.pack(right))
    np.testing.assert_allclose(found, np.float64(left) @ right, atol=2e-5)
    np.testing.assert_array_equal(run(multiply, left[1:], packed.pack(right)), found[1:])


@pytest.mark.parametrize("prepare", [packed.pack, int8.quantise])
def test_absent_rows_give_zeros_and_change_no_other(built, prepare):
    if not built and prepare is packed.pack:
        pytest.skip("XLA multiplies these")
    left, right, present = normal(23, 64), prepare(normal(64, 70)), normal(23) > 0
    found = run(lambda *x: x[0].product(*x[1:]), right, left, present)
    np.testing.assert_array_equal(found, run(multiply, left, right) * present[:, None])


def test_int8_keeps_small_features_beside_huge_ones(built):
    sizes = np.where(np.arange(512) % 100, 1, 100).astype(np.float32)
    left, right = normal(8, 512) * sizes, normal(512, 64) / sizes[:, None]
    scale = abs(left).max(axis=1, keepdims=True) / 127
    assert error(np.rint(left / scale) * scale @ right, left @ right) > 0.2  # What plain rounding would lose.
    assert error(run(multiply, left, int8.quantise(right, sizes)), left @ right) < 0.02
    assert not run(multiply, 0 * left, int8.quantise(0 * right)).any()


@pytest.mark.parametrize("vocabulary", [3, 1001])
def test_log_softmax_equals_scipys(built, vocabulary):
    logits = normal(4, vocabulary) * np.array([[0], [1], [10], [100]], np.float32)
    np.testing.assert_allclose(
        run(kernels.log_softmax, logits, np.ones(4, bool)), log_softmax(np.float64(logits), 1), 1e-6, 1e-5
    )


@pytest.mark.parametrize("distinct", [3, 10_000])
def test_the_best_allowed_tokens_are_those_of_a_stable_sort(built, distinct):
    rng = np.random.default_rng(0)
    values, masks = (
        -rng.integers(distinct, size=(12, 5001)).astype(np.float32),
        rng.random((2, 5001)) < [[0.9], [0.001]],
    )
    values[0], values[1, 3:], values[3, ::2] = np.nan, -np.inf, np.nan
    mask, further = np.resize(np.int32([0, 1, -1]), 12), np.resize(np.int32([-1, 0, 77, 5000]), 12)
    best, tokens = run(lambda *x: kernels.top_allowed(*x, -50.0, 8), values, masks, mask, further)
    for row in range(12):
        allowed = (x for x in range(5001) if x == further[row] or (mask[row] >= 0 and masks[mask[row], x]))
        expected = sorted(((np.fmax(values[row, x], -50), x) for x in allowed), key=lambda x: -x[0])[:8]
        assert [x for x in zip(best[row], tokens[row], strict=True) if x[0] > -np.inf] == expected


@pytest.mark.parametrize(("width", "bias"), [(5, None), (64, normal(2, 3, 4, 37))])
def test_attention_equals_the_formula_and_reads_no_hidden_slot(built, width, bias):
    if not built:
        pytest.skip("the formula has its own layout")
    queries, keys, values = normal(2, 4, 3, width), normal(2, 37, 3, width), normal(37, 2, 3, width).swapaxes(0, 1)
    visible = (normal(2, 4, 37) > 0) & (np.arange(37) != 9)
    logits = np.einsum("bqhe,bnhe->bhqn", queries, keys) + (0 if bias is None else bias)
    expected = np.einsum("bhqn,bnhe->bqhe", softmax(np.where(visible[:, None], logits, -np.inf), axis=3), values)
    keys[:, 9] = values[:, 9] = np.nan
    np.testing.assert_allclose(run(kernels.attend_to_slots, queries, keys, values, visible, bias), expected, atol=1e-5)


def test_operands_of_64_bits_are_narrowed_for_the_kernels():
    with jax.enable_x64():
        found = run(kernels.log_softmax, np.float64(normal(2, 9)), np.ones(2, bool))
    np.testing.assert_allclose(found, log_softmax(normal(2, 9), 1), atol=1e-6)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="an accelerator needs no compiler")
def test_the_lack_of_a_compiler_is_said_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(disk_cache, "folder", lambda: tmp_path)
    assert [native._registered.__wrapped__("false", "") for _ in range(2)] == ["", ""]  # As in two processes.
    assert ["need a C compiler" in x for x in caplog.messages] == [True]


@contextlib.contextmanager
def in_training():
    with jax.sharding.use_abstract_mesh(make_mesh().abstract_mesh):
        yield


@pytest.mark.parametrize(("rows", "width", "columns"), [(1, 1, 1), (71, 301, 37), (130, 32, 600)])
def test_a_dense_layer_s_kernel_gives_the_exact_products_of_its_rounded_matrices(rows, width, columns):
    if not native.has_bfloat16_products():
        pytest.skip("this processor does not multiply bfloat16")
    x, kernel, bias, gradient = normal(rows, width), normal(width, columns), normal(columns), normal(rows, columns)
    left, right = (array.astype(jnp.bfloat16).astype(float) for array in (x, kernel))
    found, backward = jax.vjp(lambda *own: cpu_training.dense(*own, True), x, kernel, bias)
    passed = np.where(found > 0, gradient, 0)
    rounded = passed.astype(jnp.bfloat16).astype(float)
    expected = np.maximum(left @ right + bias, 0), rounded @ right.T, left.T @ rounded, passed.sum(axis=0)
    for one, other in zip((found, *backward(gradient)), expected, strict=True):
        np.testing.assert_allclose(one, other, atol=2e-4)
    x[0, 0] = np.nan
    assert np.isnan(cpu_training.dense(x, kernel, bias, True)[0]).all()


@pytest.mark.parametrize(
    "shape",
    [
        {"local": True, "priors": True},
        {"rms_norm": True, "biases": False, "positions": "relative", "position_rows": 8, "max_distance": 20},
    ],
)
def test_training_s_kernels_give_the_loss_and_the_gradients_of_the_formulas(built, shape, monkeypatch):
    if not built:
        return
    settings = model_settings(37, width=48, heads=1, decoder_layers=1, dropout=0.0, **shape)
    tokens_2BL = np.random.default_rng(0).integers(3, 37, (2, 2, 32))
    sources_BS, targets_BT = (
        np.repeat([[1, 2, 3, 0], [1, 1, 1, 1]], x, axis=1) for x in ([9, 14, 6, 3], [17, 2, 13, 0])
    )
    batch = Batch(tokens_2BL[0], sources_BS, tokens_2BL[1], targets_BT)
    differentiated = jax.value_and_grad(lambda params: summed_loss(Transformer(settings), params, batch, None, 0.1))
    with in_training():
        program = jax.jit(lambda params: differentiated(params)).lower(random_params(settings))
    assert all(name in program.as_text() for name in ("attention_gradients", "norm_gradients", "softmax_errors"))
    found = program.compile()(random_params(settings))
    monkeypatch.setattr(native, "name", lambda: "")
    jax.tree.map(
        functools.partial(np.testing.assert_allclose, rtol=1e-3, atol=2e-4),
        found,
        run(differentiated, random_params(settings)),
    )
