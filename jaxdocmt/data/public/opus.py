"""Any corpus of OPUS, in the form that it calls Moses."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jaxdocmt.data.public.archives import unpack
from jaxdocmt.data.public.sources import Corpus, Document, RemoteFile, Splits, side_by_side, unrelated_lines
from jaxdocmt.errors import require
from jaxdocmt.text.documents import batched

MOST_SENTENCES = 10_000  # In an example. A "document" of a crawled corpus can be all of it.


def opus_corpus(corpus: str, version: str, source: str, target: str) -> list[Corpus]:
    require(source != target, f"OPUS has no pairs of {source} with itself. Name two languages.")
    languages = sorted([source, target])

    def read(downloads: Sequence[Path], scratch: Path) -> Splits:
        paths = unpack_opus(downloads[0], scratch, corpus, languages)
        return {"train": _documents(paths) if len(paths) > len(languages) else unrelated_lines(paths)}

    name = f"opus/{corpus}/{version}/{source}-{target}"
    return [Corpus(name=name, files=[opus_file(corpus, version, languages)], languages=languages, read=read)]


def opus_file(corpus: str, version: str, languages: Sequence[str]) -> RemoteFile:
    folder, name = f"OPUS-{corpus}/{version}", f"{'-'.join(languages)}.txt.zip"
    return RemoteFile(f"https://object.pouta.csc.fi/{folder}/moses/{name}", f"{folder}/{name}")


def unpack_opus(archive: Path, scratch: Path, corpus: str, languages: Sequence[str]) -> list[Path]:
    """Returns the two sides' files, and then that of the ids if there is one, whose lines begin with two paths."""
    stem = f"{corpus}.{'-'.join(languages)}"
    return unpack(archive, scratch, [f"{stem}.{language}" for language in languages], optional=[f"{stem}.ids"])


def _documents(paths: Iterable[Path]) -> Iterator[Document]:
    for name, rows in itertools.groupby(side_by_side(paths), lambda row: " ".join(row[2].split("\t")[:2])):
        for stretch in batched(rows, MOST_SENTENCES):
            yield Document(name, [*zip(*stretch, strict=True)][:2])
