"""Decides where in a translation each tag of its source goes."""

import bisect
import dataclasses
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from jaxdocmt.text.markup.alignment import WORD, Interval, locate
from jaxdocmt.text.markup.marks import LINE_BREAK, Mark
from jaxdocmt.text.markup.typed import FIXED_SPACE

LONGEST_PHRASE = 400  # In characters.
MOST_WORDS_TRIED = 60  # For a tag that is placed by its position.
_SENTENCE_BREAK = re.compile(r"[.!?…][\"'“”»«)]*(\s+)|[。！？](\s*)(?=.)")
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

    def phrase(self, source: str) -> str:
        """Returns the words by which it is looked for: its own or, if it has none, those after it."""
        if self.start == self.stop:
            return " ".join(source[self.start : self.start + 100].split()[:3])
        return source[self.start : self.stop] if self.stop - self.start <= LONGEST_PHRASE else ""


class Placement:
    """Each span's interval of the translation. Spans nest as in the source, and lone tags keep their order.

    A span is placed by the sentences that it holds, or else by the words most like its own or their translation.
    Failing both it is `guessed`, and takes the words that stand at its position.
    """

    def __init__(self, source: str, target: str, phrases: Mapping[str, str], spans: Sequence[Span]) -> None:
        """The first span is the whole source, and each comes before those inside it."""
        self._source, self._target, self._phrases = source, target, phrases
        ends = _sentence_ends(source), _sentence_ends(target)
        self._ends = ends if len(ends[0]) == len(ends[1]) else ([0, len(source)], [0, len(target)])
        self._known = dict(zip(*self._ends, strict=True))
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
            return next(filter(free, self._by_position(span, max(low, floor), high)), (high, high))

        edges = {parent.start: low, parent.stop: high}
        pairs = [span for span in parent.inner if len(span.marks) == 2]
        for span in pairs:
            settle(span, self._find(span, edges, free))
        for span in (span for span in pairs if span not in self.places):
            settle(span, guess(span))
        for span in (span for span in parent.inner if len(span.marks) == 1):
            settle(span, self._find(span, edges, free) or guess(span))
            floor = min(self.places[span][0] + (1 if span.is_space else 0), high)

    def _find(self, span: Span, edges: Mapping[int, int], free: Callable[[Interval], bool]) -> Interval | None:
        start, stop = (edges.get(at, self._known.get(at, -1)) for at in (span.start, span.stop))
        if free((start, stop)):
            return start, stop
        if span.is_space:
            return self._find_space(span, free)
        phrase, text = span.phrase(self._source), self._target
        words = locate([phrase, self._phrases.get(phrase, "")], text, self._expected(span.start), free)
        if not words:
            return None
        widened = _widened(words, text, phrase * (span.start < span.stop))
        if span.start == span.stop and self._source[span.start : span.start + 1] == " ":  # It clung to the word before.
            widened = (widened[0] - (text[widened[0] - 1 : widened[0]] == " "),) * 2
        return widened if free(widened) else words if span.start < span.stop else None

    def _find_space(self, span: Span, free: Callable[[Interval], bool]) -> Interval | None:
        """A fixed space stays beside a number or a name. A wrapped line ends where it is as full as it was."""
        if span.marks[0].name == LINE_BREAK:
            return None
        before = self._source[max(0, span.start - 40) : span.start].split()[-1:]
        after = self._source[span.start : span.start + 40].split()[:1]
        for word, side in sorted(
            ((x, side) for side, own in enumerate((after, before)) for x in own), key=_has_no_digit
        ):
            if found := locate([word], self._target, self._expected(span.start), lambda _: True):
                at = found[side] + side
                if self._target[at - 1 : at] == " " and free((at, at)):
                    return at, at
        return None

    def _expected(self, at: int) -> int:
        """Returns the place of the translation that is as far through its sentence as `at` is in the source."""
        own, other = self._ends
        after = min(bisect.bisect(own, at), len(own) - 1)
        share = (at - own[after - 1]) / max(1, own[after] - own[after - 1])
        return other[after - 1] + round(share * (other[after] - other[after - 1]))

    def _by_position(self, span: Span, low: int, high: int) -> Iterator[Interval]:
        """Yields runs of whole words between `low` and `high`, first those of the span's own position and length."""
        first, stop = bisect.bisect_left(self._words, (low,)), bisect.bisect_left(self._words, (high,))
        wanted = min(max(self._word_number(span.start), first), stop - 1)
        steps = itertools.chain.from_iterable((wanted + far, wanted - far - 1) for far in range(MOST_WORDS_TRIED // 2))
        near = [number for number in steps if first <= number < stop]
        if span.start == span.stop:
            starts = [self._words[number][0] for number in near]
            yield from ((at, at) for at in sorted(starts, key=lambda at: self._target[at - 1 : at] != " "))
            return
        count = max(1, self._word_number(span.stop) - self._word_number(span.start))
        for length in dict.fromkeys((count, (count + 1) // 2, 1)):
            yield from ((self._words[x][0], self._words[min(x + length, stop) - 1][1]) for x in near)

    def _word_number(self, at: int) -> int:
        """Returns which word of the translation is as many words through its sentence as `at` is in the source."""
        after = min(bisect.bisect(self._ends[0], at), len(self._ends[0]) - 1)
        first, here, stop = (
            bisect.bisect_left(self._source_words, (x,)) for x in (self._ends[0][after - 1], at, self._ends[0][after])
        )
        low, high = (bisect.bisect_left(self._words, (x,)) for x in self._ends[1][after - 1 : after + 1])
        return low + round((here - first) * (high - low) / max(1, stop - first))


def _has_no_digit(neighbour: tuple[str, int]) -> bool:
    return not any(map(str.isdigit, neighbour[0]))


def _sentence_ends(text: str) -> list[int]:
    return [0, *(at for match in _SENTENCE_BREAK.finditer(text) for at in match.span(match.lastindex or 0)), len(text)]


def _widened(words: Interval, text: str, source: str) -> Interval:
    """Returns the words with the punctuation on each side where the source's span has some."""
    start, stop = words
    if not source[:1].isalnum():
        start -= len(_PUNCTUATION.findall(text[max(0, start - 4) : start][::-1])[0])
    if source and not source[-1].isalnum():
        stop += len(_PUNCTUATION.findall(text[stop : stop + 4])[0])
    return start, stop if source else start
