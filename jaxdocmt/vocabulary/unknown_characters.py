"""Takes characters that a vocabulary lacks past its model.

A word is respelled (Dvořák as Dvorák), and a symbol gets a stand-in that models tend to copy. Both are put
back in the translation. Symbols that stand apart at either end of a sentence are set aside instead. Punctuation gets
its plain form, and the model writes the target language's own.
"""

import dataclasses
from collections import defaultdict
from itertools import chain, repeat, takewhile

import regex
from anyascii import anyascii

from jaxdocmt.vocabulary.subwords import Vocabulary

STAND_INS = "#*§@+="
LONGEST_ENDING = 3  # Letters that a name may gain, as in Dvořáks.
_DETACHED = regex.compile(r"[\s\p{Extended_Pictographic}\p{Regional_Indicator}]")
_GRAPHEME = regex.compile(r"\X")
_WORD = regex.compile(r"(?<!\p{L})\p{L}{1,2}[23²³](?!\p{N})|\p{L}[\p{L}\p{M}]*")  # m² is one word.
_NORMALISED = regex.compile(r"[\p{No}™℠℃℉№]")  # Pretrained tokenisers read these as other characters: 10² as 102.
_PUNCTUATION = regex.compile(r"[\p{Pi}\p{Pf}\p{Pd}„‚…′″−，。！？：；（）]")
_WORD_OR_GRAPHEME = regex.compile(f"{_WORD.pattern}|{_GRAPHEME.pattern}")


@dataclasses.dataclass
class Replacements:
    text: str = ""  # What the model reads.
    before: str = ""
    after: str = ""
    stand_in: str = ""
    symbols: list[str] = dataclasses.field(default_factory=list)  # What each stand-in replaces.
    neighbours: list[str] = dataclasses.field(default_factory=list)  # The digits right after each, as in ~10.
    spellings: dict[str, list[str]] = dataclasses.field(default_factory=dict)  # Each use of a respelled word.

    def written(self, translation: str) -> str:
        """Returns a restored translation, or its beginning, as the model wrote it."""
        text = "" if self.before.startswith(translation) else translation.removeprefix(self.before)
        text = text.removesuffix(self.after)
        for symbol in self.symbols:
            text = text.replace(symbol, self.stand_in, 1)
        for word, uses in self.spellings.items():
            for use in uses:
                text = text.replace(use, word)
        return text

    def restore(self, translation: str) -> tuple[str, bool]:
        """Returns the restored text, and whether all found its place. Else a symbol goes by its number, or last."""
        # The originals in their order, and the last one again if the translation repeats the word.
        originals = {word: chain(uses, repeat(uses[-1])) for word, uses in self.spellings.items()}
        missing = set(originals)

        def respell(match: regex.Match[str]) -> str:
            for word in sorted(originals, key=lambda word: word != match[0]):
                # A word of the source that needed no respelling is no form of another.
                if (word == match[0] or match[0] not in read) and (ending := _ending(match[0], word)) is not None:
                    missing.discard(word)
                    return next(originals[word]) + ending
            return str(match[0])

        first, *pieces = translation.split(self.stand_in) if self.symbols else [translation]
        symbols, read = iter(self.symbols), set(_WORD.findall(self.text) if originals else ())
        text = _WORD.sub(respell, first)
        text += "".join(next(symbols, self.stand_in) + _WORD.sub(respell, piece) for piece in pieces)
        for symbol, neighbour in [*zip(self.symbols, self.neighbours, strict=True)][len(pieces) :]:
            at = text.find(neighbour) if neighbour else -1
            text = f"{text} {symbol}" if at < 0 else text[:at] + symbol + text[at:]
        return self.before + text + self.after, not missing and len(pieces) == len(self.symbols)


def carry(text: str, vocabulary: Vocabulary) -> Replacements:
    if not _lacks(vocabulary, text):
        return Replacements(text)
    text = _PUNCTUATION.sub(lambda x: _plain(x[0]) if vocabulary.lacks(x[0]) else x[0], text)
    units = _WORD_OR_GRAPHEME.findall(text)
    readable = [_readable(unit, vocabulary) for unit in units]
    inked = [index for index, unit in enumerate(readable) if unit.strip()]
    if not inked:
        return Replacements(before=text)
    first, stop = inked[0], inked[-1] + 1
    # The ¥ of ¥500 must move with its number.
    first -= first > 0 and not _DETACHED.match(units[first - 1])
    stop += stop < len(units) and not _DETACHED.match(units[stop])
    unused = (symbol for symbol in STAND_INS if symbol not in text and not vocabulary.lacks(symbol))
    carried = Replacements(
        before="".join(units[:first]), after="".join(units[stop:]), stand_in=next(unused, "\N{REPLACEMENT CHARACTER}")
    )
    spellings, pieces = defaultdict(list), []
    for index in range(first, stop):
        if readable[index]:
            pieces.append(readable[index])
            spellings[readable[index]].append(units[index])
        elif index == first or readable[index - 1]:
            pieces.append(carried.stand_in)
            carried.neighbours.append("".join(takewhile(str.isdigit, units[index + 1 : index + 4])))
            carried.symbols.append(units[index])
        else:
            carried.symbols[-1] += units[index]
    carried.text = "".join(pieces)
    carried.spellings = {word: uses for word, uses in spellings.items() if set(uses) != {word}}
    return carried


def _lacks(vocabulary: Vocabulary, text: str) -> bool:
    changed = (x for x in _NORMALISED.findall(text) if x not in vocabulary.decode(vocabulary.encode(x)))
    return vocabulary.lacks(text) or any(changed)


def _plain(punctuation: str) -> str:
    return {"«": '"', "»": '"', "‹": "'", "›": "'"}.get(punctuation) or str(anyascii(punctuation))


def _readable(unit: str, vocabulary: Vocabulary) -> str:
    """Empty for a symbol that the vocabulary lacks, and for a word that cannot be respelled."""
    if not _lacks(vocabulary, unit):
        return str(unit)
    if not unit[0].isalpha():
        return ""
    letters = (anyascii(letter) if _lacks(vocabulary, letter) else letter for letter in _GRAPHEME.findall(unit))
    word = "".join(_WORD.findall("".join(letters)))
    return "" if vocabulary.lacks(word) else word


def _ending(written: str, word: str) -> str | None:
    """What follows `word` in `written`, if that is a form of it. Only a name may lose an accent or gain an ending."""
    if written == word or not word[0].isupper():
        return "" if written == word else None
    cuts = range(len(written), max(3, len(written) - LONGEST_ENDING - 1), -1)
    return next((written[cut:] for cut in cuts if anyascii(written[:cut]) == anyascii(word)), None)
