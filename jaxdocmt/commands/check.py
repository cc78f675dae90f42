"""`jaxdocmt check`, and `translate --check`."""

import argparse
import contextlib
import json
from collections.abc import Iterator
from typing import TextIO

import jaxdocmt
from jaxdocmt.commands.streaming import write_results
from jaxdocmt.evaluation.hallucination import Checker
from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.files.protection import check_paths
from jaxdocmt.formats.names import require_lines
from jaxdocmt.formats.parts import Segment
from jaxdocmt.models.pretrained.family import Direction
from jaxdocmt.systems.system import System
from jaxdocmt.text.documents import BLOCK_LINES, Row, arriving_blocks, read_rows
from jaxdocmt.text.markup.marks import Marked, words_of


def run(options: argparse.Namespace) -> None:
    check_paths([options.source, options.target], options.output, model=options.model)
    require_lines([options.source, options.target], "`translate --check` checks such a file.")
    checker = jaxdocmt.load_checker(
        options.model, source_lang=options.source_lang, target_lang=options.target_lang, dtype=options.dtype
    )
    rows = read_rows([options.source, options.target], None, options.encoding)
    write_results(
        (json.dumps(x.as_json()) for x in checker.check_lines(arriving_blocks(rows))), options.output, "Checked"
    )


class Checking:
    """Translations go out at once, and wait for others only to be checked."""

    def __init__(self, checker: Checker, file: TextIO) -> None:
        self._checker, self._file, self._rows = checker, file, list[Row]()

    @classmethod
    @contextlib.contextmanager
    def beside(cls, system: System, options: argparse.Namespace) -> Iterator["Checking | None"]:
        if not options.check:
            yield None
            return
        checker = Checker.load(
            options.model, Direction(options.source_lang, options.target_lang), options.dtype, system
        )
        with atomic_file(options.check) as file:
            yield (checking := cls(checker, file))
            checking._write()

    def add(self, segment: Segment, translation: Marked, with_line: bool) -> None:
        """A translation that the file already had is checked too."""
        target = words_of(translation) if segment.known is None else segment.known.text
        self._rows.append(Row((words_of(segment.content), target), True, line=segment.line * with_line))
        if len(self._rows) == BLOCK_LINES:
            self._write()

    def _write(self) -> None:
        for row, finding in zip(self._rows, self._checker.check_lines([self._rows]), strict=True):
            print(json.dumps(({"line": row.line} if row.line else {}) | finding.as_json()), file=self._file)
        self._rows = []
