"""Writes documents as a corpus folder."""

import contextlib
import itertools
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from jaxdocmt.data.public.sources import Document, Splits
from jaxdocmt.files.lines import MAX_LINE_BYTES
from jaxdocmt.progress import Progress

_log = logging.getLogger(__name__)


def export(splits: Splits, languages: Sequence[str], folder: Path, progress: Progress) -> None:
    for split, documents in splits.items():
        _export_split(documents, languages, folder / split, progress)


def _export_split(documents: Iterable[Document], languages: Sequence[str], prefix: Path, progress: Progress) -> None:
    documents = iter(documents)
    first = next(documents, None)
    if first is None:
        return
    lines = too_long = 0
    with contextlib.ExitStack() as stack:
        suffixes = [*languages, "docids"] if first.id else languages
        files = [stack.enter_context(open(f"{prefix}.{suffix}", "wb")) for suffix in suffixes]
        advance = stack.enter_context(progress(f"Writing {prefix.name}", None, "line"))
        for document in itertools.chain([first], documents):
            ids = [_as_line(document.id)] if first.id else []
            for row in zip(*document.sides, strict=True):
                texts = [*map(_as_line, row)]
                if max(map(len, texts)) > MAX_LINE_BYTES:  # One such line would make the whole file unreadable.
                    texts, too_long = [text * (len(text) <= MAX_LINE_BYTES) for text in texts], too_long + 1
                if ids or any(texts):  # Without ids, a blank line would make documents of unrelated lines.
                    for file, text in zip(files, texts + ids, strict=True):
                        file.write(text + b"\n")
                    lines += 1
            advance(lines)
    _log.info(f"Lines of {prefix.name}: {lines:,}, {'with' if first.id else 'without'} document ids.")
    if too_long:
        _log.warning(f"Lines of {prefix.name} that were emptied for being over {MAX_LINE_BYTES:,} bytes: {too_long:,}.")


def _as_line(text: str) -> bytes:
    return text.replace("\r", " ").replace("\n", " ").strip().encode()
