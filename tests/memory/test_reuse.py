"""Reading memories, and matching. The stand-in model swaps case, so whatever else comes out is from a memory."""

import codecs
import gzip
import queue
import re

import numpy as np
import pytest

from jaxdocmt.formats.parts import Segment
from jaxdocmt.systems.aids import Aids
from jaxdocmt.systems.repair import RepairSystem
from jaxdocmt.systems.window_model import WindowModel
from jaxdocmt.text.alignment import Alignment, words_in
from jaxdocmt.text.documents import arriving_blocks
from tests.helpers import replace_search, untrained_reranker, untrained_system


def tmx(*units, source="en", declaration=""):
    body = "".join(f"<tu>{unit}</tu>\n" for unit in units)
    return f'{declaration}<tmx version="1.4"><header srclang="{source}"/><body>\n{body}</body></tmx>'


def unit(**texts):
    return "".join(f'<tuv xml:lang="{x.replace("_", "-")}"><seg>{text}</seg></tuv>' for x, text in texts.items())


def xliff(*units, languages=("en", "de")):
    body = "".join(f'<trans-unit id="{at}">{x}</trans-unit>' for at, x in enumerate(units))
    file = '<file source-language="{}" target-language="{}">'.format(*languages)
    return f'<xliff version="1.2">{file}<body>{body}</body></file></xliff>'


@pytest.fixture
def reuse(translate, write):
    def run(text, memory, name="a.txt", memory_name="m.tmx", flags=(), **options):
        found = translate(name, text, f"--memory={write(memory_name, memory)}", *flags, **options)
        return found and found.decode()

    return run


DOOR = unit(en="The door is open.", de="Die Tür ist offen.")
UTF16 = '<?xml version="1.0" encoding="UTF-16"?>\r\n'


@pytest.mark.parametrize(
    ("name", "memory"),
    [
        ("m.tmx", tmx(DOOR)),
        ("M.TMX", codecs.BOM_UTF16_LE + tmx(DOOR, declaration=UTF16).encode("utf-16-le")),
        ("m.tmx.gz", gzip.compress(tmx(DOOR).encode())),
        ("export", tmx(DOOR)),
        ("m.tmx", tmx(unit(EN_US="The door is open.", de_DE="Die Tür ist offen."))),
        ("m.tmx", tmx(unit(de="Die Tür ist offen.", en="The door is open."), source="de")),
        ("m.tmx", tmx(unit(fr="La porte est ouverte.", de_CH="Die Türe ist offen.") + DOOR, source="*all*")),
        ("m.tmx", tmx(unit(en="\n  The door\n  is open.\n", de="\n  Die Tür\n  ist offen.\n"))),
        ("m.tmx", tmx(DOOR.replace("xml:lang", "lang")).replace("<tmx ", '<tmx xmlns="http://www.lisa.org/tmx14" ')),
        ("m.xlf", xliff("<source>The door is open.</source><target>Die Tür ist offen.</target>")),
        (
            "m.xlf",
            xliff("<source>Die Tür ist offen.</source><target>The door is open.</target>", languages=["de", "en"]),
        ),
        (
            "m.xliff",
            '<xliff version="2.0" srcLang="en" trgLang="de"><file><unit><segment state="final">'
            "<source>The door is open.</source><target>Die Tür ist offen.</target></segment></unit></file></xliff>",
        ),
        ("m.tsv", "The door is open.\tDie Tür ist offen.\n"),
        ("m.txt", "\ufeffde\tfr\ten\r\nDie Tür ist offen.\tLa porte.\tThe door is open.\r\n"),
        ("m.csv", "German,English,Note\nDie Tür ist offen.,The door is open.,Checked by us\n"),
        ("m.csv", "source;target\nThe door is open.;Die Tür ist offen.\n"),
    ],
)
def test_a_match_is_reused_and_read_as_context(reuse, translate, name, memory):
    assert reuse("  The door  is open.\nShut it.\n", memory, memory_name=name) == "  Die Tür ist offen.\nsHUT IT.\n"
    assert translate.read == ["Shut it."]
    assert translate.prefixes == [["Die Tür ist offen."]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "# {}\n\n- > {}\n"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\n- <i>{}</i>\n- {}\n"),
        ("a.jsonl", '{{"text": ["{}", "{}"]}}\n'),
        ("a.csv", "id,text\n1,{}\n2,{}\n"),
    ],
)
def test_every_format_takes_matches(reuse, translate, name, text):
    found = reuse(text.format(*["The door is open."] * 2), tmx(DOOR), name)
    assert found == text.format(*["Die Tür ist offen."] * 2)
    assert translate.read == []


def test_other_words_case_language_or_script_are_no_match(reuse, translate):
    assert reuse("the door is open.\nThe door is open!\n", tmx(DOOR)) == "THE DOOR IS OPEN.\ntHE DOOR IS OPEN!\n"
    assert reuse("Go.\n", tmx(unit(en="Go.", fr="Va."), unit(en="Go.", de_Cyrl="Гее."))) == "gO.\n"
    assert "has nothing in en and de. Its languages are: de-Cyrl, en, fr." in translate.log


