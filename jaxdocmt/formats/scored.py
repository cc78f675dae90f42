"""Reads the segments of one translation or reference, in any format that `evaluate` takes."""

import dataclasses
import html
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxdocmt.errors import UserError, require
from jaxdocmt.files.lines import name_of, read_lines
from jaxdocmt.formats import json_lines
from jaxdocmt.formats.choosing import parts_of
from jaxdocmt.formats.cues import CUE_TAG, find_cues
from jaxdocmt.formats.disguised import plain_lines
from jaxdocmt.formats.names import SCORED_SUFFIXES, format_by_suffix, suffix_of
from jaxdocmt.formats.parallel import read_entries
from jaxdocmt.formats.parts import Entry, Source
from jaxdocmt.formats.tsv import table_rows
from jaxdocmt.text.markup.marks import words_of
from jaxdocmt.text.sentences import join_lines

TABLES, SUBTITLES = ("csv", "tsv"), ("srt", "vtt")
OF_ONE_LANGUAGE = ("lines", "prose", "markdown", *SUBTITLES)
_NOT_READ = "html htm xhtml json yaml yml po pot properties strings resx ass ssa ttml rtf rst tex docx xlsx odt ods pdf"
_TEXT_FIELDS = re.compile(rf"{'|'.join(json_lines.FIELDS)}|hyp|hypothesis|mt|output")
_TARGET_FIELDS = re.compile(r"ref|reference|target|tgt|trg|tgt_text|translation")


@dataclasses.dataclass(frozen=True)
class Scored:
    """A translation or a reference, with its options. `source.field` is a field of JSON Lines, or a table's column."""

    source: Source
    is_reference: bool
    asked_format: str | None = None
    given_lines: Sequence[str] | None = None  # Of a text that is no file. Its path is then only a name for messages.
    is_source: bool = False  # It is the text that was translated.

    def __str__(self) -> str:
        return name_of(self.source.path)

    @property
    def format(self) -> str:
        require(
            self.asked_format or suffix_of(self.source.path) not in _NOT_READ.split(),
            f"{self} is a kind of file that cannot be scored. Export its text, one segment a line.",
        )
        return self.asked_format or format_by_suffix(self.source.path, SCORED_SUFFIXES) or "lines"

    @property
    def is_folder(self) -> bool:
        return self.given_lines is None and self.source.path.is_dir()

    def flag(self, name: str) -> str:
        return f"--{'ref' if self.is_reference else 'hyp'}_{name}"

    def at(self, path: Path) -> "Scored":
        """Returns another file with the same flags."""
        return dataclasses.replace(self, source=dataclasses.replace(self.source, path=path))

    def lines(self) -> Iterator[str]:
        if self.given_lines is not None:
            return iter(self.given_lines)
        lines = read_lines(self.source.path, self.source.encoding)
        return lines if self.asked_format else plain_lines(lines, str(self), self.flag("format"))

    def entries(self) -> list[Entry]:
        if self.format == "lines":
            return [Entry("", {"": line}) for line in self.lines()]
        if self.format in SUBTITLES:
            return [*_cues(self)]
        if self.format == "jsonl":
            return [*_records(self)]
        if self.format in TABLES and self.source.field:
            return [*_column(self)]
        if self.format in ("markdown", "prose"):
            segments = (segment for part in parts_of(self.source, self.format) for segment in part.segments)
            return [Entry("", {"": " ".join(words_of(segment.content).split())}) for segment in segments]
        return [*read_entries(self.source, not self.is_reference, self.format)]


def _cues(file: Scored) -> Iterator[Entry]:
    """Yields an entry for each cue, with its times as its id."""
    vtt = file.format == "vtt"
    for cue in find_cues(file.source.text(), file.source, vtt):
        text = join_lines(CUE_TAG.sub("", line[1]).strip() for line in cue.lines)
        yield Entry("", {"": html.unescape(text) if vtt else text}, id=f"{cue.begins:.3f} s to {cue.ends:.3f} s")


def _records(file: Scored) -> Iterator[Entry]:
    """Yields an entry for each line of each record's text. A record is a document."""
    source, field = file.source, file.source.field
    lines = enumerate(read_lines(source.path, source.encoding, most_bytes=json_lines.MAX_LINE_BYTES), start=1)
    for count, (number, line) in enumerate(((x, line) for x, line in lines if line.strip()), start=1):
        try:
            record = dict(json.loads(line).items())
        except (ValueError, AttributeError, RecursionError):
            source.fail(number, "is not a JSON object. Give one a line.")
        field = field or _only_field(record, file)
        if (texts := _texts(record.get(field))) is None:
            source.fail(number, f"has no text in the field {field}. Name another with {file.flag('field')}.")
        pieces = [piece for text in texts for piece in text.split("\n") if piece.strip()]
        for at, piece in enumerate(pieces or [""], start=1):
            yield Entry("", {"": piece}, f"record {count}", f"segment {at}")


def _texts(value: object) -> list[str] | None:
    texts = value if isinstance(value, list) else [value]
    return [*map(str, texts)] if all(isinstance(text, str) for text in texts) else None


def _only_field(record: dict[str, object], file: Scored) -> str:
    """Returns the field to score. Where a record has several texts, one may be the source, so none is guessed."""
    texts = {name: own for name, value in record.items() if (own := _texts(value))}
    targets = [name for name in texts if _TARGET_FIELDS.fullmatch(name.lower())]
    prose = [name for name, own in texts.items() if any(" " in text or not text.isascii() for text in own)]
    found = [name for name in texts if name in targets + prose or _TEXT_FIELDS.fullmatch(name.lower())]
    found = (targets if file.is_reference else []) or found or [*texts]
    require(len(found) == 1, f"Give {file.flag('field')} the field of {file} to score: {', '.join(found or record)}.")
    return found[0]


def _column(file: Scored) -> Iterator[Entry]:
    """Returns the cells of the column that is named by its heading, or by its number in a table without one."""
    rows = [cells for _, cells in table_rows(file.source, file.format == "tsv") if any(cells)] or [[]]
    field = str(file.source.field)
    if field in rows[0]:
        at = rows.pop(0).index(field)
    elif field.isdecimal() and 1 <= int(field) <= len(rows[0]):
        at = int(field) - 1
    else:
        raise UserError(f"{file} has no column {field}. Give {file.flag('field')} a heading, or a column's number.")
    return (Entry("", {"": "".join(cells[at : at + 1])}) for cells in rows)
