"""TMX, a translation memory. It is read a unit at a time."""

import re
from collections.abc import Iterator

from jaxdocmt.errors import require
from jaxdocmt.formats.inline_xml import read_inline
from jaxdocmt.formats.parts import Entry, Source
from jaxdocmt.formats.xml_files import XML_LANG, Element, elements, name
from jaxdocmt.text.markup.marks import words_of

_NAMES_A_DOCUMENT = re.compile(r"doc|(?<!pro)file", re.IGNORECASE)


def tmx_entries(source: Source) -> Iterator[Entry]:
    """Yields each unit. By default the source language is the header's, and the target the only other one."""
    stated, seen, found = "", set[str](), False
    for element in elements(source):
        if name(element) == "header":
            stated = element.get("srclang", "")
        elif name(element) == "tu" and element.getparent() is not None:
            texts = [(x.get(XML_LANG) or x.get("lang", ""), x.find("{*}seg")) for x in element.iterfind("{*}tuv")]
            seen.update(language for language, _ in texts)
            sides = _sides([(x, words_of(read_inline(seg))) for x, seg in texts if seg is not None], stated, source)
            found |= all(sides)
            yield Entry("".join(sides[0][:1]), {str(x): y for x, y in enumerate(sides[1])}, _document(element))
            element.clear()
            del element.getparent()[: element.getparent().index(element)]
    wanted = " and ".join(filter(None, source.languages)) or "two languages"
    require(found, f"{source.path} has no unit in {wanted}. Its languages are: {', '.join(sorted(seen)) or 'none'}.")


def _sides(texts: list[tuple[str, str]], stated: str, source: Source) -> tuple[list[str], list[str]]:
    def of(side: int, among: list[tuple[str, str]]) -> list[tuple[str, str]]:
        exact = [x for x in among if x[0].lower() == (source.languages[side] or stated * (not side)).lower()]
        return exact or [x for x in among if source.fits(side, x[0])]

    targets = of(1, texts) if source.languages[1] else []
    sources = of(0, [x for x in texts if x not in targets])[:1]
    targets = targets or of(1, [x for x in texts if x not in sources])
    require(
        len({x for x, _ in targets}) < 2 or source.languages[1],
        f"{source.path} has several languages. Give --target_lang.",
    )
    return [text for _, text in sources], [text for _, text in targets]


def _document(unit: Element) -> str:
    """Returns a unit's document. TMX has none, but tools name one in a property or in an id such as report:12."""
    named = (x.text for x in unit.iterfind("{*}prop") if _NAMES_A_DOCUMENT.search(x.get("type", "")) and x.text)
    return str(next(named, unit.get("tuid", "").rpartition(":")[0]))
