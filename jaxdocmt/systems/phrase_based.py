"""Phrase-based statistical translation, of one sentence at a time."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, Self

import numpy as np

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.errors import UserError, require
from jaxdocmt.files.lines import clean
from jaxdocmt.systems.sentence import Translation, joined
from jaxdocmt.systems.settings import MAX_BEAM_SIZE, PhraseSettings, SearchSettings, require_context
from jaxdocmt.systems.system import Blocks, Documents, System
from jaxdocmt.systems.thot import Entry, Tables
from jaxdocmt.systems.warnings import NOT_PLACED
from jaxdocmt.text.alignment import word_alignment
from jaxdocmt.text.capitals import in_capitals, in_sentence_case, to_capitals
from jaxdocmt.text.documents import Candidate, Row, batched
from jaxdocmt.text.moses import MosesPreprocessor
from jaxdocmt.text.sentences import has_letters, split_sentences, split_to_fit
from jaxdocmt.text.styles import Style

MAX_TOKENS = 200  # For more, the engine gives no output and no error.
AT_ONCE = 32  # Sentences. The engine does not hear Ctrl-C.
DERIVATIONS = 10  # For each entry of an n-best list, since most have the same words as another.
_SEARCH = {"beam_size": "stack", "split_sentences": "split_sentences"}


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PhraseBased(System):
    kind = "phrase_based"
    scores = False

    settings: PhraseSettings
    source: MosesPreprocessor
    target: MosesPreprocessor
    tables: Tables

    @property
    def languages(self) -> tuple[str, str]:
        return self.settings.source_lang, self.settings.target_lang

    @property
    def style(self) -> Style:
        return self.settings.style

    @property
    def max_sentences(self) -> int:
        return 1

    def with_search(self, **changes: Any) -> Self:
        require_context(SearchSettings(**changes).context_sentences, ContextScheme())
        own = {name: changes.pop(key) for key, name in _SEARCH.items() if key in changes}
        # It has no phrase that its corpus lacks, copies the numbers that it does not know, and can score no variant.
        changes = {name: value for name, value in changes.items() if name not in ("guard", "revise")}
        if neural := [name for name, value in changes.items() if value]:
            raise UserError(f"A phrase-based system has no {neural[0]}. Leave that option out.")
        return self.with_settings(**own)

    def with_settings(self, **changes: Any) -> Self:
        return dataclasses.replace(self, settings=dataclasses.replace(self.settings, **changes))

    def translate_lines(self, blocks: Blocks) -> Iterator[Translation]:
        for row, lists in self._lists(blocks, self._pieces, 1):
            require(not row.guidance.formality, "A phrase-based system cannot keep to a formality. Leave it out.")
            require(not row.guidance.glossary, "A phrase-based system cannot keep to a glossary. Leave it out.")
            pairs = zip(self._pieces(row), lists, strict=True)
            sentences = [(text, self._finished(row, text, own[0].text)) for text, own in pairs]
            yield (
                joined(sentences, self.languages[1])
                if has_letters(row.texts[0])
                else Translation(row.texts[0].rstrip())
            )

    def nbest_lines(self, blocks: Blocks, count: int) -> Iterator[list[Candidate]]:
        require(1 <= count <= MAX_BEAM_SIZE, f"nbest is {count}. Give 1 to {MAX_BEAM_SIZE}.")
        return (lists[0] for _, lists in self._lists(blocks, self._unsplit, count))

    def rerank_lines(self, blocks: Blocks) -> Iterator[str]:
        _cannot_score()

    def score_lines(self, blocks: Blocks) -> Iterator[float]:
        _cannot_score()

    def score_last(self, sources: Documents, targets: Documents) -> list[float]:
        _cannot_score()

    def fits(self, text: str) -> bool:
        return len(self.source.prepare(text).split()) <= MAX_TOKENS

    def search(self, texts: Sequence[str], count: int) -> Iterator[list[Entry]]:
        """Up to `count` derivations of each text, best first. Several may have the same words."""
        for some in batched(map(self.source.prepare, texts), AT_ONCE):
            for entries in self.tables.search(some, count, self.settings):
                yield [Entry(clean(self.target.undo(text)), features) for text, features in entries]

    def _finished(self, row: Row, source: str, text: str) -> Translation:
        """Returns a sentence's translation with its positional placeholders in order, and aligned if the row asks."""
        if pieces := row.kept.pieces_for(source, text):
            found = (own[0].text if own else x for x, own in zip(pieces, self.search(pieces, 1), strict=True))
            text = row.kept.joined(pieces, [*found])
        translation = Translation(text, warnings=frozenset([NOT_PLACED] if pieces else []))
        if not row.aligned:
            return translation
        own, other = self.source.prepare(source).split(), self.target.prepare(text).split()
        return translation._replace(
            alignments=[word_alignment(source, text, own, other, self.tables.align(own, other))]
        )

    def _lists(
        self, blocks: Blocks, to_pieces: Callable[[Row], list[str]], count: int
    ) -> Iterator[tuple[Row, list[list[Candidate]]]]:
        """Yields each row with the candidates for each of its sentences."""
        source_lang, target_lang = self.languages

        def candidates(text: str, entries: list[Entry]) -> list[Candidate]:
            scores: dict[str, float] = {}
            for written, features in entries:
                written = to_capitals(written, target_lang) if in_capitals(text) else written
                scores.setdefault(written or text, float(np.dot(features, self.settings.weights)))
            return [Candidate(*x) for x in (scores or {text: 0.0}).items()][:count]

        for block in blocks:
            pieces = [*map(to_pieces, block)]
            worded = (text for own in pieces for text in own if has_letters(text))
            texts = [in_sentence_case(text, source_lang).text if in_capitals(text) else text for text in worded]
            found = self.search(texts, 1 if count == 1 else DERIVATIONS * count)
            for row, own in zip(block, pieces, strict=True):
                yield row, [candidates(text, next(found) if has_letters(text) else []) for text in own]

    def _pieces(self, row: Row) -> list[str]:
        line = clean(row.texts[0])
        sentences = split_sentences(line, self.settings.source_lang) if self.settings.split_sentences else [line]
        return [piece for sentence in sentences for piece in split_to_fit(sentence, self.fits)]

    def _unsplit(self, row: Row) -> list[str]:
        line = clean(row.texts[0])
        require(
            self.fits(line),
            f"An n-best list splits no line, and the line that begins {line[:40]!r} has more than {MAX_TOKENS} tokens. "
            "Put its sentences on separate lines.",
        )
        return [line]


def _cannot_score() -> NoReturn:
    raise UserError(
        "A phrase-based system cannot score a given translation: its engine only searches.\n"
        "It works with `translate`. For this command, give a neural --model."
    )
