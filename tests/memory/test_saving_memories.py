import codecs
import concurrent.futures
import itertools
import re
import textwrap
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxdocmt.memory.matching import Entry, Place
from jaxdocmt.memory.saving import save_memory
from jaxdocmt.memory.sentences import Paragraph
from jaxdocmt.text.markup.marks import joined, partners, tag_mark
from tests.helpers import swap_case

LANG = "{http://www.w3.org/XML/1998/namespace}lang"
THINGS = ["lamp", "table", "door", "window", "chair", "garden", "letter", "boat", "clock", "bridge"]
SENTENCES = [
    f"{who} {does} the {thing}."
    for who, does, thing in itertools.product(
        ["We", "They", "You", "I"], ["see", "like", "paint", "sell", "need"], THINGS
    )
]


def other_vowels(text):
    return text.translate(str.maketrans("aeiouI", "eiouaO"))


def shout(text):
    """Another model, which shows what is translated anew."""
    return text.upper()


def units_of(path):
    """Each unit's texts, as another parser reads them."""
    return [tuple("".join(x.itertext()) for x in unit.iter("seg")) for unit in ElementTree.parse(path).iter("tu")]


@pytest.fixture
def memory(tmp_path):
    return tmp_path / "m.tmx"


@pytest.fixture
def run(translate, memory):
    def both(name, text, *flags, **options):
        found = translate(name, text, f"--memory={memory}", f"--save_memory={memory}", *flags, **options)
        return found and found.decode()

    return both


def in_fours(sentences):
    return [" ".join(sentences[at : at + 4]) for at in range(0, len(sentences), 4)]


def as_markdown(sentences):
    styles = ["{} **{} {}** {}", "- {} {} [{}](u.md) {}", "> *{} {} {} {}*", "{} {}[^1] {} {}", "{}\n{}\n{} {}"]
    own = [re.sub("door", "`door`", re.sub("the boat", "[the boat](b.md)", x)) for x in sentences]
    return "\n\n".join(styles[at % 5].format(*own[at : at + 4]) for at in range(0, 200, 4)) + "\n\n[^1]: 1\n"


def as_subtitles(sentences):
    cues = (" ".join(sentences[at : at + 2]) for at in range(0, 200, 2))
    return "".join(
        f"{at + 1}\n00:{at // 60:02}:{at % 60:02},000 --> 00:{at // 60:02}:{at % 60:02},900\n<i>{x}</i>\n\n"
        for at, x in enumerate(cues)
    )


@pytest.mark.parametrize(
    ("name", "flags", "layout"),
    [
        ("a.txt", [], lambda x: "\n".join(x) + "\n"),
        ("a.txt", ["--format=prose"], lambda x: "\n\n".join(map(textwrap.fill, in_fours(x))) + "\n"),
        ("a.md", [], as_markdown),
        ("a.srt", [], as_subtitles),
    ],
)
def test_after_one_sentence_is_edited_only_that_one_changes(run, translate, memory, name, flags, layout):
    first = run(name, layout(SENTENCES), *flags, model=other_vowels)
    assert first == translate(name, layout(SENTENCES), *flags, model=other_vowels).decode()
    assert len(units_of(memory)) == 200
    saved = memory.read_bytes()
    assert (run(name, layout(SENTENCES), *flags, model=shout), memory.read_bytes()) == (first, saved)

    second = run(name, layout([*SENTENCES[:101], "You see the moon.", *SENTENCES[102:]]), *flags, model=shout)
    assert translate.read == ["You see the moon."]
    assert " ".join(second.split()) == " ".join(first.split()).replace(
        other_vowels(SENTENCES[101]), "YOU SEE THE MOON."
    )
    assert len(units_of(memory)) == 201


def test_sentences_are_saved_as_the_model_paired_them(run, memory):
    translations = {"Yes.": "Ja. Gewiss.", "Come in.": "Herein", "Sit down.": "setz dich."}
    run("a.txt", "Yes. Come in. Sit down.\n", model=translations.get)
    assert units_of(memory) == [*translations.items()]


