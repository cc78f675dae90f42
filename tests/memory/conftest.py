from tests.formats.conftest import translate  # noqa: F401
