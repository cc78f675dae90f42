"""`jaxdocmt translate`."""

import argparse
import itertools
import logging
from collections.abc import Iterator
from pathlib import Path

from jaxdocmt.commands.check import Checking
from jaxdocmt.commands.model import open_system
from jaxdocmt.commands.streaming import arriving_blocks, check_paths, write_results
from jaxdocmt.commands.translate_file import Job, survey, translate_file
from jaxdocmt.errors import UserError, require
from jaxdocmt.systems.segments import Primer
from jaxdocmt.text.documents import read_rows
from jaxdocmt.text.formats.choosing import format_of
from jaxdocmt.text.formats.parts import Source
from jaxdocmt.text.formats.tsv import tsv_entries
from jaxdocmt.text.lines import STDIN
from jaxdocmt.text.nbest import format_entries

SEARCH = ("beam_size", "length_penalty", "temperature", "seed", "split_sentences", "source_contrast", "mbr_samples")

_log = logging.getLogger(__name__)


def run(options: argparse.Namespace) -> None:
    inputs = [options.input, options.doc_ids, options.primer]
    check_paths(inputs, options.output, model=options.model)
    primer = _read_primer(options)
    if options.input.is_dir():
        return _translate_folder(options, primer)
    if options.output.is_dir():
        require(options.input != STDIN, f"--output is the folder {options.output}. Give a file's name.")
        options.output /= options.input.name
        check_paths(inputs, options.output, model=options.model)
    if options.check:
        distinct = options.check != STDIN and options.check.resolve() != options.output.resolve()
        require(distinct, "--check needs a file of its own.")
        check_paths(inputs, options.check, "--check", options.model)
    job = _job(options, options.input, options.output)
    if options.nbest is not None:
        return _write_lists(options, job)
    system = open_system(options, *SEARCH)
    with Checking.beside(system, options) as checking:
        return translate_file(system, job, primer, options.context_sentences is None, checking)


def _job(options: argparse.Namespace, path: Path, output: Path) -> Job:
    format = format_of(path, options.format)
    require(format == "lines" or not options.doc_ids, f"--doc_ids is for lines, and {format} has documents of its own.")
    return survey(Job(Source(path, options.encoding, doc_ids=options.doc_ids, field=options.field), format, output))


def _read_primer(options: argparse.Namespace) -> Primer:
    if not options.primer:
        return []
    require(
        options.context_sentences != 0, "A primer is context, which --context_sentences=0 turns off. Leave one out."
    )
    entries = tsv_entries(Source(options.primer, options.encoding))
    pairs = [(entry.source, next(iter(entry.targets.values()))) for entry in entries]
    require(
        pairs and all(map(all, pairs)), f"Give {options.primer} a sentence, a tab and its translation on each line."
    )
    return pairs


def _write_lists(options: argparse.Namespace, job: Job) -> None:
    require(job.format == "lines", f"--nbest is for lines, and the input is {job.format}.")
    require(not (options.check or options.primer), "--nbest takes neither --check nor --primer.")
    blocks = arriving_blocks(read_rows([options.input], options.doc_ids, options.encoding))
    lists = open_system(options, *SEARCH).nbest_lines(blocks, options.nbest)
    write_results(map(format_entries, itertools.count(), lists), options.output, "Translated")


def _translate_folder(options: argparse.Namespace, primer: Primer) -> None:
    """A bad file does not stop the rest."""
    for flag in ("doc_ids", "nbest", "check"):
        require(getattr(options, flag) is None, f"--{flag} is for one file, and --input is a folder.")
    require(options.output != STDIN and not options.output.is_file(), "--input is a folder, so give --output one too.")
    require(
        not options.input.resolve().is_relative_to(options.output.resolve()),
        "--output holds the input, which its files could replace. Give another folder.",
    )
    paths, jobs, failed = [*_files_in(options.input, options.output)], list[Job](), list[Path]()
    require(paths, f"{options.input} has no files to translate.")

    def fail(path: Path, error: Exception) -> None:
        _log.warning(f"Leaving out {path}. {error}")
        failed.append(path)

    for path in paths:
        try:
            jobs.append(_job(options, path, options.output / path.relative_to(options.input)))
        except (UserError, OSError) as error:
            fail(path, error)
    if jobs:
        system = open_system(options, *SEARCH)
    for job in jobs:
        _log.info(f"{job.source.path} → {job.output}")
        try:
            job.output.parent.mkdir(parents=True, exist_ok=True)
            translate_file(system, job, primer, options.context_sentences is None)
        except (UserError, OSError) as error:
            fail(job.source.path, error)
    require(
        not failed, f"{len(failed):,} of {len(paths):,} files were not translated: {', '.join(map(str, failed[:10]))}."
    )


def _files_in(folder: Path, output: Path) -> Iterator[Path]:
    """At any depth, but for hidden ones and an earlier run's output."""
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        if path.is_file() and not hidden and not path.resolve().is_relative_to(output.resolve()):
            yield path
