"""Word, PowerPoint, OpenDocument and EPUB."""

import io
import random
import re
import struct
import zipfile
from collections import Counter

import docx as python_docx
import pptx as python_pptx
import pytest
from lxml import etree

from jaxdocmt.formats import packages
from jaxdocmt.formats.choosing import parts_of as read
from jaxdocmt.formats.office.opendocument_revisions import widen_changes
from jaxdocmt.formats.parts import Source
from tests.formats.documents import all_text, archive, docx, epub, field, main_part, odt, parts_of, pptx, run

SAMPLES = [
    *(f"docx/{x}.docx" for x in ("comments", "headers-footers", "mixed", "table-lists", "text-box-chart")),
    *(f"docx/{x}.docx" for x in ("text-box-vml", "tracked-changes", "tracked-move", "wiki-links")),
    *("pptx/comments-links.pptx", "pptx/table-notes.pptx", "odt/mixed.odt", "odt/tracked-changes.odt"),
    "epub/wasteland.epub",
]
RUNS = {"r", "t", "delText", "span", "s", "proofErr", "lastRenderedPageBreak", "soft-page-break", "lang"}
# What a reader sees and is not to be translated in the samples: the results of fields, names, and comments.
KEPT = {"creator", "initial-creator", "docAuthor", "note-citation", "fld", "bookmark-ref", "sequence", "title", ""}
KEPT |= {"subject", "date", "time", "user-defined", "description", "creation-time", "keywords", "variable-set"}
KEPT |= {"page-number", "page-count"}
LIKE_CODE = {"the", "errans", "tar", "raftseries"}  # The sample lacks the spaces in theTerrans and StarCraftseries.


def paragraph(*content):
    return f"<w:p>{''.join(content)}</w:p>"


def name(element):
    return etree.QName(element).localname if isinstance(element.tag, str) else ""


def trees(content):
    names = (".xml", ".xhtml", ".opf", ".ncx")
    return {x: etree.fromstring(y) for x, y in parts_of(content).items() if x.endswith(names) and y.strip()}


def original_trees(content):
    """One sample has a tracked change within a word, which is widened."""
    found = trees(content)
    if "content.xml" in found:
        widen_changes(found["content.xml"])
    return found


def without_language(root):
    text = etree.tostring(root, method="c14n").decode()
    text = re.sub(r"<w:lang [^>]*></w:lang>|<w:themeFontLang[^>]*>|<dc:language>[^<]*", "", text)
    return re.sub(r' (?:xml:lang|lang|err|fo:language|fo:country)="[^"]*"', "", text)


def shown(root):
    """Each paragraph's own text, without that of the fields and the paragraphs in it."""

    def text_of(element, is_paragraph):
        is_field = name(element) in KEPT and not is_paragraph
        if is_field or name(element) in ("instrText", "posOffset", "pctWidth", "pctHeight", "align", "del", "moveFrom"):
            return ""
        inner = (("" if name(x) in ("p", "h") else text_of(x, False)) + (x.tail or "") for x in element)
        return (element.text or "") + "".join(inner)

    paragraphs = (x for x in root.iter("{*}p", "{*}h", "{*}div") if x.find("{*}div") is None)
    return [re.sub(r"\s", "", text_of(x, True)) for x in paragraphs]


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_copy_changes_only_the_language(translate, real_data, sample):
    original = (real_data / "files" / sample).read_bytes()
    output = translate(real_data / "files" / sample, None, model=str)
    assert [*parts_of(output)] == [*parts_of(original)]
    old, new = original_trees(original), trees(output)
    for part, content in parts_of(output).items():
        assert content == parts_of(original)[part] or without_language(new[part]) == without_language(old[part]), part
    assert re.search(rb'(?:lang|w:val|language)(?:="|>)de', b"".join(parts_of(output).values()))


@pytest.mark.parametrize("sample", SAMPLES)
def test_all_that_is_shown_is_translated_once_and_all_else_stays(translate, real_data, sample):
    def elements(root):
        own = (
            x for x in root.iter() if name(x) not in RUNS and not any(name(y) == "rPr" for y in (x, *x.iterancestors()))
        )
        addresses = ("id", "href", "anchor", "embed", "name", "fldCharType", "author", "change-id")
        return Counter((x.tag, *(y for key, y in x.items() if key.endswith(addresses))) for x in own)

    old = original_trees((real_data / "files" / sample).read_bytes())
    new = trees(translate(real_data / "files" / sample, None))
    for part in old:
        assert elements(new[part]) == elements(old[part]), part
        assert [x.text for x in new[part].iter("{*}instrText")] == [x.text for x in old[part].iter("{*}instrText")]
        for before, after in zip(shown(old[part]), shown(new[part]), strict=True):
            if "Layout" in part or "Master" in part:
                assert after == before
                continue
            assert after.casefold() == before.casefold(), part
            assert {x for x in re.findall("[a-z]{3,}", before) if x in re.findall("[a-z]+", after)} <= LIKE_CODE, after


