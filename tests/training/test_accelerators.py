"""The training step as a GPU or a TPU would get it, on a machine that has neither."""

import functools
import importlib.util
import re
import subprocess
import sys

import jax
import numpy as np
import pytest

from benchmarks.compile import COMPILER, NEEDS_A_CARD
from benchmarks.gpu import work
from jaxdocmt.data import packing
from jaxdocmt.models.transformer import Transformer, param_shapes
from jaxdocmt.runtime import fused_attention, kernels, native
from jaxdocmt.runtime.sharding import count_weights, make_mesh
from jaxdocmt.runtime.workers import batch_multiplier
from jaxdocmt.training import objective
from jaxdocmt.training.footprint import instructions
from jaxdocmt.training.optimizer import make_optimizer
from jaxdocmt.training.step import StepSettings, TrainStep
from tests.helpers import ROOT, model_settings, random_params


def pretend(monkeypatch, platform):
    for module in (kernels, native, fused_attention, objective):
        monkeypatch.setattr(module, "platform", lambda: platform)


@pytest.mark.slow
@pytest.mark.skipif(
    not (COMPILER.exists() or importlib.util.find_spec("jax_plugins")), reason="`make gpu-compiler` has not been run"
)
@pytest.mark.usefixtures("optimised")
def test_eight_cards_exchange_each_gradient_once_and_hold_no_array_of_the_lengths_square(tmp_path):
    flags = ["--size=micro", "--length=640", "--tokens=640", "--accumulate=2", "--devices=8", f"--hlo={tmp_path}/hlo"]
    process = subprocess.run([sys.executable, "-m", "benchmarks", "compile", *flags], cwd=ROOT, capture_output=True)
    if NEEDS_A_CARD in process.stderr.decode():
        pytest.skip(NEEDS_A_CARD)
    assert process.returncode == 0, process.stderr.decode()[-2000:]
    assert len(re.findall(rb"ceiling +\d+% of peak", process.stdout)) == 2
    hlo = (tmp_path / "hlo").read_text()
    assert len(re.findall(r'custom_call_target="__cudnn\$fmha', hlo)) == 6  # Three attentions, both ways.
    assert not re.search(r"\[[\d,]*\b640,(\d+,)*640\b", hlo)
    collectives = [each for each in instructions(hlo) if each.collective]
    assert {each.collective for each in collectives} == {"all-reduce"}
    gradients = 4 * count_weights(param_shapes(work.model_settings("micro")))
    assert sum(each.written * each.times for each in collectives) == pytest.approx(gradients, rel=0.001)


def test_the_update_lowers_for_a_tpu_with_splash_attention(monkeypatch):
    pretend(monkeypatch, "tpu")
    model = Transformer(model_settings(50, width=128, decoder_layers=1, sentence_aware=False), "bfloat16")
    train_step = TrainStep(model, StepSettings(0.1, make_optimizer("adam", 0.98, 1e-9), 0, None, ()), make_mesh(), 512)
    text = train_step.trace_update(2, 256).lower(lowering_platforms=("tpu",)).as_text()
    assert set(re.findall(r"splash_mha_(fwd|dq|dkv)", text)) == {"fwd", "dq", "dkv"}


@pytest.mark.parametrize("variant", [{}, {"focused": True, "pre_norm": False}, {"sentence_aware": True}])
def test_a_gpus_gradients_in_bfloat16_are_those_of_float32(monkeypatch, variant):
    settings = model_settings(20, **{"sentence_aware": False, "decoder_layers": 1} | variant)
    batch = next(packing.one_pass(work.random_examples(4, 128), 256))
    batch = batch._replace(source_BS=batch.source_BS % 20, target_BT=batch.target_BT % 20)

    def gradients(dtype):
        with jax.set_mesh(make_mesh()):
            loss = functools.partial(
                objective.summed_loss, Transformer(settings, dtype, most_sentences=8), smoothing=0.1
            )
            found = jax.jit(jax.grad(loss))(random_params(settings), batch, np.array([1, 2], np.uint32))
        return np.concatenate([np.ravel(x) for x in jax.tree.leaves(found)])

    def counted(*arrays, **options):
        calls.append(arrays)
        return cudnn(*arrays, implementation="cudnn" if jax.default_backend() == "gpu" else "xla", **options)

    expected, cudnn, calls = gradients("float32"), fused_attention._cudnn, []
    pretend(monkeypatch, "gpu")
    monkeypatch.setattr(fused_attention, "_cudnn", counted)
    assert np.linalg.norm(gradients("bfloat16") - expected) < 0.06 * np.linalg.norm(expected)
    assert len(calls) == 3


def test_batches_follow_a_cards_free_memory():
    found = {size: batch_multiplier(size * 1e9, 500_000_000) for size in (-1, 6, 12, 24, 60, 140)}
    assert found == {-1: 1, 6: 1, 12: 2, 24: 4, 60: 8, 140: 16}
