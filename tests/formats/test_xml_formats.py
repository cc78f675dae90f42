import re
from xml.etree import ElementTree

import pytest

XLIFF_1 = """<?xml version="1.0" encoding="UTF-8"?>
<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2"><file source-language="en"><body>
<trans-unit id="1"><source>Café</source><target>Kaffee</target></trans-unit>
<trans-unit id="2">
<source>A <g id="1">red</g> <x id="2"/> &amp; <bpt id="3">[</bpt>more<ept id="3">]</ept></source><note>Kept</note>
</trans-unit>
<group translate="no"><trans-unit id="3"><source>No</source></trans-unit></group>
</body></file></xliff>
"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"><file id="f"><unit id="1">
<segment state="initial"><source>One <pc id="1">big</pc> <mrk id="m" translate="no">Acme</mrk>.</source></segment>
<ignorable><source> </source></ignorable></unit></file></xliff>"""
BOMB = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


def canonical(data):
    return ElementTree.canonicalize(data.decode())


def test_xliff_1_gains_only_its_missing_targets_and_reads_the_others(translate):
    text = 'a <g id="1">RED</g> <x id="2"/> &amp; <bpt id="3">[</bpt>MORE<ept id="3">]</ept>'
    target = f'<target state="needs-review-translation">{text}</target>'
    expected = XLIFF_1.replace("<note>", f"\n{target}<note>").replace('"en"', '"en" target-language="de"')
    assert translate("a.xlf", XLIFF_1).decode() == expected
    assert ["Kaffee"] in translate.prefixes


def test_xliff_2(translate):
    output = translate("a.xml", XLIFF_2, model=lambda text: text.replace("One", "Ein")).decode()
    assert (
        '</source><target>Ein <pc id="1">big</pc> <mrk id="m" translate="no">Acme</mrk>.</target></segment>' in output
    )
    assert re.search(r'trgLang="de".*state="translated"', output, re.DOTALL)


def test_xml_as_other_programs_save_it(translate):
    clean = translate("a.xlf", XLIFF_1).decode()
    assert translate("a.xlf", XLIFF_1.replace("UTF-8", "windows-1252").encode("cp1252")).decode() == clean
    assert translate("a.xlf", "\ufeff\n" + XLIFF_1, "--encoding=latin-1").decode("utf-8-sig") == clean
    assert translate("a.xlf", XLIFF_1.split("\n", 1)[1].encode("latin-1"), "--encoding=latin-1").decode() == clean
    harmless = '?>\n<!DOCTYPE xliff SYSTEM "xliff.dtd" [<!ENTITY e "é">]>'
    assert "Café<" in translate("a.xlf", XLIFF_1.replace("é", "&e;").replace("?>", harmless)).decode()
    for declared in ("UTF-8", "UTF-16"):  # Notepad leaves the declaration as it was.
        saved = "\ufeff" + XLIFF_1.replace("UTF-8", declared).replace("\n", "\r\n")
        expected = "\ufeff" + clean.replace("UTF-8", "UTF-16").replace("\n", "\r\n")
        assert translate("a.XLF", saved.encode("utf-16-le")).decode("utf-16-le") == expected


@pytest.mark.parametrize(
    ("subset", "text"),
    [
        ('<!ENTITY e SYSTEM "{}">', "&e;"),
        ('<!ENTITY e SYSTEM "{}">', "unused"),
        ('<!ENTITY % e SYSTEM "{}"> %e;', "&secret;"),
        (f'<!ENTITY e0 "ha">{BOMB}', "&e12;"),
    ],
)
def test_external_and_runaway_entities_are_refused(translate, write, subset, text):
    secret = write("secret", "<!ENTITY secret 'swordfish'>")
    doctype = f"?><!DOCTYPE xliff [{subset.format(secret)}]>"
    assert translate("a.xlf", XLIFF_1.replace("?>", doctype).replace("Café", text), fails_with="ntit") is None
    assert "swordfish" not in translate.log


@pytest.mark.parametrize("name", ["216.xlf", "297.xlf"])
def test_an_xliff_sample_is_kept_and_its_segments_are_filled_in(translate, real_data, name):
    data = (real_data / "formats/xliff" / name).read_bytes()
    assert canonical(translate(name, data)) == canonical(data)
    root = ElementTree.fromstring(translate(name, re.sub(rb"(?s)<target>.*?</target>", b"", data), model=str))
    for unit in root.iterfind(".//{*}seg-source/.."):
        source, target = ([*map(ElementTree.tostring, unit.find(f"{{*}}{tag}"))] for tag in ("seg-source", "target"))
        assert target == source != []


@pytest.mark.parametrize("name", ["sample-src.xml", "sample-hyp.xml", "multi-src-ref.xml"])
def test_a_wmt_test_set_gains_one_hypothesis_for_each_document(translate, real_data, name):
    def segments(element):
        return [(x.get("id"), x.text) for x in element.iter("seg")]

    data = (real_data / "formats/wmt-xml" / name).read_bytes()
    root = ElementTree.fromstring(translate(name, translate(name, data), model=str))
    for document in root.iter("doc"):
        (hyp,) = document.findall("hyp[@system='jaxdocmt'][@lang='de']")
        assert segments(hyp) == segments(document.find("src"))
        document.remove(hyp)
    assert segments(root) == segments(ElementTree.fromstring(data.decode()))


def test_sgml_becomes_a_submission(translate, real_data):
    text = (real_data / "formats/sgml/test-src.fr.sgm").read_text("utf-8")
    expected = text.replace("<srcset", '<tstset trglang="de"').replace("/srcset", "/tstset")
    assert translate("a.sgm", text, model=str).decode() == expected.replace("<doc ", '<doc sysid="jaxdocmt" ')
    assert "sTANDARD & pOOR" in "".join(ElementTree.fromstring(translate("a.sgm", text)).itertext())
