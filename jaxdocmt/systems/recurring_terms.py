"""Gives a term that recurs one translation: the one that was given earlier, or that most of its drafts have.

Another translation is replaced only if the model finds the result likely enough, which spares most second senses.
"""

import dataclasses
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

import regex

from jaxdocmt.engine.coroutines import gather
from jaxdocmt.systems.mentions import WORD, Draft, Mention, Mentions, TermFinder
from jaxdocmt.systems.sentence import Line, Sentence, Window
from jaxdocmt.systems.term_placing import head_word
from jaxdocmt.systems.translator import Translator
from jaxdocmt.text.alignment import Interval
from jaxdocmt.text.capitals import to_capitals
from jaxdocmt.text.glossary import SHORTEST_PART, Term, places_of
from jaxdocmt.text.inflection import Inflection, inflection_of
from jaxdocmt.text.variants.words import NEXT_WORDS

# All were chosen on the dev sets in docs/terminology.md. Losses are in nats.
WHOLE_SHARE, LEAST_SHARE = 0.7, 0.2  # Of a word's links: it translates the term alone, and a part of it does.
SLIGHT_LOSS = 1.2  # Up to this, the words before a term suit it as they are.
MOST_LOSS = 10.0  # With the term just swapped in, and for a whole translation. Beyond it lies another sense.
WORDS_A_TERM, MOST_REWORDED = 4, 0.2  # A search may change so many words, and this share of the others.
LONGEST_LABEL = 2  # In words. The capital that opens a longer text shows no noun.
MOST_VOTES, MOST_TIED = 12, 2
_AGREEING_WORD = regex.compile(r"(?r)\b\p{Ll}\w* \W?\Z|\A\w{2,5} \Z")  # An adjective, or an article.

Forms = tuple[str, ...]  # Of one translation, shortest first.


class _Variant(NamedTuple):
    """Another word in the place of one of a draft's."""

    loss: float  # Of log-probability.
    place: Interval
    word: str


