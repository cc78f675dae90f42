import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from jaxdocmt.formats.parts import Segment
from jaxdocmt.systems.segments import PlainSegment
from jaxdocmt.text.markup.marks import plain
from jaxdocmt.text.markup.units import Units
from tests.helpers import alignment_of

PLACEHOLDERS = ["%s", "%1$d", "{name}", "{{ x }}", "https://example.org/a_(b)?c=1"]
WORDS = st.lists(st.sampled_from(["the", "red", "house", "X", "Y", "Z", "is.", "字", "", *PLACEHOLDERS]), max_size=4)
SOURCES = st.recursive(
    WORDS.map(" ".join),
    lambda inner: st.tuples(st.sampled_from(["<b>{}</b> {}", "{}<i>{}</i>", "{} <br/>{}"]), inner, inner).map(
        lambda parts: parts[0].format(*parts[1:])
    ),
)


def restored(source, translation, **links):
    """One translation serves for every unit, unless a list gives each its own."""
    units = Units([source])
    texts = translation if isinstance(translation, list) else [translation] * len(units.stripped)
    pairs = zip(units.stripped, texts, strict=True)
    marked, certain = units.restore([(y, [alignment_of(x.text, y, **links)] * x.needs_alignment) for x, y in pairs])
    return plain(marked), certain


@settings(max_examples=500)
@given(SOURCES, st.lists(st.sampled_from(["das", "red", "Haus.", "house", "X", "Y", "Z", "47", "字"]), min_size=1))
def test_whatever_a_model_writes_each_mark_comes_back_once_and_well_nested(source, words):
    def marks(text):
        return sorted(re.findall("|".join([r"<[^>]+>", *map(re.escape, PLACEHOLDERS)]), text))

    output, _ = restored(source, " ".join(words))
    assert marks(output) == marks(source)
    etree.fromstring(f"<p>{output}</p>")


@pytest.mark.parametrize(
    ("source", "translation", "links", "expected"),
    [
        (
            "I saw a <b>red car</b>.",
            "Ein rotes Auto sah ich.",
            {"red": "rotes", "car": "Auto"},
            "Ein <b>rotes Auto</b> sah ich.",
        ),
        (
            "Do <b>not</b> go, not yet.",
            "Geh nicht, noch nicht.",
            {"not": "nicht", "yet": "noch", "go": "Geh"},
            "Geh <b>nicht</b>, noch nicht.",
        ),
        ("<b>Note:</b> stay", "Hinweis: bleib", {"note": "Hinweis"}, "<b>Hinweis:</b> bleib"),
        ("<i>Sit down</i>.", "Setzen Sie sich.", {"sit": "Setzen"}, "<i>Setzen Sie sich</i>."),
        ("I read it<x/> today.", "Heute las ich es.", {"it": "es"}, "Heute las ich es<x/>."),
        (
            "<a>Tea</a> or <b>milk</b>",
            "Milch oder Tee",
            {"tea": "Tee", "milk": "Milch"},
            "<b>Milch</b> oder <a>Tee</a>",
        ),
        ("%s sent {n} files", "47 Dateien kamen von X", {}, "{n} Dateien kamen von %s"),
        ("Plan X costs <i>%d</i>.", "47 kostet Plan X.", {}, "<i>%d</i> kostet Plan X."),
        ("Go.<br><i>Run!</i> Now.", ["Los.", "Lauf! Jetzt."], {"run": "Lauf"}, "Los.<br><i>Lauf!</i> Jetzt."),
        ("<a></a> Use <code>rm -r</code> %s%s", "X Y nutzen", {}, "<a></a> <code>rm -r</code> %s%s nutzen"),
        ("One.\n  Two.\\nThree.", ["Eins.", "Zwei.", "Drei."], {}, "Eins.\n  Zwei.\\nDrei."),
        ("See<x/> Berlin now", "Sieh Berlin jetzt", {"see": "Sieh"}, "Sieh<x/> Berlin jetzt"),
        ("So <b>B</b>erlin", "Also Berlin", {}, "Also <b>Berlin</b>"),
        (" <p>Hello</p>\t", "Hallo", {}, " <p>Hallo</p>\t"),
        ("Ask <b>Tokyo</b> first", "先问东京吧", {"Tokyo": "东 京"}, "先问<b>东京</b>吧"),
        ("%s's hat is old.", "Xs Hut ist alt.", {}, "%ss Hut ist alt."),
        ("{a} told {b} of {c}.", "X sagte Y von Z und Zähnen.", {}, "{a} sagte {b} von {c} und Zähnen."),
        ("It is %d%% full.", "Es ist zu 47 voll.", {}, "Es ist zu %d%% voll."),
        ("It weighs 5&nbsp;kg in all.", "Insgesamt wiegt es 5 kg.", {}, "Insgesamt wiegt es 5&nbsp;kg."),
        ("Stop.&nbsp;Go on now.", "Halt an. Weiter.", {"go": "Weiter"}, "Halt an.&nbsp;Weiter."),
        ("Say &quot;hi&quot; &mdash; now", "Sag „hallo“ – jetzt", {}, "Sag &quot;hallo&quot; &mdash; jetzt"),
        ("Type &lt;city&gt; here.", "Hier X eingeben.", {}, "Hier &lt;city&gt; eingeben."),
        (
            "We ate :pizza: Monday",
            "Wir aßen Montag",
            {"we": "Wir", "ate": "aßen", "Monday": "Montag"},
            "Wir aßen :pizza: Montag",
        ),
        ("the rain kept on\nfalling all day", "der Regen fiel den ganzen Tag", {}, "der Regen fiel\nden ganzen Tag"),
        ("Rose Lane\nOld Town", ["Rosenweg", "Altstadt"], {}, "Rosenweg\nAltstadt"),
        ("Go {a}home{b} now", "Geh jetzt heim", {"home": "heim"}, "Geh jetzt {a}heim{b}"),
        ("%sSign in%s first", "Erst anmelden", {"sign": "anmelden"}, "Erst %sanmelden%s"),
        ("It is {w}px wide", "Es ist X px breit", {}, "Es ist {w}px breit"),
        ("{0} No cats|[1,*] :n cats", ["Keine", "Katzen"], {}, "{0} Keine|[1,*] Katzen"),
        ("&Print", "Drucken", {}, "&Drucken"),
        ("Zoom &Out", "Verkleinern oder so", {}, "Verkleinern &oder so"),
        ("C&ut...", "剪切...", {}, "剪切(&U)..."),
        ("Sa_ve", "Speichern", {}, "_Speichern"),
        ("{n, plural, other {# from {x}}}", "47 d'X", {}, "{n, plural, other {# d’{x}}}"),
        ('<img alt="A cat" src="cat.png">', 'Eine "Katze"', {}, '<img alt="Eine &quot;Katze&quot;" src="cat.png">'),
    ],
)
def test_a_mark_moves_with_its_words(source, translation, links, expected):
    assert restored(source, translation, **links) == (expected, True)


