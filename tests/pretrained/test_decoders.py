"""Decoder-only models against transformers."""

import itertools
import json
import shutil

import numpy as np
import pytest

from jaxdocmt.data.corpus import find_split
from jaxdocmt.decoding.document_beam import Choice
from jaxdocmt.engine.coroutines import gather, run
from jaxdocmt.errors import UserError
from jaxdocmt.models.pretrained.checkpoint import Checkpoint
from jaxdocmt.models.pretrained.families import family_of
from jaxdocmt.models.pretrained.family import Direction
from jaxdocmt.prompts.chat import Turn
from jaxdocmt.systems.loading import open_model
from jaxdocmt.systems.window_model import Prompt
from tests.helpers import pairs
from tests.pretrained.test_against_transformers import logits, ours

pytestmark = pytest.mark.slow

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FAMILIES = ["llama", "mistral", "qwen2", "qwen3", "hunyuan_v1_dense", "gemma2", "gemma3_text", "gemma3"]
TURNS = [Turn(*pair) for pair in pairs(2)]


def messages(turns):
    """The default prompt, written out."""
    opening = "Translate from English to German. Reply with the translation only.\n\n"
    for at, turn in enumerate(turns):
        yield {"role": "user", "content": f"{opening * (not at)}English: {turn.source}\nGerman:"}
        yield {"role": "assistant", "content": turn.answer}


def prompt_ids(tokenizer, turns):
    return tokenizer.apply_chat_template([*messages(turns)][:-1], add_generation_prompt=True)["input_ids"]


def peer_model(peer, folder):
    return peer.AutoModelForCausalLM.from_pretrained(folder, dtype="float32", attn_implementation="eager")


def peer_logits(model, ids):
    import torch

    return model(torch.tensor([ids])).logits[0]


@pytest.mark.parametrize("name", [*FAMILIES, SMOL])
def test_tokens_logits_and_scores_are_the_same(name, model_folder, peer):
    folder = model_folder(name)
    tokenizer, system = peer.AutoTokenizer.from_pretrained(folder), ours(folder)
    asked, whole = prompt_ids(tokenizer, TURNS), tokenizer.apply_chat_template([*messages(TURNS)])["input_ids"]
    ids, (_, answer), _ = system.model.chat.encode(TURNS)
    closed = [*ids, system.settings.target_frame.eos]
    assert (ids[: answer.start], closed) == (asked, whole[: len(closed)])
    assert len(asked) > 2 * system.settings.model.window

    expected = peer_logits(peer_model(peer, folder), ids)
    if name != SMOL:  # Its thirty layers are slow to compile twice.
        np.testing.assert_allclose(logits(system, [0], closed[1:]), expected, atol=5e-4)
    scored = expected.log_softmax(-1)[range(len(ids)), closed[1:]][answer.start - 1 :]
    (found,) = system.score([[x.source for x in TURNS]], [[x.answer for x in TURNS]])
    assert found[1] == pytest.approx(scored.sum().item(), abs=2e-3)


@pytest.mark.parametrize("name", ["llama", "mistral", "hunyuan_v1_dense", "gemma2", "gemma3"])
def test_greedy_search_through_the_cache_is_the_same(name, model_folder, peer):
    folder = model_folder(name)
    system, asked = ours(folder), prompt_ids(peer.AutoTokenizer.from_pretrained(folder), TURNS)
    sources, known = [system.source_vocabulary.encode(x.source) for x in TURNS], TURNS[0].answer
    prompt = Prompt(sources, [system.target_vocabulary.encode(known)])
    (found,) = run(system.model._answers(prompt, 1, asked))
    expected, words = (
        peer_logits(peer_model(peer, folder), asked + found)[len(asked) :],
        system.target_vocabulary.writable,
    )
    assert len(found) > 3
    assert found[1:-1] == [words[index] for index in expected[:-2, words].argmax(-1)]


def test_greedy_answers_of_the_real_model_are_identical(model_folder, peer, real_data, optimised):
    split = find_split(real_data / "chat-bcontrast-en-de/dev", "en", "de")
    lines, folder = [row.texts[0] for row in itertools.islice(split.pairs(), 50)], model_folder(SMOL)
    tokenizer, system = (
        peer.AutoTokenizer.from_pretrained(folder, padding_side="left"),
        ours(folder, context_sentences=0),
    )
    asked = [prompt_ids(tokenizer, [Turn(line)]) for line in lines]
    inputs = tokenizer.pad({"input_ids": asked}, return_tensors="pt")
    expected = peer_model(peer, folder).generate(**inputs, do_sample=False, max_new_tokens=24)[:, -24:].tolist()

    async def answers():

        prompts = (Prompt([system.source_vocabulary.encode(line)]) for line in lines)
        return await gather(system.model._answers(x, 1, ids) for x, ids in zip(prompts, asked, strict=True))

    def first_line(ids):
        ids = itertools.takewhile(lambda x: x != tokenizer.eos_token_id and "\n" not in tokenizer.decode(x), ids)
        return [*ids]

    limits = [min(24, system.model.limit(system.source_vocabulary.encode(line))) for line in lines]
    both = zip(run(answers()), expected, limits, strict=True)
    different = [(x, y) for (x,), y, most in both if x[:most] != first_line(y)[:most]]
    assert len(different) <= 1, [[*map(tokenizer.decode, pair)] for pair in different]


