"""Takes one file through a system, and writes it as it was saved."""

import codecs
import contextlib
import dataclasses
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.files.lines import STDIN, Saved, check_length, name_of
from jaxdocmt.formats.choosing import FORMATS
from jaxdocmt.formats.parts import Part, Segment, Source
from jaxdocmt.systems.flow import in_blocks
from jaxdocmt.systems.segments import Primer
from jaxdocmt.systems.system import System
from jaxdocmt.text.markup.marks import Marked, plain


class Job(NamedTuple):
    """A file to translate. `survey` fills in the fields that have defaults."""

    source: Source
    format: str
    output: Path
    segments: int | None = None  # A pipe cannot be counted.
    has_targets: bool = False
    declared: tuple[str, str] = ("", "")  # The languages that the file names.


Output = tuple[TextIO, Callable[[int], None]]  # The open file, and a function to call with the count of segments done.


@contextlib.contextmanager
def _without_progress(job: Job) -> Iterator[Output]:
    with atomic_file(job.output) as file:
        yield file, lambda _: None


@dataclasses.dataclass(frozen=True, kw_only=True)
class FileOptions:
    primer: Primer = ()
    adds_context: bool = True  # Whether a system without context reads the translations that a file already has.
    opened: Callable[[Job], contextlib.AbstractContextManager[Output]] = _without_progress
    blocks: Callable[[Iterable[Segment]], Iterable[Sequence[Segment]]] = in_blocks
    on_segment: Callable[[Segment, Marked], None] = lambda *_: None  # Gets each segment with its translation.


def survey(job: Job) -> Job:
    """Reads a file through, so that a fault in it shows before any work is done."""
    if not all(path.is_file() for path in (job.source.path, job.source.doc_ids) if path):
        return job
    count, has_targets, declared = 0, False, job.declared
    for part in _parts(job):
        count, declared = count + len(part.segments), part.declared
        has_targets = has_targets or any(segment.known is not None for segment in part.segments)
    return job._replace(segments=count, has_targets=has_targets, declared=declared)


def translate_file(system: System, job: Job, options: FileOptions) -> None:
    system = system.primed(options.primer).with_context(1 if job.has_targets and options.adds_context else 0)
    job = job._replace(source=dataclasses.replace(job.source, languages=system.languages))
    parts, found = deque[Part](), list[Marked]()

    def segments() -> Iterator[Segment]:
        for part in _parts(job):
            parts.append(part)
            yield from part.segments

    with options.opened(job) as (file, advance):
        piped = job.format == "lines" and job.output == STDIN  # Lines there are for another program.
        encode = _encoder(Saved() if piped else job.source.saved)
        translations = system.translate_segments(options.blocks(segments()), options.primer)
        for done, translation in enumerate(translations, start=1):
            options.on_segment(parts[0].segments[len(found)], translation)
            found.append(translation)
            if len(found) == len(parts[0].segments):
                text, found = parts.popleft().write(found), []
                file.buffer.write(encode(text.removesuffix(job.source.saved.newline) + "\n" if piped else text))
                if job.output == STDIN:
                    file.buffer.flush()
            advance(done)


def _parts(job: Job) -> Iterator[Part]:
    for part in FORMATS[job.format](job.source):
        for segment in part.segments:
            check_length(plain(segment.content), f"The text at line {segment.line:,} of {name_of(job.source.path)}")
        yield part if part.segments else _without_text(part)


def _without_text(part: Part) -> Part:
    return Part([Segment([""])], lambda _: part.write([]))  # A blank segment has it written in its turn.


def _encoder(saved: Saved) -> Callable[[str], bytes]:
    """`saved` is known only once the input has begun."""
    encoder = None

    def encode(text: str) -> bytes:
        nonlocal encoder
        if not encoder:
            encoder, text = codecs.getincrementalencoder(saved.encoding)(), "\N{BYTE ORDER MARK}" * saved.bom + text
        return encoder.encode(text)

    return encode
