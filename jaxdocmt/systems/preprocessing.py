"""Makes the sentences that a model reads from lines of text, and translations from what it writes."""

import dataclasses
from collections.abc import Callable, Iterable

from jaxdocmt.errors import require
from jaxdocmt.files.lines import clean
from jaxdocmt.systems.sentence import Sentence, Translation
from jaxdocmt.systems.settings import DirectSettings
from jaxdocmt.systems.warnings import NOT_CARRIED, NOT_READ
from jaxdocmt.text.capitals import in_capitals, in_sentence_case, to_capitals
from jaxdocmt.text.documents import Candidate, Row
from jaxdocmt.text.language_id import is_in
from jaxdocmt.text.markup.stand_ins import Kept
from jaxdocmt.text.sentences import has_letters, split_sentences, split_to_fit
from jaxdocmt.vocabulary.subwords import Vocabulary
from jaxdocmt.vocabulary.unknown_characters import Replacements, carry


@dataclasses.dataclass(frozen=True)
class Preprocessor:
    settings: DirectSettings
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary

    def split(self, row: Row) -> list[Sentence]:
        """Returns a line's sentences to translate. One that is too long for the model is split further."""
        settings, line = self.settings, clean(row.texts[0])

        def fits(text: str) -> bool:
            return len(self._to_translate(text, row.kept).source_ids) < settings.max_sentence_tokens

        if row.known is not None:
            sentence = self._to_translate(line, row.kept)
            sentence.fixed = self.as_target(sentence, carry(row.known, self.target_vocabulary).text or "-")
            sentence.only_context = True
            return [sentence]
        texts = split_sentences(line, settings.source_lang) if settings.search.split_sentences else [line]
        sentences = [self._to_translate(piece, row.kept) for text in texts for piece in split_to_fit(text, fits)]
        for sentence in sentences if settings.search.guard else ():
            words = row.kept.without_stand_ins(sentence.source)
            if is_in(settings.target_lang, words, rather_than=settings.source_lang):
                sentence.fixed = self.as_target(sentence, sentence.source)
        for sentence in sentences:
            sentence.formality = row.guidance.formality
            if row.guidance.glossary and not sentence.fixed:
                sentence.terms = row.guidance.glossary.terms_in(sentence.source, row.kept.stand_ins)
        return sentences

    def whole(self, row: Row) -> list[Sentence]:
        """Returns a line as one sentence to translate, for an n-best list."""
        sentence, most = self._to_translate(row.texts[0], row.kept), self.settings.context.max_tokens
        require(
            len(sentence.source_ids) < most,
            f"An n-best list splits no line, and the line that begins {sentence.source[:40]!r} has more than "
            f"{most:,} subwords. Put its sentences on separate lines.",
        )
        return [sentence]

    def pair(self, source: str, target: str) -> Sentence:
        """Returns a sentence with a translation to score. Both are read exactly as they are written."""
        source = clean(source)
        sentence = Sentence(source, self.source_vocabulary.encode(source), Replacements(source))
        sentence.fixed = self.to_score(sentence, Candidate(target, 0.0))
        return sentence

    def restored(self, sentence: Sentence, written: str, warnings: Iterable[str] = ()) -> Translation:
        """Returns what the model wrote as a translation, with the sentence's capitals and the characters it lacks."""
        text, whole = sentence.replacements.restore(written)
        text = to_capitals(text, self.settings.target_lang) if sentence.in_capitals else text
        warnings = frozenset([*warnings, *([] if whole else [NOT_CARRIED])])
        return self.as_target(sentence, text.strip() or "-")._replace(warnings=warnings)

    def as_target(self, sentence: Sentence, text: str) -> Translation:
        text = clean(text)
        return Translation(text, self.target_vocabulary.encode(self.as_read(sentence, text)))

    def as_read(self, sentence: Sentence, translation: str) -> str:
        """Returns a translation in the case in which the model reads and writes it."""
        if not sentence.in_capitals:
            return translation
        return in_sentence_case(translation, self.settings.target_lang, _cost(self.target_vocabulary)).text

    def with_words(self, sentence: Sentence, span: tuple[int, int], words: str) -> list[int]:
        """Returns the ids of a sentence's source with other words in a span of it."""
        source = sentence.source
        if sentence.in_capitals:
            source = in_sentence_case(source, self.settings.source_lang, _cost(self.source_vocabulary)).text
        return self._to_translate(source[: span[0]] + words + source[span[1] :], sentence.kept).source_ids

    def _to_translate(self, text: str, kept: Kept) -> Sentence:
        """Text without words is its own translation. It keeps its place in the window, as in training."""
        source = read = clean(text)
        capitals, has_words = in_capitals(source), True
        if capitals:
            read, acronyms, has_words = in_sentence_case(
                source, self.settings.source_lang, _cost(self.source_vocabulary)
            )
            kept = kept._replace(symbols={*kept.symbols, *acronyms})
        replacements = carry(read, self.source_vocabulary)
        sentence = Sentence(source, self.source_vocabulary.encode(replacements.text), replacements, kept, capitals)
        words = kept.without_stand_ins(replacements.text)
        if not (has_words and has_letters(words)) or (len(words) == 1 and words.isupper()):  # A size, or a grade.
            sentence.fixed = self.as_target(sentence, source)
        return sentence

    def to_score(self, sentence: Sentence, candidate: Candidate) -> Translation:
        target = self.as_target(sentence, candidate.text)
        unread = self.source_vocabulary.unknown in sentence.source_ids or self.target_vocabulary.unknown in target.ids
        return target._replace(score=candidate.log_probability, warnings=frozenset([NOT_READ] if unread else []))


def _cost(vocabulary: Vocabulary) -> Callable[[str], int]:
    return lambda word: len(vocabulary.encode(word))