@pytest.mark.parametrize("name", ["qwen2", "gemma3_text"])
def test_as_a_language_model_it_reads_lines(name, model_folder, peer):
    folder, lines = model_folder(name), [target for _, target in pairs(4)]
    ids = peer.AutoTokenizer.from_pretrained(folder)("".join(f"{line}\n" for line in lines)).input_ids
    expected = peer_logits(peer_model(peer, folder), ids).log_softmax(-1)[range(len(ids) - 1), ids[1:]].sum()
    system = open_model(str(folder), Direction(None, "de", as_language_model=True))
    assert sum(system.score([lines], [lines])[0]) == pytest.approx(expected.item(), abs=2e-3)

    end, encode = system.settings.target_frame.eos, system.target_vocabulary.encode
    (path,) = run(system.model.choose([Choice([(*encode(x), end)], np.zeros(1), 1.0) for x in lines], 1, 1))
    assert path.total == pytest.approx(expected.item(), abs=2e-3)


def test_an_older_config_of_gemma_3_means_what_transformers_takes_it_for(model_folder, tmp_path, peer):
    shape = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 12, "sliding_window": 16}
    older = shape | {"rope_scaling": {"rope_type": "linear", "factor": 8.0}}
    peer.Gemma3Config(text_config=json.loads(json.dumps(older))).save_pretrained(tmp_path / "newer")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gemma3", "text_config": older}))
    found, expected = (family_of(x, "").settings(x) for x in map(Checkpoint, (tmp_path, tmp_path / "newer")))
    assert found == expected
    assert (found.rotation.slowdown, found.window_rotation.slowdown) == (8, 1)


def test_each_published_config_is_read_as_transformers_reads_it_or_refused_by_name(real_data, tmp_path, peer):
    outcomes = set()
    for path in (real_data / "models/configs").glob("*.config.json"):
        shutil.copy(path, tmp_path / "config.json")
        checkpoint = Checkpoint(tmp_path)
        if (kind := checkpoint.config["model_type"]) in ("gemma4", "qwen3_5"):
            with pytest.raises(UserError, match=f"type {kind},"):
                family_of(checkpoint, "It")
            continue
        found = family_of(checkpoint, "It").settings(checkpoint)
        outcomes.add(kind)
        peer.AutoConfig.from_pretrained(tmp_path).to_json_file(tmp_path / "config.json", use_diff=False)
        assert found == family_of(checkpoint, "It").settings(Checkpoint(tmp_path))
    assert outcomes == {"gemma2", "llama", "qwen2", "qwen3"}


@pytest.mark.parametrize("name", ["qwen3", "marian"])
def test_an_adapter_as_peft_saves_it_scores_as_peft_does(name, model_folder, tmp_path, peer):
    peft = pytest.importorskip("peft", reason="the extra `bench` is not installed")
    folder, (source, target) = model_folder(name), pairs(1)[0]
    base = peer_model(peer, folder) if name == "qwen3" else peer.AutoModelForSeq2SeqLM.from_pretrained(folder)
    config = peft.LoraConfig(r=4, lora_alpha=6, target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    config.rank_pattern, config.alpha_pattern = {"v_proj": 2}, {"v_proj": 5}
    adapted = peft.get_peft_model(base, config)
    adapted.save_pretrained(tmp_path / "adapter")
    peer.AutoTokenizer.from_pretrained(folder).save_pretrained(tmp_path / "merged")
    adapted.merge_and_unload().save_pretrained(tmp_path / "merged")
    found, merged, plain = (
        ours(x).score([[source]], [[target]])[0][0] for x in (tmp_path / "adapter", tmp_path / "merged", folder)
    )
    assert found == pytest.approx(merged, abs=1e-3)
    assert abs(found - plain) > 0.01


def test_weights_stay_in_their_files_and_in_their_type(model_folder):
    folder = model_folder("qwen3")
    (params,) = ours(folder).members
    kernel = params["decoder"]["layers_1"]["feed_forward"]["inner"]["kernel"]
    assert len([*folder.glob("model-*.safetensors")]) > 1
    assert (kernel.dtype.name, kernel.flags.owndata, kernel.flags.writeable) == ("bfloat16", False, False)
