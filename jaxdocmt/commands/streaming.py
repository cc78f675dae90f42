"""Feeds rows to a system as they arrive, and writes its results as they come."""

import contextlib
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from jaxdocmt.commands import console
from jaxdocmt.errors import require
from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.files.lines import STDIN
from jaxdocmt.files.protection import ProtectedFiles
from jaxdocmt.systems.flow import BLOCK_LINES, Item

PATIENCE_SECONDS = 0.05  # A pipe that is silent for so long gets what it has sent translated.


def arriving_blocks(rows: Iterable[Item]) -> Iterator[list[Item]]:
    """Full blocks while input is ready, and smaller ones when it pauses. None is larger: someone may be waiting."""
    waiting: queue.Queue[Item | Exception | None] = queue.Queue(2 * BLOCK_LINES)

    def read() -> None:
        try:
            for row in rows:
                waiting.put(row)
            waiting.put(None)
        except Exception as error:
            waiting.put(error)

    threading.Thread(target=read, daemon=True).start()
    block: list[Item] = []
    while True:
        with contextlib.suppress(queue.Empty):
            while len(block) < BLOCK_LINES:
                item = waiting.get(timeout=PATIENCE_SECONDS if block else None)
                if isinstance(item, Exception):
                    raise item
                if item is None:
                    yield block
                    return
                block.append(item)
        yield block
        block = []


def check_paths(
    inputs: Sequence[Path | None], output: Path = STDIN, flag: str = "--output", model: str | None = None
) -> None:
    """Refuses missing inputs and a harmful output. It is called before the model is loaded, which takes seconds."""
    require(output.parent.is_dir(), f"Cannot write {output}: the folder {output.parent} does not exist.")
    for path in filter(None, inputs):
        require(path == STDIN or path.exists(), f"Cannot read {path}: there is no such file.")
    ProtectedFiles(inputs, model).require_harmless(output, flag)


@contextlib.contextmanager
def opened(path: Path, label: str, total: int | None, unit: str) -> Iterator[tuple[TextIO, Callable[[int], None]]]:
    """The output, and a function to call with the count so far."""
    # Opening /dev/stdout anew would empty a file that the shell appends to.
    to_stdout = path == STDIN or (path.exists() and os.path.samestat(path.stat(), os.fstat(1)))
    with contextlib.ExitStack() as stack:
        file = sys.stdout if to_stdout else stack.enter_context(atomic_file(path))
        # On a terminal, lines are their own progress, and a bar would be drawn through them.
        silent = file.isatty() and unit == "line"
        yield file, (lambda done: None) if silent else stack.enter_context(console.progress(label, total, unit))


def write_results(results: Iterable[str], path: Path, label: str) -> None:
    """Each result is the output for one input line."""
    with opened(path, label, None, "line") as (file, advance):
        for done, result in enumerate(results, start=1):
            print(result, file=file, flush=file is sys.stdout)
            advance(done)
