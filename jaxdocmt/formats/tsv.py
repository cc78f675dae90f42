"""Pairs in a table, perhaps with a heading and a column that names the document."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from jaxdocmt.files.lines import read_lines
from jaxdocmt.formats.cells import read_table
from jaxdocmt.formats.parts import Entry, Source
from jaxdocmt.text.languages import same_language

_TITLES = (r"source|src", r"(target|tgt|trg|reference|ref|translation)[ _]?\w?", r"(doc|document)[ _]?(id|ids)?")
_CODE = re.compile(r"[a-z]{2}([-_][A-Za-z]{2,4})?")
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
SAMPLE_ROWS = 1000

Columns = Sequence[Sequence[int]]  # Those of the source, the targets and the document.


def tsv_entries(source: Source) -> Iterator[Entry]:
    return table_entries(table_rows(source, tabs=True), source)


def table_rows(source: Source, tabs: bool) -> Iterator[tuple[int, list[str]]]:
    """Yields each row's line number and its cells, without their quotes. TSV is read a line at a time."""
    if not tabs:
        for row in read_table(source.text(), source, tabs)[1]:
            yield row[0].line, [" ".join(cell.text.split()) for cell in row]
        return
    lines = read_lines(source.path, source.encoding, source.encoding_flag)
    rows = ([cell.strip() for cell in line.split("\t")] for line in lines)
    sample = [*itertools.islice(rows, SAMPLE_ROWS)]
    unquoted = _unquoter([cell for row in sample for cell in row])
    yield from enumerate(([*map(unquoted, row)] for row in itertools.chain(sample, rows)), start=1)


def names_sides(heading: list[str]) -> bool:
    """Whether a row names a source and a target, as such or by their languages."""
    return _is_heading(heading) or sum(bool(_CODE.fullmatch(title)) for title in heading if title != "id") > 1


def table_entries(rows: Iterator[tuple[int, list[str]]], source: Source) -> Iterator[Entry]:
    opening = [*itertools.islice(itertools.dropwhile(lambda row: not any(row[1]), rows), SAMPLE_ROWS)]
    if not opening:
        return
    if late := next((number for number, cells in opening[1:5] if _is_heading(cells)), None):
        source.fail(late, "is a heading. Remove the lines above it.")
    named = _named_columns(opening[0][1], source)
    (first, *_), targets, document = named or _unnamed_columns([x for x in opening if any(x[1])], source)
    width, blanks = len(opening[0][1]), 0
    for number, cells in itertools.chain(opening[bool(named) :], rows):
        if not any(cells):
            blanks += 1
            continue
        if len(cells) <= max(first, targets[0], *document) or any(cells[width:]):
            source.fail(number, f"has {len(cells)} columns, where the first has {width}. Give every row as many.")
        cells += [""] * width
        name = "".join(cells[at] for at in document[:1])
        yield Entry(cells[first], {str(at): cells[at] for at in targets}, f"{blanks or ''} {name}".strip())


def _unquoter(sample: list[str]) -> Callable[[str], str]:
    """Returns a function that removes the quotes that a spreadsheet added, and leaves those that are part of the text.

    Spreadsheets quote a cell that holds a quotation mark, and some also one with a comma or a semicolon, or all text.
    A cell that is not quoted shows which of these this file's writer did not do.
    """
    bare = [cell for cell in sample if not (_QUOTED.fullmatch(cell) or re.fullmatch(r"[\d.,+-]*", cell))]
    bare_text = "".join(bare)
    reasons = {'"'} | (set() if '"' in bare_text else {*",;"} - {*bare_text})

    def unquoted(cell: str) -> str:
        quoted = _QUOTED.fullmatch(cell)
        return quoted[1].replace('""', '"') if quoted and (not bare or reasons & {*quoted[1]}) else cell

    return unquoted


def _is_heading(cells: list[str]) -> bool:
    return all(any(re.fullmatch(pattern, cell, re.IGNORECASE) for cell in cells) for pattern in _TITLES[:2])


def _named_columns(heading: list[str], source: Source) -> Columns | None:
    def names(title: str, pattern: str, language: str) -> bool:
        is_code = language and re.fullmatch(r"[A-Za-z]{2,3}([-_]\w{2,4})?", title)
        return bool(re.fullmatch(pattern, title, re.IGNORECASE) or (is_code and same_language(title, language)))

    roles = zip(_TITLES, (*source.languages, ""), strict=True)
    columns = [[at for at, title in enumerate(heading) if names(title, *role)] for role in roles]
    if columns[0] and columns[1]:
        return columns
    codes = [at for at, title in enumerate(heading) if _CODE.fullmatch(title)]
    if len(codes) == 2 and not source.languages[0] and (columns[1] or not source.languages[1]):
        targets = columns[1] or codes[1:]
        return [[at for at in codes if at not in targets] or codes, targets, columns[2]]
    half_named = any(columns[:2]) and (len(codes) > 1 or len(heading) > 2)
    if half_named or (len(codes) > 1 and len(heading) > 2):
        source.fail(1, f"names the columns {', '.join(heading)}. Give their languages, or call them source and target.")
    return None


def _unnamed_columns(rows: list[tuple[int, list[str]]], source: Source) -> Columns:
    """Returns the columns of a table without a heading. Of three, the outer one least like text names the document."""
    width = max(at for _, cells in rows[:1] for at, cell in enumerate(cells, start=1) if cell or at <= 2)
    if width not in (2, 3):
        source.fail(rows[0][0], f"has {width} column{'s' * (width > 1)}. Give a source and a target, or a heading.")
    if width == 2:
        return [[0], [1], []]
    ends = ([cells[at] for _, cells in rows if len(cells) > at] for at in (0, 2))
    first, last = map(_likeness_to_text, ends)
    return [[1], [2], [0]] if first <= last else [[0], [1], [2]]


def _likeness_to_text(column: list[str]) -> tuple[int, int, int]:
    text = "\t".join(column)
    return len([*itertools.groupby(column)]), text.count(" "), -sum(map(str.isdigit, text))
