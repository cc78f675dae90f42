import contextlib
import fnmatch
import json
import sys
from types import SimpleNamespace

import huggingface_hub
import pytest

from jaxdocmt.errors import UserError
from jaxdocmt.models.pretrained import hub
from jaxdocmt.models.pretrained.hub import download

MARIAN = {"model_type": "marian", "activation_function": "relu", "scale_embedding": True, "decoder_start_token_id": 0}
MARIAN |= {f"{x}_{y}": 2 for x in ("encoder", "decoder") for y in ("attention_heads", "ffn_dim", "layers")}
LLAMA = {"model_type": "llama", "hidden_size": 8, "intermediate_size": 8, "vocab_size": 8}
LLAMA |= {"num_hidden_layers": 1, "num_attention_heads": 1}
CONFIGS = {
    "some/model": MARIAN | {"d_model": 8, "vocab_size": 8},
    "some/mixture": {"model_type": "hy_v3"},
    "some/long": LLAMA | {"rope_scaling": {"type": "yarn"}},
    "some/small": LLAMA | {"quantization_config": {"quant_method": "awq"}},
}


@pytest.fixture
def fetched(monkeypatch, tmp_path):
    """The folder into which a stand-in hub puts the files of a model that has no safetensors."""

    def snapshot(name, allow_patterns, revision="main", **options):
        for file in ("config.json", "source.spm", "model.safetensors" if "/pr/" in revision else "pytorch_model.bin"):
            if any(fnmatch.fnmatch(file, pattern) for pattern in allow_patterns):
                (tmp_path / file).write_text(json.dumps(CONFIGS[name]))
        return tmp_path

    def one_file(name, file):
        snapshot(name, [file])
        return tmp_path / file

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", one_file)
    monkeypatch.setattr(huggingface_hub, "get_repo_discussions", lambda name, **options: [])
    return tmp_path


@pytest.mark.parametrize(("author", "is_current"), [("SFconvertbot", True), ("SFconvertbot", False), ("other", True)])
def test_only_the_hub_s_own_conversion_of_the_same_commit_replaces_torch(fetched, monkeypatch, author, is_current):
    offer = SimpleNamespace(author=author, status="open", git_reference="refs/pr/3")
    commits = [SimpleNamespace(commit_id=x) for x in ("new", fetched.name if is_current else "old")]
    monkeypatch.setattr(huggingface_hub, "get_repo_discussions", lambda name, **options: [offer])
    monkeypatch.setattr(huggingface_hub, "list_repo_commits", lambda name, revision: commits)
    monkeypatch.setitem(sys.modules, "torch", None)
    with contextlib.suppress(UserError):
        download("some/model")
    assert (fetched / "model.safetensors").exists() == (author == "SFconvertbot" and is_current)


@pytest.mark.parametrize(("name", "cause"), [("some/mixture", "hy_v3"), ("some/long", "yarn"), ("some/small", "awq")])
def test_another_architecture_is_refused_by_name_before_its_weights_come(fetched, name, cause):
    with pytest.raises(UserError, match=cause):
        download(name)
    assert {path.name for path in fetched.iterdir()} == {"config.json"}


def test_torch_weights_are_not_downloaded_without_torch(fetched, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UserError, match="pip install torch"):
        download("some/model")
    assert {path.name for path in fetched.iterdir()} == {"config.json", "source.spm"}


def test_nothing_is_downloaded_without_a_home_folder(fetched, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", "~/.cache/huggingface/hub")
    with pytest.raises(UserError, match="HF_HOME"):
        download("some/model")
    assert not [*fetched.iterdir()]


def test_a_cached_model_is_found_where_the_library_finds_it_but_only_if_it_is_whole(fetched, monkeypatch):
    cache, commit = fetched / "cache", "a" * 40
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(cache))
    folder = cache / "models--some--model/snapshots" / commit
    folder.mkdir(parents=True)
    (folder.parents[1] / "refs").mkdir()
    (folder.parents[1] / "refs/main").write_text(commit)
    for name in ("config.json", "source.spm", "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"):
        assert hub._cached("some/model") is None
        (folder / name).touch()
    assert str(download("some/model") / "config.json") == huggingface_hub.try_to_load_from_cache(
        "some/model", "config.json", cache
    )
