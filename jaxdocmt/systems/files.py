"""Translates a file, or the prose in a folder, whose other files it copies."""

import contextlib
import dataclasses
import functools
import itertools
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from jaxdocmt.errors import UserError, require
from jaxdocmt.files.folders import OutputFolder, is_hidden, listing_of
from jaxdocmt.files.lines import STDIN, Saved, name_of
from jaxdocmt.files.protection import ProtectedFiles, check_paths
from jaxdocmt.formats.choosing import format_in_folder, format_of
from jaxdocmt.formats.markdown.anchors import linked_fragments
from jaxdocmt.formats.names import KINDS, SUFFIXES, suffix_of
from jaxdocmt.formats.parts import Source
from jaxdocmt.formats.tsv import tsv_entries
from jaxdocmt.systems.aids import NO_AIDS, Aids
from jaxdocmt.systems.file_jobs import (
    Job,
    Opener,
    Pieces,
    SharedStreamError,
    open_quietly,
    survey,
    translate_jobs,
    write_job,
)
from jaxdocmt.systems.segments import Primer
from jaxdocmt.systems.sentence_pairs import TranslatedFile, sentence_pairs
from jaxdocmt.systems.side_outputs import SavedMemory, SideOutput
from jaxdocmt.systems.system import System

SystemFor = Callable[[tuple[str, str]], System]  # It gets the languages that a file declares, which may be empty.
_OTHER_PAGES = ("mdx", "html", "htm")  # Their links into Markdown pages have to work too.

_log = logging.getLogger(__name__)


@dataclasses.dataclass
class Summary:
    """What became of each file. One of a folder goes by its path within that folder."""

    translated: list[Path] = dataclasses.field(default_factory=list)
    copied: list[Path] = dataclasses.field(default_factory=list)
    replaced: list[Path] = dataclasses.field(default_factory=list)  # Of a folder's files, those that were there before.
    failed: dict[Path, str] = dataclasses.field(default_factory=dict)  # With the cause.
    skipped: dict[Path, str] = dataclasses.field(default_factory=dict)  # Such as a broken link, with the reason.
    warnings: dict[Path, list[str]] = dataclasses.field(default_factory=dict)  # Each names the lines to look at.


