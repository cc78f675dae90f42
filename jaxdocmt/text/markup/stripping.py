"""Takes the marks out of a unit of text, and puts them into its translation.

The model reads plain text, so tags cost it nothing. A placeholder becomes a stand-in, which models tend to copy. A
tag goes to the words of the translation that its own are aligned with.
"""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence

from jaxdocmt.files.lines import clean
from jaxdocmt.text.alignment import WORD, Alignment, Interval, visible_length
from jaxdocmt.text.markup.marks import Mark, Marked, Role, joined, partners, words_of
from jaxdocmt.text.markup.placing import Placement, Span
from jaxdocmt.text.markup.spellings import is_symbol, with_spellings
from jaxdocmt.text.markup.stand_ins import Kept, StandIns, find_stand_ins
from jaxdocmt.text.markup.typed import Typed
from jaxdocmt.text.sentences import has_letters

Code = list[str | Mark]  # What one stand-in replaces.
MOST_IN_A_CODE = 100

_JOINS_PLACEHOLDERS = re.compile(r"[-/:.,_=@x×]{1,3}")
_DIGITS_BEFORE, _DIGITS_AFTER = re.compile(r"\d[\d.,]{0,20}\Z"), re.compile(r"[.,]?\d+(?:[.,]\d+)*")
_SPACES = re.compile(r"\s+")


class Stripped:
    """A unit's plain `text`, which the model reads, and all that it takes to mark up a translation of it."""

    def __init__(self, marked: Marked) -> None:
        self.marked, self._codes, self._spans = marked, dict[str, Code](), [Span([], 0)]
        self._glued: set[tuple[str, bool]] = set()  # Stand-ins that touched a word, and whether it came after them.
        self._before, self._items, self._after = _with_edges_apart(marked)
        text = self._strip(self._items)
        self.text, dropped = text.strip(), len(text) - len(text.lstrip())
        gaps = [match.span() for match in _SPACES.finditer(text)] if len(self._spans) > 1 else []
        for span in self._spans:
            start, stop = _without_spaces(gaps, span.start, span.stop)
            start, stop = (min(max(at - dropped, 0), len(self.text)) for at in (start, stop))
            span.start, span.stop = _to_whole_words(self.text, start, stop)
        characters = (x.name for x in self._items if isinstance(x, Mark) and x.role is Role.CHARACTER)
        in_order = {x for x, code in self._codes.items() if any(isinstance(y, Typed) and y.positional for y in code)}
        self.kept = Kept(set(self._codes), in_order if len(in_order) > 1 else (), set(filter(is_symbol, characters)))
        self.has_words = has_letters(self.kept.without_stand_ins(self.text))

    @property
    def needs_alignment(self) -> bool:
        """Whether it has a tag whose place depends on which word translates which."""
        return any(not x.ends_a_line and {x.start, x.stop} - {0, len(self.text)} for x in self._spans)

    @property
    def tag_places(self) -> list[int]:
        """The `visible_length` of the text before each tag."""
        places = sorted({at for span in self._spans[1:] for at in (span.start, span.stop)})
        pieces = (clean(self.text[start:stop]) for start, stop in itertools.pairwise([0, *places]))
        return [*itertools.accumulate(map(visible_length, pieces))]

    def is_copied_in(self, translation: str) -> bool:
        return translation.split() == clean(self.text).split()

    def restore(self, translation: str, alignments: Sequence[Alignment]) -> tuple[Marked, bool]:
        """Returns the translation with the marks in it, and whether each of them found its place."""
        mended = self.kept.mended(self.text, translation)
        placement = Placement(self.text, mended, alignments, self._spans)
        items = with_spellings(joined(self._write(mended, placement)), self._items)
        return [*self._before, *joined(items), *self._after], mended == translation.strip() and not placement.guessed

    def _strip(self, items: Marked) -> str:
        pairs, pieces, length, parents = partners(items), [" "], 0, [self._spans[0]]
        stand_ins, new_word = StandIns(words_of(items)), False  # Whether what comes next must not run into the text.

        def add(piece: str, apart: bool) -> None:
            nonlocal length
            runs_on = piece[0].isalnum() and (pieces[-1][-1].isalnum() or pieces[-1][-1] in ".!?:")
            if pieces[-1][-1] == " ":
                piece = piece.lstrip(" ")
            elif apart and runs_on:
                piece = f" {piece}"
            if piece:
                pieces.append(piece)
                length += len(piece)

        grouped = _with_codes(items, pairs)
        for before, item, after in zip(["", *grouped], grouped, [*grouped[1:], ""], strict=False):
            if isinstance(item, list):
                stand_in = stand_ins.take(next((x.number for x in item if isinstance(x, Typed) and x.number), ""))
                self._codes[stand_in], new_word = item, True
                touching = (x[at:][:1] if isinstance(x, str) else "" for x, at in ((before, -1), (after, 0)))
                self._glued |= {(stand_in, bool(side)) for side, x in enumerate(touching) if x.lower() != x.upper()}
                add(stand_in, apart=True)
            elif isinstance(item, str) or item.role is Role.CHARACTER:
                last = self._spans[-1]
                if len(last.marks) == 1 and last.stop == length and pieces[-1][-1] == " " and not last.is_space:
                    last.apart |= isinstance(item, str) and item[0] == " "
                add(item if isinstance(item, str) else item.name, new_word)
                new_word = False
            elif item in pairs and item.role is Role.CLOSE:
                parents.pop().stop = length
            else:
                span, siblings = (
                    Span([item, pairs[item]] if item in pairs else [item], length, length),
                    parents[-1].inner,
                )
                new_word |= item not in pairs or bool(siblings and siblings[-1].stop == length)  # <a>One</a><a>Two</a>
                if span.is_space:
                    add(" ", apart=False)
                    span.start = span.stop = length
                siblings.append(span)
                self._spans.append(span)
                parents += [span] * (item in pairs)
        self._spans[0].stop = length
        return "".join(pieces[1:])

    def _write(self, text: str, placement: Placement) -> Iterator[str | Mark]:
        stand_ins = [x for x in find_stand_ins(text) if x[0] in self._codes][::-1]
        places, done, steps = placement.places, 0, [(self._spans[0], True)]
        while steps:
            span, opens = steps.pop()
            at = places[span][0 if opens else 1]
            while stand_ins and stand_ins[-1].start() < at:
                stand_in = stand_ins.pop()
                words = text[done : stand_in.start()]
                yield words.removesuffix(" ") if (stand_in[0], False) in self._glued else words
                yield from self._codes[stand_in[0]]
                done = stand_in.end() + ((stand_in[0], True) in self._glued and text.startswith(" ", stand_in.end()))
            yield text[done:at].removesuffix(" ") if span.is_space else text[done:at]
            done = max(done, at)
            if not opens:
                yield from span.marks[1:]
                continue
            if span.marks and span.marks[0].needs_text and span.start < span.stop and places[span] == (at, at):
                words = self.kept.without_stand_ins(self.text[span.start : span.stop])  # More links than words.
                yield from (" ", span.marks[0], words.strip(" .") or "…")
            else:
                yield from span.marks[:1]
            if span.apart and text[at : at + 1].strip():
                yield " "
            steps += [(span, False), *((x, True) for x in sorted(span.inner, key=places.__getitem__)[::-1])]


