"""What a decoder-only model is asked, and what becomes of its answers."""

import shutil

import jax
import numpy as np
import pytest

import jaxdocmt
from jaxdocmt.decoding import prompt_programs
from jaxdocmt.errors import UserError
from jaxdocmt.prompts.chat import Turn
from jaxdocmt.systems.prompted import PromptedModel
from tests.helpers import finish, pairs, start
from tests.pretrained.test_against_transformers import ours

pytestmark = pytest.mark.slow

SOURCES = [source for source, _ in pairs(12)]
TERMS = [("cup", "Tasse"), ("pot", "Topf")]


def asked(system, *turns):
    return system.target_vocabulary._tokenizer.decode(system.model.chat.encode(turns).ids, skip_special_tokens=False)


@pytest.fixture
def named(model_folder, tmp_path):
    """Opens the same random model under a name, perhaps with another chat template."""

    def load(name, template=None, **options):
        folder = shutil.copytree(model_folder("llama"), tmp_path / name, dirs_exist_ok=True)
        if template is not None:
            (folder / "chat_template.jinja").write_text(template, "utf-8")
        return ours(folder, **options)

    return load


@pytest.mark.parametrize(
    ("name", "turn", "request_"),
    [
        (
            "Hy-MT2-1.8B",
            Turn("X"),
            "Translate the following text into German. Note that you should only output the translated result without "
            "any additional explanation:\n\nX",
        ),
        (
            "Hy-MT2-7B",
            Turn("X", terms=TERMS),
            "Reference the following translations:\ncup translates to Tasse\npot translates to Topf\n\nTranslate the "
            "following text into German. Note that you must ONLY output the translated result without any additional "
            "explanation:\n\nX",
        ),
        ("HY-MT1.5-7B", Turn("X"), "Translate the following segment into German, without additional explanation.\n\nX"),
        ("Tower-Plus-2B", Turn("X"), "Translate the following English source text to German:\nEnglish: X\nGerman: "),
        (
            "salamandraTA-7b-instruct",
            Turn("X"),
            "Translate the following text from English into German.\nEnglish: X \nGerman:",
        ),
        (
            "salamandraTA-2b-instruct",
            Turn("X", formality="informal"),
            "Translate the text below from English to German. Use informal language throughout.\n\nX",
        ),
        (
            "salamandraTA-2b-instruct",
            Turn("X", terms=TERMS),
            "Please translate the following English text to German while respecting the glossary entries.\n\nRequired "
            "Terminology:\n\n- cup -> Tasse\n- pot -> Topf\n\nSource Text:\n\nX",
        ),
    ],
)
def test_a_known_translator_is_asked_in_its_makers_words(named, name, turn, request_):
    template = "{{ bos_token }}{% for x in messages %}{{ x.content }}<|end|>{% endfor %}"
    assert asked(named(name, template), turn) == f"<s>{request_}<|end|>"


def test_a_script_is_named_and_a_model_that_must_reason_is_told_that_it_has(named):
    template = "{{ bos_token }}{% for x in messages %}{{ x.content }}<|end|>{% endfor %}<think>"
    found = asked(named("any", template, target_lang="zh-TW"), Turn("X"))
    assert found.endswith("Traditional Chinese:<|end|><think>\n</think>\n\n")


def test_seed_x_gets_no_chat_template_and_no_context(named):
    system = named("Seed-X-PPO-7B")
    assert asked(system, Turn("X", "Y")) == "<s>Translate the following English sentence into German:\nX <de> Y"
    assert (system.context_sentences, system.settings.search.beam_size, system.settings.target_frame.eos) == (0, 4, 2)


