"""Stand-ins: the letters and numbers that a model reads in the place of placeholders, and tends to copy."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import regex

from jaxdocmt.text.sentences import has_letters

COUNTS = ("1", "47", "83", "62", "3", "2", "21", "100", "0")  # Among them is one for each form of any plural.
_IN_A_WORD = r"[\p{LC}\p{N}\u0300-\u036f]"  # Chinese and Korean may stand right beside a stand-in.
# A letter may gain the s of a genitive.
STAND_IN = rf"(?<!{_IN_A_WORD}|\d[.,])(?:[XYZQ][0-9]*+(?=s?(?!{_IN_A_WORD}))|(?:{'|'.join(COUNTS)})(?!\p{{N}}|[.,]\d))"
_STAND_IN = regex.compile(STAND_IN)
_AFTER_A_STAND_IN = regex.compile(r"(?:['’]s)?[^\w\s]{0,3}")


class Kept(NamedTuple):
    """What a translation is to have as its source has it."""

    stand_ins: Collection[str] = ()
    in_order: Collection[str] = ()  # Those of them whose order is their meaning.
    symbols: Collection[str] = ()  # Characters that were written as entities.

    def written_in(self, text: str) -> list[str]:
        return [x for x in _STAND_IN.findall(text) if x in self.stand_ins] if self.stand_ins else []

    def reordered(self, source: str, target: str) -> bool:
        read, written = ([x for x in self.written_in(text) if x in self.in_order] for text in (source, target))
        return read != [*dict.fromkeys(written)]

    def pieces_for(self, source: str, target: str) -> list[str]:
        """Returns the source cut after each positional stand-in but the last, if the target has lost their order."""
        stops = [x.end() for x in find_stand_ins(source) if x[0] in self.in_order][:-1] if self.in_order else []
        if not (stops and self.reordered(source, target)):
            return []
        cuts = [0, *(_AFTER_A_STAND_IN.match(source, at).end() for at in stops), len(source)]
        return [source[start:stop].strip() for start, stop in itertools.pairwise(cuts)]

    def joined(self, pieces: Sequence[str], translations: Sequence[str]) -> str:
        """Returns the pieces' translations as one. A piece without words stays as it is."""
        own = (y if has_letters(self.without_stand_ins(x)) else x for x, y in zip(pieces, translations, strict=True))
        return " ".join(map(self.mended, pieces, own))

    def mended(self, source: str, target: str) -> str:
        """Returns the target with each stand-in of the source once, and the positional ones in the source's order."""
        if not self.stand_ins:
            return target.strip()
        read = self.written_in(source)
        missing, pieces, done = dict.fromkeys(read), [], 0
        for match in (x for x in find_stand_ins(target) if x[0] in self.stand_ins):
            if match[0] not in missing:
                pieces.append(target[done : match.start()].removesuffix(" "))
                done = match.end()
            missing.pop(match[0], None)
        text = "".join([*pieces, target[done:]]).strip()
        first = [x for x in [*missing][:1] if source.startswith(x)]
        stop = len(text.rstrip(".!?。")) if source.endswith((".", "!", "?", "。")) else len(text)
        text = " ".join([*first, text[:stop], *[*missing][len(first) :]]) + text[stop:]
        in_order = (x for x in read if x in self.in_order)  # A program would crash on a %d that gets a %s's value.
        return str(_STAND_IN.sub(lambda x: next(in_order, x[0]) if x[0] in self.in_order else x[0], text)).strip()

    def without_stand_ins(self, text: str) -> str:
        return str(_STAND_IN.sub(lambda x: "" if x[0] in self.stand_ins else x[0], text)) if self.stand_ins else text


class StandIns:
    """Hands out stand-ins that a text does not have already."""

    def __init__(self, text: str) -> None:
        self._taken = set(_STAND_IN.findall(text))
        self._letters = itertools.chain("XYZQ", map("X{}".format, itertools.count(1)))

    def take(self, number: str = "") -> str:
        """Returns a new one. A count gets a number, since for "X files" a model would write "X-Dateien"."""
        choices: Iterator[str] = itertools.chain((number, "47", "83", "62") if number else (), self._letters)
        self._taken.add(stand_in := next(x for x in choices if x not in self._taken))
        return stand_in


def find_stand_ins(text: str) -> Iterator[regex.Match[str]]:
    return _STAND_IN.finditer(text)
