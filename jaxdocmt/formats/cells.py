"""CSV and TSV, cell by cell. The heading, the ids and every byte between the cells are kept."""

import functools
import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxdocmt.files.lines import name_of
from jaxdocmt.formats.parts import Part, Segment, Source, Stretch, part_of
from jaxdocmt.text.markup.marks import Marked, plain
from jaxdocmt.text.sentences import has_letters

_HINT = re.compile(r"sep=(.)(?=[\r\n])", re.IGNORECASE)  # Excel's way to name the delimiter.
_COLUMN_NAME = re.compile(r"(?!\d+$)(?:\S{1,60}(?: \S{1,30}){0,3}(?<![.!?]))?")
_KEY_COLUMN = re.compile(
    r"(?:.*[\W_])?(?i:ids?|uuid|key|code|sku|slug|handle|url|link|e-?mail|path|file|filename|locale|lang|username)"
    r"|.*[a-z](?:Id|ID|Key|Code|Url)"
)
LITERAL = r"(?i:true|false|null|nan|n/a)"
_NO_WORD = re.compile(rf"(?s:=.*)|{LITERAL}|(?=\S*?(?:[\d_]|\w\.\w\w))\S+|[a-z]+[A-Z]\w*")
_SHORT_CODE, _TOKEN = re.compile(r"[A-Z]{1,3}"), re.compile(r"[a-z][a-z-]*|[A-Z][A-Z-]*")
_IDENTIFIER = re.compile(r"[a-z]+(?:_[a-z]+)+|[A-Z]+(?:_[A-Z]+)+|[a-z]+(?:[A-Z][a-z]+)+")
_STATE_COLUMN = re.compile(r"(?i)(?:.*[\W_])?(?:status|state|type|role|mode|level|unit|currency|language)")
_FORMULA = ("=", "+", "-", "@")

_log = logging.getLogger(__name__)


class _Cell(NamedTuple):
    start: int
    stop: int
    line: int
    text: str
    quoted: bool


def read_table(text: str, source: Source, tabs: bool) -> tuple[str, list[list[_Cell]]]:
    """Returns a table's delimiter, and its rows that are not blank."""
    hint = _HINT.match(text)
    delimiter = hint[1] if hint else "\t" if tabs and "\t" in text else _delimiter_of(text, "\t" if tabs else ",")
    rows = [*_rows(text, hint.end() if hint else 0, delimiter, source)]
    if delimiter == "\t" and len({*map(len, rows)}) > 1:  # Perhaps a spreadsheet has quoted a cell that holds a tab.
        others = [*_rows(text, hint.end() if hint else 0, delimiter, source, tabs_in_quotes=True)]
        rows = others if len({*map(len, others)}) == 1 else rows
    return delimiter, rows


def is_heading(row: Sequence[str]) -> bool:
    """Whether each cell could be a column's name."""
    return all(map(_COLUMN_NAME.fullmatch, row))


def read_cells(source: Source, tabs: bool) -> Iterator[Part]:
    text = source.text()
    delimiter, rows = read_table(text, source, tabs)
    heading = _take_heading(rows)
    keys = {at for at, cell in enumerate(heading) if _KEY_COLUMN.fullmatch(cell.text.strip())}
    if not heading and rows and all(len(x) > 1 and re.fullmatch(r"[a-z][\w.-]*", x[0].text) for x in rows):
        keys.add(0)
    kept, stretches = set[_Cell](), []
    columns = itertools.zip_longest(*(row for row in rows if not heading or row[0].line > heading[0].line))
    for at, column in enumerate([*filter(None, column)] for column in columns):
        kept.update(column if at in keys else _codes_in(column, "".join(x.text for x in heading[at : at + 1])))
    for row in rows:
        prose = [cell for cell in row if cell not in kept and is_prose(cell.text.strip())]
        for cell in prose:
            segment = Segment([cell.text], cell.line, opens_document=cell is prose[0])
            stretches.append(Stretch(cell.start, cell.stop, [segment], functools.partial(_write, cell, delimiter)))
    part = part_of(text, stretches)

    def write(translations: Sequence[Marked]) -> str | bytes:
        if heading:
            names = "".join(f", the column {heading[at].text}" for at in sorted(keys))
            _log.info(f"Kept in {name_of(source.path)}: the heading on line {heading[0].line}{names}.")
        return part.write(translations)

    yield part._replace(write=write)


read_csv, read_tsv = (functools.partial(read_cells, tabs=tabs) for tabs in (False, True))


def _delimiter_of(text: str, usual: str) -> str:
    """Returns the delimiter that most of the first rows have equally often, so that commas in prose do not count."""
    rows = re.sub(r'"[^"]*"', "", text[:20_000]).splitlines()[:20]

    def votes(delimiter: str) -> tuple[int, bool]:
        counts = Counter(row.count(delimiter) for row in rows if delimiter in row)
        agreeing = max(counts.values(), default=0)
        return agreeing * (2 * agreeing >= sum(map(bool, rows))), delimiter == usual

    return max(",;\t|", key=votes)


def _take_heading(rows: list[list[_Cell]]) -> list[_Cell]:
    """Removes and returns the row of column names, if there is one. A title or comments may stand above it."""
    full = (at for at, row in enumerate(rows[:20]) if sum(bool(x.text) for x in row) > 1 and row[0].text[:2] != "# ")
    at = next(full, 0)
    names = [cell.text.strip() for row in rows[at : at + 1] for cell in row]
    found = is_heading(names) and (rows[at + 1 :] or any(map(_KEY_COLUMN.fullmatch, names)))
    return rows.pop(at) if found else []


def _codes_in(column: Sequence[_Cell], name: str) -> list[_Cell]:
    """Returns the codes in a column that holds mostly codes, such as `S`, `M` and `XL`.

    A word in one case, such as `active`, counts only beside an identifier such as `in_stock`, or under `status`.
    """
    texts = {cell: cell.text.strip() for cell in column if has_letters(cell.text)}
    has_states = _STATE_COLUMN.fullmatch(name.strip()) or any(map(_IDENTIFIER.fullmatch, texts.values()))
    code = _TOKEN if has_states else _SHORT_CODE
    codes = [cell for cell, text in texts.items() if code.fullmatch(text) or not is_prose(text)]
    return codes if 2 * len(codes) > len(texts) else []


def is_prose(text: str) -> bool:
    """Whether a cell holds words, and is no number, formula, literal or identifier."""
    return has_letters(text) and not _NO_WORD.fullmatch(text)


def _rows(text: str, at: int, delimiter: str, source: Source, tabs_in_quotes: bool = False) -> Iterator[list[_Cell]]:
    """Yields the rows that are not blank. In TSV a quotation mark may be text, so by default a tab ends any cell."""
    parting, inside = re.escape(delimiter), r'[^"\t]' if delimiter == "\t" and not tabs_in_quotes else '[^"]'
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
    if delimiter == "\t" and not cell.quoted:
        text = text.replace("\t", " ")
    special = {delimiter, "\r", "\n"} & {*text} or '"' in (text[:1] if delimiter == "\t" else text)
    bare_in_source = delimiter == "\t" and cell.text.startswith('"') and not cell.quoted
    return '"' + text.replace('"', '""') + '"' if cell.quoted or (special and not bare_in_source) else text
