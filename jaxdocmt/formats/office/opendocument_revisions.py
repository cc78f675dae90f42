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
from jaxdocmt.formats.xml_files import Element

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
    deletions = [_paragraphs(regions[attribute(x, "change-id")]) for x in group.markers if kind(x) == _POINT]
    versions = ["".join(" ".join(map(_text_in, own)) for own in deletions), group.inserted]
    start, end = rest_of_word("".join(map(str, before)), versions, "".join(map(str, group.after)))
    if not (start or end):
        return
    left, right = [*_cut(before[::-1], len(start), at_end=True)], [*_cut(group.after, len(end), at_end=False)]
    first, last = group.markers[0], group.markers[-1]
    like = regions[attribute(first, "change-id")]
    if not (deleted := [*itertools.chain(*deletions)]):
        region = _new_region(like, "deletion", next(ids))
        deleted = [etree.SubElement(region[0], beside(region, "p"))]
        first.addprevious(_marker(region, "change"))
    if not (ends := [x for x in group.markers if kind(x) != _POINT]):
        region = _new_region(like, "insertion", next(ids))
        ends = [_marker(region, "change-start"), _marker(region, "change-end")]
        _put_after(last, ends[0])
        _put_after(ends[0], ends[1])
    for span in left:
        deleted[0].insert(0, own := copy.deepcopy(span))
        own.tail, deleted[0].text = deleted[0].text, None
        _put_after(ends[0], span)
    for span in right:
        deleted[-1].append(copy.deepcopy(span))
        ends[-1].addprevious(span)


def _paragraphs(region: Element) -> list[Element]:
    """Returns what a deletion took out, without any comment on it."""
    return [x for own in region[0] if kind(own) != "office:change-info" for x in own.iter("{*}p", "{*}h")]


def _text_in(paragraph: Element) -> str:
    return "".join(str(x) for x in _pieces(paragraph) if isinstance(x, _Text))[1:-1]


def _put_after(element: Element, new: Element) -> None:
    new.tail, element.tail = element.tail, None
    element.addnext(new)


def _new_region(like: Element, change: str, name: str) -> Element:
    """Lists the deletion or the insertion that a group lacks, by the same author."""
    region = like.makeelement(like.tag, dict.fromkeys(like.attrib, name))
    etree.SubElement(region, beside(like, change)).extend(map(copy.deepcopy, like[0].findall("{*}change-info")))
    like.addnext(region)
    return region


def _marker(region: Element, name: str) -> Element:
    return region.makeelement(beside(region, name), {beside(region, "change-id"): attribute(region, "id")})


def _cut(texts: Sequence[_Text], count: int, at_end: bool) -> Iterator[Element]:
    """Takes so many letters from the texts, and yields them in spans that keep their formatting."""
    for text in texts:
        if own := min(count, len(whole := str(text))):
            rest, taken = (whole[:-own], whole[-own:]) if at_end else (whole[own:], whole[:own])
            setattr(text.element, text.place, rest)
            count -= own
            yield _span(text.element if text.place == "text" else text.element.getparent(), taken)


def _span(holder: Element, text: str) -> Element:
    spans = [*itertools.takewhile(lambda x: kind(x) == "text:span", [holder, *holder.iterancestors()])]
    inner = outer = holder.makeelement(beside(holder, "span"), spans.pop().attrib if spans else {})
    for span in spans[::-1]:
        inner = etree.SubElement(inner, span.tag, span.attrib)
    inner.text = text
    return outer