@pytest.mark.parametrize(
    "target",
    [
        "",
        "<target/>",
        '<target state="new">Alt.</target>',
        '<target state="needs-translation">Alt.</target>',
        '<target state="needs-adaptation">Alt.</target>',
        '<target state="needs-review-translation" state-qualifier="fuzzy-match">Alt.</target>',
    ],
)
def test_an_unfinished_unit_is_not_reused(reuse, target):
    assert reuse("Go.\n", xliff(f"<source>Go.</source>{target}"), memory_name="m.xlf") == "gO.\n"


def test_a_file_keeps_its_own_translations_and_gets_its_own_tags(reuse):
    memory = tmx(
        unit(en="Go.", de="Los."),
        unit(
            en='Put <ph x="1">{0}</ph> in <bpt i="1" x="2">{b</bpt>the box<ept i="1">}</ept> <ph x="3">{0}</ph>.',
            de='In <bpt i="7" x="2">{b</bpt>die Box<ept i="7">}</ept> <ph x="3">{0}</ph> kommt <ph x="1">{0}</ph>.',
        ),
    )
    units = (
        '<source>Put <x id="a"/> in <g id="b">the box</g> <x id="c"/>.</source>',
        "<source>Go.</source><target>Geh.</target>",
    )
    targets = re.findall("<target.*?>(.*?)</target>", reuse(xliff(*units), memory, "a.xlf"))
    assert targets == ['In <g id="b">die Box</g> <x id="c"/> kommt <x id="a"/>.', "Geh."]


@pytest.mark.parametrize(
    ("source", "target", "name", "text", "expected"),
    [
        (
            "Click <b>Save</b> now.",
            "Jetzt <b>Sichern</b> wählen.",
            "a.md",
            "Click [Save](u) now.",
            "Jetzt [Sichern](u) wählen.",
        ),
        ("Click <b>Save</b> now.", "Jetzt <b>Sichern</b> wählen.", "a.txt", "Click Save now.", "Jetzt Sichern wählen."),
        ("Take care.", "Vorsicht.", "a.md", "**Take care.**[^1]\n\n[^1]: 1", "**Vorsicht.**[^1]\n\n[^1]: 1"),
        ("Copy {a} to {b}.", "Nach {b} kommt {a}.", "a.md", "Copy `x` to `y`.", "Nach `y` kommt `x`."),
        ("Copy {a} to {b}.", "Nach {b} kommt {a}.", "a.txt", "Copy %s to %s.", "cOPY %s TO %s."),
        ("Copy %s to %s.", "Nach %2$s kommt %1$s.", "a.txt", "Copy %s to %s.", "Nach %2$s kommt %1$s."),
        (
            "See https://a.org/en.",
            "Siehe https://a.org/de.",
            "a.txt",
            "See https://a.org/en.",
            "Siehe https://a.org/de.",
        ),
        ("See https://a.org/en.", "Siehe https://a.org/de.", "a.txt", "See https://b.org.", "sEE https://b.org."),
        ("Go.", "Los.", "a.txt", "<li>Go.</li><li>Go.  Go.</li>", "<li>Los.</li><li>Los. Los.</li>"),
        ("Salt & pepper", "Salz & *Pfeffer*", "a.md", "Salt &amp; pepper", "Salz &amp; \\*Pfeffer\\*"),
        (
            "{n, plural, other {# cats}}",
            "{n, plural, other {# Katzen}}",
            "a.txt",
            "{n, plural, other {# cats}}",
            "{n, plural, other {# Katzen}}",
        ),
        ("Caf\u0065\u0301 open", "Café offen", "a.txt", "Caf\u00e9\u00a0open", "Café offen"),
    ],
)
def test_tags_and_placeholders_come_from_the_text(reuse, source, target, name, text, expected):
    assert reuse(f"{text}\n", f"{source}\t{target}\n", name, "m.tsv") == f"{expected}\n"


def test_tags_that_a_match_lacks_go_where_its_words_are_aligned(reuse, translate, monkeypatch):
    async def align_words(_, source, target, *ids):
        links = {("red", "rote"), ("door", "Tür"), ("Open", "öffnen"), ("the", "Die"), ("with", "mit"), (".", ".")}
        words = [[text[slice(*x)] for x in words_in(text)] for text in (source, target)]
        weights_TS = np.array([[(x, y) in links for x in words[0]] for y in words[1]], float)
        return Alignment(source, target, words_in(source), words_in(target), weights_TS)

    monkeypatch.setattr(WindowModel, "align_words", align_words)
    memory = "Open the red door with {key}.\tDie rote Tür mit {key} öffnen.\n"
    found = reuse("[Open](u) the **_red_ door** with `k`.\n", memory, "a.md", "m.tsv")
    assert (found, translate.read) == ("Die **_rote_ Tür** mit `k` [öffnen](u).\n", [])


