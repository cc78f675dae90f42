"""One segment a line."""

from collections.abc import Iterator

from jaxdocmt.files.lines import clean
from jaxdocmt.formats.parts import Part, Segment, Source
from jaxdocmt.text.documents import Row, read_rows
from jaxdocmt.text.markup.marks import plain
from jaxdocmt.text.sentences import has_letters


def read_line_by_line(source: Source) -> Iterator[Part]:
    for number, row in enumerate(
        read_rows([source.path], source.doc_ids, source.encoding, saved=source.saved), start=1
    ):
        yield Part([segment_of(row, number)], lambda found: plain(found[0]) + source.saved.newline)


def segment_of(row: Row, number: int) -> Segment:
    """Returns a line as a segment. It keeps its indent and its tabs, and loses other white space at its end."""
    line, text = row.texts[0], row.texts[0].strip()
    indent, tabs = line[: len(line) - len(line.lstrip(" \t"))], line.count("\t", len(line.rstrip()))
    content = indent + (clean(text) if has_letters(text) else text) + "\t" * tabs if text else ""
    return Segment([content], number, row.opens_document)
