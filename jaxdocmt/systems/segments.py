"""Makes plain rows of a segment with tags and placeholders, and the segment's translation of theirs."""

import re
from collections.abc import Sequence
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

_LINE_END = re.compile(r"[ \t]{0,200}[\r\n]\s*")


class Translated(NamedTuple):
    """A segment with its translation, which is its very content if nothing changed."""

    segment: Segment
    content: Marked
    warnings: frozenset[str] = frozenset()
    rows: Sequence[Translation] = ()  # What the system wrote for it, as plain text and with the drafts.
    pieces: Sequence["Translated"] = ()  # If a memory had some of its sentences: each of them.


class PlainSegment:
    """A segment as rows of plain text. Without `entities`, `&apos;` stays a word, as in Moses's tokens."""

    def __init__(self, segment: Segment, entities: bool) -> None:
        self._segment, self._units = segment, Units(segment.content, entities)
        self._own = _rows(segment, self._units)
        self.blank = self._own[0].blank

    def rows(self, opens_document: bool, primer: Primer) -> list[Row]:
        """Returns the primer if it opens a document, and then its own text."""
        known = [Row((source,), False, known=target) for source, target in primer if opens_document and not self.blank]
        first, *others = known + self._own
        return [first._replace(opens_document=opens_document), *others]

    def restore(self, translations: Sequence[Translation]) -> Translated:
        """Returns the segment's translation, given those of its rows."""
        own = translations[-len(self._own) :]
        if self._segment.known is not None or not self._units.stripped:
            alignments = [alignment for found in own for alignment in found.alignments]
            return Translated(self._segment, self._segment.content, rows=[Translation(alignments=alignments)])
        content, certain = self._units.restore([(found.text, found.alignments) for found in own])
        warnings = frozenset([] if certain else [NOT_PLACED]).union(*(found.warnings for found in own))
        return Translated(self._segment, content, warnings, own)


def _rows(segment: Segment, units: Units) -> list[Row]:
    if not units.stripped:  # What has no words keeps its place in the document, and the system copies it.
        text = words_of(segment.content).strip()
        blank = not text and all(isinstance(item, str) for item in segment.content)
        return [Row((text if blank or (text and not has_letters(text)) else "-",), False)]
    if segment.known is not None:
        row = _row(" ".join(unit.text for unit in units.stripped), Kept())
        return [row._replace(known=segment.known.text, aligned=segment.known.untagged)]
    return [_row(x.text, x.kept)._replace(aligned=x.needs_alignment, tag_places=x.tag_places) for x in units.stripped]


def _row(text: str, kept: Kept) -> Row:
    return Row((_LINE_END.sub(" ", text),), opens_document=False, kept=kept)
