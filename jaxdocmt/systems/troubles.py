"""What can go wrong with a line without stopping the run. Each kind gets one warning, at the end."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator

from jaxdocmt.systems.flow import Line

CUT_SHORT = "a translation ran to the length limit and was stopped there. The model is probably repeating itself"
NOT_CARRIED = "the model's vocabulary lacks a character of the source, whose place in the translation is not certain"
NOT_WRITTEN = "the translation needs a character that the model's vocabulary lacks, and is written without it"
NOT_READ = "the model's vocabulary lacks a character, which was scored as its unknown token"

_log = logging.getLogger(__name__)


def report_troubles(lines: Iterable[Line]) -> Iterator[Line]:
    counts: Counter[str] = Counter()
    firsts: dict[str, int] = {}
    for number, line in enumerate(lines, start=1):
        for trouble in {x for each in line.sentences for x in each.troubles | each.troubles_of.get(each.target, set())}:
            counts[trouble] += 1
            firsts.setdefault(trouble, number)
        yield line
    for trouble, count in sorted(counts.items()):
        others = f" and {count - 1:,} more" if count > 1 else ""
        _log.warning(f"On line {firsts[trouble]:,}{others}, {trouble}.")
