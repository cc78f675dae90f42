"""Takes files through a system in one stream, and writes each as it was saved."""

import codecs
import contextlib
import dataclasses
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from jaxdocmt.errors import UserError
from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.files.lines import STDIN, Saved, check_length, name_of
from jaxdocmt.formats.choosing import parts_of
from jaxdocmt.formats.names import KINDS
from jaxdocmt.formats.parts import Part, Segment, Source
from jaxdocmt.systems.aids import Aids
from jaxdocmt.systems.segments import Translated
from jaxdocmt.systems.system import System
from jaxdocmt.systems.warnings import Warnings
from jaxdocmt.text.documents import arriving_blocks
from jaxdocmt.text.markup.marks import Marked, plain

SAMPLE_SEGMENTS = 50


class Job(NamedTuple):
    """A file to translate. `survey` fills in the fields that have defaults."""

    source: Source
    format: str
    output: Path
    name: str  # The file's name, or its path within the folder that is translated.
    segments: int | None = None  # A pipe cannot be counted.
    has_targets: bool = False
    declared: tuple[str, str] = ("", "")  # The languages that the file names.

    @property
    def unit(self) -> str:
        """What the numbers of its segments count."""
        return "paragraph" if KINDS[self.format].packed else "line"


class SharedStreamError(Exception):
    """The system has refused a text of one of several files, and not necessarily of the one that is being written."""


Output = tuple[TextIO, Callable[[int, Translated], None]]  # The open file, and what to tell of each segment done.
Opener = Callable[[System, Job], contextlib.AbstractContextManager[Output]]
# Each segment's translation, with the part that it belongs to. A file opens with None, and may end with an error.
Pieces = Iterator[tuple[Part | Exception | None, Translated]]


@contextlib.contextmanager
def open_quietly(system: System, job: Job) -> Iterator[Output]:
    with atomic_file(job.output) as file:
        yield file, lambda *_: None


def survey(job: Job, sample: list[str] | None = None) -> Job:
    """Reads a file through, so that a fault in it shows before any work is done. `sample` gets its first texts."""
    if not all(path.is_file() for path in (job.source.path, job.source.doc_ids) if path):
        return job
    count, has_targets, declared = 0, False, job.declared
    for part in parts_in(job):
        count, declared = count + len(part.segments), part.declared
        if sample is not None:
            sample += [plain(x.content)[:1000] for x in part.segments[: max(0, SAMPLE_SEGMENTS - len(sample))]]
        has_targets = has_targets or any(segment.known is not None for segment in part.segments)
    return job._replace(segments=count, has_targets=has_targets, declared=declared)


def translate_jobs(system: System, jobs: Sequence[Job], aids: Aids) -> Iterator[tuple[Job, Pieces]]:
    """Yields each job with its translations, for `write_job`. The sentences of all the files share batches."""
    system = system.aided(aids, jobs[0].has_targets)
    owners = deque[tuple[int, Part | Exception | None]]()

    def segments() -> Iterator[Segment]:
        for number, job in enumerate(jobs):
            owners.append((number, None))
            yield Segment([""])  # A blank also ends the document of the file before.
            try:
                for part in parts_in(job._replace(source=dataclasses.replace(job.source, languages=system.languages))):
                    owners.extend([(number, part)] * len(part.segments))
                    yield from (segment._replace(file=job.name) for segment in part.segments)
            except (UserError, OSError) as error:
                owners.append((number, error))
                yield Segment([""])

    blocks: Iterable[list[Segment]] = arriving_blocks(segments())
    if all(job.source.path.is_file() for job in jobs):  # Nobody waits on a file's pauses, and they would end a passage.
        blocks = filter(None, blocks)

    def found() -> Iterator[tuple[int, Part | Exception | None, Translated]]:
        try:
            for translated in system.stream(blocks, aids):
                yield *owners.popleft(), translated
        except UserError as error:
            if len(jobs) > 1:
                raise SharedStreamError from error
            raise

    for number, own in itertools.groupby(found(), lambda piece: piece[0]):
        yield jobs[number], ((part, translated) for _, part, translated in own)


def write_job(job: Job, pieces: Pieces, output: contextlib.AbstractContextManager[Output]) -> list[str]:
    """Writes a job's translations, and returns its warnings."""
    warnings, found = Warnings(), list[Marked]()
    piped = job.format == "lines" and job.output == STDIN  # Lines there are for another program.
    encode = _encoder(Saved() if piped else job.source.saved)
    with output as (file, advance):
        for done, (part, translated) in enumerate(pieces):
            if isinstance(part, Exception):
                raise part
            if part is None:
                continue
            warnings.add(translated.warnings, translated.segment.line)
            found.append(translated.content)
            if len(found) == len(part.segments):
                text, found = part.write(found), []
                if isinstance(text, str):
                    text = encode(text.removesuffix(job.source.saved.newline) + "\n" if piped else text)
                file.buffer.write(text)
                if job.output == STDIN:
                    file.buffer.flush()
            advance(done, translated)
    return warnings.messages(job.unit) + job.source.warnings


def parts_in(job: Job) -> Iterable[Part]:
    for part in parts_of(job.source, job.format):
        for segment in part.segments:
            check_length(
                plain(segment.content), f"The text at {job.unit} {segment.line:,} of {name_of(job.source.path)}"
            )
        yield part if part.segments else _without_text(part)


def _without_text(part: Part) -> Part:
    return Part([Segment([""])], lambda _: part.write([]))  # A blank segment has it written in its turn.


def _encoder(saved: Saved) -> Callable[[str], bytes]:
    """Returns a function from text to the file's bytes. `saved` is known only once the input has begun."""
    encoder = None

    def encode(text: str) -> bytes:
        nonlocal encoder
        if not encoder:
            encoder, text = codecs.getincrementalencoder(saved.encoding)(), "\N{BYTE ORDER MARK}" * saved.bom + text
        return encoder.encode(text)

    return encode
