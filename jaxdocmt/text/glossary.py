"""Finds a glossary's terms in a sentence, and their translations in the sentence's."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from jaxdocmt.files.lines import clean
from jaxdocmt.text.alignment import Interval
from jaxdocmt.text.inflection import Inflection, inflection_of
from jaxdocmt.text.markup.placeholders import UNSPACED

SHORTEST_PART = 3  # The letters in a part of a compound.
# A word, a sign of a script without spaces, or a symbol. Hyphens and spaces only part them.
TOKEN = regex.compile(rf"[^\W{UNSPACED}]+|[^\s\p{{Pd}}]")
CLAUSE_END = r"(?=[.,;:!?](?!\w)|$| und\b| oder\b| [(–-])"  # Where German leaves a verb's particle.


class Term(NamedTuple):
    """A place in a sentence, with what the glossary wants for it."""

    span: Interval
    source: str  # As the glossary has it.
    targets: tuple[str, ...]  # Any of them will do.


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Glossary:
    """Of terms that overlap, the longest counts. A term that has several entries may take any of their targets."""

    _entries: dict[str, list[tuple[str, str]]]  # By their source's words, in lower case.
    _beginnings: set[str]  # The first words of longer terms.
    inflections: tuple[Inflection, Inflection]

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]], languages: tuple[str, str]) -> "Glossary":
        entries, beginnings = defaultdict(list), set[str]()
        for source, target in pairs:
            words = _words(clean(source).lower())
            entries[" ".join(words)].append((source, target))
            beginnings.update(" ".join(words[:count]) for count in range(1, len(words)))
        return cls(dict(entries), beginnings, (inflection_of(languages[0]), inflection_of(languages[1])))

    def terms_in(self, source: str, stand_ins: Collection[str] = ()) -> list[Term]:
        """Returns a sentence's terms, in its order. `stand_ins` are the words that stand for its placeholders."""
        tokens = [*TOKEN.finditer(source)]
        words = ["" if x[0] in stand_ins else _straight(x[0]) for x in tokens]
        found = [(at, *match) for at in range(len(words)) for match in self._matches(words, at)]
        terms, taken = [], set[int]()
        for start, stop, entries in sorted(found, key=lambda x: (x[0] - x[1], x[0])):
            if taken.isdisjoint(range(start, stop)):
                taken.update(range(start, stop))
                span = tokens[start].start(), tokens[stop - 1].end()
                targets = (x for entry in entries for x in self._targets(*entry, source[slice(*span)]))
                terms.append(Term(span, entries[0][0], tuple(dict.fromkeys(targets))))
        return sorted(terms)

    def missing(self, source: str, target: str, stand_ins: Collection[str] = ()) -> list[Term]:
        """Returns the terms of a sentence that its translation has nowhere."""
        return [x for x in self.terms_in(source, stand_ins) if not places_of(x, target, self.inflections[1])]

    def _matches(self, words: list[str], start: int) -> Iterator[tuple[int, list[tuple[str, str]]]]:
        """Yields where each term that begins at a word stops, with the entries that are written most like it."""
        openings = [""]
        for stop in range(start + 1, len(words) + 1):
            lemmas = self.inflections[0].lemmas(words[stop - 1]) if words[stop - 1] else ()
            keys = sorted(opening + lemma for opening in openings for lemma in lemmas)
            entries = [(clean(x), " ".join(clean(y).split())) for key in keys for x, y in self._entries.get(key, ())]
            distances = [self._distance(words[start:stop], *entry) for entry in entries]
            if least := min(filter(None, distances), default=None):
                yield stop, [x for x, distance in zip(entries, distances, strict=True) if distance == least]
            if not (openings := [f"{key} " for key in keys if key in self._beginnings]):
                return

    def _distance(self, written: list[str], source: str, target: str) -> tuple[bool, bool] | None:
        """Returns whether some words are an entry's inflected, and in another case. None for other words."""
        words = _words(source)
        # "Trained" is no form of the train that is a Zug.
        verbs = any(map(self.inflections[1].may_be_verb, target.split())) and source != target
        recased = False
        for own, word in zip(written, words, strict=True):
            if not self.inflections[0].is_form(own, word, verbs):
                return None
            if _is_name(word, source == target) and not (own.startswith(word) or own.isupper()):
                return None
            recased |= own[0] != word[0]
        return [*map(str.lower, written)] != [*map(str.lower, words)], recased

    def _targets(self, source: str, target: str, written: str) -> list[str]:
        """A glossary that begins every entry with a capital does not mean that a sentence should."""
        as_in_a_list = source[0].isupper() and written[0].islower() and target[:2].istitle()
        lowered = [target[0].lower() + target[1:]] if as_in_a_list and not self.inflections[1].capital_nouns else []
        return [*lowered, target]


def places_of(term: Term, translation: str, inflection: Inflection) -> list[Interval]:
    """Returns the words of a translation that are a form of one of the term's targets, or a compound with one."""
    tokens, places = [*TOKEN.finditer(translation)], set[Interval]()
    written = [_straight(token[0]) for token in tokens]
    for target in term.targets:
        words = _words(target)
        for at in range(len(tokens) - len(words) + 1):
            if _are_forms(written[at : at + len(words)], words, inflection, kept=target == term.source):
                places.add((tokens[at].start(), tokens[at + len(words) - 1].end()))
        if parts := inflection.separated(target):
            ends = [x.start() for x in regex.finditer(rf"\b{parts[0]}{CLAUSE_END}", translation)]
            places.update(
                x.span() for x in tokens if x.start() < max(ends, default=0) and inflection.is_form(x[0], parts[1])
            )
    return sorted(places)


def _are_forms(written: Sequence[str], words: Sequence[str], inflection: Inflection, kept: bool) -> bool:
    def is_form(own: str, word: str) -> bool:
        if _is_name(word, kept) and not (own.startswith(word) or own.isupper()):
            return False
        if kept and word.islower() and word.isalpha():  # Lampe is no form of a lamp that is not to be translated.
            return own.lower() in (word, f"{word}s")
        if kept and own.startswith(word) and own[len(word) :].islower() and len(own) - len(word) < SHORTEST_PART:
            return True  # Hamburger Hafen.
        return inflection.is_form(own, word) or _is_compound(own, word, inflection)

    return all(map(is_form, written, words))


def _is_name(word: str, kept: bool) -> bool:
    """Whether a word of an entry means its capitals: US, iPhone, or an Apple that is not to be translated."""
    return word != word.lower() and (kept or not word.istitle())


def _is_compound(written: str, word: str, inflection: Inflection) -> bool:
    if not inflection.compounds or len(word) < SHORTEST_PART - 1:
        return False
    drops_e = word.istitle() and word.endswith("e") and len(word) > SHORTEST_PART + 1  # Farbe, Farbcode.
    if drops_e and written.startswith(word[:-1]) and len(written) >= len(word) + SHORTEST_PART:
        return True
    for form in map(str.casefold, inflection.forms(word)):
        before, found, after = written.casefold().partition(form)
        if len(word) <= SHORTEST_PART and after:  # Art stands in Artikel by chance.
            continue
        if found and all(len(x) >= SHORTEST_PART for x in (before, after) if x):
            return True
    return False


def _words(text: str) -> list[str]:
    return [text] if text.isascii() and text.isalpha() else TOKEN.findall(_straight(text))


def _straight(text: str) -> str:
    return text.replace("’", "'")