def test_the_file_is_tmx_1_4(run, memory):
    run("a.md", "Put `a<b` in **the [box](u?a&b)**. See <span>it & that\x01.\n\n12\n")
    root = ElementTree.parse(memory).getroot()
    assert (root.tag, root.attrib, [x.tag for x in root]) == ("tmx", {"version": "1.4"}, ["header", "body"])
    required = {"creationtool", "creationtoolversion", "segtype", "o-tmf", "adminlang", "srclang", "datatype"}
    assert set(root[0].attrib) == required
    for unit in root[1]:
        assert re.fullmatch(r"\d{8}T\d{6}Z", unit.get("creationdate"))
        assert re.fullmatch("(prop )*tuv tuv", " ".join(x.tag for x in unit))
        assert [x.get(LANG) for x in unit.iter("tuv")] == ["en", "de"]
        assert all(x[-1].tag == "seg" for x in unit.iter("tuv"))
        assert all(x.get("type").startswith("x-") for x in unit.iter("prop"))
    first, second = ([(x.tag, x.attrib, x.text) for x in unit.find("tuv/seg")] for unit in root[1])
    assert first == [
        ("ph", {"x": "1"}, "`a<b`"),
        ("bpt", {"i": "2", "x": "2"}, "**"),
        ("bpt", {"i": "3", "x": "3"}, "["),
        ("ept", {"i": "3"}, "](u?a&b)"),
        ("ept", {"i": "2"}, "**"),
    ]
    assert second == [("it", {"pos": "begin", "x": "1"}, "<span>")]


def test_a_correction_stays_even_after_a_run_that_does_not_read_it(run, translate, memory):
    text = "Go home. Open **the door**.\n"
    run("a.md", text)
    memory.write_text(memory.read_text().replace("oPEN ", "Öffne bitte ").replace("THE DOOR", "die Tür"))
    assert run("a.md", f"Now. {text}", model=shout) == "NOW. gO HOME. Öffne bitte **die Tür**.\n"
    translate("a.md", text, f"--save_memory={memory}", model=shout)
    assert run("a.md", text) == "GO HOME. Öffne bitte **die Tür**.\n"


def test_a_unit_that_a_translator_adds_goes_before_a_machine_translation(run, memory):
    run("a.txt", "Hi.\nGo.\n")
    added = '<tu><tuv xml:lang="en"><seg>Go.</seg></tuv><tuv xml:lang="de"><seg>Los.</seg></tuv></tu>'
    memory.write_text(memory.read_text().replace("<body>", f"<body>{added}"))
    assert run("a.txt", "Hi.\nGo.\n") == "hI.\nLos.\n"


def test_a_source_with_several_translations_keeps_each_in_its_place(run, translate, memory):
    numbers = itertools.count()
    text = "One.\nYes.\nTwo.\nYes.\nOne.\nYes.\nTwo.\nYes.\n"
    first = run("a.txt", text, model=lambda x: f"Ja {'abcd'[next(numbers)]}." if x == "Yes." else swap_case(x))
    assert len(set(first.split("\n")[1::2])) == 4
    assert len(units_of(memory)) == 6
    assert run("a.txt", text, model=shout) == first
    edited = text.replace("Two", "Three", 1)
    for _ in range(2):
        assert run("a.txt", edited, model=shout) == first.replace("tWO", "THREE", 1)
    assert len(units_of(memory)) == 7


def test_a_reviewed_xliff_file_updates_the_memory(run, translate, write, memory):
    units = '<trans-unit id="1"><source>Go <g id="5">home</g>. Stay.</source></trans-unit>'
    source = f'<xliff version="1.2"><file source-language="en"><body>{units}</body></file></xliff>'
    reviewed = run("a.xlf", source, model=shout).replace("HOME", "heim").replace("needs-review-translation", "final")
    run("a.xlf", reviewed)
    assert '>GO <g id="5">heim</g>. STAY.</target>' in run("a.xlf", source)
    assert run("b.md", "Go *home*.\n") == "GO *heim*.\n"


FOREIGN = """<?xml version="1.0" encoding="UTF-16"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4" xmlns="http://www.lisa.org/tmx14">
<header creationtool="Other" srclang="fr"><prop type="x-client">Acme</prop></header>
<body><!-- Checked. -->
<tu tuid="7" usagecount="3"><note>Keep.</note><tuv xml:lang="fr"><seg>Va.</seg></tuv><tuv xml:lang="it"><seg>Vai.</seg></tuv></tu>
<tu><tuv xml:lang="de-DE"><seg>Halt.</seg></tuv><tuv xml:lang="en-GB"><seg>Stop.</seg></tuv></tu>
</body>
</tmx>
"""  # noqa: E501


