import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.helpers import ROOT, finish, results, start

pytestmark = pytest.mark.slow

CHANCES = {"pronoun": 100 / 3, "formality": 50, "ellipsis": 25, "cohesion": 50}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("home") / "runs/demo"
    output, _ = finish(start(["--config=configs/doc2doc.py", f"--workdir={workdir}"]))
    assert "Synthetic" in output
    return workdir


def test_doc2doc_uses_the_context_that_sent_cannot(demo):
    for name, chance in CHANCES.items():
        assert results(demo, "doc2doc")["contrastive"][name]["accuracy"] >= 90
        assert results(demo, "sent")["contrastive"][name]["accuracy"] == pytest.approx(chance)


def test_the_notebook_finds_a_gain_from_context(demo, monkeypatch):
    monkeypatch.chdir(demo.parents[1])
    names = {}
    for cell in json.loads((ROOT / "colabs/where_context_helps.ipynb").read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert sum(names["gains"]) > 0


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info")
    )
    installed = tmp_path / "installed"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", f"--target={installed}", source], check=True
    )
    shutil.rmtree(source)
    # With -S the dependencies are found, but not the hook through which an editable install finds the checkout.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(installed), sysconfig.get_path("purelib")])}
    command = [
        sys.executable,
        "-S",
        installed / "bin/jaxdocmt",
        "--config=configs/doc2doc.py",
        "--config.train.steps=3",
    ]
    subprocess.run([*command, "--config.search.beam_size=1"], cwd=tmp_path, env=environment, check=True)
    assert results(tmp_path / "runs/demo", "doc2doc")["contrastive"].keys() == CHANCES.keys()
