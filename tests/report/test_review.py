"""`translate --report`."""

import pytest
from lxml import html
from playwright.sync_api import expect

import jaxdocmt
from jaxdocmt.evaluation.hallucination import Checker
from jaxdocmt.formats.parts import Known
from jaxdocmt.report import review
from jaxdocmt.systems.sentence import Translation
from jaxdocmt.systems.sentence_pairs import SentencePair, TranslatedFile
from jaxdocmt.systems.warnings import NOT_PLACED
from jaxdocmt.text.guidance import Guidance
from jaxdocmt.text.markup.marks import Mark, Role, tag_mark
from tests.formats.conftest import translate  # noqa: F401
from tests.helpers import replace_search, untrained_system

HOSTILE = '<img src=x onerror="alert(1)"> & </div><script>alert(2)</script>'


@pytest.fixture(autouse=True)
def _checks_of_the_text_alone(monkeypatch):
    monkeypatch.setattr(review, "_checker_of", lambda _: Checker(None))


def pair(source, target, line=1, known=None, written=(), warnings=()):
    texts = ([x] if isinstance(x, str) else x for x in (source, target))
    return SentencePair(*texts, line, False, known, written, frozenset(warnings))


def page_of(path, *pairs, name="a.md", languages=("en", "de")):
    report = review.Review(path, name)
    report.add(TranslatedFile(name, languages, pairs, []), untrained_system(1), Guidance())
    report.write({})
    return html.parse(path).getroot()


def texts(page, path):
    return [" ".join(x.text_content().split()) for x in page.xpath(path)]


def test_doubtful_sentences_come_first_and_then_all_in_order(translate, write, tmp_path):  # noqa: F811
    model = {
        "It has 12 rooms.": "Es hat 21 Zimmer.",
        "Come in.": "Komm herein.",
        "The garden is large, and there is a pond behind the old barn.": "Der Garten.",
    }
    text, report = "Good day. It has 12 rooms. Come in.\n\n" + [*model][-1], tmp_path / "r.html"
    memory = write("old.tsv", "Good day.\tGuten Tag.\n")
    plain = translate("a.md", text, f"--memory={memory}", model=model.get)
    assert translate("a.md", text, f"--memory={memory}", f"--report={report}", model=model.get) == plain
    assert "To check: 2 of 4 sentences." in translate.log
    page = html.parse(report).getroot()
    assert texts(page, "//*[@id='check']//*[contains(@class, 'target')]") == ["Der Garten.", "Es hat 21 Zimmer."]
    assert texts(page, "//*[@id='check']//*[@class='doubt']/b") == ["omission", "number"]
    assert texts(page, "//*[@id='check']//*[@class='place']") == ["line 3", "line 1"]
    assert texts(page, "//*[@id='text']//*[contains(@class, 'source')]") == ["Good day.", *model]
    assert texts(page, "//*[contains(@class, 'origin')]") == ["memory From old.tsv."]
    assert {x.get("href")[1:] for x in page.iter("a")} <= {*page.xpath("//@id")}


def test_what_context_changed_is_marked_but_no_tag_or_placeholder(tmp_path):
    bold, code = (tag_mark("<b>"), tag_mark("</b>")), Mark("`lamp.py`", Role.WORD)
    written = [("It is old in X.", Translation("Sie ist in X alt.", draft="Es ist in X alt."))]
    source, target = ["It is old in ", code, "."], [bold[0], "Sie ist", bold[1], " in ", code, " alt."]
    page = page_of(tmp_path / "r.html", pair(source, target, written=written))
    assert (texts(page, "//mark"), texts(page, "//del")) == (["Sie"], ["Es"])
    assert texts(page, "//*[contains(@class, 'target')]") == ["<b>Sie ist</b> in `lamp.py` alt."]
    assert texts(page, "//*[@class='draft']/span") == ["Es ist in … alt."]


