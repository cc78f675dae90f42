"""Cuts a text with tags into sentences, and pairs them with those of its translation."""

import bisect
import difflib
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxdocmt.memory.wording import spelling_of, untyped
from jaxdocmt.text.alignment import Interval, words_in
from jaxdocmt.text.markup.marks import LINE_BREAK, Mark, Marked, Role, joined, partners
from jaxdocmt.text.markup.typed import BLOCK_BREAK, FIXED_SPACE, with_typed_marks
from jaxdocmt.text.markup.units import runs
from jaxdocmt.text.sentences import content_length, split_sentences

MOST_LENGTH_RATIO = 1.5  # By which a sentence's share of its paragraph may differ from its translation's share.
_A_WORD, _A_TAG = "\ufffd", "\ufffc"  # What stands for a mark among a text's characters.

Cuts = dict[int, tuple[int, int]]  # Where a sentence starts in a text and in its translation, by its number.


class Paragraph:
    """A text in which each mark counts as one character, so that numbers can say where its sentences are."""

    def __init__(self, marked: Marked) -> None:
        self._items, self._marks, pieces, length = with_typed_marks(marked), dict[int, Mark](), [], 0
        for item in self._items:
            if isinstance(item, Mark):
                self._marks[length] = item
            pieces.append(item if isinstance(item, str) else _character_of(item))
            length += len(pieces[-1])
        self.text = "".join(pieces)

    def __getitem__(self, where: slice) -> Marked:
        if not self._marks:
            return joined([self.text[where]])
        return untyped(self._marks.get(at, self.text[at]) for at in range(len(self.text))[where])

    def starts(self, language: str) -> list[int]:
        """Returns where each sentence starts. A tab or a block also ends one, but a line's end may be mere layout."""
        breaks = {x for x in runs(self._items) if isinstance(x, Mark) and not _is_line_end(x)} if self._marks else ()
        starts, bounds = list[int](), [0, *(at for at, x in self._marks.items() if x in breaks), len(self.text)]
        for start, stop in itertools.pairwise(bounds):
            read, done = self.text[start:stop].replace(_A_TAG, ""), 0
            places = [at for at in range(start, stop) if self.text[at] != _A_TAG] if len(read) < stop - start else None
            for sentence in split_sentences(read, language):
                done = max(done, read.find(sentence, done))
                starts.append(places[done] if places else start + done)
                done += len(sentence)
        return starts

    def starts_of(self, sentences: Sequence[str]) -> list[int | None]:
        """Returns where each of these sentences starts. They are the text as a model reads or writes it."""
        own = [x for x in words_in(self.text) if self.text[x[0]] != _A_TAG]
        given = [[text[slice(*word)] for word in words_in(text)] for text in sentences]
        matcher = difflib.SequenceMatcher(None, [*itertools.chain(*given)], [self.text[slice(*x)] for x in own])
        same = {x + step: y + step for x, y, size in matcher.get_matching_blocks() for step in range(size)}
        firsts = itertools.accumulate(map(len, given[:-1]), initial=0)
        found = (same[at - 1] + 1 if at - 1 in same else same.get(at, len(own)) for at in firsts)
        return [own[at][0] if at < len(own) else None for at in found]

    def spans(self, starts: Sequence[int] = ()) -> list[Interval]:
        """Returns the sentences that begin at `starts`, each with its tags. Those that share a pair of tags are one.

        What lies between them is white space, lone tags, and pairs that hold several whole sentences.
        """
        bounds = itertools.pairwise([0, *starts[1:], len(self.text)])
        words = [span for span in itertools.starmap(self._trimmed, bounds) if span[0] < span[1]]
        if not self._marks:
            return words
        firsts, lasts = [x for x, _ in words], [y for _, y in words]
        places, spans = {mark: at for at, mark in self._marks.items()}, list[Interval]()
        for start, stop in (
            (places[x], places[y] + 1) for x, y in partners(self._items).items() if x.role is Role.OPEN
        ):
            first, last = bisect.bisect(lasts, start), bisect.bisect(firsts, stop - 1) - 1  # The sentences it touches.
            if first == last or (first < last and (firsts[first] <= start or stop <= lasts[last])):
                words.append((start, stop))
        for start, stop in sorted(words):
            if spans and start < spans[-1][1]:
                spans[-1] = spans[-1][0], max(stop, spans[-1][1])
            else:
                spans.append((start, stop))
        return spans

    def marks(self) -> list[tuple[int, str]]:
        """Returns the place and the spelling of each tag and placeholder."""
        return [(at, spelling_of(x)) for at, x in self._marks.items() if self.text[at] in (_A_WORD, _A_TAG)]

    def _trimmed(self, start: int, stop: int) -> Interval:
        text = self.text[start:stop].replace(_A_TAG, " ")
        return stop - len(text.lstrip()), start + len(text.rstrip())