def test_a_sentence_is_one_segment_and_its_runs_keep_their_looks(translate):
    noise = '<w:proofErr w:type="spellStart"/><w:bookmarkStart w:id="1" w:name="_GoBack"/><w:bookmarkEnd w:id="1"/>'
    body = paragraph(
        run("The sm", '<w:lang w:val="en-GB"/>'), noise, run("all ", "<w:noProof/>"),
        run("gar", "<w:b/>"), run("den", '<w:b/><w:spacing w:val="-3"/>'), run(" is 9 m"),
        run("2", '<w:vertAlign w:val="superscript"/>'), run(" &amp; g"), run("r", "<w:i/>"), run("een."),
    )  # fmt: skip
    root = main_part(translate("a.docx", docx(body)))
    assert translate.read == ["The small garden is 9 m & green."]
    runs = [
        (x.findtext("{*}t"), [name(y) for y in x.iterfind("{*}rPr/*") if name(y) != "lang"]) for x in root.iter("{*}r")
    ]
    assert [x for x in runs if x[1]] == [("GARDEN", ["b"]), ("2", ["vertAlign"])]
    assert "".join(text for text, _ in runs) == "tHE SMALL GARDEN IS 9 M2 & GREEN."


def test_fields_code_and_formulas_stay_and_a_link_s_words_are_translated(translate):
    formula = "<m:oMath><m:r><m:t>sum</m:t></m:r></m:oMath>"
    body = paragraph(
        run("On "), field("DATE", run("Monday")), run(" see "), field('HYPERLINK "a.html"', run("the map")),
        run(" for "), run("main", '<w:rStyle w:val="VerbatimChar"/>'), run(" and "), formula,
        run("secret", "<w:vanish/>"),
    )  # fmt: skip
    code = paragraph('<w:pPr><w:pStyle w:val="SourceCode"/></w:pPr>', run("print this"))
    output = translate("a.docx", docx(body + code))
    assert translate.read == ["On X see the map for Y and Z"]
    assert all_text(output) == 'oN DATEMonday SEE HYPERLINK "a.html"THE MAP FOR main AND sumsecretprint this'


def test_tracked_changes_stay_tracked(translate):
    deleted = '<w:del w:id="1"><w:r><w:delText>blue</w:delText></w:r></w:del>'
    body = paragraph(run("A "), deleted, f'<w:ins w:id="2">{run("red")}</w:ins>', run(" door."))
    root = main_part(translate("a.docx", docx(body)))
    assert translate.read == ["A red door.", "blue"]
    assert (root.findtext(".//{*}del/{*}r/{*}delText"), root.findtext(".//{*}ins/{*}r/{*}t")) == ("BLUE", "RED")


@pytest.mark.parametrize(
    ("pieces", "deleted", "inserted"),
    [
        (["In ", "-3", "+6", "0 days"], "30", "60"),
        (["Pay 1", "0", "+0", " euros"], "10", "100"),
        (["It is ", "+un", "lawful"], "LAWFUL", "UNLAWFUL"),
        (["In 1", "-5", "0 days"], "150", "10"),
        (["The ", "+red ", "door"], "", "RED"),
    ],
)
def test_a_change_within_a_word_becomes_one_of_the_whole_word(translate, pieces, deleted, inserted):
    changes = {
        "-": '<w:del w:id="1"><w:r><w:delText>{}</w:delText></w:r></w:del>',
        "+": f'<w:ins w:id="2">{run("{}")}</w:ins>',
    }
    body = paragraph(*(changes[x[0]].format(x[1:]) if x[0] in changes else run(x) for x in pieces))
    root = main_part(translate("a.docx", docx(body)))
    texts = ["".join(text for x in root.iter(f"{{*}}{tag}") for text in x.itertext()).strip() for tag in ("del", "ins")]
    assert texts == [deleted, inserted]
    assert translate.read[0] == "".join(x.removeprefix("+") for x in pieces if x[0] != "-")


