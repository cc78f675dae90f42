"""Progress bars and logs on standard error, and tables and results on standard output."""

import contextlib
import io
import itertools
import json
import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from tqdm import tqdm

from jaxdocmt.formats.tables import Table
from jaxdocmt.text.documents import BLOCK_LINES

_BAR = "{desc}: {percentage:3.0f}%|{bar:12}| {n:,}/{total:,} [{elapsed}, {remaining} left{postfix}]"
_EARLY_BAR = _BAR.replace(", {remaining} left", "")
_COUNT = "{desc}: {n:,} [{elapsed}, {rate_noinv_fmt}]"
SECONDS_BETWEEN_LOG_LINES = 20


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage(), file=sys.stderr)


class _LineByLine(io.StringIO):
    """Stands in for a terminal, so that a log file gets a line for each drawing of a bar."""

    def write(self, text: str) -> int:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)
        return len(text)


@contextlib.contextmanager
def attached() -> Iterator[None]:
    """Shows the package's log, and makes results UTF-8 whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    log, handler = logging.getLogger("jaxdocmt"), _AboveBars()
    before = (log.level, log.propagate)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(before[0])
        log.propagate = before[1]


@contextlib.contextmanager
def progress(label: str, total: int | None, unit: str) -> Iterator[Callable[..., None]]:
    """Yields a function to call with the count so far, and perhaps a note."""
    terminal = sys.stderr.isatty()

    def layout(done: int) -> str:
        """Returns the bar's format. Lines are translated side by side, so the first ones say nothing of the rate."""
        early = unit in ("line", "segment") and done < 4 * BLOCK_LINES
        return (_EARLY_BAR if early else _BAR) if total else _COUNT

    with tqdm(
        desc=label,
        total=total,
        unit=f" {unit}s",
        bar_format=layout(0),
        file=sys.stderr if terminal else _LineByLine(),
        mininterval=0.2 if terminal else SECONDS_BETWEEN_LOG_LINES,
        maxinterval=float("inf"),
        miniters=0,
        delay=0 if terminal and total else 2,
        dynamic_ncols=terminal,
        smoothing=0.05,
    ) as bar:
        calls = itertools.count()

        def advance(done: int, note: str = "") -> None:
            bar.bar_format = layout(done)
            bar.set_postfix_str(note, refresh=False)
            # Training reports where it resumes, and then the step that compiled. Neither says anything of the rate.
            if unit == "step" and total and next(calls) < 2:
                bar.n = bar.last_print_n = bar.initial = done
                bar.last_print_t = time.time()
            bar.update(done - bar.n)

        yield advance
        if total and bar.n < total:  # Training stopped early, so no time is left.
            bar.bar_format = _EARLY_BAR


def keep_libraries_off_standard_output() -> None:
    """Discards what native libraries print. Gloo, which connects processes, prints a line for each connection."""
    sys.stdout = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def print_table(rows: Iterable[Sequence[str]], left: Sequence[int] = (0,)) -> None:
    """Prints a heading and rows. Columns that are not in `left` are aligned to the right."""
    from tabulate import tabulate  # Slow to import.

    heading, *body = rows
    sides = ["left" if index in left else "right" for index in range(len(heading))]
    print(tabulate(body, heading, colalign=sides if body else None, disable_numparse=True, preserve_whitespace=True))


def print_titled(table: Table) -> None:
    print(table.title)
    print_table(with_room_for_stars(table.rows))
    print(f"{table.note}\n" if table.note else "")


def with_room_for_stars(rows: Iterable[Sequence[str]]) -> list[list[str]]:
    """Pads the cells that have no star, so that the figures of a column stand under each other."""
    return [[cell if not index or cell.endswith("*") else f"{cell} " for index, cell in enumerate(row)] for row in rows]


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False))
