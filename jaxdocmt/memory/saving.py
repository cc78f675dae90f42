"""Adds translations to a TMX file, and keeps all that it has."""

import datetime
import hashlib
import os
import tempfile
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from importlib import metadata
from pathlib import Path

import filelock
from lxml import etree

from jaxdocmt.errors import require
from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.files.lines import STDIN
from jaxdocmt.formats.names import format_by_suffix
from jaxdocmt.formats.parts import SYSTEM, Source
from jaxdocmt.formats.xml_files import Element, as_text, name, read_root
from jaxdocmt.memory.matching import Entry, Memory, Place, in_sentences
from jaxdocmt.memory.reading import format_of_memory
from jaxdocmt.memory.tmx_units import add_unit, entries_of, set_place, set_reviewed
from jaxdocmt.memory.wording import Wording, counterparts, normalised, spelling_of, text_of
from jaxdocmt.text.markup.marks import Mark
from jaxdocmt.text.quantities import Languages
from jaxdocmt.text.sentences import has_letters


def require_savable(path: Path) -> None:
    """Refuses a path to which a memory could not be saved without harm. That is asked before any work is done."""
    require(path != STDIN and (path.is_file() or not path.exists()), f"--save_memory is {path}. Give a file's name.")
    require(format_by_suffix(path) in (None, "xml"), f"--save_memory writes TMX, and {path} is not. Give a .tmx file.")
    _root(Source(path), "")


def save_memory(path: Path, translations: Mapping[Languages, Sequence[Entry]]) -> int:
    """Saves the sentences of files, each with its place, and returns how many units were added."""
    now, added = f"{datetime.datetime.now(datetime.UTC):%Y%m%dT%H%M%SZ}", 0
    digest = hashlib.sha256(os.fsencode(os.path.realpath(path) + os.path.expanduser("~"))).hexdigest()[:16]
    # Another run may be saving another file or language. What it has saved is read here, under the lock.
    with filelock.FileLock(Path(tempfile.gettempdir(), f"{SYSTEM}-{digest}.lock")):
        source = Source(path)
        root = _root(source, next(iter(translations), ("*all*",))[0])
        body, before = root.find("{*}body"), etree.tostring(root)
        for languages, entries in translations.items():
            stored = (entry for unit in body.iterfind("{*}tu") for entry in entries_of(unit, languages))
            for entry in _merged(Memory([("", stored)], languages), [*in_sentences(entries, languages)]):
                unit, added = add_unit(body, entry._replace(date=now), languages), added + 1
                if (last := unit.getprevious()) is None:
                    body.text = "\n    "
                else:
                    last.tail = "\n    "
                unit.tail = "\n  "
        if etree.tostring(root) != before or not _has_content(path):
            with atomic_file(path) as file:
                text = "\N{BYTE ORDER MARK}" * source.saved.bom + as_text(root, source)
                file.buffer.write(text.encode(source.saved.encoding))
    return added


def _has_content(path: Path) -> bool:
    return path.exists() and bool(path.stat().st_size)


def _root(source: Source, language: str) -> Element:
    """Returns the file's TMX, or an empty one if there is none yet."""
    if _has_content(source.path):
        root = read_root(source) if format_of_memory(source) == "tmx" else None
        require(
            root is not None and name(root) == "tmx" and root.find("{*}body") is not None,
            f"--save_memory would replace {source.path}, which is not TMX. Give another name.",
        )
        return root
    root = etree.Element("tmx", version="1.4")
    tool = {"creationtool": SYSTEM, "creationtoolversion": metadata.version(SYSTEM), "o-tmf": SYSTEM}
    etree.SubElement(root, "header", tool, segtype="sentence", adminlang="en", srclang=language, datatype="unknown")
    etree.SubElement(root, "body")
    etree.indent(root)
    return root


def _merged(stored: Memory, entries: Sequence[Entry]) -> list[Entry]:
    """Updates the stored units, and returns the entries that need new ones."""
    alike = defaultdict[Hashable, list[Entry]](list)
    for entry in entries:
        if has_letters(key := Wording(entry.source).key):
            alike[key, text_of(entry.source)].append(entry)
    added = set[int]()
    for own in alike.values():
        old = [x for x in stored.entries(own[0].source) if text_of(x.source) == text_of(own[0].source)]
        added.update(map(id, _of_one_source([x for x in old if not x.distance or x.own] or old, own)))
    return [entry for entry in entries if id(entry) in added]


def _of_one_source(old: Sequence[Entry], new: Sequence[Entry]) -> Iterator[Entry]:
    """A source with one translation gets one unit. With several, it gets one for each place, to choose by."""
    wordings = {id(x): _translation(x) for x in (*old, *new)}
    reviewed = {wordings[id(x)] for x in new if not x.machine}
    for entry in (x for x in old if x.machine and wordings[id(x)] in reviewed):
        set_reviewed(entry.unit)
    if not all(x.machine for x in old):  # No machine translation competes with a person's.
        known = {wordings[id(x)] for x in old}
        new = [x for x in new if not x.machine or wordings[id(x)] in known]
    if len({wordings[id(x)] for x in (*old, *new)}) == 1:
        yield from [] if old else [min(new, key=lambda x: x.machine)]
        return
    files, free = {x.place.file for x in new if x.place}, defaultdict[Hashable, deque[Entry]](deque)
    for entry in old:
        if entry.own and entry.place and entry.place.file in files:
            free[entry.place.file, wordings[id(entry)]].append(entry)
    for entry in new:
        assert entry.place
        if same := free[entry.place.file, wordings[id(entry)]]:
            set_place(same.popleft().unit, entry.place)
        else:
            yield entry
    for entry in (x for same in free.values() for x in same):  # Another now has its place.
        if entry.machine:  # A reviewer might correct it in vain.
            entry.unit.getparent().remove(entry.unit)
        else:
            set_place(entry.unit, Place())


def _translation(entry: Entry) -> str:
    """Returns an entry's target with each tag as its number in the source, since formats spell tags differently."""
    source, target = Wording(entry.source).items, Wording(entry.target).items
    numbers = {x: at for at, x in enumerate(x for x in source if isinstance(x, Mark))}
    links = counterparts(source, target)
    items = (f"\ufffc{numbers[links[x]]}" if isinstance(x, Mark) and x in links else spelling_of(x) for x in target)
    return normalised("".join(items))