@pytest.mark.parametrize("cut", range(5))
@pytest.mark.parametrize(("instruction", "result"), [("DATE", "Monday"), ("HYPERLINK a", "mONDAY")])
def test_text_after_a_field_is_translated_wherever_an_insertion_begins(translate, cut, instruction, result):
    runs = re.findall("<w:r>.*?</w:r>", field(instruction, run("Monday")))
    inserted = f'<w:ins w:id="1">{"".join(runs[cut:])}{run(" we leave")}</w:ins>'
    output = translate("a.docx", docx(paragraph(run("On "), *runs[:cut], inserted)))
    assert "".join(x.text for x in main_part(output).iter("{*}t")) == f"oN {result} WE LEAVE"
    assert "".join(x.text for x in main_part(output).iterfind(".//{*}ins//{*}t")).endswith("WE LEAVE")


def tracked_odt(pieces):
    regions, text, comment = "", "", "<office:change-info><text:p>Why</text:p></office:change-info>"
    for at, piece in enumerate(pieces):
        change = f'text:change-id="ct{at}"'
        if piece[0] == "-":
            region = f"<text:deletion>{comment}<text:p>{piece[1:]}</text:p></text:deletion>"
            text += f"<text:change {change}/>"
        elif piece[0] == "+":
            region = f"<text:insertion>{comment}</text:insertion>"
            text += f"<text:change-start {change}/><text:span>{piece[1:]}</text:span><text:change-end {change}/>"
        else:
            text += f'<text:span text:style-name="Bold">{piece}</text:span>' if at % 3 != 1 else piece
            continue
        regions += f'<text:changed-region text:id="ct{at}">{region}</text:changed-region>'
    return odt(f"<text:tracked-changes>{regions}</text:tracked-changes><text:p>{text}</text:p>")


def accepted_and_rejected(content):
    root = etree.fromstring(parts_of(content)["content.xml"])
    regions = {x.values()[0]: "".join(x[0][-1].itertext()) for x in root.iter("{*}changed-region")}
    text = etree.tostring(root.find("{*}body/{*}p"), encoding="unicode")
    rejected = re.sub("<text:change-start .*?<text:change-end [^>]*>", "", text)
    rejected = re.sub('<text:change text:change-id="(.*?)"/>', lambda match: regions[match[1]], rejected)
    return [re.sub("<[^>]*>", "", x) for x in (text, rejected)]


@pytest.mark.parametrize(
    ("pieces", "read"),
    [
        (["Pay 1", "-5", "+7", "0a now"], {"Pay 170a now", "150a"}),
        (["It is ", "+un", "law", "ful"], {"It is unlawful", "lawful"}),
        (["It is ", "-un", "lawful", " now"], {"It is lawful now", "unlawful"}),
        (["The ", "+red ", "door"], {"The red door"}),
    ],
)
def test_opendocument_s_change_within_a_word_is_translated_as_whole_words(translate, pieces, read):
    translate("a.odt", tracked_odt(pieces))
    assert {*translate.read} - {"Why"} == read


def test_opendocument_s_widened_change_keeps_the_word_s_formatting(translate):
    root = etree.fromstring(parts_of(translate("a.odt", tracked_odt(["organi", "-s", "+z", "e"])))["content.xml"])
    assert [x.text for x in root.iter("{*}span") if "Bold" in x.values()] == ["ORGANISE", "ORGANIZE"]


@pytest.mark.parametrize("seed", range(20))
def test_opendocument_s_changes_can_still_be_accepted_or_rejected(translate, seed):
    rng = random.Random(seed)
    pieces = ["a", *(rng.choice(["", "", "+", "-"]) + rng.choice(["bc", "d e", "f gh"]) for _ in range(7))]
    new, old = ("".join(x.lstrip("+-") for x in pieces if x[0] != without).upper() for without in "-+")
    accepted, rejected = accepted_and_rejected(translate("a.odt", tracked_odt(pieces)))
    assert accepted == new
    assert rejected.replace(" ", "") == old.replace(" ", "")  # Spaces are placed for the accepted sentence.


def test_raised_letters_do_not_run_into_their_words_and_a_bound_control_is_set_free(translate):
    raised = '<w:vertAlign w:val="superscript"/>'
    body = paragraph(run("The 1"), run("st", raised), run(" of Acme"), run("TM", raised), run(" came."))
    root = main_part(
        translate(
            "a.docx", docx(f"<w:sdt><w:sdtPr><w:dataBinding/></w:sdtPr><w:sdtContent>{body}</w:sdtContent></w:sdt>")
        )
    )
    assert translate.read == ["The 1st of Acme came."]
    assert [x.findtext("{*}t") for x in root.iter("{*}r") if x.find(".//{*}vertAlign") is not None] == ["TM"]
    assert root.find(".//{*}dataBinding") is None


