"""Finds a sentence's translation in memories."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from jaxdocmt.formats.parts import Known
from jaxdocmt.formats.xml_files import Element
from jaxdocmt.memory.sentences import paired
from jaxdocmt.memory.wording import Wording, fitted, normalised, text_of
from jaxdocmt.text.languages import same_language, variety_distance
from jaxdocmt.text.markup.marks import Marked


class Place(NamedTuple):
    """Where a sentence stands: after and before which source sentences, and in which file."""

    before: str = ""
    after: str = ""
    file: str = ""


class Entry(NamedTuple):
    source: Marked
    target: Marked
    place: Place | None = None  # If its memory states none, the entries around it are its neighbours.
    machine: bool = False  # As far as is known, nobody has reviewed it.
    own: bool = False  # `--save_memory` wrote it.
    date: str = ""
    distance: int = 0  # Of its languages' regions from those that are asked for.
    unit: Element = None  # Its <tu>, in a memory that is being saved.


class Memory:
    """The sentences of one or more memories, in one direction. An earlier memory goes before a later one."""

    def __init__(self, memories: Iterable[tuple[str, Iterable[Entry]]], languages: tuple[str, str]) -> None:
        self._entries: list[tuple[str, dict[str, list[Entry]]]] = []
        for name, entries in memories:
            by_key: dict[str, list[Entry]] = {}
            for entry in in_sentences(entries, languages):
                by_key.setdefault(Wording(entry.source).key, []).append(entry)
            self._entries.append((name, by_key))

    def __bool__(self) -> bool:
        return any(by_key for _, by_key in self._entries)

    def entries(self, source: Marked) -> list[Entry]:
        """Returns all the entries with the words of this source."""
        key = Wording(source).key
        return [entry for _, by_key in self._entries for entry in by_key.get(key, ())]

    def find(self, source: Marked, place: Place, uses: Counter[int]) -> Known | None:
        """Returns the best translation whose placeholders fit. `uses` counts each entry's uses in this file."""
        wording = Wording(source)
        for name, by_key in self._entries:
            entries = by_key.get(wording.key, [])
            if any(not x.own for x in entries):  # What a translator has added replaces our machine translations.
                entries = [x for x in entries if not (x.own and x.machine)]
            for entry, pairs in itertools.product(_best_first(entries, wording, place, uses), (True, False)):
                if (target := fitted(entry.source, entry.target, source, pairs)) is not None:
                    uses[id(entry)] += 1
                    return Known(target, name, entry.machine, untagged=not pairs)
        return None


def distance_from(stated: tuple[str, str], wanted: tuple[str, str]) -> int | None:
    """Returns how far an entry's languages are from the wanted ones, or None if they are others. Unstated ones fit."""

    def distance(languages: Iterable[str]) -> int | None:
        source, target = (variety_distance(x, y) if x else 0 for x, y in zip(languages, wanted, strict=True))
        return None if source is None or target is None else source + 10 * target  # The reader sees the target.

    found, turned = distance(stated), distance(reversed(stated)) if same_language(*wanted) else None
    return None if found is not None and turned is not None and turned < found else found  # As from en-US to en-GB.


def _best_first(entries: Sequence[Entry], wording: Wording, place: Place, uses: Counter[int]) -> Sequence[Entry]:
    spellings = wording.spellings

    def rank(at: int) -> tuple[object, ...]:
        entry, stored = entries[at], entries[at].place or Place()
        before = bool(place.before) and stored.before.endswith(place.before)
        after = bool(place.after) and stored.after.startswith(place.after)
        same_file = bool(place.file) and stored.file == place.file
        # We save a file's sentences in order. So among places that look alike, the next one is the one not used yet.
        turn = (-uses[id(entry)], -at) if entry.own and (before or after or same_file) else ()
        same_tags = Wording(entry.source).spellings == spellings
        return -entry.distance, same_tags, before + after, same_file, turn, before, not entry.machine, entry.date, at

    return entries if len(entries) < 2 else [entries[at] for at in sorted(range(len(entries)), key=rank, reverse=True)]


def in_sentences(entries: Iterable[Entry], languages: tuple[str, str]) -> Iterator[Entry]:
    """Cuts paragraphs into sentences where that is safe, and gives each sentence its place."""
    cut = [(entry, paired(entry.source, entry.target, languages)) for entry in entries]
    texts, at = ["", *(text_of(x.source) for _, pairs in cut for x in pairs), ""], 0
    for entry, pairs in cut:
        for pair in pairs:
            place, at = Place(texts[at], texts[at + 2]), at + 1
            if entry.place:
                before = normalised(entry.place.before) if pair is pairs[0] else place.before
                after = normalised(entry.place.after) if pair is pairs[-1] else place.after
                place = Place(before, after, entry.place.file)
            yield entry._replace(source=pair.source, target=pair.target, place=place)
