"""The faults of a translation that change its meaning, and that show without a reference."""

import dataclasses
import enum
from collections.abc import Iterable

import regex

from jaxdocmt.metrics.checks import repetition
from jaxdocmt.text.language_id import is_in
from jaxdocmt.text.markup.stand_ins import Kept
from jaxdocmt.text.quantities import Languages, changes_a_number, changes_a_unit
from jaxdocmt.text.sentences import content_length

# All were chosen on the dev sets in docs/translating.md. Lengths are shares of the source's.
SHORTEST, SHORTEST_WITH_OTHER_SIGNS, LONGEST, MOST_REPETITION = 0.55, 0.8, 2.0, 0.25
SHORTEST_BESIDE_OTHERS, LONGEST_BESIDE_OTHERS = 0.8, 1.35  # Shares of the length of other translations.
SOME_REPETITION, FEWEST_NAMES = 0.1, 4
FEW_WORDS, LEANING = 6, 0.58
LONG_SENTENCE = 70  # In characters.
COPIED_SHARE, FEWEST_COPIED = 0.8, 3
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_NAME = regex.compile(r"(?<=\p{Ll},? )\p{Lu}\p{Ll}{3}")  # The start of a capitalised word inside a sentence.
_THREE_WORDS = regex.compile(r"(?<!\S)\p{Ll}{3,}+(?: \p{Ll}{3,}+){2}\b")
_STUTTER = regex.compile(r"\b(\w.{10,60}?\W)\1|(\W)\2{19}")
_SENTENCE_END = regex.compile(r"\p{Ll}{3}[.!?]\W? \W?\p{Lu}|[。！？].")


class Fault(enum.IntEnum):
    """The value is how bad it is. One fault outweighs all those before it."""

    SYMBOL = 1  # An acronym or a character that was written as an entity is gone.
    PLACEHOLDER_ORDER = 2
    UNIT = 4
    NUMBER = 8
    PLACEHOLDER = 16
    OMISSION = 32
    UNTRANSLATED = 64
    LOOP = 128
    INVENTION = 256


@dataclasses.dataclass(frozen=True)
class Original:
    """A sentence as the model reads it, to hold translations against."""

    text: str
    languages: Languages
    kept: Kept = dataclasses.field(default_factory=Kept)

    def faults(self, target: str, usual_length: float | None = None) -> set[Fault]:
        """`usual_length` is that of other translations of the sentence, if there are any."""
        source, kept, length = self.text, self.kept, content_length(target)
        share, beside_others = length / content_length(source), length / (usual_length or length)
        fewer_sentences = len(_SENTENCE_END.findall(target)) < len(_SENTENCE_END.findall(source))
        cut_short = fewer_sentences or (len(source) >= LONG_SENTENCE and beside_others < SHORTEST_BESIDE_OTHERS)
        words, own_words = kept.without_stand_ins(target), kept.without_stand_ins(source)
        found = {
            Fault.SYMBOL: bool(self.lost_symbols(target)),
            Fault.PLACEHOLDER_ORDER: kept.reordered(source, target),
            Fault.UNIT: changes_a_unit(own_words, words, self.languages),
            Fault.NUMBER: changes_a_number(own_words, words, self.languages),
            Fault.PLACEHOLDER: sorted(kept.written_in(source)) != sorted(kept.written_in(target)),
            Fault.OMISSION: share < (SHORTEST_WITH_OTHER_SIGNS if cut_short else SHORTEST),
            Fault.UNTRANSLATED: self._untranslated(own_words, words),
            Fault.LOOP: _loops(source, target),
            Fault.INVENTION: share > LONGEST or (share > 1 and beside_others > LONGEST_BESIDE_OTHERS),
        }
        # A stock sentence of the source's own length has none of its names. A right one may have none either.
        if (found[Fault.NUMBER] or repetition(source, target) > SOME_REPETITION) and _loses_all_names(source, target):
            found[Fault.INVENTION] = True
        return {fault for fault, present in found.items() if present}

    def best(self, targets: Iterable[str], usual_length: float | None = None) -> str:
        """Returns the first translation that has no fault, or else the first with the mildest."""
        weighed = list[tuple[int, int, str]]()
        for target in targets:
            weighed.append((sum(self.faults(target, usual_length)), len(weighed), target))
            if not weighed[-1][0]:
                break
        return min(weighed)[2]

    def lost_symbols(self, target: str) -> set[str]:
        def count(symbol: str, text: str) -> int:
            return len(regex.findall(rf"\b{regex.escape(symbol)}\b", text)) if symbol.isalnum() else text.count(symbol)

        return {x for x in self.kept.symbols if count(x, self.text) > count(x, target)}

    def is_in_target_language(self, target: str) -> bool:
        """Whether a sentence too short to be sure of leans to the target language, and the model changed few words."""
        read, written = (_WORD.findall(text.casefold()) for text in (self.text, target))
        if not 2 <= len(read) <= FEW_WORDS or 2 * sum(word in written for word in read) < len(read):
            return False
        return is_in(self.languages[1], self.text, rather_than=self.languages[0], least=LEANING)

    def is_copied_in(self, target: str) -> bool:
        return set(_WORD.findall(target.casefold())) <= set(_WORD.findall(self.text.casefold()))

    def _untranslated(self, source: str, target: str) -> bool:
        """One word is often the same in both languages, and so are names."""
        read, written = set(_WORD.findall(source.casefold())), _WORD.findall(target)
        common = [word for word in written if not word[0].isupper()]
        if self.languages[0] == self.languages[1] or len(written) < 2 or not common:
            return False
        copied = sum(word.casefold() in read for word in common)
        if self.is_copied_in(target) or copied >= max(FEWEST_COPIED, COPIED_SHARE * len(common)):
            return True
        # Or it went back to the source's language, for the whole sentence or for a clause that it copied.
        clauses = [x for x in _THREE_WORDS.findall(target, overlapped=True) if x in source]
        texts = [*clauses, " ".join(common)] if len(common) > FEWEST_COPIED else clauses
        return any(is_in(self.languages[0], text, rather_than=self.languages[1], least=0.7) for text in texts)


def _loses_all_names(source: str, target: str) -> bool:
    names, words = set(_NAME.findall(source)), source.split()
    is_prose = sum(word[0].isupper() for word in words) < len(words) / 3  # Not a title, and not German.
    same_script = bool(set(source.lower()) & set(target.lower()) & set("aeiou"))
    return is_prose and same_script and len(names) >= FEWEST_NAMES and not any(name in target for name in names)


def _loops(source: str, target: str) -> bool:
    if len(target) > 50 and repetition(source, target) > MOST_REPETITION:
        return True
    source_repeats = repetition("", source) >= 0.05 and len(target) <= 2 * len(source)
    return bool(_STUTTER.search(f"{target} ")) and not source_repeats
