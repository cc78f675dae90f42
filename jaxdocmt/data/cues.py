"""Few sentences need their context, so a short training meets few. Cues find some, to be seen more often."""

import dataclasses
import re
from collections.abc import Sequence


@dataclasses.dataclass(frozen=True)
class Cues:
    """A cue is a source word or, as in `it:er`, a source word and a word of its sentence's translation."""

    cues: tuple[str, ...]
    repeats: int

    def found_in(self, pair: Sequence[str]) -> bool:
        return any(all(map(_has_word, pair, cue.split(":", 1))) for cue in self.cues)


def _has_word(sentence: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word.strip())}(?!\w)", sentence, re.IGNORECASE))
