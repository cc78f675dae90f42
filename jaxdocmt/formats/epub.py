"""E-books: pages of XHTML, with a title and a table of contents."""

from collections.abc import Iterator

import webencodings

from jaxdocmt.formats.blocks import Block, part_of_blocks
from jaxdocmt.formats.html_pages import Page, in_unicode
from jaxdocmt.formats.office.names import kind
from jaxdocmt.formats.office.paragraphs import text_block
from jaxdocmt.formats.packages import Package, linked_name
from jaxdocmt.formats.parts import Part, Source
from jaxdocmt.formats.xml_files import XML_LANG, Element
from jaxdocmt.text.languages import writing_direction

_PAGES, _CONTENTS = ("application/xhtml+xml", "text/html"), "application/x-dtbncx+xml"


def read_epub(source: Source) -> Iterator[Part]:
    package = Package(source, "an EPUB")
    root_file = package.tree("META-INF/container.xml").find("{*}rootfiles/{*}rootfile")
    main = linked_name("", "" if root_file is None else root_file.get("full-path", ""))
    book = package.tree(main)
    items = {x.get("id"): x for x in book.iterfind("{*}manifest/{*}item")}
    spine = [items[id] for x in book.iterfind("{*}spine/{*}itemref") if (id := x.get("idref")) in items]
    listed = {linked_name(main, x.get("href", "")): x for x in [*spine, *items.values()]}
    texts = {name: item for name, item in listed.items() if item.get("media-type") in _PAGES and name in package.names}
    if texts.keys() & _encrypted(package):
        package.refuse("is protected by DRM, so its text cannot be read. Ask its publisher for a copy without")
    pages = {name: Page(_text_of(package, name), source) for name in texts}
    contents = [package.tree(x) for x in listed if listed[x].get("media-type") == _CONTENTS and x in package.names]

    def blocks() -> Iterator[Block]:
        for name, page in pages.items():
            lists = texts[name] not in spine or "nav" in texts[name].get("properties", "").split()
            yield from (x._replace(line=0, aside=x.aside or lists, repeats=x.repeats or lists) for x in page.blocks())
        yield from (text_block(x) for root in contents for x in root.iterfind(".//{*}text") if _is_title(x))
        yield from (text_block(x) for x in book.iter() if kind(x) in ("dc:title", "dc:description"))

    def finish() -> bytes:
        for name, page in pages.items():
            text = page.text()
            package.replace(name, (in_unicode(text, "utf-8") if text.startswith("<?xml") else text).encode())
        for root in [book, *contents] if source.target_language else ():
            _name_language(root, source)
        return package.save()

    yield part_of_blocks([*blocks()], finish)


def _encrypted(package: Package) -> set[str]:
    """Fonts are often among them, which does no harm."""
    name = "META-INF/encryption.xml"
    references = package.tree(name).iter("{*}CipherReference") if name in package.names else ()
    return {linked_name("", x.get("URI", "")) for x in references}


def _text_of(package: Package, name: str) -> str:
    try:
        return str(webencodings.decode(package.read(name), "utf-8", errors="strict")[0])
    except UnicodeError:
        package.damaged(f"its part {name!r} is not in UTF-8 or UTF-16")


def _is_title(text: Element) -> bool:
    return kind(text.getparent()) != ":docAuthor"


def _name_language(root: Element, source: Source) -> None:
    language = source.target_language
    for element in root.iter():
        if kind(element) == "dc:language" and source.fits(0, (element.text or "").strip()):
            element.text = language
        if kind(element) and element.get(XML_LANG) and source.fits(0, element.get(XML_LANG)):
            element.set(XML_LANG, language)
        if kind(element) == ":spine" and source.changes_direction and root.get("version", "").startswith("3"):
            element.set("page-progression-direction", writing_direction(language))
