import json
import os
import shutil
import subprocess
import sys

import pytest
import sentencepiece

import jaxdocmt
from jaxdocmt.experiments.config import load_config
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.steps import initialisation
from jaxdocmt.text.languages import choose_language
from tests.helpers import ROOT, job, pairs, results

pytestmark = pytest.mark.slow

T5 = "google-t5/t5-small"
ENGLISH_TO_GERMAN = {"source_lang": "en", "target_lang": "de"}
SOURCES, TARGETS = ([list(side)] for side in zip(*pairs(2), strict=True))


def scores(folder):
    return jaxdocmt.load(folder, dtype="float32", **ENGLISH_TO_GERMAN).score(SOURCES, TARGETS)[0]


@pytest.fixture
def marian(model_folder, tmp_path):
    return shutil.copytree(model_folder("marian"), tmp_path / "marian")


def test_t5_translates_by_name_without_torch_and_keeps_what_its_vocabulary_lacks(model_folder):
    model_folder(T5)
    hidden = "import sys; sys.modules.update(torch=None, transformers=None)"
    command = [sys.executable, "-c", f"{hidden}; from jaxdocmt.main import main; sys.exit(main())", "translate"]
    command += [f"--model={T5}", "--source_lang=en", "--target_lang=de"]
    text = "The house is small.\n\nDvořák wrote nine symphonies 🎻 and ten operas. I love them! 😀\nType </s> here.\n"
    text += "He lives in Austria.\n"
    process = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", cwd=ROOT, check=True)
    house, blank, composer, typed, austria = process.stdout.splitlines()
    assert (house, blank) == ("Das Haus ist klein.", "")
    assert all(kept in composer for kept in ("Dvořák ", "🎻", "Opern")), composer
    assert composer.endswith("😀")
    assert "</s>" in typed.replace(" ", "")
    assert " Österreich" in austria


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        (T5, [], "needs --target_lang.\nGive one of: de, fr, ro."),
        (T5, ["--source_lang=en", "--target_lang=ru"], "Give one of: de, fr, ro."),
        ("marian", ["--target_lang=fr"], "Give one of: de."),
        ("marian_with_several_targets", [], "needs --target_lang.\nGive one of: deu, nld."),
        ("m2m100", ["--source_lang=en", "--target_lang=xx"], "cy, da, de, el"),
        ("nllb", ["--source_lang=en", "--target_lang=xx"], "dan_Latn, deu_Latn"),
        ("madlad", [], "needs --target_lang.\nGive one of: de, de_CH, ja."),
        ("gpt2", [], "This is a language model"),
    ],
)
def test_what_a_model_cannot_do_is_refused_with_what_it_can(name, flags, message, model_folder, cli, write):
    cli("translate", f"--model={model_folder(name)}", f"--input={write('in', 'Hello.')}", *flags, fails_with=message)


def test_a_t5_that_reads_one_language_needs_no_source_lang(model_folder):
    assert jaxdocmt.load(model_folder(T5), target_lang="fr").languages == ("en", "fr")


def test_every_language_of_nllb_is_reached_without_its_script():
    codes = pytest.importorskip("transformers.models.nllb.tokenization_nllb").FAIRSEQ_LANGUAGE_CODES
    languages = [code[:3] for code in codes]
    assert [choose_language(language, codes, "--target_lang")[:3] for language in languages] == languages


@pytest.mark.parametrize(("asked", "written"), [("pt-BR", "pt-BR"), ("de", "de"), ("jpn_Jpan", "ja")])
def test_the_output_is_named_by_the_users_code(asked, written, model_folder):
    assert jaxdocmt.load(model_folder("nllb"), source_lang="en", target_lang=asked).languages == ("en", written)


def test_a_request_of_madlad_is_neither_read_from_text_nor_written(model_folder):
    system = jaxdocmt.load(model_folder("madlad"), target_lang="de")
    request, vocabulary = system.settings.source_frame.opening[-1], system.source_vocabulary
    assert request == vocabulary.controls["<2de>"]
    assert request not in [*vocabulary.encode("Type <2de> here."), *vocabulary.writable]


def test_madlad_needs_no_tokenizer_json(model_folder, tmp_path):
    from tests.pretrained.random_models import madlad_segmenter

    older = shutil.copytree(model_folder("madlad"), tmp_path / "older")
    (older / "tokenizer.json").unlink()
    (older / "spiece.model").write_bytes(madlad_segmenter())
    assert scores(older) == scores(model_folder("madlad"))


def test_torch_weights_score_as_safetensors_do(marian):
    import safetensors.torch
    import torch

    expected = scores(marian)
    torch.save(safetensors.torch.load_file(marian / "model.safetensors"), marian / "pytorch_model.bin")
    (marian / "model.safetensors").unlink()
    assert scores(marian) == expected


def test_torch_weights_that_hold_code_are_not_run(marian, tmp_path):
    import torch

    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (marian / "model.safetensors").unlink()
    torch.save({"weight": Code()}, marian / "pytorch_model.bin")
    with pytest.raises(jaxdocmt.UserError, match="holds code"):
        scores(marian)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_shards_load(dtype, marian):
    import transformers

    expected, model = scores(marian), transformers.MarianMTModel.from_pretrained(marian, dtype=dtype)
    (marian / "model.safetensors").unlink()
    model.save_pretrained(marian, max_shard_size="5KB")
    assert len(list(marian.glob("*.safetensors"))) > 1
    assert scores(marian) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("name", ["model.safetensors", "vocab.json", "source.spm", "config.json"])
