import functools

import pytest
from huggingface_hub import errors

from jaxdocmt.errors import UserError
from jaxdocmt.models.pretrained.hub import download


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """The folder of a model on the hub, or of one of `random_models.BUILDERS`."""

    @functools.cache
    def find(name):
        if "/" not in name:
            from tests.pretrained.random_models import save_random_model

            return save_random_model(name, tmp_path_factory.mktemp(name))
        try:
            return download(name)
        except UserError as error:
            if isinstance(error.__cause__, errors.EntryNotFoundError) and "cannot be reached" not in str(error):
                raise  # The hub answered, so the fault is ours.
            pytest.skip(str(error).splitlines()[0])

    return find
