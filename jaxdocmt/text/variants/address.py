"""Tells which form of address a translation has, and rewrites it in the other, a word at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from jaxdocmt.text.guidance import Formality
from jaxdocmt.text.variants.tables import Address, Variants, changeable, matches
from jaxdocmt.text.variants.words import Variant, fitting, opens_sentence, replaced

OTHER: dict[Formality, Formality] = {"formal": "informal", "informal": "formal"}
_WORD = regex.compile(r"\w+")
_CLAUSE = regex.compile(r"(?:[^,;:.!?…()]|[,.:](?=\w))+")
_QUESTION = regex.compile(r"[^.!]*\?")


class Rewritings(NamedTuple):
    """What a word of address may become. Which it is depends on its role in the sentence."""

    as_subject: list[Variant]  # Their verbs have yet to follow.
    as_other: list[Variant]
    with_verb: list[Variant]  # As the subject with its verb, or as part of an imperative.


class Addressing:
    """How the translations of one source sentence address their reader."""

    def __init__(self, source: str, languages: tuple[Variants, Variants], draft: str = "") -> None:
        self._source, self._languages = source, languages
        self._of_source, self._of_target = languages
        self._table = self._of_target.address or Address([], [])
        # If one form's words translate every "you" of the source, the other's ambiguous words are third persons.
        self._ruled_out: Formality | None = None
        for form in OTHER if draft else ():
            sure = [x for x in self.words(draft, form) if not self._is_ambiguous(draft, x, getattr(self._table, form))]
            if 0 < len(self._of_source.find("you", source)) <= len(sure):
                self._ruled_out = OTHER[form]

    def form(self, target: str) -> Formality | None:
        """Returns a translation's form, unless it has neither or both."""
        found = [form for form in OTHER if self.has(target, form)]
        return found[0] if len(found) == 1 else None

    def has(self, target: str, form: Formality) -> bool:
        return bool(self.words(target, form) or self._imperative(target, form))

    def words(self, target: str, form: Formality) -> list[regex.Match[str]]:
        """Returns the words of a form, without those that translate a third person."""
        listed = getattr(self._table, form)
        if not listed or self._is_plural(form):
            return []
        found = matches("|".join(map(regex.escape, listed)), target, (r"\b", r"(?:(?<=')|\b)"))
        found = [x for x in changeable(found, self._source, self._languages) if self._addresses(target, x, listed)]
        return [x for x in found if form != self._ruled_out or not self._is_ambiguous(target, x, listed)]

    def banned(self, form: Formality) -> list[str]:
        """Returns the spellings of a form's words that this sentence has no other use for."""
        listed = getattr(self._table, form)
        spellings = (x for word in listed for x in (word.capitalize(), word.lower()))
        return [x for x in spellings if (x[0].isupper() and x in listed) or not self._other_meanings(x)]

    def rewritings(self, target: str, wanted: Formality) -> Rewritings | None:
        """Returns the ways to rewrite the first place that has the other form, if there are any."""
        word, imperative = next(iter(self.words(target, OTHER[wanted])), None), self._imperative(target, OTHER[wanted])
        table, verbs = self._table, list[Variant]()
        if imperative and (not word or imperative.start() < word.start()):
            verbs = [_in_clause(target, imperative, x) for x in _counterparts(imperative[0], table.imperatives, wanted)]
            word = word if word and word.start() < imperative.end() else None
        if not word:
            return Rewritings([], [], verbs) if verbs else None
        subjects = _counterparts(word[0], [table.subject] if table.subject else [], wanted)
        others = _counterparts(word[0], table.pairs + (table.agreeing if wanted == "formal" else []), wanted)
        others = others if others or subjects else _counterparts(word[0], table.verbs, wanted)
        as_subject = [replaced(target, word, x) for x in subjects]
        for subject in as_subject:
            verbs += [*self._conjugated(subject, wanted)] or [_to_clause_end(subject)]
        as_other = [replaced(target, word, x) for x in fitting(others, target[word.end() :])]
        return Rewritings(as_subject, as_other, verbs) if verbs or as_other else None

    def agreeing(self, changed: Variant, wanted: Formality) -> list[Variant]:
        """Returns the variants of a clause in which a reflexive pronoun has followed its new subject."""
        pairs = self._table.agreeing if wanted == "informal" else []  # The informal ones are words of address.
        words = _words_of_clause(changed)
        return [_in_clause(changed.text, x, new) for x in words for new in _counterparts(x[0], pairs, wanted)]

    def opening(self, variant: Variant) -> str:
        """Returns a variant up to the end of its clause, for scoring, with common words for rare ones."""
        text, stop = _to_clause_end(variant)
        return str(_WORD.sub(lambda x: self._table.scored_as.get(x[0], x[0]), text[: stop + 1]))

    def _conjugated(self, subject: Variant, wanted: Formality) -> Iterator[Variant]:
        """Yields the clause with each word that may be its verb in the wanted form."""
        for at, word in enumerate(_words_of_clause(subject)):
            if word.end() != subject.stop and (at == 0 or not word[0].istitle()):  # No noun or name.
                yield from (
                    _in_clause(subject.text, word, x) for x in _counterparts(word[0], self._table.verbs, wanted)
                )

    def _imperative(self, target: str, form: Formality) -> regex.Match[str] | None:
        """Returns the first formal imperative. An informal one looks like too many other words."""
        if form == "informal" or not self._table.imperatives or self._is_plural(form):
            return None
        formal = sorted((pair.partition("/")[0] for pair in self._table.imperatives), key=len, reverse=True)
        pattern = "|".join(rf"\w*{regex.escape(x[1:])}" if x[0] == "-" else regex.escape(x) for x in formal)
        pronouns = {x.end() for x in self.words(target, form)}
        for match in changeable(matches(pattern, target), self._source, self._languages):
            is_verb = match[0][0].islower() or opens_sentence(target, match.start())
            addresses = " " not in match[0] or match.end() in pronouns
            if is_verb and addresses and not _QUESTION.match(target, match.end()):
                return match
        return None

    def _is_ambiguous(self, target: str, match: regex.Match[str], listed: Sequence[str]) -> bool:
        """A word that is listed with a capital is address for sure if it has one inside a sentence."""
        word = match[0].lower()
        return word in self._of_target.ambiguous and (word in listed or opens_sentence(target, match.start()))

    def _addresses(self, target: str, match: regex.Match[str], listed: Sequence[str]) -> bool:
        word = match[0].lower()
        if word not in listed and match[0].islower():
            return False
        if not self._is_ambiguous(target, match, listed):
            return True
        is_possessive = "its" in self._of_target.ambiguous[word] and "your" in self._of_source.meanings
        you, others = self._of_source.find("your" if is_possessive else "you", self._source), self._other_meanings(word)
        if target.isupper() and not you:  # Only an imperative could have it.
            return not others and bool(_WORD.search(target, 0, match.start()))
        # Of a source with both, the first word translates whichever comes first.
        return bool(you) and (not others or (opens_sentence(target, match.start()) and you[0].start < min(others)))

    def _other_meanings(self, word: str) -> list[int]:
        meanings = self._of_target.ambiguous.get(word.lower(), ())
        return [x.start for meaning in meanings for x in self._of_source.find(meaning, self._source)]

    def _is_plural(self, form: Formality) -> bool:
        return form == "formal" and self._table.formal_is_plural and bool(self._of_source.find("you_all", self._source))


def _clause(variant: Variant) -> regex.Match[str]:
    return next(match for match in _CLAUSE.finditer(variant.text) if variant.stop <= match.end())


def _to_clause_end(variant: Variant) -> Variant:
    return variant._replace(stop=_clause(variant).end())


def _words_of_clause(variant: Variant) -> Iterator[regex.Match[str]]:
    return iter(_WORD.finditer(variant.text, *_clause(variant).span()))


def _in_clause(text: str, word: regex.Match[str], new: str) -> Variant:
    return _to_clause_end(replaced(text, word, new))


def _counterparts(word: str, pairs: Sequence[str], wanted: Formality) -> list[str]:
    """Returns a word in the wanted form: by the pairs that list it whole or, failing those, by its longest ending."""
    word, found = word.lower(), list[tuple[int, str]]()
    for pair in pairs:
        old, new = pair.split("/")[:: 1 if wanted == "informal" else -1]
        if old.lower() == word:
            found.append((len(word) + 2, new))
        elif old[0] == "-" and word.endswith(old[1:].lower()):
            found.append((len(old), word[: len(word) - len(old) + 1] + new[1:]))
    return [new for length, new in found if length == max(found)[0]]
