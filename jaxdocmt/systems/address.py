"""Keeps a document to one form of address: the one asked for, or the one that it mostly has."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from jaxdocmt.engine.coroutines import gather
from jaxdocmt.systems.sentence import Line, Sentence, Window
from jaxdocmt.systems.translator import Translator
from jaxdocmt.text.dialogue import Speakers, are_quoted
from jaxdocmt.text.guidance import Formality
from jaxdocmt.text.variants.address import OTHER, Addressing
from jaxdocmt.text.variants.tables import Variants
from jaxdocmt.text.variants.words import Variant

OTHER_ADDRESS = "the translation may have another form of address than the rest"
MOST_PLACES = 12  # That are rewritten in one sentence.


@dataclasses.dataclass
class AddressKeeper:
    """Revises the passages of one document."""

    translator: Translator
    languages: tuple[Variants, Variants]
    asked: Formality | None
    _known: Formality | None = None  # The form of the translations that came with the document.
    _drafted: Formality | None = None
    _speakers: Speakers = dataclasses.field(default_factory=Speakers)

    async def __call__(self, lines: Sequence[Line]) -> None:
        sentences, form = [x for line in lines for x in line.sentences], self.asked
        if not form:
            sentences = self._of_the_writer(lines)
            self._known = self._known or self._majority(x for x in sentences if x.only_context)
            self._drafted = self._drafted or self._majority(x for x in sentences if not x.fixed)
            form = self._known or self._drafted
        if form:
            wrong = (x for x in sentences if not x.fixed and self._addressing(x).has(x.target.text, OTHER[form]))
            await gather([self._rewrite(sentence, form) for sentence in wrong])

    def _of_the_writer(self, lines: Sequence[Line]) -> list[Sentence]:
        """Returns the sentences that no speaker says. Each speaker may have a form of their own."""
        self._speakers.add([line.row.texts[0] for line in lines])
        own = list[Sentence]()
        for row, sentences in () if self._speakers.are_several else lines:
            quoted = are_quoted([x.source for x in sentences], row.texts[0])
            own += [x for x, is_quoted in zip(sentences, quoted, strict=True) if not (is_quoted or row.spoken)]
        return own

    def _addressing(self, sentence: Sentence) -> Addressing:
        return Addressing(sentence.source, self.languages, sentence.target.text)

    def _majority(self, sentences: Iterable[Sentence]) -> Formality | None:
        """In a tie, the form that comes first."""
        forms = Counter(form for x in sentences if (form := self._addressing(x).form(x.target.text)))
        return max(forms, key=forms.__getitem__, default=None)

    async def _rewrite(self, sentence: Sentence, form: Formality) -> None:
        """Takes the likeliest variant for each place. If a word has none, it searches again without such words."""
        addressing, text = self._addressing(sentence), sentence.target.text
        for _ in range(MOST_PLACES):
            if not (found := addressing.rewritings(text, form)):
                break
            others = found.as_other
            if found.as_subject:  # Beside a verb form that it seldom writes, a model would prefer an object.
                role = await self._best(sentence, found.as_subject + others, lambda x: x.opening)
                others = others if role in others else []
            best = await self._best(sentence, others + found.with_verb, addressing.opening)
            if best in found.with_verb:
                best = await self._best(sentence, addressing.agreeing(best, form) or [best], addressing.opening)
            text = best.text
        self.translator.rewrite(sentence, text)
        sentence.banned = addressing.banned(OTHER[form])
        if addressing.has(text, OTHER[form]):
            (again,) = await self.translator.translate(Window([], [dataclasses.replace(sentence, draft=None)]))
            if addressing.has(again.text, OTHER[form]):
                again = sentence.target._replace(warnings=sentence.target.warnings | {OTHER_ADDRESS})
            sentence.translation = again

    async def _best(
        self, sentence: Sentence, variants: Sequence[Variant], opening: Callable[[Variant], str]
    ) -> Variant:
        if len(variants) == 1:
            return variants[0]
        scores = await self.translator.score_openings(Window([], [sentence]), [*map(opening, variants)])
        return variants[scores.index(max(scores))]
