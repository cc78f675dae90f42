"""The inline elements of XLIFF and TMX, as marks."""

import copy
import dataclasses
import itertools
import re
from collections.abc import Hashable, Iterator

from lxml import etree

from jaxdocmt.formats.xml_files import Element, add_text, name
from jaxdocmt.text.markup.marks import LINE_BREAK, TAG, Mark, Marked, Role, joined, partners, tag_mark

_HOLD_TEXT = {"g", "mrk", "pc", "hi"}
_OPENING, _CLOSING = {"bpt", "bx", "sc", "sm"}, {"ept", "ex", "ec", "em"}
_PAIRED_BY = ("startRef", "rid", "i", "id")
_ORIGINAL_DATA = "ancestor::*[local-name()='unit']/*[local-name()='originalData']/*[@id=$id]/text()"
_ANGULAR_TAG = re.compile(r"(START|CLOSE)_(\w+?)(?:_\d+)?")  # START_LINK_1 is ended by CLOSE_LINK.


def read_inline(element: Element, protected: set[str] | None = None) -> Marked:
    """Returns an element's text, with a mark for each inline element.

    `protected` has the ids of the <sm translate="no"/> spans that are open before the element, and is kept up to date.
    """
    if not (len(element) or protected):
        return joined([element.text])
    items, protected = _with_codes_paired(joined(_items(element))), set() if protected is None else protected
    pairs, is_kept = partners(items), dict[int, bool]()
    for at, item in enumerate(items):
        tag = item.value if isinstance(item, Mark) else None
        if tag is not None and name(tag) == "sm" and tag.get("translate") == "no":
            protected.add(tag.get("id"))
        is_kept[at] = bool(protected)
        if tag is not None and name(tag) == "em":
            protected.discard(tag.get("startRef"))
    marked: list[str | Mark] = []
    for kept, run in itertools.groupby(range(len(items)), is_kept.get):
        own = [items[at] for at in run]
        marked += _as_words(own, pairs) if kept else own
    return marked


def _with_codes_paired(items: Marked) -> list[str | Mark]:
    """Makes an opening and a closing of two standalone codes that stand for a pair of tags."""
    tags = {x: tag for x in items if isinstance(x, Mark) and name(x.value) in ("x", "ph") and (tag := _as_tag(x.value))}
    pairs = partners([*tags.values()])
    return [tags[x] if isinstance(x, Mark) and tags.get(x) in pairs else x for x in items]


def _as_tag(code: Element) -> Mark | None:
    """Returns the mark of the tag that a code stands for, going by Angular's name for it or by its original text."""
    if angular := _ANGULAR_TAG.fullmatch(code.get("equiv") or code.get("id", "")):
        return Mark(code, Role.OPEN if angular[1] == "START" else Role.CLOSE, angular[2], needs_text=True)
    data = code.xpath(_ORIGINAL_DATA, id=code.get("dataRef")) if code.get("dataRef") else []
    original = (code.text or code.get("equiv-text") or "".join(data) or code.get("disp", "")).strip()
    return dataclasses.replace(tag_mark(original), value=code, needs_text=True) if re.fullmatch(TAG, original) else None


def _as_words(items: Marked, pairs: dict[Mark, Mark]) -> Iterator[str | Mark]:
    """Turns a protected span into one placeholder, apart from any element that only begins or ends inside it."""
    inside = set(items)

    def crosses(item: str | Mark) -> bool:
        return isinstance(item, Mark) and name(item.value) in _HOLD_TEXT and pairs.get(item, item) not in inside

    for apart, run in itertools.groupby(items, crosses):
        own = tuple(run)
        yield from own if apart else [Mark(own, Role.WORD)]


def with_tags_of(source: Marked, other_source: Marked, translation: Marked) -> Marked | None:
    """Fits the translation of `other_source` to `source`, whose tags may have other ids. None if a tag has no match."""

    def key(mark: Mark) -> Hashable:
        tag = mark.value
        return object() if isinstance(tag, tuple) else (mark.role, tag.tag, *map(tag.get, _PAIRED_BY))

    own: dict[Hashable, list[Mark]] = {}
    for new, old in zip(source, other_source, strict=True):
        if isinstance(new, Mark) and isinstance(old, Mark):
            own.setdefault(key(old), []).append(new)
    fitted: list[str | Mark] = []
    for item in translation:
        if isinstance(item, Mark) and not own.get(key(item)):
            return None
        fitted.append(own[key(item)].pop(0) if isinstance(item, Mark) else item)
    return None if any(own.values()) else fitted


def code_of(mark: Mark) -> str:
    """Returns what a mark stands for in its original file. An element that does not say stands for itself."""
    tag = mark.value
    if isinstance(tag, str | tuple):
        return "".join(x if isinstance(x, str) else code_of(x) for x in tag)
    kind = name(tag)
    attributes = "".join(f' {key.rpartition("}")[2]}="{value}"' for key, value in tag.items()) if kind else ""
    if kind in _HOLD_TEXT and mark.role is not Role.WORD:
        return f"<{kind}{attributes}>" if mark.role is Role.OPEN else f"</{kind}>"
    return "".join(tag.itertext()) or f"<{kind}{attributes}/>" if kind else str(tag)


def id_of(mark: Mark) -> str:
    """Returns what links an inline element to that of the other language: TMX's `x`, or XLIFF's `id`."""
    return str(mark.value.get("x") or mark.value.get("id") or "") if etree.iselement(mark.value) else ""


def write_inline(element: Element, marked: Marked) -> None:
    """Replaces an element's content with marked text."""
    element.text, element[:], parents = None, [], [element]
    spans = (x.value if isinstance(x, Mark) and isinstance(x.value, tuple) else [x] for x in marked)
    for item in itertools.chain.from_iterable(spans):
        if isinstance(item, str):
            add_text(parents[-1], item)
        elif item.role not in (Role.OPEN, Role.CLOSE) or name(item.value) not in _HOLD_TEXT:
            parents[-1].append(copy.deepcopy(item.value))
            parents[-1][-1].tail = None
        elif item.role is Role.OPEN:
            parents.append(etree.SubElement(parents[-1], item.value.tag, item.value.attrib))
        else:
            parents.pop()


def _items(element: Element) -> Iterator[str | Mark]:
    yield element.text or ""
    for child in element:
        kind = name(child)
        if kind in _HOLD_TEXT and child.get("translate") != "no" and child.get("mtype") != "protected":
            yield from (Mark(child, Role.OPEN, child), *_items(child), Mark(child, Role.CLOSE, child))
        elif kind in _OPENING | _CLOSING:
            yield Mark(
                child, Role.OPEN if kind in _OPENING else Role.CLOSE, next(filter(None, map(child.get, _PAIRED_BY)), "")
            )
        else:
            unspoken = kind in ("", "it") or child.get("ctype") == "lb" or child.get("type") == "fmt"
            yield Mark(child, Role.POINT if unspoken else Role.WORD, LINE_BREAK if child.get("ctype") == "lb" else None)
        yield child.tail or ""