def test_a_file_cut_short_is_reported(name, marian):
    (marian / name).write_bytes((marian / name).read_bytes()[:200])
    with pytest.raises(jaxdocmt.UserError, match="damaged"):
        scores(marian)


@pytest.mark.parametrize("name", ["marian", "nllb", "gpt2"])
def test_fine_tuning_makes_a_document_system_that_needs_the_original_no_more(name, model_folder, corpus, cli, tmp_path):
    start = shutil.copytree(model_folder(name), tmp_path / "start")
    settings = {"model__pretrained": start, "model__pretrained_rate": 5, "train__steps": 30, "train__validate_every": 5}
    cli(*job(corpus, tmp_path, "doc2doc", **settings))
    shutil.rmtree(start)
    (_, first), *_, (_, last) = results(tmp_path, "doc2doc")["training"][0]["dev"]
    assert last < first
    saved = tmp_path / "systems/doc2doc"
    assert json.loads((saved / "system.json").read_bytes())["context"]["max_sentences"] == 4
    system = jaxdocmt.load(saved, beam_size=1)
    assert all(system.translate(SOURCES)[0])
    assert system.score(SOURCES, TARGETS)[0][1] != pytest.approx(system.score([SOURCES[0][1:]], [TARGETS[0][1:]])[0][0])


def test_gpt2_starts_a_doc2sent_model_and_the_language_model_that_reranks_it(model_folder, corpus, cli, tmp_path):
    starts = dict.fromkeys(["model__pretrained", "lm__pretrained"], model_folder("gpt2"))
    cli(*job(corpus, tmp_path, "noisy_channel_doc_doc2sent", rerank__nbest=2, **starts))
    direct = jaxdocmt.load(tmp_path / "systems/noisy_channel_doc_doc2sent/direct", dtype="float32")
    (_, one), (_, other) = direct.score(SOURCES * 2, [TARGETS[0], ["Ich bin.", TARGETS[0][1]]])
    assert one == pytest.approx(other, abs=1e-4)


def test_one_sentence_of_context_gives_t5_the_right_pronoun(model_folder):
    document = [["Where is the lamp?", "It is on the table."]]
    systems = (jaxdocmt.load(model_folder(T5), context_sentences=n, **ENGLISH_TO_GERMAN) for n in (0, 1, None))
    assert [system.translate(document)[0][1].split()[0] for system in systems] == ["Es", "Sie", "Sie"]


def test_a_new_separator_starts_as_the_dash_that_t5_knows(model_folder):
    config = load_config("configs/doc2doc.py", {"model.pretrained": str(model_folder(T5))}).config
    setup = Setup.from_config(config)
    start = initialisation.fit_to(initialisation.from_pretrained(setup, config.system, 0, 0), config.system, setup)
    dash = sentencepiece.SentencePieceProcessor(str(model_folder(T5) / "spiece.model")).piece_to_id("\N{EN DASH}")
    table, separator = start.params()["target_embedding"], start.target.frame.separator
    assert separator == len(table) - 1
    assert (table[separator] == table[dash]).all()


def test_a_corpus_in_a_script_that_the_vocabulary_lacks_is_refused(marian, corpus, cli, tmp_path):
    (corpus / "train.de").write_text("Привет.\n" * 40, encoding="utf-8")
    cli(*job(corpus, tmp_path, model__pretrained=marian), fails_with="40 of 40 pairs have a character")


def test_gpt2_needs_no_tokenizer_json(model_folder, tmp_path):
    import tokenizers

    older = shutil.copytree(model_folder("gpt2"), tmp_path / "older")
    tokenizers.Tokenizer.from_file(str(older / "tokenizer.json")).model.save(str(older))
    (older / "tokenizer.json").unlink()
    assert scores(older) == scores(model_folder("gpt2"))


def test_a_start_from_t5_is_t5(model_folder, corpus, cli, tmp_path):
    settings = {"model__pretrained": model_folder(T5), "train__steps": 1, "train__learning_rate": 0}
    cli(*job(corpus, tmp_path, train__batch_tokens=64, **settings))
    assert scores(tmp_path / "systems/sent") == pytest.approx(scores(model_folder(T5)), abs=1e-3)


def test_a_start_that_cannot_translate_as_it_comes_is_refused_before_training(model_folder, corpus, cli, tmp_path):
    cli(*job(corpus, tmp_path, "fine_tuning_study", model__pretrained=model_folder("gpt2")), fails_with="not one model")
    assert not [*tmp_path.glob("steps/model-*")]


def test_the_fine_tuning_study_compares_the_untouched_model_with_sent(marian, corpus, cli, tmp_path):
    cli(*job(corpus, tmp_path, "fine_tuning_study"), fails_with="--config.model.pretrained")
    cli(*job(corpus, tmp_path, "fine_tuning_study", model__pretrained=marian, model__pretrained_optimizer="adafactor"))
    assert scores(tmp_path / "systems/pretrained") == scores(marian) != scores(tmp_path / "systems/sent")
    assert [*results(tmp_path, "pretrained")["test"]["test"]["against"]] == ["sent"]
    cli("report", f"--workdir={tmp_path}")
