"""Glossaries, each a JSON file in a folder that several servers may share."""

import csv
import datetime
import functools
import io
import re
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock
import msgspec

from jaxdocmt.errors import UserError, require
from jaxdocmt.files.atomic import write_json
from jaxdocmt.formats.glossaries import glossary_of
from jaxdocmt.serving.refusals import Refusal
from jaxdocmt.systems.aids import Aids
from jaxdocmt.text.guidance import Formality
from jaxdocmt.text.languages import base_language

MOST_GLOSSARIES, MOST_TERM_BYTES, MAX_GLOSSARY_BYTES = 1000, 1024, 10 * 2**20
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Dictionary(msgspec.Struct):
    source_lang: str
    target_lang: str
    entries: dict[str, str]

    @classmethod
    def parse(cls, source_lang: str, target_lang: str, text: str, format: str) -> "Dictionary":
        lines = io.StringIO(text.removeprefix("\N{BYTE ORDER MARK}"), newline=None)
        try:
            rows = [row[:2] for row in csv.reader(lines)] if format == "csv" else [x.split("\t") for x in lines]
        except csv.Error as error:
            raise UserError(f"The entries are not CSV: {error}.") from None
        entries = dict[str, str]()
        for number, row in enumerate(([cell.strip() for cell in row] for row in rows), start=1):
            if any(row):
                is_pair = len(row) == 2 and all(x and not re.search("[\t\n]", x) for x in row)
                require(is_pair, f"Entry {number:,} is not a term and its translation.")
                require(max(len(x.encode()) for x in row) <= MOST_TERM_BYTES, f"Entry {number:,} is too long.")
                require(entries.setdefault(*row) == row[1], f"Entry {number:,} repeats an earlier term.")
        require(entries, "The glossary has no entries.")
        pair = base_language(source_lang), base_language(target_lang)
        glossary_of(entries, pair)  # It refuses what could not be used.
        return cls(*pair, entries)

    @property
    def pair(self) -> tuple[str, str]:
        return self.source_lang, self.target_lang


class StoredGlossary(msgspec.Struct):
    glossary_id: str
    name: str
    creation_time: str
    dictionaries: list[Dictionary]
    format_version: int = 1

    def dictionary(self, source_lang: str, target_lang: str, status: int = 404) -> Dictionary:
        for dictionary in self.dictionaries:
            if dictionary.pair == (base_language(source_lang), base_language(target_lang)):
                return dictionary
        raise Refusal(status, "The glossary has no dictionary for these languages.")

    def put(self, new: Dictionary, merges: bool) -> None:
        old = next((x.entries for x in self.dictionaries if x.pair == new.pair and merges), {})
        self.dictionaries = [
            *(x for x in self.dictionaries if x.pair != new.pair),
            Dictionary(*new.pair, old | new.entries),
        ]


class Glossaries:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._folder = folder
        self._aids = functools.lru_cache(maxsize=16)(self._read_aids)

    def __iter__(self) -> Iterator[StoredGlossary]:
        """Reads one at a time."""
        return filter(None, (self._find(path.stem) for path in self._folder.glob("*.json")))

    def get(self, id: str) -> StoredGlossary:
        if not (glossary := self._find(id)):
            raise Refusal(404, "Glossary not found.")
        return glossary

    def create(self, name: str, dictionaries: list[Dictionary]) -> StoredGlossary:
        if sum(1 for _ in self._folder.glob("*.json")) >= MOST_GLOSSARIES:
            raise Refusal(456, f"There are {MOST_GLOSSARIES:,} glossaries, which is the limit. Delete one.")
        require(dictionaries, "Parameter 'dictionaries' is missing.")
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
        glossary = StoredGlossary(str(uuid.uuid4()), name, now, [])
        for dictionary in dictionaries:
            glossary.put(dictionary, merges=True)
        return self._saved(glossary)

    def change(self, id: str, edit: Callable[[StoredGlossary], None]) -> StoredGlossary:
        with filelock.FileLock(self._folder / ".lock"):
            edit(glossary := self.get(id))
            return self._saved(glossary)

    def delete(self, id: str) -> None:
        with filelock.FileLock(self._folder / ".lock"):
            self._path(self.get(id).glossary_id).unlink()

    def aids(self, id: str, languages: tuple[str, str], formality: Formality | None) -> Aids:
        """Returns what to translate with. A glossary is prepared again only if its file has changed."""
        if not id:
            return Aids(formality=formality)
        try:
            state = self._path(id).stat()
        except FileNotFoundError:
            raise Refusal(404, "Glossary not found.") from None
        return self._aids(id, languages, formality, (state.st_ino, state.st_mtime_ns))

    def _read_aids(self, id: str, languages: tuple[str, str], formality: Formality | None, version: object) -> Aids:
        return Aids(glossary=self.get(id).dictionary(*languages, status=400).entries, formality=formality)

    def _saved(self, glossary: StoredGlossary) -> StoredGlossary:
        require(len(glossary.name.encode()) <= MOST_TERM_BYTES, "The glossary's name is too long.")
        if len(msgspec.json.encode(glossary)) > 2 * MAX_GLOSSARY_BYTES:  # JSON needs more room than TSV.
            raise Refusal(413, "The glossary would be too large.")
        write_json(self._path(glossary.glossary_id), msgspec.to_builtins(glossary))
        return glossary

    def _find(self, id: str) -> StoredGlossary | None:
        try:
            return msgspec.json.decode(self._path(id).read_bytes(), type=StoredGlossary)
        except (FileNotFoundError, Refusal, msgspec.DecodeError):
            return None

    def _path(self, id: str) -> Path:
        if not _ID.fullmatch(id):
            raise Refusal(404, "Glossary not found.")
        return self._folder / f"{id}.json"
