"""CSV and TSV, cell by cell. The heading, the ids and every byte between the cells are kept."""

import functools
import logging
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxdocmt.text.formats.parts import Part, Segment, Source, Stretch, part_of
from jaxdocmt.text.lines import name_of
from jaxdocmt.text.markup.marks import Marked, plain
from jaxdocmt.text.sentences import has_letters

_HINT = re.compile(r"sep=(.)(?=[\r\n])", re.IGNORECASE)  # Excel's way to name the delimiter.
_COLUMN_NAME = re.compile(r"(?!\d+$)(?:\S{1,60}(?: \S{1,30}){0,3}(?<![.!?]))?")
_KEY_COLUMN = re.compile(
    r"(?:.*[\W_])?(?i:ids?|uuid|key|code|sku|slug|handle|url|link|e-?mail|path|file|filename|locale|lang|username)"
    r"|.*[a-z](?:Id|ID|Key|Code|Url)"
)
_NO_WORD = re.compile(r"(?s:=.*)|(?i:true|false|null|nan|n/a)|(?=\S*?(?:[\d_]|\w\.\w\w))\S+|[a-z]+[A-Z]\w*")
_FORMULA = ("=", "+", "-", "@")

_log = logging.getLogger(__name__)


class _Cell(NamedTuple):
    start: int
    stop: int
    line: int
    text: str
    quoted: bool


def read_cells(source: Source, tabs: bool) -> Iterator[Part]:
    text = source.text()
    hint = _HINT.match(text)
    first_rows = re.sub(r'"[^"]*"', "", text[:5000]).split("\n")[:5]
    # A comma in the prose of one row does not outvote a delimiter that every row has.
    found = max(",;\t|", key=lambda x: sorted(row.count(x) for row in first_rows if row.strip())[:2])
    delimiter = hint[1] if hint else "\t" if tabs else found
    rows = [*_rows(text, hint.end() if hint else 0, delimiter, source)]
    heading = rows.pop(0) if len(rows) > 1 and all(_COLUMN_NAME.fullmatch(x.text.strip()) for x in rows[0]) else []
    keys = {at for at, cell in enumerate(heading) if _KEY_COLUMN.fullmatch(cell.text.strip())}
    if not heading and rows and all(len(x) > 1 and re.fullmatch(r"[a-z][\w.-]*", x[0].text) for x in rows):
        keys.add(0)
    stretches = []
    for row in rows:
        prose = [x for at, x in enumerate(row) if at not in keys and _is_prose(x.text.strip())]
        for cell in prose:
            segment = Segment([cell.text], cell.line, opens_document=cell is prose[0])
            stretches.append(Stretch(cell.start, cell.stop, [segment], functools.partial(_write, cell, delimiter)))
    part = part_of(text, stretches)

    def write(translations: Sequence[Marked]) -> str:
        if heading:
            names = "".join(f", and so is the column {heading[at].text}" for at in sorted(keys))
            _log.info(f"Line {heading[0].line} of {name_of(source.path)} is kept as the heading{names}.")
        return part.write(translations)

    yield part._replace(write=write)


read_csv, read_tsv = (functools.partial(read_cells, tabs=tabs) for tabs in (False, True))


def _is_prose(text: str) -> bool:
    return has_letters(text) and not _NO_WORD.fullmatch(text)


def _rows(text: str, at: int, delimiter: str, source: Source) -> Iterator[list[_Cell]]:
    """The rows that are not blank. In TSV a quotation mark may be plain text, so a tab always ends a cell."""
    parting, inside = re.escape(delimiter), r'[^"\t]' if delimiter == "\t" else '[^"]'
    cell = re.compile(rf' *+(?:("(?:{inside}|"")*+") *+|([^{parting}\r\n]*+))({parting}|\r\n?|\n|\Z)')
    row, line = list[_Cell](), 1
    while match := cell.match(text, at):
        if delimiter != "\t" and (match[2] or "").startswith('"'):
            source.fail(line, 'has a stray quotation mark. Put the whole cell in quotes, and write "" for one in it.')
        content = match[1][1:-1].replace('""', '"') if match[1] else match[2]
        row.append(_Cell(*match.span(1 if match[1] else 2), line, content, bool(match[1])))
        at, line = match.end(), line + match[0].count(source.saved.newline[-1])
        if match[3] != delimiter:
            yield from [row] if any(x.text for x in row) else []
            row = []
        if not match[3]:
            return


def _write(cell: _Cell, delimiter: str, translations: Sequence[Marked]) -> str:
    text = plain(translations[0])
    if text.startswith(_FORMULA) and text[0] != cell.text[0]:  # A spreadsheet would run it.
        text = f"'{text}"
    if delimiter == "\t":
        text = text.replace("\t", " ")
    special = {delimiter, "\r", "\n"} & {*text} or '"' in (text[:1] if delimiter == "\t" else text)
    bare_in_source = delimiter == "\t" and cell.text.startswith('"') and not cell.quoted
    return '"' + text.replace('"', '""') + '"' if cell.quoted or (special and not bare_in_source) else text
