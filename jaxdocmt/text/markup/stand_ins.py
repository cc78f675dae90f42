"""Stand-ins: the letters and numbers that a model reads in the place of placeholders, and tends to copy."""

import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

import regex

_IN_A_WORD = r"[\p{LC}\p{N}\u0300-\u036f]"  # Chinese and Korean may stand right beside a stand-in.
# A letter may gain the s of a genitive.
STAND_IN = rf"(?<!{_IN_A_WORD}|\d[.,])(?:[XYZQ][0-9]*+(?=s?(?!{_IN_A_WORD}))|(?:47|83|62|1)(?!\p{{N}}|[.,]\d))"
_STAND_IN = regex.compile(STAND_IN)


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
