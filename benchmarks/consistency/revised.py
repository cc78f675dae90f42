"""What the measurements of revised drafts share."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import jaxdocmt
from jaxdocmt.formats.parts import Known, Segment
from jaxdocmt.runtime.process import prepare_process
from jaxdocmt.text.documents import in_blocks
from jaxdocmt.text.markup.marks import plain

if TYPE_CHECKING:
    from jaxdocmt.systems.system import System

MODEL = "google-t5/t5-small"
Document = Sequence[tuple[str, str | None]]  # Each source, with its translation if that is given.


def parser(description: str | None, lines: int | None) -> argparse.ArgumentParser:
    prepare_process()
    own = argparse.ArgumentParser(description=description)
    own.add_argument("data", type=Path)
    own.add_argument("--lines", type=int, default=lines)
    return own


def load(target_lang: str = "de", context_sentences: int | None = None) -> "System":
    return jaxdocmt.load(MODEL, source_lang="en", target_lang=target_lang, context_sentences=context_sentences)


def drafts_and_translations(system: "System", documents: Sequence[Document]) -> list[list[tuple[str, str]]]:
    """Returns each line's draft, which is what `context_sentences=0` writes, and its translation."""
    segments = (
        Segment([source], opens_document=not at, known=Known([known]) if known else None)
        for document in documents
        for at, (source, known) in enumerate(document)
    )
    found = (
        (" ".join(row.draft or row.text for row in x.rows), plain(x.content))
        for x in system.stream(in_blocks(segments))
    )
    return [[next(found) for _ in document] for document in documents]
