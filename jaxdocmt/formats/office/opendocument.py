"""OpenDocument's texts and presentations."""

import re
from collections.abc import Iterator, Sequence

from lxml import etree

from jaxdocmt.formats.blocks import Block, part_of_blocks
from jaxdocmt.formats.office.names import attribute, beside, kind
from jaxdocmt.formats.office.opendocument_revisions import widen_changes
from jaxdocmt.formats.office.paragraphs import CODE_STYLE, Dialect, Item, Look, Text, kept, text_block, wrapped
from jaxdocmt.formats.packages import LOCKED, Package
from jaxdocmt.formats.parts import Part, Source
from jaxdocmt.formats.xml_files import Element, add_text
from jaxdocmt.text.languages import regional_code, script_class, writing_direction
from jaxdocmt.text.markup.marks import LINE_BREAK, Role
from jaxdocmt.text.markup.typed import BLOCK_BREAK

MOST_SPACES = 1000  # That one element stands for.
_FO = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}"
_NOT_SEEN = re.compile(r"rsid|language|country|\}script")  # In the names of a style's properties.
_BESIDE_THE_TEXT = {"table:table-cell", "text:p", "text:h", "office:annotation", "text:deletion", "style:master-page"}
_INDICES = {"text:index-body", "text:index-title"}
_PLAIN = {"svg:title", "svg:desc", "text:index-title-template", "dc:title", "dc:subject", "dc:description"}
_PLAIN |= {":header-decl", ":footer-decl"}  # Of slides.
_ANCHORED = {"text:note", "office:annotation"}


class OpenDocumentSpans(Dialect):
    def __init__(self, root: Element) -> None:
        """Each part has automatic styles of its own."""
        self._styles = {attribute(x, "name"): x for x in root.iterfind("{*}automatic-styles/{*}style")}

    def is_property(self, child: Element) -> bool:
        return kind(child) in ("text:number", "office:event-listeners")

    def add(self, parent: Element, piece: Element | str, look: Look | None) -> None:
        for shell in look.shells if look else ():
            parent = etree.SubElement(parent, shell.tag, shell.attrib)
        if not isinstance(piece, str):
            piece.tail = None
            parent.append(piece)
            return
        for at, part in enumerate(re.split(r"((?<= ) +)", piece)):  # A reader would take several spaces as one.
            if at % 2:
                etree.SubElement(parent, beside(parent, "s"), {beside(parent, "c"): str(len(part))})
            elif part:
                add_text(parent, part)

    def is_code(self, element: Element) -> bool:
        name = attribute(element, "style-name")
        return bool(CODE_STYLE.fullmatch(attribute(self._styles.get(name), "parent-style-name") or name))

    def items(self, container: Element, spans: Sequence[Element] = ()) -> Iterator[Item]:
        look = self._look_of(spans)
        yield Text(re.sub(r"[ \t\r\n]+", " ", container.text or ""), look)
        for child in container:
            name, piece = kind(child), [(look, child)]
            if name == "text:span" and not self.is_code(child):
                yield from self.items(child, [*spans, child])
            elif name in ("text:a", "text:meta"):
                yield from wrapped(child, child, self.items(child, spans), is_link=name == "text:a")
            elif name == "text:s":
                count = attribute(child, "c")
                yield Text(" " * (min(int(count), MOST_SPACES) if count.isdecimal() and len(count) < 9 else 1), look)
            elif name in ("text:tab", "text:line-break"):
                yield kept(piece, name=BLOCK_BREAK if name == "text:tab" else LINE_BREAK)
            elif name.endswith(("-start", "-end")) or (name == "office:annotation" and attribute(child, "name")):
                identity = (
                    re.sub("-start$|-end$", "", name),
                    *(attribute(child, x) for x in ("name", "id", "change-id")),
                )
                yield kept(piece, Role.CLOSE if name.endswith("-end") else Role.OPEN, identity, unseen=True)
            elif name in _ANCHORED or not name.startswith("text:"):
                yield kept(piece, unseen=name == "office:annotation")
            elif name != "text:soft-page-break" and not self.is_property(child):
                is_shown = any(child.itertext())  # As a field is.
                yield kept(piece, Role.WORD if is_shown else Role.POINT, unseen=not is_shown)
            yield Text(re.sub(r"[ \t\r\n]+", " ", child.tail or ""), look)

    def _look_of(self, spans: Sequence[Element]) -> Look:
        key = set[tuple[str, str]]()
        for name in (attribute(span, "style-name") for span in spans):
            style = self._styles.get(name)
            named = name if style is None else attribute(style, "parent-style-name")
            key |= {("style", named)} if named else set()
            key |= {x for own in (() if style is None else style) for x in own.items() if not _NOT_SEEN.search(x[0])}
        raised = any(name.endswith("text-position") and not value.startswith("0") for name, value in key)
        return Look(frozenset(key), spans, raised)


