"""What is in a paragraph of WordprocessingML."""

import copy
import dataclasses
from collections.abc import Hashable, Iterator

from lxml import etree

from jaxdocmt.formats.office.names import attribute, beside, kind
from jaxdocmt.formats.office.paragraphs import CODE_STYLE, Dialect, Item, Look, Text, kept, wrapped
from jaxdocmt.formats.xml_files import XML_SPACE, Element
from jaxdocmt.text.markup.marks import LINE_BREAK, Role
from jaxdocmt.text.markup.typed import BLOCK_BREAK

REMOVED = ("w:del", "w:moveFrom")  # Each is a block of its own, since the sentence reads on without it.
_PROPERTIES = {"w:pPr", "w:rPr", "w:smartTagPr", "w:customXmlPr", "w:fldData"}
_WRAPPINGS = {"w:hyperlink", "w:ins", "w:moveTo", "w:smartTag", "w:customXml", "w:dir", "w:bdo"}
_NOT_SEEN = {"w:lang", "w:noProof", "w:kern", "w:webHidden", "w:snapToGrid"}  # Of a run's properties.
_DROPPED = {"w:proofErr", "w:lastRenderedPageBreak", "w:softHyphen", ""}  # Word works them out again.
_AS_WORDS = {"w:sym", "w:object", "w:fldSimple", "w:sdt", "w:pgNum", "m:oMath", "m:oMathPara"}
# Content controls that hold a value.
_CHOICES = {"date", "dropDownList", "comboBox", "checkbox", "citation", "picture"}
_FIELDS_OF_PROSE = {"HYPERLINK", "TOC", "INDEX"}
_SLIGHT_SPACING = 20  # In twentieths of a point. Files that were PDFs have a little between any two letters.

Piece = tuple[Look | None, Element]


@dataclasses.dataclass(eq=False)
class _Field:
    instruction: str = ""
    in_result: bool = False

    @property
    def shows_prose(self) -> bool:
        return self.in_result and _is_prose(self.instruction)


class WordRuns(Dialect):
    """Reads the paragraphs of one story in their order, since a field may run over several."""

    def __init__(self) -> None:
        self._fields = list[_Field]()

    def is_property(self, child: Element) -> bool:
        return kind(child) in _PROPERTIES

    def add(self, parent: Element, piece: Element | str, look: Look | None) -> None:
        holder = parent
        if look is not None:
            holder = etree.SubElement(parent, beside(parent, "r"))
            holder.extend(copy.deepcopy(x) for run in look.shells for x in run.iterchildren("{*}rPr"))
        if isinstance(piece, str):
            is_deleted = any(kind(x) == "w:del" for x in holder.iterancestors())
            etree.SubElement(
                holder, beside(parent, "delText" if is_deleted else "t"), {XML_SPACE: "preserve"}
            ).text = piece
        else:
            holder.append(piece)

    def items(self, container: Element) -> Iterator[Item]:
        field = list[Piece]()  # A field's instruction and, unless that is prose, its result.
        for look, element in self._pieces(container):
            if not (field or self._in_field or kind(element) == "w:fldChar"):
                yield from self._item(look, element)
                continue
            field.append((look, element))
            touched = self._follow_fields(element)
            if not self._in_field:
                if touched and touched.shows_prose:
                    yield kept(field, Role.OPEN if touched in self._fields else Role.CLOSE, touched, unseen=True)
                else:
                    yield _kept_field(field)
                field = []
        yield from [_kept_field(field)] if field else []

    @property
    def _in_field(self) -> bool:
        return not all(field.shows_prose for field in self._fields)

    def _follow_fields(self, element: Element) -> _Field | None:
        """Notes where fields begin and end in an element, and returns the last one that did."""
        touched = None
        for own in element.iter("{*}fldChar", "{*}instrText"):
            stage = attribute(own, "fldCharType")
            if stage == "begin":
                self._fields.append(_Field())
            if self._fields:
                touched = self._fields.pop() if stage == "end" else self._fields[-1]
                touched.instruction += own.text or ""
                touched.in_result |= stage == "separate"
        return touched

    def _pieces(self, container: Element) -> Iterator[Piece]:
        for child in container:
            look = _look_of(child) if kind(child) == "w:r" else None
            for own in [child] if look is None else child:
                if not (self.is_property(own) or kind(own) in _DROPPED):
                    yield look, own

    def _item(self, look: Look | None, element: Element) -> Iterator[Item]:
        name, piece = kind(element), [(look, element)]
        content = element.find("{*}sdtContent") if name == "w:sdt" and not holds_a_value(element) else None
        if name in ("w:t", "w:delText", "w:noBreakHyphen") and look is not None:
            properties = {kind(x): attribute(x, "val") for x in look.shells[0].iterfind("{*}rPr/*")}
            if properties.get("w:vanish", "0") not in ("0", "false", "off"):
                yield kept(piece, unseen=True)
            elif CODE_STYLE.fullmatch(properties.get("w:rStyle", "")):
                yield kept(piece, Role.WORD)
            else:
                yield Text("-" if name == "w:noBreakHyphen" else element.text or "", look)
        elif name in _WRAPPINGS or (name == "w:fldSimple" and _is_prose(attribute(element, "instr"))):
            yield from wrapped(element, element, self.items(element), is_link=name in ("w:hyperlink", "w:fldSimple"))
        elif name == "w:ruby":  # Its reading is of no use in another language.
            yield from (x for base in element.iterfind("{*}rubyBase") for x in self.items(base))
        elif content is not None:
            yield from wrapped(element, content, self.items(content), is_link=False)
        elif name.endswith(("Start", "End")):  # Of a bookmark, a comment's range or the like.
            identity = name.removesuffix("Start").removesuffix("End"), attribute(element, "id")
            yield kept(piece, Role.OPEN if name.endswith("Start") else Role.CLOSE, identity, unseen=True)
        elif name in ("w:tab", "w:ptab", "w:br", "w:cr"):
            ends_line = name in ("w:br", "w:cr") and attribute(element, "type") in ("", "textWrapping")
            yield kept(piece, name=LINE_BREAK if ends_line else BLOCK_BREAK)
        else:
            is_unseen = name in (*REMOVED, "w:commentReference")
            yield kept(piece, Role.WORD if name in _AS_WORDS else Role.POINT, unseen=is_unseen)


def _kept_field(pieces: list[Piece]) -> Item:
    is_shown = any(x.text for _, own in pieces for x in own.iter("{*}t"))
    return kept(pieces, Role.WORD if is_shown else Role.POINT, unseen=not is_shown)


def holds_a_value(control: Element) -> bool:
    """Whether a content control shows a date, a choice or the like, which is no prose."""
    return any(kind(x).partition(":")[2] in _CHOICES for x in control.iterfind("{*}sdtPr/*"))


def _is_prose(instruction: str) -> bool:
    return "".join(instruction.upper().split()[:1]) in _FIELDS_OF_PROSE


def _look_of(run: Element) -> Look:
    key, raised = set[Hashable](), False
    for own in run.iterfind("{*}rPr/*"):
        name, value = kind(own), attribute(own, "val")
        settings = frozenset(x for x in own.items() if not x[0].endswith("}hint"))
        is_slight = name == "w:spacing" and value.lstrip("-").isdecimal() and abs(int(value)) <= _SLIGHT_SPACING
        if not (name in _NOT_SEEN or is_slight or (name == "w:rFonts" and not settings)):
            key.add(etree.tostring(own, with_tail=False) if len(own) else (name, settings))
        raised |= name == "w:vertAlign" and value != "baseline"
    return Look(frozenset(key), [run], raised)
