"""Makes each of Word's tracked changes a change of whole words, since a translation has no place for half of one.

Where an editor has turned 30 into 60 by one digit, the translation then shows 30 deleted and 60 inserted.
"""

import copy
import itertools
from collections.abc import Iterator, Sequence

from lxml import etree

from jaxdocmt.formats.office.names import attribute, beside, kind
from jaxdocmt.formats.office.paragraphs import rest_of_word
from jaxdocmt.formats.xml_files import XML_SPACE, Element

_CHANGES, _UNSEEN = ("w:del", "w:ins"), ("w:proofErr", "w:bookmarkStart", "w:bookmarkEnd")


def widen_changes(root: Element) -> None:
    changes = [x for x in root.iter("{*}del", "{*}ins") if kind(x) in _CHANGES and _text_of([x])]
    taken = (attribute(x, "id") for x in root.iter()) if changes else ()
    ids = itertools.count(1 + max((int(x) for x in taken if x.isdecimal() and len(x) < 10), default=0))
    for change in [x for x in changes if kind(x) == "w:ins"]:
        _split_after_field(change, ids)
    for parent in dict.fromkeys(x.getparent() for x in changes):
        children = [x for x in parent if kind(x) not in _UNSEEN]
        groups = [[*own] for _, own in itertools.groupby(children, lambda x: kind(x) in _CHANGES)]
        for before, group, after in zip([[], *groups], groups, [*groups[1:], []], strict=False):
            if kind(group[0]) in _CHANGES and kind(parent) not in _CHANGES:
                _widen(group, _texts(before[::-1], at_end=True), _texts(after, at_end=False), ids)


def _split_after_field(change: Element, ids: Iterator[int]) -> None:
    """Splits an insertion where it leaves a field that began before it, since a field's part stays untranslated."""
    depth = 0
    for run in change[:-1]:
        stages = [attribute(x, "fldCharType") for x in run.iterchildren("{*}fldChar")]
        depth += stages.count("begin") - stages.count("end")
        if depth < 0 or (depth == 0 and stages == ["separate"]):
            rest = _new_change([change], "w:ins", next(ids))
            rest.extend([*run.itersiblings()])
            change, depth = rest, 0


def _widen(group: list[Element], before: list[Element], after: list[Element], ids: Iterator[int]) -> None:
    """`before` and `after` are the unchanged texts beside a group of changes, the nearest first."""
    versions = [_text_of([x for x in group if kind(x) == name]) for name in _CHANGES]
    start, end = rest_of_word(_text_of(before[::-1]), versions, _text_of(after))
    if not (start or end):
        return
    for name in _CHANGES:
        own = [x for x in group if kind(x) == name] or [_new_change(group, name, next(ids))]
        if start:
            own[0].insert(0, _run(before[0], start, name))
        if end:
            own[-1].append(_run(after[0], end, name))
    _cut(before, len(start), at_end=True)
    _cut(after, len(end), at_end=False)


def _texts(runs: Sequence[Element], at_end: bool) -> list[Element]:
    """Returns the runs' elements of text, up to the first thing that is none."""
    plain = itertools.takewhile(lambda x: kind(x) == "w:r", runs)
    content = (x for run in plain for x in run.iterchildren(reversed=at_end) if kind(x) != "w:rPr")
    return [*itertools.takewhile(lambda x: kind(x) == "w:t", content)]


def _text_of(elements: Sequence[Element]) -> str:
    return "".join(x.text or "" for element in elements for x in element.iter("{*}t", "{*}delText"))


def _new_change(group: Sequence[Element], name: str, id: int) -> Element:
    """Adds the deletion or the insertion that a group lacks, by the same author."""
    change = group[0].makeelement(beside(group[0], name.removeprefix("w:")), group[0].attrib)
    change.set(beside(change, "id"), str(id))
    if name == "w:del":
        group[0].addprevious(change)
    else:
        group[-1].addnext(change)
    return change


def _run(like: Element, text: str, change: str) -> Element:
    run = like.makeelement(beside(like, "r"))
    run.extend(map(copy.deepcopy, like.getparent().iterchildren("{*}rPr")))
    etree.SubElement(run, beside(like, "delText" if change == "w:del" else "t")).text = text
    return run


def _cut(texts: Sequence[Element], count: int, at_end: bool) -> None:
    for element in texts:
        text = element.text or ""
        if own := min(count, len(text)):
            element.text, count = text[:-own] if at_end else text[own:], count - own
            element.set(XML_SPACE, "preserve")
