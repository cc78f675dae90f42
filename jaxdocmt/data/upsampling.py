"""Upsamples the windows whose last sentence is likely to need its context, since a short training meets few."""

import dataclasses
import functools
import operator
import re
from collections import Counter
from collections.abc import Sequence

from jaxdocmt.errors import require

_WORD_MARK = 1  # A sentence's marks are bits: this one, then one for each register.
_MOST_REGISTERS = 7  # So that they fit a byte.


@dataclasses.dataclass(frozen=True)
class Cues:
    """The words that mark such a window, and how often it is repeated.

    A cue is a source word or, as in `it:er`, a source word and a word of its sentence's translation. A source
    word after a minus, as in `-you`, rules its sentence out.

    A register is a set of target words that go together, as `du`, `dich` and `dein*` do.
    """

    cues: tuple[str, ...]
    repeats: int
    registers: tuple[tuple[str, ...], ...] = ()

    def check(self) -> None:
        for cue in self.cues:
            words = cue.split(":")
            require(
                len(words) <= 2 and all(word.strip("*- ") for word in words),
                f"augment.cue_words has {cue!r}. Give one word, or a word on each side of one colon.",
            )
        require(
            len(self.registers) <= _MOST_REGISTERS,
            f"augment.registers has over {_MOST_REGISTERS} registers. Within one, put spaces between words.",
        )
        for word, count in Counter(word for words in self.registers for word in {*map(str.lower, words)}).items():
            require(word.strip("*"), f"augment.registers has {word!r}, which matches every word. Add letters.")
            require(count == 1, f"augment.registers has {word!r} in {count} registers. Keep it in one.")

    def without_registers(self) -> "Cues | None":
        return dataclasses.replace(self, registers=()) if self.cues else None

    def marks_of(self, pair: Sequence[str]) -> int:
        """Returns the bits that say whether a sentence pair has a cue, and which registers its target has."""

        def has(cue: str) -> bool:
            return all(_pattern(word).search(text) for text, word in zip(pair, cue.split(":", 1), strict=False))

        found = [cue for cue in self.cues if has(cue.removeprefix("-"))]
        has_cue = bool(found) and not any(cue.startswith("-") for cue in found)
        return _WORD_MARK * has_cue + self.registers_of(pair[1])

    def registers_of(self, text: str) -> int:
        return sum(2 << at for at, words in enumerate(self.registers) if _pattern(*words).search(text))


def is_cued(marks: Sequence[int]) -> bool:
    """Whether a window's last sentence has context, and either a cue or the only register that its context has."""
    *context, last = marks
    registers = functools.reduce(operator.or_, context, 0) & ~_WORD_MARK
    return bool(context and last & _WORD_MARK) or (last == registers and last.bit_count() == 1)


@functools.cache
def _pattern(*words: str) -> re.Pattern[str]:
    choices = (r"\w*".join(map(re.escape, word.strip().split("*"))) for word in words)
    return re.compile(rf"(?<!\w)(?:{'|'.join(choices)})(?!\w)", re.IGNORECASE)
