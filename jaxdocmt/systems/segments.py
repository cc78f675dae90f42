"""Takes segments with tags and placeholders through any system, which sees only plain lines."""

import itertools
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from jaxdocmt.formats.parts import Segment
from jaxdocmt.systems.flow import in_blocks
from jaxdocmt.systems.troubles import NOT_PLACED, Troubles, unwarned
from jaxdocmt.text.documents import Row
from jaxdocmt.text.markup.marks import Marked, words_of
from jaxdocmt.text.markup.stand_ins import Kept
from jaxdocmt.text.markup.units import Units
from jaxdocmt.text.sentences import has_letters

Primer = Sequence[tuple[str, str]]
TranslateLines = Callable[[Iterable[Sequence[Row]]], Iterator[str]]

_LINE_END = re.compile(r"[ \t]{0,200}[\r\n]\s*")


def translate_segments(
    translate: TranslateLines, blocks: Iterable[Sequence[Segment]], primer: Primer = (), entities: bool = True
) -> Iterator[Marked]:
    """Yields each segment's translation. Every document opens with the primer's pairs, as if just translated.

    A system that was trained on Moses's tokens reads `&apos;` as a word, and wants no `entities` decoded.
    """
    # For each segment: how many rows it has, of which the last are its units, and the translations of its phrases.
    waiting, troubles = deque[tuple[Segment, int, Units, dict[str, str]]](), Troubles()
    opening = [Row((source,), False, known=target) for source, target in primer]

    def as_rows() -> Iterator[list[Row]]:
        opens = True
        for block in blocks:
            units, rows = [Units(segment.content, entities) for segment in block], []
            phrases = _phrases(translate, [y for x, y in zip(block, units, strict=True) if x.known is None])
            for segment, own_units in zip(block, units, strict=True):
                own = _rows(segment, own_units)
                opens |= segment.opens_document
                first, *others = [*opening, *own] if opens and not own[0].blank else own
                rows += [first._replace(opens_document=opens), *others]
                waiting.append((segment, 1 + len(others), own_units, phrases))
                opens = own[0].blank
            yield rows

    translations = translate(as_rows())
    for first in translations:
        segment, count, units, phrases = waiting.popleft()
        own = [first, *itertools.islice(translations, count - 1)][count - len(units.stripped) :]
        marked, certain = units.restore(own, phrases) if segment.known is None else (segment.content, True)
        troubles.add([] if certain else [NOT_PLACED], segment.line)
        yield marked
    troubles.report()


def _rows(segment: Segment, units: Units) -> list[Row]:
    if not units.stripped:  # What has no words keeps its place in the document, and the system copies it.
        text = words_of(segment.content).strip()
        blank = not text and all(isinstance(item, str) for item in segment.content)
        return [Row((text if blank or (text and not has_letters(text)) else "-",), False, line=segment.line)]
    if segment.known is not None:
        source = " ".join(unit.text for unit in units.stripped)
        return [_row(source)._replace(known=segment.known, line=segment.line)]
    return [_row(unit.text, unit.kept)._replace(line=segment.line) for unit in units.stripped]


def _row(text: str, kept: Kept | None = None) -> Row:
    return Row((_LINE_END.sub(" ", text),), opens_document=False, kept=kept or Kept())


def _phrases(translate: TranslateLines, segments: Sequence[Units]) -> dict[str, str]:
    """Translates the parts of the segments that are needed to place their marks, each as a document of its own."""
    phrases = {phrase: unit.kept for units in segments for unit in units.stripped for phrase in sorted(unit.phrases)}
    rows = (_row(phrase, kept)._replace(opens_document=True) for phrase, kept in phrases.items())
    with unwarned():
        return dict(zip(phrases, translate(in_blocks(rows)), strict=True))