@pytest.mark.parametrize(
    ("source", "read"),
    [
        ("Ask {country} or {account_name} for {file_count} files", "Ask X or Y for 47 files"),
        ("Up 20%% at %H:%M, says %user%", "Up 47 at X, says Y"),
        ("The :attribute of [[page]] is ${ a.b } or $PATH", "The X of Y is Z or Q"),
        ("Open photos/2020/a.jpg, /etc/hosts or D:\\My Files\\b.doc.", "Open X, Y or Z."),
        ("Set max_size with --size=3 in setup.cfg", "Set X with Y in Z"),
        ("Press <b class='a notranslate'>Go on</b> or `go on`", "Press X or Y"),
        (":bulb: Try it, @sam! #tips", "Try it, X!"),
        ("Nice day #sun #sea", "Nice day"),
        ("写信给a@example.org或看https://example.org/b吧", "写信给 X 或看 Y 吧"),
        ("Move to %d,%d or 3.{minor} now", "Move to 47 or X now"),
        ("Remove \\(total) notes with Ctrl+D", "Remove X notes with Y"),
        ("Go to http://a.org/&b or {{ _c }}", "Go to X or Y"),
        ("Read <a href='a>b'>this</a> now", "Read this now"),
        ("Fill in <your name> here", "Fill in X here"),
        *(
            (prose, prose)
            for prose in (
                "He/she and/or they drive 50 km/h, 24/7, since 1/2/2020.",
                "It costs $5 or US$6, i.e. 10% more, at 9:30 a.m. in the U.S.",
                "R&D at AT&T, Johnson&Johnson and black&white",
                "Rock&roll isn`t dead, it`s just...de trop.",
                "My iPhone was #1: a 3 < 4 > 2 thing -- or so.",
            )
        ),
    ],
)
def test_the_model_reads_all_that_is_language_and_nothing_else(source, read):
    assert [unit.text for unit in Units([source]).stripped] == [read]


def test_a_pair_whose_words_are_not_found_holds_words_of_the_sentence():
    output = restored("You <b>may</b> open the gate.", "Sie dürfen das Tor öffnen.")
    assert output == ("Sie <b>dürfen</b> das Tor öffnen.", False)


