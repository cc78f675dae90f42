"""What every system offers."""

import abc
import dataclasses
import itertools
import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from jaxdocmt.errors import require
from jaxdocmt.files.lines import check_length
from jaxdocmt.formats.line_by_line import segment_of
from jaxdocmt.formats.parts import Segment, Source
from jaxdocmt.systems.aids import NO_AIDS, Aids, Pairs, PathLike, Terms
from jaxdocmt.systems.reuse import reusing
from jaxdocmt.systems.segments import PlainSegment, Primer, Translated
from jaxdocmt.systems.sentence import Translation
from jaxdocmt.systems.warnings import Warnings
from jaxdocmt.text.documents import Candidate, Row, in_blocks
from jaxdocmt.text.guidance import Formality
from jaxdocmt.text.markup.marks import plain
from jaxdocmt.text.styles import Style

if TYPE_CHECKING:
    from jaxdocmt.systems.files import Summary

Documents = Sequence[Sequence[str]]
Blocks = Iterable[Sequence[Row]]
Result = TypeVar("Result")

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class System(abc.ABC):
    """`translate`, `translate_file` and `score` are the public interface, for any thread."""

    kind: ClassVar[str]  # Names the class in a saved system.
    scores: ClassVar[bool] = True  # Whether it can score a given translation.

    origin: str | None = None  # What `jaxdocmt.load` was given. No output may replace its files.
    context_given: bool = False  # Its user chose `context_sentences`, so that no file changes it.

    def __repr__(self) -> str:
        return f"<jaxdocmt system, {' to '.join(self.languages)}>"

    def translate(
        self,
        documents: Documents,
        *,
        primer: Primer = (),
        glossary: Terms | None = None,
        formality: Formality | None = None,
        memory: Pairs | Sequence[Pairs] | None = None,
    ) -> list[list[str]]:
        """Translates documents, each a list of lines. Every line gets exactly one translation.

        `primer` is sentences with their translations, which every document is taken to follow. `glossary` has
        terms to use and `memory` whole translations to reuse, each as a file or a dictionary.
        """
        aids = Aids(primer=primer, glossary=glossary, formality=formality, memory=memory)
        return shaped_like(documents, self.aided(aids).translate_rows(as_rows(documents), aids))

    def translate_file(
        self,
        input: PathLike,
        output: PathLike,
        *,
        format: str | None = None,
        encoding: str = "utf-8",
        field: str | None = None,
        doc_ids: PathLike | None = None,
        primer: Primer = (),
        glossary: Terms | None = None,
        formality: Formality | None = None,
        memory: Pairs | Sequence[Pairs] | None = None,
        save_memory: PathLike | None = None,
        report: PathLike | None = None,
    ) -> "Summary":
        """Translates a file, or the prose in a folder, as `jaxdocmt translate` does, and returns what became of each.

        A lone file that cannot be translated raises `UserError`. One of a folder is listed in the summary as failed.
        """
        from jaxdocmt.report.review import side_outputs  # These need this class.
        from jaxdocmt.systems.files import FileTranslation

        optional = {"doc_ids": doc_ids, "save_memory": save_memory, "report": report}
        for name, path in (
            {"input": input, "output": output} | {x: y for x, y in optional.items() if y is not None}
        ).items():
            require(isinstance(path, str | os.PathLike) and path, f"Give paths for input, output and {name}.")
        source = Source(Path(input), encoding, doc_ids=Path(doc_ids) if doc_ids else None, field=field)
        request = FileTranslation(
            source=source,
            output=Path(output),
            into_folder=os.fspath(output).endswith(("/", os.sep)),
            system_for=lambda _: self,
            format=format,
            aids=Aids(primer=primer, glossary=glossary, formality=formality, memory=memory, encoding=encoding),
            model=self.origin,
            side_outputs=side_outputs(source.path, save_memory, report),
        )
        return request.run()

    def score(self, sources: Documents, targets: Documents) -> list[list[float]]:
        """Returns the log-probability of each target line in its document, in nats."""
        return shaped_like(sources, self.score_lines(in_blocks(as_rows(sources, targets))))

    def stream(self, blocks: Iterable[Sequence[Segment]], aids: Aids = NO_AIDS) -> Iterator[Translated]:
        """Yields the translation of each segment, in order. Lists and files all come through here.

        Every document opens with the primer's pairs, as if they had just been translated.
        """
        if memory := aids.memory_for(self.languages):
            return reusing(memory, lambda pieces: self._stream(pieces, aids), blocks, self.languages)
        return self._stream(blocks, aids)

    def _stream(self, blocks: Iterable[Sequence[Segment]], aids: Aids) -> Iterator[Translated]:
        waiting = deque[tuple[PlainSegment, int]]()  # With how many rows each has.
        guidance = aids.guidance(self.languages)

        def plain_blocks() -> Iterator[list[Row]]:
            opens_document = True
            for block in blocks:
                rows = list[Row]()
                for segment in block:
                    own = PlainSegment(segment, entities=not self.style.tokenised)
                    own_rows = own.rows(opens_document or segment.opens_document, aids.primer)
                    waiting.append((own, len(own_rows)))
                    rows += [row._replace(guidance=guidance, spoken=segment.spoken) for row in own_rows]
                    opens_document = own.blank
                yield rows

        translations = self.translate_lines(plain_blocks())
        for first in translations:
            own, count = waiting.popleft()
            yield own.restore([first, *itertools.islice(translations, count - 1)])

    def translate_rows(self, rows: Iterable[Row], aids: Aids = NO_AIDS, warn: bool = True) -> Iterator[str]:
        """Yields the translation of each line, and logs their warnings at the end."""
        warnings = Warnings()
        for translated in self.stream(in_blocks(map(segment_of, rows, itertools.count(1))), aids):
            warnings.add(translated.warnings if warn else (), translated.segment.line)
            yield plain(translated.content)
        warnings.log()

    def aided(self, aids: Aids, has_targets: bool = False) -> Self:
        """Returns the system with the context that it needs to read a primer, a memory or a file's own translations."""
        system, has_targets = self.primed(aids.primer), has_targets or bool(aids.memory_for(self.languages))
        return system.with_context(1) if has_targets and not self.context_given else system

    def primed(self, primer: Primer) -> Self:
        """Checks a primer, and returns the system with the context that it needs to read it."""
        require(
            isinstance(primer, Sequence)
            and all(_is_document(pair) and len(pair) == 2 and all(map(str.strip, pair)) for pair in primer),
            'Give the primer as a list of pairs: [("Are you there?", "Bist du da?")].',
        )
        require(
            not (primer and self.context_given and not self.context_sentences),
            "A primer is context, which context_sentences=0 turns off. Leave one out.",
        )
        if primer and self.most_context == 0 and not self.revises:
            _log.warning("This system reads one sentence at a time, so the primer has no effect.")
        return self.with_context(min(len(primer), 2))

    def with_context(self, sentences: int) -> Self:
        """Returns a system that reads so many earlier translations. One that has context, or can have none, is kept."""
        sentences = sentences if self.most_context is None else min(sentences, self.most_context)
        return self.with_search(context_sentences=sentences) if sentences and not self.context_sentences else self

    @property
    def context_sentences(self) -> int:
        """How many earlier translations it reads."""
        return 0

    @property
    def revises(self) -> bool:
        """Whether it makes a document's drafts fit each other."""
        return False

    @property
    def most_context(self) -> int | None:
        return self.max_sentences - 1

    @property
    @abc.abstractmethod
    def languages(self) -> tuple[str, str]: ...

    @property
    @abc.abstractmethod
    def style(self) -> Style: ...

    @property
    @abc.abstractmethod
    def max_sentences(self) -> int:
        """The most sentences that it reads at once."""

    @property
    def parts(self) -> dict[str, Any]:
        """The systems that it is made of, by their fields."""
        return {name: value for name, value in vars(self).items() if isinstance(value, System)}

    @abc.abstractmethod
    def with_search(self, **changes: Any) -> Self:
        """The keywords are fields of `SearchSettings`."""

    @abc.abstractmethod
    def translate_lines(self, blocks: Blocks) -> Iterator[Translation]:
        """One translation a row, of plain text."""

    @abc.abstractmethod
    def nbest_lines(self, blocks: Blocks, count: int) -> Iterator[list[Candidate]]:
        """Up to `count` distinct translations a row, best first."""

    @abc.abstractmethod
    def rerank_lines(self, blocks: Blocks) -> Iterator[str]:
        """The best of each row's own alternatives. The scores that they come with are added to the system's."""

    @abc.abstractmethod
    def score_lines(self, blocks: Blocks) -> Iterator[float]:
        """One log-probability for each row of a source and a target."""

    @abc.abstractmethod
    def score_last(self, sources: Documents, targets: Documents) -> list[float]:
        """The log-probability of each document's last sentence, given all the earlier ones that it reads."""


def as_rows(*sides: Documents) -> list[Row]:
    """Checks lists of documents that match line for line, and returns their lines side by side."""
    for side in sides:
        require(
            isinstance(side, Sequence) and all(map(_is_document, side)),
            'Give a list of documents, each a list of strings: [["First sentence.", "Second."]].',
        )
        for number, document in enumerate(side, start=1):
            for line in document:
                check_length(line, f"A line of document {number:,}")
    require(len(sides[0]) == len(sides[-1]), f"There are {len(sides[0]):,} sources but {len(sides[-1]):,} targets.")
    rows = []
    for number, document in enumerate(zip(*sides, strict=True), start=1):
        require(
            len(document[0]) == len(document[-1]),
            f"Document {number:,} has {len(document[0]):,} source lines but {len(document[-1]):,} target lines.",
        )
        rows += [Row(texts, opens_document=index == 0) for index, texts in enumerate(zip(*document, strict=True))]
    return rows


def _is_document(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str) and all(isinstance(line, str) for line in value)


def shaped_like(documents: Documents, results: Iterator[Result]) -> list[list[Result]]:
    whole = iter(list(results))  # Drained, since a system gives its warnings at the end.
    return [list(itertools.islice(whole, len(document))) for document in documents]
