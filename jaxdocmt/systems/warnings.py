"""What can go wrong with a line without stopping the run. Each kind is reported once, with its lines, at the end."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from jaxdocmt.metrics.faults import Fault
from jaxdocmt.systems.sentence import Line, Translation

CUT_SHORT = "a translation ran to the length limit and was stopped there. The model is probably repeating itself"
NOT_CARRIED = "the model's vocabulary lacks a character of the source, whose place in the translation is not certain"
NOT_WRITTEN = "the translation needs a character that the model's vocabulary lacks, which is left out"
NOT_READ = "the model's vocabulary lacks a character, which was scored as its unknown token"
NOT_PLACED = "the place of a tag or a placeholder in the translation is a guess"
NOT_REUSED = "the memory's translation has other placeholders than the source, and is not used"
NO_TERM = "the translation lacks a term of the glossary"
_OF_FAULTS = {
    Fault.UNIT: "the translation may have changed a unit or a currency",
    Fault.NUMBER: "the translation may have changed a number",
    Fault.OMISSION: "the translation may have left out some of the source",
    Fault.UNTRANSLATED: "the model did not translate the text",
    Fault.LOOP: "the translation repeats itself",
    Fault.INVENTION: "the translation may say what the source does not",
}
KINDS = {  # A word for each, as `check` has for its reasons.
    CUT_SHORT: "repetition",
    NOT_CARRIED: "character",
    NOT_WRITTEN: "character",
    NO_TERM: "term",
    NOT_PLACED: "tag",
    NOT_REUSED: "tag",
    **{_OF_FAULTS[x]: x.name.lower() for x in _OF_FAULTS},
    _OF_FAULTS[Fault.LOOP]: "repetition",
    _OF_FAULTS[Fault.INVENTION]: "unrelated",
}
MOST_LINES = 1000  # That a warning lists.

_log = logging.getLogger(__name__)


def warnings_of(faults: set[Fault]) -> frozenset[str]:
    """Returns the warning for the worst of a translation's faults, if any of them needs one."""
    return frozenset(_OF_FAULTS[fault] for fault in sorted(faults & _OF_FAULTS.keys())[-1:])


class Warnings:
    """Collects the warnings of one input."""

    def __init__(self) -> None:
        self._counts, self._lines = Counter[str](), defaultdict[str, list[int]](list)

    def add(self, warnings: Iterable[str], line: int) -> None:
        for warning in warnings:
            if line not in self._lines[warning]:
                self._counts[warning] += 1
                self._lines[warning] += [line] if self._counts[warning] <= MOST_LINES else []

    def messages(self, unit: str = "line") -> list[str]:
        messages = []
        for warning, count in sorted(self._counts.items()):
            lines = ", ".join(map(str, self._lines[warning]))
            others = f" and {count - MOST_LINES:,} more" if count > MOST_LINES else ""
            messages.append(f"{'On' if unit == 'line' else 'In'} {unit}{'s' * (count > 1)} {lines}{others}, {warning}.")
        return messages

    def log(self) -> None:
        for message in self.messages():
            _log.warning(message)


def targets_of(lines: Iterable[Line]) -> Iterator[Translation]:
    """Yields the result for each line that was not split, and logs their warnings at the end."""
    warnings = Warnings()
    for number, line in enumerate(lines, start=1):
        warnings.add(line.target.warnings, line.row.line or number)
        yield line.target
    warnings.log()
