"""The guard, with beams that show the faults of real models."""

import pytest

from jaxdocmt.engine.coroutines import run
from jaxdocmt.metrics.faults import Fault, Original
from jaxdocmt.systems.guard import guard
from jaxdocmt.text.language_id import is_in
from jaxdocmt.text.markup.stand_ins import Kept

STOCK = "Das Hotel liegt sehr zentral und ist sehr ruhig."
LONG = "The committee met on Monday, talked for hours about the budget and left without a decision."
WHOLE = "Der Ausschuss tagte am Montag, sprach stundenlang über den Haushalt und ging ohne Beschluss."


def verdict(source, beam, again=None, **kept):
    """`again` has the model's answers to a second search. Without it there must be none."""

    async def search(text):
        assert again is not None, text
        return [again.get(text, beam[0])]

    return run(guard(Original(source, ("en", "de"), Kept(**kept)), beam, search))


@pytest.mark.parametrize(
    ("source", "beam", "kept"),
    [
        ("The train leaves at 7.", ["Der Zug fährt um 7.15 Uhr.", "Der Zug fährt um 7 Uhr."], {}),
        ("The pool is 6 feet deep.", ["Der Pool ist 6 Meter tief.", "Der Pool ist 6 Fuß tief."], {}),
        (LONG, ["Der Ausschuss tagte am Montag und ging ohne Beschluss weg.", WHOLE], {}),
        ("Bring it back soon.", ["Bring it back soon.", "Bring es bald zurück."], {}),
        ("X called Y.", ["X hat angerufen.", "X rief Y an."], {"stand_ins": {"X", "Y"}}),
        ("Fish & chips", ["Fisch und Pommes", "Fish & chips", "Fisch & Pommes"], {"symbols": {"&"}}),
        ("US army", ["Armee der USA", "US-Armee"], {"symbols": {"US"}}),
    ],
)
def test_the_best_hypothesis_without_a_fault_is_taken(source, beam, kept):
    assert verdict(source, beam, **kept) == (beam[-1], set())


def test_a_sound_translation_is_left_alone():
    assert verdict(LONG, [WHOLE, "Etwas anderes."]) == (WHOLE, set())


@pytest.mark.parametrize(
    ("source", "beam", "again", "expected"),
    [
        ("Our trip.", [STOCK, "Sehr nettes Hotel."], {'"Our trip."': "„Unsere Reise“."}, "Unsere Reise."),
        ("Parking.", ["Parken ist kostenlos."], {'"Parking."': '"Parking."', "Parking": "Parken"}, "Parken."),
        ("Saving...", ["Saving..."], {"Saving": "Speichern"}, "Speichern..."),
        ('Well, I tried."', ['Well, I tried."'], {"Well, I tried.": "Nun, ich wollte."}, 'Nun, ich wollte."'),
        (
            "We walked home, and then we slept.",
            ["Wir gingen nach Hause " * 4],
            {"We walked home,": "Wir gingen heim,", "and then we slept.": "und dann schliefen wir."},
            "Wir gingen heim, und dann schliefen wir.",
        ),
    ],
)
def test_a_beam_that_has_derailed_is_replaced_by_a_second_search(source, beam, again, expected):
    assert verdict(source, beam, again) == (expected, set())


def test_what_cannot_be_mended_keeps_the_searchs_best_and_is_named():
    beam = ["Nimm den Bus nach Bonn.", "Fahr Bus nach Bonn."]
    assert verdict("Take bus 52 to Bonn.", beam, {}) == (beam[0], {Fault.NUMBER})


@pytest.mark.parametrize(
    ("text", "is_german"),
    [
        ("Der Rat war fast ganz still.", True),
        ("Bitte schließen Sie die Tür.", True),
        ("Hermann Schröder visits Düsseldorf.", False),
        ("Die hard", False),
        ("Hand", False),
    ],
)
def test_only_what_is_clearly_in_the_target_language_is_taken_to_be(text, is_german):
    assert is_in("de", text, rather_than="en") is is_german
    assert not is_in("rm", text, rather_than="en")


def test_a_short_sentence_in_the_target_language_is_not_rewritten():
    assert verdict("Das Zimmer ist super.", ["Das Zimmer ist super sauber."]) == ("Das Zimmer ist super.", set())


def test_a_clause_that_was_copied_is_a_fault():
    source = Original("What a great match last night, see you soon", ("en", "de"))
    assert source.faults("Was für ein great match last night, bis bald") == {Fault.UNTRANSLATED}


def test_a_sentence_that_has_lost_a_number_and_every_name_is_an_invention():
    source = "On the way from Bristol to Leeds, the coach with Carter and Wilson on board was 40 minutes late again."
    stock = "Die Kommission hat in diesem Zusammenhang eine ganze Reihe von wichtigen neuen Vorschlägen vorgelegt."
    assert Fault.INVENTION in Original(source, ("en", "de")).faults(stock)


def test_a_hyphen_that_the_source_does_not_open_with_is_dropped():
    assert verdict("chapter", ["-Kapitel"]) == ("Kapitel", set())