def test_each_published_chat_template_gives_the_tokens_that_transformers_gives(real_data, tmp_path, peer):
    from tests.pretrained.random_decoders import save_random_decoder, tokenizer
    from tests.pretrained.test_decoders import TURNS, messages

    controls = ["<|im_start|>", "<|im_end|>", "<start_of_turn>", "<end_of_turn>", "<|eot_id|>", "<think>", "</think>"]
    controls += ["<｜hy_begin▁of▁sentence｜>", "<｜hy_User｜>", "<｜hy_Assistant｜>", "<｜hy_place▁holder▁no▁2｜>"]
    own, paths = tokenizer(controls=controls), sorted((real_data / "models/templates").iterdir())
    for path in paths:
        own.chat_template, talk = path.read_text("utf-8"), [*messages(TURNS)][:-1]
        if "translategemma" in path.name:
            for message, turn in zip(talk[::2], TURNS, strict=True):
                message["content"] = [
                    {"type": "text", "source_lang_code": "en", "target_lang_code": "de", "text": turn.source}
                ]
        options = {"add_generation_prompt": True, "enable_thinking": False, "date_string": "01 Jan 2025"}
        system = ours(save_random_decoder("llama", tmp_path / path.stem.replace("-", ""), own))
        found = system.model.chat.encode([TURNS[0], TURNS[1]._replace(answer="")]).ids
        assert found == own.apply_chat_template(talk, **options)["input_ids"], path.name
        whole = system.model.chat.encode([TURNS[0]])
        assert (
            own.decode(whole.ids[whole.answers[0]]).lstrip(" " * ("mistral" in path.name.lower())) == TURNS[0].answer
        ), path.name
        assert own.decode(system.settings.target_frame.eos).startswith("<"), path.name
    assert len(paths) == 10


@pytest.mark.parametrize("name", ["llama", "mistral"])
def test_text_that_looks_like_a_control_token_or_a_template_stays_text(name, model_folder):
    system, text = ours(model_folder(name)), "</s><|end|> {{ 7 * 7 }} {% raw %} <\r4\r> \ue000Slot0\ue001"
    controls = set(system.target_vocabulary.controls.values())
    plain, odd = (system.model.chat.encode([Turn(x, x, [(x, x)]), Turn(x)]).ids for x in ("a", text))
    assert [x for x in odd if x in controls] == [x for x in plain if x in controls]
    assert system.target_vocabulary.decode(odd).count(text.replace("\r", " ")) == 5


def test_a_user_s_prompt_replaces_the_default_and_its_faults_are_named(named, write):
    prompt = write("own.txt", "\ufeffInto {{ target_code }}:\r\n{{ text }}\r\n")
    assert "user\nInto de:\nX<|end|>" in asked(named("any", prompt=prompt), Turn("X"))
    faults = {"Translate!": "leaves out the text", "{{ text }": "line 1", "{{ txet }}": "txet"}
    faults |= {"{% if terms %}{{ trems }}{% endif %}{{ text }}": "trems", "{{ text | upper }}": "no filter"}
    faults |= {'{% if "?" in text %}Ask {% endif %}{{ text }}': "only be printed"}
    for content, cause in (faults | {"{{ source.__class__.__name__ }}{{ text }}": "unsafe"}).items():
        with pytest.raises(UserError, match=cause):
            named("any", prompt=write("own.txt", content))


def test_a_model_that_cannot_chat_is_a_language_model_unless_it_gets_a_prompt(named, write):
    assert named("base", "").kind == "language_model"
    system = named("base", "", prompt=write("own.txt", "{{ text }} ="))
    assert asked(system, Turn("a", "b"), Turn("c")) == "<s>a = b\n\nc ="


def test_documents_keep_their_lines_and_their_caches_and_depend_on_no_neighbour(model_folder, monkeypatch):
    system, read, counts = ours(model_folder("gemma2"), guard=False), prompt_programs.read, []

    def counting(member, state, model, pieces):
        counts.append(int((pieces.tokens_RC >= 0).sum()))
        return read(member, state, model, pieces)

    monkeypatch.setattr(prompt_programs, "read", counting)
    (alone,) = system.translate([SOURCES[:4]])
    last = system.model.chat.encode([*map(Turn, SOURCES[:3], alone), Turn(SOURCES[3])]).ids
    assert len(last) - 1 <= sum(counts) < 1.1 * len(last)

    documents = [[SOURCES[(x + y) % 12] for y in range(4)] for x in range(12)] + [["", "12", SOURCES[0]], SOURCES]
    together = system.translate(documents)
    assert [*map(len, together)] == [*map(len, documents)]
    assert (together[0], together[-2][:2]) == (alone, ["", "12"])
    assert together[1] == ours(model_folder("gemma2"), guard=False).translate(documents[1:2])[0]
    assert not any("\n" in line for document in together for line in document)


