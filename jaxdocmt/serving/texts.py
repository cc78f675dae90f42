"""Translates the texts of one request, as `jaxdocmt translate` would if each were a file."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from jaxdocmt.errors import require
from jaxdocmt.files.lines import check_length
from jaxdocmt.formats.blocks import part_of_blocks
from jaxdocmt.formats.html_pages import Page, Tags
from jaxdocmt.formats.line_by_line import segment_of
from jaxdocmt.formats.parts import Part, Segment, Source
from jaxdocmt.serving.refusals import Refusal
from jaxdocmt.systems.aids import Aids
from jaxdocmt.systems.system import System
from jaxdocmt.text.documents import Row, in_blocks
from jaxdocmt.text.markup.marks import Marked, plain
from jaxdocmt.text.sentences import has_letters, split_sentences

MOST_CONTEXT = 20  # Sentences from the end of a request's context.
MOST_REPEATED = 2000  # Such sentences in a request, since each text gets them all.


@dataclasses.dataclass(frozen=True)
class Reading:
    """How a request's texts are to be read."""

    tags: Tags | None = None  # Without them, they are plain.
    context: str = ""  # What stands before each text. Its translation is not returned.
    by_lines: bool = True  # A line break ends a sentence.
    by_sentences: bool = True


def translate_texts(system: System, texts: Sequence[str], reading: Reading, aids: Aids) -> list[str]:
    system = system if reading.by_sentences else system.with_search(split_sentences=False)
    lines = (line for line in reading.context.splitlines() if line.strip())
    earlier = [x for line in lines for x in split_sentences(line, system.languages[0])][-MOST_CONTEXT:]
    if len(earlier) * len(texts) > MOST_REPEATED:
        raise Refusal(413, "The context is too long for so many texts. Send fewer, or join them.")
    context, parts = [Segment([x]) for x in earlier], [_part(text, reading, system) for text in texts]
    segments = [x for part in parts for x in (Segment([""]), *context, *part.segments)]  # A blank ends a document.
    for segment in segments:
        check_length(plain(segment.content), "A paragraph")
    found = iter([x.content for x in system.aided(aids).stream(in_blocks(segments), aids)])
    skipped = 1 + len(context)
    return [str(part.write([*itertools.islice(found, skipped, skipped + len(part.segments))])) for part in parts]


def alternatives(system: System, text: str, best: str, count: int) -> list[str]:
    """Returns other translations of one line, best first."""
    require(len(text.strip().splitlines()) <= 1, "Alternatives are given only for a text of one line.")
    (candidates,) = system.nbest_lines([[Row((text.strip(),), True)]], count + 1)
    return [x.text for x in candidates if has_letters(text) and x.text != best.strip()][:count]


def words_in(texts: Sequence[str], reading: Reading) -> str:
    """Returns a sample of the texts to tell their language by."""
    sample = " ".join(texts)[:5000]
    return re.sub("<[^<>]*>", " ", sample) if reading.tags else sample


def _part(text: str, reading: Reading, system: System) -> Part:
    if reading.tags:
        require("<![CDATA[" not in text, "CDATA is not supported. Send its text escaped.")
        page = Page(text, Source(Path("the text"), languages=system.languages), reading.tags)
        return part_of_blocks([*page.blocks()], page.text)
    pieces = re.split(r"(\r?\n)" if reading.by_lines else r"(\r?\n\s*\n)", text)
    lines = (re.sub(r"(?<![ \t])[ \t]*\r?\n\s*", " ", piece) for piece in pieces[::2])
    segments = [segment_of(Row((line,), False), 0) for line in lines]
    return Part(segments, _joining(pieces))


def _joining(pieces: Sequence[str]) -> Callable[[Sequence[Marked]], str]:
    def write(translations: Sequence[Marked]) -> str:
        lines = zip(map(plain, translations), pieces[::2], [*pieces[1::2], ""], strict=True)
        # A client that sends a sentence with the space after it would otherwise run two together.
        return "".join(new.rstrip() + old[len(old.rstrip()) :] + ending for new, old, ending in lines)

    return write
