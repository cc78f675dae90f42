"""An exported model is run by the code in its own README."""

import dataclasses
import re

import jax
import numpy as np
import pytest

import jaxdocmt
from jaxdocmt.systems.saving import save_system
from tests.helpers import job, pairs, untrained_reranker, untrained_system

torch = pytest.importorskip("torch", reason="the extra `bench` is not installed")
transformers = pytest.importorskip("transformers", reason="the extra `bench` is not installed")
ctranslate2 = pytest.importorskip("ctranslate2", reason="the extra `bench` is not installed")

LANGUAGES = {"source_lang": "en", "target_lang": "de"}


@pytest.fixture
def exported(tmp_path, monkeypatch):
    """Exports a model, and returns the names that its README's code defines."""
    monkeypatch.chdir(tmp_path)

    def export(model, to):
        readme = (jaxdocmt.export(model, to, tmp_path / to, **LANGUAGES) / "README.md").read_text()
        exec(re.findall(r"```python\n(.*?)```", readme, re.DOTALL)[0], names := {})
        return names

    return export


def assert_same_scores(model, exported, prompt=""):
    """Each toolkit must read the same tokens, and give each target token our log-probability."""
    system = jaxdocmt.load(model, dtype="float32", **LANGUAGES)
    (source, target), frame = pairs(1, seed=5)[0], system.settings.target_frame
    source_ids = system.settings.source_frame.join([system.source_vocabulary.encode(source)])
    target_ids = frame.join([system.target_vocabulary.encode(target)])
    ((expected,),), skipped = system.score([[source]], [[target]]), len(frame.opening)

    names = exported(model, "transformers")
    assert names["tokenizer"].encode(prompt + source) == source_ids
    assert names["tokenizer"].decode(target_ids, skip_special_tokens=True) == target
    inputs = torch.tensor([source_ids]), torch.tensor([[system.settings.model.start_id, *target_ids[:-1]]])
    log_probs_TV = names["model"](input_ids=inputs[0], decoder_input_ids=inputs[1]).logits[0].log_softmax(-1).detach()
    assert float(log_probs_TV[range(len(target_ids)), target_ids][skipped:].sum()) == pytest.approx(expected, abs=0.01)
    assert isinstance(names["translate"](source), str)

    names = exported(model, "ctranslate2")
    tokens = [[names["tokenizer"].convert_ids_to_tokens(ids)] for ids in (source_ids, target_ids[:-1])]
    (scored,) = names["translator"].score_batch(*tokens)
    assert sum(scored.log_probs[skipped:]) == pytest.approx(expected, abs=0.01)
    assert isinstance(names["translate"](source), str)


@pytest.mark.parametrize(
    ("family", "prompt"),
    [("marian", ""), ("marian_with_several_targets", ">>deu<< "), ("m2m100", ""), ("nllb", ""), ("madlad", " <2de> ")],
)
def test_each_pretrained_family_scores_alike_after_export(model_folder, exported, family, prompt):
    assert_same_scores(model_folder(family), exported, prompt)


@pytest.mark.parametrize("shape", [{}, {"pre_norm": False}, {"pre_norm": False, "shared_embeddings": False}])
def test_a_model_of_our_own_scores_alike_after_export(exported, tmp_path, shape):
    system, rng = untrained_system(1, **shape), np.random.default_rng(0)
    shaken = jax.tree.map(lambda x: x + rng.normal(0, 0.1, x.shape).astype("f"), system.members)  # Biases begin at 0.
    (folder := tmp_path / "system").mkdir()
    save_system(dataclasses.replace(system, members=shaken), folder)
    assert_same_scores(folder, exported)


@pytest.mark.parametrize(
    ("system", "message"),
    [
        (
            lambda: untrained_system(1, local=True, priors=True),
            "--config.model.local=false --config.model.priors=false",
        ),
        (lambda: untrained_system(3), "--config.model.sentence_aware=false"),
        (lambda: untrained_system(1, seeds=(0, 1)), "--config.model.ensemble=1"),
        (lambda: untrained_system(1, shared_embeddings=False), "--config.vocabulary.joint=true"),
        (untrained_reranker, "direct, channel, lm"),
    ],
)
def test_a_model_that_the_target_lacks_is_refused_with_the_setting_to_change(cli, tmp_path, system, message):
    save_system(system(), tmp_path)
    cli("export", f"--model={tmp_path}", "--to=transformers", f"--output={tmp_path}/out", fails_with=message)
    cli("export", f"--model={tmp_path}", "--to=transformers", f"--output={tmp_path}", fails_with="Give a new folder")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_t5_small_scores_alike_after_export(model_folder, exported, optimised):
    assert_same_scores(model_folder("google-t5/t5-small"), exported, "translate English to German: ")


@pytest.mark.slow
@pytest.mark.parametrize(("family", "prompt"), [("madlad", " <2de> "), ("marian", ""), ("", "")])
def test_a_model_that_was_trained_on_documents_gets_its_separator(cli, corpus, model_folder, tmp_path, family, prompt):
    start = {"model__pretrained": model_folder(family)} if family else {"model__sentence_aware": False}
    cli(*job(corpus, tmp_path, "doc2doc", train__steps=1, **start))
    system, document = jaxdocmt.load(tmp_path / "systems/doc2doc"), ["Where is the lamp?", "It is old."]
    folder = jaxdocmt.export(tmp_path / "systems/doc2doc", "transformers", tmp_path / "exported")
    expected = system.settings.source_frame.join([*map(system.source_vocabulary.encode, document)])
    assert transformers.AutoTokenizer.from_pretrained(folder).encode(prompt + " <sep> ".join(document)) == expected
