"""Word's documents."""

from collections import defaultdict
from collections.abc import Iterator

from jaxdocmt.formats.blocks import Block, part_of_blocks
from jaxdocmt.formats.office.drawings import drawing_blocks
from jaxdocmt.formats.office.names import attribute, beside, kind
from jaxdocmt.formats.office.ooxml import OfficePackage
from jaxdocmt.formats.office.paragraphs import CODE_STYLE, attribute_blocks
from jaxdocmt.formats.office.word_revisions import widen_changes
from jaxdocmt.formats.office.word_runs import REMOVED, WordRuns, holds_a_value
from jaxdocmt.formats.parts import Part, Source
from jaxdocmt.formats.xml_files import Element
from jaxdocmt.text.languages import regional_code, script_class, writing_direction

_STORIES = ("officeDocument", "footnotes", "endnotes", "comments", "header", "footer")
_SHOWN = {
    "w:hyperlink": ("tooltip",),
    "w:tblCaption": ("val",),
    "w:tblDescription": ("val",),
    "w:lvlText": ("val",),  # As in "Chapter %1".
    "v:textpath": ("string",),  # A watermark.
    "v:shape": ("alt",),
}
_BESIDE_THE_TEXT = {"w:tc", "w:txbxContent", *REMOVED}
# Word refuses properties that are out of order. These are the ones that must follow each that is added here.
_LATER = {
    "lang": "eastAsianLayout specVanish oMath rPrChange",
    "rtl": "cs em lang eastAsianLayout specVanish oMath rPrChange",
    "bidi": "adjustRightInd snapToGrid spacing ind contextualSpacing mirrorIndents suppressOverlap jc textDirection "
    "textAlignment textboxTightWrap outlineLvl divId cnfStyle rPr sectPr pPrChange",
    "bidiVisual": "tblStyleRowBandSize tblStyleColBandSize tblW jc tblCellSpacing tblInd tblBorders shd tblLayout "
    "tblCellMar tblLook tblCaption tblDescription tblPrChange",
}
_DIRECTIONS = {"w:p": ("pPr", "bidi"), "w:r": ("rPr", "rtl"), "w:tbl": ("tblPr", "bidiVisual")}


def read_docx(source: Source) -> Iterator[Part]:
    package = OfficePackage(source, "a Word document", "w:document")
    roots = package.parts(*_STORIES, "numbering")
    for root in roots:
        widen_changes(root)
    blocks = [block for root in roots for block in _blocks(root)]
    bindings = {x: _text_around(x) for root in roots for x in root.iterfind(".//{*}sdtPr/{*}dataBinding")}

    def finish() -> bytes:
        for binding, text in bindings.items():
            if _text_around(binding) != text:  # Word would fill the control with the source again.
                binding.getparent().remove(binding)
        if language := source.target_language:
            _name_language(package, language)
            for root in package.parts(*_STORIES, "styles") if source.changes_direction else ():
                _set_direction(root, writing_direction(language))
        return package.save()

    yield part_of_blocks([*blocks, *package.shared_blocks()], finish)


def _blocks(root: Element) -> Iterator[Block]:
    stories = defaultdict[Element, WordRuns](WordRuns)
    for element in root.iter():
        name = kind(element)
        if name == "w:p" or (name in REMOVED and len(element)):
            around = {kind(x): x for x in [*element.iterancestors(), element][::-1]}  # The nearest of each kind.
            story = stories[element if name in REMOVED else around.get("w:txbxContent", root)]
            items, style = [*story.items(element)], attribute(element.find("{*}pPr/{*}pStyle"), "val")
            is_value = "w:sdt" in around and holds_a_value(around["w:sdt"])
            if not (is_value or CODE_STYLE.fullmatch(style) or "m:oMath" in around):
                aside = kind(root) != "w:document" or bool(around.keys() & _BESIDE_THE_TEXT) or style.startswith("TOC")
                yield story.block(element, items, aside, repeats="mc:Fallback" in around or style.startswith("TOC"))
        elif name in _SHOWN and attribute(element.getparent().find("{*}numFmt"), "val") != "bullet":
            yield from attribute_blocks(element, _SHOWN[name])
        elif not name.startswith("w:"):
            yield from drawing_blocks(element)


def _text_around(binding: Element) -> str:
    return "".join(binding.getparent().getparent().itertext())


def _name_language(package: OfficePackage, language: str) -> None:
    """Word keeps a language for each of three classes of script, and checks the spelling by the one that a run has."""
    key = {"western": "val", "asian": "eastAsia", "complex": "bidi"}[script_class(language)]
    for root in package.parts("styles"):
        for defaults in root.iterfind("{*}docDefaults/{*}rPrDefault/{*}rPr"):
            _property(defaults, "lang")
    for root in package.parts(*_STORIES, "styles", "settings"):
        for element in root.iter("{*}lang", "{*}themeFontLang"):
            if kind(element).startswith("w:"):
                element.set(beside(element, key), regional_code(language))
    package.name_language(language)


def _set_direction(root: Element, direction: str) -> None:
    for element in [*root.iter("{*}bidi", "{*}rtl", "{*}bidiVisual")]:
        element.getparent().remove(element)
    for element in [*root.iter("{*}p", "{*}r", "{*}tbl")] if direction == "rtl" else ():
        if kind(element) in _DIRECTIONS:
            holder, name = _DIRECTIONS[kind(element)]
            if element.find(beside(element, holder)) is None:
                element.insert(0, element.makeelement(beside(element, holder)))
            _property(element.find(beside(element, holder)), name)


def _property(properties: Element, name: str) -> None:
    """Adds a property in its place, unless it is there."""
    if properties.find(beside(properties, name)) is None:
        later = (at for at, x in enumerate(properties) if kind(x).partition(":")[2] in _LATER[name].split())
        properties.insert(next(later, len(properties)), properties.makeelement(beside(properties, name)))
