"""Few sentences need their context, so a short training meets few. Cues find some, to be seen more often."""

import dataclasses
import functools
import operator
import re
from collections.abc import Sequence

_WORD_MARK = 1  # A sentence's marks are bits: this one, then one for each register.
MOST_REGISTERS = 7  # So that they fit a byte.


@dataclasses.dataclass(frozen=True)
class Cues:
    """A cue is a source word or, as in `it:er`, a source word and a word of its sentence's translation.

    A register is a set of target words that go together, as `du`, `dich` and `dein*` do.
    """

    cues: tuple[str, ...]
    repeats: int
    registers: tuple[tuple[str, ...], ...] = ()

    def without_registers(self) -> "Cues | None":
        return dataclasses.replace(self, registers=()) if self.cues else None

    def marks_of(self, pair: Sequence[str]) -> int:
        has_cue = any(
            all(_pattern(word).search(text) for text, word in zip(pair, cue.split(":", 1), strict=False))
            for cue in self.cues
        )
        registers = (2 << at for at, words in enumerate(self.registers) if _pattern(*words).search(pair[1]))
        return _WORD_MARK * has_cue + sum(registers)


def is_cued(marks: Sequence[int]) -> bool:
    """Whether a window's last sentence has context, and either a cue or the only register that its context has."""
    *context, last = marks
    registers = functools.reduce(operator.or_, context, 0) & ~_WORD_MARK
    return bool(context and last & _WORD_MARK) or (last == registers and last.bit_count() == 1)


@functools.cache
def _pattern(*words: str) -> re.Pattern[str]:
    choices = (r"\w*".join(map(re.escape, word.strip().split("*"))) for word in words)
    return re.compile(rf"(?<!\w)(?:{'|'.join(choices)})(?!\w)", re.IGNORECASE)
