import re

import html5lib
import pytest

SHOWN = {"alt", "title", "placeholder", "aria-label", "summary", "value", "lang"}


def parsed(page):
    return html5lib.parse(page, namespaceHTMLElements=False)


@pytest.mark.parametrize("sample", ["article-form", "planets-table"])
def test_a_real_page_keeps_its_tree_and_all_that_is_shown_is_translated(translate, real_data, sample):
    path = real_data / f"files/html/{sample}.html"
    assert translate(path, None, model=str) == path.read_bytes().replace(b'lang="en-US"', b'lang="de"')
    old, new = parsed(path.read_bytes()), parsed(translate(path, None))
    for before, after in zip(old.iter(), new.iter(), strict=True):
        assert (before.tag, before.attrib.keys()) == (after.tag, after.attrib.keys())
        assert {x for x in before.attrib if before.get(x) != after.get(x)} == before.attrib.keys() & SHOWN
        for one, other, is_code in (
            (before.text, after.text, before.tag in ("script", "style")),
            (before.tail, after.tail, 0),
        ):
            words = [re.findall(r"[A-Za-z]{3,}", x or "") for x in (one, other)]
            assert words[1] == (
                words[0] if is_code or not isinstance(before.tag, str) else [x.swapcase() for x in words[0]]
            )


@pytest.mark.parametrize(
    ("page", "read", "expected"),
    [
        (
            "<P>A <B>red</B>\n  door&nbsp;now.\n<p>Go",
            ["A red door now.", "Go"],
            "<P>a <B>RED</B> DOOR&nbsp;NOW.\n<p>gO",
        ),
        ("<p>Run <code>ls <b>all</b></code> now", ["Run X now"], "<p>rUN <code>ls <b>all</b></code> NOW"),
        ("<p>{% if n > 1 %}Files{% endif %}", ["Files"], "<p>{% if n > 1 %}fILES{% endif %}"),
        ("<p>Press <button>Save</button> now", ["Press Save now"], "<p>pRESS <button>sAVE</button> NOW"),
        (
            "<p>Go to <ruby>Kyoto<rt>kyo</rt></ruby> now",
            ["Go to Kyoto now"],
            "<p>gO TO <ruby>kYOTO<rt>kyo</rt></ruby> NOW",
        ),
        ("<textarea>\nOne\nTwo</textarea>", ["One", "Two"], "<textarea>\noNE\ntWO</textarea>"),
        (
            "<!-- <meta charset=koi8-r> --><iframe title=Map></iframe>",
            ["Map"],
            '<!-- <meta charset=koi8-r> --><iframe title="mAP"></iframe>',
        ),
        ("<p translate=no>Keep<p>Go", ["Go"], "<p translate=no>Keep<p>gO"),
        (
            "<div translate=no>Keep<p translate=yes>Go</div>On",
            ["Go", "On"],
            "<div translate=no>Keep<p translate=yes>gO</div>oN",
        ),
        ("<script>a<b; '<p>no'</script><style>p{}</style><pre>no\n no</pre><!-- no -->", [], None),
        ("<p>See <img src=a.png alt='A cat'> it", ["See it", "A cat"], '<p>sEE <img src=a.png alt="a CAT"> IT'),
        ("<a href=a>Home</a> | <a href=b>News</a>", ["Home", "News"], "<a href=a>hOME</a> | <a href=b>nEWS</a>"),
        ("<input type=submit name=action value=Save>", [], None),
        ("<select><option>Tea</select>", ["Tea"], '<select><option value="Tea">tEA</select>'),
        ("<input value=Keep><input type=submit value=Go>", ["Go"], '<input value=Keep><input type=submit value="gO">'),
        ("<p>One<table><td>Cell</table><p>Two", ["One", "Two", "Cell"], "<p>oNE<table><td>cELL</table><p>tWO"),
        ("<p>Tea &copy now, 1 < 2", ["Tea © now, 1 < 2"], "<p>tEA © NOW, 1 &lt; 2"),
    ],
)
def test_what_is_translated_and_how_it_is_written(translate, page, read, expected):
    assert translate("a.html", page).decode() == (expected or page)
    assert sorted(translate.read) == sorted(read)


def test_a_translation_cannot_become_markup(translate):
    output = translate("a.html", '<p title="Hi there">Hello</p>', model=lambda _: '"><script>a & b</script>')
    (paragraph,) = parsed(output).find("body")
    assert (paragraph.text, paragraph.get("title"), len(paragraph)) == ('"><script>a & b</script>',) * 2 + (0,)


@pytest.mark.parametrize(
    "page",
    [
        '<html><head><meta charset="iso-8859-1"></head><p>Café</p>'.encode("latin-1"),
        "<html><head></head><p>Café</p>".encode(),
        "<html><head></head><p>Café</p>".encode("utf-16"),
    ],
)
def test_a_browser_reads_the_output_in_the_right_encoding_and_language(translate, page):
    root = html5lib.parse(translate("a.html", page), namespaceHTMLElements=False, useChardet=False)
    assert (root.findtext(".//p"), root.get("lang")) == ("cAFÉ", "de")
