"""Takes segments with tags and placeholders through any system, which sees only plain lines."""

import itertools
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from jaxdocmt.formats.parts import Segment
from jaxdocmt.systems.sentence import Translation
from jaxdocmt.systems.warnings import NOT_PLACED
from jaxdocmt.text.documents import Row
from jaxdocmt.text.markup.marks import Marked, words_of
from jaxdocmt.text.markup.stand_ins import Kept
from jaxdocmt.text.markup.units import Units
from jaxdocmt.text.sentences import has_letters

Primer = Sequence[tuple[str, str]]
TranslateLines = Callable[[Iterable[Sequence[Row]]], Iterator[Translation]]

_LINE_END = re.compile(r"[ \t]{0,200}[\r\n]\s*")


class Translated(NamedTuple):
    """A segment with its translation, which is its very content if nothing changed."""

    segment: Segment
    content: Marked
    warnings: frozenset[str] = frozenset()


def translate_segments(
    translate: TranslateLines, blocks: Iterable[Sequence[Segment]], primer: Primer = (), entities: bool = True
) -> Iterator[Translated]:
    """Yields each segment's translation. Every document opens with the primer's pairs, as if just translated.

    A system that was trained on Moses's tokens reads `&apos;` as a word, and wants no `entities` decoded.
    """
    # A segment's rows are the phrases that place its tags, then any of the primer's, and last those of its units.
    waiting = deque[tuple[Segment, Units, list[str], int]]()
    opening = [Row((source,), False, known=target) for source, target in primer]

    def as_rows() -> Iterator[list[Row]]:
        opens = True
        for block in blocks:
            rows = list[Row]()
            for segment in block:
                units = Units(segment.content, entities)
                own, opens = _rows(segment, units), opens or segment.opens_document
                phrases = {
                    x: unit.kept for unit in units.stripped if segment.known is None for x in sorted(unit.phrases)
                }
                first, *others = [*opening, *own] if opens and not own[0].blank else own
                rows += [_row(phrase, kept)._replace(aside=True) for phrase, kept in phrases.items()]
                rows += [first._replace(opens_document=opens), *others]
                waiting.append((segment, units, [*phrases], len(phrases) + 1 + len(others)))
                opens = own[0].blank
            yield rows

    translations = translate(as_rows())
    for first in translations:
        segment, units, phrases, count = waiting.popleft()
        found = [first, *itertools.islice(translations, count - 1)]
        if segment.known is not None:
            yield Translated(segment, segment.content)
            continue
        own = found[count - len(units.stripped) :]
        content, certain = units.restore(
            [x.text for x in own], {x: y.text for x, y in zip(phrases, found, strict=False)}
        )
        yield Translated(segment, content, frozenset([] if certain else [NOT_PLACED]).union(*(x.warnings for x in own)))


def _rows(segment: Segment, units: Units) -> list[Row]:
    if not units.stripped:  # What has no words keeps its place in the document, and the system copies it.
        text = words_of(segment.content).strip()
        blank = not text and all(isinstance(item, str) for item in segment.content)
        return [Row((text if blank or (text and not has_letters(text)) else "-",), False)]
    if segment.known is not None:
        return [_row(" ".join(unit.text for unit in units.stripped), Kept())._replace(known=segment.known)]
    return [_row(unit.text, unit.kept) for unit in units.stripped]


def _row(text: str, kept: Kept) -> Row:
    return Row((_LINE_END.sub(" ", text),), opens_document=False, kept=kept)
