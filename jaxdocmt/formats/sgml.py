"""WMT's SGML, up to 2020. It is not XML: its text has bare & and <. A submission is a <tstset>."""

import html
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxdocmt.files.lines import MAX_FILE_BYTES
from jaxdocmt.formats.parts import SYSTEM, Entry, Part, Segment, Source, Splice, spliced
from jaxdocmt.text.markup.marks import Marked, plain

_TAG = re.compile(r"<(/?)(seg|doc|srcset|refset|tstset)\b([^<>]*)>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\b(\w++)\s*+=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")


class _Segment(NamedTuple):
    start: int
    stop: int
    text: str
    line: int
    id: str
    document: re.Match[str]


def read_sgml(source: Source) -> Iterator[Part]:
    text = source.text(MAX_FILE_BYTES)
    found = [*_segments(text, source)]
    segments = [
        Segment([x.text], x.line, not before or before.document is not x.document)
        for before, x in zip([None, *found], found, strict=False)
    ]

    def write(translations: Sequence[Marked]) -> str:
        splices = [Splice(*tag.span(), _as_submitted(tag, source)) for tag in _TAG.finditer(text)]
        for own, segment, translation in zip(found, segments, translations, strict=True):
            if translation is not segment.content:
                splices.append(Splice(own.start, own.stop, html.escape(plain(translation), quote=False)))
        return spliced(text, splices)

    yield Part(segments, write)


def sgml_entries(source: Source) -> Iterator[Entry]:
    """Returns a file's segments as targets, since it has only one side. Each reference repeats the documents."""
    entries: dict[tuple[str, str], dict[str, str]] = {}
    found = _segments(source.text(MAX_FILE_BYTES), source)
    for document, segments in itertools.groupby(found, lambda segment: segment.document):
        name, system = (_attributes(document).get(key, "") for key in ("docid", "sysid"))
        for number, segment in enumerate(segments, start=1):
            if system in (versions := entries.setdefault((name, segment.id or str(number)), {})):
                source.fail(segment.line, "repeats a segment. Give each document a docid, and each segment an id.")
            versions[system] = segment.text
    return (Entry("", targets, *key) for key, targets in entries.items())


def _segments(text: str, source: Source) -> Iterator[_Segment]:
    document, opening, line, done = None, None, 1, 0
    for tag in _TAG.finditer(text):
        before, line, done = line, line + text.count(source.saved.newline[-1], done, tag.start()), tag.start()
        kind = tag[1] + tag[2].lower()
        if opening and kind != "/seg":
            source.fail(before, "opens a <seg> that is not closed.")
        if kind in ("doc", "/doc"):
            document = tag if kind == "doc" else None
        elif kind == "seg" and document:
            opening = tag
        elif kind == "/seg" and opening and document:
            inside = text[opening.end() : tag.start()]
            start = tag.start() - len(inside.lstrip())
            words = _ENTITY.sub(lambda match: html.unescape(match[0]), " ".join(inside.strip().splitlines()))
            yield _Segment(
                start, start + len(inside.strip()), words, before, _attributes(opening).get("id", ""), document
            )
            opening = None
        elif kind.endswith("seg"):
            source.fail(line, f"has a <{kind}> that is not inside a <{'doc' if kind == 'seg' else 'seg'}>.")
    if opening or document:
        source.fail(line, f"is in a <{'seg' if opening else 'doc'}> that is not closed. The file may be cut short.")
    if text.strip() and not _TAG.search(text):
        source.fail(1, "should open a <srcset>: this is not WMT's SGML.")


def _attributes(tag: re.Match[str]) -> dict[str, str]:
    return {key.lower(): "".join(values) for key, *values in _ATTRIBUTE.findall(tag[3])}


def _as_submitted(tag: re.Match[str], source: Source) -> str:
    """Returns a source set's tag as a submission to WMT needs it."""
    kind = tag[2].lower()
    if kind == "seg" or tag[1]:
        return "</tstset>" if kind.endswith("set") else tag[0]
    name, key, value = (tag[2], "sysid", SYSTEM) if kind == "doc" else ("tstset", "trglang", source.languages[1])
    others = "".join(f" {match[0]}" for match in _ATTRIBUTE.finditer(tag[3]) if match[1].lower() != key)
    return f'<{name} {key}="{html.escape(value)}"{others}>'