class Pair(NamedTuple):
    source: Marked
    target: Marked
    first: int  # The number of its first sentence in the paragraph.


def paired(
    source: Marked, target: Marked, languages: tuple[str, str], sentences: Sequence[tuple[str, str]] = ()
) -> list[Pair]:
    """Returns a text and its translation in as small pairs as is safe.

    `sentences` are the pairs as a model read and wrote them. Without them, the two texts must have equally many
    sentences, of lengths that fit.
    """
    original = Paragraph(source)
    if len(starts := original.starts(languages[0])) > 1:
        sides = original, Paragraph(target)
        cuts = _found_cuts(sides, starts, sentences) if sentences else _counted_cuts(sides, starts, languages[1])
        cuts = {0: (0, 0)} | {number: cuts[number] for number in _clean_cuts(sides, cuts)}
        spans = [side.spans([cut[at] for cut in cuts.values()]) for at, side in enumerate(sides)]
        if len(spans[0]) == len(spans[1]) == len(cuts) > 1:
            pairs = zip(*spans, cuts, strict=True)
            return [Pair(sides[0][slice(*x)], sides[1][slice(*y)], first) for x, y, first in pairs]
    if not ((whole := original.spans()) and (target := _stripped(target))):
        return []
    if _stripped([*original[: whole[0][0]], *original[whole[0][1] :]]):  # Tags around the source stay around it.
        translation = Paragraph(target)
        return [Pair(original[slice(*whole[0])], translation[slice(*span)], 0) for span in translation.spans()]
    return [Pair(original[slice(*whole[0])], target, 0)]


def _found_cuts(sides: Sequence[Paragraph], starts: list[int], sentences: Sequence[tuple[str, str]]) -> Cuts:
    found = (side.starts_of(texts) for side, texts in zip(sides, zip(*sentences, strict=True), strict=True))
    allowed = set(starts[1:])  # A lookup will cut the source only there.
    return {number: (x, y) for number, (x, y) in enumerate(zip(*found, strict=True)) if x and y and x in allowed}


def _counted_cuts(sides: Sequence[Paragraph], starts: list[int], target_language: str) -> Cuts:
    both, shares = (starts, sides[1].starts(target_language)), []
    if len(both[0]) != len(both[1]):
        return {}
    for side, own in zip(sides, both, strict=True):
        lengths = [content_length(side.text[x:y]) for x, y in itertools.pairwise([*own, len(side.text)])]
        shares.append([length / sum(lengths) for length in lengths])
    fit = all(max(x / y, y / x) <= MOST_LENGTH_RATIO for x, y in zip(*shares, strict=True))
    return {number: cut for number, cut in enumerate(zip(*both, strict=True)) if number and fit}


def _clean_cuts(sides: Sequence[Paragraph], cuts: Cuts) -> Iterator[int]:
    """Yields the cuts that part no sentence from its tags, and that no tag or placeholder crosses in translation."""
    source, target = (_opened_spans(side, [cut[at] for cut in cuts.values()]) for at, side in enumerate(sides))
    marks = [side.marks() for side in sides]
    counts = [Counter(spelling for _, spelling in own) for own in marks]
    places = [[at for _, at in sorted((x, at) for at, x in own if counts[0][x] == counts[1][x])] for own in marks]
    done = 0, 0
    for number, (x, y) in cuts.items():
        goes_on = source.get(x, 0) > done[0] and target.get(y, 0) > done[1]
        if goes_on and all((one < source[x]) == (other < target[y]) for one, other in zip(*places, strict=True)):
            done = source[x], target[y]
            yield number


def _opened_spans(paragraph: Paragraph, starts: list[int]) -> dict[int, int]:
    """Returns for each start that opens a span where that begins, which is earlier if it has a tag in front."""
    spans = paragraph.spans([0, *starts])
    first_words = {stop - len(paragraph.text[start:stop].replace(_A_TAG, " ").lstrip()): start for start, stop in spans}
    return {start: first_words[start] for start in starts if start in first_words}


def _stripped(marked: Marked) -> Marked:
    items = ["", *joined(marked), ""]
    items[1] = items[1].lstrip() if isinstance(items[1], str) else items[1]
    items[-2] = items[-2].rstrip() if isinstance(items[-2], str) else items[-2]
    return joined(items)


def _is_line_end(mark: Mark) -> bool:
    return mark.name == LINE_BREAK or spelling_of(mark).count("\n") == 1


def _character_of(mark: Mark) -> str:
    if mark.role is Role.CHARACTER:
        return str(mark.name[0])
    if mark.role is Role.WORD:
        return _A_WORD
    return " " if mark.role is Role.POINT and mark.name in (LINE_BREAK, BLOCK_BREAK, FIXED_SPACE) else _A_TAG
