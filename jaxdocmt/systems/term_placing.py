"""Searches again for a translation that lacks a term, with the term forced where the model translated its source.

Alignment finds the place. The search is forced through the draft's words before it and the likeliest form of the term,
and the model writes the rest. The draft's article may not suit the term, so the model also translates the source with
the term swapped in, which gives a second opening. Its scores for the true source decide among the results.
"""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import regex

from jaxdocmt.engine.coroutines import Work, gather
from jaxdocmt.metrics.faults import Fault, Original
from jaxdocmt.systems.preprocessing import Preprocessor
from jaxdocmt.systems.sentence import Sentence, Translation
from jaxdocmt.systems.warnings import CUT_SHORT, NO_TERM, warnings_of
from jaxdocmt.systems.window_model import Prompt, WindowModel
from jaxdocmt.text.alignment import WORD, Alignment, Interval, overlapping
from jaxdocmt.text.glossary import CLAUSE_END, SHORTEST_PART, Term, places_of
from jaxdocmt.text.inflection import Inflection, inflection_of
from jaxdocmt.text.markup.placeholders import UNSPACED
from jaxdocmt.text.sentences import has_letters

# All were chosen on the dev sets in docs/terminology.md.
AGREEING_WORDS = 3  # So many words before a term may change with it.
SURE_SHARE, WHOLE_SHARE = 0.5, 0.8  # Of a word's links: it translates the term, and it translates nothing else.
FLAW_COST = 8.0  # In nats, for adding to the term: the model's own word, or the rest of a compound.
_UNSPACED = regex.compile(f"[{UNSPACED}]")

Restore = Callable[[Sentence, str, frozenset[str]], Work[Translation]]  # Makes a translation of what the model wrote.


class _Place(NamedTuple):
    """The words of a draft that translate a term."""

    term: Term
    start: int
    stop: int
    share: float  # Of their links that go to the term.
    alone: bool = False  # They are no part of a compound.


