"""What every format is given, and what it yields."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

import regex
import webencodings

from jaxdocmt.errors import UserError
from jaxdocmt.files.lines import Saved, name_of, read_bytes, read_text
from jaxdocmt.text.languages import same_language, writing_direction
from jaxdocmt.text.markup.marks import Marked, words_of

SYSTEM = "jaxdocmt"  # Its name in a submission to WMT.
MAX_TEXT_BYTES, MAX_TEXT_LINES = 10_000_000, 500_000  # Three times "War and Peace". Parsing takes memory by the line.
_LINE = re.compile(r"(?=.|\n)([^\r\n]*)(?:\r\n?|\n|\Z)")


class Known(NamedTuple):
    """A translation that is there already, and serves as context."""

    content: Marked
    memory: str = ""  # The name of the memory that it is from, unless it is from the file itself.
    machine: bool = False  # As far as is known, nobody has reviewed it.
    untagged: bool = False  # Its memory lacks pairs of tags that the source has, so an alignment places them.

    @property
    def text(self) -> str:
        return words_of(self.content)


class Segment(NamedTuple):
    content: Marked
    line: int = 0  # Of the file, for messages.
    opens_document: bool = False
    known: Known | None = None
    file: str = ""  # Its file's name, or its path within the folder that is translated.
    spoken: bool = False  # It is a turn in a dialogue.


class Part(NamedTuple):
    """A piece of a file, with its segments and a function that writes it again from their translations.

    A segment that is unchanged comes back as the very same `content` object, so that its bytes can be kept.
    """

    segments: Sequence[Segment]
    write: Callable[[Sequence[Marked]], str | bytes]
    declared: tuple[str, str] = ("", "")  # The source and target languages, where the file names them.


class Entry(NamedTuple):
    """A segment of a parallel file."""

    source: str
    targets: dict[str, str]  # By translator or system.
    document: str = ""
    id: str = ""  # Within the document, if the format matches segments by that.


@dataclasses.dataclass(frozen=True)
class Source:
    """A file to read, with the options that say how."""

    path: Path
    encoding: str = "utf-8"
    languages: tuple[str, str] = ("", "")  # One that is empty is not known.
    doc_ids: Path | None = None
    field: str | None = None
    encoding_flag: str = "--encoding"
    linked: frozenset[str] = frozenset()  # What follows the # in the links of the other pages in its folder.
    saved: Saved = dataclasses.field(default_factory=Saved)
    warnings: list[str] = dataclasses.field(default_factory=list)  # A format adds to them as it writes.

    def text(self, most_bytes: int = MAX_TEXT_BYTES) -> str:
        """Reads the whole file. The limit on its lines grows with the limit on its bytes."""
        text = read_text(self.path, self.encoding, self.encoding_flag, self.saved, most_bytes)
        most_lines = MAX_TEXT_LINES * most_bytes // MAX_TEXT_BYTES
        if text.count("\n") + text.count("\r") - text.count("\r\n") > most_lines:
            self.fail(most_lines + 1, "is past the limit for a file of its format. Split it into smaller files.")
        return text

    def declaring(self, pattern: str) -> "Source":
        """Returns the source in the encoding that its file declares, which is group 2 of the pattern."""
        opening = next(read_bytes(self.path), b"").decode("latin-1") if self.path.is_file() else ""
        found = regex.search(pattern, opening)
        encoding = found and webencodings.lookup(found[2])
        is_named = self.encoding != "utf-8"  # The user's word counts more.
        if is_named or not encoding or encoding.name.startswith("utf-16"):
            return self
        return dataclasses.replace(self, encoding=encoding.codec_info.name)

    @property
    def target_language(self) -> str:
        """The code that a translated file is to name, or nothing if the model does not say."""
        return "" if self.languages[1] == "und" else self.languages[1]

    @property
    def changes_direction(self) -> bool:
        return (writing_direction(self.languages[0]) == "rtl") != (writing_direction(self.languages[1]) == "rtl")

    def fail(self, line: int, problem: str) -> NoReturn:
        raise UserError(f"Line {line:,} of {name_of(self.path)} {problem}")

    def fits(self, side: int, language: str | None) -> bool:
        """Whether a language that the file states is the source's (side 0) or the target's (1). An unknown one fits."""
        return not (language and self.languages[side]) or same_language(language, self.languages[side])

    def doubt_language(self, stated: Sequence[str | None]) -> None:
        """Warns if the file states another source language than the one it was read in."""
        for language in sorted({x for x in stated if x and not self.fits(0, x)}):
            self.warnings.append(f"The file says that it is in {language}, but was read as {self.languages[0]}.")


Format = Callable[[Source], Iterator[Part]]


class Splice(NamedTuple):
    """A replacement for an interval of a text."""

    start: int
    stop: int
    text: str


def spliced(text: str, splices: Sequence[Splice]) -> str:
    pieces, done = [], 0
    for start, stop, new in sorted(splices):
        pieces += [text[done:start], new]
        done = stop
    return "".join([*pieces, text[done:]])


class Stretch(NamedTuple):
    """A piece of a text, with the segments in it. `write` returns what takes its place."""

    start: int
    stop: int
    segments: Sequence[Segment]
    write: Callable[[Sequence[Marked]], str]


def splices_of(stretches: Sequence[Stretch], translations: Iterable[Marked]) -> Iterator[Splice]:
    """Yields a splice for each stretch in which a segment has changed. The others keep their bytes."""
    found = iter(translations)
    for stretch in stretches:
        own = [next(found) for _ in stretch.segments]
        if any(new is not old.content for new, old in zip(own, stretch.segments, strict=True)):
            yield Splice(stretch.start, stretch.stop, stretch.write(own))


def part_of(text: str, stretches: Sequence[Stretch]) -> Part:
    segments = [segment for stretch in stretches for segment in stretch.segments]
    return Part(segments, lambda translations: spliced(text, [*splices_of(stretches, translations)]))


def lines_of(text: str) -> list[re.Match[str]]:
    """Returns a match for each line of a text. Its group 1 is the line without its ending."""
    return [*_LINE.finditer(text)]
