"""What release b150d23 stored opens, and gives the same answers with nothing trained again.

`$JAXDOCMT_RELEASED/b150d23` holds a saved system, the corpus and the workdir that it came from, and its answers.
"""

import json
import os
import tarfile
from pathlib import Path

import pytest

from jaxdocmt.experiments.workdir.translations import read_test_sets
from tests.helpers import results, weights

FLAGS = {
    "data.path": "corpus",
    "vocabulary.size": 300,
    "train.steps": 300,
    "train.batch_tokens": 256,
    "train.dtype": "float32",
}


@pytest.fixture
def released(tmp_path, monkeypatch):
    """Returns the folder of samples, whose archives are unpacked in the current one."""
    if not os.environ.get("JAXDOCMT_RELEASED"):
        pytest.skip("JAXDOCMT_RELEASED does not name a folder of what earlier releases stored")
    folder = Path(os.environ["JAXDOCMT_RELEASED"], "b150d23").resolve()
    for name in ("system", "workdir"):
        with tarfile.open(folder / f"{name}.tar.gz") as archive:
            archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return folder


def test_the_saved_system_translates_and_scores_as_it_did(cli, released):
    model, source, expected = ("--model=doc2doc", "--dtype=float32"), released / "input.txt", released / "expected.txt"
    assert cli("translate", *model, f"--input={source}").out == expected.read_text("utf-8")
    scores = cli("score", *model, f"--source={source}", f"--target={expected}").out
    stored = (released / "scores.txt").read_text()
    assert [*map(float, scores.split())] == pytest.approx([*map(float, stored.split())], abs=0.001)


def test_the_workdir_trains_nothing_and_gives_the_same_results(cli, released, monkeypatch):
    def stored():
        systems = {}
        for name in ("sent", "doc2doc"):
            own, manifest = results(run, name), json.loads((run / "systems" / name / "system.json").read_bytes())
            scores = [own["test"]["test"].get(key) for key in ("bleu", "chrf", "cxmi", "against")]
            systems[name] = [weights(run, name), manifest, own["fingerprint"], own["training"], scores]
        return systems, read_test_sets(run)

    run = Path("run")
    before = stored()
    monkeypatch.setattr("jaxdocmt.experiments.steps.training.train", lambda *_: pytest.fail("It trains."))
    log = cli("--config=configs/doc2doc.py", "--workdir=run", *(f"--config.{x}={y}" for x, y in FLAGS.items())).err
    assert "Replacing" not in log
    assert stored() == before
    assert [results(run, name)["total_steps"] for name in ("sent", "doc2doc")] == [300, 600]


def test_the_stored_results_make_a_report(cli, released):
    cli("report", "--workdir=run")
    page = Path("run/report.html").read_text("utf-8")
    for name in ("sent", "doc2doc"):
        assert f"{results(Path('run'), name)['test']['test']['bleu']:.1f}" in page
