"""The forms that a word takes in a sentence, from the endings in inflections.toml.

A stemmer would not do: it gives "provider" and "provides" one stem, and cannot make a form.
"""

import dataclasses
import functools
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import regex

from jaxdocmt.text.languages import base_language

SHORTEST_STEM = 2
# In a language without a table, a word may lose its last vowel and gain some letters.
SHORTEST_GUESSED_STEM, LONGEST_GUESSED_ENDING = 4, 4
_VOWELS = "aeiouyаеиоуяюьіοαη"
_TEMPLATE = regex.compile("(.*)([~¨²])(.*)")
_LAST_VOWEL = regex.compile(r"(?i)(?<![aeiou])[aou](?=u?[^aeiouäöü]+(?:e[lnr])?$)")
_UMLAUTS, _NO_UMLAUTS = str.maketrans("aouAOU", "äöüÄÖÜ"), str.maketrans("äöü", "aou")
_HANGUL = regex.compile(r"\p{Hangul}")


class _Rule(NamedTuple):
    kind: str  # nouns, adjectives or verbs.
    ending: str  # Of the dictionary form.
    prefix: str
    change: str  # To the stem.
    suffix: str


@dataclasses.dataclass(frozen=True, eq=False)
class Inflection:
    rules: tuple[_Rule, ...] = ()
    particles: tuple[str, ...] = ()
    articles: frozenset[str] = frozenset()  # And other words that come before a noun.
    compounds: bool = False  # Words are joined without a space.
    capital_nouns: bool = False

    @functools.lru_cache(maxsize=1 << 14)  # noqa: B019  There is one object a language.
    def forms(self, word: str, verbs: bool = True) -> tuple[str, ...]:
        """Returns a dictionary form, and then the forms that it may take."""
        forms, lower = [word], word.lower()
        for rule in self.rules if word[-1].isalpha() else ():
            applies = rule.kind == "nouns" or (word.islower() and (verbs or rule.kind != "verbs"))
            if applies and lower.endswith(rule.ending):
                forms += self._inflected(word, rule)
        return tuple(dict.fromkeys(forms))

    def is_form(self, written: str, word: str, verbs: bool = True) -> bool:
        """Whether `written` is a form of `word`, in any case."""
        written = written.casefold()  # In capitals, Größe is GRÖSSE.
        if self.rules:
            return any(written == form.casefold() for form in self.forms(word, verbs))
        stem = self.stem(word).casefold()
        room = LONGEST_GUESSED_ENDING if len(stem) >= SHORTEST_GUESSED_STEM or _HANGUL.match(stem) else 0
        return written.startswith(stem) and len(written) - len(stem) <= room

    def stem(self, word: str) -> str:
        """Returns what all forms of a word begin with, in a language without a table."""
        return word[:-1] if len(word) > SHORTEST_GUESSED_STEM and word[-1] in _VOWELS else word

    @functools.lru_cache(maxsize=1 << 16)  # noqa: B019
    def lemmas(self, written: str) -> frozenset[str]:
        """Returns a word in lower case, and all that it might be a form of. Most of those are no words."""
        written = written.lower()
        if not self.rules:
            stems = [written[: len(written) - cut] for cut in range(min(len(written), LONGEST_GUESSED_ENDING + 1))]
            return frozenset(stem + vowel for stem in stems for vowel in ("", *_VOWELS))
        found = {written}
        for rule in self.rules:
            if written.endswith(rule.suffix) and written.startswith(rule.prefix):
                stem = written.removesuffix(rule.suffix).removeprefix(rule.prefix)
                found.add({"~": stem, "¨": stem.translate(_NO_UMLAUTS), "²": stem[:-1]}[rule.change] + rule.ending)
        return frozenset(found)

    def may_be_verb(self, word: str) -> bool:
        verbs = (rule.ending for rule in self.rules if rule.kind == "verbs")
        return word.islower() and (not self.rules or word.endswith(tuple(verbs)))

    def separated(self, word: str) -> tuple[str, str] | None:
        """Returns the particle and the verb of a word that may be both: auswählen, as in "Wählen Sie es aus"."""
        particle = max((x for x in self.particles if word.startswith(x)), key=len, default="")
        is_long = len(word) - len(particle) > SHORTEST_GUESSED_STEM
        return (particle, word[len(particle) :]) if particle and is_long and self.may_be_verb(word) else None

    def _inflected(self, word: str, rule: _Rule) -> Iterator[str]:
        stem = word[: len(word) - len(rule.ending)]
        if not stem and len(rule.ending) > SHORTEST_STEM:  # The rule is for this very word.
            yield rule.suffix.capitalize() if word[0].isupper() else rule.suffix
        if (len(word) <= SHORTEST_STEM and not word.isupper()) or not stem:
            return
        if rule.change == "¨":
            stem = _LAST_VOWEL.sub(lambda vowel: vowel[0].translate(_UMLAUTS), stem)
        stem += stem[-1] * (rule.change == "²") + rule.suffix
        particles = [x for x in self.particles if stem.startswith(x)] if rule.prefix else []
        yield from (x + rule.prefix + stem[len(x) :] for x in particles)
        if not particles:
            yield rule.prefix + stem


@functools.cache
def inflection_of(language: str) -> Inflection:
    tables = tomllib.loads(Path(__file__).with_name("inflections.toml").read_text(encoding="utf-8"))
    table = tables.get(base_language(language), {})
    rules = (
        _Rule(kind, ending, *_TEMPLATE.fullmatch(template).groups())
        for kind in ("nouns", "adjectives", "verbs")
        for ending, templates in table.get(kind, {}).items()
        for template in templates.split()
    )
    return Inflection(
        rules=tuple(rules),
        particles=tuple(table.get("particles", "").split()),
        articles=frozenset(table.get("articles", "").split()),
        compounds=table.get("compounds", False),
        capital_nouns=table.get("capital_nouns", False),
    )
