import functools

import pytest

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
            pytest.skip(str(error).splitlines()[0])

    return find