def test_notes_cells_and_boxes_follow_the_running_text_and_a_box_s_copy_is_not_read_again(tmp_path):
    box = f"<w:pict><w:txbxContent>{paragraph(run('Box'))}</w:txbxContent></w:pict>"
    both = f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    both = f"<w:r><mc:AlternateContent>{both}</mc:AlternateContent></w:r>"
    table = f"<w:tbl><w:tr><w:tc>{paragraph(run('Cell'))}</w:tc></w:tr></w:tbl>"
    body = paragraph(run("A lamp."), both) + table + paragraph() + paragraph(run("It is red."))
    (tmp_path / "a").write_bytes(docx(body, f"<w:footnote>{paragraph(run('Note'))}</w:footnote>"))
    (part,) = read(Source(tmp_path / "a"), "docx")
    assert [x.content[0] for x in part.segments] == ["A lamp.", "It is red.", "Box", "Cell", "Note"]
    assert not any(x.opens_document for x in part.segments)
    assert (
        all_text(
            part.write([[x.upper() if isinstance(x, str) else x for x in y.content] for y in part.segments])
        ).count("BOX")
        == 2
    )


def test_spans_of_opendocument_that_look_alike_are_merged(translate):
    def style(name, properties):
        return f'<style:style style:name="{name}"><style:text-properties {properties}/></style:style>'

    styles = style("T1", 'fo:language="en"') + style("T2", 'fo:font-weight="bold"')
    spans = '<text:span text:style-name="T1">wind</text:span>ow is <text:span text:style-name="T2">open</text:span>'
    root = main_part(translate("a.odt", odt(f"<text:p>The {spans}<text:tab/>now</text:p>", styles)))
    assert translate.read == ["The window is open", "now"]
    assert [(name(x), x.text) for x in root.find(".//{*}p")] == [("span", "OPEN"), ("tab", None)]


def test_slides_are_read_in_the_order_in_which_they_are_shown(translate):
    presentation = python_pptx.Presentation(io.BytesIO(pptx(["Second", "First"])))
    order = presentation.slides._sldIdLst
    order.insert(0, order[1])
    presentation.save(buffer := io.BytesIO())
    output = python_pptx.Presentation(io.BytesIO(translate("a.pptx", buffer.getvalue())))
    assert translate.read == ["First", "Second"]
    assert [x.shapes.title.text for x in output.slides] == ["fIRST", "sECOND"]


@pytest.mark.parametrize(
    ("sample", "signs"),
    [
        ("docx/table-lists.docx", [b"<w:bidi/>", b"<w:rtl/>", b"<w:bidiVisual/>", b'w:bidi="ar-EG"']),
        ("pptx/table-notes.pptx", [b'rtl="1"', b'lang="ar-EG"']),
        ("odt/mixed.odt", [b'writing-mode="rl-tb"', b'language-complex="ar"']),
        ("epub/wasteland.epub", [b'dir="rtl"', b'progression-direction="rtl"', b"<dc:language>ar<"]),
    ],
)
def test_the_direction_becomes_the_target_s_and_can_be_turned_back(real_data, tmp_path, sample, signs):
    def copied(path, *languages):
        (part,) = read(Source(path, languages=languages), sample.split("/")[0].replace("odt", "odf"))
        (tmp_path / "copy").write_bytes(part.write([x.content for x in part.segments]))
        return b"".join(parts_of((tmp_path / "copy").read_bytes()).values())

    turned = copied(real_data / "files" / sample, "en", "ar")
    assert [x for x in signs if x not in turned] == []
    if "docx" in sample:
        assert all(
            name(x[0]) != "bidi" or x.pStyle is None
            for x in python_docx.Document(tmp_path / "copy").element.iter("{*}pPr")
        )
    assert signs[0] not in copied(tmp_path / "copy", "ar", "en")


def test_the_same_text_is_read_alike_in_every_format(translate):
    texts = ["A title", "I bought a lamp & a rug. It is red.", "Is it <too> late?"]
    escaped = [x.replace("&", "&amp;").replace("<", "&lt;") for x in texts]
    files = {
        "a.txt": "\n".join(texts),
        "a.md": "# " + "\n\n".join(escaped),
        "a.html": "<h1>{}</h1>\n<p>{}\n<p>{}".format(*escaped),
        "a.docx": docx("".join(paragraph(run(x[:4]), run(x[4:])) for x in escaped)),
        "a.odt": odt("".join(f"<text:p>{x}</text:p>" for x in escaped)),
    }
    seen = []
    for file, content in files.items():
        translate(file, content, "--context_sentences=1")
        seen.append((sorted(translate.read), sorted(translate.prefixes)))
    assert seen == [seen[0]] * len(files)


