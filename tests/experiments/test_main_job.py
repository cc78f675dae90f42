import json
import shutil

import numpy as np
import pytest
import sentencepiece
from tensorboardX.proto.event_pb2 import Event

import jaxdocmt
from jaxdocmt.experiments.store import VERSIONS
from tests.helpers import job, results, weights


def steps(workdir, kind=""):
    return {path.parent.name: path.stat().st_mtime_ns for path in workdir.glob(f"steps/{kind}*/step.json")}


def test_forty_pairs_train_and_the_commands_agree_with_the_results(cli, corpus, tmp_path):
    output = cli(*job(corpus, tmp_path, "doc2doc", search__length_penalty="0.5,1.5")).out
    assert "synthetic" not in output.lower()
    for name in ("sent", "doc2doc"):
        documents = f"--doc_ids={corpus}/test.docids"
        system, hypothesis = tmp_path / "systems" / name, tmp_path / "hypothesis"
        cli(
            "translate",
            f"--model={system}",
            f"--input={corpus}/test.en",
            f"--output={hypothesis}",
            documents,
            "--dtype=float32",
            "--noguard",
        )
        scores = json.loads(cli("evaluate", f"--hyp={hypothesis}", f"--ref={corpus}/test.de", documents, "--json").out)
        assert scores.items() <= results(tmp_path, name)["test"]["test"].items()
        assert f"{scores['chrf']:.1f}" in output


def test_only_what_depends_on_a_change_is_done_again(cli, corpus, tmp_path):
    def redone(*flags, **settings):
        before = steps(tmp_path)
        log = cli(*job(corpus, tmp_path, **settings), *flags).err
        return {name.split("-")[0] for name, _ in steps(tmp_path).items() - before.items()}, "Replacing" in log

    tested = {"translation", "scores", "intervals"}
    assert redone() == ({"vocabulary", "examples", "model", *tested}, False)
    assert redone(train__checkpoint_every=2, train__remat=True, train__log_every=3) == (set(), False)
    assert redone("--name=other", seed=1) == ({"model", *tested}, False)
    assert redone(search__length_penalty=2) == (tested, True)
    assert redone() == (set(), True)
    (corpus / "train.docids").unlink()  # Sent's examples are the same without it.
    assert redone() == ({"vocabulary", "examples"}, False)
    (corpus / "test.en").write_text("Changed.\n" * 8)
    assert redone() == (tested, False)
    assert weights(tmp_path) != weights(tmp_path, "other")


def test_a_new_version_of_test_translations_redoes_no_tuning_and_no_training(cli, corpus, tmp_path, monkeypatch):
    cli(*job(corpus, tmp_path, search__length_penalty="0.5,1.5"))
    before = steps(tmp_path)
    monkeypatch.setitem(VERSIONS, "test translation", VERSIONS["test translation"] + 1)
    cli(*job(corpus, tmp_path, search__length_penalty="0.5,1.5"))
    redone = sorted(name.split("-")[0] for name, _ in steps(tmp_path).items() - before.items())
    assert redone == ["intervals", "scores", "translation"]


def test_the_length_penalty_with_the_best_dev_bleu_is_kept(cli, corpus, tmp_path, monkeypatch):
    def score_sets(shop, built, name, datasets):
        return {"bleu": -abs(built.system.settings.search.length_penalty - 1.5), "chrf": 0}

    monkeypatch.setattr("jaxdocmt.experiments.steps.evaluation.score_sets", score_sets)
    cli(*job(corpus, tmp_path, search__length_penalty="0.5,1,1.5,2"))
    assert json.loads((tmp_path / "systems/sent/system.json").read_bytes())["search"]["length_penalty"] == 1.5


def test_a_corpus_as_windows_saves_it_gives_the_same_weights(cli, corpus, tmp_path):
    copy = shutil.copytree(corpus, tmp_path / "copy")
    for path in list(copy.iterdir()):
        path.write_bytes(path.read_bytes().decode().replace("\n", " \r\n").rstrip().encode("utf-16"))
        path.rename(path.with_suffix(path.suffix.upper()))
    cli(*job(corpus, tmp_path / "clean")), cli(*job(copy, tmp_path / "windows"))
    assert weights(tmp_path / "clean") == weights(tmp_path / "windows")