@pytest.mark.parametrize("guard", [[], ["--noguard"]])
def test_placeholders_that_count_by_their_place_keep_their_order(translate, guard):
    def model(text):
        pieces = {"We wrote to X": "Wir schrieben an X", "47 days ago.": "vor 47 Tagen."}
        return pieces.get(text, "Wir schrieben vor 47 Tagen an X.")

    output = translate("a.txt", "We wrote to %s %d days ago.\nWe wrote to %1$s %2$d days ago.\n", *guard, model=model)
    assert output.decode() == "Wir schrieben an %s vor %d Tagen.\nWir schrieben vor %2$d Tagen an %1$s.\n"
    assert "On line 1, the place of a tag" in translate.log
    assert restored("Send %s %d", "47 an X") == ("%s an %d", False)  # Whatever a later step has made of it.


def test_of_a_paragraph_only_the_sentence_with_the_tag_is_aligned(translate):
    output = translate("a.txt", "Cafe\u0301  is open. It has <b>red</b> doors. Come in.\n")
    assert translate.aligned == ["It has red doors."]
    assert output.decode() == "cAFÉ  IS OPEN. iT HAS <b>RED</b> DOORS. cOME IN.\n"


def test_only_lines_with_a_tag_inside_are_aligned_and_nothing_is_translated_twice(translate):
    output = translate("a.txt", "No tag.\n<p>All of %s</p>\nOne is <b>here. And</b> here.\n")
    assert output == b"nO TAG.\n<p>aLL OF %s</p>\noNE IS <b>HERE. aND</b> HERE.\n"
    assert (translate.read, translate.aligned) == (
        ["No tag.", "All of X", *translate.aligned],
        ["One is here.", "And here."],
    )


def test_an_alignment_serves_a_translation_that_was_changed_afterwards():
    drafted = alignment_of("I saw the red car.", "Ich sah der rote Wagen.", red="rote", car="Wagen")
    marked, certain = Units(["I saw the <b>red car</b>."]).restore([("Nun, ich sah den roten Wagen.", [drafted])])
    assert (plain(marked), certain) == ("Nun, ich sah den <b>roten Wagen</b>.", True)


def test_a_placeholder_that_the_model_drops_or_doubles_comes_back_once_with_a_warning(translate):
    output = translate(
        "a.txt", "Fine.\n{a} saw {b} at {c}.\n", model=lambda text: "Y sah Y." if "X" in text else "Gut."
    )
    assert output.decode() == "Gut.\n{a} {b} sah {c}.\n"
    assert "On line 2, the place of a tag" in translate.log


def test_each_variant_of_an_icu_message_is_translated(translate):
    message = "{n, plural, offset:1 one {# cat of {owner}} other {{g, select, f {her # cats} other {cats}}}}"
    expected = "{n, plural, offset:1 one {# CAT OF {owner}} other {{g, select, f {HER # CATS} other {CATS}}}}"
    assert translate("a.txt", f"See {message}.\n").decode() == f"sEE {expected}.\n"
    assert {"1 cat of X", "her 47 cats"} <= set(translate.read)


def test_tabs_and_an_indent_stay_and_each_field_is_translated_apart(translate):
    assert translate("a.txt", "  one\ttwo\t\t3\t \n") == b"  ONE\tTWO\t\t3\t\n"
    assert translate.read == ["one", "two"]


def test_a_line_of_tags_ends_no_document():
    assert [PlainSegment(Segment([line]), entities=True).blank for line in ("<br>", "<p></p>", " ")] == [
        False,
        False,
        True,
    ]


def test_deep_nesting_is_no_trouble():
    tags, messages = "<b>2 " * 3000 + "old" + "</b>" * 3000, "{n, select, a {old " * 500 + "}}" * 500
    assert plain(Units([tags]).restore([("alt", [])])[0]).count("<b>") == 3000
    assert restored(messages, "alt X")[0].count("select") == 500


@pytest.mark.parametrize("command", ["check", "score"])
def test_subtitles_are_not_taken_for_lines(cli, write, saved, command):
    path = write("a.SRT", "1\n00:00:01,000 --> 00:00:02,000\nHello.\n")
    cli(command, f"--model={saved}", f"--source={path}", f"--target={path}", fails_with="one segment a line")


def test_percentages_are_text_and_a_line_of_marks_is_copied(translate):
    assert translate("a.txt", "A 5%d rise, 10% of it.\n<b>%s</b>\n") == b"a 5%D RISE, 10% OF IT.\n<b>%s</b>\n"


def test_capitals_are_read_in_sentence_case_and_come_back(translate):
    output = translate("a.txt", "STOP! AM I A %s?\nNASA lives.\n", model=lambda text: f"{text} ß")
    assert translate.read == ["Stop!", "Am I a X?", "NASA lives."]
    assert output.decode() == "STOP! SS AM I A %s? SS\nNASA lives. ß\n"