def _with_edges_apart(items: Marked) -> tuple[Marked, list[str | Mark], Marked]:
    """Splits off the white space, and the tags that hold no words, at either end. They stay where they are."""
    pieces: list[str | Mark] = []
    for item in items:
        pieces += filter(None, item.partition(item.strip() or item) if isinstance(item, str) else [item])
    read = (Role.WORD, Role.CHARACTER)
    words = [at for at, x in enumerate(pieces) if (x.strip() if isinstance(x, str) else x.role in read)]
    if not words:
        return pieces, [], []
    places, pairs = {piece: at for at, piece in enumerate(pieces)}, partners(pieces)
    ends = [
        places[x]
        for x, y in pairs.items()
        if min(places[x], places[y]) < words[-1] and max(places[x], places[y]) > words[0]
    ]
    first, last = min(words + ends), max(words + ends)
    return pieces[:first], joined(pieces[first : last + 1]), pieces[last + 1 :]


def _without_spaces(gaps: list[Interval], start: int, stop: int) -> Interval:
    """Returns an interval without the runs of white space that it begins or ends in."""
    first, last = bisect.bisect(gaps, (start + 1,)), bisect.bisect(gaps, (stop,))
    if first and gaps[first - 1][1] > start:
        start = min(stop, gaps[first - 1][1])
    if last and gaps[last - 1][1] >= stop:
        stop = max(start, gaps[last - 1][0])
    return start, stop


def _to_whole_words(text: str, start: int, stop: int) -> Interval:
    words = WORD.finditer(text, max(0, start - 40), start + 40), WORD.finditer(text, max(0, stop - 40), stop + 40)
    if start < stop:
        start = next((word.start() for word in words[0] if word.start() < start < word.end()), start)
        stop = next((word.end() for word in words[1] if word.start() < stop < word.end()), stop)
    return start, stop


def _with_codes(items: Marked, pairs: dict[Mark, Mark]) -> list[str | Mark | Code]:
    """Groups each placeholder with all that is joined to it, as in %H:%M and 2.{minor}, and tags that hold it alone."""
    grouped: list[str | Mark | Code] = []
    for item in items:
        before, last = [None, None, *grouped[-2:]][-2:]
        if isinstance(item, str):
            digits = _DIGITS_AFTER.match(item) if isinstance(last, list) else None
            if digits and isinstance(last, list):
                last.append(digits[0])
            grouped += filter(None, [item[digits.end() :] if digits else item])
        elif item.role is Role.CLOSE and item in pairs and before is pairs[item] and isinstance(last, list):
            if len(last) > MOST_IN_A_CODE:  # Copying it for each further pair would take time with the square.
                grouped.append(item)
            else:
                grouped[-2:] = [[pairs[item], *last, item]]
        elif item.role is not Role.WORD:
            grouped.append(item)
        elif isinstance(last, list):
            last.append(item)
        elif isinstance(before, list) and isinstance(last, str) and _JOINS_PLACEHOLDERS.fullmatch(last):
            before += [last, item]
            grouped.pop()
        elif isinstance(last, str) and (digits := _DIGITS_BEFORE.search(last, max(0, len(last) - 21))):
            grouped[-1:] = [*filter(None, [last[: digits.start()]]), [digits[0], item]]
        else:
            grouped.append([item])
    return grouped
