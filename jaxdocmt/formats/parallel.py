"""Reads any file that holds sources with their translations."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

from jaxdocmt.errors import UserError, require
from jaxdocmt.files.lines import clean
from jaxdocmt.formats.names import PARALLEL_SUFFIXES, SUFFIXES, suffix_of
from jaxdocmt.formats.parts import Entry, Source
from jaxdocmt.formats.sgml import sgml_entries
from jaxdocmt.formats.tmx import tmx_entries
from jaxdocmt.formats.tsv import table_entries, table_rows
from jaxdocmt.formats.wmt_xml import wmt_xml_entries
from jaxdocmt.formats.xliff import xliff_entries
from jaxdocmt.formats.xml_files import name, read_root

_SGML_NAME = re.compile(r"(.*)[-.](?:src|ref)\.[\w-]+\.sgml?(?:\.gz)?", re.IGNORECASE)


def is_parallel(path: Path) -> bool:
    return suffix_of(path) in PARALLEL_SUFFIXES


def read_entries(source: Source, hypotheses: bool = False, format: str | None = None) -> Iterator[Entry]:
    """Yields a parallel file's entries, each text on one line. SGML has no sources."""
    for entry in _entries(source, hypotheses, format or suffix_of(source.path)):
        targets = {who: _one_line(text) for who, text in entry.targets.items()}
        yield entry._replace(source=_one_line(entry.source), targets=targets)


def read_pairs(source: Source) -> Iterator[Entry]:
    """Returns a parallel file's entries with their sources, which SGML keeps in a second file."""
    *others, own = files_of(source)
    entries = read_entries(dataclasses.replace(source, path=own))
    for other in others:
        sources = {(x.document, x.id): x.targets for x in read_entries(dataclasses.replace(source, path=other))}
        return (x._replace(source=next(iter(sources.get((x.document, x.id), {}).values()), "")) for x in entries)
    return entries


def files_of(source: Source) -> list[Path]:
    """Returns the files of a parallel set: the one given or, for SGML, NAME-src.en.sgm and NAME-ref.de.sgm."""
    if suffix_of(source.path) not in SUFFIXES["sgml"]:
        return [source.path]
    if not (stem := _SGML_NAME.fullmatch(source.path.name)):
        raise UserError(f"{source.path} is one side only. Name the two files NAME-src.LANG.sgm and NAME-ref.LANG.sgm.")
    files = []
    for side, language in zip(("src", "ref"), source.languages, strict=True):
        found = [
            path
            for path in sorted(source.path.parent.iterdir())
            if (own := _SGML_NAME.fullmatch(path.name))
            and own[1] == stem[1]
            and f".{language}.sgm".lower() in path.name.lower()
        ]
        require(found, f"There is no {stem[1]}-{side}.{language}.sgm beside {source.path}.")
        files.append(found[0])
    return files


def find_parallel(prefix: Path) -> Path | None:
    """Returns the parallel file that `prefix` names, with or without its suffix."""
    if prefix.is_file() and is_parallel(prefix):
        return prefix
    siblings = filter(is_parallel, sorted(prefix.parent.iterdir())) if prefix.parent.is_dir() else ()
    found = {suffix_of(path): path for path in siblings if _stem(path) == prefix.name.lower()}
    require(len(found) < 2, f"{' and '.join(map(str, found.values()))} all exist. Keep the one that you mean.")
    return next(iter(found.values()), None)


def _stem(path: Path) -> str:
    sgml = _SGML_NAME.fullmatch(path.name)
    return sgml[1].lower() if sgml else Path(path.name.lower().removesuffix(".gz")).stem


def _entries(source: Source, hypotheses: bool, suffix: str) -> Iterator[Entry]:
    if suffix in ("csv", "tsv"):
        return table_entries(table_rows(source, suffix == "tsv"), source)
    if suffix in ("tmx", *SUFFIXES["sgml"]):
        return (tmx_entries if suffix == "tmx" else sgml_entries)(source)
    root = read_root(source)
    is_xliff = name(root) == "xliff" or suffix in SUFFIXES["xliff"]
    return xliff_entries(source, root) if is_xliff else wmt_xml_entries(source, root, hypotheses)


def _one_line(text: str) -> str:
    return clean(" ".join(line.strip() for line in re.split(r"[\r\n]+", text)))
