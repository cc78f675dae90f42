"""Hands each document's drafts to revisers, which change them to fit each other.

Revisers get a document in passages of a fixed number of lines, counted from its start. So they can look ahead, memory
stays bounded, and the result does not depend on how the input came in blocks.
"""

import bisect
import dataclasses
import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, runtime_checkable

from jaxdocmt.engine.coroutines import Loop, Task, Work, gather
from jaxdocmt.systems.sentence import Line, Sentence
from jaxdocmt.text.alignment import visible_length, without_links
from jaxdocmt.text.documents import Row

PASSAGE_LINES = 512

# It is given one document's passages in order, and sets `translation` in the sentences that it changes.
Reviser = Callable[[Sequence[Line]], Work[None]]
Revisers = Callable[[Row], Sequence[Reviser]]  # Makes those of a document, from its first row. They run in turn.
Align = Callable[[Sentence], Work[None]]  # Gives a sentence's final translation its alignment.


@runtime_checkable
class Foreseeing(Protocol):
    """A reviser that is shown each passage as soon as it is drafted, and so in the order of the input."""

    def foresee(self, lines: Sequence[Line]) -> None: ...


class Passages:
    """Takes drafted lines in order, and gives them back revised and, where their rows ask for it, aligned."""

    def __init__(self, loop: Loop, revisers_for: Revisers, align: Align | None) -> None:
        self._loop, self._revisers_for, self._align = loop, revisers_for, align
        self._revisers: Sequence[Reviser] | None = None  # Of the open document.
        self._open = list[Line]()
        self._last: Task[None] | None = None  # Of the open document.
        self._closed = deque[tuple[list[Line], Task[None] | None]]()

    def __len__(self) -> int:
        return len(self._open) + sum(len(lines) for lines, _ in self._closed)

    def add(self, line: Line, deadline: float) -> None:
        row = line.row
        if row.opens_document or row.blank:
            self.close(deadline)
            self._revisers, self._last = None, None
        if self._revisers is None and not row.blank:
            self._revisers = self._revisers_for(row)
        # Copies, since windows that are still being translated read the drafts as their context.
        self._open.append(Line(row, [dataclasses.replace(x) for x in line.sentences]) if self._revisers else line)
        if not self._revisers or len(self._open) == PASSAGE_LINES:
            self.close(deadline)

    def close(self, deadline: float) -> bool:
        """Has the lines so far revised, without waiting for more. Returns whether there were any."""
        lines, self._open = self._open, []
        if lines and self._revisers:
            for reviser in self._revisers:
                if isinstance(reviser, Foreseeing):
                    reviser.foresee(lines)
            self._last = self._loop.start(_revise(lines, self._revisers, self._last), deadline)
        task, tagged = self._last, [line for line in lines if line.row.aligned]
        if tagged and self._align:
            task = self._loop.start(_align(tagged, self._align, task), deadline)
        if lines:
            self._closed.append((lines, task))
        return bool(lines)

    def revised(self) -> Iterator[Line]:
        while self._closed and (not (task := self._closed[0][1]) or task.results):
            yield from self._closed.popleft()[0]


async def _align(lines: Sequence[Line], align: Align, revision: Task[None] | None) -> None:
    """Only the sentences that a tag is in, or touches, take a pass of the model."""
    if revision:
        await revision
    tagged = []
    for row, sentences in lines:
        edges = itertools.accumulate((visible_length(x.source) for x in sentences), initial=0)
        for sentence, (start, stop) in zip(sentences, itertools.pairwise(edges), strict=True):
            if not row.tag_places or bisect.bisect_left(row.tag_places, start) < bisect.bisect(row.tag_places, stop):
                tagged.append(sentence)
            else:
                alignment = without_links(sentence.source, sentence.target.text)
                sentence.translation = sentence.target._replace(alignments=[alignment])
    await gather(map(align, tagged))


async def _revise(lines: Sequence[Line], revisers: Sequence[Reviser], before: Task[None] | None) -> None:
    if before:
        await before
    for sentence in (sentence for line in lines for sentence in line.sentences):
        sentence.draft = sentence.draft or sentence.target
    for reviser in revisers:
        await reviser(lines)
