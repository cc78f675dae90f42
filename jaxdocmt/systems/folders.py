"""Translates the prose in a folder, and copies all its other files."""

import contextlib
import dataclasses
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from jaxdocmt.errors import UserError, require
from jaxdocmt.files.folders import OutputFolder, is_hidden, listing_of
from jaxdocmt.files.lines import Saved
from jaxdocmt.files.protection import ProtectedFiles
from jaxdocmt.formats.choosing import format_in_folder
from jaxdocmt.formats.markdown.anchors import linked_fragments
from jaxdocmt.formats.names import SUFFIXES, suffix_of
from jaxdocmt.formats.parts import Source
from jaxdocmt.systems.files import FileOptions, Job, survey, translate_file
from jaxdocmt.systems.system import System

SystemFor = Callable[[tuple[str, str]], System]  # It gets the languages that a file declares, which may be empty.
_OTHER_PAGES = ("mdx", "html", "htm")  # They are copied, but their links have to work too.

_log = logging.getLogger(__name__)


@dataclasses.dataclass
class Summary:
    """What became of each file, by its path within the input folder."""

    translated: list[Path] = dataclasses.field(default_factory=list)
    copied: list[Path] = dataclasses.field(default_factory=list)
    failed: dict[Path, str] = dataclasses.field(default_factory=dict)  # With the cause.
    skipped: dict[Path, str] = dataclasses.field(default_factory=dict)  # Such as a broken link, with the reason.


def translate_folder(
    system_for: SystemFor,
    source: Source,
    output: Path,
    guard: ProtectedFiles,
    options: FileOptions,
    format: str | None = None,
) -> Summary:
    """`source.path` is the folder. A bad file does not stop the rest, but a harmful output stops all at the start."""
    folder, destination = source.path, OutputFolder(output, source.path)
    listing = listing_of(folder, output)
    require(listing.files, f"{folder} has no files to translate.")
    guard.add_inputs(folder / name for name in listing.files)
    for name in listing.files:
        destination.require_harmless(name, guard)
    summary, jobs, others = Summary(skipped=listing.skipped), dict[Path, Job](), list[Path]()
    for name, reason in listing.skipped.items():
        _log.warning(f"Leaving out {folder / name}: {reason}.")

    @contextlib.contextmanager
    def unless_it_fails(name: Path) -> Iterator[None]:
        try:
            yield
        except (UserError, OSError) as error:
            _log.warning(f"Leaving out {folder / name}. {error}")
            summary.failed[name] = str(error)

    linked = frozenset(_fragments_in([folder / name for name in listing.files], source.encoding))
    for name in listing.files:
        own = dataclasses.replace(source, path=folder / name, linked=linked, saved=Saved())
        if not is_hidden(name) and (found := format_in_folder(own, format, lambda: system_for(("", "")).languages[0])):
            with unless_it_fails(name):
                jobs[name] = survey(Job(own, found, output / name))
        else:
            others.append(name)
    # A model that lacks its languages is found out before anything is written, and each pair is loaded once.
    for name, job in sorted(jobs.items(), key=lambda item: item[1].declared):
        system = system_for(job.declared)
        _log.info(f"{job.source.path} → {job.output}")
        with unless_it_fails(name), destination.writing(name), _warnings_about(job.source.path):
            translate_file(system, job, options)
            summary.translated.append(name)
    for name in others:
        with unless_it_fails(name):
            if destination.has_own_version(folder / name, name):
                summary.skipped[name] = "the output has a newer version of its own"
                _log.warning(f"Keeping {output / name}, which is newer than the input's. Delete it to get a copy.")
            else:
                destination.copy(folder / name, name)
                summary.copied.append(name)
    for name in listing.folders:
        with unless_it_fails(name):
            (output / name).mkdir(parents=True, exist_ok=True)
    return summary


def _fragments_in(paths: Iterable[Path], encoding: str) -> Iterator[str]:
    for path in paths:
        if suffix_of(path) in (*SUFFIXES["markdown"], *_OTHER_PAGES):
            with contextlib.suppress(UserError):  # A page that cannot be read is reported in its turn.
                yield from linked_fragments(Source(path, encoding).text())


@contextlib.contextmanager
def _warnings_about(path: Path) -> Iterator[None]:
    """Puts the file's name before the package's warnings, whichever module gives them."""
    make = logging.getLogRecordFactory()

    def named(*arguments: Any, **keywords: Any) -> logging.LogRecord:
        record = make(*arguments, **keywords)
        is_ours = str(record.name).startswith("jaxdocmt.") and record.levelno >= logging.WARNING
        if is_ours and str(path) not in record.getMessage():
            record.msg, record.args = f"{path}: {record.getMessage()}", ()
        return record

    logging.setLogRecordFactory(named)
    try:
        yield
    finally:
        logging.setLogRecordFactory(make)
