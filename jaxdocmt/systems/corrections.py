"""Writes a translated file again with a person's corrections, which are plain text.

Tags stay with the words that they were at. A field or a formula is shown as one sign, and goes where that is put.
"""

import bisect
import contextlib
import dataclasses
import difflib
import itertools
from collections.abc import Iterator, Mapping, Sequence

import regex

from jaxdocmt.errors import require
from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.memory.wording import untyped
from jaxdocmt.systems.file_jobs import Job, Pieces, parts_in, write_job
from jaxdocmt.systems.segments import Translated
from jaxdocmt.systems.sentence_pairs import SentencePair, sentence_pairs
from jaxdocmt.text.markup.marks import LINE_BREAK, Mark, Marked, Role, joined, plain
from jaxdocmt.text.markup.typed import BLOCK_BREAK

SIGN = "◆"
_TOKEN = regex.compile(r"\w+|.", regex.DOTALL)


class Correctable:
    """A translated file. Each of its `pairs` of sentences has its own number for a line."""

    def __init__(self, job: Job, languages: tuple[str, str], translations: Sequence[Translated]) -> None:
        self._job = job._replace(source=dataclasses.replace(job.source, languages=languages))
        self._translations, numbers = translations, itertools.count()
        self._pairs = [[y._replace(line=next(numbers)) for y in sentence_pairs([x], languages)] for x in translations]
        self.pairs = [*itertools.chain.from_iterable(self._pairs)]

    def write(self, corrections: Mapping[str, str]) -> None:
        """`corrections` has new translations by their sentences' numbers."""
        require(
            corrections.keys() <= {str(x.line) for x in self.pairs if not x.known},
            "There is no such sentence to correct.",
        )
        with atomic_file(self._job.output) as file:
            write_job(self._job, self._pieces(corrections), contextlib.nullcontext((file, lambda *_: None)))

    def _pieces(self, corrections: Mapping[str, str]) -> Pieces:
        """The file is read again, since writing a part uses it up."""
        segments = ((part, segment) for part in parts_in(self._job) for segment in part.segments)
        for (part, segment), old, pairs in zip(segments, self._translations, self._pairs, strict=True):
            content = _corrected(old.content, pairs, corrections)
            marks: dict[str | Mark, str | Mark] = dict(zip(old.segment.content, segment.content, strict=True))
            same = content is old.segment.content
            yield part, Translated(segment, segment.content if same else [marks.get(x, x) for x in content])


def editable(marked: Marked) -> str:
    """What was typed in the text, such as a placeholder, is shown as it was typed."""
    return "".join(map(_as_shown, untyped(marked)))


def _as_shown(item: str | Mark) -> str:
    if isinstance(item, str):
        return item
    if item.role is Role.CHARACTER:
        return str(item.name)
    return SIGN if item.role is Role.WORD else " " * (item.name in (LINE_BREAK, BLOCK_BREAK))


def with_text(marked: Marked, text: str) -> Marked:
    """Returns a text with the marks of an earlier version of it. None is lost, and tags keep their order."""
    old, offsets = editable(marked), itertools.accumulate((len(_as_shown(x)) for x in marked), initial=0)
    marks = [(at, x) for at, x in zip(offsets, marked, strict=False) if isinstance(x, Mark)]
    words, changes = [x for _, x in marks if x.role is Role.WORD], [*_changes(old, text)]
    items, done = list[str | Mark](), 0

    def add(piece: str) -> None:
        first, *others = piece.split(SIGN)
        items.append(first)
        for other in others:
            items.extend([words.pop(0) if words else SIGN * (SIGN in plain(marked)), other])

    for at, mark in marks:
        if mark.role not in (Role.WORD, Role.CHARACTER):
            start, stop, low, high = changes[max(0, bisect.bisect(changes, (at + (mark.role is not Role.CLOSE),)) - 1)]
            place = low + at - start if old[start:stop] == text[low:high] else low if at == start else high
            add(text[done : (done := max(done, place))])
            items.append(mark)
            done += bool(_as_shown(mark)) and text.startswith(" ", done)  # A line break stood as that space.
    add(text[done:])
    return joined([*items, *words])


def _changes(old: str, new: str) -> Iterator[tuple[int, int, int, int]]:
    """Yields the stretches of two texts that correspond, word by word."""
    tokens = [_TOKEN.findall(text) for text in (old, new)]
    ours, theirs = ([*itertools.accumulate(map(len, own), initial=0)] for own in tokens)
    matcher = difflib.SequenceMatcher(None, tokens[0], tokens[1], autojunk=len(old) > 5000)
    for _, start, stop, low, high in matcher.get_opcodes():
        yield ours[start], ours[stop], theirs[low], theirs[high]


def _corrected(content: Marked, pairs: Sequence[SentencePair], corrections: Mapping[str, str]) -> Marked:
    if not any(str(pair.line) in corrections for pair in pairs):
        return content
    whole, pieces, done = editable(content), [], 0
    for pair in pairs:
        old = editable(pair.target).strip()
        start = whole.index(old, done)
        new = corrections.get(str(pair.line))
        pieces += [whole[done:start], old if new is None else regex.sub(r"[\r\n]+", " ", new).strip() or old]
        done = start + len(old)
    return with_text(untyped(content), "".join(pieces) + whole[done:])
