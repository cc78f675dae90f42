"""`jaxdocmt translate`."""

import argparse
import dataclasses
import functools
import itertools
import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from jaxdocmt.commands.check import Checking
from jaxdocmt.commands.model import open_system
from jaxdocmt.commands.streaming import arriving_blocks, check_paths, opened, write_results
from jaxdocmt.errors import require
from jaxdocmt.files.lines import STDIN
from jaxdocmt.files.protection import ProtectedFiles
from jaxdocmt.formats.choosing import format_of
from jaxdocmt.formats.nbest import format_entries
from jaxdocmt.formats.parts import Source
from jaxdocmt.formats.tsv import tsv_entries
from jaxdocmt.systems.files import FileOptions, Job, survey, translate_file
from jaxdocmt.systems.folders import SystemFor, translate_folder
from jaxdocmt.systems.segments import Primer
from jaxdocmt.systems.system import System
from jaxdocmt.text.documents import read_rows
from jaxdocmt.text.languages import LanguageNeeded

MOST_NAMED = 20  # Files, in a line of a folder's summary.

_log = logging.getLogger(__name__)


def run(options: argparse.Namespace) -> None:
    inputs = [options.input, options.doc_ids, options.primer]
    check_paths(inputs, options.output, model=options.model)
    system_for = _system_opener(options)
    file_options = FileOptions(
        primer=_read_primer(options),
        adds_context=options.context_sentences is None,
        opened=lambda job: opened(
            job.output, "Translated", job.segments, "line" if job.format == "lines" else "segment"
        ),
        blocks=arriving_blocks,
    )
    if options.input.is_dir():
        return _translate_folder(options, system_for, file_options)
    if options.output.is_dir():
        require(options.input != STDIN, f"--output is the folder {options.output}. Give a file's name.")
        options.output /= options.input.name
        check_paths(inputs, options.output, model=options.model)
    if options.check:
        distinct = options.check != STDIN and options.check.resolve() != options.output.resolve()
        require(distinct, "--check needs a file of its own.")
        check_paths(inputs, options.check, "--check", options.model)
    format = format_of(options.input, options.format, lambda: system_for(("", "")).languages[0])
    require(format == "lines" or not options.doc_ids, f"--doc_ids is for lines, and {format} has documents of its own.")
    job = survey(
        Job(
            Source(options.input, options.encoding, doc_ids=options.doc_ids, field=options.field),
            format,
            options.output,
        )
    )
    if options.nbest is not None:
        return _write_lists(options, job, system_for)
    system = system_for(job.declared)
    with Checking.beside(
        system, _with_languages(options, system.languages) if any(job.declared) else options
    ) as checking:
        if checking:
            file_options = dataclasses.replace(
                file_options, on_segment=functools.partial(checking.add, with_line=format != "lines")
            )
        return translate_file(system, job, file_options)


def _system_opener(options: argparse.Namespace) -> SystemFor:
    """A model that knows several languages takes those of the file, where the flags name none."""

    @functools.lru_cache(maxsize=1)
    def opened_with(languages: tuple[str, str]) -> System:
        return open_system(_with_languages(options, languages))

    @functools.lru_cache(maxsize=1)
    def system_for(declared: tuple[str, str]) -> System:
        try:
            return opened_with(("", ""))
        except LanguageNeeded:
            if not any(declared):
                raise
        _log.info(f"The file's languages are {' and '.join(x or 'not named' for x in declared)}.")
        return opened_with(declared)

    return system_for


def _with_languages(options: argparse.Namespace, languages: tuple[str, str]) -> argparse.Namespace:
    flags = zip(("source_lang", "target_lang"), languages, strict=True)
    return argparse.Namespace(**vars(options) | {flag: getattr(options, flag) or x or None for flag, x in flags})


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


def _write_lists(options: argparse.Namespace, job: Job, system_for: SystemFor) -> None:
    require(job.format == "lines", f"--nbest is for lines, and the input is {job.format}.")
    require(not (options.check or options.primer), "--nbest takes neither --check nor --primer.")
    blocks = arriving_blocks(read_rows([options.input], options.doc_ids, options.encoding))
    lists = system_for(job.declared).nbest_lines(blocks, options.nbest)
    write_results(map(format_entries, itertools.count(), lists), options.output, "Translated")


def _translate_folder(options: argparse.Namespace, system_for: SystemFor, file_options: FileOptions) -> None:
    for flag in ("doc_ids", "nbest", "check"):
        require(getattr(options, flag) is None, f"--{flag} is for one file, and --input is a folder.")
    require(options.output != STDIN, "--input is a folder, so give --output one too.")
    source, guard = (
        Source(options.input, options.encoding, field=options.field),
        ProtectedFiles([options.primer], options.model),
    )
    summary = translate_folder(system_for, source, options.output, guard, file_options, options.format)
    for label, names in (("Translated", summary.translated), ("Copied unchanged", summary.copied)):
        _log.info(f"{label}: {len(names):,} file{'s' * (len(names) != 1)}{_listed(names)}.")
    total = len(summary.translated) + len(summary.copied) + len(summary.failed)
    require(
        not summary.failed, f"{len(summary.failed):,} of {total:,} files were left out{_listed([*summary.failed])}."
    )


def _listed(names: Sequence[Path]) -> str:
    """Names the first few files, and counts the others by their suffix."""
    counts = Counter(name.suffix.lower() or "without a suffix" for name in names[MOST_NAMED:])
    others = ", ".join(f"{count:,} {suffix}" for suffix, count in counts.most_common())
    return f" ({', '.join(map(str, names[:MOST_NAMED]))}{f'; also {others}' if others else ''})" if names else ""