def test_a_document_model_is_compared_with_its_sentences_alone(untrained, monkeypatch, write, tmp_path):
    def search(prompt):
        texts = ["Eine Lampe.", "Sie ist alt."] if prompt.wanted == 2 else [alone[vocabulary.decode(prompt.sources[0])]]
        return [[*map(vocabulary.encode, texts)]]

    alone, vocabulary = {"A lamp.": "Eine Lampe.", "It is old.": "Es ist alt."}, untrained.target_vocabulary
    replace_search(monkeypatch, search)
    untrained.translate_file(write("a.txt", "A lamp. It is old.\n"), tmp_path / "b.txt", report=tmp_path / "r.html")
    page = html.parse(tmp_path / "r.html").getroot()
    assert (texts(page, "//mark"), texts(page, "//del")) == (["Sie"], ["Es"])


def test_text_too_long_to_score_is_checked_without_the_model(untrained, monkeypatch, tmp_path):
    monkeypatch.setattr(review, "_checker_of", lambda _: Checker(untrained))
    page = page_of(tmp_path / "r.html", pair(" ".join(f"word{x}" for x in range(9000)), "Wort"))
    assert "omission" in texts(page, "//*[@id='check']//*[@class='doubt']/b")


def test_a_persons_translation_is_doubted_last(tmp_path):
    theirs = pair("It has 12 rooms.", "Es hat 21 Zimmer.", line=1, known=Known(["Es hat 21 Zimmer."]))
    page = page_of(tmp_path / "r.html", theirs, pair("Come in.", "Komm herein.", line=2, warnings=[NOT_PLACED]))
    assert texts(page, "//*[@id='check']//*[@class='doubt']/b") == ["tag", "number"]


def test_python_writes_a_memory_and_a_report_into_a_new_output_folder(saved, write, tmp_path):
    write("docs/a.txt", "Go.\n")
    out, memory = tmp_path / "out", {"Go.": "Los."}
    jaxdocmt.load(saved).translate_file(
        tmp_path / "docs", out, memory=memory, save_memory=out / "m.tmx", report=out / "r.html"
    )
    assert all("Los." in (out / name).read_text() for name in ("a.txt", "m.tmx", "r.html"))


@pytest.mark.parametrize("name", ["a.txt", "output", "none/r.html", "."])
def test_a_report_replaces_no_input_or_output(translate, tmp_path, name):  # noqa: F811
    assert translate("a.txt", "Go.\n", f"--report={tmp_path / name}", fails_with="jaxdocmt: ") is None
    assert (tmp_path / "a.txt").read_text() == "Go.\n"


@pytest.mark.slow
def test_text_stays_text_and_fits_a_phone(visit, tmp_path):
    path, word = tmp_path / "r.html", "Donaudampfschiff" * 20
    known, written = Known([HOSTILE], HOSTILE), [("It is old.", Translation("هي قديمة.", draft=HOSTILE))]
    pairs = pair(HOSTILE, HOSTILE, known=known), pair(word, word), pair("It is old.", "هي قديمة.", written=written)
    page_of(path, *pairs, name=HOSTILE, languages=("en", "ar"))
    with visit(path, viewport={"width": 320, "height": 600}) as page:
        assert page.locator("img, script").count() == 0
        assert page.locator("#s1 .source").inner_text() == HOSTILE
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert page.locator("#s3 .target:lang(ar):dir(rtl), #s3 .source:lang(en):dir(ltr)").count() == 2


@pytest.mark.slow
def test_a_long_report_is_used_by_keyboard(visit, tmp_path):
    pairs = [pair(f"Room {x} is free.", f"Zimmer {x + (x == 2500)} ist frei.", line=x) for x in range(1, 3001)]
    page_of(path := tmp_path / "r.html", *pairs)
    with visit(path) as page:
        for key in ("Tab", "Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#s2500")).to_be_in_viewport()
        for key in ("Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#doubt-2500")).to_be_in_viewport()
        for key in ("Tab", "Tab", "ArrowRight"):
            page.keyboard.press(key)
        expect(page.locator("#text .row:visible")).to_have_count(1)
