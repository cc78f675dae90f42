"""The English-Russian subtitles of Voita, Sennrich and Titov (2019)."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jaxdocmt.data.public.archives import unpack
from jaxdocmt.data.public.sources import (
    Corpus,
    Document,
    RemoteFile,
    Splits,
    published_lines,
    side_by_side,
    unrelated_lines,
)

_LANGUAGES = ("en", "ru")
_SPLITS = ("train", "dev", "test")
_SEPARATOR = " _eos "
_SUBWORD_MARK = " `"


def subtitles() -> list[Corpus]:
    parallel = [_on_dropbox("5drjpx07541eqst", "acl19_good_translation_wrong_in_context.zip")]
    mono = [_on_dropbox("06i1yz5zxy2o1ve", "emnlp19_docrepair.zip")]
    return [
        Corpus(name=f"opensubtitles-en-ru/{part}", files=files, languages=languages, read=read)
        for part, files, languages, read in [
            ("sentences", parallel, _LANGUAGES, _sentences),
            ("documents", parallel, _LANGUAGES, _documents),
            ("mono", mono, _LANGUAGES[1:], _monolingual),
        ]
    ]


def _on_dropbox(key: str, name: str) -> RemoteFile:
    return RemoteFile(f"https://www.dropbox.com/s/{key}/{name}?dl=1", name)


def _sentences(downloads: Sequence[Path], scratch: Path) -> Splits:
    """Returns the sentence pairs as a training split. Every system uses the documents' dev and test sets."""
    names = [f"context_agnostic/{language}_train" for language in _LANGUAGES]
    return {"train": unrelated_lines(unpack(downloads[0], scratch, names))}


def _documents(downloads: Sequence[Path], scratch: Path) -> Splits:
    return {
        split: _groups(unpack(downloads[0], scratch, [f"context_aware/{language}_{split}" for language in _LANGUAGES]))
        for split in _SPLITS
    }


def _groups(paths: Iterable[Path]) -> Iterator[Document]:
    for number, row in enumerate(side_by_side(paths), start=1):
        yield Document(str(number), [text.split(_SEPARATOR) for text in row])


def _monolingual(downloads: Sequence[Path], scratch: Path) -> Splits:
    """Returns the Russian documents, which are DocRepair's targets. They come in lower case, and cut into subwords."""
    [targets] = unpack(downloads[0], scratch, ["train.dst"])
    return {
        "train": (
            Document(str(number), [[text.replace(_SUBWORD_MARK, "") for text in line.split(_SEPARATOR)]])
            for number, line in enumerate(published_lines(targets), start=1)
        )
    }
