"""`jaxdocmt translate`."""

import argparse
import contextlib
import functools
import itertools
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxdocmt.commands.check import Checking
from jaxdocmt.commands.model import open_system
from jaxdocmt.commands.streaming import opened, write_results
from jaxdocmt.errors import require
from jaxdocmt.files.lines import STDIN
from jaxdocmt.files.protection import check_paths
from jaxdocmt.formats.nbest import format_entries
from jaxdocmt.formats.parts import Source
from jaxdocmt.report.review import side_outputs
from jaxdocmt.systems.aids import Aids
from jaxdocmt.systems.file_jobs import Job, Output
from jaxdocmt.systems.files import FileTranslation, Summary, SystemFor, read_primer
from jaxdocmt.systems.segments import Translated
from jaxdocmt.systems.system import System
from jaxdocmt.text.documents import arriving_blocks, read_rows
from jaxdocmt.text.languages import LanguageNeeded

MOST_NAMED = 20  # Files, in a line of a folder's summary.

_log = logging.getLogger(__name__)


def run(options: argparse.Namespace) -> None:
    (output, into_folder), inputs = options.output, [options.input, options.doc_ids, options.primer]
    check_paths(inputs)
    require(
        not options.primer or options.context_sentences != 0,
        "A primer is context, which --context_sentences=0 turns off. Leave one out.",
    )
    aids = Aids(
        primer=read_primer(options.primer, options.encoding) if options.primer else (),
        glossary=options.glossary,
        formality=options.formality,
        memory=options.memory,
        encoding=options.encoding,
    )
    request = FileTranslation(
        source=Source(options.input, options.encoding, doc_ids=options.doc_ids, field=options.field),
        output=output,
        into_folder=into_folder,
        system_for=_system_opener(options),
        format=options.format,
        aids=aids,
        model=options.model,
        other_inputs=[options.primer],
        side_outputs=side_outputs(options.input, options.save_memory, options.report),
        opener=functools.partial(_opened, options, aids),
    )
    if options.input.is_dir():
        for flag in ("nbest", "check"):
            require(getattr(options, flag) is None, f"--{flag} is for one file, and --input is a folder.")
        _report(request.run())
    elif options.nbest is not None:
        _write_lists(options, request)
    else:
        if options.check:
            output = output / options.input.name if into_folder or output.is_dir() else output
            others = [x.resolve() for x in (output, options.save_memory, options.report) if x]
            require(
                options.check != STDIN and options.check.resolve() not in others, "--check needs a file of its own."
            )
            check_paths([*inputs, *request.aid_paths], options.check, "--check", options.model)
        request.run()


@contextlib.contextmanager
def _opened(options: argparse.Namespace, aids: Aids, system: System, job: Job) -> Iterator[Output]:
    """Opens a file's output with a progress bar, and the file of `--check`."""
    with (
        Checking.beside(
            system, _with_languages(options, system.languages) if any(job.declared) else options, aids
        ) as checking,
        opened(job.output, "Translated", job.segments, "line" if job.format == "lines" else "segment") as (
            file,
            advance,
        ),
    ):

        def note(done: int, translated: Translated) -> None:
            if checking:
                checking.add(translated.segment, translated.content, with_line=job.format != "lines")
            advance(done)

        yield file, note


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


def _write_lists(options: argparse.Namespace, request: FileTranslation) -> None:
    job = request.job()
    require(job.format == "lines", f"--nbest is for lines, and the input is {job.format}.")
    for flag in ("check", "primer", "glossary", "formality", "memory", "save_memory", "report"):
        require(not getattr(options, flag), f"--nbest lists the model's own translations, and takes no --{flag}.")
    blocks = arriving_blocks(read_rows([options.input], options.doc_ids, options.encoding))
    lists = request.system_for(job.declared).nbest_lines(blocks, options.nbest)
    write_results(map(format_entries, itertools.count(), lists), job.output, "Translated")


def _report(summary: Summary) -> None:
    counted = {"Translated": summary.translated, "Copied unchanged": summary.copied, "Replaced": summary.replaced}
    for label, names in counted.items():
        if names or label != "Replaced":
            _log.info(f"{label}: {len(names):,} file{'s' * (len(names) != 1)}{_listed(names)}.")
    total, failed = len(summary.translated) + len(summary.copied) + len(summary.failed), [*summary.failed]
    require(not failed, f"{len(failed):,} of {total:,} files were left out{_listed(failed)}.")


def _listed(names: Sequence[Path]) -> str:
    """Names the first few files, and counts the others by their suffix."""
    counts = Counter(name.suffix.lower() or "without a suffix" for name in names[MOST_NAMED:])
    others = ", ".join(f"{count:,} {suffix}" for suffix, count in counts.most_common())
    return f" ({', '.join(map(str, names[:MOST_NAMED]))}{f'; also {others}' if others else ''})" if names else ""
