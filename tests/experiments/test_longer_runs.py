import shutil

import numpy as np
import pytest
import sacrebleu

import jaxdocmt
from jaxdocmt.experiments.steps import training
from jaxdocmt.training.step import TrainStep
from tests.helpers import job, results, weights

FAST = {"train__warmup_steps": 2, "train__learning_rate": 0.02, "train__log_every": 50}


@pytest.fixture
def updates(monkeypatch):
    """The number of each update that is made."""
    made, update = [], TrainStep.update

    def counted(self, state, rows, settings, history, frozen):
        made.append(history.step + 1)
        return update(self, state, rows, settings, history, frozen)

    monkeypatch.setattr(TrainStep, "update", counted)
    return made


@pytest.mark.parametrize(
    ("steps", "first_new", "settings"),
    [
        ((100, 200), 101, {"train__schedule": "constant"}),
        ((7, 8), 8, {"train__validate_every": 3, "train__average_last": 3}),
        ((10, 12), 6, {"train__schedule": "wsd", "train__validate_every": 2, "train__average_last": 5}),
        ((4, 6), 3, {"train__schedule": "cosine"}),
    ],
)
def test_a_raised_run_goes_on_and_has_an_unbroken_one_s_weights(
    cli, corpus, tmp_path, updates, steps, first_new, settings
):
    raised, unbroken = tmp_path / "raised", tmp_path / "unbroken"
    for workdir, count in ((unbroken, steps[1]), (raised, steps[0]), (raised, steps[1])):
        updates.clear()
        cli(*job(corpus, workdir, train__steps=count, **FAST, **settings))
    assert updates == [*range(first_new, steps[1] + 1)]
    assert weights(raised) == weights(unbroken)
    for curve in ("train", "dev"):
        assert results(raised)["training"][0][curve] == results(unbroken)["training"][0][curve]


def test_a_run_in_a_bucket_is_raised_from_another_machine(cli, corpus, tmp_path, updates, monkeypatch):
    for machine, steps in (("one", 3), ("other", 5)):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / machine))
        cli(*job(corpus, (tmp_path / "bucket").as_uri(), train__steps=steps))
    assert updates == [1, 2, 3, 4, 5]


def test_a_run_starts_anew_if_it_differs_in_more_or_the_checkpoints_are_gone(cli, corpus, tmp_path, updates):
    cli(*job(corpus, tmp_path, train__steps=2))
    cli(*job(corpus, tmp_path, train__steps=3, seed=1))
    for folder in tmp_path.glob("steps/*/checkpoints"):
        shutil.rmtree(folder)
    cli(*job(corpus, tmp_path, train__steps=3))
    assert updates == [1, 2, 1, 2, 3, 1, 2, 3]


def test_a_kept_checkpoint_is_the_model_of_a_run_that_ended_there(cli, corpus, tmp_path):
    cli(*job(corpus, tmp_path / "short", train__steps=2))
    cli(*job(corpus, tmp_path / "long", train__steps=5, train__keep_every=2))
    kept, pair = tmp_path / "long/checkpoints/sent", ([["It is old."]], [["Es ist alt."]])
    ended = jaxdocmt.load(tmp_path / "short/systems/sent").score(*pair)
    assert jaxdocmt.load(kept / "2").score(*pair) == ended != jaxdocmt.load(kept / "4").score(*pair)
    for wrong in (kept, kept / "3", kept / "system"):
        cli("translate", f"--model={wrong}", f"--input={corpus}/test.en", fails_with="with one of the steps 2, 4, 5.")
    log = cli(*job(corpus, tmp_path / "tuned", model__pretrained=kept / "2")).err
    assert "at a peak learning rate of 0.0015" in log  # The setup's own, as for any model that was trained here.


def test_the_logged_scores_are_sacrebleu_s_of_the_checkpoint_s_greedy_translations(cli, corpus, tmp_path):
    cli(*job(corpus, tmp_path, train__steps=60, train__validate_every=30, train__log_bleu=True, **FAST))
    sources, references = ((corpus / f"dev.{side}").read_text().splitlines() for side in ("en", "de"))
    system = jaxdocmt.load(tmp_path / "checkpoints/sent/60", beam_size=1, guard=False, context_sentences=0)
    (found,), curves = system.translate([sources]), results(tmp_path)["training"][0]["dev_scores"]
    assert [step for step, _ in curves["bleu"]] == [30, 60]
    assert curves["chrf"][1][1] == pytest.approx(sacrebleu.corpus_chrf(found, [references]).score)
    assert curves["bleu"][1][1] == pytest.approx(sacrebleu.corpus_bleu(found, [references]).score)
    assert b"dev/chrf" in next(tmp_path.glob("tensorboard/sent/*/*")).read_bytes()


def test_dev_chrf_chooses_the_checkpoint_and_stops_the_run(cli, corpus, tmp_path, monkeypatch):
    scores = iter([10.0, 30.0, 20.0, 25.0, 99.0])
    monkeypatch.setattr(training, "_scores", lambda *_: {"bleu": 0.0, "chrf": next(scores)})
    choice = {"train__choose_by": "chrf", "train__patience": 2, "train__validate_every": 1, "train__average_last": 0}
    cli(*job(corpus, tmp_path, train__steps=9, **choice, **FAST))
    (record,) = results(tmp_path)["training"]
    assert (record["steps"], record["chosen_steps"]) == (4, [2])
    assert np.argmin([loss for _, loss in record["dev"]]) == 3
