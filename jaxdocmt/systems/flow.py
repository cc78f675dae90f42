"""Takes lines through a system a block at a time, cut into the windows that the whole input would give."""

import dataclasses
import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.text.documents import Candidate, Row, batched
from jaxdocmt.text.markup.stand_ins import Kept
from jaxdocmt.text.sentences import has_letters, join_sentences
from jaxdocmt.vocabulary.unknown_characters import Replacements

BLOCK_LINES = 1024
CONTEXT_BLOCK_LINES = 4096  # With context only whole documents run side by side, so it takes more to fill a batch.
Item = TypeVar("Item")


@dataclasses.dataclass(eq=False)
class Sentence:
    """A piece of a line. The system fills in what it is asked for."""

    source: str
    source_ids: list[int]
    carried: Replacements  # What the model does not read, to be put back.
    target: str | None = None
    target_ids: list[int] = dataclasses.field(default_factory=list)
    score: float = 0.0
    alternatives: list[Candidate] = dataclasses.field(default_factory=list)
    list_scores: list[float] = dataclasses.field(default_factory=list)  # Those that another toolkit gave them.
    troubles: set[str] = dataclasses.field(default_factory=set)
    troubles_of: dict[str | None, set[str]] = dataclasses.field(default_factory=dict)  # If that is the target.
    done: bool = False
    given: bool = False  # Its target came with it.
    in_capitals: bool = False  # The model reads and writes it in sentence case.
    kept: Kept = dataclasses.field(default_factory=Kept)
    cut_short: set[str] = dataclasses.field(default_factory=set)  # Hypotheses that ran to the length limit.


class Span(NamedTuple):
    """The sentences of one window."""

    context: list[Sentence]
    new: list[Sentence]

    @property
    def sentences(self) -> list[Sentence]:
        return self.context + self.new


class Line(NamedTuple):
    row: Row
    sentences: list[Sentence]

    def translation(self, language: str) -> str:
        if not has_letters(self.row.texts[0]):
            return self.row.texts[0].rstrip()
        return join_sentences((sentence.target or "" for sentence in self.sentences), language)

    @property
    def alternatives(self) -> list[Candidate]:
        return self.sentences[0].alternatives if self.sentences else [Candidate("", 0.0)]

    @property
    def choice(self) -> Candidate:
        """Of a line that was not split."""
        return (
            Candidate(self.sentences[0].target or "", self.sentences[0].score) if self.sentences else Candidate("", 0.0)
        )


def in_blocks(rows: Iterable[Item], with_context: bool = False) -> Iterator[list[Item]]:
    return batched(rows, CONTEXT_BLOCK_LINES if with_context else BLOCK_LINES)


def flow(
    blocks: Iterable[Sequence[Row]],
    scheme: ContextScheme,
    context: int,
    to_sentences: Callable[[Row], list[Sentence]],
    process: Callable[[list[Span]], None],
    target_ratio: float,
) -> Iterator[Line]:
    """Yields each line as soon as it is processed. A window that may still grow waits for the next block.

    `process` gets many spans at once, but none before the sentences of its context are done.
    """
    lines: deque[Line] = deque()
    unfinished: list[Sentence] = []
    for block in itertools.chain(blocks, [None]):
        documents = [unfinished]
        for row in block or ():
            if row.opens_document or row.blank:
                documents.append([])
            lines.append(Line(row, [] if row.blank else to_sentences(row)))
            documents[-1] += lines[-1].sentences
        spans = [_cut(document, scheme, context, target_ratio) for document in documents]
        may_grow, open_spans = block is not None and not scheme.stepwise, spans[-1]
        at_end = open_spans and open_spans[-1].new[-1] is documents[-1][-1]
        if may_grow and at_end and len(open_spans[-1].sentences) < scheme.max_sentences:
            open_spans.pop()
        # With context, every document's first window goes first, then every second one, and so on.
        waves = itertools.zip_longest(*spans) if context else [itertools.chain(*spans)]
        for wave in waves:
            ready = [span for span in wave if span]
            process(ready)
            for sentence in itertools.chain(*(span.new for span in ready)):
                sentence.done = True
            yield from _finished(lines)
        first_open = next((at for at, x in enumerate(documents[-1]) if not x.done), len(documents[-1]))
        unfinished = documents[-1][max(0, first_open - context) :]
        yield from _finished(lines)


def _finished(lines: deque[Line]) -> Iterator[Line]:
    while lines and all(sentence.done for sentence in lines[0].sentences):
        yield lines.popleft()


def lengths_of(sentences: Iterable[Sentence], target_ratio: float) -> list[list[int]]:
    """On both sides, since training limits both, and a model breaks off where its longest examples ended.

    Unless `Sentence.given`, a target's length is estimated, so that translating and scoring cut a document alike.
    """
    sources = ((x, len(x.source_ids) + 1) for x in sentences)
    return [[n, len(x.target_ids) + 1 if x.given else math.ceil(target_ratio * n)] for x, n in sources]


def _cut(document: list[Sentence], scheme: ContextScheme, context: int, target_ratio: float) -> list[Span]:
    """A sentence that is done is only ever context."""
    spans, at = [], 0
    for done, run in itertools.groupby(document, lambda sentence: sentence.done):
        new, before = list(run), document[max(0, at - context) : at]
        sentences, at = before + new, at + len(new)
        windows = () if done else scheme.windows(lengths_of(sentences, target_ratio), context, len(before))
        for start, first, stop in windows:
            spans.append(Span(sentences[start:first], sentences[first:stop]))
    return spans
