"""`jaxdocmt check`, and `translate --check`."""

import argparse
import contextlib
import itertools
import json
import re
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TextIO

import jaxdocmt
from jaxdocmt.commands.parser import keywords
from jaxdocmt.commands.streaming import write_results
from jaxdocmt.evaluation.hallucination import Checker, Finding
from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.files.lines import STDIN
from jaxdocmt.files.protection import check_paths
from jaxdocmt.formats.names import require_lines
from jaxdocmt.formats.parts import Segment
from jaxdocmt.models.pretrained.family import Direction
from jaxdocmt.systems.aids import Aids
from jaxdocmt.systems.system import System
from jaxdocmt.text.documents import BLOCK_LINES, Row, arriving_blocks, read_rows
from jaxdocmt.text.guidance import Guidance
from jaxdocmt.text.markup.marks import Marked, words_of

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # A terminal would obey these.


def run(options: argparse.Namespace) -> None:
    check_paths([options.source, options.target, options.glossary], options.output, model=options.model)
    require_lines([options.source, options.target], "`translate --check` checks such a file.")
    checker = jaxdocmt.load_checker(**keywords(options, jaxdocmt.load_checker))
    guidance = Aids(glossary=options.glossary, encoding=options.encoding).guidance(checker.languages)
    rows = (x._replace(guidance=guidance) for x in read_rows([options.source, options.target], None, options.encoding))
    blocks, copies = itertools.tee(arriving_blocks(rows))
    findings = zip(checker.check_lines(blocks), itertools.chain.from_iterable(copies), strict=True)
    if options.output == STDIN and sys.stdout.isatty():
        _print_for_people(findings)
    else:
        write_results((json.dumps(x.as_json()) for x, _ in findings), options.output, "Checked")


def _print_for_people(findings: Iterable[tuple[Finding, Row]]) -> None:
    """Prints the doubtful lines with their reasons, and then how many there were."""
    doubtful, total, labels = 0, 0, Counter[str]()
    for number, (finding, row) in enumerate(findings, start=1):
        doubtful, total = doubtful + bool(finding.reasons), total + (not row.blank)
        labels.update(reason.label for reason in finding.reasons)
        if finding.reasons:
            texts = [("source", row.texts[0]), ("translation", row.texts[1])]
            entries = [*texts, *((reason.label, reason.sentence) for reason in finding.reasons)]
            print(f"Line {number:,}", *itertools.starmap(_entry, entries), "", sep="\n", flush=True)
    counts = ", ".join(f"{label} {count:,}" for label, count in labels.most_common())
    print(f"To check: {doubtful:,} of {total:,} line{'s' * (total != 1)}{f' ({counts})' * bool(counts)}.")


def _entry(label: str, text: str) -> str:
    opening, width = f"  {label:14}", max(40, shutil.get_terminal_size().columns)
    shown = _CONTROL.sub(" ", text).strip() or "(empty)"
    return textwrap.fill(shown, width, initial_indent=opening, subsequent_indent=" " * len(opening))


class Checking:
    """Translations go out at once, and wait for others only to be checked."""

    def __init__(self, checker: Checker, guidance: Guidance, file: TextIO) -> None:
        self._checker, self._guidance, self._file, self._rows = checker, guidance, file, list[Row]()

    @classmethod
    @contextlib.contextmanager
    def beside(cls, system: System, options: argparse.Namespace, aids: Aids) -> Iterator["Checking | None"]:
        if not options.check:
            yield None
            return
        checker = Checker.load(
            options.model, Direction(options.source_lang, options.target_lang), options.dtype, system, options.prompt
        )
        with atomic_file(options.check) as file:
            yield (checking := cls(checker, aids.guidance(system.languages), file))
            checking._write()

    def add(self, segment: Segment, translation: Marked, with_line: bool) -> None:
        """A translation that the file already had is checked too."""
        target = words_of(translation) if segment.known is None else segment.known.text
        texts = words_of(segment.content), target
        self._rows.append(Row(texts, True, line=segment.line * with_line, guidance=self._guidance))
        if len(self._rows) == BLOCK_LINES:
            self._write()

    def _write(self) -> None:
        for row, finding in zip(self._rows, self._checker.check_lines([self._rows]), strict=True):
            print(json.dumps(({"line": row.line} if row.line else {}) | finding.as_json()), file=self._file)
        self._rows = []
