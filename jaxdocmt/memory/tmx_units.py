"""Turns TMX's translation units into entries, and entries into units."""

import itertools
import re
import zlib
from collections.abc import Iterator

from lxml import etree

from jaxdocmt.formats.inline_xml import read_inline
from jaxdocmt.formats.parts import SYSTEM
from jaxdocmt.formats.xml_files import XML_LANG, Element, add_text, name
from jaxdocmt.memory.matching import Entry, Place, distance_from
from jaxdocmt.memory.wording import Wording, counterparts, spelling_of
from jaxdocmt.text.languages import same_language
from jaxdocmt.text.markup.marks import Mark, Marked, Role, partners

# The properties for each field of a `Place`: as we, memoQ and Matecat write them, and as OmegaT does.
_PLACE = (("x-context-pre", "prev"), ("x-context-post", "next"), ("x-document", "file"))
_MACHINE = "x-machine-translation"  # Holds a checksum, which no longer fits once a reviewer has changed the text.
_MARKUP = re.compile(r"<(bpt|ept|ph|it)\b[^<>]*(?<!/)>[^<]*</\1>|</?(?:seg|bpt|ept|ph|it)\b[^<>]*>")  # memoQ's.


def languages_of(unit: Element) -> list[str]:
    return [*map(_language, unit.iterfind("{*}tuv"))]


def entries_of(unit: Element, languages: tuple[str, str]) -> Iterator[Entry]:
    """Yields an entry for each two variants of a unit that are in these languages."""
    header = unit.getroottree().getroot().find("{*}header")
    stated = unit.get("srclang") or ("" if header is None else header.get("srclang", ""))
    variants = [x for x in unit.iterfind("{*}tuv") if x.find("{*}seg") is not None]
    for source, target in itertools.permutations(variants, 2):
        if (distance := distance_from((_language(source), _language(target)), languages)) is None:
            continue
        texts = [read_inline(x.find("{*}seg")) for x in (source, target)]
        forward = stated.lower() in ("", "*all*") or same_language(stated, languages[0])
        notes = (_properties(unit) if forward else {}) | _properties(source)
        place = Place(*(_MARKUP.sub("", notes.get(x) or notes.get(y) or "") for x, y in _PLACE))
        own, sums = unit.get("creationtool") == SYSTEM, (_properties(x).get(_MACHINE) for x in (source, target))
        dates = (x.get(key, "") for x in (unit, target) for key in ("creationdate", "changedate"))
        yield Entry(
            texts[0],
            texts[1],
            place if place.before or place.after or (own and forward) else None,
            machine=any(x and x == _checksum(text) for x, text in zip(sums, texts, strict=True)),
            own=own,
            date=max(dates),
            distance=distance,
            unit=unit,
        )


def add_unit(body: Element, entry: Entry, languages: tuple[str, str]) -> Element:
    unit = _child(body, "tu", srclang=languages[0], creationtool=SYSTEM, creationdate=entry.date)
    numbers = {x: str(at) for at, x in enumerate(_numbered(entry.source), start=1)}
    numbers |= {x: numbers[y] for x, y in counterparts(entry.source, entry.target).items() if y in numbers}
    for language, text, machine in zip(languages, entry[:2], (False, entry.machine), strict=True):
        variant = _child(unit, "tuv", **{XML_LANG: language})
        if machine:
            _child(variant, "prop", type=_MACHINE).text = _checksum(text)
        _write_text(_child(variant, "seg"), text, numbers)
    set_place(unit, entry.place or Place())
    return unit


def set_place(unit: Element, place: Place) -> None:
    for (kind, _), text in reversed([*zip(_PLACE, place, strict=True)]):
        _remove_properties(unit, kind)
        if text:
            add_text(new := _child(unit, "prop", type=kind), text)
            unit.insert(0, new)
    _lay_out(unit)


def set_reviewed(unit: Element) -> None:
    for variant in unit.iterfind("{*}tuv"):
        _remove_properties(variant, _MACHINE)
    _lay_out(unit)


def _language(variant: Element) -> str:
    return str(variant.get(XML_LANG) or variant.get("lang", ""))


def _properties(element: Element) -> dict[str, str]:
    return {x.get("type", ""): x.text or "" for x in element.iterfind("{*}prop")}


def _remove_properties(element: Element, kind: str) -> None:
    for old in element.findall(f"{{*}}prop[@type='{kind}']"):
        element.remove(old)


def _checksum(text: Marked) -> str:
    wording = Wording(text)
    return f"{zlib.crc32(repr((wording.key, wording.spellings)).encode()):08x}"


def _child(parent: Element, tag: str, **attributes: str) -> Element:
    """Adds an element in its parent's namespace."""
    return etree.SubElement(parent, parent.tag.removesuffix(name(parent)) + tag, attributes)


def _numbered(text: Marked) -> list[Mark]:
    """Returns the marks that get a number. A closing shares that of its opening."""
    pairs, marks = partners(text), [x for x in text if isinstance(x, Mark) and x.role is not Role.CHARACTER]
    return [x for x in marks if not (x.role is Role.CLOSE and x in pairs)]


def _write_text(segment: Element, text: Marked, numbers: dict[Mark, str]) -> None:
    """TMX's `i` pairs the two ends of a tag, and its `x` links a tag to that of the other language."""
    pairs, own = partners(text), {x: str(at) for at, x in enumerate(_numbered(text), start=1)}
    for item in text:
        if isinstance(item, str) or item.role is Role.CHARACTER:
            add_text(segment, item if isinstance(item, str) else item.name)
            continue
        link = {"x": numbers[item]} if item in numbers and item in own else {}
        if item in pairs:
            tag, attributes = ("bpt", {"i": own[item]}) if item in own else ("ept", {"i": own[pairs[item]]})
        elif item.role in (Role.OPEN, Role.CLOSE):
            tag, attributes = "it", {"pos": "begin" if item.role is Role.OPEN else "end"}
        else:
            tag, attributes = "ph", {}
        add_text(_child(segment, tag, **attributes, **link), spelling_of(item))


def _lay_out(unit: Element) -> None:
    """Puts each element of one of our own units on a line of its own. White space in a <seg> would be text."""
    for element, depth in ((unit, 3), *((x, 4) for x in unit.iterfind("{*}tuv"))):
        element.text = "\n" + "  " * depth
        for child in element:
            child.tail = element.text
        element[-1].tail = element.text[:-2]
