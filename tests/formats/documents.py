"""Small office files and e-books, and what is in them."""

import io
import zipfile

import pptx as python_pptx
from lxml import etree

WORD = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)
ROLE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
ODF = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in (("office", "office"), ("text", "text"), ("style", "style"), ("fo", "xsl-fo-compatible"))
)


def archive(parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return buffer.getvalue()


def parts_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as file:
        return {name: file.read(name) for name in file.namelist()}


def links(**targets):
    each = "".join(f'<Relationship Id="{x}" Type="{ROLE}/{x}" Target="{y}"/>' for x, y in targets.items())
    return f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{each}</Relationships>'


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(instruction, result):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{x}"/></w:r>' for x in ("begin", "separate", "end"))
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{result}{end}"


def docx(body, footnotes="", **others):
    return archive(
        {
            "_rels/.rels": links(officeDocument="word/document.xml"),
            "word/_rels/document.xml.rels": links(footnotes="footnotes.xml"),
            "word/document.xml": f"<w:document {WORD}><w:body>{body}</w:body></w:document>",
            "word/footnotes.xml": f"<w:footnotes {WORD}>{footnotes}</w:footnotes>",
        }
        | others
    )


def pptx(titles):
    presentation = python_pptx.Presentation()
    presentation.core_properties.title = presentation.core_properties.comments = ""
    for title in titles:
        presentation.slides.add_slide(presentation.slide_layouts[5]).shapes.title.text = title
    presentation.save(buffer := io.BytesIO())
    return buffer.getvalue()


def odt(body, styles="", manifest=""):
    content = f"<office:automatic-styles>{styles}</office:automatic-styles><office:body>{body}</office:body>"
    return archive(
        {
            "META-INF/manifest.xml": f"<manifest>{manifest}</manifest>",
            "content.xml": f"<office:document-content {ODF}>{content}</office:document-content>",
        }
    )


def epub(body, **others):
    item = '<item id="a" href="a%20b.xhtml" media-type="application/xhtml+xml"/>'
    return archive(
        {
            "META-INF/container.xml": '<container><rootfiles><rootfile full-path="b/c.opf"/></rootfiles></container>',
            "b/c.opf": f'<package><manifest>{item}</manifest><spine><itemref idref="a"/></spine></package>',
            "b/a b.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body>{body}</body></html>',
        }
        | others
    )


def main_part(content):
    names = ("word/document.xml", "ppt/slides/slide1.xml", "content.xml", "b/a b.xhtml")
    return etree.fromstring(next(filter(None, map(parts_of(content).get, names))))


def all_text(content):
    return "".join(main_part(content).itertext())
