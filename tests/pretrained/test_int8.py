"""What a pretrained model computes in by default, and what a later start takes from the cache."""

import dataclasses
import itertools
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

import jaxdocmt
from jaxdocmt.engine.requests import ScoreRequest
from jaxdocmt.models.weights import map_safetensors
from jaxdocmt.runtime import native
from jaxdocmt.systems.window_model import Prompt
from tests.helpers import ROOT, answers, pairs

pytestmark = pytest.mark.slow
ENGLISH, GERMAN = map(list, zip(*pairs(6), strict=True))
LANGUAGES = {"source_lang": "en", "target_lang": "de"}


@pytest.mark.parametrize("compiler", ["cc", "no-such-compiler"])
@pytest.mark.parametrize("family", ["marian", "m2m100"])
def test_int8_scores_are_near_those_of_float32(model_folder, monkeypatch, family, compiler):
    monkeypatch.setenv("CC", compiler)
    exact, near = (
        np.array(jaxdocmt.load(model_folder(family), dtype=x, **LANGUAGES).score([ENGLISH], [GERMAN]))
        for x in ("float32", "int8")
    )
    assert 0 < abs(near / exact - 1).max() < 0.01


def test_the_default_translates_in_int8_and_does_not_score_in_it(model_folder):
    if not native.has_fast_products():
        pytest.skip("this device has no fast int8 products")
    default, int8, other = (
        jaxdocmt.load(model_folder("marian"), dtype=x, **LANGUAGES) for x in (None, "int8", "float32")
    )
    assert default.translate([ENGLISH]) == int8.translate([ENGLISH])
    assert default.score([ENGLISH], [GERMAN]) != int8.score([ENGLISH], [GERMAN])
    assert (default.searches_in_int8, other.searches_in_int8) == (True, False)


@pytest.mark.usefixtures("optimised")
def test_int8_gives_a_sentence_the_same_bits_alone_and_among_others(model_folder):
    if not native.name():
        pytest.skip("only the kernels promise this")
    # A real model, since XLA sums the norms of a very narrow one in an order that depends on the batch.
    system, rng = jaxdocmt.load(model_folder("google-t5/t5-small"), dtype="int8", **LANGUAGES), np.random.default_rng(0)
    like = system.model._request(Prompt([[5]]), 1)

    def tokens(count):
        return rng.integers(2, 50, count).tolist()

    lengths = itertools.product([3, 20, 70], [0, 5, 40], range(4))  # Of a source and a prefix.
    searches = [dataclasses.replace(like, source=tokens(x), prefix=tokens(y)) for x, y, _ in lengths]
    alone = [answers(system.engine, [x])[0] for x in searches[::4]]
    assert answers(system.engine, searches)[::4] == alone
    pairs = [(tuple(x.source), tuple(y[0].tokens)) for x, y in zip(searches[::4], alone, strict=True)]
    scores = [answers(system.engine, [ScoreRequest([x])])[0][0] for x in pairs]
    np.testing.assert_equal(answers(system.engine, [ScoreRequest(pairs)])[0], scores)


def test_a_loaded_model_outlives_its_folder_and_never_mixes_in_new_weights(model_folder, tmp_path):
    model = shutil.copytree(model_folder("marian"), tmp_path / "model")
    used, unused = (jaxdocmt.load(model, dtype="float32") for _ in range(2))
    expected, weights = used.score([ENGLISH], [GERMAN]), (model / "model.safetensors").read_bytes()
    (model / "model.safetensors").write_bytes(b"")
    assert used.score([ENGLISH], [GERMAN]) == expected
    with pytest.raises(jaxdocmt.UserError, match="have changed since"):
        unused.score([ENGLISH], [GERMAN])
    (model / "model.safetensors").write_bytes(weights)
    unused = jaxdocmt.load(model, dtype="float32")
    shutil.rmtree(model)
    assert unused.score([ENGLISH], [GERMAN]) == expected


def test_a_warm_start_imports_no_flax_and_notices_new_weights(model_folder, tmp_path):
    def translate(model):
        command = [sys.executable, "-X", "importtime", "-m", "jaxdocmt.main", "translate", f"--model={model}"]
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "cache")}
        flags = ["--dtype=int8", "--noguard"]
        done = subprocess.run([*command, *flags], input=b"Hello", capture_output=True, env=environment, cwd=ROOT)
        return done.returncode, done.stdout, any(x in done.stderr for x in (b" flax", b" orbax")), done.stderr

    model = shutil.copytree(model_folder("marian"), tmp_path / "model")
    cold, warm = translate(model), translate(model)
    assert (cold[:3], warm[:3]) == ((0, cold[1], True), (0, cold[1], False))
    weights = safetensors.numpy.load_file(model / "model.safetensors")
    safetensors.numpy.save_file({name: -x for name, x in weights.items()}, model / "model.safetensors")
    assert translate(model)[1] not in (b"", cold[1])
    safetensors.numpy.save_file({name: np.nan * x for name, x in weights.items()}, model / "model.safetensors")
    assert b"NaN or infinite" in translate(model)[3]


def test_mapped_weights_equal_those_that_the_library_reads(tmp_path):
    arrays = {x: np.arange(6).reshape(2, 3).astype(x) for x in ("float16", "bfloat16", "float32", "float64")}
    safetensors.numpy.save_file(arrays, tmp_path / "weights", metadata={"format": "pt"})
    found = map_safetensors(tmp_path / "weights")
    assert {x: (y.dtype, y.tolist()) for x, y in found.items()} == {x: (y.dtype, y.tolist()) for x, y in arrays.items()}
