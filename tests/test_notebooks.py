"""The first cell of each notebook, as on a machine that lacks jaxdocmt."""

import importlib.util
import json
import subprocess

import pytest

from tests.helpers import ROOT


@pytest.fixture
def install(monkeypatch, tmp_path):
    notebooks = (json.loads(path.read_bytes()) for path in (ROOT / "colabs").glob("*.ipynb"))
    (cell,) = {next("".join(x["source"]) for x in own["cells"] if x["cell_type"] == "code") for own in notebooks}
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.chdir(tmp_path)
    return lambda address: exec(cell.replace('REPOSITORY = ""  # @param', f"REPOSITORY = {address!r}  #"), {})


def test_it_installs_from_the_address_in_its_field(install, monkeypatch):
    commands = []
    monkeypatch.setattr(subprocess, "run", lambda x, **_: commands.append(x) or subprocess.CompletedProcess(x, 0))
    install(" https://example.org/jaxdocmt.git ")
    assert commands[0][-1] == "git+https://example.org/jaxdocmt.git"


def test_a_missing_or_wrong_address_stops_it_with_the_cure(install, tmp_path):
    with pytest.raises(RuntimeError, match="into the field REPOSITORY"):
        install("")
    with pytest.raises(RuntimeError, match="Check that REPOSITORY"):
        install((tmp_path / "nowhere").as_uri())
