import json
import shutil

import numpy as np
import pytest
import safetensors.numpy

import jaxdocmt
from jaxdocmt.systems.saving import save_system
from tests.helpers import untrained_reranker

DOCUMENTS = [["We are here.", "I am not ill."]]


@pytest.fixture
def copy(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "elsewhere")


def test_a_copied_system_translates_as_the_original(untrained, copy):
    assert jaxdocmt.load(copy, dtype="float32", guard=False).translate(DOCUMENTS) == untrained.translate(DOCUMENTS)
    assert {path.suffix for path in copy.iterdir()} == {".json", ".spm", ".safetensors"}


@pytest.mark.parametrize("name", ["system.json", "source.spm", "weights-0.safetensors"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_off_file_is_reported(copy, name, kept):
    content = (copy / name).read_bytes()
    (copy / name).write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(jaxdocmt.UserError, match="damaged"):
        jaxdocmt.load(copy)


def with_value(folder, key, value):
    manifest = inner = json.loads((folder / "system.json").read_bytes())
    *outer, last = key.split(".")
    for name in outer:
        inner = inner[name]
    inner[last] = value
    (folder / "system.json").write_text(json.dumps(manifest))
    return folder


def keys_of(manifest):
    for key, value in manifest.items():
        yield key
        yield from (f"{key}.{inner}" for inner in (keys_of(value) if isinstance(value, dict) else ()))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("members", 0),
        ("members", 2),
        ("model.heads", 0),
        ("model.heads", 3),
        ("model.width", 10**12),
        ("model.decoder_layers", 10**9),
        ("model.positions", "spiral"),
        ("model.activation", "step"),
        ("model.norm_epsilon", -1),
        ("model.start_id", -1),
        ("model.pre_norm", "false"),
        ("model.colour", 1),
        ("kind", "language_model"),
        ("length_ratio", None),
        ("length_ratio", 0),
        ("length_ratio", float("nan")),
        ("target_lang", None),
        ("target_lang", ""),
        ("max_sentence_tokens", "32"),
        ("max_sentence_tokens", 0),
        ("target_frame.eos", 9999),
        ("source_frame.opening", [9999]),
        ("search.beam_size", 2.5),
        ("search.beam_size", 0),
        ("search.context_sentences", 7),
    ],
)
def test_a_bad_setting_is_reported_as_damage(copy, key, value):
    with pytest.raises(jaxdocmt.UserError, match="damaged"):
        jaxdocmt.load(with_value(copy, key, value))


def test_no_setting_may_have_another_type(copy):
    original = (copy / "system.json").read_bytes()
    for key in keys_of(json.loads(original)):
        with pytest.raises(jaxdocmt.UserError, match=f"damaged .*{key}"):
            jaxdocmt.load(with_value(copy, key, [[]]))
        (copy / "system.json").write_bytes(original)


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        (".", "weights", [1, 1]),
        (".", "weights", [1, 1, 1, float("inf")]),
        (".", "formula", "product"),
        (".", "context_sentences", 9),
        ("lm", "kind", "direct"),
        ("channel", "model.heads", 0),
    ],
)
def test_a_bad_setting_in_a_combined_system_is_reported_as_damage(part, key, value, tmp_path):
    save_system(untrained_reranker(), tmp_path)
    with_value(tmp_path / part, key, value)
    with pytest.raises(jaxdocmt.UserError, match="damaged"):
        jaxdocmt.load(tmp_path)


@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_one_weight_that_is_not_finite_is_reported_as_damage(copy, value):
    arrays = {name: x.copy() for name, x in safetensors.numpy.load_file(copy / "weights-0.safetensors").items()}
    arrays["target_embedding"][7, 3] = value
    safetensors.numpy.save_file(arrays, copy / "weights-0.safetensors")
    with pytest.raises(jaxdocmt.UserError, match=r"damaged .*NaN"):
        jaxdocmt.load(copy)


def test_a_newer_format_is_refused(copy):
    manifest = json.loads((copy / "system.json").read_bytes())
    (copy / "system.json").write_text(json.dumps(manifest | {"format_version": 2}))
    with pytest.raises(jaxdocmt.UserError, match="newer"):
        jaxdocmt.load(copy)


def test_the_folder_above_a_system_points_to_it(copy):
    with pytest.raises(jaxdocmt.UserError, match=r"Did you mean .*elsewhere"):
        jaxdocmt.load(copy.parent)


def test_a_model_of_another_family_gets_the_list_of_families(write):
    config = write("bert/config.json", '{"model_type": "bert"}')
    with pytest.raises(jaxdocmt.UserError, match=r"type bert.*\n.*T5.*Marian.*NLLB.*GPT-2"):
        jaxdocmt.load(config.parent)
