"""Finds the words of a translation whose gender depends on an earlier sentence."""

from typing import NamedTuple

import regex

from jaxdocmt.text.variants.address import Addressing
from jaxdocmt.text.variants.tables import Pronouns, Variants, changeable, matches
from jaxdocmt.text.variants.words import Variant, replaced

WORDS_FOR_A_NOUN = 4  # Fewer before a pronoun are only its own clause's.


class Choice(NamedTuple):
    variants: list[Variant]  # The first is the translation as it is.
    agreement: bool
    has_own_noun: bool  # A model writes its usual pronoun unless the sentence itself gives it reason for another.


def next_choice(source: str, target: str, start: int, languages: tuple[Variants, Variants]) -> Choice | None:
    """Returns the variants for a translation's first such word from `start` on."""
    of_source, of_target = languages
    impersonal = {at for x in of_source.find("impersonal", source) for at in x}
    wanted = [
        own for own in of_target.pronouns if any(x.start not in impersonal for x in of_source.find(own.meaning, source))
    ]
    if not wanted:
        return None
    addresses = {x.start() for x in Addressing(source, languages).words(target, "formal")}

    def is_free(match: regex.Match[str], pronouns: Pronouns) -> bool:
        others = set(of_target.ambiguous.get(match[0].lower(), ())) - {pronouns.meaning}
        taken = match.start() in addresses or any(of_source.find(x, source) for x in others)
        return match.start() >= start and not taken

    found = [
        (match, own)
        for own in wanted
        for match in changeable(_places(own, target), source, languages)
        if is_free(match, own)
    ]
    if not found:
        return None
    match, pronouns = min(found, key=lambda each: each[0].start())
    others = (replaced(target, match, form) for form in pronouns.forms if form != match[0].lower())
    has_own_noun = match[0].lower() != pronouns.forms[0] and len(target[: match.start()].split()) >= WORDS_FOR_A_NOUN
    return Choice([Variant(target, match.end()), *others], pronouns.agreement, has_own_noun)


def _places(pronouns: Pronouns, target: str) -> list[regex.Match[str]]:
    edges = f"(?<={pronouns.preceded_by})", f"(?={pronouns.followed_by})"
    return matches("|".join(map(regex.escape, pronouns.forms)), target, edges)