def test_a_glossary_a_memory_and_a_report_work_in_a_folder_of_them(translate, write, tmp_path):
    write("in/a.docx", docx(paragraph(run("Good "), run("night", "<w:b/>"), run(". The cup is full."))))
    write("in/~$a.docx", "a lock")
    write("in/b.pdf", "%PDF-1.4")
    memory, report = tmp_path / "memory.tmx", tmp_path / "report.html"
    flags = f"--memory={memory}", f"--save_memory={memory}", f"--report={report}"
    translate(tmp_path / "in", None, *flags)
    memory.write_text(memory.read_text("utf-8").replace("NIGHT", "Nacht"), "utf-8")
    translate(tmp_path / "in", None, *flags, f"--glossary={write('terms.tsv', 'cup' + chr(9) + 'CUP')}")
    root = main_part((tmp_path / "output/a.docx").read_bytes())
    assert [x.findtext("{*}t") for x in root.iter("{*}r") if x.find("{*}rPr/{*}b") is not None] == ["Nacht"]
    assert (translate.read, "¶ 1" in report.read_text("utf-8")) == ([], True)
    assert (tmp_path / "output/b.pdf").read_text() == "%PDF-1.4"


def encrypted_zip():
    content = bytearray(docx(""))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    return bytes(content)


def claiming_a_size(size):
    content = bytearray(docx(""))
    struct.pack_into("<I", content, content.index(b"PK\x01\x02") + 24, size)
    return bytes(content)


DRM = '<encryption><CipherReference URI="b/a%20b.xhtml"/></encryption>'
BAD = {
    "a.pdf": (b"%PDF-1.7", "a PDF"),
    "a.doc": (packages.OLD_OFFICE + bytes(600), "older binary format"),
    "locked.docx": (packages.OLD_OFFICE + bytes(600), "encrypted"),
    "zipped.docx": (encrypted_zip(), "encrypted"),
    "locked.odt": (odt("", manifest="<encryption-data/>"), "encrypted"),
    "locked.epub": (epub("<p>Hi</p>", **{"META-INF/encryption.xml": DRM}), "DRM"),
    "cut.docx": (docx(paragraph(run("Hi")))[:-30], "damaged"),
    "empty.docx": (b"", "damaged"),
    "broken.docx": (docx("<w:p>"), "'word/document.xml' is not XML"),
    "other.pptx": (docx(""), "not a PowerPoint presentation"),
    "a.zip": (docx(""), "an archive"),
    "large.docx": (claiming_a_size(2_000_000_000), "more than 1 GB"),
    "lying.docx": (claiming_a_size(5), "damaged"),
    "many.epub": (archive(dict.fromkeys(map(str, range(packages.MAX_PARTS + 1)), "")), "10,000 parts"),
}


@pytest.mark.parametrize("file", BAD)
def test_a_file_that_cannot_be_read_is_told_why(translate, file):
    assert translate(file, BAD[file][0], fails_with=BAD[file][1]) is None


def test_no_name_is_a_path_and_no_other_file_is_read(translate, write, tmp_path):
    secret = write("secret.txt", "Classified words")
    parts = parts_of(docx(paragraph(run("Hi &other; there")), **{"../../escaped": "x", "/absolute": "y"}))
    doctype = f'<!DOCTYPE d [<!ENTITY other SYSTEM "{secret.as_uri()}">]>'.encode()
    output = translate(
        "in/a.docx", archive(parts | {"word/document.xml": doctype + parts["word/document.xml"]}), fails_with="entity"
    )
    assert output is None
    output = translate("in/a.docx", docx(paragraph(run("Hi")), **{"../../escaped": "x"}))
    assert zipfile.ZipFile(io.BytesIO(output)).read("../../escaped") == b"x"
    assert not [*tmp_path.parent.rglob("escaped")]


def test_a_translation_stays_text(translate):
    for file, content in {"a.docx": docx(paragraph(run("Hi"))), "a.epub": epub("<p>Hi</p>")}.items():
        assert all_text(translate(file, content, model=lambda _: "a </w:t> & <b \x0b]]>")).split() == [
            "a",
            "</w:t>",
            "&",
            "<b",
            "]]>",
        ]