@dataclasses.dataclass(frozen=True)
class TermPlacer:
    """Puts the terms of one sentence into its translation."""

    model: WindowModel
    preprocessor: Preprocessor
    restore: Restore
    sentence: Sentence
    prompt: Prompt  # Asks for this sentence alone, in whatever context the model reads.

    async def placed(self, draft: Translation) -> Translation:
        """Returns a translation with all the terms, or else with a warning. A draft that has them is not changed."""
        hopeless = set[Term]()
        while lacking := [x for x in self._lacking(draft.text) if x not in hopeless]:
            text = self.preprocessor.as_read(self.sentence, draft.text)
            alignment = await self.model.align_words(self.sentence.source, text, self.sentence.source_ids, draft.ids)
            places = [x for term in lacking if (x := self._place(term, alignment))]
            if not places:
                break
            place = min(places, key=lambda x: x.start)  # All that follows it is written anew.
            if found := await self._with_term(draft, text, place):
                draft = found
            else:
                hopeless.add(place.term)
        absent = lacks_a_term(self.sentence, draft.text, self.model.settings.target_lang)
        return draft._replace(warnings=draft.warnings - {NO_TERM} | ({NO_TERM} if absent else set()))

    @property
    def _inflection(self) -> Inflection:
        return inflection_of(self.model.settings.target_lang)

    def _shortfall(self, text: str) -> Counter[tuple[str, ...]]:
        """Returns how many more times the source has each term than a translation does."""
        wanted = Counter(term.targets for term in self.sentence.terms)
        return wanted - Counter({x.targets: len(places_of(x, text, self._inflection)) for x in self.sentence.terms})

    def _lacking(self, text: str) -> list[Term]:
        shortfall = self._shortfall(text)
        return [term for term in self.sentence.terms if shortfall[term.targets]]

    def _place(self, term: Term, alignment: Alignment) -> _Place | None:
        """Returns None for a term's further mention, unless the draft clearly has another word for it."""
        text, words, shares_T = alignment.target, alignment.target_words, alignment.shares(term.span)
        own = places_of(term, text, self._inflection)
        taken = [x for other in self.sentence.terms for x in places_of(other, text, self._inflection)]
        (start, stop), share = head_word(alignment, term.span)
        if own and (share < SURE_SHARE or overlapping(own, (start, stop)).any()):
            return None
        if overlapping(taken, (start, stop)).any() or self.sentence.kept.written_in(text[start:stop]):
            return _Place(term, stop, stop, 0.0)
        if len(WORD.findall(self.sentence.source, *term.span)) > 1:
            long = [
                words[at]
                for at in _run(alignment, term.span)
                if words[at][1] - words[at][0] > 3 and shares_T[at] > SURE_SHARE
            ]
            start, stop = min([start, *(x for x, _ in long)]), max([stop, *(x for _, x in long)])
        modifies = regex.match(r"\p{Pd}| ?\w", self.sentence.source, pos=term.span[1])
        alone = (share > WHOLE_SHARE or not modifies) and text[stop : stop + 1] != "-"
        return _Place(term, start, stop, share, alone)

    async def _with_term(self, draft: Translation, text: str, place: _Place) -> Translation | None:
        """Returns the best translation that lacks fewer terms than the draft, whose `text` is as the model reads it."""
        source, term, shortfall = self.sentence.source, place.term, self._shortfall(draft.text)
        (start, stop), target = term.span, term.targets[0]
        if source[start].isupper() and target.split()[0].islower() and not has_letters(source[:start]):
            target = target[0].upper() + target[1:]
        uninflected = source[start:stop].lower() == term.source.lower()

        def gains(found: Translation) -> bool:
            own = self._shortfall(found.text)
            return own[term.targets] < shortfall[term.targets] and own.total() < shortfall.total()

        is_label = not has_letters(self.sentence.kept.without_stand_ins(source[:start] + source[stop:]))
        if uninflected and is_label and gains(label := await self._forced(source[:start] + target + source[stop:])):
            return label  # It needs no model.
        before = text[: place.start] + " " * (place.start == place.stop and not _UNSPACED.match(term.targets[0]))
        agreeing = [x.start() for x in regex.finditer(r"(?<!\S)\S", before)][-AGREEING_WORDS:]
        kept = before[: min(agreeing, default=0)].rstrip()
        swapped = self.preprocessor.with_words(self.sentence, term.span, target)
        reworded = [*filter(gains, await self._search(kept, swapped))]
        # A model keeps the article of its own word by bending the term: den Tastendruck, den Tasten, for die Taste.
        reworded = ([x for x in reworded if uninflected and target in WORD.findall(x.text)] or reworded)[:1]
        capital = text[place.start : place.stop][:1].isupper()
        befores = [x for own in reworded for x in self._before(term, own, len(kept))]
        # Scores would favour the draft's article in any case. It stays out unless the swap lost a plural, or a word.
        if not (uninflected and place.alone and any(len(x.split()) >= len(before.split()) for x in befores)):
            befores.append(before)
        groups = [*([x] for x in dict.fromkeys(befores)), self._first_parts(text, place)]
        openings = await gather(self._opening(x, term, capital) for x in groups if x)
        beams = await gather([*map(self._search, openings), self._with_separated_verb(before, term)])
        found = [x for beam in [*beams, reworded] for x in [*filter(gains, beam)][:2]]
        faults = sum(self._faults(draft))
        if not (found := [x for x in found if sum(self._faults(x)) <= faults]):
            # Each search lost a number, a placeholder or another term. So the draft's other words are forced too.
            opening = await self._opening([before], term, capital)
            found = [*filter(gains, [await self._forced(opening + text[place.stop :])])]
        return await self._best(found, text, place) if found else None

    async def _with_separated_verb(self, before: str, term: Term) -> list[Translation]:
        """Returns translations with a verb after `before`, and its particle at the end of the clause."""
        if not (parts := self._inflection.separated(term.targets[0])):
            return []
        opening = await self._opening([before], term._replace(targets=parts[1:]), capital=not has_letters(before))
        text = self.preprocessor.as_read(self.sentence, (await self._search(opening))[0].text)
        clause = text[: regex.search(CLAUSE_END, text, pos=len(opening)).start()]
        own = regex.sub(r" \L<particles>$", "", clause, particles=self._inflection.particles)
        return [await self._forced(f"{own} {parts[0]}{text[len(clause) :]}")]

    def _first_parts(self, text: str, place: _Place) -> list[str]:
        """Returns the openings that keep some of a compound, which a term may end: Klausel|typ, Klausel|art."""
        if not self._inflection.compounds or place.share > WHOLE_SHARE:
            return []
        vocabulary, word = self.model.target_vocabulary, text[place.start : place.stop]
        ids = vocabulary.encode(word)
        parts = [vocabulary.decode(ids[:count]) for count in range(1, len(ids))]
        parts = [x for x in parts if x.isalpha() and SHORTEST_PART < len(x) <= len(word) - SHORTEST_PART]
        return [text[: place.start] + part for part in parts]

    def _before(self, term: Term, translation: Translation, known: int) -> list[str]:
        """Returns a translation's words before the term, as a list that is empty if that is inside a compound."""
        text = self.preprocessor.as_read(self.sentence, translation.text)
        places = [x for x in places_of(term, text, self._inflection) if x[0] >= known][:1]
        initials = tuple(target[:2].lower() for target in term.targets)
        return [text[:start] for start, _ in places if text[start:].lower().startswith(initials)]

    async def _opening(self, befores: Sequence[str], term: Term, capital: bool) -> str:
        """Returns the likeliest of the given beginnings with a form of the term after it."""

        async def inflected(before: str, target: str) -> tuple[float, str]:
            score, opening = 0.0, before
            for gap, word in regex.findall(r"(\s*)(\S+)", target):
                forms = (word,) if target == term.source else self._inflection.forms(word)
                if opening == before:
                    forms = _cased(forms, before, capital, target == term.source, self._inflection)
                score, opening = await self._likeliest(opening + gap + form for form in forms)
            return score, opening

        return max(await gather(inflected(before, target) for before in befores for target in term.targets))[1]

    async def _likeliest(self, openings: Iterable[str]) -> tuple[float, str]:
        """An opening that only adds tokens to another is left out, since search can go on to it."""
        texts = {tuple(self._ids(text)): text for text in reversed([*openings])}
        own = [ids for ids in texts if not any(ids[:count] in texts for count in range(len(ids)))]
        scores = await self.model.score_openings(self.sentence.source_ids, own)
        return max(zip(scores, map(texts.__getitem__, own), strict=True))

    async def _search(self, opening: str, source_ids: Sequence[int] = ()) -> list[Translation]:
        """Returns the translations that begin with a text, which keeps any letters that the vocabulary lacks."""
        vocabulary, sources, begun = self.model.target_vocabulary, [*self.prompt.sources], self._ids(opening)
        sources[len(self.prompt.known)] = source_ids or self.sentence.source_ids
        hypotheses = await self.model.search(self.prompt._replace(sources=sources, begun=begun))
        written, skipped = self.sentence.replacements.written(opening), len(vocabulary.decode(begun))
        limit = self.model.limit(sources[len(self.prompt.known)])

        async def restored(ids: list[int]) -> Translation:
            warnings = frozenset([CUT_SHORT] if len(ids) >= limit else [])
            return await self.restore(self.sentence, written + vocabulary.decode(ids)[skipped:], warnings)

        return await gather(restored(ids) for (ids,) in hypotheses)

    async def _forced(self, text: str) -> Translation:
        return await self.restore(self.sentence, self.sentence.replacements.written(text), frozenset())

    async def _best(self, found: Sequence[Translation], text: str, place: _Place) -> Translation:
        best, *others = found = [*{x.text: x for x in found}.values()]
        if others:
            scores = await self.model.score([([self.sentence.source_ids], [x.ids]) for x in found])
            ranks = [y - FLAW_COST * self._flaws(x.text, text, place) for x, (y,) in zip(found, scores, strict=True)]
            best = found[ranks.index(max(ranks))]
        return best._replace(warnings=best.warnings | warnings_of(self._faults(best)))

    def _flaws(self, translation: str, draft: str, place: _Place) -> int:
        """Counts the ways in which a model gets round a term: it writes its own word too, or makes a compound."""
        word, targets = draft[place.start : place.stop].lower(), place.term.targets
        is_own = place.share > SURE_SHARE and len(word) > SHORTEST_PART
        keeps_word = is_own and translation.lower().count(word) >= draft.lower().count(word)

        def compounds(text: str) -> int:
            ends = [(text[x:y].split()[-1], y) for x, y in places_of(place.term, text, self._inflection)]
            lasts = [target.split()[-1] for target in targets]
            return sum(text[y : y + 1] == "-" or all(len(x) > len(z) + SHORTEST_PART for z in lasts) for x, y in ends)

        # An imperative cannot keep its particle (Anlegen Sie), nor become a heading (Anlegen eines Ordners).
        follows = "" if draft.startswith(" Sie ", place.stop) else "Sie "
        unseparated = self._inflection.separated(targets[0]) and f"{targets[0][1:]} {follows}" in translation
        return keeps_word + (place.alone and compounds(translation) > compounds(draft)) + 2 * bool(unseparated)

    def _faults(self, translation: Translation) -> set[Fault]:
        settings, sentence = self.model.settings, self.sentence
        original = Original(sentence.replacements.text, (settings.source_lang, settings.target_lang), sentence.kept)
        written = sentence.replacements.written(self.preprocessor.as_read(sentence, translation.text))
        return original.faults(written) if settings.search.guard else set()

    def _ids(self, opening: str) -> list[int]:
        return self.model.target_vocabulary.encode(self.sentence.replacements.written(opening)) if opening else []