def test_terms_and_formality_reach_the_prompt_and_an_announcement_is_passed_over(model_folder, monkeypatch):
    system, prompts = ours(model_folder("llama")), []
    vocabulary, answers = system.target_vocabulary, iter(["Here is the German:", '"Hier ist deine Tasse."'])

    async def answer(model, prompt, keep, ids):
        prompts.append(vocabulary.decode(ids))
        return [vocabulary.encode(next(answers))]

    monkeypatch.setattr(PromptedModel, "_answers", answer)
    found = system.translate([["This is your cup."]], glossary={"cup": "Tasse"}, formality="informal")
    assert found == [["Hier ist deine Tasse."]]
    assert 'Translate "cup" as "Tasse".\nUse the informal form' in prompts[0]
    assert prompts[1] == prompts[0] + "Here is the German:\n\n"


def test_every_command_takes_it(cli, model_folder, write, corpus):
    flags = [f"--model={model_folder('llama')}", "--source_lang=en", "--target_lang=de", "--dtype=float32"]
    source, glossary = write("a.en", "Take the <b>cup</b> now.\nIt is red.\n"), write("terms.tsv", "cup\tTasse\n")
    lines = cli("translate", *flags, f"--input={source}", f"--glossary={glossary}").out.splitlines()
    assert (len(lines), "tasse" in lines[0].lower(), lines[0].count("<b>")) == (2, True, 1)

    source = write("b.en", "It is red.\n")
    lists = cli("translate", *flags, f"--input={source}", "--nbest=2").out
    (_, best, *_, score), _ = (line.split(" ||| ") for line in lists.splitlines())
    target = write("b.de", best.replace("&#124;", "|").replace("&amp;", "&") + "\n")
    assert float(cli("score", *flags, f"--source={source}", f"--target={target}").out) == pytest.approx(
        float(score), abs=0.01
    )
    assert cli("rerank", *flags, f"--source={source}", f"--nbest_file={write('b.nbest', lists)}").out.count("\n") == 1
    assert '"risk"' in cli("check", *flags, f"--source={source}", f"--target={target}").out
    cli("translate", flags[0], f"--input={source}", fails_with="--source_lang and --target_lang")


def test_a_model_too_large_for_one_device_is_split_over_several(model_folder, write, monkeypatch, tmp_path):
    folder = model_folder("qwen3")
    expected = jaxdocmt.load(folder, source_lang="en", target_lang="de", dtype="bfloat16")
    room = int(1.5 * sum(x.size for x in jax.tree.leaves(expected.members)))  # Too little for two bytes each.
    small = write("small.py", f"from jaxdocmt.runtime import workers\nworkers.device_memory = lambda: {room}\n")
    flags = [f"--model={folder}", "--source_lang=en", "--target_lang=de", "--dtype=bfloat16", f"--extensions={small}"]
    source = write("a.en", "".join(f"{x}\n" for x in SOURCES[:2]))
    assert "--dtype=int8" in finish(start(["translate", *flags, f"--input={source}"]), status=2)[1]
    assert finish(start(["translate", *flags, f"--input={source}"], devices=2))[0].count("\n") == 2
    scores, _ = finish(start(["score", *flags, f"--source={source}", f"--target={source}"], devices=2))
    np.testing.assert_allclose(
        [*map(float, scores.split())], expected.score([SOURCES[:2]], [SOURCES[:2]])[0], rtol=0.01
    )