class TermKeeper:
    """Revises the passages of one document. The documents of a folder share what is `remembered`."""

    def __init__(self, translator: Translator, remembered: dict[str, list[Mentions]]) -> None:
        self._translator, self._model, settings = translator, translator.model, translator.model.settings
        self._finder = TermFinder(self._model.source_vocabulary, inflection_of(settings.source_lang), remembered)
        self._inflection = inflection_of(settings.target_lang)
        self._doubted = deque[list[tuple[str, list[Mentions]]]]()  # Of each passage that waits.

    def foresee(self, lines: Sequence[Line]) -> None:
        sentences = [x for line in lines for x in line.sentences if x.only_context or not x.fixed]
        drafts = [Draft(x, self._translator.preprocessor.as_read(x, x.target.text)) for x in sentences]
        self._doubted.append([*self._finder.doubted(drafts)])

    async def __call__(self, lines: Sequence[Line]) -> None:
        wanted = defaultdict[Draft, list[tuple[Term, _Variant]]](list)
        for strays in await gather([self._strays(*each) for each in self._doubted.popleft()]):
            for draft, term, variant in strays:
                wanted[draft].append((term, variant))
        await gather([self._revise(*each) for each in wanted.items()])

    async def _strays(self, word: str, passages: Sequence[Mentions]) -> list[tuple[Draft, Term, _Variant]]:
        """Returns the mentions in the last passage that lack the translation of the first passage to give one.

        Passages with a known translation go first.
        """
        for passage in sorted(passages, key=lambda own: not any(x.draft.sentence.fixed for x in own)):
            if forms := await self._translation(passage):
                found = await self._variants(passages[-1], forms, passage)
                return [(x.draft, Term(x.span, word, forms), y) for x, y in found if y.loss < MOST_LOSS]
        return []

    async def _translation(self, passage: Mentions) -> Forms:
        """Returns the forms that the drafts have of a term's commonest translation. A known one goes before them."""
        voters, inflection = ([x for x in passage if x.draft.sentence.fixed] or passage)[:MOST_VOTES], self._inflection
        renderings, whole = list[str](), set[str]()

        async def vote(mention: Mention) -> None:
            (start, stop), share = await self._rendering(mention)
            word, text = mention.draft.text[start:stop], mention.draft.text
            renderings.extend([word] * (share > LEAST_SHARE))
            may_be_noun = word[0].isupper() and (start or len(text.split()) <= LONGEST_LABEL)
            if share > WHOLE_SHARE and (may_be_noun or not inflection.capital_nouns):
                whole.add(word)

        # Most drafts have the word that the shortest has, and need no alignment to show it.
        first, *others = sorted(voters, key=lambda x: len(x.draft.text))
        await vote(first)
        found = [
            [y for y in WORD.findall(x.draft.text) for z in whole if _are_one_word(y, z, inflection)] for x in others
        ]
        renderings += [own[0] for own in found if own]
        await gather(vote(x) for x, own in zip(others, found, strict=True) if not own)
        renderings.sort()  # They came in the order of the engine's answers.
        words = dict.fromkeys(filter(WORD.fullmatch, renderings))
        groups = (tuple(sorted((y for y in words if _are_one_word(x, y, inflection)), key=len)) for x in words)
        votes = {forms: sum(self._has(word, forms) for word in renderings) for forms in groups}
        best = [forms for forms, count in votes.items() if count == max(votes.values())]
        if len(best) > MOST_TIED:  # So many translations are more likely so many senses.
            return ()
        # In a tie, a name is copied and any other word is translated.
        is_name, written = _is_name(voters), {x.written.lower() for x in voters}
        best = [forms for forms in best if is_name != written.isdisjoint(map(str.lower, forms))] or best
        best = [forms for forms in best if whole.intersection(forms)]
        if len(best) < 2:
            return best[0] if best else ()
        changes = await gather(self._variants(voters, forms, voters) for forms in best)
        losses = [sum(variant.loss for _, variant in own) for own in changes]
        return best[losses.index(min(losses))]

    async def _variants(self, passage: Mentions, forms: Forms, models: Mentions) -> list[tuple[Mention, _Variant]]:
        """Returns the mentions that have another noun, each with its likeliest variant. `models` show the forms."""

        async def variant(mention: Mention) -> _Variant | None:
            text, ((start, stop), share) = mention.draft.text, await self._rendering(mention)
            word, after = text[start:stop], NEXT_WORDS.match(text, stop)[0]
            shows_nouns = self._inflection.capital_nouns and not mention.draft.sentence.in_capitals
            is_verb = shows_nouns and word.islower() and word != mention.written.lower()
            # Mr Baker is no baker, and the baker no Baker.
            is_surname = (word == mention.written and mention.ends_a_name) or (of_a_name and mention.written.islower())
            if share <= LEAST_SHARE or is_verb or is_surname or not WORD.fullmatch(word):
                return None
            words = self._in_compound(word, forms) if share <= WHOLE_SHARE else []
            words = words or self._inflected(mention, word, forms, models)
            openings = [text[:start] + x + after for x in (word, *words)]
            own, *scores = await self._translator.score_openings(Window([], [mention.draft.sentence]), openings)
            return _Variant(own - max(scores), (start, stop), words[scores.index(max(scores))])

        shown = [x for x in models if self._has(x.draft.text, forms)]
        of_a_name = any(x.ends_a_name and x.written in forms for x in shown) and all(
            x.written[0].isupper() for x in shown
        )
        lacking = [x for x in passage if not x.draft.sentence.fixed and not self._has(x.draft.text, forms)]
        return [(x, y) for x, y in zip(lacking, await gather(map(variant, lacking)), strict=True) if y]

    def _inflected(self, mention: Mention, word: str, forms: Forms, models: Mentions) -> list[str]:
        """Returns the forms that other drafts have for the same number, or else all that there may be."""
        alike = (x.draft.text for x in models if x.written.lower() == mention.written.lower())
        words = [*dict.fromkeys(x for text in alike for x in WORD.findall(text) if x in forms)]
        words = words or [*dict.fromkeys([*self._inflection.forms(forms[0], verbs=False), *self._shorter(forms[0])])]
        if self._inflection.capital_nouns or _is_name(models):
            return words
        return [(x[0].upper() if word[0].isupper() else x[0].lower()) + x[1:] for x in words]

    def _in_compound(self, word: str, forms: Forms) -> list[str]:
        """Returns a compound with a form in the place of its first subwords, or of its last."""
        vocabulary = self._model.target_vocabulary
        ids = vocabulary.encode(word) if self._inflection.compounds else []
        cuts = [len(vocabulary.decode(ids[:count])) for count in range(1, len(ids))]
        cuts = [cut for cut in cuts if SHORTEST_PART <= cut <= len(word) - SHORTEST_PART]
        return [x for cut in cuts for form in forms for x in (word[:cut] + form.lower(), form + word[cut:])]

    def _has(self, text: str, forms: Forms) -> bool:
        is_shorter = (self._inflection.is_form(forms[0], word, verbs=False) for word in WORD.findall(text))
        term = Term((0, 0), "", (*forms, *self._shorter(forms[0])))
        return bool(places_of(term, text, self._inflection)) or any(is_shorter)

    def _shorter(self, form: str) -> list[str]:
        """Returns what a form may be without its ending, since a text need not have a term's dictionary form."""
        stems = (form[:-count] for count in (1, 2) if len(form) - count >= SHORTEST_PART)
        return [stem for stem in stems if self._inflection.is_form(form, stem, verbs=False)]

    async def _rendering(self, mention: Mention) -> tuple[Interval, float]:
        """Returns the word of a draft that translates a mention, and the share of its links that go there."""
        draft, sentence = mention.draft, mention.draft.sentence
        if not draft.alignment:
            draft.alignment = await self._model.align_words(sentence.source, draft.text, sentence.source_ids)
        return head_word(draft.alignment, mention.span)

    async def _revise(self, draft: Draft, strays: Sequence[tuple[Term, _Variant]]) -> None:
        """Swaps a word where nothing has to agree with it. The other terms are placed as a glossary's are."""
        sentence, text, searched, after = draft.sentence, draft.text, list[Term](), ""
        for (start, stop), (term, variant) in sorted({x[1].place: x for x in strays}.items(), reverse=True):
            if variant.loss <= (SLIGHT_LOSS if _AGREEING_WORD.match(text[:start]) else MOST_LOSS):
                text = text[:start] + variant.word + text[stop:]
            else:
                searched, after = [*searched, term], after if searched else text[stop:]
        language = self._model.settings.target_lang
        self._translator.rewrite(sentence, to_capitals(text, language) if sentence.in_capitals else text)
        if searched:
            await self._search(sentence, searched, to_capitals(after, language) if sentence.in_capitals else after)

    async def _search(self, sentence: Sentence, terms: Sequence[Term], after: str) -> None:
        """`after` is the translation's text after the last of the words to replace."""
        old, window = sentence.target, Window([], [dataclasses.replace(sentence, terms=[*sentence.terms, *terms])])
        new = await self._translator.with_terms(old, window)
        ends = [stop for term in terms for _, stop in places_of(term, new.text, self._inflection)]
        if not ends:
            return
        if not (new.warnings <= old.warnings and _is_slight(old.text, new.text, len(terms))):
            spliced = self._translator.preprocessor.as_target(sentence, new.text[: max(ends)] + after)
            new = spliced._replace(warnings=old.warnings)
        if _is_slight(old.text, new.text, len(terms)) and _keeps_stand_ins(sentence, new.text):
            old_score, new_score = await self._translator.score_openings(window, [old.text, new.text])
            sentence.translation = new if old_score - new_score <= MOST_LOSS else old


def _is_slight(old: str, new: str, terms: int) -> bool:
    """Whether a translation is still the same but for its terms. Leaving something out would make it likelier."""
    lost = Counter(old.split()) - Counter(new.split())
    shortened = len(old.split()) - len(new.split())
    return shortened <= 2 * terms and lost.total() <= WORDS_A_TERM * terms + MOST_REWORDED * len(old.split())


def _keeps_stand_ins(sentence: Sentence, text: str) -> bool:
    return sentence.kept.written_in(text) == sentence.kept.written_in(sentence.target.text)


def _is_name(mentions: Mentions) -> bool:
    """It always has a capital, even inside a whole sentence or inside itself."""
    inside = any(x.is_inside_a_sentence or not (x.written.istitle() or x.written.isupper()) for x in mentions)
    return inside and all(x.written[0].isupper() for x in mentions)


def _are_one_word(one: str, other: str, inflection: Inflection) -> bool:
    return inflection.is_form(one, other, verbs=False) or inflection.is_form(other, one, verbs=False)
