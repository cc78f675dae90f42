"""Writes a command's results as they come, with a progress bar."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TextIO

from jaxdocmt.commands import console
from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.files.lines import STDIN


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
