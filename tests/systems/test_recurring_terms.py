"""One translation a term, with a model whose drafts and preferences are written down here."""

import dataclasses

import pytest

from jaxdocmt.systems import revising
from jaxdocmt.systems.mentions import TermFinder
from jaxdocmt.systems.window_model import WindowModel
from tests.helpers import alignment_of, replace_search, untrained_system

DRAFTS = {
    "Open the layer.": "Öffne die Ebene.",
    "The layers are hidden.": "Die Ebenen sind versteckt.",
    "Move this layer.": "Verschiebe diese Schicht.",
    "Move this Ebene.": "Verschiebe diese Ebene.",
    "HIDE THE LAYER": "Verbirg die Schicht",
    "A layer lays eggs.": "Eine Legehenne legt Eier.",
    "Open the window.": "Öffne das Fenster.",
    "That is the way.": "Das ist der Weg.",
    "I like the way.": "Mir gefällt die Art.",
    "Ask Baker.": "Frag Baker.",
    "We met Baker.": "Wir trafen Bäcker.",
    "Close the window.": "Schließe das Fenster.",
    "I saw Mr Layer.": "Ich sah Herrn Layer.",
}
OPEN, HIDDEN, MOVE, _, CAPITALS, HEN, WINDOW, WAY, MANNER, ASK, MET, CLOSE, SURNAME = DRAFTS
LINKS = {"layer": "Ebene Schicht Legehenne Layer", "layers": "Ebenen", "way": "Weg Art", "Baker": "Bäcker"}


@pytest.fixture
def aligned(monkeypatch, untrained):
    decode, encode = untrained.target_vocabulary.decode, untrained.target_vocabulary.encode

    async def align_words(_, source, target, *ids):
        sources.append(source)
        return alignment_of(source, target, **LINKS)

    async def score_openings(_, source, openings):
        return [-50.0 * ("eggs" in decode(source) and "Legehenne" not in decode(x)) for x in openings]

    sources, drafts = [], {source.lower(): draft for source, draft in DRAFTS.items()}
    monkeypatch.setattr(WindowModel, "align_words", align_words)
    monkeypatch.setattr(WindowModel, "score_openings", score_openings)
    monkeypatch.setattr(TermFinder, "_rank", lambda _, word: 1 if word in ("the", "way", "this") else 10_000)
    replace_search(monkeypatch, lambda prompt: [[encode(drafts[decode(prompt.sources[-1]).lower()])]])
    return sources


@pytest.fixture
def system(aligned):
    own = untrained_system(1).with_search(revise=True)
    return dataclasses.replace(own, settings=dataclasses.replace(own.settings, max_sentence_tokens=99))


@pytest.mark.parametrize(
    ("document", "changed"),
    [
        ([MOVE, OPEN, HIDDEN], {MOVE: "Verschiebe diese Ebene."}),
        ([CAPITALS, OPEN, HIDDEN], {CAPITALS: "VERBIRG DIE EBENE"}),
        ([MET, ASK], {MET: "Wir trafen Baker."}),
        ([HEN, OPEN, HIDDEN], {}),
        ([SURNAME, OPEN, HIDDEN], {}),
        ([WAY, MANNER, WAY], {}),
    ],
)
def test_a_term_gets_its_commonest_translation_but_not_in_another_sense_or_if_it_is_ordinary(system, document, changed):
    assert system.translate([document]) == [[changed.get(x, DRAFTS[x]) for x in document]]


def test_drafts_that_agree_are_not_aligned(system, aligned):
    assert system.translate([[WINDOW, CLOSE]]) == [[DRAFTS[WINDOW], DRAFTS[CLOSE]]]
    assert not aligned


def test_a_known_translation_and_an_earlier_passage_outvote_the_drafts(system, monkeypatch):
    expected = ["Öffne die Schicht."] * 2
    assert system.translate([[OPEN, OPEN]], primer=[(MOVE, DRAFTS[MOVE])]) == [expected]
    monkeypatch.setattr(revising, "PASSAGE_LINES", 2)
    assert system.translate([[MOVE, WINDOW, OPEN, OPEN]])[0][2:] == expected


def test_a_folders_files_share_their_terms_and_other_documents_do_not(system, tmp_path):
    (folder := tmp_path / "en").mkdir()
    for name, line in {"a.txt": OPEN, "b.txt": MOVE}.items():
        (folder / name).write_text(f"{line}\n", "utf-8")
    system.translate_file(folder, tmp_path / "de")
    assert (tmp_path / "de" / "b.txt").read_text("utf-8") == "Verschiebe diese Ebene.\n"
    assert system.translate([[OPEN], [MOVE]]) == [[DRAFTS[OPEN]], [DRAFTS[MOVE]]]


def test_independent_sentences_stay_independent(system):
    assert system.with_search(revise=False).translate([[MOVE, OPEN, HIDDEN]])[0][0] == DRAFTS[MOVE]


def test_a_revision_does_not_undo_a_glossarys_term(system, monkeypatch):
    async def undo(_, lines):
        for line in lines:
            system._translator.rewrite(line.sentences[0], "Öffne die Schicht.")

    monkeypatch.setattr("jaxdocmt.systems.recurring_terms.TermKeeper.__call__", undo)
    replace_search(monkeypatch, lambda _: [[system.target_vocabulary.encode(DRAFTS[OPEN])]])
    assert system.translate([[OPEN]], glossary={"layer": "Ebene"}) == [[DRAFTS[OPEN]]]
