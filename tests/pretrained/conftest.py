import functools

import pytest
from huggingface_hub import errors

from jaxdocmt.errors import UserError
from jaxdocmt.models.pretrained.hub import download


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """The folder of a model on the hub, or of one of `random_models.BUILDERS` or `random_decoders.FAMILIES`."""

    @functools.cache
    def find(name):
        if "/" not in name:
            from tests.pretrained.random_decoders import FAMILIES, save_random_decoder
            from tests.pretrained.random_models import save_random_model

            return (save_random_decoder if name in FAMILIES else save_random_model)(name, tmp_path_factory.mktemp(name))
        try:
            return download(name)
        except UserError as error:
            if isinstance(error.__cause__, errors.EntryNotFoundError) and "cannot be reached" not in str(error):
                raise  # The hub answered, so the fault is ours.
            pytest.skip(str(error).splitlines()[0])

    return find


@pytest.fixture
def peer():
    from tests.pretrained.random_models import torch, transformers

    torch.set_num_threads(1)  # Its threads spin while they wait for one that another worker keeps off its core.
    with torch.no_grad():
        yield transformers
