"""Downloads a model from the Hugging Face hub, into the hub's own cache."""

from pathlib import Path

import huggingface_hub
from huggingface_hub import errors

from jaxdocmt.errors import UserError
from jaxdocmt.models.pretrained.checkpoint import CONFIG, SAFE_WEIGHTS, TORCH_WEIGHTS, Checkpoint
from jaxdocmt.models.pretrained.families import family_of


def download(name: str) -> Path:
    """Takes one copy of the weights, and none for a model that could not be used."""
    try:
        config = Path(huggingface_hub.hf_hub_download(name, CONFIG))
        family_of(Checkpoint(config.parent), name)
        for weights in (SAFE_WEIGHTS, TORCH_WEIGHTS):
            huggingface_hub.snapshot_download(
                name,
                revision=config.parent.name,
                allow_patterns=["*.json", "*.model", "*.spm", weights],
                ignore_patterns=["*/*"],
            )
            if any(config.parent.glob(weights)):
                break
    except (errors.HFValidationError, errors.HfHubHTTPError, errors.EntryNotFoundError) as error:
        raise UserError(
            f"{name} is not a folder, and the Hugging Face hub did not give a model of that name ({_why(error)}).\n"
            "Give a saved system such as runs/demo/systems/doc2doc, or a model such as google-t5/t5-small."
        ) from error
    return config.parent


def _why(error: Exception) -> str:
    if isinstance(error, errors.LocalEntryNotFoundError):
        return "it is not in the cache, and the hub cannot be reached or refuses it"
    if isinstance(error, errors.GatedRepoError):
        return "accept its licence there, and run `hf auth login`"
    if isinstance(error, errors.HfHubHTTPError):
        return f"HTTP {error.response.status_code}"
    return "that is no valid name"
