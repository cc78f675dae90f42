"""Why a translation is doubtful, for people and for programs."""

import enum
from typing import NamedTuple

LONGEST_QUOTATION = 120  # In characters.


class Kind(enum.Enum):
    """The name is for people, and the value is the flag that `check` writes. The gravest come first."""

    UNRELATED = "detached"
    REPETITION = "repetition"
    OMISSION = "omission"
    UNTRANSLATED = "copied_source"
    NUMBER = "changed_numbers"
    UNIT = "changed_units"
    NEGATION = "changed_negation"
    NAME = "changed_names"
    TERM = "missing_term"


class Reason(NamedTuple):
    kind: Kind
    sentence: str  # In plain words. It may quote the source or the translation.

    @property
    def label(self) -> str:
        """One word, such as "number"."""
        return self.kind.name.lower()


def quoted(*texts: str) -> str:
    """Returns texts in quotation marks, as a list that is cut short if it is long."""
    listed = "”, “".join(dict.fromkeys(texts))
    return f"“{listed}”" if len(listed) <= LONGEST_QUOTATION else f"“{listed[: LONGEST_QUOTATION - 1]}…”"
