"""Training with adapters, and decoder-only models in the papers' systems."""

import shutil

import jax
import numpy as np
import pytest

import jaxdocmt
from jaxdocmt.data.examples import Examples
from jaxdocmt.files.atomic import read_json
from jaxdocmt.models import adapters
from jaxdocmt.training.objective import cross_entropy
from tests.helpers import job, pairs, results, weights
from tests.pretrained.test_against_transformers import ours

pytestmark = pytest.mark.slow

SOURCES, TARGETS = ([*side] for side in zip(*pairs(2), strict=True))
SHORT = {"data__own_sets": False, "train__schedule": "constant", "train__warmup_steps": 1, "model__lora_rank": 2}


def test_only_adapters_learn_a_longer_run_is_exact_and_the_system_is_whole(cli, corpus, model_folder, tmp_path):
    base = shutil.copytree(model_folder("qwen3"), tmp_path / "base")
    settings = SHORT | {"model__pretrained": base, "context__max_sentences": 2, "rows": "", "train__average_last": 0}
    for workdir, steps in (("a", 3), ("a", 6), ("b", 6)):
        log = cli(*job(corpus, tmp_path / workdir, **settings, train__steps=steps)).err
        assert ("Going on from" in log) == ((workdir, steps) == ("a", 6))
    assert weights(tmp_path / "a") == weights(tmp_path / "b")

    untuned = ours(base)
    (start,), before = jax.tree.map(np.array, untuned.members), untuned.score([SOURCES[:1]], [TARGETS[:1]])
    shutil.rmtree(base)
    tuned = jaxdocmt.load(shutil.copytree(tmp_path / "b/systems/sent", tmp_path / "elsewhere"), dtype="float32")
    jax.tree.map(np.testing.assert_array_equal, adapters.without(tuned.members[0]), start)
    after = tuned.score([SOURCES[:1]], [TARGETS[:1]])
    assert after[0][0] > before[0][0]
    (checkpoint,) = (tmp_path / "b").glob("steps/model-*/checkpoints/6")
    assert jaxdocmt.load(checkpoint, dtype="float32").score([SOURCES[:1]], [TARGETS[:1]]) == after


def test_the_dev_loss_is_that_of_the_answers_as_search_would_see_them(cli, corpus, model_folder, tmp_path):
    settings = SHORT | {
        "model__pretrained": model_folder("gemma2"),
        "data__dev": corpus / "dev",
        "train__average_last": 0,
    }
    cli(*job(corpus, tmp_path, **settings, search__length_penalty=1.0))
    system = jaxdocmt.load(tmp_path / "systems/sent", dtype="float32")
    sources, targets = ([[x] for x in (corpus / f"dev.{y}").read_text("utf-8").splitlines() if x] for y in ("en", "de"))
    tokens = sum(system.length(target) for (target,) in targets)
    (record,) = map(read_json, tmp_path.glob("steps/model-*/step.json"))
    assert record["result"]["chosen_loss"] == pytest.approx(-np.sum(system.score(sources, targets)) / tokens, abs=1e-3)


def test_a_capped_loss_has_the_gradient_of_its_formula():
    rng = np.random.default_rng(0)
    states, table, targets = rng.normal(size=(2, 4, 8)), rng.normal(size=(9, 8)), rng.integers(9, size=(2, 4))

    def formula(states, table):
        log_probs = jax.nn.log_softmax(2 * jax.numpy.tanh(states @ table.T / 2))
        return -((0.9 * jax.nn.one_hot(targets, 9) + 0.1 / 9) * log_probs).sum()

    def fused(states, table):
        return cross_entropy(states, table, targets, np.ones((2, 4), "f"), 0.1, "float32", 2.0)

    found, expected = (jax.jit(jax.value_and_grad(x, (0, 1)))(states, table) for x in (fused, formula))
    jax.tree.map(lambda x, y: np.testing.assert_allclose(x, y, atol=1e-4), found, expected)


def test_an_encoder_decoder_with_a_new_separator_also_trains_its_table(cli, corpus, model_folder, tmp_path):
    cli(*job(corpus, tmp_path, "doc2doc", **SHORT, model__pretrained=model_folder("marian")))
    sent, doc2doc = (jaxdocmt.load(tmp_path / "systems" / x).settings.model for x in ("sent", "doc2doc"))
    assert (sent.trained_whole, doc2doc.trained_whole) == ((), ("output_bias", "target_embedding"))


def test_a_decoder_drafts_and_repairs_in_conversations(cli, corpus, model_folder, tmp_path):
    starts = {"model__pretrained": model_folder("mistral"), "model__pretrained_reverse": model_folder("mistral")}
    cli(*job(corpus, tmp_path, "doc_repair", **SHORT, **starts, data__mono=corpus, augment__round_trip_lines=4))
    system = jaxdocmt.load(tmp_path / "systems/doc_repair")
    assert len(system.translate([SOURCES])[0]) == 2

    stored = (Examples.open(folder).sides for folder in tmp_path.glob("steps/examples-*"))
    decode = system.repairer.target_vocabulary.decode
    marks, talks = next(x for x in stored if "Draft: " in decode(x[1].tokens.tolist()))
    first = (corpus / "train.de").read_text("utf-8").splitlines()[0]
    assert decode(talks.tokens[marks.tokens == 1].tolist()).startswith(first)


@pytest.mark.parametrize("config", ["noisy_channel_sent", "noisy_channel_pretrained"])
def test_a_decoder_is_the_language_model_of_a_noisy_channel(cli, corpus, model_folder, tmp_path, config):
    starts = dict.fromkeys(("model__pretrained", "model__pretrained_reverse"), model_folder("m2m100"))
    settings = SHORT | starts | {"lm__pretrained": model_folder("qwen2"), "rerank__nbest": 2, "rerank__beam_size": 2}
    cli(*job(corpus, tmp_path, config, **settings, data__test=corpus / "test"))
    assert results(tmp_path, config)["test"]
    assert jaxdocmt.load(tmp_path / "systems" / config).lm.settings.model.lora_rank == 2


def test_what_a_decoder_cannot_be_is_refused_before_training(cli, corpus, model_folder, tmp_path):
    cli(*job(corpus, tmp_path, "doc2sent", model__pretrained=model_folder("llama")), fails_with="cannot be Doc2Sent")
    assert not [*tmp_path.glob("steps/model-*")]
