"""Writes tables into a folder as Markdown, CSV and LaTeX, and replaces no file there but an unchanged table of ours."""

import csv
import io
import os
import re
from collections.abc import Iterable
from pathlib import Path

from jaxdocmt.errors import require
from jaxdocmt.files.atomic import atomic_file, require_writable
from jaxdocmt.formats.tables import Table

_SUFFIXES = ("md", "tex", "csv")
_ANY_TITLE = "\0"


def table_files(folder: Path, tables: Iterable[Table]) -> dict[Path, str]:
    """Returns the text of each file, named after its table's title. Refuses if one would replace a user's file."""
    require(folder.is_dir() or not os.path.lexists(folder), f"Cannot write tables into {folder}, which is no folder.")
    files = dict[Path, str]()
    for table in tables:
        name = "-".join(re.findall(r"\w+", table.title.lower()))[:60] or "table"
        while folder / f"{name}.csv" in files:
            name += "-2"
        replaceable = _unchanged_files(folder, name)
        for suffix, text in _texts(table).items():
            path = folder / f"{name}.{suffix}"
            require(
                not os.path.lexists(path) or path in replaceable or _read(path) == text,
                f"{path} would be replaced, but jaxdocmt did not write it, or it has been changed since.\n"
                f"Move it out of the way, with any other {name}.* there.",
            )
            files[path] = text
    return files


def write_files(files: dict[Path, str]) -> None:
    """Writes the files whose text is new, or none if one of them is read-only."""
    changed = {path: text for path, text in files.items() if _read(path) != text}
    for path in changed:
        require_writable(path)
    for path, text in changed.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_file(path) as file:
            file.write(text)


def written_tables(folder: Path) -> set[str]:
    """Returns the names of the tables that we wrote into the folder."""
    return {path.stem for path in folder.glob("*.csv") if _unchanged_files(folder, path.stem)}


def _texts(table: Table) -> dict[str, str]:
    texts = table.as_files()
    texts["csv"] = "\N{BYTE ORDER MARK}" + texts["csv"]  # Excel needs it to see UTF-8.
    return {suffix: texts[suffix] for suffix in _SUFFIXES}


def _unchanged_files(folder: Path, name: str) -> set[Path]:
    """Returns those of a table's files that are as we wrote them.

    A CSV has no room for a mark of ours. So the table is read back from it and written again: files that agree with
    one another in this way, byte for byte, are neither a user's own nor edited.
    """
    found = {suffix: _read(folder / f"{name}.{suffix}") for suffix in _SUFFIXES}
    try:
        cells = csv.reader(io.StringIO(found["csv"].removeprefix("\N{BYTE ORDER MARK}"), newline=""))
        rows = [[re.sub(r"^'(?=\s*[=+@-])", "", cell) for cell in row] for row in cells]
    except csv.Error:
        return set()
    if not rows:
        return set()
    note = re.sub(r"\\(.)", r"\1", found["md"].partition("\n\n")[2])
    same = set()
    for suffix, text in _texts(Table(_ANY_TITLE, rows, note)).items():
        if re.fullmatch(".*".join(map(re.escape, text.split(_ANY_TITLE, 1))), found[suffix]):
            same.add(folder / f"{name}.{suffix}")
    return same if len(same) > 1 else set()


def _read(path: Path) -> str:
    return path.read_bytes().decode(errors="replace") if path.is_file() else ""
