"""Translates one window with one model, or lists and scores its candidates."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence

from jaxdocmt.engine.coroutines import Work, gather
from jaxdocmt.metrics.faults import Fault, Original
from jaxdocmt.metrics.similarity import resemble, untranslated
from jaxdocmt.systems.guard import guard
from jaxdocmt.systems.preprocessing import Preprocessor
from jaxdocmt.systems.sentence import Line, Sentence, Translation, Window
from jaxdocmt.systems.term_placing import TermPlacer, lacks_a_term
from jaxdocmt.systems.warnings import CUT_SHORT, NOT_PLACED, NOT_WRITTEN, warnings_of
from jaxdocmt.systems.window_model import Prompt, WindowModel, Wishes
from jaxdocmt.vocabulary.unknown_tokens import UNWRITTEN, Gap, filled, gaps, with_source_words

MOST_WITH_TERMS = 4  # Of an n-best list that lacks a term, so many are searched again.

Step = Callable[[Sentence, Sequence[Translation]], Work[Translation]]
Beam = dict[str, bool]  # A sentence's hypotheses, best first, and whether each was stopped at the length limit.


@dataclasses.dataclass(frozen=True)
class Translator:
    model: WindowModel
    preprocessor: Preprocessor

    @property
    def guards(self) -> bool:
        search = self.model.settings.search
        return search.guard and not search.temperature  # A sample stays a sample.

    async def translate(self, window: Window) -> list[Translation]:
        drafts = await self._draft(window)
        known = [*(sentence.target for sentence in window.context), *drafts]
        places = range(len(window.context), len(known))
        return await gather(self.with_terms(known[at], window, known[:at]) for at in places)

    async def with_terms(self, draft: Translation, window: Window, known: Sequence[Translation] = ()) -> Translation:
        """Returns a translation of the sentence after the `known` ones that has its terms."""
        sentence = window.sentences[len(known)]
        if not sentence.terms:
            return draft
        # After sentences that only a space joins, it might go on to translate another.
        alone = self.model.settings.joins_by_spaces
        prompt = (prompt_for(Window([], [sentence]), ()) if alone else prompt_for(window, known))._replace(draw=0)
        return await TermPlacer(self.model, self.preprocessor, self._restored, sentence, prompt).placed(draft)

    async def keep_glossary(self, lines: Sequence[Line]) -> None:
        """Places again the terms that a revision has lost."""
        changed = [x for line in lines for x in line.sentences if x.draft and x.target.text != x.draft.text]
        found = await gather(self.with_terms(x.target, Window([], [x])) for x in changed)
        for sentence, translation in zip(changed, found, strict=True):
            sentence.translation = translation

    async def score(self, window: Window) -> list[Translation]:
        (scores,) = await self.model.score([(_sources(window), [x.target.ids for x in window.sentences])])
        return [x.target._replace(score=y) for x, y in zip(window.new, scores[len(window.context) :], strict=True)]

    async def list_candidates(self, window: Window, count: int, guarded: bool) -> list[Translation]:
        """Gives each sentence scored candidates, after the best translations of those before it."""

        async def candidates(sentence: Sentence, known: Sequence[Translation]) -> Translation:
            found = [sentence.fixed] if sentence.fixed else await self.search_list(window, known, count, guarded)
            scored = await self.scored(window, known, found)
            return scored[0]._replace(candidates=scored)

        return await self.in_turn(window, candidates)

    async def pick_candidates(self, window: Window) -> list[Translation]:
        """Ranks the offered candidates as search ranks hypotheses, and adds the scores that they came with."""
        penalty = self.model.settings.search.length_penalty

        async def pick(sentence: Sentence, known: Sequence[Translation]) -> Translation:
            scored = await self.scored(window, known, sentence.offered)
            totals = [
                x.score / (len(x.ids) + 1) ** penalty + y.score for x, y in zip(scored, sentence.offered, strict=True)
            ]
            return scored[totals.index(max(totals))]._replace(candidates=scored)

        return await self.in_turn(window, pick)

    def fits(self, window: Window) -> bool:
        """Whether the model can read a window's sentences, and their translations, as one."""
        sides = _sources(window), [sentence.target.ids for sentence in window.sentences]
        return all(sum(map(len, side)) < self.model.settings.context.max_tokens for side in sides)

    async def score_openings(self, window: Window, openings: Sequence[str]) -> list[float]:
        """Scores beginnings of the translation of a window's last sentence, with spaces between its sentences."""
        prompt, sentence = self._prompt(window), window.new[-1]
        source, known = ([*itertools.chain(*side)] for side in (prompt.sources, prompt.known))
        targets = [[*known, *self.preprocessor.as_target(sentence, text).ids] for text in openings]
        return await self.model.score_openings(source, targets)

    async def continuations(self, sentence: Sentence, opening: str) -> list[str]:
        """Returns the best translations of a lone sentence that begin with these words."""
        begun = self.preprocessor.as_target(sentence, opening).ids
        hypotheses = await self.model.search(Prompt([sentence.source_ids], begun=begun))
        return [self.preprocessor.restored(sentence, x).text for x in self._beam(sentence, [x for (x,) in hypotheses])]

    def rewrite(self, sentence: Sentence, text: str) -> None:
        """Gives a sentence a variant of its translation."""
        sentence.translation = self.preprocessor.as_target(sentence, text)._replace(warnings=sentence.target.warnings)

    async def _draft(self, window: Window) -> list[Translation]:
        if all(sentence.fixed for sentence in window.new):
            return [sentence.target for sentence in window.new]
        if not window.context and (draft := window.new[0].draft):
            return [draft]
        if self.model.settings.model.focused:
            return await gather(self._translate_focused(window, sentence) for sentence in window.new)
        hypotheses = await self.model.search(self._prompt(window))
        beams = (self._beam(x, [own[at] for own in hypotheses]) for at, x in enumerate(window.new))
        return await gather(self._choose(window, x, beam) for x, beam in zip(window.new, beams, strict=True))

    def _prompt(self, window: Window) -> Prompt:
        sources, known = _sources(window), [sentence.target.ids for sentence in window.context]
        for at, sentence in enumerate(window.context) if self.model.settings.joins_by_spaces else ():
            # Only punctuation parts this model's sentences. After a heading it would go on with a comma.
            if sentence.source[-1].isalnum() and sentence.target.text[-1].isalnum():
                target = self.model.target_vocabulary
                sources[at] = self.model.source_vocabulary.encode(f"{sentence.replacements.text}.")
                known[at] = target.encode(f"{target.decode(known[at])}.")
        return Prompt(sources, known, len(window.new), window.number, window.new[0].banned)

    async def _translate_focused(self, window: Window, sentence: Sentence) -> Translation:
        if sentence.fixed:
            return sentence.fixed
        prompt = Prompt(
            _sources(window), [[]] * window.sentences.index(sentence), draw=window.number, banned=sentence.banned
        )
        return await self._choose(
            window, sentence, self._beam(sentence, [x for (x,) in await self.model.search(prompt)])
        )

    def _beam(self, sentence: Sentence, hypotheses: Sequence[list[int]]) -> Beam:
        limit, beam = self.model.limit(sentence.source_ids), Beam()
        for ids in hypotheses:
            beam.setdefault(self.model.target_vocabulary.decode(ids).strip(), len(ids) == limit)
        return beam

    async def _choose(self, window: Window, sentence: Sentence, beam: Beam) -> Translation:
        """Returns the translation to use: the beam's best, unless context has derailed it or the guard objects."""
        if sentence.fixed:
            return sentence.fixed
        settings, best, read = self.model.settings, next(iter(beam)), sentence.replacements.text
        # With no separator, a model may translate the wrong sentence, and that would be the next window's prefix.
        if sentence.draft and not resemble(self.preprocessor.restored(sentence, best).text, sentence.draft.text):
            return sentence.draft
        # After one untranslated sentence a model copies the next too, and so on to the document's end.
        may_copy = settings.source_lang == settings.target_lang or settings.search.temperature
        if len(window.sentences) > 1 and not may_copy and untranslated(read, best):
            alone = self._beam(sentence, [ids for (ids,) in await self.model.search(Prompt([sentence.source_ids]))])
            beam = beam if untranslated(read, next(iter(alone))) else alone
        best, faults = next(iter(beam)), set[Fault]()
        if self.guards:
            best, faults = await guard(self._original(sentence), [*beam], functools.partial(self._again, sentence))
        if mended := await self._in_pieces(sentence, best):
            return mended
        return await self._restored(sentence, best, warnings_of(faults) | ({CUT_SHORT} if beam.get(best) else set()))

    async def _in_pieces(self, sentence: Sentence, written: str) -> Translation | None:
        """Translates a sentence in pieces, if the model has let one positional placeholder pass another."""
        whole = self._original(sentence)
        if not (pieces := sentence.kept.pieces_for(whole.text, written)):
            return None
        beams = await gather(self._again(sentence, piece) for piece in pieces)
        found = [dataclasses.replace(whole, text=x).best(beam) for x, beam in zip(pieces, beams, strict=True)]
        return await self._restored(sentence, sentence.kept.joined(pieces, found), frozenset([NOT_PLACED]))

    async def _again(self, sentence: Sentence, text: str) -> list[str]:
        """Returns the hypotheses for a rewording of a sentence."""
        prompt = Prompt([self.model.source_vocabulary.encode(text)], banned=sentence.banned)
        hypotheses = await self.model.search(prompt)
        return [self.model.target_vocabulary.decode(ids).strip() for (ids,) in hypotheses]

    def _original(self, sentence: Sentence) -> Original:
        languages = self.model.settings.source_lang, self.model.settings.target_lang
        return Original(sentence.replacements.text, languages, sentence.kept)

    async def _restored(self, sentence: Sentence, written: str, warnings: frozenset[str]) -> Translation:
        """Returns a hypothesis as a translation, with the likeliest character for each unknown token."""
        vocabulary, written = self.model.target_vocabulary, with_source_words(written, sentence.source)

        async def likeliest(gap: Gap) -> str:
            readings = [*map(vocabulary.encode, gap.readings.values())]
            scores = await self.model.score_openings(sentence.source_ids, readings) if len(readings) > 1 else [0.0]
            return [*gap.readings, ""][scores.index(max(scores))]

        if UNWRITTEN in sentence.replacements.text:  # The model has copied the source's own.
            return self.preprocessor.restored(sentence, written, warnings)
        found = [*gaps(written, self.model.settings.target_lang, vocabulary.lacks)]
        characters = dict(zip((gap.at for gap in found), await gather(map(likeliest, found)), strict=True))
        warnings |= set() if all(characters.values()) else {NOT_WRITTEN}
        return self.preprocessor.restored(sentence, filled(written, characters), warnings)

    async def search_list(
        self, window: Window, known: Sequence[Translation], count: int, guarded: bool
    ) -> list[Translation]:
        sentence = window.sentences[len(known)]
        prompt = prompt_for(window, known)._replace(banned=())
        beam = self._beam(sentence, [ids for (ids,) in await self.model.search(prompt, count)])
        faults = {text: self._original(sentence).faults(text) if guarded else set() for text in beam}
        mildest = min(faults.values(), key=sum)  # A reranker may choose only among the hypotheses that have no worse.
        warnings = {x: warnings_of(mildest) | ({CUT_SHORT} if beam[x] else set()) for x in beam if faults[x] == mildest}
        if guarded and (mended := await self._in_pieces(sentence, next(iter(warnings)))):
            return [await self.with_terms(mended, window, known)]
        translations: dict[str, Translation] = {}
        found = await gather(self._restored(sentence, *each) for each in warnings.items())
        complete = [x for x in found if not lacks_a_term(sentence, x.text, self.model.settings.target_lang)]
        for translation in complete or await gather(self.with_terms(x, window, known) for x in found[:MOST_WITH_TERMS]):
            translations.setdefault(translation.text, translation)
        return [*translations.values()][:count]

    async def scored(
        self, window: Window, known: Sequence[Translation], candidates: Sequence[Translation]
    ) -> list[Translation]:
        """Gives each candidate the score that `score` would: of its text, with no stand-ins and in its own case."""
        sources = [self.model.source_vocabulary.encode(x.source) for x in window.sentences]
        encode = self.model.target_vocabulary.encode
        before = [encode(x.text) for x in known]
        scores = await self.model.score([(sources, [*before, encode(x.text)]) for x in candidates])
        return [candidate._replace(score=own[-1]) for candidate, own in zip(candidates, scores, strict=True)]

    async def in_turn(self, window: Window, step: Step) -> list[Translation]:
        """Takes a step for each new sentence, with the translations before it. A focused model reads none of those."""
        if self.model.settings.model.focused:
            first = len(window.context)
            return await gather(step(x, [Translation()] * at) for at, x in enumerate(window.new, start=first))
        known = [sentence.target for sentence in window.context]
        for sentence in window.new:
            known.append(await step(sentence, known))
        return known[len(window.context) :]


def prompt_for(window: Window, known: Sequence[Translation]) -> Prompt:
    """Asks for the one sentence of a window that follows the known translations."""
    wishes = [Wishes([(x.source, x.targets[0]) for x in own.terms], own.formality) for own in window.sentences]
    banned = window.sentences[len(known)].banned
    return Prompt(_sources(window), [x.ids for x in known], draw=window.number, banned=banned, wishes=wishes)


def _sources(window: Window) -> list[Sequence[int]]:
    return [sentence.source_ids for sentence in window.sentences]
