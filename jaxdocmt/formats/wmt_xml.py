"""WMT's XML, from 2021 on. A submission is the test set with a <hyp> added to each document."""

import copy
from collections.abc import Iterator, Sequence

from jaxdocmt.formats.inline_xml import read_inline, write_inline
from jaxdocmt.formats.parts import SYSTEM, Entry, Part, Segment, Source
from jaxdocmt.formats.xml_files import Element, add_after, as_text, name, read_root
from jaxdocmt.text.markup.marks import Marked, words_of


def read_wmt_xml(source: Source, root: Element = None) -> Iterator[Part]:
    root = read_root(source) if root is None else root
    originals = _sources(root, source)

    def write(translations: Sequence[Marked]) -> str:
        source.doubt_language([original.get("lang") for original in originals])
        found = iter(translations)
        for original in originals:
            document, hyp = original.getparent(), copy.deepcopy(original)
            hyp.tag = "hyp"
            hyp.attrib.clear()
            hyp.attrib.update({"system": SYSTEM, "lang": source.languages[1]})
            for segment in [*hyp.iter("seg")]:
                write_inline(segment, next(found))
            last = [*document.iterchildren("src", "ref", "hyp")][-1]
            add_after(last, hyp)
            for earlier in document.findall(f"hyp[@system='{SYSTEM}']")[:-1]:
                document.remove(earlier)
        return as_text(root, source)

    numbered = (pair for original in originals for pair in enumerate(original.iter("seg")))
    yield Part([Segment(read_inline(x), x.sourceline, opens_document=number == 0) for number, x in numbered], write)


def wmt_xml_entries(source: Source, root: Element = None, hypotheses: bool = False) -> Iterator[Entry]:
    """Yields each segment with its references, or its systems' translations. The other direction is left out."""
    originals = _sources(read_root(source) if root is None else root, source)
    wanted = [x for x in originals if source.fits(0, x.get("lang")) and not _is_in_target_language(x, source)]
    if originals and not wanted:
        source.fail(originals[0].sourceline, f"has a source in {originals[0].get('lang')}. Check the languages.")
    for original in wanted:
        document = original.getparent()
        versions = {
            own.get("system") or own.get("translator", ""): _texts(own, source)
            for own in document.iterfind("hyp" if hypotheses else "ref")
            if source.fits(1, own.get("lang"))
        }
        for id, text in _texts(original, source).items():
            yield Entry(text, {who: versions[who].get(id, "") for who in sorted(versions)}, document.get("id", ""), id)


def _is_in_target_language(original: Element, source: Source) -> bool:
    return bool(source.languages[1] and original.get("lang") and source.fits(1, original.get("lang")))


def _texts(version: Element, source: Source) -> dict[str, str]:
    texts = {}
    for number, segment in enumerate(version.iter("seg"), start=1):
        if (id := segment.get("id", str(number))) in texts:
            source.fail(segment.sourceline, f"repeats the segment id {id}.")
        texts[id] = words_of(read_inline(segment))
    return texts


def _sources(root: Element, source: Source) -> list[Element]:
    if name(root) != "dataset":
        source.fail(root.sourceline, f"opens <{name(root)}>. Of XML, only XLIFF and WMT's <dataset> are read.")
    for document in root.iter("doc"):
        if document.find("src") is None:
            source.fail(document.sourceline, "opens a document that has no <src>.")
    return list(root.iterfind(".//doc/src"))
