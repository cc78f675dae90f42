import os
import re
import subprocess
import sys
from pathlib import Path
from random import Random
from statistics import mean

import nbclient
import nbformat
import pytest

import jaxdocmt
from jaxdocmt.data.synthetic.grammar import formality
from jaxdocmt.data.synthetic.lexicon import EVERYDAY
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


def test_one_form_of_address_lasts_through_forty_sentences(demo):
    def share_that_keep_it(system, threads, start=0, **options):
        documents = [[pair.english for pair in pairs[start:]] for pairs in threads]
        found = zip(threads, system.translate(documents, **options), strict=True)
        return mean(all(is_formal(line) == is_formal(pairs[1].german) for line in lines[1:]) for pairs, lines in found)

    def is_formal(line):
        return "Sie" in line.replace("?", "").split()

    rng, folder = Random(0), demo / "systems/doc2doc"
    rivals = (thread for _ in range(10) for thread in formality(EVERYDAY, rng))
    threads = [[thread.cue(rng), *(thread.follow_up(rng) for _ in range(39))] for thread in rivals]
    assert share_that_keep_it(jaxdocmt.load(folder), threads) >= 0.9
    assert share_that_keep_it(jaxdocmt.load(folder, context_sentences=0), threads) <= 0.5
    for alike in (threads[::2], threads[1::2]):
        assert share_that_keep_it(jaxdocmt.load(folder), alike, start=1, primer=alike[0][1:2]) >= 0.9


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("quick_start", r"doc2doc .*Sie ist alt.*Er ist alt"),
        ("context", r"Mean shift: [1-9]"),
        ("domains", r"search +in domain +chrF +[89]\d\..*\n.*out of domain +chrF +[2-5]\d\."),
    ],
)
def test_a_notebook_is_kept_without_outputs_and_runs(demo, name, printed):
    notebook = nbformat.read(ROOT / f"colabs/{name}.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbclient.execute(notebook, cwd=demo.parents[1], timeout=600)
    assert re.search(printed, "".join(x.get("text", "") for cell in notebook.cells for x in cell.get("outputs", ())))


def test_a_wheel_built_from_the_git_url_runs_outside_the_checkout(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git repository")
    pip, installed = [sys.executable, "-m", "pip", "-q"], tmp_path / "installed"
    subprocess.run([*pip, "wheel", "--no-deps", f"--wheel-dir={tmp_path}", f"git+{ROOT.as_uri()}"], check=True)
    subprocess.run([*pip, "install", "--no-deps", f"--target={installed}", *tmp_path.glob("*.whl")], check=True)
    # With -S the dependencies are found, but not the hook through which an editable install finds the checkout.
    dependencies = Path(pytest.__file__).parents[1]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [installed, ROOT / "tests/site", dependencies]))}
    command = [
        sys.executable,
        "-S",
        installed / "bin/jaxdocmt",
        "--config=configs/doc2doc.py",
        "--config.train.steps=3",
        "--config.model.size=micro",
    ]
    subprocess.run([*command, "--config.search.beam_size=1"], cwd=tmp_path, env=environment, check=True)
    assert results(tmp_path / "runs/demo", "doc2doc")["contrastive"].keys() == CHANCES.keys()
    for flags in (["report"], ["human", "prepare", "--raters=a,b,c", "--output=ratings"]):  # They have templates.
        subprocess.run([*command[:3], *flags, "--workdir=runs/demo"], cwd=tmp_path, env=environment, check=True)
