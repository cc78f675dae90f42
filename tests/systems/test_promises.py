"""What holds for any weights at all, so it is tested on random ones."""

import dataclasses

import jax
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import jaxdocmt
from jaxdocmt.data.templates import Template
from jaxdocmt.engine.coroutines import run
from jaxdocmt.errors import UserError
from jaxdocmt.files.lines import clean
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.system import as_rows
from jaxdocmt.systems.window_model import WindowModel
from jaxdocmt.text.documents import BLOCK_LINES, Row, in_blocks
from jaxdocmt.vocabulary.subwords import EOS, SEPARATOR
from tests.helpers import pairs, replace_scores, replace_search, untrained_system

CONTROLS = ["<sep>", "</s>", "<2de>", "|||", " _eos ", "<pad>", "<0x0A>", "▁"]
ODDITIES = [" ", "\t", "\u2028", "\x85", "\x0c", "\x00", "\r", "12", "?!", "🙂", "ř", "語", "I am here. "]
LINES = st.lists(st.sampled_from(CONTROLS + ODDITIES) | st.text(max_size=3), max_size=3).map("".join)
DOCUMENTS = st.lists(st.lists(LINES, max_size=5), max_size=3)
ENGLISH, GERMAN = map(list, zip(*pairs(7), strict=True))


def assert_one_line_for_each(documents, translations):
    for document, translation in zip(documents, translations, strict=True):
        for line, output in zip(document, translation, strict=True):
            if any(map(str.isalpha, line)):
                assert output.strip()
                assert output.count("\n") <= line.strip().count("\n")
            else:
                assert output.strip(" \t") == line.strip()


@pytest.mark.parametrize("search", [{}, {"context_sentences": 2}, {"temperature": 1.0}])
@settings(max_examples=20)
@given(documents=DOCUMENTS)
def test_n_lines_in_give_n_lines_out(untrained, search, documents):
    assert_one_line_for_each(documents, untrained.with_search(**search).translate(documents))


@pytest.mark.parametrize("obsession", ["end", "separator", "space", "newline", "nan"])
def test_even_a_model_that_wants_one_token_writes_every_sentence(untrained, obsession):
    vocabulary = untrained.target_vocabulary
    tokens = {"end": EOS, "separator": SEPARATOR, "space": vocabulary.encode("\n")[0], "nan": 9}
    params = jax.tree.map(np.array, untrained.members[0])
    params["decoder"]["norm"] = {"scale": np.zeros(16, np.float32), "bias": np.ones(16, np.float32)}
    params["target_embedding"][tokens.get(obsession, vocabulary.encode("\n")[1])] = np.nan if obsession == "nan" else 9
    assert_one_line_for_each([ENGLISH], dataclasses.replace(untrained, members=[params]).translate([ENGLISH]))


@pytest.fixture(scope="module")
def echo():
    """A system whose model copies its source, so that its output shows all that the model was given."""

    class Echo(WindowModel):
        async def search(self, prompt, keep=1):
            assert all(token > SEPARATOR for ids in prompt.sources for token in ids)
            assert all(len(ids) < 16 for ids in prompt.sources)
            return [prompt.sources[len(prompt.known) :]]

        async def align(self, source, target):
            return np.eye(len(target), len(source))

    class EchoSystem(DirectSystem):
        model = property(lambda self: Echo(self.settings, self.source_vocabulary, self.target_vocabulary, None))

    system = untrained_system()
    return EchoSystem(**{field.name: getattr(system, field.name) for field in dataclasses.fields(system)})


@given(documents=DOCUMENTS)
@example(documents=[[" ".join(CONTROLS), "We are here. " * 40, "x" * 500, "Dvořák 🙂" * 30]])
def test_all_of_the_text_reaches_the_model_as_text_and_comes_back(echo, documents):
    def ink(documents):
        return [["".join(clean(line).split()) for line in document] for document in documents]

    assert ink(echo.translate(documents)) == ink(documents)


@given(control=st.sampled_from(CONTROLS), before=LINES)
@settings(max_examples=15)
def test_a_typed_control_symbol_is_scored_as_the_characters_that_it_is(untrained, control, before):
    line = clean(f"{before}a{control}b")
    ids = untrained.source_vocabulary.encode(line)
    assert min(ids) > SEPARATOR
    assert untrained.score([[line]], [[line]]) == run(untrained.model.score([([ids], [ids])]))


def test_scoring_takes_a_line_far_longer_than_any_window_whole(untrained):
    line = "We are here today. " * 250
    scores = untrained.score([[line + "a"], [line + "b"], [line + "a"]], [[line + "a"], [line + "a"], [line + "b"]])
    assert len({score for (score,) in scores}) == 3