def read_opendocument(source: Source) -> Iterator[Part]:
    package = Package(source, "an OpenDocument text or presentation")
    if next(package.tree("META-INF/manifest.xml").iter("{*}encryption-data"), None) is not None:
        package.refuse(LOCKED)
    package.tree("content.xml")
    others = [x for x in package.names if x in ("styles.xml", "meta.xml") or x.endswith("/content.xml")]  # Charts.
    roots = [*map(package.tree, ["content.xml", *others])]
    blocks = [block for root in roots for block in _blocks(root, aside=root is not roots[0])]

    def finish() -> bytes:
        for root in roots if source.target_language else ():
            _name_language(root, source.target_language)
            if source.changes_direction:
                _set_direction(root, writing_direction(source.target_language))
        return package.save()

    yield part_of_blocks(blocks, finish)


def _blocks(root: Element, aside: bool) -> Iterator[Block]:
    widen_changes(root)
    dialect = OpenDocumentSpans(root)
    for element in root.iter():
        if kind(element) in _PLAIN:
            yield text_block(element)
        elif kind(element) in ("text:p", "text:h") and not dialect.is_code(element):
            ancestors = [*element.iterancestors()]
            if not any(map(_holds_no_prose, ancestors)):
                around = {kind(x) for x in ancestors}
                is_aside = aside or bool(around & {*_BESIDE_THE_TEXT, *_INDICES, ":notes"})
                yield dialect.block(element, dialect.items(element), is_aside, repeats=bool(around & _INDICES))


def _holds_no_prose(element: Element) -> bool:
    """As a cell that shows a value or a formula's result, and a frame that only prompts the author."""
    is_value = attribute(element, "value-type") not in ("", "string") or attribute(element, "formula")
    return bool(is_value or attribute(element, "placeholder") == "true")


def _name_language(root: Element, language: str) -> None:
    """A style has a language for each of three classes of script."""
    code, script = regional_code(language), script_class(language)
    for element in root.iter("{*}text-properties", "{*}language"):
        names = [_FO + x if script == "western" else beside(element, f"{x}-{script}") for x in ("language", "country")]
        if kind(element) == "dc:language":
            element.text = code
        elif element.get(names[0]) not in (None, "zxx") or kind(element.getparent()) == "style:default-style":
            element.set(names[0], code.split("-")[0])
            element.set(names[1], code.split("-")[-1] if "-" in code else "none")


def _set_direction(root: Element, direction: str) -> None:
    """LibreOffice takes an alignment's start for the left in either direction, so it is mirrored."""
    mirrored = {"start": "end", "end": "start", "left": "right", "right": "left"}
    for element in root.iter("{*}paragraph-properties", "{*}page-layout-properties", "{*}table-properties"):
        is_default = (
            kind(element.getparent()) == "style:default-style" and kind(element) == "style:paragraph-properties"
        )
        if (
            is_default
            or element.get(beside(element, "writing-mode"))
            or kind(element) == "style:page-layout-properties"
        ):
            element.set(beside(element, "writing-mode"), "rl-tb" if direction == "rtl" else "lr-tb")
        if (side := element.get(f"{_FO}text-align", "start" * is_default)) in mirrored:
            element.set(f"{_FO}text-align", mirrored[side])
