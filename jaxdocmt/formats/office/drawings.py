"""Text in DrawingML, of which slides, charts and diagrams are made."""

import copy
from collections.abc import Iterator

from lxml import etree

from jaxdocmt.formats.blocks import Block
from jaxdocmt.formats.office.names import beside, kind
from jaxdocmt.formats.office.paragraphs import Dialect, Item, Look, Text, attribute_blocks, kept, text_block
from jaxdocmt.formats.xml_files import Element
from jaxdocmt.text.markup.marks import LINE_BREAK, Role

_NOT_SEEN = {"lang", "altLang", "dirty", "err", "noProof", "smtClean", "smtId", "kern"}
_LABELS = {"c:tx", "c:strCache", "c:strLit", "c:multiLvlStrCache"}  # Of a chart.
_DESCRIBED = {"docPr": ("descr", "title"), "cNvPr": ("descr", "title"), "hlinkClick": ("tooltip",)}


class DrawingRuns(Dialect):
    def is_property(self, child: Element) -> bool:
        return kind(child) in ("a:pPr", "a:endParaRPr")

    def add(self, parent: Element, piece: Element | str, look: Look | None) -> None:
        if not isinstance(piece, str):
            parent.append(piece)
            return
        run = etree.SubElement(parent, beside(parent, "r"))
        run.extend(copy.deepcopy(x) for old in (look.shells if look else ()) for x in old.iterchildren("{*}rPr"))
        etree.SubElement(run, beside(parent, "t")).text = piece

    def items(self, paragraph: Element) -> Iterator[Item]:
        for child in paragraph:
            if kind(child) == "a:r":
                yield Text(child.findtext("{*}t") or "", _look_of(child))
            elif kind(child) == "a:br":
                yield kept([(None, child)], name=LINE_BREAK)
            elif not self.is_property(child):  # A field or a formula.
                yield kept([(None, child)], Role.WORD)


def drawing_blocks(element: Element, aside: bool = True, repeats: bool = False) -> Iterator[Block]:
    """Yields the blocks that this one element has, without those of its descendants."""
    name = kind(element)
    if name == "a:p":
        around = {kind(x) for x in element.iterancestors()}
        dialect = DrawingRuns()
        yield dialect.block(
            element, dialect.items(element), aside or "a:tc" in around, repeats or "mc:Fallback" in around
        )
    elif name == "c:v" and any(kind(x) in _LABELS for x in element.iterancestors()):
        yield text_block(element)
    elif names := _DESCRIBED.get(name.partition(":")[2]):
        yield from attribute_blocks(element, names)


def _look_of(run: Element) -> Look:
    properties = run.find("{*}rPr")
    if properties is None:
        return Look((frozenset(), ()), [run])
    settings = frozenset(x for x in properties.items() if x[0] not in _NOT_SEEN)
    inner = tuple(etree.tostring(x, with_tail=False) for x in properties)
    is_link = properties.find("{*}hlinkClick") is not None
    return Look((settings, inner), [run], properties.get("baseline", "0") not in ("0", "0%"), is_link)
