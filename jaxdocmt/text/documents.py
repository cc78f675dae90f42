"""Where documents begin in files of lines."""

import itertools
import queue
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from jaxdocmt.files.lines import Saved, in_step, name_of, read_lines
from jaxdocmt.text.guidance import Guidance
from jaxdocmt.text.markup.stand_ins import Kept

BLOCK_LINES = 1024
PATIENCE_SECONDS = 0.05  # A pipe that is silent for so long gets what it has sent translated.
SECONDS_A_BLOCK = 1.0  # And one that is never silent waits no longer than this.
Item = TypeVar("Item")


class Candidate(NamedTuple):
    text: str
    log_probability: float


class Row(NamedTuple):
    """The same line of one or more files."""

    texts: tuple[str, ...]
    opens_document: bool
    alternatives: Sequence[Candidate] = ()  # From an n-best list, to choose among.
    known: str | None = None  # Its translation, if that is given. It is then only context.
    line: int = 0  # Of its file, if the rows are not that file's lines.
    references: tuple[str, ...] = ()  # Besides the one among its texts.
    kept: Kept = Kept()  # What its translation is to have unchanged.
    aligned: bool = False  # Its translation is to come with its alignment, which places its tags.
    tag_places: Sequence[int] = ()  # By the `visible_length` before each. If given, only their sentences need that.
    spoken: bool = False  # It is a turn in a dialogue.
    guidance: Guidance = Guidance()

    @property
    def blank(self) -> bool:
        return not any(text.strip() for text in self.texts)


def read_rows(
    paths: Sequence[Path],
    doc_ids: Path | None = None,
    encoding: str = "utf-8",
    encoding_flag: str = "--encoding",
    saved: Saved | None = None,
) -> Iterator[Row]:
    """Reads files side by side. A new id opens a document, and a row that is blank throughout ends one."""
    files = [*paths, doc_ids] if doc_ids else paths
    columns = [
        (name_of(path), read_lines(path, encoding, encoding_flag, None if at else saved))
        for at, path in enumerate(files)
    ]
    yield from rows_of(columns, bool(doc_ids))


def rows_of(columns: Sequence[tuple[str, Iterable[str]]], with_ids: bool) -> Iterator[Row]:
    """As `read_rows`, from named streams of lines. The ids, if there are any, are the last."""
    previous_id, after_blank = None, False
    for lines in in_step(columns):
        document_id = lines[-1].strip() if with_ids else ""
        row = Row(lines[: len(lines) - with_ids], after_blank or document_id != previous_id)
        yield row
        previous_id, after_blank = document_id, row.blank


def group(rows: Iterable[Row]) -> Iterator[Iterator[Row]]:
    """Yields each document's rows, lazily: a document may be larger than memory."""
    count = 0

    def document_number(row: Row) -> int:
        nonlocal count
        count += row.opens_document
        return count

    return (document for _, document in itertools.groupby(rows, document_number))


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """As `itertools.batched`, which Python 3.11 lacks."""
    items = iter(items)
    return iter(lambda: list(itertools.islice(items, size)), [])


def in_blocks(items: Iterable[Item]) -> Iterator[list[Item]]:
    return batched(items, BLOCK_LINES)


def arriving_blocks(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Yields full blocks while input is ready. When it pauses, yields what has come and then an empty block."""
    waiting, abandoned = queue.Queue[Item | Exception | None](2 * BLOCK_LINES), threading.Event()

    def read() -> None:
        try:
            for item in itertools.takewhile(lambda _: not abandoned.is_set(), items):
                waiting.put(item)
            waiting.put(None)
        except Exception as error:
            waiting.put(error)

    threading.Thread(target=read, daemon=True).start()
    block, paused, began = list[Item](), True, 0.0
    try:
        while True:
            try:
                item = waiting.get(timeout=None if paused else PATIENCE_SECONDS)
            except queue.Empty:
                yield from [block, []] if block else [[]]
                block, paused = [], True
                continue
            if isinstance(item, Exception):
                yield from (block, [])
                raise item
            if item is None:
                yield block
                return
            began = began if block else time.monotonic()
            block.append(item)
            paused = False
            if len(block) == BLOCK_LINES or (waiting.empty() and time.monotonic() - began > SECONDS_A_BLOCK):
                yield block
                block = []
    finally:
        abandoned.set()
        for _ in range(waiting.qsize()):  # The reader may be waiting for room.
            waiting.get()
