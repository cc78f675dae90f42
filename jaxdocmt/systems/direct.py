"""A system that is one model, or an ensemble, read through a context scheme."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

from jaxdocmt.errors import require
from jaxdocmt.files.lines import clean
from jaxdocmt.metrics.faults import Fault, Original
from jaxdocmt.metrics.similarity import resemble, untranslated
from jaxdocmt.models.transformer import Params
from jaxdocmt.systems.engine import Engine, Request, Weights
from jaxdocmt.systems.flow import Line, Sentence, Span, flow, lengths_of
from jaxdocmt.systems.guard import guard
from jaxdocmt.systems.settings import MAX_BEAM_SIZE, DirectSettings
from jaxdocmt.systems.system import Blocks, Documents, System
from jaxdocmt.systems.troubles import CUT_SHORT, NOT_CARRIED, NOT_READ, NOT_WRITTEN, OF_FAULTS, report_troubles
from jaxdocmt.text.capitals import in_capitals, in_sentence_case, to_capitals
from jaxdocmt.text.documents import Candidate, Row
from jaxdocmt.text.language_id import is_in
from jaxdocmt.text.markup.stand_ins import Kept
from jaxdocmt.text.sentences import has_letters, split_sentences, split_to_fit
from jaxdocmt.text.styles import Style
from jaxdocmt.vocabulary.subwords import Vocabulary
from jaxdocmt.vocabulary.unknown_characters import Replacements, carry
from jaxdocmt.vocabulary.unknown_tokens import UNWRITTEN, filled, gaps, with_source_words

LENGTH_MARGIN = 1.15  # Half of all translations are longer than the mean ratio says.


class _Turn(NamedTuple):
    """One sentence of a window."""

    span: Span
    place: int

    @property
    def sentence(self) -> Sentence:
        return self.span.sentences[self.place]


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DirectSystem(System):
    kind = "direct"

    settings: DirectSettings
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    members: Sequence[Params]
    dtype: str | None = None  # By default, the device decides.

    @property
    def languages(self) -> tuple[str, str]:
        return self.settings.source_lang, self.settings.target_lang

    @property
    def style(self) -> Style:
        return self.settings.style

    @property
    def reach(self) -> int:
        return self.settings.context.max_sentences

    @property
    def target_ratio(self) -> float:
        """The target subwords that a window allows for each source subword."""
        return LENGTH_MARGIN * self.settings.length_ratio

    @property
    def context_sentences(self) -> int:
        return self.settings.search.context_sentences

    @property
    def most_context(self) -> int | None:
        return None if self.settings.target_frame.separator is None else super().most_context

    def with_search(self, **changes: Any) -> Self:
        search, scheme = dataclasses.replace(self.settings.search, **changes), self.settings.context
        if self.settings.target_frame.separator is None:  # A pretrained model takes sentences joined by a space.
            scheme = dataclasses.replace(scheme, max_sentences=search.context_sentences + 1, stepwise=True)
        system = dataclasses.replace(self, settings=dataclasses.replace(self.settings, search=search, context=scheme))
        vars(system)["_weights"] = self._weights  # They are cast and placed once, whatever the search.
        return system

    @property
    def turns(self) -> bool:
        """Whether it has learnt both directions."""
        return self.settings.source_frame.turns

    def turned(self) -> Self:
        own = self.settings
        settings = dataclasses.replace(
            own,
            source_lang=own.target_lang,
            target_lang=own.source_lang,
            source_frame=own.target_frame.turned(),
            target_frame=own.source_frame.turned(),
            max_sentence_tokens=min(round(own.max_sentence_tokens * own.length_ratio), own.context.max_tokens),
            length_ratio=1 / own.length_ratio,
        )
        return dataclasses.replace(
            self, settings=settings, source_vocabulary=self.target_vocabulary, target_vocabulary=self.source_vocabulary
        )

    def translate_lines(self, blocks: Blocks) -> Iterator[str]:
        lines = report_troubles(self._flow(blocks, self._pieces, self._translate))
        return (line.translation(self.settings.target_lang) for line in lines)

    def nbest_lines(self, blocks: Blocks, count: int) -> Iterator[list[Candidate]]:
        return (line.alternatives for line in report_troubles(self.propose(blocks, count, split=False)))

    def rerank_lines(self, blocks: Blocks) -> Iterator[str]:
        return (line.choice.text for line in report_troubles(self.assess(blocks)))

    def score_lines(self, blocks: Blocks) -> Iterator[float]:
        lines = report_troubles(self._flow(blocks, lambda row: [self._pair(*row.texts)], self._score))
        return (line.choice.log_probability for line in lines)

    def propose(self, blocks: Blocks, count: int, split: bool) -> Iterator[Line]:
        """Gives each sentence scored alternatives, after the best translations of those before it."""
        require(1 <= count <= MAX_BEAM_SIZE, f"nbest is {count}. Give 1 to {MAX_BEAM_SIZE}.")
        return self._flow(
            blocks,
            self._pieces if split else self._unsplit,
            functools.partial(self._list_alternatives, count, guarded=split and self._guards),
        )

    def assess(self, blocks: Blocks) -> Iterator[Line]:
        """As `propose`, with the alternatives that the rows bring."""
        return self._flow(blocks, self._offered, self._pick_alternatives)

    def length(self, target: str) -> int:
        """In subwords, with the token that closes it."""
        return len(self.target_vocabulary.encode(target)) + 1

    def score_last(self, sources: Documents, targets: Documents) -> list[float]:
        scheme = self.settings.context
        spans = []
        for source, target in zip(sources, targets, strict=True):
            sentences = [self._pair(*texts) for texts in zip(source, target, strict=True)]
            window = scheme.last_window(lengths_of(sentences, self.target_ratio))
            spans.append(Span(sentences[window.start : -1], sentences[-1:]))
        self._score(spans)
        return [span.new[0].score for span in spans]

    @functools.cached_property
    def engine(self) -> Engine:
        vocabularies = self.source_vocabulary, self.target_vocabulary
        return Engine(self.settings, self._weights, vocabularies)

    @functools.cached_property
    def _weights(self) -> Weights:
        return Weights(self.settings.model, self.members, self.dtype)

    @property
    def _guards(self) -> bool:
        return self.settings.search.guard and not self.settings.search.temperature  # A sample stays a sample.

    def _flow(
        self, blocks: Blocks, to_sentences: Callable[[Row], list[Sentence]], process: Callable[[list[Span]], None]
    ) -> Iterator[Line]:
        scheme, context = self.settings.context, self.settings.search.context_sentences
        return flow(blocks, scheme, context, to_sentences, process, self.target_ratio)

    def _pair(self, source: str, target: str) -> Sentence:
        source = clean(source)
        sentence = Sentence(source, self.source_vocabulary.encode(source), Replacements(source))
        self._set_target(sentence, target)
        if (
            self.source_vocabulary.unknown in sentence.source_ids
            or self.target_vocabulary.unknown in sentence.target_ids
        ):
            sentence.troubles.add(NOT_READ)
        return sentence

    def _set_target(self, sentence: Sentence, text: str) -> None:
        sentence.target = read = clean(text)
        if sentence.in_capitals:
            read = in_sentence_case(read, self.settings.target_lang, _cost(self.target_vocabulary)).text
        sentence.target_ids = self.target_vocabulary.encode(read)

    def _to_translate(self, text: str, kept: Kept = Kept()) -> Sentence:  # noqa: B008
        """Text without words is its own translation. It keeps its place in the window, as in training."""
        source = read = clean(text)
        capitals, has_words = in_capitals(source), True
        if capitals:
            read, acronyms, has_words = in_sentence_case(source, self.languages[0], _cost(self.source_vocabulary))
            kept = kept._replace(symbols={*kept.symbols, *acronyms})
        carried = carry(read, self.source_vocabulary)
        sentence = Sentence(
            source, self.source_vocabulary.encode(carried.text), carried, in_capitals=capitals, kept=kept
        )
        if not (has_words and has_letters(kept.without_stand_ins(carried.text))):
            self._set_target(sentence, source)
        return sentence

    def _decoded(self, sentence: Sentence, written: list[int]) -> str:
        """Returns the text of a hypothesis, as the model wrote it."""
        text = self.target_vocabulary.decode(written).strip()
        if len(written) == self.engine.limit(sentence.source_ids):
            sentence.cut_short.add(text)
        return text

    def _restored(self, drafts: Sequence[tuple[Sentence, str]]) -> list[str]:
        """Returns each sentence's draft as a translation, with its capitals and the characters that the model lacks."""
        translations = []
        for (sentence, draft), (spelled, sure) in zip(drafts, self._spelled(drafts), strict=True):
            text, whole = sentence.carried.restore(spelled)
            text = clean(to_capitals(text, self.settings.target_lang) if sentence.in_capitals else text) or "-"
            troubles = {NOT_CARRIED: not whole, NOT_WRITTEN: not sure, CUT_SHORT: draft in sentence.cut_short}
            sentence.troubles_of.setdefault(text, {trouble for trouble, found in troubles.items() if found})
            translations.append(text)
        return translations

    def _spelled(self, drafts: Sequence[tuple[Sentence, str]]) -> Iterator[tuple[str, bool]]:
        """Yields each draft with the likeliest character for each unknown token, and whether there was one for all."""
        vocabulary, texts = self.target_vocabulary, [with_source_words(text, x.source) for x, text in drafts]
        found = [
            [*gaps(text, self.settings.target_lang, vocabulary.lacks)] if UNWRITTEN in text else [] for text in texts
        ]
        choices = [(x, gap) for (x, _), own in zip(drafts, found, strict=True) for gap in own if len(gap.readings) > 1]
        pairs = [(x.source_ids, vocabulary.encode(text)) for x, gap in choices for text in gap.readings.values()]
        scores = iter(self.engine.score_openings(pairs) if pairs else ())
        for text, own in zip(texts, found, strict=True):
            ranked = ((at, {x: next(scores) if len(readings) > 1 else 0 for x in readings}) for at, readings in own)
            characters = {at: max(scored, key=scored.__getitem__) for at, scored in ranked if scored}
            yield filled(text, characters), len(characters) == len(own)

    def _pieces(self, row: Row) -> list[Sentence]:
        def fits(text: str) -> bool:
            return len(self._to_translate(text).source_ids) < self.settings.max_sentence_tokens

        if row.known is not None:
            return [self._given(row.texts[0], row.known)]
        (source_lang, target_lang), line = self.languages, clean(row.texts[0])
        texts = split_sentences(line, source_lang) if self.settings.search.split_sentences else [line]
        sentences = [self._to_translate(piece, row.kept) for text in texts for piece in split_to_fit(text, fits)]
        for sentence in sentences if self.settings.search.guard else ():
            if is_in(target_lang, row.kept.without_stand_ins(sentence.source), rather_than=source_lang):
                self._set_target(sentence, sentence.source)
        return sentences

    def _given(self, source: str, target: str) -> Sentence:
        sentence = self._to_translate(source)
        self._set_target(sentence, carry(target, self.target_vocabulary).text or "-")
        return dataclasses.replace(sentence, alternatives=[Candidate(target, 0.0)], done=True, given=True)

    def _unsplit(self, row: Row) -> list[Sentence]:
        sentence = self._to_translate(row.texts[0])
        most = self.settings.context.max_tokens
        require(
            len(sentence.source_ids) < most,
            f"An n-best list splits no line, and the line that begins {sentence.source[:40]!r} has more than "
            f"{most:,} subwords. Put its sentences on separate lines.",
        )
        return [sentence]

    def _offered(self, row: Row) -> list[Sentence]:
        """A row's alternatives or, if it has none, its one target."""
        offers = [Candidate(clean(text), score) for text, score in row.alternatives or [Candidate(row.texts[1], 0)]]
        sentence = self._pair(row.texts[0], offers[0].text)
        sentence.alternatives, sentence.list_scores = offers, [score for _, score in offers]
        return [sentence]

    def _translate(self, spans: list[Span]) -> None:
        if self.settings.model.focused:
            turns = [x for x in itertools.chain(*self._turns(spans)) if x.sentence.target is None]
            work = [([turn.sentence], self._request(turn)) for turn in turns]
        else:
            spans = [span for span in spans if any(sentence.target is None for sentence in span.new)]
            work = [(span.new, self._window_request(span)) for span in spans]
        doubted = [sentences[0] for sentences, request in work if request.known and self._may_derail]
        in_company = [x for own, request in work if len(request.sources) > 1 for x in own if x.target is None]
        found = self.engine.search([x for _, x in work] + [*map(_alone, doubted)])
        beams = {
            sentence: [self._decoded(sentence, hypothesis[place]) for hypothesis in hypotheses]
            for (sentences, _), hypotheses in zip(work, found, strict=False)
            for place, sentence in enumerate(sentences)
            if sentence.target is None
        }
        for sentence, hypotheses in zip(doubted, found[len(work) :], strict=True):
            alone = [self._decoded(sentence, ids) for (ids,) in hypotheses]
            if not resemble(beams[sentence][0], alone[0]):
                beams[sentence] = alone
        self._retry_copies(in_company, beams)
        best = self._guarded(beams) if self._guards else {sentence: beam[0] for sentence, beam in beams.items()}
        for sentence, text in zip(best, self._restored([*best.items()]), strict=True):
            self._set_target(sentence, text)

    def _window_request(self, span: Span) -> Request:
        sources, targets = _sources(span), _targets(span.context)
        for at, sentence in enumerate(span.context) if self.settings.target_frame.separator is None else ():
            # Only punctuation parts this model's sentences. After a heading it would go on with a comma.
            if sentence.source[-1].isalnum() and (sentence.target or "-")[-1].isalnum():
                sources[at] = self.source_vocabulary.encode(f"{sentence.carried.text}.")
                targets[at] = self.target_vocabulary.encode(f"{self.target_vocabulary.decode(targets[at])}.")
        return Request(sources, targets, len(span.new))

    def _retry_copies(self, sentences: list[Sentence], beams: dict[Sentence, list[str]]) -> None:
        """After one untranslated sentence a model copies the next too, and so on to the document's end."""
        repairs = self.settings.source_lang == self.settings.target_lang
        if repairs or self.settings.search.temperature:  # A sample stays a sample.
            return
        if copies := [x for x in sentences if untranslated(x.carried.text, beams[x][0])]:
            for sentence, hypotheses in zip(copies, self.engine.search([*map(_alone, copies)]), strict=True):
                alone = [self._decoded(sentence, ids) for (ids,) in hypotheses]
                if not untranslated(sentence.carried.text, alone[0]):
                    beams[sentence] = alone

    def _guarded(self, beams: dict[Sentence, list[str]]) -> dict[Sentence, str]:
        """Returns the guard's choice for each sentence. The second searches that it asks for run together."""
        best, decode = {}, self.target_vocabulary.decode
        guards = {sentence: guard(self._original(sentence), beam) for sentence, beam in beams.items()}
        replies: dict[Sentence, Any] = dict.fromkeys(guards)
        while replies:
            asked = {}
            for sentence, reply in replies.items():
                try:
                    asked[sentence] = guards[sentence].send(reply)
                except StopIteration as stop:
                    best[sentence], faults = stop.value
                    sentence.troubles |= _troubles(faults)
            requests = [Request([self.source_vocabulary.encode(x)], [], 1) for texts in asked.values() for x in texts]
            found = iter(self.engine.search(requests) if requests else ())
            replies = {x: [[decode(ids).strip() for (ids,) in next(found)] for _ in own] for x, own in asked.items()}
        return best

    def _original(self, sentence: Sentence) -> Original:
        return Original(sentence.carried.text, self.languages, sentence.kept)

    @property
    def _may_derail(self) -> bool:
        """With no separator, a model can lose its place in the window. Forced as a prefix, that would spread."""
        return self.settings.target_frame.separator is None and not self.settings.search.temperature

    def _score(self, spans: list[Span]) -> None:
        scores = self.engine.score([(_sources(span), _targets(span.sentences)) for span in spans])
        for span, span_scores in zip(spans, scores, strict=True):
            for sentence, score in zip(span.new, span_scores[len(span.context) :], strict=True):
                sentence.score = score

    def _list_alternatives(self, count: int, spans: list[Span], guarded: bool) -> None:
        for turns in self._turns(spans):
            open_turns = [turn for turn in turns if turn.sentence.target is None]
            drafts = []
            for turn, hypotheses in zip(
                open_turns, self.engine.search([*map(self._request, open_turns)], count), strict=True
            ):
                texts = [self._decoded(turn.sentence, ids) for (ids,) in hypotheses]
                if guarded:  # A reranker may choose only among the hypotheses with the mildest faults.
                    faults = {text: self._original(turn.sentence).faults(text) for text in texts}
                    mildest = min(faults.values(), key=sum)
                    texts = [text for text in texts if faults[text] == mildest]
                    turn.sentence.troubles |= _troubles(mildest)
                drafts += [(turn.sentence, text) for text in texts]
            found = {turn.sentence: [turn.sentence.target] if turn.sentence.target else [] for turn in turns}
            for (sentence, _), text in zip(drafts, self._restored(drafts), strict=True):
                found[sentence].append(text)
            for sentence, texts in found.items():
                sentence.alternatives = [Candidate(text, 0.0) for text in dict.fromkeys(texts)][:count]
                self._set_target(sentence, texts[0])
            self._score_alternatives(turns)

    def _pick_alternatives(self, spans: list[Span]) -> None:
        """Ranks them as search ranks its hypotheses, and adds the scores that they came with."""
        penalty = self.settings.search.length_penalty
        for turns in self._turns(spans):
            self._score_alternatives(turns)
            for sentence in (turn.sentence for turn in turns):
                offers = zip(sentence.alternatives, sentence.list_scores, strict=True)
                totals = [score / self.length(text) ** penalty + listed for (text, score), listed in offers]
                self._set_target(sentence, sentence.alternatives[totals.index(max(totals))].text)

    def _score_alternatives(self, turns: list[_Turn]) -> None:
        """The score is the text's, as `score` gives it: without stand-ins, and in the vocabulary's own spelling."""
        windows = []
        for turn in turns:
            sources = [self.source_vocabulary.encode(each.source) for each in turn.span.sentences]
            encode, earlier = self.target_vocabulary.encode, turn.span.sentences[: turn.place]
            known = [[] if self.settings.model.focused else encode(each.target or "") for each in earlier]
            windows += [(sources, [*known, encode(text)]) for text, _ in turn.sentence.alternatives]
        scores = iter(self.engine.score(windows))
        for sentence in (turn.sentence for turn in turns):
            sentence.alternatives = [Candidate(text, next(scores)[-1]) for text, _ in sentence.alternatives]

    def _turns(self, spans: list[Span]) -> list[list[_Turn]]:
        """The new sentences, in rounds. Each comes after those whose translations it reads."""
        turns = [[_Turn(span, place) for place in range(len(span.context), len(span.sentences))] for span in spans]
        rounds = [itertools.chain(*turns)] if self.settings.model.focused else itertools.zip_longest(*turns)
        return [list(filter(None, each)) for each in rounds]

    def _request(self, turn: _Turn) -> Request:
        known = [[]] * turn.place if self.settings.model.focused else _targets(turn.span.sentences[: turn.place])
        return Request(_sources(turn.span), known, 1)


def _cost(vocabulary: Vocabulary) -> Callable[[str], int]:
    return lambda word: len(vocabulary.encode(word))


def _troubles(faults: set[Fault]) -> set[str]:
    """Returns the warning for the worst fault, if it needs one."""
    return {OF_FAULTS[x] for x in sorted(faults & OF_FAULTS.keys())[-1:]}


def _alone(sentence: Sentence) -> Request:
    return Request([sentence.source_ids], [], 1)


def _sources(span: Span) -> list[list[int]]:
    return [sentence.source_ids for sentence in span.sentences]


def _targets(sentences: Iterable[Sentence]) -> list[list[int]]:
    return [sentence.target_ids for sentence in sentences]
