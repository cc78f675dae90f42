"""Takes characters that a vocabulary lacks past its model.

A word is respelled (Dvořák as Dvorák), and a symbol gets a stand-in that models tend to copy. Both are put
back in the translation. Symbols at either end of a sentence need no stand-in: they are set aside.
"""

import dataclasses
import difflib
from collections import defaultdict
from itertools import chain, repeat

import regex
from anyascii import anyascii

from jaxdocmt.text.vocabulary import Vocabulary

STAND_INS = "#*§@+="
_GRAPHEME = regex.compile(r"\X")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_WORD_OR_GRAPHEME = regex.compile(f"{_WORD.pattern}|{_GRAPHEME.pattern}")


@dataclasses.dataclass
class Carried:
    text: str = ""  # What the model reads.
    before: str = ""
    after: str = ""
    stand_in: str = ""
    symbols: list[str] = dataclasses.field(default_factory=list)  # What each stand-in replaces.
    spellings: dict[str, list[str]] = dataclasses.field(default_factory=dict)  # Each use of a respelled word.

    def restore(self, translation: str) -> tuple[str, bool]:
        """Also returns whether every respelled word was found. A symbol whose stand-in is not goes at the end."""
        symbols = iter(self.symbols)
        if self.symbols:
            translation = regex.sub(regex.escape(self.stand_in), lambda _: next(symbols, ""), translation)
        found = {word: _find(word, translation) for word in self.spellings}
        # The originals in their order, and the last one again if the translation repeats the word.
        originals = {found[word]: chain(uses, repeat(uses[-1])) for word, uses in self.spellings.items()}
        translation = _WORD.sub(lambda match: next(originals.get(match[0], repeat(match[0]))), translation)
        return self.before + " ".join([translation, *symbols]) + self.after, None not in found.values()


def carry(text: str, vocabulary: Vocabulary) -> Carried:
    if not vocabulary.lacks(text):
        return Carried(text)
    units = _WORD_OR_GRAPHEME.findall(text)
    readable = [_readable(unit, vocabulary) for unit in units]
    inked = [index for index, unit in enumerate(readable) if unit.strip()]
    if not inked:
        return Carried(before=text)
    first, stop = inked[0], inked[-1] + 1
    unused = (symbol for symbol in STAND_INS if symbol not in text and not vocabulary.lacks(symbol))
    carried = Carried(
        before="".join(units[:first]), after="".join(units[stop:]), stand_in=next(unused, "\N{REPLACEMENT CHARACTER}")
    )
    spellings = defaultdict(list)
    for index in range(first, stop):
        if readable[index]:
            carried.text += readable[index]
            spellings[readable[index]].append(units[index])
        elif readable[index - 1]:
            carried.text += carried.stand_in
            carried.symbols.append(units[index])
        else:
            carried.symbols[-1] += units[index]
    carried.spellings = {word: uses for word, uses in spellings.items() if set(uses) != {word}}
    return carried


def _readable(unit: str, vocabulary: Vocabulary) -> str:
    """Empty for a symbol that the vocabulary lacks, and for a word that cannot be respelled."""
    if not vocabulary.lacks(unit):
        return str(unit)
    if not unit[0].isalpha():
        return ""
    letters = (anyascii(letter) if vocabulary.lacks(letter) else letter for letter in _GRAPHEME.findall(unit))
    word = "".join(_WORD.findall("".join(letters)))
    return "" if vocabulary.lacks(word) else word


def _find(word: str, translation: str) -> str | None:
    """A name may come back a little changed. Any other word that does has been translated."""
    close = difflib.get_close_matches(word, _WORD.findall(translation), n=1, cutoff=0.8 if word[0].isupper() else 1)
    return close[0] if close else None