def test_another_tools_file_keeps_all_that_it_has(run, memory):
    memory.write_bytes(codecs.BOM_UTF16_LE + FOREIGN.replace("\n", "\r\n").encode("utf-16-le"))
    before = ElementTree.parse(memory).getroot()
    assert run("a.txt", "Stop.\nGo.\n") == "Halt.\ngO.\n"
    after = ElementTree.parse(memory).getroot()
    old, new = ([ElementTree.tostring(x).strip() for x in (root[0], *root[1])] for root in (before, after))
    assert new[:-1] == old
    assert after[1][-1].tag == "{http://www.lisa.org/tmx14}tu"
    assert memory.read_bytes().startswith(codecs.BOM_UTF16_LE)
    assert '<!DOCTYPE tmx SYSTEM "tmx14.dtd">\r\n' in memory.read_bytes().decode("utf-16")
    assert "<!-- Checked. -->" in memory.read_text("utf-16")


def test_a_folder_may_hold_its_memory_and_its_report(translate, write, tmp_path):
    write("docs/a.md", "Go.\n"), write("docs/sub/b.txt", "Stop.\n"), write("docs/c.srt", "broken")
    folder, memory = tmp_path / "docs", tmp_path / "docs/m.tmx"
    flags = f"--memory={memory}", f"--save_memory={memory}", f"--report={folder / 'r.html'}"
    for model in (swap_case, shout):
        translate(folder, None, *flags, model=model, fails_with="1 of 3 files were left out")
    assert units_of(memory) == [("Go.", "gO."), ("Stop.", "sTOP.")]
    assert {x.name: x.read_text() for x in (tmp_path / "output").rglob("*.*")} == {"a.md": "gO.\n", "b.txt": "sTOP.\n"}
    assert "c.srt</bdi> was left out" in (folder / "r.html").read_text()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "Go.\n", "is not TMX"),
        ("notes.tmx", "<html><body/></html>", "no translation memory"),
        ("notes", "a\tb\n", "is not TMX"),
        ("m.tsv", "a\tb\n", "writes TMX"),
        ("m.xml", '<xliff version="1.2"><file/></xliff>', "is not TMX"),
        ("m.tmx", "<tmx><body><tu>", "is not XML"),
    ],
)
def test_no_other_file_is_replaced(translate, write, name, content, message):
    path = write(name, content)
    assert translate("a.txt", "Go.\n", f"--save_memory={path}", fails_with=message) is None
    assert path.read_text() == content


def test_no_input_or_other_output_is_replaced(translate, write, tmp_path):
    source = write("a.tmx", "<tmx><body/></tmx>")
    translate(source, None, "--format=lines", f"--save_memory={source}", fails_with="would replace the input")
    translate("a.txt", "Go.\n", f"--save_memory={tmp_path / 'output'}", fails_with="needs a file of its own")
    translate("a.txt", "Go.\n", f"--save_memory={tmp_path / 'none/m.tmx'}", fails_with="does not exist")
    translate("a.txt", "Go.\n", f"--save_memory={source}", f"--report={source}", fails_with="needs a file of its own")
    translate("a.txt", "Go.\n", f"--memory={source}", f"--report={source}", fails_with="would replace the input")
    assert source.read_text() == "<tmx><body/></tmx>"


def test_runs_that_save_at_once_lose_nothing(memory):
    def save(language):
        save_memory(memory, {("en", language): [Entry(["Go."], [language], Place(file="a.txt"))]})

    languages = ["de", "fr", "it", "es", "pt", "ru"]
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        [*pool.map(save, languages)]
    assert sorted(target for _, target in units_of(memory)) == sorted(languages)


@given(
    st.lists(
        st.sampled_from(["Go on", ". ", "! ", " ", "\t", "%s", "<b>", "</b>", "<i>", "</i>", "<br/>"]), max_size=14
    )
)
def test_sentences_and_gaps_make_up_the_text_and_part_no_pair_from_its_words(pieces):
    marked = joined(tag_mark(x) if x[0] == "<" else x for x in pieces)
    paragraph = Paragraph(marked)
    bounds = [0, *itertools.chain(*paragraph.spans(paragraph.starts("en"))), len(paragraph.text)]
    parts = [paragraph[start:stop] for start, stop in itertools.pairwise(bounds)]
    assert joined(itertools.chain(*parts)) == marked
    assert not any(isinstance(x, str) and x.strip() for gap in parts[::2] for x in gap)
    pairs = partners(marked)
    assert all(pairs[x] in sentence for sentence in parts[1::2] for x in sentence if x in pairs)


def test_a_new_machine_translation_leaves_no_old_one_to_correct_in_vain(tmp_path):
    for text in ("Alt.", "Neu."):
        save_memory(tmp_path / "a.tmx", {("en", "de"): [Entry(["Hello."], [text], Place(file="a"), machine=True)]})
    assert [x.text for x in ElementTree.parse(tmp_path / "a.tmx").iter("seg")] == ["Hello.", "Neu."]
