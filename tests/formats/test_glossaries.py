import pytest

from jaxdocmt.errors import UserError
from jaxdocmt.files.spreadsheets import write_workbook
from jaxdocmt.formats.glossaries import glossary_of, read_glossary
from jaxdocmt.formats.parts import Source
from jaxdocmt.memory.reading import read_memory

EXPECTED = {"lamp": ("Leuchte",), "door": ("Tür",)}
TBX_2 = """<?xml version="1.0"?>
<!DOCTYPE martif SYSTEM "TBXcoreStructV02.dtd">
<martif type="TBX" xml:lang="en"><text><body>
<termEntry>
  <langSet xml:lang="fr"><tig><term>lampe</term></tig></langSet>
  <langSet xml:lang="de-DE">
    <tig><term>Lampe</term><termNote type="administrativeStatus">admittedTerm-admn-sts</termNote></tig>
    <tig><term>Leuchte</term><termNote type="administrativeStatus">preferredTerm-admn-sts</termNote></tig>
  </langSet>
  <langSet xml:lang="en-US"><ntig><termGrp><term>lamp</term></termGrp></ntig></langSet>
</termEntry>
<termEntry>
  <langSet xml:lang="en"><tig><term>door</term></tig></langSet>
  <langSet xml:lang="de">
    <tig><term>Pforte</term><termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></tig>
    <tig><term><hi>T</hi>ür</term></tig>
  </langSet>
</termEntry>
<termEntry><langSet xml:lang="en"><tig><term>wall</term></tig></langSet></termEntry>
</body></text></martif>"""
TBX_3 = TBX_2.replace("<martif ", '<tbx xmlns="urn:iso:std:iso:30042:ed-2" ').replace("</martif", "</tbx")
TBX_3 = TBX_3.replace("termEntry", "conceptEntry").replace("langSet", "langSec").replace("tig>", "termSec>")


def targets(path):
    terms = read_glossary(Source(path, languages=("en", "de"))).terms_in("lamp, door, wall, source, English, en")
    return {term.source: term.targets for term in terms}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plain.tsv", "lamp\tLeuchte\ndoor\tTür"),
        ("notes.txt", "# Ours\n\n lamp \tLeuchte\r\ndoor\tTu\u0308r\tnot Pforte\r\n"),
        ("excel.CSV", '\ufeffSource;Target;Note\r\nlamp;Leuchte;"a;\r\nb"\r\n;;\r\ndoor;Tür;\r\n'),
        ("titled.csv", "Our terms,,\n,,\nDeutsch,French,English (US)\nLeuchte,,lamp\nTür,porte,door\n,mur,wall\n"),
        ("codes.tsv", "de\ten\nLeuchte\tlamp\nTür\tdoor\n"),
        ("deepl.csv", "lamp,Leuchte,en,de\ndoor,Tür,en,de\nwall,mur,en,fr\n"),
        ("two.tbx", TBX_2),
        ("three.tbx", TBX_3),
    ],
)
def test_a_glossary_is_read_as_people_save_it(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert targets(tmp_path / name) == EXPECTED


def test_a_workbook_is_read(tmp_path):
    write_workbook(tmp_path / "terms.xlsx", [["en", "de"], ["lamp", "Leuchte"], ["door", "Tür"]])
    assert targets(tmp_path / "terms.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", "lamp\tLeuchte\n\ndoor Tür\n", "Line 3 of .* a tab between"),
        ("a.csv", "lamp,Leuchte\n,Tür\n", "Line 2 of .* needs a term"),
        ("a.csv", "lamp,Leuchte\ndoor, front,Tür\n", "Line 2 of .* in quotes"),
        ("a.csv", "en,fr\nlamp,lampe\n", "Line 1 of .* names the languages en, fr"),
        ("a.tsv", "", "no term in en"),
        ("a.tbx", TBX_2.replace('"de', '"it'), "no term in en with a translation in de"),
        ("a.tbx", TBX_2.replace("</hi>", ""), "Line 16 of .* not XML"),
    ],
)
def test_a_bad_glossary_gets_a_message_that_names_the_place(name, text, message, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    with pytest.raises(UserError, match=message):
        targets(tmp_path / name)


@pytest.mark.parametrize("entries", [{"lamp": " "}, ["lamp", "Leuchte"], [("lamp", None)], [("a", "b", "c")]])
def test_a_programs_bad_entry_is_named(entries):
    with pytest.raises(UserError, match="has the entry"):
        glossary_of(entries, ("en", "de"))


@pytest.mark.parametrize("read", [read_glossary, lambda source: [*read_memory(source)]])
def test_a_table_whose_heading_names_another_language_is_refused(write, read):
    assert read(Source(write("own.csv", "English,Englisch\nlamp,Lampe\n"), languages=("en", "de")))
    with pytest.raises(UserError, match="names the"):
        read(Source(write("other.csv", "English,French\nlamp,lampe\n"), languages=("en", "de")))
