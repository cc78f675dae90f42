"""Every config of the document-level paper, for a few steps."""

import json
import re

import pytest

from jaxdocmt.experiments import setups
from jaxdocmt.experiments.config import load_config
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.steps import augmentation
from jaxdocmt.main import main
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.training.optimizer import learning_rate
from tests import helpers
from tests.helpers import job, results, weights

TRANSLATORS = sorted(setups.system("document_study").systems)
SUITE = [{"src": "a _eos b", "dst": ["c _eos d", "c _eos e"], "true_ind": 0}]


def models(workdir):
    return sorted(workdir.glob("steps/model-*"))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The workdir, and the arguments that run a config in it."""
    workdir = tmp_path_factory.mktemp("study")
    corpus = helpers.write_corpus(workdir / "corpus")
    (workdir / "suite.json").write_text(json.dumps(SUITE))
    settings = {"data__mono": corpus, "data__suites": workdir / "suite.json", "rerank__nbest": 2}

    def arguments(config):
        return job(corpus, workdir, config, train__coword_dropout=0.1, **settings)

    assert main(arguments("document_study")) == 0
    return workdir, arguments


@pytest.mark.slow
def test_the_study_holds_every_system_and_trains_no_model_twice(study, cli):
    workdir, arguments = study
    assert json.loads((workdir / "document_study.json").read_bytes()) == {x: results(workdir, x) for x in TRANSLATORS}
    assert len(models(workdir)) == 11  # Seven that translate, the backward one, the repairer and two language models.
    assert {line.split()[0] for line in cli(*arguments("document_study")).out.splitlines() if line} >= set(TRANSLATORS)


@pytest.mark.slow
@pytest.mark.parametrize("name", TRANSLATORS)
def test_a_config_gives_the_studys_system_which_every_command_takes(study, cli, name):
    (workdir, arguments), before = study, results(study[0], name)
    cli(*arguments(name))
    before["provenance"]["config_name"] = name
    assert (results(workdir, name), len(models(workdir))) == (before, 11)

    model, test = [f"--model={workdir}/systems/{name}", "--dtype=float32"], workdir / "corpus/test"
    cli("translate", *model, "--noguard", f"--input={test}.en", f"--doc_ids={test}.docids", f"--output={workdir}/out")
    scores = json.loads(cli("evaluate", f"--hyp={workdir}/out", f"--ref={test}.de", "--json").out)
    assert scores["chrf"] == before["test"]["test"]["chrf"]
    assert len(cli("score", *model, f"--source={test}.en", f"--target={test}.de").out.split()) == 8
    found = json.loads(cli("contrastive", *model, f"--suite={workdir}/suite.json", "--json").out)
    assert found["suite"].items() <= (before["contrastive"]["suite"] | {"reads_source": True}).items()


@pytest.mark.slow
def test_the_parts_of_a_system_work_alone(study, cli):
    (workdir, arguments), german = study, study[0] / "corpus/test.de"
    assert cli("translate", f"--model={workdir}/systems/doc_repair/repairer", f"--input={german}").out.count("\n") == 8
    assert "perplexity" in cli(*arguments("lm")).out
    flags = f"--source={german}", f"--target={german}", f"--doc_ids={german.with_suffix('.docids')}", "--dtype=float32"
    gain = float(cli("score", f"--model={workdir}/systems/lm", *flags, "--cxmi").out)
    assert gain == pytest.approx(results(workdir, "lm")["test"]["test"]["cxmi"], abs=1e-5)


@pytest.mark.slow
def test_back_translation_goes_on_from_its_last_whole_shard(cli, corpus, tmp_path, monkeypatch):
    def arguments(name):
        return job(corpus, tmp_path / name, "sent_bt", data__mono=corpus, augment__ensemble=2)

    def stop_in_the_third_shard(self, blocks):
        seeds.extend([self.settings.search.seed] if len(self.members) == 2 else [])
        if seeds == [0, 1, 2]:
            raise KeyboardInterrupt
        return translate_lines(self, blocks)

    monkeypatch.setattr(augmentation, "SHARD_LINES", 12)
    cli(*arguments("unbroken"))
    seeds, translate_lines = [], DirectSystem.translate_lines
    monkeypatch.setattr(DirectSystem, "translate_lines", stop_in_the_third_shard)
    assert main(arguments("broken")) == 130
    cli(*arguments("broken"))
    assert seeds == [0, 1, 2, 2, 3]
    assert weights(tmp_path / "broken", "sent_bt") == weights(tmp_path / "unbroken", "sent_bt")


@pytest.mark.slow
def test_back_translation_keeps_the_gap_that_cleaning_left_in_unmarked_running_text(cli, corpus, write, tmp_path):
    write("mono/train.de", "Eins.\nZwei.\nEins.\nDrei.\n")
    settings = {"data__pseudo_documents": True, "data__drop_duplicates": True, "data__stock_length": 0}
    cli(*job(corpus, tmp_path, "sent_bt", data__mono=tmp_path / "mono", **settings))
    assert next(tmp_path.glob("steps/corpus-*/docids")).read_text().split() == ["1", "1", "2"]


@pytest.mark.slow
def test_a_repairer_needs_neither_a_joint_vocabulary_nor_a_dev_set(cli, corpus, tmp_path):
    for path in corpus.glob("dev.*"):
        path.unlink()
    cli(*job(corpus, tmp_path, "doc_repair", data__mono=corpus, vocabulary__joint=False))
    files = [
        tmp_path / "systems/doc_repair" / x for x in ("repairer/source.spm", "draft/target.spm", "draft/source.spm")
    ]
    assert files[0].read_bytes() == files[1].read_bytes() != files[2].read_bytes()


def test_a_list_of_values_is_chosen_from_on_dev(cli, corpus, tmp_path):
    log = cli(*job(corpus, tmp_path, train__learning_rate="0,0.01,1e-5")).err
    assert "sent, learning_rate 0.01 has the lowest dev loss of 3" in log
    assert results(tmp_path)["provenance"]["chosen"] == {"the sentence model": {"learning_rate": 0.01}}
    cli(*job(corpus, tmp_path, train__learning_rate=0.01), "--name=alone")
    assert (weights(tmp_path), len(models(tmp_path))) == (weights(tmp_path, "alone"), 3)


def test_a_system_that_needs_monolingual_text_says_so_before_any_training(cli, corpus, tmp_path):
    cli(*job(corpus, tmp_path, "doc_bt"), fails_with="--config.data.mono")
    assert not models(tmp_path)


@pytest.mark.parametrize(("name", "mixtures"), [("opensubtitles_en_ru", 15), ("wmt17_en_de", 5)])
def test_the_papers_setups_hold_its_grids_and_its_language_models_schedule(name, mixtures):
    def setup(**overrides):
        return Setup.from_config(load_config(f"configs/document_study.py:{name}", overrides).config)

    assert len(setup().hyperparameters(setups.system("doc_bt_doc2doc"))) == mixtures
    assert [recipe.train.steps for recipe in setup().lm_grid] == [316_000, 616_000, 916_000]
    rates = [learning_rate(setup().lm_grid[0].train, step) for step in (0, 16_000, 166_000, 316_000)]
    assert rates == pytest.approx([1e-7, 1, 0.5, 1e-4], rel=1e-3)
    assert [recipe.train.steps for recipe in setup(**{"train.steps": "5"}).lm_grid] == [5]


def test_a_pretrained_language_model_keeps_the_optimiser_that_its_learning_rate_is_for():
    setup = Setup.from_config(load_config("configs/lm.py:opensubtitles_en_ru", {"lm.pretrained": "gpt2"}).config)
    assert {recipe.train.optimizer for recipe in setup.hyperparameters(setups.system("lm"))} == {"nesterov"}


@pytest.mark.slow
def test_round_trips_can_keep_to_the_first_lines(cli, corpus, tmp_path):
    cli(*job(corpus, tmp_path, "doc_repair", data__mono=corpus, augment__round_trip_lines=10))
    made = [path.parent for path in tmp_path.glob("steps/corpus-*/target")]
    lines = [[(x / name).read_text("utf-8").splitlines() for name in ("source", "target", "docids")] for x in made]
    there, back = (files for files in lines if len(files[0]) != 8)  # The other holds the drafts of dev.
    for source, target, ids in (there, back):
        assert (len(source), ids) == (10, [*"1111222233"])
        assert target == (corpus / "train.de").read_text("utf-8").splitlines()[:10]

    cli(*job(corpus, tmp_path, "doc_repair", data__mono=corpus, augment__round_trip_lines=12))
    counts = [len(path.read_text("utf-8").splitlines()) for path in tmp_path.glob("steps/corpus-*/target")]
    assert sorted(counts) == [8, 10, 10, 12, 12]


@pytest.mark.slow
@pytest.mark.parametrize("temperature", [0, 1])
def test_back_translation_is_greedy_only_at_temperature_0_and_a_round_trip_never(cli, corpus, tmp_path, temperature):
    def sampled_by(config):
        before = set(tmp_path.glob("steps/corpus-*/step.json"))
        cli(*job(corpus, tmp_path, config, data__mono=corpus, augment__temperature=temperature, rerank__nbest=2))
        made = set(tmp_path.glob("steps/corpus-*/step.json")) - before
        return [x.parent for x in made if json.loads(x.read_bytes())["recipe"]["inputs"]["seed"] is not None]

    def greedily(system, path):
        flags = f"--model={tmp_path}/systems/{system}", f"--input={path}", "--beam_size=1", "--dtype=float32"
        return cli("translate", *flags, "--noguard").out

    assert not sampled_by("noisy_channel_sent")  # It saves the backward model.
    (back_translated,) = sampled_by("doc_bt")
    sources = (back_translated / "source").read_text("utf-8")
    assert (sources == greedily("noisy_channel_sent/channel", back_translated / "target")) == (temperature == 0)

    (back,) = sampled_by("doc_repair")
    same_text = (x for x in tmp_path.glob("steps/corpus-*") if x.is_dir() and x not in (back, back_translated))
    (there,) = (x for x in same_text if (x / "target").read_bytes() == (back / "target").read_bytes())
    assert (back / "source").read_text("utf-8") != greedily("sent", there / "source")


def test_own_targets_are_back_translated_as_documents_and_repeated(cli, corpus, tmp_path):
    def windows(times):
        log = cli(*job(corpus, tmp_path, "doc_bt", data__mono=corpus, augment__own_targets=times)).err
        return int(re.search(r"doc_bt, train: (\d+) examples", log)[1])

    assert windows(2) == 3 * windows(0)
