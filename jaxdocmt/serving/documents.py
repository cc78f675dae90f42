"""Uploaded files, from their arrival until they are downloaded or an hour old."""

import asyncio
import contextlib
import dataclasses
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

from jaxdocmt.engine.coroutines import Abandoned, until
from jaxdocmt.errors import UserError, require
from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.files.lines import GZIP_MAGIC
from jaxdocmt.formats.choosing import format_of
from jaxdocmt.formats.names import suffix_of
from jaxdocmt.formats.parts import Source
from jaxdocmt.serving.logs import log_fault
from jaxdocmt.serving.refusals import Refusal
from jaxdocmt.systems.aids import Aids
from jaxdocmt.systems.file_jobs import Job, Output, survey, translate_jobs, write_job
from jaxdocmt.systems.segments import Translated
from jaxdocmt.systems.system import System
from jaxdocmt.text.languages import same_language
from jaxdocmt.text.markup.marks import words_of

AT_ONCE, MOST_UNFINISHED, MOST_KEPT, KEPT_SECONDS = 4, 32, 256, 3600
FAILED_SECONDS = 300  # For which a failed document's message is kept.

Choose = Callable[[str], tuple[System, Aids]]  # From a sample of the text.


@dataclasses.dataclass(eq=False)
class Document:
    name: str  # As its owner calls it. It is never a path.
    folder: Path
    id: str = dataclasses.field(default_factory=lambda: secrets.token_hex(16).upper())
    key: str = dataclasses.field(default_factory=lambda: secrets.token_hex(32).upper())
    status: str = "queued"
    error: str = ""
    done: int = 0
    total: int = 0
    characters: int = 0
    finished_at: float = 0.0
    warnings: list[str] = dataclasses.field(default_factory=list)  # About the whole file.
    review: Any = None  # For the page.
    abandoned: Future[None] = dataclasses.field(default_factory=Future)
    finished: asyncio.Future[None] = dataclasses.field(default_factory=asyncio.Future)
    writing: asyncio.Lock = dataclasses.field(default_factory=asyncio.Lock)

    @property
    def input(self) -> Path:
        return self.folder / f"input.{re.sub('[^a-z0-9]', '', suffix_of(Path(self.name)))[:20] or 'txt'}"

    @property
    def output(self) -> Path:
        return self.input.with_stem("output")


Reviewer = Callable[[Job, System, Aids, list[Translated]], Any]


class Documents:
    """Only the event loop's thread calls it."""

    def __init__(self, on_done: Callable[[int], None]) -> None:
        """`on_done` gets the number of characters in each document that has been translated."""
        self._folder = tempfile.TemporaryDirectory(prefix="jaxdocmt-")  # Only its owner can open it.
        self._threads = ThreadPoolExecutor(AT_ONCE, "document")
        self._kept, self._on_done = dict[str, Document](), on_done

    def __iter__(self) -> Iterator[Document]:
        return iter([*self._kept.values()])

    async def add(self, name: str, content: IO[bytes], choose: Choose, reviewer: Reviewer | None = None) -> Document:
        """Stores a file and starts on it. One of a kind that cannot be translated is refused at once."""
        if sum(not x.finished.done() for x in self) >= MOST_UNFINISHED or len(self._kept) >= MOST_KEPT:
            raise Refusal(429, "Too many documents are in hand. Try again in a moment.")
        name = re.split(r"[/\\]", re.sub(r"[\x00-\x1f]", "", name))[-1][-200:] or "document.txt"
        document = Document(name, Path(tempfile.mkdtemp(dir=self._folder.name)))
        self._kept[document.id], loop = document, asyncio.get_running_loop()
        try:
            format = await asyncio.to_thread(_stored, document, content)
        except BaseException:
            self.delete(document)
            raise

        def ended(_: object) -> None:
            document.finished_at = time.monotonic()
            document.finished.set_result(None)
            self._on_done(document.characters * (document.status == "done"))
            if document.id not in self._kept:
                shutil.rmtree(document.folder, ignore_errors=True)
            elif document.status == "error":
                document.input.unlink(missing_ok=True)

        loop.run_in_executor(self._threads, _run, document, format, choose, reviewer).add_done_callback(ended)
        return document

    def get(self, id: str, key: str) -> Document:
        document = self._kept.get(id)
        if not (document and secrets.compare_digest(document.key.encode(), key.encode())):
            raise Refusal(404, "Document not found. Documents are deleted once they are downloaded, or after an hour.")
        return document

    def delete(self, document: Document) -> None:
        """Also stops its translation."""
        if self._kept.pop(document.id, None):
            document.abandoned.set_result(None)
            shutil.rmtree(document.folder, ignore_errors=True)

    def delete_old(self) -> None:
        for document in self:
            seconds = FAILED_SECONDS if document.error else KEPT_SECONDS
            if document.finished_at and time.monotonic() - document.finished_at > seconds:
                self.delete(document)

    def close(self) -> None:
        for document in self:
            self.delete(document)
        self._threads.shutdown()
        self._folder.cleanup()


def _stored(document: Document, content: IO[bytes]) -> str:
    """Returns the file's format."""
    require(content.read(2) != GZIP_MAGIC, f"{document.name} is gzipped. Send it unpacked.")
    content.seek(0)
    with open(document.input, "wb") as file:
        shutil.copyfileobj(content, file)
    try:
        return format_of(document.input, None)
    except UserError as error:
        raise UserError(_in_its_own_name(document, error)) from None


def _run(document: Document, format: str, choose: Choose, reviewer: Reviewer | None) -> None:
    try:
        until(document.abandoned, lambda: _translate(document, format, choose, reviewer))
        document.status = "done"
    except UserError as error:
        document.error, document.status = _in_its_own_name(document, error), "error"
    except Exception as error:
        document.error, document.status = "The server has failed.", "error"
        if not (isinstance(error, Abandoned) or document.abandoned.done()):
            log_fault(error)


def _translate(document: Document, format: str, choose: Choose, reviewer: Reviewer | None) -> None:
    sample, translations = list[str](), list[Translated]()

    def note(done: int, translated: Translated) -> None:
        document.done, document.characters = done, document.characters + len(words_of(translated.segment.content))
        translations.extend([translated] if reviewer else [])

    @contextlib.contextmanager
    def opened() -> Iterator[Output]:
        with atomic_file(document.output) as file:
            yield file, note

    document.status = "translating"
    job = survey(Job(Source(document.input), format, document.output, document.name), sample)
    document.total, (system, aids) = job.segments or 0, choose(" ".join(sample))
    stated, target = job.declared[1], system.languages[1]
    require(not stated or same_language(stated, target), f"{document.name} asks for {stated}, and not for {target}.")
    for _, pieces in translate_jobs(system, [job], aids):
        write_job(job, pieces, opened())
    document.warnings = [*dict.fromkeys(job.source.warnings)]
    if reviewer:
        document.review = reviewer(job, system, aids, translations)
    else:
        document.input.unlink()


def _in_its_own_name(document: Document, error: UserError) -> str:
    """Also leaves out advice about flags, which the sender cannot give."""
    message = str(error).replace(str(document.input), document.name)
    return re.sub(r"\nName its encoding.*", " Save it as UTF-8.", re.sub(r" If it is in one of them.*", "", message))