@dataclasses.dataclass(frozen=True, kw_only=True)
class FileTranslation:
    """A request to translate a file or a folder."""

    source: Source
    output: Path
    into_folder: bool = False  # The output was written with a last slash, which a `Path` drops.
    system_for: SystemFor
    format: str | None = None
    aids: Aids = NO_AIDS
    model: str | None = None  # With `other_inputs`, what must not be written over.
    other_inputs: Sequence[Path | None] = ()
    side_outputs: Sequence[SideOutput] = ()
    opener: Opener = open_quietly

    def run(self) -> Summary:
        summary = self._folder() if self.source.path.is_dir() else self._file()
        for side in self.side_outputs:
            side.write(summary.failed)
        return summary

    def _file(self) -> Summary:
        job = self.job()
        system = self.system_for(job.declared)
        for _, pieces in translate_jobs(system, [job], self._aids):
            warnings = self._write(system, job, pieces)
        for warning in warnings:
            _log.warning(warning)
        return Summary(translated=[self.source.path], warnings={self.source.path: warnings} if warnings else {})

    def job(self) -> Job:
        """Checks a lone file and its output. That is done before the model is loaded, which takes seconds."""
        source, output = self.source, self.output
        require(self.format in (None, *KINDS), f"The format is {self.format!r}. Use {', '.join(KINDS)}.")
        if self.into_folder:
            output.mkdir(exist_ok=True)
        if output.is_dir():
            require(source.path != STDIN, f"--output is the folder {output}. Give a file's name.")
            output /= source.path.name
        check_paths([source.path, source.doc_ids, *self._inputs], output, model=self.model)
        self._check_side_outputs([source.path, source.doc_ids], [output])
        format = format_of(source.path, self.format, self._source_language)
        require(
            format == "lines" or not source.doc_ids, f"--doc_ids is for lines, and {format} has documents of its own."
        )
        is_shown = KINDS[format].packed and output == STDIN and sys.stdout.isatty()
        require(not is_shown, f"A terminal cannot show {format.upper()}. Give --output a file's name.")
        return survey(Job(source, format, output, _as_text(name_of(Path(source.path.name)))))

    @property
    def aid_paths(self) -> list[Path]:
        return self._aids.paths

    @property
    def _inputs(self) -> list[Path | None]:
        return [*self.other_inputs, *self.aid_paths]

    @functools.cached_property
    def _aids(self) -> Aids:
        """The memory that a run saves need not exist before the first, so that one command serves every run."""
        absent = [x for x in self.side_outputs if isinstance(x, SavedMemory) and not x.path.exists()]
        kept = [x for x in self.aids.memories if isinstance(x, Mapping) or not any(y.is_at(Path(x)) for y in absent)]
        return dataclasses.replace(self.aids, memory=kept, for_folder=self.source.path.is_dir())

    def _check_side_outputs(self, inputs: Sequence[Path | None], outputs: Sequence[Path]) -> None:
        """None may replace an input or another output, though a saved memory may be one that is read."""
        for side in self.side_outputs:
            others = [*outputs, self.output, *(x.path for x in self.side_outputs if x is not side)]
            require(not any(map(side.is_at, others)), f"{side.flag} needs a file of its own.")
            aids = dataclasses.replace(self._aids, memory=None) if isinstance(side, SavedMemory) else self._aids
            protected = ProtectedFiles([*inputs, *self.other_inputs, *aids.paths], self.model)
            protected.require_harmless(side.path, side.flag)
            if STDIN in outputs and side.path.is_file():  # The shell may have sent standard output there.
                ProtectedFiles([side.path]).require_harmless(STDIN)
            folder = side.path.parent
            will_be_made = self.source.path.is_dir() and folder.resolve() == self.output.resolve()
            require(folder.is_dir() or will_be_made, f"Cannot write {side.path}: the folder {folder} does not exist.")

    def _write(self, system: System, job: Job, pieces: Pieces) -> list[str]:
        """Writes a file's translation, tells the side outputs of it, and returns its warnings."""
        if not self.side_outputs:
            return write_job(job, pieces, self.opener(system, job))
        pieces, copies = itertools.tee(pieces)
        warnings = write_job(job, pieces, self.opener(system, job))
        pairs = [*sentence_pairs((translated for _, translated in copies), system.languages)]
        file = TranslatedFile(
            job.name, system.languages, pairs, job.source.warnings, job.unit.replace("paragraph", "¶")
        )
        for side in self.side_outputs:
            side.add(file, system, self._aids.guidance(system.languages))
        return warnings

    def _source_language(self) -> str:
        return self.system_for(("", "")).languages[0]

    def _folder(self) -> Summary:
        """A bad file does not stop the rest, but a harmful output stops all at the start."""
        folder, output = self.source.path, self.output
        require(not self.source.doc_ids, "--doc_ids is for one file, and --input is a folder.")
        require(output != STDIN, "--input is a folder, so --output must name a folder too.")
        check_paths(self._inputs, output, model=self.model)
        destination, listing = OutputFolder(output, folder), listing_of(folder, output)
        earlier = [side for side in self.side_outputs if side.is_from_a_run()]
        listing.files[:] = [name for name in listing.files if not any(side.is_at(folder / name) for side in earlier)]
        self._check_side_outputs([folder / x for x in listing.files], [output / x for x in listing.files])
        require(listing.files, f"{folder} has no files to translate.")
        protected = ProtectedFiles([*self._inputs, *(folder / name for name in listing.files)], self.model)
        for name in listing.files:
            destination.require_harmless(name, protected)
        for name, reason in listing.skipped.items():
            _log.warning(f"Leaving out {folder / name}: {reason}.")
        summary, existing = Summary(skipped=listing.skipped), {x for x in listing.files if (output / x).exists()}
        unless_it_fails = functools.partial(_unless_it_fails, summary, folder)
        jobs, others = list[Job](), list[Path]()
        linked = frozenset(_fragments_in([folder / name for name in listing.files], self.source.encoding))
        for name in listing.files:
            own = dataclasses.replace(self.source, path=folder / name, linked=linked, saved=Saved(), warnings=[])
            if not is_hidden(name) and (format := format_in_folder(own, self.format, self._source_language)):
                with unless_it_fails(name):
                    jobs.append(survey(Job(own, format, output / name, _as_text(name.as_posix()))))
            else:
                others.append(name)
        self._translate_all(jobs, destination, summary)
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
        summary.replaced = [name for name in summary.translated + summary.copied if name in existing]
        return summary

    def _translate_all(self, jobs: list[Job], destination: OutputFolder, summary: Summary) -> None:
        """A model that lacks its languages is found out before anything is written, and each pair is loaded once."""

        folder = self.source.path

        def write(system: System, job: Job, pieces: Pieces) -> None:
            name = job.source.path.relative_to(folder)
            _log.info(f"{job.source.path} → {job.output}")
            with _unless_it_fails(summary, folder, name), destination.writing(name):
                for warning in self._write(system, job, pieces):
                    _log.warning(f"{job.source.path}: {warning}")
                    summary.warnings.setdefault(name, []).append(warning)
                summary.translated.append(name)

        def kind(job: Job) -> tuple[tuple[str, str], bool]:
            return job.declared, job.has_targets

        for (declared, _), alike in itertools.groupby(sorted(jobs, key=kind), kind):
            system, left = self.system_for(declared), [*alike]
            self._aids.read(system.languages)  # A fault in one of them is no fault of a file.
            with contextlib.suppress(SharedStreamError):
                for job, pieces in translate_jobs(system, [*left], self._aids) if len(left) > 1 else ():
                    write(system, job, pieces)
                    left.pop(0)
            for job in left:  # After an error of the system, each goes alone, so that only the one at fault fails.
                with _unless_it_fails(summary, folder, job.source.path.relative_to(folder)):
                    for _, pieces in translate_jobs(system, [job], self._aids):
                        write(system, job, pieces)


def read_primer(path: Path, encoding: str) -> Primer:
    pairs = [(entry.source, next(iter(entry.targets.values()))) for entry in tsv_entries(Source(path, encoding))]
    require(pairs and all(map(all, pairs)), f"Give {path} a sentence, a tab and its translation on each line.")
    return pairs


def _as_text(name: str) -> str:
    """A file's name may hold bytes that are no UTF-8."""
    return os.fsencode(name).decode(errors="replace")


@contextlib.contextmanager
def _unless_it_fails(summary: Summary, folder: Path, name: Path) -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        _log.warning(f"Leaving out {folder / name}. {error}")
        summary.failed[name] = str(error)


def _fragments_in(paths: Iterable[Path], encoding: str) -> Iterator[str]:
    for path in paths:
        if suffix_of(path) in (*SUFFIXES["markdown"], *_OTHER_PAGES):
            with contextlib.suppress(UserError):  # A page that cannot be read is reported in its turn.
                yield from linked_fragments(Source(path, encoding).text())
