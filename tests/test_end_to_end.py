import json
import os
import subprocess
import sys
import sysconfig

import pytest

from tests.helpers import ROOT, finish, results, start

pytestmark = pytest.mark.slow

CHANCES = {"pronoun": 100 / 3, "formality": 50, "ellipsis": 25, "cohesion": 50}


@pytest.fixture(scope="module")
def demo(tmp_path_factory, optimised):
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


def test_a_wheel_built_from_the_git_url_runs_outside_the_checkout(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git repository")
    pip, installed = [sys.executable, "-m", "pip", "-q"], tmp_path / "installed"
    subprocess.run([*pip, "wheel", "--no-deps", f"--wheel-dir={tmp_path}", f"git+{ROOT.as_uri()}"], check=True)
    subprocess.run([*pip, "install", "--no-deps", f"--target={installed}", *tmp_path.glob("*.whl")], check=True)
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
