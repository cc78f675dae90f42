"""Reads a translation memory from TMX, XLIFF, PO or a table."""

import logging
import re
from collections.abc import Iterator

from jaxdocmt.errors import UserError, require
from jaxdocmt.files.lines import name_of, read_bytes
from jaxdocmt.formats.gettext_files import finished_messages
from jaxdocmt.formats.glossaries import codes_named, names_language
from jaxdocmt.formats.names import SUFFIXES, format_by_suffix, suffix_of
from jaxdocmt.formats.parts import Source
from jaxdocmt.formats.tsv import table_entries, table_rows
from jaxdocmt.formats.xliff import finished_segments
from jaxdocmt.formats.xml_files import elements, name, root_name
from jaxdocmt.memory.matching import Entry, distance_from
from jaxdocmt.memory.tmx_units import entries_of, languages_of

_XML = re.compile(rb"\W*<(?:\?xml|!|tmx|xliff)")

_log = logging.getLogger(__name__)


def format_of_memory(source: Source) -> str:
    """Returns tmx, xliff, po, csv or tsv, or nothing for an empty file. A pipe goes by its name alone."""
    path, by_suffix = source.path, format_by_suffix(source.path, SUFFIXES | {"tmx": ("tmx",)})
    require(not path.is_dir(), f"The memory {path} is a folder. Give each of its files as a memory of its own.")
    format = by_suffix or "tsv"
    if path.is_file():
        opening = next(read_bytes(path), b"").replace(b"\0", b"")
        if not opening.strip():
            return ""
        if format in ("tmx", "xliff", "xml") or _XML.match(opening):
            format = root_name(source)
        elif opening.startswith((b"PK\x03\x04", b"SQLite format")):
            format = suffix_of(path)
    if format not in ("tmx", "xliff", "po", "csv", "tsv"):
        raise UserError(f"{name_of(path)} is no translation memory that can be read. Give TMX, XLIFF, PO, TSV or CSV.")
    return format


def read_memory(source: Source) -> Iterator[Entry]:
    """Yields the entries that a file has in `source.languages`, whichever of them it takes for its source."""
    format, stated, found = format_of_memory(source), set[str](), False
    if format in ("csv", "tsv"):
        for row in table_entries(_with_codes(table_rows(source, tabs=format == "tsv"), source.languages), source):
            yield Entry([row.source], [next(filter(None, row.targets.values()), "")])
    elif format:
        for entry in _tmx(source, stated) if format == "tmx" else _bilingual(source, format, stated):
            found = True
            yield entry
    if stated and not found:
        wanted, languages = " and ".join(source.languages), ", ".join(sorted(stated - {""}))
        _log.warning(f"The memory {name_of(source.path)} has nothing in {wanted}. Its languages are: {languages}.")


def _with_codes(rows: Iterator[tuple[int, list[str]]], languages: tuple[str, str]) -> Iterator[tuple[int, list[str]]]:
    """Yields a table's rows. A heading that names both languages, as in "German, English", gets their codes."""
    for number, cells in rows:
        named = {at: x for at, title in enumerate(cells) for x in languages if names_language(title, x, languages)}
        named = codes_named(cells) | named if named else {}  # So that a table for other languages is refused.
        is_heading = len({*named.values()}) == 2
        yield number, [named.get(at, title) for at, title in enumerate(cells)] if is_heading else cells
        if any(cells):
            yield from rows


def _tmx(source: Source, stated: set[str]) -> Iterator[Entry]:
    for element in elements(source):
        if name(element) == "tu" and (body := element.getparent()) is not None:
            stated.update(languages_of(element))
            yield from (entry._replace(unit=None) for entry in entries_of(element, source.languages))
            del body[: body.index(element)]


def _bilingual(source: Source, format: str, stated: set[str]) -> Iterator[Entry]:
    for languages, content, known in (finished_segments if format == "xliff" else finished_messages)(source):
        stated.update(languages)
        if (distance := distance_from(languages, source.languages)) is not None:
            yield Entry(content, known.content, machine=known.machine, distance=distance)
        elif (distance := distance_from((languages[1], languages[0]), source.languages)) is not None:
            yield Entry(known.content, content, machine=known.machine, distance=distance)