def test_training_goes_on_from_a_saved_system(cli, corpus, tmp_path):
    cli(*job(corpus, tmp_path))
    further = job(corpus, tmp_path, model__pretrained=tmp_path / "systems/sent")
    cli(*further, fails_with="which it starts from")
    cli(*job(corpus, tmp_path, model__pretrained=tmp_path / "checkpoints/sent/6"), fails_with="lasting path")
    cli(*further, "--name=further")
    first, further = (results(tmp_path, name)["training"][0]["train"][0][1] for name in ("sent", "further"))
    assert further < first - 0.05


def test_a_share_of_the_start_is_mixed_back_in_without_training_again(cli, corpus, tmp_path):
    cli(*job(corpus, tmp_path))
    further = job(corpus, tmp_path, model__pretrained=tmp_path / "systems/sent", model__start_share="0.0,0.25")
    cli(*further, "--name=x")
    names = ("sent", "x+start_share=0.0", "x+start_share=0.25")
    start, tuned, mixed = (jaxdocmt.load(tmp_path / "systems" / name).members[0]["target_embedding"] for name in names)
    np.testing.assert_allclose(mixed - start, 0.75 * (tuned - start), atol=1e-6)
    assert abs(tuned - start).max() > 1e-4
    assert len([*tmp_path.glob("steps/model-*")]) == 2


def test_the_log_gives_the_size_that_the_vocabulary_reached(cli, corpus, tmp_path):
    log = cli(*job(corpus, tmp_path, vocabulary__size=8000)).err
    size = len(sentencepiece.SentencePieceProcessor(str(tmp_path / "systems/sent/source.spm")))
    assert f"vocabulary has {size} pieces, of at most 8,000" in log


def test_an_ensemble_with_a_vocabulary_a_side_and_no_held_out_sets(cli, corpus, tmp_path):
    for path in [*corpus.glob("dev.*"), *corpus.glob("test.*")]:
        path.unlink()
    output = cli(*job(corpus, tmp_path, model__ensemble=2, vocabulary__joint=False, vocabulary__algorithm="unigram"))
    assert "no dev set" in output.err
    assert "no test set" in output.out
    for pattern in ("*.safetensors", "*.spm"):
        assert len({path.read_bytes() for path in (tmp_path / "systems/sent").glob(pattern)}) == 2


def test_doc2doc_without_document_marks_says_so_and_training_says_what_it_dropped(cli, corpus, tmp_path):
    (corpus / "train.docids").unlink()
    for suffix, line in (("en", "Alone."), ("de", "")):
        with open(corpus / f"train.{suffix}", "a") as file:
            print(line, file=file)
    log = cli(*job(corpus, tmp_path, "doc2doc")).err
    assert log.index("pseudo_documents") < log.index(" weights, ")
    assert "Dropped 1 where one side is blank" in log


@pytest.mark.parametrize(("word", "warned"), [("nobody", False), ("zeppelin", True)])
def test_cue_words_that_no_window_has_get_a_warning(cli, corpus, tmp_path, word, warned):
    log = cli(*job(corpus, tmp_path, "doc2doc", augment__cue_words=word)).err
    (line,) = (line for line in log.splitlines() if "augment.cue_words" in line)
    assert line.startswith("Warning") == (": 0 windows" in line) == warned


def test_doc2sent_which_sees_no_earlier_translation_ignores_registers(cli, corpus, tmp_path):
    def examples(config):
        cli(*job(corpus, tmp_path, config, augment__registers="ist bin sind"))
        return {json.loads(x.read_bytes())["result"]["cued"] for x in tmp_path.glob("steps/examples-*/step.json")}

    assert examples("doc2sent") == {0}
    assert examples("doc2doc") > {0}


