"""A system that is one model, or an ensemble, read through a context scheme."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from jaxdocmt.errors import require
from jaxdocmt.models.kernels import fastest_dtype
from jaxdocmt.models.transformer import Params
from jaxdocmt.systems.engine import Engine, Request
from jaxdocmt.systems.flow import Alternative, Line, Sentence, Span, flow, lengths_of
from jaxdocmt.systems.settings import MAX_BEAM_SIZE, DirectSettings
from jaxdocmt.systems.system import Blocks, Documents, System
from jaxdocmt.systems.troubles import CUT_SHORT, NOT_CARRIED, NOT_READ, NOT_WRITTEN, report_troubles
from jaxdocmt.text.carrying import Carried, carry
from jaxdocmt.text.documents import Row
from jaxdocmt.text.lines import clean
from jaxdocmt.text.sentences import has_letters, join_sentences, split_sentences, split_to_fit
from jaxdocmt.text.vocabulary import Vocabulary


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DirectSystem(System):
    settings: DirectSettings
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    members: Sequence[Params]
    dtype: str | None = None  # By default, the device decides.

    def __repr__(self) -> str:
        return f"<jaxdocmt system, {self.settings.source_lang} to {self.settings.target_lang}>"

    def with_search(self, **changes: Any) -> "DirectSystem":
        search = dataclasses.replace(self.settings.search, **changes)
        return dataclasses.replace(self, settings=dataclasses.replace(self.settings, search=search))

    def translate_lines(self, blocks: Blocks) -> Iterator[str]:
        for line in self._flow(blocks, self._pieces, self._translate):
            if has_letters(line.row.texts[0]):
                yield join_sentences((sentence.target or "" for sentence in line.sentences), self.settings.target_lang)
            else:
                yield line.row.texts[0].rstrip()

    def nbest_lines(self, blocks: Blocks, count: int) -> Iterator[list[Alternative]]:
        require(1 <= count <= MAX_BEAM_SIZE, f"nbest is {count}. Give 1 to {MAX_BEAM_SIZE}.")
        for line in self._flow(blocks, self._unsplit, functools.partial(self._list_alternatives, count)):
            yield line.sentences[0].alternatives if line.sentences else [Alternative("", 0.0)]

    def score_lines(self, blocks: Blocks) -> Iterator[float]:
        for line in self._flow(blocks, lambda row: [self._pair(*row.texts)], self._score):
            yield line.sentences[0].score if line.sentences else 0.0

    def score_last(self, sources: Documents, targets: Documents, context: int | None = None) -> list[float]:
        scheme = self.settings.context
        spans = []
        for source, target in zip(sources, targets, strict=True):
            sentences = [self._pair(*texts) for texts in zip(source, target, strict=True)]
            window = scheme.last_window(lengths_of(sentences), len(sentences) if context is None else context)
            spans.append(Span(sentences[window.start : -1], sentences[-1:]))
        self._score(spans)
        return [span.new[0].score for span in spans]

    @functools.cached_property
    def _engine(self) -> Engine:
        return Engine(self.settings, self.members, self.target_vocabulary, self.dtype or fastest_dtype())

    def _flow(
        self, blocks: Blocks, to_sentences: Callable[[Row], list[Sentence]], process: Callable[[list[Span]], None]
    ) -> Iterator[Line]:
        scheme, context = self.settings.context, self.settings.search.context_sentences
        return report_troubles(flow(blocks, scheme, context, to_sentences, process))

    def _pair(self, source: str, target: str) -> Sentence:
        source = clean(source)
        sentence = Sentence(source, self.source_vocabulary.encode(source), Carried(source))
        self._set_target(sentence, target)
        if (
            self.source_vocabulary.unknown in sentence.source_ids
            or self.target_vocabulary.unknown in sentence.target_ids
        ):
            sentence.troubles.add(NOT_READ)
        return sentence

    def _set_target(self, sentence: Sentence, text: str) -> None:
        sentence.target = clean(text)
        sentence.target_ids = self.target_vocabulary.encode(sentence.target)

    def _to_translate(self, text: str) -> Sentence:
        """Text without letters is its own translation. It keeps its place in the window, as in training."""
        source = clean(text)
        carried = carry(source, self.source_vocabulary)
        sentence = Sentence(source, self.source_vocabulary.encode(carried.text), carried)
        if not has_letters(carried.text):
            self._set_target(sentence, source)
        return sentence

    def _text(self, sentence: Sentence, written: list[int]) -> str:
        """The translation of the sentence that search's tokens stand for."""
        text, whole = sentence.carried.restore(self.target_vocabulary.decode(written).strip())
        if not whole:
            sentence.troubles.add(NOT_CARRIED)
        if self.target_vocabulary.unknown in written:
            sentence.troubles.add(NOT_WRITTEN)
        if len(written) == self._engine.limit(sentence.source_ids):
            sentence.troubles.add(CUT_SHORT)
        return clean(text)

    def _pieces(self, row: Row) -> list[Sentence]:
        def fits(text: str) -> bool:
            return len(self._to_translate(text).source_ids) < self.settings.max_sentence_tokens

        line = clean(row.texts[0])
        sentences = split_sentences(line, self.settings.source_lang) if self.settings.search.split_sentences else [line]
        return [self._to_translate(piece) for sentence in sentences for piece in split_to_fit(sentence, fits)]

    def _unsplit(self, row: Row) -> list[Sentence]:
        sentence = self._to_translate(row.texts[0])
        most = self.settings.context.max_tokens
        require(
            len(sentence.source_ids) < most,
            f"An n-best list splits no line, and the line that begins {sentence.source[:40]!r} has more than "
            f"{most:,} subwords. Put its sentences on separate lines.",
        )
        return [sentence]

    def _translate(self, spans: list[Span]) -> None:
        spans = [span for span in spans if any(sentence.target is None for sentence in span.new)]
        requests = [Request(_sources(span), _targets(span.context), len(span.new)) for span in spans]
        for span, (best, *_) in zip(spans, self._engine.search(requests), strict=True):
            for sentence, ids in zip(span.new, best, strict=True):
                if sentence.target is None:
                    self._set_target(sentence, self._text(sentence, ids))

    def _score(self, spans: list[Span]) -> None:
        scores = self._engine.score([(_sources(span), _targets(span.sentences)) for span in spans])
        for span, span_scores in zip(spans, scores, strict=True):
            for sentence, score in zip(span.new, span_scores[len(span.context) :], strict=True):
                sentence.score = score

    def _list_alternatives(self, count: int, spans: list[Span]) -> None:
        """Sentence by sentence, each after the best translations of those before it."""
        for place in range(max((len(span.new) for span in spans), default=0)):
            reaching = [span for span in spans if place < len(span.new)]
            requests = [Request(_sources(span), _targets(span.context + span.new[:place]), 1) for span in reaching]
            candidates, windows = [], []
            for span, request, found in zip(reaching, requests, self._engine.search(requests, count), strict=True):
                sentence = span.new[place]
                texts = [sentence.target] if sentence.target else [self._text(sentence, ids) for (ids,) in found]
                texts = list(dict.fromkeys(texts))[:count]
                self._set_target(sentence, texts[0])
                candidates += [(sentence, text) for text in texts]
                # The score is the text's, as `score` gives it: without stand-ins, and in the vocabulary's own spelling.
                sources = [self.source_vocabulary.encode(each.source) for each in span.sentences]
                windows += [(sources, [*request.known, self.target_vocabulary.encode(text)]) for text in texts]
            for (sentence, text), scores in zip(candidates, self._engine.score(windows), strict=True):
                sentence.alternatives.append(Alternative(text, scores[-1]))


def _sources(span: Span) -> list[list[int]]:
    return [sentence.source_ids for sentence in span.sentences]


def _targets(sentences: Iterable[Sentence]) -> list[list[int]]:
    return [sentence.target_ids for sentence in sentences]
