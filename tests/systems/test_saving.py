import json
import shutil

import pytest

import jaxdocmt

DOCUMENTS = [["We are here.", "I am not ill."]]


@pytest.fixture
def copy(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "elsewhere")


def test_a_copied_system_translates_as_the_original(untrained, copy):
    assert jaxdocmt.load(copy, dtype="float32").translate(DOCUMENTS) == untrained.translate(DOCUMENTS)
    assert {path.suffix for path in copy.iterdir()} == {".json", ".spm", ".safetensors"}


@pytest.mark.parametrize("name", ["system.json", "source.spm", "weights-0.safetensors"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_off_file_is_reported(copy, name, kept):
    content = (copy / name).read_bytes()
    (copy / name).write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(jaxdocmt.UserError, match="damaged"):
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
