"""What can go wrong with a line without stopping the run. Each kind gets one warning, at the end."""

import contextlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from jaxdocmt.metrics.faults import Fault
from jaxdocmt.systems.flow import Line

CUT_SHORT = "a translation ran to the length limit and was stopped there. The model is probably repeating itself"
NOT_CARRIED = "the model's vocabulary lacks a character of the source, whose place in the translation is not certain"
NOT_WRITTEN = "the translation needs a character that the model's vocabulary lacks, which is left out"
NOT_READ = "the model's vocabulary lacks a character, which was scored as its unknown token"
NOT_PLACED = "the place of a tag or a placeholder in the translation is a guess"
OF_FAULTS = {
    Fault.UNIT: "the translation may have changed a unit or a currency",
    Fault.NUMBER: "the translation may have changed a number",
    Fault.OMISSION: "the translation may have left out some of the source",
    Fault.UNTRANSLATED: "the model did not translate the text",
    Fault.LOOP: "the translation repeats itself",
    Fault.INVENTION: "the translation may say what the source does not",
}
MOST_LINES = 1000  # That a warning lists.

_log = logging.getLogger(__name__)


class Troubles:
    def __init__(self) -> None:
        self._counts, self._lines = Counter[str](), defaultdict[str, list[int]](list)

    def add(self, troubles: Iterable[str], line: int) -> None:
        for trouble in troubles:
            if line not in self._lines[trouble]:
                self._counts[trouble] += 1
                self._lines[trouble] += [line] * (self._counts[trouble] <= MOST_LINES)

    def report(self) -> None:
        for trouble, count in sorted(self._counts.items()):
            lines = ", ".join(map(str, self._lines[trouble]))
            others = f" and {count - MOST_LINES:,} more" if count > MOST_LINES else ""
            _log.warning(f"On line{'s' * (count > 1)} {lines}{others}, {trouble}.")


def report_troubles(lines: Iterable[Line]) -> Iterator[Line]:
    troubles = Troubles()
    for number, line in enumerate(lines, start=1):
        own = {x for each in line.sentences for x in each.troubles | each.troubles_of.get(each.target, set())}
        troubles.add(own, line.row.line or number)
        yield line
    troubles.report()


@contextlib.contextmanager
def unwarned() -> Iterator[None]:
    """For lines that the user never sees."""
    before, _log.disabled = _log.disabled, True
    try:
        yield
    finally:
        _log.disabled = before