@pytest.mark.parametrize("search", [{}, {"context_sentences": 2}, {"temperature": 1.0}])
def test_a_documents_translation_does_not_depend_on_its_neighbours(untrained, monkeypatch, search):
    system, others = untrained.with_search(**search), [[en for en, _ in pairs(count, count)] for count in range(1, 6)]
    (alone,) = system.translate([ENGLISH])
    assert system.translate([*others, ENGLISH, *others])[len(others)] == alone
    monkeypatch.setattr("jaxdocmt.text.documents.BLOCK_LINES", 2)
    assert system.translate([[*others[2], "", *ENGLISH]])[0][4:] == alone


def test_earlier_translations_are_forced_as_a_prefix(monkeypatch):
    requests = replace_search(monkeypatch, None)
    system = untrained_system(max_sentences=2).with_search(context_sentences=1)
    ((_, second, _),) = system.translate([["a", "b", "c"]])
    assert [request.known for request in requests] == [[], [system.target_vocabulary.encode(second)]]


@pytest.mark.parametrize("context", [0, 2])
@pytest.mark.parametrize(("ratio", "together"), [(0.5, 3), (1.0, 2), (2.0, 1)])
def test_a_window_leaves_room_for_a_translation_that_is_longer_than_its_source(monkeypatch, context, ratio, together):
    prompts = replace_search(monkeypatch, lambda prompt: [prompt.sources[len(prompt.known) :]])
    windows = replace_scores(monkeypatch)
    system, document = untrained_system(max_sentences=4), ["We are here."] * 6
    three_sources = 3 * (len(system.source_vocabulary.encode(document[0])) + 1)
    scheme = dataclasses.replace(system.settings.context, max_tokens=three_sources)
    settings = dataclasses.replace(system.settings, context=scheme, length_ratio=ratio)
    system = dataclasses.replace(system, settings=settings).with_search(context_sentences=context)
    for use, sides in ((system.translate, 1), (system.score, 2), (system.score_last, 2)):
        del prompts[:], windows[:]
        use(*[[document]] * sides)
        assert max(len(sources) for sources, *_ in prompts + windows) == together


def test_a_model_without_separators_takes_from_its_context_only_what_fits_the_sentence(untrained, monkeypatch):
    def search(prompt):
        encode, decode = untrained.source_vocabulary.encode, untrained.source_vocabulary.decode
        return [[encode(written[decode(prompt.sources[-1])][len(prompt.known)])]]

    written = {"a": ["Die Lampe."], "b": ["Es ist sehr alt.", "Sie ist sehr alt."], "c": ["Gut.", "Sie ist sehr alt."]}
    replace_search(monkeypatch, search)
    settings = dataclasses.replace(untrained.settings, source_frame=Template(EOS), target_frame=Template(EOS))
    system = dataclasses.replace(untrained, settings=settings).with_search(context_sentences=1)
    assert system.translate([["a", "b", "c"]]) == [["Die Lampe.", "Sie ist sehr alt.", "Gut."]]


@pytest.mark.parametrize("flags", [[], ["--nbest=2"]])
def test_a_translation_that_is_stopped_at_its_limit_is_reported(cli, saved, write, flags):
    source = write("source", "12\nWe are here.\n")
    log = cli("translate", f"--model={saved}", f"--input={source}", "--length_penalty=5", "--noguard", *flags).err
    assert "On line 2, a translation ran to the length limit" in log


def test_the_context_is_read(untrained):
    first, second = untrained.score([ENGLISH[:2], [ENGLISH[2], ENGLISH[1]]], [GERMAN[:2], [GERMAN[2], GERMAN[1]]])
    assert first[1] != second[1]


def test_memory_holds_a_block_or_two_of_an_endless_document(echo):
    read = 0

    def endless():
        nonlocal read
        while True:
            read += 1
            yield Row(("We are here.",), opens_document=False)

    for written, _ in zip(range(3 * BLOCK_LINES), echo.translate_lines(in_blocks(endless())), strict=False):
        assert read - written < BLOCK_LINES + 3


@pytest.mark.parametrize("documents", ["text", ["one", "two"], [["one", 2]], None])
def test_anything_but_a_list_of_documents_is_refused(untrained, documents):
    with pytest.raises(UserError, match="list of documents"):
        untrained.translate(documents)


def test_a_listed_score_after_a_line_in_capitals_is_what_score_gives(untrained):
    source = ["WHERE IS THE LAMP?", "It is old."]
    system = dataclasses.replace(untrained, dtype="float32")
    listed = [alternatives[0] for alternatives in system.nbest_lines([as_rows([source])], 1)]
    (scores,) = system.score([source], [[text for text, _ in listed]])
    assert [score for _, score in listed] == pytest.approx(scores, abs=1e-3)


def test_a_primer_is_refused_when_context_is_turned_off(saved):
    with pytest.raises(jaxdocmt.UserError, match="context_sentences=0"):
        jaxdocmt.load(saved, context_sentences=0).translate([["It is old."]], primer=[("A table.", "Ein Tisch.")])


def test_another_search_places_no_weights_again(untrained):
    assert untrained.with_search(seed=1).engine is untrained.with_search(beam_size=2).engine
