import pytest

from jaxdocmt.text.glossary import Glossary


def found(entries, sentence, languages=("en", "de"), stand_ins=()):
    terms = Glossary.of(entries, languages).terms_in(sentence, stand_ins)
    return {sentence[slice(*term.span)]: "|".join(term.targets) for term in terms}


@pytest.mark.parametrize(
    ("languages", "entry", "matched", "unmatched"),
    [
        ("en de", ("printer", "Drucker"), "printers, Printer, PRINTERS", "print, sprinter, my_printer"),
        ("en de", ("Library", "Bücherei"), "libraries, library", "librarian"),
        ("en de", ("provider", "Anbieter"), "providers", "provides, provided"),
        ("en de", ("train", "Zug"), "trains", "trained, training"),
        ("en de", ("stop", "anhalten"), "stops, stopped, stopping", "stopper"),
        ("en de", ("create", "anlegen"), "creates, created, creating", "creation"),
        ("en de", ("goods", "Waren"), "Goods", "good"),
        ("en de", ("US", "USA"), "US", "us, Us"),
        ("en de", ("Apple", "Apple"), "Apple, APPLE", "apple"),
        ("en de", ("end user", "Endbenutzer"), "end-users, End  User", "end; user, user"),
        ("en de", ("C++", "C++"), "C++", "C, C#"),
        ("en de", ("driver's seat", "Fahrersitz"), "driver’s seats", "driver seat"),
        ("de en", ("Haus", "house"), "Häusern, Hauses", "Hauer"),
        ("de en", ("Druck", "pressure"), "Drücke", "Drucker"),
        ("de en", ("rote Karte", "red card"), "roten Karten", "rot"),
        ("ru en", ("учётная запись", "account"), "учётной записью", "запись"),
        ("fr en", ("journal", "log"), "journaux", "journaliste"),
        ("pl en", ("drukarka", "printer"), "drukarki, drukarkami", "druk"),
    ],
)
def test_a_term_matches_its_forms_and_no_other_word(languages, entry, matched, unmatched):
    assert [*found([entry], f"{matched}, {unmatched}", languages.split())] == matched.split(", ")


def test_a_term_is_found_in_a_script_without_spaces():
    assert found([("打印机", "printer")], "这台打印机坏了。", ("zh", "en")) == {"打印机": "printer"}


def test_the_longest_term_wins_and_then_the_first():
    entries = [("data", "Daten"), ("provider", "Anbieter"), ("data provider", "Quelle"), ("provider list", "Liste")]
    assert found(entries, "a data provider list of data") == {"data provider": "Quelle", "data": "Daten"}


def test_the_entries_that_are_written_most_like_the_text_give_its_targets():
    entries = [("window", "Fenster"), ("Windows", "Windows"), ("bank", "Bank"), ("bank", "Ufer")]
    expected = {"Windows": "Windows", "windows": "Fenster", "banks": "Bank|Ufer"}
    assert found(entries, "Windows has windows and banks") == expected


def test_a_capital_that_every_entry_has_is_not_forced_on_a_sentence():
    assert found([("Printer", "Imprimante")], "a printer", ("en", "fr")) == {"printer": "imprimante|Imprimante"}


def test_a_stand_in_is_no_term():
    assert found([("X", "Twitter")], "Open X now", stand_ins={"X"}) == {}


@pytest.mark.parametrize(
    ("language", "target", "present", "absent"),
    [
        ("de", "Auftrag", "Aufträgen, Kundenauftrags, Auftragsliste, AUFTRAG", "Antrag"),
        ("de", "Art", "Klauselart, Arten", "Start, hart, Artikel"),
        ("de", "Größe", "GRÖSSE, Schuhgrößen", "groß"),
        ("de", "anlegen", "angelegt, anzulegen, Anlegen, Legen Sie es an.", "Anlage, Legen Sie es an die Tür."),
        ("de", "USA", "USA-Reise", "Usambara, zusammen"),
        ("de", "personenbezogene Daten", "personenbezogenen Daten", "Daten"),
        ("fr", "créer", "Créez, créées", "création"),
        ("ru", "поставщик данных", "поставщиками данных", "поставка данных"),
        ("fi", "tulostin", "tulostinta", "tulos"),
        ("ja", "印刷機", "この印刷機は", "印刷する"),
    ],
)
def test_a_translation_has_a_term_in_any_form(language, target, present, absent):
    glossary = Glossary.of([("word", target)], ("en", language))
    assert [x for x in f"{present}, {absent}".split(", ") if glossary.missing("A word.", x)] == absent.split(", ")
