"""Makes each of OpenDocument's tracked changes a change of whole words, as `word_revisions` does for Word.

An insertion is the text between two markers. A deletion is one marker, and its text is in a list at the document's top.
"""

import copy
import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence

from lxml import etree

from jaxdocmt.formats.office.names import attribute, beside, kind
from jaxdocmt.formats.office.paragraphs import rest_of_word
from jaxdocmt.formats.xml_files import Element, add_text

_START, _END, _POINT = "text:change-start", "text:change-end", "text:change"
_WITHIN_WORDS = ("text:span", "text:bookmark", "text:soft-page-break", "text:change")  # How their names begin.


@dataclasses.dataclass
class _Text:
    """An element's first text, or the one after it. With no element, it stands for something that parts two words."""

    element: Element = None
    place: str = "text"

    def __str__(self) -> str:
        return " " if self.element is None else getattr(self.element, self.place) or ""


@dataclasses.dataclass
class _Group:
    """Changes with no unchanged text between them, and the unchanged texts that follow."""

    markers: list[Element] = dataclasses.field(default_factory=list)
    inserted: str = ""
    after: list[_Text] = dataclasses.field(default_factory=list)


def widen_changes(root: Element) -> None:
    regions = {attribute(x, "id"): x for x in root.iter("{*}changed-region") if len(x)}
    if not regions:
        return
    ids = (name for number in itertools.count() if (name := f"ct{number}") not in regions)
    for before, group in [*itertools.pairwise(_groups(root, regions))][::-1]:  # Widening moves the text that follows.
        _widen(group, before.after, regions, ids)


def _groups(root: Element, regions: Mapping[str, Element]) -> list[_Group]:
    changes = {name for name, region in regions.items() if kind(region[0]) in ("text:insertion", "text:deletion")}
    groups, inserting = [_Group(after=[_Text()])], set[str]()
    for piece in _pieces(root):
        if isinstance(piece, _Text):
            if inserting:
                groups[-1].inserted += str(piece)
            elif str(piece):
                groups[-1].after.append(piece)
        elif (name := attribute(piece, "change-id")) in changes:
            if groups[-1].after:
                groups.append(_Group())
            groups[-1].markers.append(piece)
            inserting = inserting | {name} if kind(piece) == _START else inserting - {name}
    return groups


def _pieces(element: Element) -> Iterator[_Text | Element]:
    """Yields the texts and the markers of changes in an element, in their order."""
    edge = [] if kind(element).startswith(_WITHIN_WORDS) else [_Text()]
    yield from edge
    if kind(element) in (_START, _END, _POINT):
        yield element
    elif kind(element) not in ("text:tracked-changes", ""):
        yield _Text(element)
        for child in element:
            yield from _pieces(child)
            yield _Text(child, "tail")
    yield from edge


def _widen(group: _Group, before: list[_Text], regions: Mapping[str, Element], ids: Iterator[str]) -> None:
    points = [regions[attribute(x, "change-id")] for x in group.markers if kind(x) == _POINT]
    deleted = [paragraph for region in points for paragraph in region[0].iter("{*}p", "{*}h")]
    versions = ["".join(_deleted_text(region) for region in points), group.inserted]
    start, end = rest_of_word("".join(map(str, before)), versions, "".join(map(str, group.after)))
    if not (start or end):
        return
    _cut(before[::-1], len(start), at_end=True)
    _cut(group.after, len(end), at_end=False)
    first, last = group.markers[0], group.markers[-1]
    like = regions[attribute(first, "change-id")]
    if not deleted:
        region = _new_region(like, "deletion", next(ids))
        deleted = [etree.SubElement(region[0], beside(region, "p"))]
        first.addprevious(_marker(region, "change"))
    if start:
        deleted[0].insert(0, span := _span(first, start))
        span.tail, deleted[0].text = deleted[0].text, None
    if end:
        deleted[-1].append(_span(last, end))
    if not (ends := [x for x in group.markers if kind(x) != _POINT]):
        region = _new_region(like, "insertion", next(ids))
        ends = [_marker(region, "change-start"), _marker(region, "change-end")]
        ends[1].tail, last.tail = last.tail, None
        last.addnext(ends[0])
        ends[0].addnext(ends[1])
    ends[0].tail = start + (ends[0].tail or "")
    if (previous := ends[-1].getprevious()) is None:
        ends[-1].getparent().text = (ends[-1].getparent().text or "") + end
    else:
        previous.tail = (previous.tail or "") + end


def _deleted_text(region: Element) -> str:
    paragraphs = region[0].iter("{*}p", "{*}h")
    return " ".join("".join(str(x) for x in _pieces(own) if isinstance(x, _Text))[1:-1] for own in paragraphs)


def _new_region(like: Element, change: str, name: str) -> Element:
    """Lists the deletion or the insertion that a group lacks, by the same author."""
    region = like.makeelement(like.tag, dict.fromkeys(like.attrib, name))
    etree.SubElement(region, beside(like, change)).extend(map(copy.deepcopy, like[0].findall("{*}change-info")))
    like.addnext(region)
    return region


def _marker(region: Element, name: str) -> Element:
    return region.makeelement(beside(region, name), {beside(region, "change-id"): attribute(region, "id")})


def _span(marker: Element, text: str) -> Element:
    """Returns a text with the formatting that stands around a marker."""
    around = marker.getparent()
    span = marker.makeelement(beside(marker, "span"), around.attrib if kind(around) == "text:span" else {})
    add_text(span, text)
    return span


def _cut(texts: Sequence[_Text], count: int, at_end: bool) -> None:
    for text in texts:
        if own := min(count, len(str(text))):
            setattr(text.element, text.place, str(text)[:-own] if at_end else str(text)[own:])
            count -= own
