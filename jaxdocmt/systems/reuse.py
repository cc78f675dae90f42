"""Takes from a memory what it has of each segment, so that a system reads that as context and translates the rest."""

import itertools
import logging
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from jaxdocmt.formats.parts import Known, Segment
from jaxdocmt.memory.matching import Memory, Place
from jaxdocmt.memory.sentences import Paragraph
from jaxdocmt.memory.tagging import with_tags
from jaxdocmt.memory.wording import text_of
from jaxdocmt.systems.segments import Translated
from jaxdocmt.systems.warnings import NOT_PLACED, NOT_REUSED
from jaxdocmt.text.alignment import Interval
from jaxdocmt.text.markup.marks import Marked, joined
from jaxdocmt.text.sentences import has_letters, join_sentences

MOST_JOINED = 4  # Sentences that one entry may cover, unless it covers the whole segment.

Blocks = Iterable[Sequence[Segment]]

_log = logging.getLogger(__name__)


def reusing(
    memory: Memory, translate: Callable[[Blocks], Iterator[Translated]], blocks: Blocks, languages: tuple[str, str]
) -> Iterator[Translated]:
    """Yields what `translate` would, but with the memory's translation for each sentence that has one."""
    waiting, counts = deque[_Lookup](), Counter[bool]()

    def pieces() -> Iterator[list[Segment]]:
        uses, file = Counter[int](), ""
        for block in _with_neighbours([_Lookup(x, languages) for x in own] for own in blocks):
            for lookup in block:
                if lookup.segment.file != file:
                    uses, file = Counter[int](), lookup.segment.file
                lookup.find(memory, uses)
                counts.update(lookup.counts)
            waiting.extend(block)
            yield [piece for lookup in block for piece in lookup.pieces]

    translations = translate(pieces())
    for first in translations:
        lookup = waiting.popleft()
        yield lookup.joined([first, *itertools.islice(translations, len(lookup.pieces) - 1)])
    _log.info(f"The memory had {counts[True]:,} of {counts.total():,} sentences.")


class _Lookup:
    """A segment on its way through a system. If a memory has some of its sentences, each goes as a piece of its own."""

    def __init__(self, segment: Segment, languages: tuple[str, str]) -> None:
        self.segment, self.pieces, self._languages = segment, [segment], languages
        self._paragraph = Paragraph(segment.content)
        self._spans = self._paragraph.spans(self._paragraph.starts(languages[0]))
        self.sentences = [text_of(self._paragraph[slice(*span)]) for span in self._spans]
        self.before = self.after = ""  # The sentences around it in its document.
        self.counts = Counter[bool]()  # Of its sentences, by whether the memory has them.
        self._found = list[tuple[Interval, Known | None]]()
        self._unfit = set[int]()  # The pieces for which the memory has only translations with other placeholders.

    def find(self, memory: Memory, uses: Counter[int]) -> None:
        """Looks the sentences up, as many at once as an entry covers."""
        texts, count, first = [self.before, *self.sentences, self.after], len(self._spans), 0
        while first < count and not self.segment.known:
            stops = range(min(count, first + MOST_JOINED), first, -1)
            for stop in stops if first or count in stops else [count, *stops]:
                whole = stop - first == count > 1
                span = self._paragraph.spans()[0] if whole else (self._spans[first][0], self._spans[stop - 1][1])
                source = self._paragraph[slice(*span)]
                if known := memory.find(source, Place(texts[first], texts[stop + 1], self.segment.file), uses):
                    break
            if not known and memory.entries(source):
                self._unfit.add(len(self._found))
            self._found.append((span, known))
            self.counts[bool(known)] += sum(map(has_letters, self.sentences[first:stop]))
            first = stop
        if self._is_cut:
            own = [self.segment._replace(content=self._paragraph[slice(*x)], known=y) for x, y in self._found]
            self.pieces = [own[0], *(piece._replace(opens_document=False) for piece in own[1:])]

    def joined(self, translations: Sequence[Translated]) -> Translated:
        """Returns the segment's translation, given those of its pieces."""
        if not self._is_cut:
            return translations[0]
        pieces = [_with_its_tags(x) for x in translations]
        for at in self._unfit:
            pieces[at] = pieces[at]._replace(warnings=pieces[at].warnings | {NOT_REUSED})
        gaps = itertools.pairwise([0, *(at for span, _ in self._found for at in span), len(self._paragraph.text)])
        first, *between, last = (self._paragraph[slice(*gap)] for gap in itertools.islice(gaps, 0, None, 2))
        targets = [x.segment.known.content if x.segment.known else x.content for x in pieces]
        content = self.segment.content
        if any(x != piece.segment.content for x, piece in zip(targets, pieces, strict=True)):
            following = zip(targets, [*map(self._between_sentences, between), last], strict=True)
            content = joined(itertools.chain(first, *itertools.chain(*following)))
        return Translated(self.segment, content, frozenset().union(*(x.warnings for x in pieces)), pieces=pieces)

    @property
    def _is_cut(self) -> bool:
        return bool(self._unfit) or any(known for _, known in self._found)

    def _between_sentences(self, gap: Marked) -> Marked:
        """Some languages put a space between two sentences, and others none."""
        theirs, ours = (join_sentences(["", ""], language) for language in self._languages)
        is_usual = all(isinstance(x, str) and not x.strip(" ") for x in gap) if gap else not theirs
        return [ours] if is_usual else gap


def _with_its_tags(piece: Translated) -> Translated:
    if not ((known := piece.segment.known) and known.untagged):
        return piece
    alignments = [alignment for row in piece.rows for alignment in row.alignments]
    content, certain = with_tags(piece.segment.content, known.content, alignments)
    segment = piece.segment._replace(known=known._replace(content=content))
    return piece._replace(segment=segment, warnings=frozenset([] if certain else [NOT_PLACED]))


def _with_neighbours(blocks: Iterable[list[_Lookup]]) -> Iterator[list[_Lookup]]:
    """Tells each segment of the sentences around it. So a block's last waits for the next, unless the input pauses."""
    last, held = list[_Lookup](), list[_Lookup]()
    for block in blocks:
        for one, other in itertools.pairwise([*last, *block]):
            if one.sentences and other.sentences and not other.segment.opens_document:
                one.after, other.before = other.sentences[0], one.sentences[-1]
        ready, held, last = held + block[:-1], block[-1:], block[-1:] or last
        yield from filter(None, [ready])
        if not block:
            yield []
    yield from filter(None, [held])
