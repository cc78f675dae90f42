"""PowerPoint's presentations."""

from collections.abc import Iterator

from jaxdocmt.formats.blocks import Block, part_of_blocks
from jaxdocmt.formats.office.drawings import drawing_blocks
from jaxdocmt.formats.office.names import beside, kind
from jaxdocmt.formats.office.ooxml import OfficePackage
from jaxdocmt.formats.office.paragraphs import text_block
from jaxdocmt.formats.parts import Part, Source
from jaxdocmt.formats.xml_files import Element
from jaxdocmt.text.languages import writing_direction

_BACKGROUNDS = ("slideLayout", "slideMaster")
_MIRRORED = {"l": "r", "r": "l"}


def read_pptx(source: Source) -> Iterator[Part]:
    package = OfficePackage(source, "a PowerPoint presentation", "p:presentation")
    names = {id: name for id, _, name in package.links(package.main)}
    ids = (
        y for x in package.tree(package.main).iterfind("{*}sldIdLst/*") for key, y in x.items() if key.endswith("}id")
    )
    slides = [*dict.fromkeys(package.tree(names[id]) for id in ids if id in names)]
    others = package.parts("notesSlide", "comments", *_BACKGROUNDS)
    blocks = [block for root in slides + others for block in _blocks(root)]

    def finish() -> bytes:
        if language := source.target_language:
            package.name_language(language)
            for root in slides + others if source.changes_direction else ():
                _set_direction(root, writing_direction(language))
        return package.save()

    yield part_of_blocks([*blocks, *package.shared_blocks()], finish)


def _blocks(root: Element) -> Iterator[Block]:
    is_background = kind(root) in ("p:sldLayout", "p:sldMaster")
    for element in root.iter():
        shape = next(element.iterancestors("{*}sp"), None) if kind(element) == "a:p" else None
        placeholder = None if shape is None else shape.find("{*}nvSpPr/{*}nvPr/{*}ph")
        is_footer = placeholder is not None and placeholder.get("type") in ("ftr", "hdr")
        if kind(element) == "p:text":  # Of a comment.
            yield text_block(element)
        elif is_footer or not (is_background and placeholder is not None):  # The others only prompt the author.
            yield from drawing_blocks(element, kind(root) != "p:sld" or is_footer, is_background or is_footer)


def _set_direction(root: Element, direction: str) -> None:
    """Unlike Word's, an alignment here names a side of the page, so it is mirrored."""
    for paragraph in [x for x in root.iter("{*}p") if kind(x) == "a:p" and x.find("{*}pPr") is None]:
        paragraph.insert(0, paragraph.makeelement(beside(paragraph, "pPr")))
    for element in (x for x in root.iter() if kind(x).startswith("a:") and kind(x).endswith("pPr")):
        if kind(element) == "a:pPr" or kind(element).startswith("a:lvl"):
            element.set("rtl", str(int(direction == "rtl")))
            if element.get("algn") in _MIRRORED:
                element.set("algn", _MIRRORED[element.get("algn")])
