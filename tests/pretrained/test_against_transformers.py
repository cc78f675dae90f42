import itertools

import jax
import numpy as np
import pytest

from jaxdocmt.data.batches import Batch
from jaxdocmt.data.corpus import find_split
from jaxdocmt.engine.coroutines import run
from jaxdocmt.engine.requests import AttentionRequest
from jaxdocmt.models.attention import capped
from jaxdocmt.models.transformer import Transformer, output_logits
from jaxdocmt.systems.loading import load_system
from jaxdocmt.systems.window_model import Prompt
from tests.helpers import answers, pairs

pytestmark = pytest.mark.slow

T5, FLAN, GPT2 = "google-t5/t5-small", "google/flan-t5-small", "openai-community/gpt2"
# For each model: what transformers wants before a source, and how its tokeniser is told the languages.
TRANSLATORS = {
    T5: ("translate English to German: ", {}),
    FLAN: ("translate English to German: ", {}),
    "marian": ("", {}),
    "marian_with_several_targets": (">>deu<< ", {}),
    "madlad": ("<2de> ", {}),
    "m2m100": ("", {"src_lang": "en", "tgt_lang": "de"}),
    "nllb": ("", {"src_lang": "eng_Latn", "tgt_lang": "deu_Latn"}),
}
# Longer than the 128 places beyond which T5's distances are alike.
SOURCE, TARGET = (" ".join(side) for side in zip(*pairs(36), strict=True))


def ours(folder, **options):
    return load_system(str(folder), **{"source_lang": "en", "target_lang": "de", "dtype": "float32"} | options)


def logits(system, source, target):
    source, target, (params,) = np.array([source]), np.array([target]), system.members
    batch = Batch(source, np.ones_like(source), target, np.ones_like(target))
    states = jax.jit(Transformer(system.settings.model).apply)({"params": params}, batch)
    return capped(output_logits(states, params, "float32")[0], system.settings.model.output_cap)


@pytest.mark.parametrize("name", TRANSLATORS)
def test_a_translator_has_the_same_tokens_logits_and_score(name, model_folder, peer):
    folder, (request, languages) = model_folder(name), TRANSLATORS[name]
    tokenizer = peer.AutoTokenizer.from_pretrained(folder, **languages)
    inputs = tokenizer(request + SOURCE, text_target=TARGET, return_tensors="pt")
    expected = peer.AutoModelForSeq2SeqLM.from_pretrained(folder)(**inputs).logits[0]

    system = ours(folder)
    source = system.settings.source_frame.join([system.source_vocabulary.encode(SOURCE)])
    target = system.settings.target_frame.join([system.target_vocabulary.encode(TARGET)])
    assert (source, target) == (inputs.input_ids[0].tolist(), inputs.labels[0].tolist())
    assert len(target) > 128
    np.testing.assert_allclose(logits(system, source, target), expected, atol=5e-4)
    scored = expected.log_softmax(-1)[range(len(target)), target][bool(languages) :]  # Not the language's token.
    assert system.score([[SOURCE]], [[TARGET]]) == [[pytest.approx(scored.sum().item(), abs=5e-3)]]


@pytest.mark.parametrize("name", [T5, "nllb"])
def test_cross_attention_is_the_same(name, model_folder, peer):
    folder, (request, languages), (source, target) = model_folder(name), TRANSLATORS[name], pairs(1)[0]
    inputs = peer.AutoTokenizer.from_pretrained(folder, **languages)(
        request + source, text_target=target, return_tensors="pt"
    )
    model = peer.AutoModelForSeq2SeqLM.from_pretrained(folder, attn_implementation="eager")
    expected_LHTS = np.concatenate(model(**inputs, output_attentions=True).cross_attentions)
    shares_MLH = np.random.default_rng(0).random((2, *expected_LHTS.shape[:2]))

    pair, other = (tuple(inputs.input_ids[0].tolist()), tuple(inputs.labels[0].tolist())), ((5, 6), (7, 8, 9))
    request = AttentionRequest([other, pair], tuple(tuple(map(tuple, x)) for x in shares_MLH))
    ((_, found_MTS),) = answers(ours(folder).engine, [request])
    np.testing.assert_allclose(found_MTS, np.einsum("lhts,mlh->mts", expected_LHTS, shares_MLH), atol=2e-3)


@pytest.mark.parametrize("name", [GPT2, "gpt2"])
def test_a_language_model_has_the_same_logits_and_scores_lines_in_their_document(name, model_folder, peer):
    folder, lines = model_folder(name), ["Dvořák kam.", "He wrote a symphony."]
    tokenizer = peer.AutoTokenizer.from_pretrained(folder)
    ids = tokenizer(tokenizer.bos_token + "".join(f"{line}\n" for line in lines), return_tensors="pt").input_ids
    expected, target = peer.AutoModelForCausalLM.from_pretrained(folder)(ids).logits[0, :-1], ids[0, 1:].tolist()

    system = ours(folder)
    np.testing.assert_allclose(logits(system, [0], target), expected, atol=1e-3)
    first = len(tokenizer(f"{lines[0]}\n").input_ids)
    scored = expected.log_softmax(-1)[range(len(target)), target].tolist()
    assert system.score([lines], [lines])[0] == pytest.approx([sum(scored[:first]), sum(scored[first:])], abs=2e-3)


@pytest.mark.parametrize("name", ["marian", "m2m100", "nllb"])
def test_greedy_search_through_the_cache_is_the_same(name, model_folder, peer):
    folder, (_, languages) = model_folder(name), TRANSLATORS[name]
    system, tokenizer = ours(folder, beam_size=1), peer.AutoTokenizer.from_pretrained(folder, **languages)
    model, source = peer.AutoModelForSeq2SeqLM.from_pretrained(folder), pairs(1)[0][0]
    ((found,),) = run(system.model.search(Prompt([system.source_vocabulary.encode(source)])))
    opening = list(system.settings.target_frame.opening)
    labels = tokenizer.pad({"input_ids": [opening + found]}, return_tensors="pt").input_ids
    expected = model(**tokenizer(source, return_tensors="pt"), labels=labels).logits[0, len(opening) :]
    words = system.target_vocabulary.writable
    assert len(found) > 3
    assert found[:-1] == [words[index] for index in expected[:-1, words].argmax(-1)]


def test_greedy_translations_of_news_are_identical(model_folder, peer, real_data, optimised):
    split = find_split(real_data / "wmt-news-en-de/newstest2018", "en", "de")
    lines = sorted((row.texts[0] for row in itertools.islice(split.pairs(), 200)), key=len)
    folder, expected = model_folder(T5), []
    tokenizer, model = peer.AutoTokenizer.from_pretrained(folder), peer.AutoModelForSeq2SeqLM.from_pretrained(folder)
    for start in range(0, len(lines), 25):
        inputs = tokenizer(
            [TRANSLATORS[T5][0] + x for x in lines[start : start + 25]], padding=True, return_tensors="pt"
        )
        outputs = model.generate(**inputs, num_beams=1, max_new_tokens=256)
        expected += tokenizer.batch_decode(outputs, skip_special_tokens=True)
    (found,) = ours(folder, beam_size=1, split_sentences=False, guard=False).translate([lines])
    found = [text.replace("Ä", "").replace("Ö", "") for text in found]  # The peer leaves the unknown token out.
    different = [pair for pair in zip(found, expected, strict=True) if pair[0] != pair[1]]
    assert len(different) <= 2, different
