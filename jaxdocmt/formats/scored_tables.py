"""Finds the text to score in tables of one layout, such as a translated catalogue and its reference."""

import contextlib
import logging
from collections.abc import Sequence

from jaxdocmt.errors import UserError, require
from jaxdocmt.formats.cells import is_heading, is_prose
from jaxdocmt.formats.disguised import plain_lines
from jaxdocmt.formats.parts import Entry
from jaxdocmt.formats.scored import Scored
from jaxdocmt.formats.tsv import names_sides, table_entries, table_rows

_SHARED = 0.9  # A column with this share of its cells in both files is a source or a key, and no translation.

Grid = list[list[str]]

_log = logging.getLogger(__name__)


def entries_of_tables(files: Sequence[Scored]) -> list[list[Entry]]:
    """Returns each file's entries. The first file is a reference, and the last a translation."""
    tables = [[*table_rows(file.source, file.format == "tsv")] for file in files]
    grids = [[cells for _, cells in table if any(cells)] for table in tables]
    grids = [*map(_rectangular, files, grids)]
    of_pairs = not all(grids) or any(names_sides(grid[0]) for grid in grids)
    names, grids = ([], grids) if of_pairs else _without_headings(grids)
    if of_pairs or len({len(grid[0]) for grid in grids}) > 1:
        return [[*table_entries(iter(table), file.source)] for file, table in zip(files, tables, strict=True)]
    for file, grid in zip(files, grids, strict=True):
        counts = f"{file} has {len(grid):,} rows but {files[0]} has {len(grids[0]):,}"
        require(len(grid) == len(grids[0]), f"{counts}.\nGive files that match.")
    columns = _translated_columns(grids[0], grids[-1], files)
    if len(names) > 1:
        _log.info(f"The columns of {files[-1]} that are scored: {', '.join(names[at] for at in columns)}.")
    found = [[Entry("", {"": row[at]}) for row in grid for at in columns] for grid in grids]
    with contextlib.suppress(UserError):  # If the reference is a table of pairs with these targets, it has documents.
        pairs = [*table_entries(iter(tables[0]), files[0].source)]
        if [[*x.targets.values()] for x in pairs] == [[*x.targets.values()] for x in found[0]]:
            found[0] = pairs
    return found


def _rectangular(file: Scored, grid: Grid) -> Grid:
    """Gives each row the first row's width, without the columns at its end that are empty throughout."""
    width = max((at for row in grid for at, cell in enumerate(row, start=1) if cell), default=0)
    require(
        not grid or width <= len(grid[0]),
        f"Some rows of {file} have more columns than its first.\n"
        "Remove any title above the table, and put quotes around cells that hold the delimiter.",
    )
    require(
        width < 2 or sum(map(bool, grid[0])) > 1 or not any(all(row[:width]) and is_heading(row) for row in grid[1:3]),
        f"{file} has a title above its heading. Remove it.",
    )
    if width == 1 and file.format == "tsv":  # Its columns may be parted by something else.
        list(plain_lines((row[0] for row in grid), str(file), file.flag("format")))
    return [(row + [""] * width)[:width] for row in grid]


def _without_headings(grids: list[Grid]) -> tuple[list[str], list[Grid]]:
    """Returns the columns' names, and each table's data in those columns. Without headings, the names are numbers."""
    firsts = [[cell.casefold() for cell in grid[0]] for grid in grids]
    if all(len(grid) > 1 and is_heading(grid[0]) for grid in grids):
        names = min(firsts, key=len)
        if len({*names}) == len(names) and all({*names} <= {*first} for first in firsts):
            places = ([*map(first.index, names)] for first in firsts)
            return names, [[[x[at] for at in own] for x in grid[1:]] for own, grid in zip(places, grids, strict=True)]
        # Headings that differ, as id,mt and id,human do, are told from text by being unlike the rows below them.
        if all(_are_identifiers(grid[0]) and not _are_identifiers(grid[1]) for grid in grids):
            return grids[-1][0], [grid[1:] for grid in grids]
    return [str(at + 1) for at in range(len(firsts[0]))], grids


def _are_identifiers(row: list[str]) -> bool:
    return all(cell.isascii() and cell.isidentifier() and cell.islower() for cell in row)


def _translated_columns(reference: Grid, translation: Grid, files: Sequence[Scored]) -> list[int]:
    """Returns the columns to score: those of prose in which the two tables differ."""
    shares = {}
    for at in range(len(reference[0])):
        ours, theirs = ([row[at] for row in grid] for grid in (reference, translation))
        known = set(theirs)
        share = sum(cell in known for cell in ours) / len(ours)
        require(
            share < _SHARED or 2 * sum(map(str.__eq__, ours, theirs)) >= len(ours),
            f"{files[-1]} has the rows of {files[0]} in another order. Sort them alike.",
        )
        is_label = len(ours) > 2 and len({*ours}) == 1  # Such as a system's name.
        if 2 * sum(map(is_prose, ours)) >= sum(map(bool, ours)) > 0 and not is_label:
            shares[at] = share
    require(shares, f"{files[0]} has no column of text. Name one with {files[0].flag('field')}.")
    return [at for at in shares if shares[at] < _SHARED] or [min(reversed(shares), key=shares.__getitem__)]
