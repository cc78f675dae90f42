"""Cuts a stream of lines into the windows of its documents, has them processed side by side, and restores the order.

With context, a window reads the translations before it, so one document would be one search at a time. The driver then
speculates: it cuts the document into runs, starts each from a guess at its context, and processes again every window
whose context has turned out otherwise. The result is the same as going through the document in order.
"""

import enum
import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.engine.coroutines import Loop, Task, Work, gather
from jaxdocmt.systems.revising import Align, Passages, Revisers
from jaxdocmt.systems.sentence import Line, Sentence, Translation, Window
from jaxdocmt.text.documents import BLOCK_LINES, Row, batched

OPEN_REQUESTS, MOST_LINES = 256, 4 * BLOCK_LINES  # The next block is read when there are fewer of both.
SECONDS_A_LINE = 10  # For a block's deadline, so that a caller with one line overtakes another's book.
RUNS_A_BLOCK = 64
SWEEPS = 2  # A choice that is passed on for ever, such as a form of address, would advance by only one run a sweep.

Process = Callable[[Window], Work[list[Translation]]]  # Returns the translations of a window's new sentences.


class Order(enum.Enum):
    """How the windows of a document wait for each other."""

    INDEPENDENT = enum.auto()  # None reads another's result.
    FROM_DRAFTS = enum.auto()  # Each sentence is first processed alone, and that is the guess.
    FROM_NOTHING = enum.auto()  # A run starts with no context.
    IN_TURN = enum.auto()


SHORTEST_RUN = {Order.FROM_DRAFTS: 4, Order.FROM_NOTHING: 8}  # In windows. The first of a run may be done in vain.


class Windowing(NamedTuple):
    scheme: ContextScheme
    context: int  # Sentences.
    target_ratio: float  # The target subwords that a window allows for each source subword.

    def lengths(self, sentences: Iterable[Sentence]) -> list[list[int]]:
        """Returns each sentence's length on both sides, since a model breaks off where its longest examples ended.

        A new sentence's target length is estimated, so that translating and scoring cut a document alike.
        """
        sources = ((x, len(x.source_ids) + 1) for x in sentences)
        return [[n, len(x.target.ids) + 1 if x.only_context else math.ceil(self.target_ratio * n)] for x, n in sources]


def drive(
    blocks: Iterable[Sequence[Row]],
    windowing: Windowing,
    to_sentences: Callable[[Row], list[Sentence]],
    process: Process,
    order: Order,
    revisers: Revisers = lambda _: (),
    align: Align | None = None,
) -> Iterator[Line]:
    """Yields each line as soon as it and those before it are done. An empty block says that the input has paused."""
    order = order if windowing.context else Order.INDEPENDENT
    lines, cutter, deadline = deque[Line](), _Cutter(windowing), 0.0
    last_task: Task[None] | None = None
    with Loop() as loop:
        passages = Passages(loop, revisers, align)
        for block in itertools.chain(blocks, [None]):
            new = [Line(row, [] if row.blank else to_sentences(row)) for row in block or ()]
            lines.extend(new)
            documents = cutter.cut(new, ends=block is None)
            deadline = max(deadline + 1e-3, time.monotonic() + SECONDS_A_LINE * len(new))
            run = max(SHORTEST_RUN.get(order, 1), math.ceil(sum(map(len, documents)) / RUNS_A_BLOCK))
            for at, windows in enumerate(documents):  # The first goes on from the block before.
                last_task = loop.start(_document(windows, process, order, run, None if at else last_task), deadline)
            while True:
                loop.advance()
                while lines and all(sentence.done for sentence in lines[0].sentences):
                    passages.add(lines.popleft(), deadline)
                open_requests = loop.advance()
                if not block and not open_requests and passages.close(deadline):  # Nothing more is coming for now.
                    continue
                yield from passages.revised()
                wants_input = block and open_requests < OPEN_REQUESTS and len(lines) + len(passages) < MOST_LINES
                if wants_input or not open_requests:
                    break
                loop.wait()


async def _document(windows: list[Window], process: Process, order: Order, run: int, before: Task[None] | None) -> None:
    """Processes the windows that a block has of one document. `before` is the task of its earlier ones."""
    read: dict[int, list[str]] = {}  # The context that each window was last processed with.

    async def draft(sentence: Sentence) -> None:
        (sentence.draft,) = await process(Window([], [sentence]))
        sentence.translation = sentence.draft

    async def in_turn(places: Iterable[int], final: bool) -> None:
        for at in places:
            window, context = windows[at], [sentence.target.text for sentence in windows[at].context]
            if read.get(at) != context:
                read[at] = context
                translations = await process(window if all(context) or final else window._replace(context=[]))
                for sentence, translation in zip(window.new, translations, strict=True):
                    sentence.translation = translation
            for sentence in window.new:
                sentence.done = final

    places = range(len(windows))
    if order is Order.INDEPENDENT:
        await gather(in_turn([at], final=True) for at in places)
        return
    if order is Order.FROM_DRAFTS:
        await gather(draft(sentence) for window in windows for sentence in window.new)
    if before:
        await before
    if order in SHORTEST_RUN and run < len(windows):
        for _ in range(SWEEPS):
            await gather(in_turn(some, final=False) for some in batched(places, run))
    await in_turn(places, final=True)


class _Cutter:
    """Cuts documents into the windows that the whole input would give, though it comes a block at a time."""

    def __init__(self, windowing: Windowing) -> None:
        self._windowing, self._numbers = windowing, itertools.count()
        self._context, self._uncut = list[Sentence](), list[Sentence]()  # Of the document that is still open.

    def cut(self, lines: Sequence[Line], ends: bool) -> list[list[Window]]:
        """Returns the windows of each document."""
        documents, scheme = [self._context + self._uncut], self._windowing.scheme
        for line in lines:
            if line.row.opens_document or line.row.blank:
                documents.append([*line.sentences])
            else:
                documents[-1] += line.sentences
        known = set(self._context)
        windows = [self._windows(document, known) for document in documents]
        last, self._uncut = documents[-1], []
        if not ends and not scheme.stepwise and windows[-1]:
            window = windows[-1][-1]
            if window.new[-1] is last[-1] and len(window.sentences) < scheme.max_sentences:  # It may still grow.
                self._uncut = windows[-1].pop().new
        stop = len(last) - len(self._uncut)
        self._context = last[max(0, stop - self._windowing.context) : stop]
        return [*map(self._numbered, windows)]

    def _windows(self, document: list[Sentence], known: set[Sentence]) -> list[Window]:
        windows, at, (scheme, context, _) = [], 0, self._windowing
        for is_context, own in itertools.groupby(document, lambda x: x.only_context or x in known):
            new, before = list(own), document[max(0, at - context) : at]
            sentences, at = before + new, at + len(new)
            for sentence in new:
                sentence.done |= sentence.only_context
            lengths, sources = self._windowing.lengths(sentences), [x.source for x in sentences]
            cuts = () if is_context else scheme.windows(lengths, context, len(before), sources)
            windows += [Window(sentences[start:first], sentences[first:stop]) for start, first, stop in cuts]
        return windows

    def _numbered(self, windows: list[Window]) -> list[Window]:
        return [x if all(y.fixed for y in x.new) else x._replace(number=next(self._numbers)) for x in windows]