def test_a_translation_that_lost_a_placeholder_is_not_used(reuse, translate):
    memory = tmx(unit(en='Open <ph x="1">`a`</ph> now.', de="Jetzt öffnen."))
    assert reuse("Open `a` now.\n", memory, "a.md") == "oPEN `a` NOW.\n"
    assert "On line 1, the memory's translation has other placeholders" in translate.log


def test_neighbours_choose_among_the_translations_of_one_source(reuse):
    memory = "A lamp.\tEine Lampe.\nIt is old.\tSie ist alt.\nA table.\tEin Tisch.\nIt is old.\tEr ist alt.\n"
    memory += "A car.\tEin Auto.\nIt is old.\tEs ist alt.\n"
    text = "A table. It is old.\nA lamp.\nIt is old.\n\nIt is old.\nA car.\n\nIt is old.\n"
    expected = "Ein Tisch. Er ist alt.\nEine Lampe.\nSie ist alt.\n\nEr ist alt.\nEin Auto.\n\nEs ist alt.\n"
    assert reuse(text, memory, memory_name="m.tsv") == expected


@pytest.mark.parametrize(
    "place",
    [
        '<prop type="prev">{}</prop><tuv xml:lang="en">',
        '<tuv xml:lang="en"><prop type="x-context-pre">&lt;seg&gt;{}&lt;/seg&gt;</prop>',
    ],
)
def test_the_neighbours_that_other_tools_store_count(reuse, place):
    entries = {"A lamp.": "Sie ist alt.", "A table.": "Er ist alt."}
    units = (unit(en="It is old.", de=y).replace('<tuv xml:lang="en">', place.format(x)) for x, y in entries.items())
    assert reuse("A lamp.\nIt is old.\n", tmx(*units)) == "a LAMP.\nSie ist alt.\n"


def test_the_newest_entry_and_the_first_memory_win(reuse, write):
    memory = tmx(unit(en="Go.", de="Neu."), unit(en="Go.", de="Alt.")).replace(
        "<tu>", '<tu changedate="20240101T000000Z">', 1
    )
    assert reuse("Go.\n", memory) == "Neu.\n"
    other = write("n.tsv", "Go.\tLos.\nStop.\tHalt.\n")
    assert reuse("Go.\nStop.\n", memory, flags=[f"--memory={other}"]) == "Neu.\nHalt.\n"


def test_a_paragraph_of_a_memory_serves_by_the_sentence_only_if_its_sentences_correspond(reuse):
    memory = "It rains. We stay in.\tEs regnet. Wir bleiben hier.\nCome in. Sit down.\tKomm rein und setz dich.\n"
    text = "It snows. We stay in.\nHi. Come in. Sit down.\nCome in.\n"
    expected = "iT SNOWS. Wir bleiben hier.\nhI. Komm rein und setz dich.\ncOME IN.\n"
    assert reuse(text, memory, memory_name="m.tsv") == expected


@pytest.mark.parametrize(
    ("name", "memory", "message"),
    [
        ("m.tmx", "<tmx><body><tu>", "is not XML that can be read"),
        ("m.xml", "<html><p/></html>", "is no translation memory"),
        ("m.srt", "1\n", "is no translation memory"),
        ("m.tsv", "a\tb\nc\n", "Line 2 of"),
    ],
)
def test_a_broken_memory_is_refused(reuse, name, memory, message):
    assert reuse("Go.\n", memory, memory_name=name, fails_with=message) is None


def test_a_missing_memory_is_refused(translate):
    assert translate("a.txt", "Go.\n", "--memory=none.tmx", fails_with="there is no such file") is None


@pytest.mark.parametrize("kind", ["repair", "noisy channel"])
def test_stacked_systems_take_a_dictionary(kind):
    system = (
        RepairSystem(draft=untrained_system(1), repairer=untrained_system())
        if kind == "repair"
        else untrained_reranker()
    )
    ((first, second),) = system.translate([["Go. A cat.", "Stop."]], memory={"Go.": "Los.", "Stop.": "Halt."})
    assert (first[:5], second) == ("Los. ", "Halt.")


def test_a_pipe_gets_each_answer_before_it_sends_more(untrained, monkeypatch):
    replace_search(monkeypatch, lambda prompt: [[untrained.target_vocabulary.encode("Neu.")] * prompt.wanted])
    lines = queue.Queue()
    answers = untrained.stream(arriving_blocks(iter(lines.get, None)), Aids(memory={"Go.": "Los."}))
    for text, expected in [("Go.", "Los."), ("Stop. Go.", "Neu. Los.")]:
        lines.put(Segment([text], opens_document=True))
        lines.put(Segment([""]))
        assert [next(answers).content for _ in range(2)] == [[expected], [""]]
    lines.put(None)
    assert [*answers] == []
