"""Gives each pronoun of a draft the gender that the sentence before calls for.

The model scores the draft's variants after that sentence, and alone. No search runs in context, where a sentence model
loses its place.
"""

import dataclasses
import itertools
from collections.abc import Sequence

from jaxdocmt.engine.coroutines import gather
from jaxdocmt.systems.sentence import Line, Sentence, Window
from jaxdocmt.systems.translator import Translator
from jaxdocmt.text.sentences import has_letters
from jaxdocmt.text.variants.pronouns import Choice, next_choice
from jaxdocmt.text.variants.tables import Variants
from jaxdocmt.text.variants.words import NEXT_WORDS, Variant, with_endings_of

# Chosen on the dev data that docs/consistency.md names. More contrast also changes pronouns that are right.
CONTRAST = 1.0  # The weight of what context adds to a score. It offsets the model's liking for one pronoun.
MOST_LOSS = 2.0  # In nats. A variant that is so much less likely in context than the draft is no sentence.
MOST_CHOICES = 6  # In one sentence.


@dataclasses.dataclass
class PronounChooser:
    """Revises the passages of one document."""

    translator: Translator
    languages: tuple[Variants, Variants]
    _last: Sentence | None = None  # Of the passage before.

    async def __call__(self, lines: Sequence[Line]) -> None:
        sentences = [self._last] if self._last else []
        sentences += [x for line in lines for x in line.sentences if has_letters(x.source)]
        self._last = sentences[-1] if sentences else None
        # Only neighbours that both have a choice must wait for each other.
        runs = itertools.groupby(itertools.pairwise(sentences), lambda pair: bool(self._choice(pair[1], 0)))
        await gather([self._in_turn([*run]) for has_choice, run in runs if has_choice])

    async def _in_turn(self, run: Sequence[tuple[Sentence, Sentence]]) -> None:
        for before, sentence in run:
            window, start = Window([self._with_its_term(before)], [sentence]), 0
            for _ in range(MOST_CHOICES if self.translator.fits(window) else 0):
                if not (choice := self._choice(sentence, start)):
                    break
                draft, best = choice.variants[0], await self._best(window, choice)
                if best != draft and choice.agreement:  # Better the draft's gender throughout than two genders.
                    text = with_endings_of(best.text, await self.translator.continuations(sentence, best.opening))
                    best = best._replace(text=text) if text else draft
                self.translator.rewrite(sentence, best.text)
                start = best.stop

    def _with_its_term(self, sentence: Sentence) -> Sentence:
        """Puts a glossary's word into the source, or the model would go by the gender of its own word."""
        if not sentence.terms:
            return sentence
        span, _, targets = sentence.terms[-1]
        return dataclasses.replace(
            sentence, source_ids=self.translator.preprocessor.with_words(sentence, span, targets[0])
        )

    def _choice(self, sentence: Sentence, start: int) -> Choice | None:
        return None if sentence.fixed else next_choice(sentence.source, sentence.target.text, start, self.languages)

    async def _best(self, window: Window, choice: Choice) -> Variant:
        # The next words show which case fits, unless they have yet to agree with the variant.
        openings = [x[: stop if choice.agreement else NEXT_WORDS.match(x, stop).end()] for x, stop in choice.variants]
        windows = (window, window._replace(context=[]))
        in_context, alone = await gather(self.translator.score_openings(own, openings) for own in windows)
        likely = [at for at, score in enumerate(in_context) if score >= in_context[0] - MOST_LOSS]
        contrast = 0 if choice.has_own_noun else CONTRAST
        return choice.variants[max(likely, key=lambda at: in_context[at] + contrast * (in_context[at] - alone[at]))]
