"""The four ways in which an earlier sentence decides a later one.

Each gives rival threads. A thread has a cue, and follow-ups that read the same in English for all the rivals.
"""

import functools
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from jaxdocmt.data.synthetic.lexicon import Lexicon, Noun, Pair

Writer = Callable[[Random], Pair]

_THE = {"masculine": "der", "feminine": "die", "neuter": "das"}
_A_AS_OBJECT = {"masculine": "einen", "feminine": "eine", "neuter": "ein"}
_IT = {"masculine": "er", "feminine": "sie", "neuter": "es"}


class Thread(NamedTuple):
    cue: Writer
    follow_up: Writer


def pronoun(words: Lexicon, rng: Random) -> list[Thread]:
    """It is er, sie or es."""
    nouns = [rng.choice([noun for noun in words.nouns if noun.gender == gender]) for gender in _IT]
    return [
        Thread(
            functools.partial(_mention, words, noun), functools.partial(_describe, words, Pair("it", _IT[noun.gender]))
        )
        for noun in nouns
    ]


def formality(words: Lexicon, rng: Random) -> list[Thread]:
    """You is du or Sie."""
    return [
        Thread(functools.partial(_greet, rng.choice(people)), functools.partial(_address, words, are, you))
        for people, are, you in ((words.familiar, "bist", "du"), (words.formal, "sind", "Sie"))
    ]


def ellipsis(words: Lexicon, rng: Random) -> list[Thread]:
    """English leaves out a verb that German repeats."""
    return [
        Thread(functools.partial(_act, words, verb), functools.partial(_echo, verb))
        for verb in rng.sample(words.verbs, 4)
    ]


def cohesion(words: Lexicon, rng: Random) -> list[Thread]:
    """A word has two right translations, and a document keeps to one. The English never shows which."""
    return [
        Thread(functools.partial(_mention, words, noun), functools.partial(_describe, words, _definite(noun)))
        for noun in rng.choice(words.synonyms)
    ]


PHENOMENA = {make.__name__: make for make in (pronoun, formality, ellipsis, cohesion)}


def filler(words: Lexicon, rng: Random) -> Pair:
    """A sentence that decides nothing."""
    mood, place, time = rng.choice(words.moods), rng.choice(words.places), rng.choice(words.times)
    return _one_of(
        rng,
        (f"I am {mood.english} {time.english}.", f"Ich bin {time.german} {mood.german}."),
        (f"I am not {mood.english}.", f"Ich bin nicht {mood.german}."),
        (f"We are {place.english} {time.english}.", f"Wir sind {time.german} {place.german}."),
        (f"Nobody is {place.english}.", f"Niemand ist {place.german}."),
    )


def _definite(noun: Noun) -> Pair:
    return Pair(f"the {noun.english}", f"{_THE[noun.gender]} {noun.german}")


def _mention(words: Lexicon, noun: Noun, rng: Random) -> Pair:
    the, place = _definite(noun), rng.choice(words.places)
    english_a, german_a = "an" if noun.english[0] in "aeiou" else "a", _A_AS_OBJECT[noun.gender]
    return _one_of(
        rng,
        (f"{the.english} is {place.english}.", f"{the.german} ist {place.german}."),
        (f"Where is {the.english}?", f"Wo ist {the.german}?"),
        (f"I have {english_a} {noun.english}.", f"Ich habe {german_a} {noun.german}."),
        (f"We need {english_a} {noun.english}.", f"Wir brauchen {german_a} {noun.german}."),
    )


def _describe(words: Lexicon, subject: Pair, rng: Random) -> Pair:
    quality = rng.choice(words.qualities)
    return _one_of(
        rng,
        (f"{subject.english} is {quality.english}.", f"{subject.german} ist {quality.german}."),
        (f"{subject.english} is not {quality.english}.", f"{subject.german} ist nicht {quality.german}."),
        (f"{subject.english} was very {quality.english}.", f"{subject.german} war sehr {quality.german}."),
        (f"Is {subject.english} {quality.english}?", f"Ist {subject.german} {quality.german}?"),
    )


def _greet(person: Pair, rng: Random) -> Pair:
    greeting = _one_of(rng, ("Hello", "Hallo"), ("Good morning", "Guten Morgen"), ("Thanks", "Danke"))
    return Pair(f"{greeting.english}, {person.english}.", f"{greeting.german}, {person.german}.")


def _address(words: Lexicon, are: str, you: str, rng: Random) -> Pair:
    mood, place = rng.choice(words.moods), rng.choice(words.places)
    return _one_of(
        rng,
        (f"Are you {mood.english}?", f"{are} {you} {mood.german}?"),
        (f"You are very {mood.english}.", f"{you} {are} sehr {mood.german}."),
        (f"Why are you {place.english}?", f"Warum {are} {you} {place.german}?"),
    )


def _act(words: Lexicon, verb: Pair, rng: Random) -> Pair:
    group, place = rng.choice(words.groups), rng.choice(words.places)
    return _one_of(
        rng,
        (f"The {group.english} {verb.english} {place.english}.", f"Die {group.german} {verb.german} {place.german}."),
        (f"Do the {group.english} {verb.english}?", f"{verb.german} die {group.german}?"),
    )


def _echo(verb: Pair, rng: Random) -> Pair:
    return _one_of(
        rng,
        ("We do too.", f"Wir {verb.german} auch."),
        ("We do not.", f"Wir {verb.german} nicht."),
        ("They always do.", f"Sie {verb.german} immer."),
        ("We never do.", f"Wir {verb.german} nie."),
    )


def _one_of(rng: Random, *sentences: tuple[str, str]) -> Pair:
    return Pair(*(text[0].upper() + text[1:] for text in rng.choice(sentences)))