def test_tensorboard_gets_the_learning_curve(cli, corpus, tmp_path):
    cli(*job(corpus, tmp_path))
    (records,) = (path.read_bytes() for path in tmp_path.glob("tensorboard/sent/*/*"))
    curve = []
    while records:  # A length and its checksum, then an event and its checksum.
        size = int.from_bytes(records[:8], "little")
        event, records = Event.FromString(records[12 : 12 + size]), records[16 + size :]
        curve += [[event.step, pytest.approx(x.simple_value)] for x in event.summary.value if x.tag == "train/loss"]
    assert results(tmp_path)["training"][0]["train"] == curve
    assert len(curve) == 6


def test_a_users_setup_file_is_read_and_its_mistakes_are_placed(cli, corpus, write, tmp_path):
    text = "from jaxdocmt.experiments import setups\ndef get_config():\n  c = setups.load('demo')\n  c.{}\n  return c\n"
    cli(f"--config=configs/sent.py:{write('typo.py', text.format('train.stepz = 1'))}", fails_with="Line 4 of")
    cli(f"--config=configs/sent.py:{write('none.py', text.format('seed = None'))}", fails_with="no value for seed")
    setup = write("mine.py", text.format("data.source_lang = 'fr'"))
    cli(*job(corpus, tmp_path)[1:], f"--config=configs/sent.py:{setup}", fails_with="test.fr")


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--config.train.step=5", "Did you mean --config.train.steps?"),
        ("--config.train.steps=many", "whole number"),
        ("--config.train.steps=4,500", "Give 4500, or [4,500]"),
        ("--config.train.steps=0", "train.steps is 0"),
        ("--config.train.learning_rate=nan", "Give a number"),
        ("--config.model.size=huge", "tiny, mini"),
        ("--config.model.pretrained_optimizer=sgd", "model.pretrained_optimizer is 'sgd'"),
        ("--config.augment.temperature=-1", "0 for the likeliest subword"),
        ("--config.augment.cue_words=it:", "a word on each side"),
        ("--config.augment.cue_words=it:er:sie", "one colon"),
        ("--config.augment.cue_words=*", "Give one word"),
        ("--config.augment.registers=tu *", "matches every word"),
        ("--config.augment.registers=tu toi,Tu vous", "'tu' in 2 registers"),
        ("--config.augment.registers=a,b,c,d,e,f,g,h", "spaces between words"),
        ("--dryrun", "The nearest is --dry_run."),
        ("--config.data.path=another", "given twice. Give it once, with commas"),
        ("--config.data.test=nowhere/set", "nowhere/set.en"),
        ("--config.data.suites=nowhere", "no contrastive suite"),
        ("--config.data.suites=nowhere/contrapro-en-de/en.txt", "fetch contrastive/contrapro-text-en-de"),
        ("--config.model.pretrained=./nowhere", "not a saved system"),
        ("--config=configs/nothing.py", "configs/doc2doc.py"),
        ("--config=configs/sent.py:nothing", "base, cpu"),
        ("--config=configs/setups/cpu.py", "names no system"),
        ("--name=../up", "cannot name a folder"),
    ],
)
def test_a_mistake_is_named_before_any_training(cli, corpus, tmp_path, flag, message):
    cli(*job(corpus, tmp_path), flag, fails_with=message)
    assert not steps(tmp_path, "model")


def test_a_search_with_more_context_than_its_model_reads_is_refused_before_training(cli, corpus, write, tmp_path):
    text = (
        "from jaxdocmt.experiments import parts, setups\n"
        "def get_config(setup='demo'):\n"
        "    config = setups.load(setup)\n"
        "    config.system = parts.with_search(setups.system('sent'), context_sentences=2)\n"
        "    return config\n"
    )
    cli(f"--config={write('greedy.py', text)}", *job(corpus, tmp_path)[1:], fails_with="reads 1 sentence at a time")
    assert not steps(tmp_path, "model")


def test_a_path_that_is_no_corpus_or_test_set_is_explained(cli, corpus, tmp_path):
    cli(*job("nowhere", tmp_path), fails_with="not a folder")
    cli(*job(corpus, tmp_path), f"--config.data.test={corpus}/test.en", fails_with=f"such as {corpus}/test.")
