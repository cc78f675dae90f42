import fnmatch
import sys

import huggingface_hub
import pytest
from huggingface_hub import errors

from jaxdocmt.errors import UserError
from jaxdocmt.models.pretrained.hub import download


@pytest.fixture
def fetched(monkeypatch, tmp_path):
    """The folder into which a stand-in hub puts the files of a model that has no safetensors."""

    def snapshot(name, allow_patterns, local_files_only, **options):
        if local_files_only:
            raise errors.LocalEntryNotFoundError(name)
        for file in ("config.json", "source.spm", "pytorch_model.bin"):
            if any(fnmatch.fnmatch(file, pattern) for pattern in allow_patterns):
                (tmp_path / file).write_text('{"model_type": "marian"}')

    def one_file(name, file, local_files_only):
        snapshot(name, [file], local_files_only)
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