def head_word(alignment: Alignment, source: Interval) -> tuple[Interval, float]:
    """Returns the main word of those that translate some of the source, and the share of its links that go there."""
    words, shares_T = alignment.target_words, alignment.shares(source)
    # An article looks at its noun too, but is short.
    head = max(_run(alignment, source), key=lambda at: shares_T[at] * min(words[at][1] - words[at][0], 6))
    return words[head], float(shares_T[head])


def _run(alignment: Alignment, source: Interval) -> list[int]:
    words, run = alignment.target_words, alignment.in_target(source) or (0, len(alignment.target))
    return [
        at for at in overlapping(words, run).nonzero()[0].tolist() if WORD.match(alignment.target, words[at][0])
    ] or [0]


def lacks_a_term(sentence: Sentence, translation: str, language: str) -> bool:
    return any(not places_of(term, translation, inflection_of(language)) for term in sentence.terms)


def _cased(forms: Sequence[str], before: str, capital: bool, kept: bool, inflection: Inflection) -> tuple[str, ...]:
    """Returns the forms of a term's first word in the cases that its place allows."""
    if kept or forms[0][1:] != forms[0][1:].lower():
        return tuple(forms)
    if inflection.compounds and before[-1:].isalpha():
        return tuple(map(str.lower, forms))
    capitalised = tuple(form[0].upper() + form[1:] for form in forms) if capital else ()
    return capitalised if capital and not has_letters(before) else (*forms, *capitalised)
