"""Elements and attributes by their usual prefixes, whichever a file has chosen, and in strict OOXML too."""

import functools

from lxml import etree

from jaxdocmt.formats.xml_files import Element

_PREFIXES = {  # By a part of the namespace. The first that fits counts.
    "wordprocessingDrawing": "wp",
    "/chart": "c",
    "/math": "m",
    "wordprocessingml": "w",
    "presentationml": "p",
    "drawingml": "a",
    "markup-compatibility": "mc",
    ":vml": "v",
    "dc/elements": "dc",
    "xmlns:text": "text",
    "xmlns:table": "table",
    "xmlns:drawing": "draw",
    "xmlns:office": "office",
    "xmlns:style": "style",
    "xmlns:svg": "svg",
}


def kind(element: Element) -> str:
    """Returns a name such as `w:p`. A comment has an empty one."""
    return _kind(element.tag) if isinstance(element.tag, str) else ""


def attribute(element: Element, name: str) -> str:
    """Returns an attribute by its name without a prefix, or nothing if it or the element is absent."""
    return next((y for x, y in (() if element is None else element.items()) if x.rpartition("}")[2] == name), "")


def beside(element: Element, name: str) -> str:
    """Returns a name in an element's own namespace."""
    return str(etree.QName(etree.QName(element).namespace, name))


@functools.lru_cache(maxsize=4096)
def _kind(tag: str) -> str:
    namespace, _, name = tag.rpartition("}")
    return f"{next((prefix for part, prefix in _PREFIXES.items() if part in namespace), '')}:{name}"
