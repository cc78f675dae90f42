"""Decides where in a translation each tag of its source goes."""

import bisect
import dataclasses
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from jaxdocmt.text.alignment import WORD, Alignment, Interval
from jaxdocmt.text.markup.marks import LINE_BREAK, Mark
from jaxdocmt.text.markup.projection import LEAST_EVIDENCE, Projection
from jaxdocmt.text.markup.typed import FIXED_SPACE

LONGEST_WORD = 40  # In characters.
MOST_WORDS_TRIED = 60  # For a tag that is placed by its position.
_PUNCTUATION = re.compile(r"[^\w\s]{0,4}")


@dataclasses.dataclass(eq=False)
class Span:
    """A pair of tags, or a lone one, with its interval of the plain source."""

    marks: list[Mark]
    start: int
    stop: int = 0
    inner: list["Span"] = dataclasses.field(default_factory=list)
    apart: bool = False  # It is a lone mark with a space on each side, as an emoji code is.

    @property
    def is_space(self) -> bool:
        """Whether it takes the place of a space, as a wrapped line's end and `&nbsp;` do."""
        return len(self.marks) == 1 and self.marks[0].name in (LINE_BREAK, FIXED_SPACE)

    @property
    def ends_a_line(self) -> bool:
        """Whether it is the end of a wrapped line, which goes where the line is as full as it was."""
        return self.is_space and self.marks[0].name == LINE_BREAK


class Placement:
    """Each span's interval of the translation. Spans nest as in the source, and lone tags keep their order.

    A span takes the words that its own are aligned with. If there are none, or other spans have them, it is `guessed`
    and takes the words that stand at its position.
    """

    def __init__(self, source: str, target: str, alignments: Sequence[Alignment], spans: Sequence[Span]) -> None:
        """The first span is the whole source, and each comes before those inside it."""
        self._source, self._target, self._projection = source, target, Projection(source, target, alignments)
        self._source_words, self._words = ([x.span() for x in WORD.finditer(text)] for text in (source, target))
        self.places: dict[Span, Interval] = {spans[0]: (0, len(target))}
        self.guessed: set[Span] = set()
        for parent in spans:
            self._place_inside(parent)

    def _place_inside(self, parent: Span) -> None:
        (low, high), taken, floor = self.places[parent], list[Interval](), 0

        def free(interval: Interval) -> bool:
            start, stop = interval
            before = bisect.bisect(taken, (stop,))
            return max(low, floor) <= start <= stop <= high and not (before and taken[before - 1][1] > start)

        def settle(span: Span, interval: Interval | None) -> None:
            if interval:
                self.places[span] = interval
                bisect.insort(taken, interval)

        def guess(span: Span) -> Interval:
            self.guessed.update([] if span.is_space else [span])
            return next(filter(free, self._by_position(span, parent, max(low, floor))), (high, high))

        edges = {parent.start: low, parent.stop: high}
        pairs = [span for span in parent.inner if len(span.marks) == 2]
        if len(pairs) > 1:  # Of two that want the same word, it goes to the one with more evidence.
            pairs.sort(key=lambda span: -self._projection.evidence((span.start, span.stop)))
        for span in pairs:
            settle(span, self._find(span, edges, free))
        for span in (span for span in parent.inner if len(span.marks) == 2 and span not in self.places):
            settle(span, guess(span))
        for span in (span for span in parent.inner if len(span.marks) == 1):
            settle(span, self._find(span, edges, free) or guess(span))
            floor = min(self.places[span][0] + (1 if span.is_space else 0), high)

    def _find(self, span: Span, edges: Mapping[int, int], free: Callable[[Interval], bool]) -> Interval | None:
        start, stop = (edges.get(at, self._projection.edges.get(at, -1)) for at in (span.start, span.stop))
        if free((start, stop)):
            return start, stop
        if span.start == span.stop:
            return next(filter(free, ((at, at) for at in self._points(span))), None)
        if not (words := self._projection.run((span.start, span.stop), free)):
            return None
        if self._projection.evidence((span.start, span.stop)) < LEAST_EVIDENCE:
            self.guessed.add(span)
        return next(filter(free, (_widened(words, self._target, self._source[span.start : span.stop]), words)), None)

    def _points(self, span: Span) -> Iterator[int]:
        """Yields the places for a span without words, best first."""
        if span.ends_a_line:
            return
        source, target, at = self._source, self._target, span.start
        if span.is_space:
            yield from self._beside_a_neighbour(at)
            return
        after_space, before_space = source[at - 1 : at] == " ", source[at : at + 1] == " "
        if not span.apart and after_space != before_space:  # It clings to a word, as a footnote's mark does.
            word = self._neighbour(at, before=before_space)
            if found := self._projection.run(word):
                yield _widened(found, target, source[slice(*word)])[before_space]
        for cut in self._projection.cuts(at):
            spaced = target[cut - 1 : cut] == " "
            if spaced or not (after_space or before_space) or " " not in target:
                yield cut - (spaced and not after_space)

    def _beside_a_neighbour(self, at: int) -> Iterator[int]:
        """Yields the ends of the spaces that could be a fixed one. It stays beside a number, or else either word."""
        sides = {False: self._neighbour(at, before=False), True: self._neighbour(at - 1, before=True)}
        for before, word in sorted(sides.items(), key=lambda x: not any(map(str.isdigit, self._source[slice(*x[1])]))):
            if found := self._projection.run(word):
                place = _widened(found, self._target, self._source[slice(*word)])[before] + before
                if self._target[place - 1 : place] == " ":
                    yield place

    def _neighbour(self, at: int, before: bool) -> Interval:
        """Returns the source's word that ends or begins at a place, with its punctuation."""
        if before:
            return at - len(self._source[max(0, at - LONGEST_WORD) : at].rpartition(" ")[2]), at
        return at, at + len(self._source[at : at + LONGEST_WORD].partition(" ")[0])

    def _by_position(self, span: Span, parent: Span, low: int) -> Iterator[Interval]:
        """Yields runs of the parent's words from `low` on, first those as far through it as the span is."""
        own = [bisect.bisect_left(self._source_words, (x,)) for x in (parent.start, parent.stop, span.start, span.stop)]
        begin, stop, first = (bisect.bisect_left(self._words, (x,)) for x in (*self.places[parent], low))
        wanted, until = (begin + round((x - own[0]) * (stop - begin) / max(1, own[1] - own[0])) for x in own[2:])
        count, wanted = max(1, until - wanted), min(max(wanted, first), stop - 1)
        steps = itertools.chain.from_iterable((wanted + far, wanted - far - 1) for far in range(MOST_WORDS_TRIED // 2))
        near = [number for number in steps if first <= number < stop]
        if span.start == span.stop:
            starts = [self._words[number][0] for number in near]
            yield from ((at, at) for at in sorted(starts, key=lambda at: self._target[at - 1 : at] != " "))
            return
        for length in dict.fromkeys((count, (count + 1) // 2, 1)):
            yield from ((self._words[x][0], self._words[min(x + length, stop) - 1][1]) for x in near)


def _widened(words: Interval, text: str, source: str) -> Interval:
    """Returns the words with the punctuation on each side where the source's span has some, if they have none yet."""
    start, stop = words
    if not source[:1].isalnum() and text[start : start + 1].isalnum():
        start -= len(_PUNCTUATION.findall(text[max(0, start - 4) : start][::-1])[0])
    if not source[-1:].isalnum() and text[stop - 1 : stop].isalnum():
        stop += len(_PUNCTUATION.findall(text[stop : stop + 4])[0])
    return start, stop
