"""Downloads a model from the Hugging Face hub, into the hub's own cache."""

import contextlib
import re
from pathlib import Path

import huggingface_hub
from huggingface_hub import constants

from jaxdocmt.errors import UserError, require
from jaxdocmt.models.pretrained import peft
from jaxdocmt.models.pretrained.checkpoint import (
    CHAT_TEMPLATE,
    CONFIG,
    SAFE_WEIGHTS,
    TORCH_WEIGHTS,
    Checkpoint,
    import_torch,
)
from jaxdocmt.models.pretrained.families import family_of

_TOKENISERS = ("tokenizer.json", "*.model", "*.spm", "merges.txt")
_CONVERTER = "SFconvertbot"  # The hub's own account, which offers safetensors for older models as pull requests.


def download(name: str) -> Path:
    """Returns a model's folder. A cached one is not looked up again, so it works offline and does not change."""
    require(
        not constants.HF_HUB_CACHE.startswith("~"),  # It would make a folder of that name here.
        f"There is no home folder to download {name} into. Set HF_HOME to a folder that you can write to.",
    )
    return _cached(name) or _fetch(name)


def _cached(name: str) -> Path | None:
    """Reads the cache's documented layout, since the library's own way imports its HTTP client."""
    repository = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    for reference in (repository / "refs/main", *sorted(repository.glob("refs/refs/pr/*"))):
        with contextlib.suppress(OSError, ValueError):
            if _is_whole(folder := repository / "snapshots" / reference.read_text(encoding="ascii").strip()):
                return folder
    return None


def _is_whole(folder: Path) -> bool:
    """transformers can leave weights in the cache without their tokeniser, and Ctrl-C some of the shards."""
    files = [path for path in folder.iterdir() if path.is_file()]
    found = ([x.name for x in files if x.match(pattern)] for pattern in (SAFE_WEIGHTS, TORCH_WEIGHTS))
    weights = next(filter(None, found), [])
    shards = max((int(x) for name in weights for x in re.findall(r"-of-(\d+)\.", name)), default=1)
    has_others = folder / CONFIG in files and any(file.match(x) for x in _TOKENISERS for file in files)
    is_adapter = {folder / peft.ADAPTER_CONFIG, folder / peft.ADAPTER_WEIGHTS} <= set(files)
    return is_adapter or (len(weights) >= shards and has_others)


def _fetch(name: str) -> Path:
    from huggingface_hub import errors

    try:
        return _snapshot(name)
    except (errors.HFValidationError, errors.HfHubHTTPError, errors.EntryNotFoundError) as error:
        raise UserError(
            f"{name} is not a folder, and the Hugging Face hub did not give a model of that name ({_why(error)}).\n"
            "Give a saved system such as runs/demo/systems/doc2doc, or a model such as google-t5/t5-small."
        ) from error


def _snapshot(name: str) -> Path:
    """Returns the model's folder, with one copy of its weights. A model that could not be used gets none."""
    from huggingface_hub import errors

    try:
        folder = Path(huggingface_hub.hf_hub_download(name, CONFIG)).parent
    except errors.RemoteEntryNotFoundError:
        folder = Path(huggingface_hub.hf_hub_download(name, peft.ADAPTER_CONFIG)).parent
        peft.base_of(folder)
        return _files(name, folder.name, peft.ADAPTER_WEIGHTS)
    checkpoint = Checkpoint(folder)
    with contextlib.suppress(KeyError):  # A damaged config is reported as the model is read.
        family_of(checkpoint, name).settings(checkpoint)  # It refuses what it does not support.
    if any(_files(name, folder.name, SAFE_WEIGHTS).glob(SAFE_WEIGHTS)):
        return folder
    if (copy := _converted(name, folder.name)) and any((own := _files(name, copy, SAFE_WEIGHTS)).glob(SAFE_WEIGHTS)):
        return own
    import_torch()  # If it is missing, say so before gigabytes are fetched.
    if any(_files(name, folder.name, TORCH_WEIGHTS).glob(TORCH_WEIGHTS)):
        return folder
    raise errors.EntryNotFoundError(name)


def _files(name: str, revision: str, weights: str) -> Path:
    """Fetches the weights last, so that a folder with weights has the other files too."""
    for patterns in (["*.json", CHAT_TEMPLATE, *_TOKENISERS], [weights]):
        folder = huggingface_hub.snapshot_download(
            name, revision=revision, allow_patterns=patterns, ignore_patterns=["*/*"]
        )
    return Path(folder)


def _converted(name: str, commit: str) -> str | None:
    """Returns the pull request in which the hub has added safetensors to this commit, if there is one."""
    from huggingface_hub import errors

    with contextlib.suppress(errors.HfHubHTTPError):  # A mirror may not list them.
        for offer in huggingface_hub.get_repo_discussions(name, author=_CONVERTER, discussion_type="pull_request"):
            if offer.author == _CONVERTER and offer.status == "open":
                commits = huggingface_hub.list_repo_commits(name, revision=offer.git_reference)
                if [x.commit_id for x in commits[1:2]] == [commit]:
                    return offer.git_reference
    return None


def _why(error: Exception) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.LocalEntryNotFoundError):
        return "it is not in the cache, and the hub cannot be reached or refuses it"
    if isinstance(error, errors.GatedRepoError):
        return "accept its licence there, and run `hf auth login`"
    if isinstance(error, errors.RepositoryNotFoundError):
        return "there is none, or it is private"
    if isinstance(error, errors.EntryNotFoundError):
        return f"it lacks {CONFIG}, or weights in safetensors or PyTorch format"
    if isinstance(error, errors.HfHubHTTPError):
        return f"HTTP {error.response.status_code}"
    return "that is no valid name"
