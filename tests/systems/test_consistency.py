"""Pronouns and forms of address, with a model whose drafts and preferences are written down here."""

import dataclasses
import logging
import random

import pytest

import jaxdocmt
from jaxdocmt.data.templates import Template
from jaxdocmt.errors import UserError
from jaxdocmt.systems import revising
from jaxdocmt.systems.aids import Aids
from jaxdocmt.systems.system import as_rows
from jaxdocmt.systems.window_model import WindowModel
from jaxdocmt.text.documents import Row, batched
from jaxdocmt.vocabulary.subwords import EOS
from tests.helpers import replace_search, untrained_reranker, untrained_system

LAMP, TABLE, OLD = "A lamp.", "A table.", "It is old."
TIRED, THANKS, LOVE, THEY, ALL = "Are you tired?", "Thank you.", "I love you.", "They wait.", "I see you all."
DRAFTS = {
    LAMP: "Eine Lampe.",
    TABLE: "Ein Tisch.",
    OLD: "Es ist alt.",
    TIRED: "Sind Sie müde?",
    THANKS: "Ich danke Ihnen.",
    LOVE: "Ich liebe dich.",
    THEY: "Sie warten.",
    ALL: "Ich sehe euch.",
    f"A: {TIRED}": "A: Sind Sie müde?",
    f"B: {LOVE}": "B: Ich liebe dich.",
}
LIKELY = ("Lampe. Sie", "Tisch. Er", "Sie ist alt. Sie", "Er ist alt. Er", "Sind du", "Bist du")


@pytest.fixture
def script(monkeypatch, untrained):
    async def score_openings(_, source, openings):
        texts = map(vocabulary.decode, openings)
        return [float(sum(x in text for x in LIKELY)) for text in texts]

    def search(prompt):
        draft = DRAFTS[vocabulary.decode(prompt.sources[-1])]
        return [[vocabulary.encode(draft.replace("euch", "Sie alle") if "euch" in prompt.banned else draft)]]

    vocabulary = untrained.target_vocabulary
    monkeypatch.setattr(WindowModel, "score_openings", score_openings)
    return replace_search(monkeypatch, search)


@pytest.fixture
def system(script):
    own, frame = untrained_system(1), Template(EOS)
    settings = dataclasses.replace(own.settings, source_frame=frame, target_frame=frame, max_sentence_tokens=99)
    return dataclasses.replace(own, settings=settings).with_search(revise=True)


def test_a_pronoun_follows_the_revised_sentence_before_it_but_not_another_document(system):
    found = system.translate([[LAMP, OLD, OLD, TABLE, "12", OLD, LAMP], [OLD]])
    assert [[line for line in own if "alt" in line] for own in found] == [
        ["Sie ist alt.", "Sie ist alt.", "Er ist alt."],
        ["Es ist alt."],
    ]


def test_a_primer_and_a_known_translation_are_context_with_no_window(system, script):
    assert system.translate([[OLD]], primer=[(TABLE, "Eine Lampe.")]) == [["Sie ist alt."]]
    rows = [Row((LAMP,), True, known="Ein Tisch."), Row((OLD,), False)]
    assert [x.text for x in system.translate_lines([rows])] == ["Ein Tisch.", "Er ist alt."]
    assert {len(prompt.sources) for prompt in script} == {1}


@pytest.mark.parametrize(
    ("document", "options", "expected"),
    [
        ([LOVE, TIRED, THANKS], {}, ["Ich liebe Sie.", "Sind Sie müde?", "Ich danke Ihnen."]),
        ([THANKS, LOVE, THEY, LOVE], {}, ["Ich danke dir.", "Ich liebe dich.", "Sie warten.", "Ich liebe dich."]),
        ([TIRED, THANKS], {"primer": [(LOVE, DRAFTS[LOVE])]}, ["Bist du müde?", "Ich danke dir."]),
        ([TIRED, THEY], {"formality": "informal"}, ["Bist du müde?", "Sie warten."]),
        (
            [LOVE, ALL],
            {"formality": "formal", "primer": [(LOVE, DRAFTS[LOVE])]},
            ["Ich liebe Sie.", "Ich sehe Sie alle."],
        ),
        ([f"A: {TIRED}", f"B: {LOVE}"], {}, ["A: Sind Sie müde?", "B: Ich liebe dich."]),
        ([f"A: {TIRED}", f"B: {LOVE}"], {"formality": "informal"}, ["A: Bist du müde?", "B: Ich liebe dich."]),
    ],
)
def test_running_text_has_one_form_of_address_and_dialogue_only_on_request(system, document, options, expected):
    assert system.translate([document], **options) == [expected]


def test_subtitles_keep_each_speakers_form(system, write, tmp_path):
    cues = (f"{at}\n00:00:0{at},000 --> 00:00:0{at},900\n{x}\n\n" for at, x in enumerate([TIRED, THANKS, LOVE], 1))
    system.translate_file(write("film.srt", "".join(cues)), tmp_path / "de.srt")
    assert (tmp_path / "de.srt").read_text("utf-8").splitlines()[2::4] == [DRAFTS[x] for x in (TIRED, THANKS, LOVE)]


@pytest.mark.parametrize("seed", range(3))
def test_neither_blocks_nor_neighbours_change_a_document(system, monkeypatch, seed):
    monkeypatch.setattr(revising, "PASSAGE_LINES", 5)
    draw = random.Random(seed)
    documents = [draw.choices([LAMP, TABLE, OLD, OLD, THANKS, LOVE], k=draw.randint(1, 20)) for _ in range(4)]
    alone = [line for document in documents for line in system.translate([document])[0]]
    for size in (1, 3, 100):
        assert [x.text for x in system.translate_lines(batched(as_rows(documents), size))] == alone


def test_a_pipe_that_pauses_is_answered_and_keeps_its_first_form_and_its_context(system):
    def blocks():
        for count, text in enumerate([LOVE, THANKS, LAMP, OLD]):
            assert len(found) == count
            yield from ([Row((text,), False)], [])

    found = []
    for translation in system.translate_lines(blocks()):
        found.append(translation.text)
    assert found == ["Ich liebe dich.", "Ich danke dir.", "Eine Lampe.", "Sie ist alt."]


def test_a_form_that_cannot_be_reached_gets_a_warning(system, monkeypatch, caplog):
    monkeypatch.setitem(DRAFTS, ALL, "Ich sehe eure Kinder.")
    with caplog.at_level(logging.WARNING, "jaxdocmt"):
        system.translate([[LAMP, ALL]], formality="formal")
    assert caplog.messages == ["On line 2, the translation may have another form of address than the rest."]


def test_a_reranker_keeps_to_a_formality(script):
    assert untrained_reranker().translate([[THANKS]], formality="informal") == [["Ich danke dir."]]


def test_only_a_call_without_context_sentences_revises(saved):
    assert [jaxdocmt.load(saved, context_sentences=x).revises for x in (None, 0, 1)] == [True, False, False]


def test_a_formality_for_a_language_without_a_file_is_refused():
    with pytest.raises(UserError, match=r"(?s)de, es, fr, it, pt, ru are built in.*ro\.toml"):
        Aids(formality="formal").guidance(("en", "ro"))
