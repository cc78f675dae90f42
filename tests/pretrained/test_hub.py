import fnmatch
import sys

import huggingface_hub
import pytest

from jaxdocmt.errors import UserError
from jaxdocmt.models.pretrained import hub
from jaxdocmt.models.pretrained.hub import download


@pytest.fixture
def fetched(monkeypatch, tmp_path):
    """The folder into which a stand-in hub puts the files of a model that has no safetensors."""

    def snapshot(name, allow_patterns, **options):
        for file in ("config.json", "source.spm", "pytorch_model.bin"):
            if any(fnmatch.fnmatch(file, pattern) for pattern in allow_patterns):
                (tmp_path / file).write_text('{"model_type": "marian"}')

    def one_file(name, file):
        snapshot(name, [file])
        return tmp_path / file

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", one_file)
    return tmp_path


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
