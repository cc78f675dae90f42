"""WMT's test sets, its English-German training data of 2017, and News Crawl."""

import base64
import gzip
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxdocmt.data.public.archives import reporting_damage, unpack
from jaxdocmt.data.public.sources import Corpus, Document, RemoteFile, Splits, unrelated_lines
from jaxdocmt.errors import UserError, require
from jaxdocmt.formats.parts import Source
from jaxdocmt.formats.sgml import sgml_entries
from jaxdocmt.formats.wmt_xml import wmt_xml_entries
from jaxdocmt.formats.xml_files import read_root

# The stem of the two sides, the archive, and its SHA-256 as TensorFlow Datasets lists it.
_TRAINING_2017 = [
    (
        "europarl-v7.de-en",
        "https://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz",
        "0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7",
    ),
    (
        "commoncrawl.de-en",
        "https://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz",
        "c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5",
    ),
    (
        "news-commentary-v12.de-en",
        "https://data.statmt.org/wmt17/translation-task/training-parallel-nc-v12.tgz",
        "2b45f30ef1d550d302fd17dd3a5cbe19134ccc4c2cf50c2dae534aee600101a2",
    ),
    (
        "rapid2016.de-en",
        "https://data.statmt.org/wmt18/translation-task/rapid2016.tgz",
        "41557dd5d8f0ed3a6d98bce3b798b1a9d3b68361eb99d902329ddbb943a6b55a",
    ),
]


class _TestSet(NamedTuple):
    archive: RemoteFile
    members: Sequence[str]  # The source and the reference in SGML, or one XML file.
    translator: str  # Whose reference, in XML.

    def documents(self, download: Path, scratch: Path) -> Iterator[Document]:
        sources = [*map(Source, unpack(download, scratch, self.members))]
        rows = _sgml_rows(*sources) if len(sources) > 1 else _xml_rows(sources[0], self.translator)
        for name, document in itertools.groupby(rows, lambda row: row[0]):
            yield Document(name, [*zip(*document, strict=True)][1:])


def wmt_test_set(edition: str, source: str, target: str) -> list[Corpus]:
    found = _look_up(edition, f"{source}-{target}")
    return [
        Corpus(
            name=f"{edition}/{source}-{target}",
            files=[found.archive],
            languages=(source, target),
            read=lambda downloads, scratch: {"test": found.documents(downloads[0], scratch)},
        )
    ]


def wmt17_english_german() -> list[Corpus]:
    training = [RemoteFile(url, url.rpartition("/")[2], f"sha256:{digest}") for _, url, digest in _TRAINING_2017]
    tests = {f"newstest20{year}": _look_up(f"wmt{year}", "en-de") for year in range(16, 20)}
    german_originals = _look_up("wmt19", "de-en")

    def read(downloads: Sequence[Path], scratch: Path) -> Splits:
        archives = zip(tests.items(), downloads[len(training) :], strict=True)
        swapped = (Document(name, sides[::-1]) for name, sides in german_originals.documents(downloads[-1], scratch))
        return {
            **{name: test.documents(archive, scratch) for (name, test), archive in archives},
            "newstest2019-reversed": swapped,
            "train": _training_lines(downloads[: len(training)], scratch),
        }

    files = [*training, *(test.archive for test in tests.values())]
    return [Corpus(name="wmt17-en-de", files=files, languages=("en", "de"), read=read)]


def news_crawl(year: str, language: str) -> list[Corpus]:
    name = f"news-docs.{year}.{language}.filtered.gz"
    return [
        Corpus(
            name=f"newscrawl{year}-{language}",
            files=[RemoteFile(f"https://data.statmt.org/news-crawl/doc/{language}/{name}", name)],
            languages=(language,),
            read=lambda downloads, _: {"train": _articles(downloads[0])},
        )
    ]


def _look_up(edition: str, pair: str) -> _TestSet:
    from sacrebleu import DATASETS  # Slow to import.

    editions = sorted(name for name in DATASETS if name.startswith("wmt") and "/" not in name)
    require(edition in editions, f"sacrebleu lists no test set {edition}. Use {editions[0]} to {editions[-1]}.")
    listed: Any = DATASETS[edition]
    require(pair in listed.langpairs, f"{edition} has no {pair}. Its pairs are: {', '.join(sorted(listed.langpairs))}.")
    url, entry = listed.data[0], listed.langpairs[pair]
    members, own_settings = ([entry["path"]], entry) if isinstance(entry, dict) else (entry, {})
    translators = {"refs": [""], **listed.kwargs, **own_settings}["refs"]
    archive = RemoteFile(url, f"{edition}/{url.rpartition('/')[2]}", f"md5:{listed.md5[0]}")
    return _TestSet(archive, members[:2], translators[0])


def _sgml_rows(source: Source, reference: Source) -> Iterable[tuple[str, str, str]]:
    """Reads an SGML test set, pairing its segments by their order as sacrebleu does."""
    originals, translations = ([*sgml_entries(side)] for side in (source, reference))
    require(
        len(originals) == len(translations),
        f"{source.path.name} has {len(originals):,} segments but {reference.path.name} has {len(translations):,}.\n"
        "Use sacrebleu's --echo for this set, and please report it.",
    )
    for original, translation in zip(originals, translations, strict=True):
        yield original.document, next(iter(original.targets.values())), next(iter(translation.targets.values()))


def _xml_rows(source: Source, translator: str) -> Iterable[tuple[str, str, str]]:
    """Reads an XML test set without its test suites and untranslated segments, which are not in the official set."""
    root = read_root(source)
    for document in root.findall(".//doc[@testsuite]"):
        document.getparent().remove(document)
    entries = (entry for entry in wmt_xml_entries(source, root) if any(entry.targets.values()))
    return ((entry.document, entry.source, entry.targets.get(translator, "")) for entry in entries)


def _training_lines(archives: Sequence[Path], scratch: Path) -> Iterator[Document]:
    for (stem, *_), archive in zip(_TRAINING_2017, archives, strict=True):
        yield from unrelated_lines(unpack(archive, scratch, [f"{stem}.en", f"{stem}.de"]))


def _articles(path: Path) -> Iterator[Document]:
    """Reads News Crawl, whose lines have a date and an article twice in base64, first with a sentence a line."""
    with reporting_damage(path), gzip.open(path) as file:
        for number, line in enumerate(file, start=1):
            try:
                text = base64.b64decode(line.split(b"\t")[1].strip(), validate=True).decode(errors="replace")
            except (IndexError, ValueError):
                raise UserError(
                    f"Line {number:,} of {path} is not a date and an article in base64.\n"
                    "Delete the file and run the command again."
                ) from None
            yield Document(str(number), [[*filter(str.strip, text.split("\n"))]])
