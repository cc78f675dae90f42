import dataclasses

import pytest

from jaxdocmt.commands import translate as command
from tests.helpers import replace_model, swap_case


@pytest.fixture
def translate(cli, write, untrained, tmp_path, monkeypatch):
    """Runs `translate` on a file with a function for a model, and returns the output. It notes what the model read."""

    def run(name, content, *flags, model=swap_case, fails_with=None):
        run.read, run.prefixes, run.function, output = [], [], model, tmp_path / "output"
        path = name if content is None else write(name, content)
        run.log = cli(
            "translate", "--model=m", f"--input={path}", f"--output={output}", *flags, fails_with=fails_with
        ).err
        return output.read_bytes() if output.is_file() else None

    scheme = dataclasses.replace(untrained.settings.context, max_tokens=9000)
    settings = dataclasses.replace(untrained.settings, context=scheme, max_sentence_tokens=3000)
    monkeypatch.setattr(command, "open_system", lambda *_: dataclasses.replace(untrained, settings=settings))
    replace_model(monkeypatch, untrained.source_vocabulary, run)
    return run
