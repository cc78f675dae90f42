"""Reads XML so that it can reach nothing outside its file, and writes it as it was saved."""

import codecs
import contextlib
import itertools
import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from lxml import etree

from jaxdocmt.errors import UserError
from jaxdocmt.files.lines import name_of, read_bytes, read_whole, refusing_utf8
from jaxdocmt.formats.parts import Source

Element = Any

XML_LANG, XML_SPACE = (f"{{http://www.w3.org/XML/1998/namespace}}{key}" for key in ("lang", "space"))
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def elements(source: Source, whole: bool = False) -> Iterator[Element]:
    """Yields each element as it ends, so the root comes last. libxml2 limits the depth and the growth of entities.

    A caller that keeps the `whole` tree is held to the limit on a file's size.
    """
    chunks = read_whole(source.path) if whole else read_bytes(source.path)
    opening, skipped = _from_first_tag(next(chunks, b""), source)
    says_its_own = source.saved.bom or re.match(rb"<\?xml[^>]*encoding", opening)
    with _reported(source, skipped):
        encoding = None if says_its_own else codecs.lookup(source.encoding).name
        parser = etree.XMLPullParser(
            resolve_entities="internal", no_network=True, load_dtd=False, strip_cdata=False, encoding=encoding
        )
        chunks = itertools.chain([opening], chunks)
        for chunk in refusing_utf8(chunks, source.path, encoding or "utf-8", source.encoding_flag):
            parser.feed(chunk)
            yield from (element for _, element in parser.read_events())
        doctype = parser.close().getroottree().docinfo.internalDTD
        if doctype is not None and any(entity.system_url for entity in doctype.iterentities()):
            raise UserError(f"{name_of(source.path)} declares an entity in another file. Put its text in this one.")
        yield from (element for _, element in parser.read_events())


def read_root(source: Source) -> Element:
    return deque(elements(source, whole=True), maxlen=1)[0]


def root_name(source: Source) -> str:
    """Returns the root element's name, and reads only as far as the first element's end."""
    return name(next(elements(source)).getroottree().getroot())


def as_text(root: Element, source: Source) -> str:
    encoding = "UTF-16" if source.saved.encoding.startswith("utf-16") else "UTF-8"
    text = f'<?xml version="1.0" encoding="{encoding}"?>\n{etree.tostring(root.getroottree(), encoding="unicode")}\n'
    return text.replace("\n", source.saved.newline)


def name(element: Element) -> str:
    """Returns an element's name without its namespace. A comment has an empty one."""
    return str(etree.QName(element).localname) if isinstance(element.tag, str) else ""


def writable(text: str) -> str:
    """Replaces the control characters that XML cannot hold."""
    return _NOT_XML.sub(" ", text)


def add_text(parent: Element, text: str) -> None:
    text = writable(text)
    if (last := next(parent.iterchildren(reversed=True), None)) is not None:  # `len` would count them all.
        last.tail = (last.tail or "") + text
    else:
        parent.text = (parent.text or "") + text


def add_after(element: Element, new: Element) -> None:
    """Inserts `new` after `element`, with the same indent."""
    before = element.getprevious()
    indent = (element.getparent().text if before is None else before.tail) or ""
    element.addnext(new)
    new.tail, element.tail = element.tail, "" if indent.strip() else indent


def _from_first_tag(opening: bytes, source: Source) -> tuple[bytes, int]:
    """Notes how the file was saved, and drops the blank lines that XML does not allow before its declaration."""
    saved, mark = source.saved, next(filter(opening.startswith, _MARKS), b"")
    saved.encoding, saved.bom = _MARKS.get(mark, "utf-8"), bool(mark)
    saved.newline = "\r\n" if "\r\n".encode(saved.encoding) in opening else "\n"
    before, tag, rest = opening.removeprefix(mark).partition("<".encode(saved.encoding))
    return (opening, 0) if before.strip(b" \t\r\n\0") else (mark + tag + rest, before.count(b"\n"))


@contextlib.contextmanager
def _reported(source: Source, skipped_lines: int) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        cause = re.sub(r",? line \d+, column \d+$|,? (?:see|use|try) (?:xmlCtxt|XML_PARSE).*", "", error.msg).strip(
            ". \n"
        )
        cure = (
            "Entities must be few, and defined in the file itself"
            if "ntity" in cause
            else "Mend it, or export it again"
        )
        source.fail(skipped_lines + max(1, error.lineno or 1), f"is not XML that can be read: {cause}.\n{cure}.")
    except LookupError:
        raise UserError(f"{source.encoding_flag}={source.encoding} is not an encoding of XML. Leave it out.") from None
