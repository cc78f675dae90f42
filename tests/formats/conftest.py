import dataclasses
import re

import pytest

from jaxdocmt.commands import translate as command
from jaxdocmt.systems import translator
from tests.helpers import replace_alignment, replace_search


def swap_case(text):
    """But for the stand-ins, which models copy."""
    return re.sub(r"(?!\b[XYZQ]\d*\b).", lambda match: match[0].swapcase(), text)


@pytest.fixture
def translate(cli, write, untrained, tmp_path, monkeypatch):
    """Runs `translate` on a file with a function for a model, and returns the output. It notes what the model read."""

    def search(prompt):
        encode, decode = untrained.source_vocabulary.encode, untrained.source_vocabulary.decode
        texts = [*map(decode, prompt.sources[len(prompt.known) :][: prompt.wanted])]
        run.read += texts
        run.prefixes.append([*map(decode, prompt.known)])
        return [[encode(run.model(text)) for text in texts]]

    def run(name, content, *flags, model=swap_case, fails_with=None):
        run.read, run.prefixes, run.model, output = [], [], model, tmp_path / "output"
        path = name if content is None else write(name, content)
        run.log = cli(
            "translate", "--model=m", f"--input={path}", f"--output={output}", *flags, fails_with=fails_with
        ).err
        return output.read_bytes() if output.is_file() else None

    scheme = dataclasses.replace(untrained.settings.context, max_tokens=9000)
    settings = dataclasses.replace(untrained.settings, context=scheme, max_sentence_tokens=3000)
    monkeypatch.setattr(command, "open_system", lambda *_: dataclasses.replace(untrained, settings=settings))
    replace_search(monkeypatch, search)
    run.aligned = replace_alignment(monkeypatch)
    monkeypatch.setattr(translator, "untranslated", lambda *_: False)  # These models copy, and would be asked twice.
    return run
