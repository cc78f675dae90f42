"""Every config of the domain-robustness paper, for a few steps."""

import dataclasses
import json
import shutil

import jax
import numpy as np
import pytest

import jaxdocmt
from jaxdocmt.experiments import remedies, setups
from jaxdocmt.experiments.config import load_config
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.steps import training
from jaxdocmt.main import main
from jaxdocmt.systems import thot
from jaxdocmt.training.history import Point
from jaxdocmt.training.optimizer import learning_rate
from tests import helpers
from tests.helpers import job, results

ROWS = [*setups.system("robustness_study").systems]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The workdir, and the arguments that run a config in it."""
    workdir = tmp_path_factory.mktemp("study")
    corpus, far = helpers.write_corpus(workdir / "near"), helpers.write_corpus(workdir / "far")
    (far / "test.en").write_text("We are zebras.\nNobody is here.\n" * 4)

    def arguments(config):
        return job(
            corpus,
            workdir,
            config,
            data__test=far / "test",
            rerank__nbest=2,
            augment__teacher_beam=1,
            moses__truecase=True,
        )

    assert main(arguments("robustness_study")) == 0
    return workdir, arguments


@pytest.mark.slow
def test_the_study_has_twelve_rows_by_domain_and_trains_no_model_twice(study, cli):
    workdir, arguments = study
    output = cli(*arguments("robustness_study")).out
    assert [*json.loads((workdir / "robustness_study.json").read_bytes())] == ROWS
    assert [line.split()[0] for line in output.split("---\n")[1].splitlines()[:12]] == ROWS
    assert len(list(workdir.glob("steps/model-*"))) == 8  # Seven that translate, and the language model.
    found = results(workdir, "reconstruction_sr_nc")
    assert found["domains"]["out_of_domain"]["sets"] == ["far/test"]
    assert found["domains"]["out_of_domain"]["oov"] == pytest.approx(100 / 6)
    assert found["domains"]["judge"] == "multilingual"
    assert sum(found["weights"][:3]) == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ROWS)
def test_a_config_gives_the_studys_system_which_translates_as_it_was_tested(study, cli, name, tmp_path):
    workdir, arguments = study
    before = json.loads((workdir / "robustness_study.json").read_bytes())[name]
    if name in setups.names_in(setups.SHIPPED):
        cli(*arguments(name))
        assert results(workdir, name)["training"] == before["training"]
    copy, test = shutil.copytree(workdir / "systems" / name, tmp_path / "copy"), workdir / "near/test"
    cli(
        "translate", f"--model={copy}", "--dtype=float32", "--noguard", f"--input={test}.en", f"--output={tmp_path}/out"
    )
    scores = json.loads(cli("evaluate", f"--hyp={tmp_path}/out", f"--ref={test}.de", "--json").out)
    judge = jaxdocmt.load_checker(workdir / "systems/multilingual", dtype="float32")
    (findings,) = dataclasses.replace(judge, word_by_word=False).check(
        *([path.read_text().split("\n")[:-1]] for path in (test.with_suffix(".en"), tmp_path / "out"))
    )
    flagged = [bool(finding.flags) for finding in findings]
    assert (scores["chrf"], 100 * np.mean(flagged)) == tuple(map(before["test"]["near/test"].get, ("chrf", "flagged")))


@pytest.mark.slow
def test_the_hallucination_study_decodes_the_baselines_weights_in_two_more_ways(study, cli):
    workdir, arguments = study
    cli(*arguments("hallucination_study"))
    assert [*json.loads((workdir / "hallucination_study.json").read_bytes())] == [*ROWS, "source_contrast", "mbr"]
    for name, change in {"source_contrast": {"source_contrast": 0.7}, "mbr": {"mbr_samples": 32}}.items():
        assert helpers.weights(workdir, name) == helpers.weights(workdir, "sent")
        expected = jaxdocmt.load(workdir / "systems/sent").with_search(**change)
        assert jaxdocmt.load(workdir / "systems" / name).settings == expected.settings


@pytest.mark.slow
def test_a_multilingual_model_translates_back_and_is_its_rerankers_channel(study):
    pair = [["Wir sind hier."]], [["We are here."]]
    back = jaxdocmt.load(study[0] / "systems/multilingual", source_lang="de", dtype="float32")
    assert back.languages == ("de", "en")
    assert back.score(*pair) == jaxdocmt.load(study[0] / "systems/multilingual_nc/channel", dtype="float32").score(
        *pair
    )
    assert back.score(*pair) != jaxdocmt.load(study[0] / "systems/multilingual", dtype="float32").score(*pair)


@pytest.mark.slow
def test_smt_learns_keeps_any_text_and_says_what_it_cannot_do(study, cli, tmp_path):
    folder, test = study[0] / "systems/smt", study[0] / "near/test"
    assert results(study[0], "smt")["test"]["near/test"]["chrf"] > 50
    odd = ["<phr_pair_annot> ||| NULL 100%25 Zoë\0", "", "42", "word " * 500]
    (found,) = jaxdocmt.load(folder).translate([odd])
    assert (found[:3], found[3].lower().split()) == (odd[:3], odd[3].split())
    ((tagged,),) = jaxdocmt.load(folder).translate([["Zoë <b>Quux</b> Xylo"]])
    assert "<b>Quux</b>" in tagged
    assert cli("translate", f"--model={folder}", f"--input={test}.en", "--nbest=3").out.count("\n") > 8
    for command in ("score", "check"):
        cli(command, f"--model={folder}", f"--source={test}.en", f"--target={test}.de", fails_with="cannot score")
    cli("translate", f"--model={folder}", f"--input={test}.en", "--mbr_samples=8", fails_with="has no mbr_samples")
    (shutil.copytree(folder, tmp_path / "copy") / "tm.ttable").write_text("")
    cli("translate", f"--model={tmp_path}/copy", f"--input={test}.en", fails_with="damaged")


@pytest.mark.slow
def test_the_control_trains_on_the_other_domains_too(study, cli):
    cli(*study[1]("all_domains"), "--config.smt.aligner=hmm")
    assert [results(study[0], name)["training"][0]["pairs"] for name in ("smt", "smt_all_domains")] == [40, 80]
    files = [x["file"] for x in results(study[0], "smt_all_domains")["provenance"]["data"]]
    assert sum(name.endswith("/train.de") for name in files) == 2


@pytest.mark.slow
def test_the_methods_combine_with_doc2doc_by_an_override(study, cli):
    cli(*study[1]("doc2doc"), "--config.add=reconstruction,subword_regularization")
    system = jaxdocmt.load(study[0] / "systems/doc2doc+reconstruction+subword_regularization")
    assert (system.max_sentences, system.bidirectional, system.source_vocabulary.is_unigram) == (4, True, True)
    assert not jaxdocmt.load(study[0] / "systems/sent").bidirectional


def test_the_student_starts_from_the_teachers_weights_and_learns_its_translations(cli, corpus, tmp_path, monkeypatch):
    def train(job, on_step, train=training.train):
        jobs.append(job)
        return train(job, on_step)

    jobs = []
    monkeypatch.setattr(training, "train", train)
    cli(*job(corpus, tmp_path, "distillation", augment__teacher_beam=2))
    teacher = jaxdocmt.load(tmp_path / "systems/sent", beam_size=2, dtype="float32", guard=False)
    jax.tree.map(np.testing.assert_array_equal, jobs[1].initial_params(), teacher.members[0])
    for split, course in (("train", jobs[1].examples), ("dev", jobs[1].dev_examples)):
        tokens, _, frame = course.stored.sides[1]
        (expected,) = teacher.translate([(corpus / f"{split}.en").read_text().splitlines()])
        assert [*map(teacher.target_vocabulary.decode, frame.split(tokens.tolist()))] == expected


def test_a_study_builds_only_the_rows_that_are_named_in_its_own_order(cli, corpus, tmp_path):
    cli(*job(corpus, tmp_path, "hallucination_study", rows="source_contrast, sent"))
    written = json.loads((tmp_path / "hallucination_study.json").read_bytes())
    assert {name: [*row["baseline"]] for name, row in written.items()} == {"sent": [], "source_contrast": ["sent"]}
    assert [*written] == ["sent", "source_contrast"]
    assert len(list(tmp_path.glob("steps/model-*"))) == 1


@pytest.mark.parametrize(
    ("config", "message"), [("robustness_study", "no row mbr. Its rows are smt, sent,"), ("sent", "only one")]
)
def test_a_row_that_the_config_lacks_is_refused(cli, corpus, tmp_path, config, message):
    cli(*job(corpus, tmp_path, config, rows="sent,mbr"), fails_with=message)


def test_without_its_engine_smt_says_how_to_install_it(cli, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(thot, "installed", lambda: False)
    cli(*job(corpus, tmp_path, "smt"), fails_with="jaxdocmt[smt]")


def test_the_order_of_methods_makes_no_other_model():
    doc2doc = setups.system("doc2doc")
    assert remedies.subword_regularization(remedies.reconstruction(doc2doc)) == remedies.add_to(
        doc2doc, "reconstruction, subword_regularization"
    )
    assert remedies.subword_regularization(remedies.distillation(doc2doc)) == remedies.add_to(
        doc2doc, "distillation, subword_regularization"
    )


def test_a_named_judge_checks_and_long_pairs_are_dropped(cli, corpus, saved, tmp_path):
    words = [[len(x.split()) for x in (corpus / f"train.{side}").read_text().splitlines()] for side in ("en", "de")]
    log = cli(*job(corpus, tmp_path, data__judge=saved, data__by_domain=True, data__max_words=4)).err
    assert f"Dropped {np.sum(np.max(words, axis=0) > 4)} where a side has over 4 words" in log
    assert results(tmp_path)["domains"]["judge"] == str(saved)


@pytest.mark.parametrize("name", ["opus_de_en", "allegra_de_rm"])
def test_the_papers_setups_lower_the_rate_after_four_validations_without_gain(name):
    setup = Setup.from_config(load_config(f"configs/robustness_study.py:{name}", {}).config)
    (plain,), (further,) = (setup.hyperparameters(setups.system(name)) for name in ("sent", "reconstruction"))
    dev = [Point(1000 * n, loss) for n, loss in enumerate([3, 3, 4, 2, *[2] * 9], start=1)]
    rates = [learning_rate(plain.train, step, dev) for step in (1, 8000, 8001, 12_000, 12_001)]
    assert rates == pytest.approx([1e-4, 1e-4, 7e-5, 7e-5, 4.9e-5])
    assert learning_rate(further.train, 1) == pytest.approx(1e-5)


def test_each_kind_of_model_gets_its_own_number_of_steps():
    steps = {"train.steps": 300, "model.warm_steps": 60, "augment.multilingual_steps": 440, "reconstruction.steps": 20}
    setup = Setup.from_config(load_config("configs/sent.py:de_rm", {key: str(x) for key, x in steps.items()}).config)
    expected = {"sent": 300, "distillation": 60, "multilingual": 440, "reconstruction": 20}
    assert {name: setup.hyperparameters(setups.system(name))[0].train.steps for name in expected} == expected
