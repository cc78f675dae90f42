"""XLIFF 1.2 and 2. Only the targets that are missing or out of date are written."""

import copy
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from jaxdocmt.formats.inline_xml import read_inline, with_tags_of, write_inline
from jaxdocmt.formats.parts import Entry, Known, Part, Segment, Source
from jaxdocmt.formats.xliff_status import Status, statuses_in
from jaxdocmt.formats.xml_files import XML_LANG, XML_SPACE, Element, add_after, as_text, name, read_root
from jaxdocmt.text.markup.marks import Marked, plain, words_of


class _Slot(NamedTuple):
    """A segment of the source, and the element that holds or is to hold its translation."""

    file: Element
    content: Marked
    line: int
    target: Element
    known: Known | None
    status: Status


def read_xliff(source: Source, root: Element = None) -> Iterator[Part]:
    root = read_root(source) if root is None else root
    files = _files(root, source)
    # Where only some files ask for this language, the others are left for a run of their own.
    wanted = [file for file in files if source.fits(1, _language(file, 1))] or files
    slots = [slot for file in wanted for slot in _slots(file, source)]
    # A translation into another language would only mislead the model.
    used = [x for x in slots if x.known is None or source.fits(1, _language(x.file, 1))]
    reused, segments = _approved_translations(used), []
    for before, slot, own in zip([None, *used], used, reused, strict=False):
        known = slot.known if own is None else Known(own)
        segments.append(Segment(slot.content, slot.line, not before or before.file is not slot.file, known))

    def write(translations: Sequence[Marked]) -> str:
        source.doubt_language([_language(file, 0) for file in wanted])
        for language in sorted({_language(file, 1) or "" for file in {*files} - {*wanted}}):
            source.warnings.append(
                f"What the file asks to have in {language} is left as it is. Translate the output into that."
            )
        for slot, translation, own in zip(used, translations, reused, strict=True):
            if slot.known is None:
                _fill(slot, translation if own is None else own, source)
        _name_target_language(slots, source)
        return as_text(root, source)

    sources, targets = ({_language(file, side) or "" for file in files} - {""} for side in (0, 1))
    yield Part(
        segments, write, (sources.pop() if len(sources) == 1 else "", targets.pop() if len(targets) == 1 else "")
    )


def xliff_entries(source: Source, root: Element = None) -> Iterator[Entry]:
    root = read_root(source) if root is None else root
    numbers = {file: str(number) for number, file in enumerate(root.iterfind("{*}file"))}
    for slot in (slot for file in _files(root, source) for slot in _slots(file, source)):
        texts, stated = (
            [words_of(slot.content), slot.known.text if slot.known else ""],
            [_language(slot.file, side) for side in (0, 1)],
        )
        if not all(map(source.fits, (0, 1), stated)):
            if not all(map(source.fits, (1, 0), stated)):
                source.fail(slot.file.sourceline, f"opens a file of {stated[0]} and {stated[1]}. Give those languages.")
            texts.reverse()
        yield Entry(texts[0], {"": texts[1]}, numbers[slot.file])


def finished_segments(source: Source) -> Iterator[tuple[tuple[str, str], Marked, Known]]:
    """Yields the languages, the source and the translation of each segment that has one fit for reuse."""
    for file in _files(read_root(source), source):
        for slot in _slots(file, source):
            if slot.known and not slot.status.unfinished:
                stated = slot.target.get(XML_LANG) or _language(file, 1)
                yield (_language(file, 0) or "", stated or ""), slot.content, slot.known


def _files(root: Element, source: Source) -> list[Element]:
    if name(root) != "xliff":
        source.fail(root.sourceline, f"opens <{name(root)}>, where XLIFF has <xliff>.")
    return [*root.iterfind("{*}file")]


def _slots(file: Element, source: Source) -> Iterator[_Slot]:
    """Yields a file's segments that may be translated. A missing target is added, as a copy of its source."""
    protected = set[str]()  # A span that is not to be translated may go on in its unit's next segment.
    for unit in [*file.iter("{*}trans-unit", "{*}segment", "{*}ignorable", "{*}unit")]:
        if name(unit) == "unit":
            protected.clear()
            continue
        originals = [*unit.iterfind("{*}seg-source"), *unit.iterfind("{*}source")]
        choice = next(filter(None, (x.get("translate") for x in (unit, *unit.iterancestors()))), "yes")
        if choice == "no" or name(unit.getparent()) == "bin-unit":
            continue
        if not originals:
            source.fail(unit.sourceline, "opens a unit that has no <source>.")
        if name(unit) == "ignorable":
            read_inline(originals[0], protected)
            continue
        status_of = statuses_in(unit)
        if status_of(None).locked and not _has_content(unit.find("{*}target")):
            continue
        for original, target, fresh in _pairs(unit, originals[0]):
            content, there = read_inline(original, protected), read_inline(target)
            status = status_of(original.get("mid"))
            empty = fresh or not _has_content(target)
            if not (empty and status.locked):
                missing = empty or (status.untranslated and not status.locked)
                known = None if missing else Known(there, machine=status.drafted)
                yield _Slot(file, content, original.sourceline, target, known, status)


def _has_content(target: Element) -> bool:
    return target is not None and (any(map(name, target)) or bool(plain(read_inline(target)).strip()))


def _pairs(unit: Element, original: Element) -> Iterator[tuple[Element, Element, bool]]:
    """Yields the elements of each segment's source and target, and whether that target has just been added."""
    target = unit.find("{*}target")
    if target is None:
        add_after(original, target := unit.makeelement(original.tag.removesuffix(name(original)) + "target"))
        if space := original.get(XML_SPACE):
            target.set(XML_SPACE, space)
    fresh = not len(target) and not (target.text or "").strip()
    if fresh:
        target.text, target[:] = original.text, [*map(copy.deepcopy, original)]
    marks = [{x.get("mid"): x for x in own.iter("{*}mrk") if x.get("mtype") == "seg"} for own in (original, target)]
    if not (marks[0] and marks[1]):
        yield original, target, fresh
        return
    for mid, mark in marks[0].items():
        if mid not in marks[1]:
            target.append(copy.deepcopy(mark))
        yield mark, marks[1].get(mid, target[-1]), fresh or mid not in marks[1]


def _approved_translations(slots: Sequence[_Slot]) -> list[Marked | None]:
    """Returns for each untranslated slot the first approved translation of the same source, or else None."""
    approved: dict[Hashable, _Slot] = {}
    for slot in slots:
        if slot.known is not None and slot.status.approved:
            approved.setdefault(_wording(slot), slot)
    models = (approved.get(_wording(slot)) if slot.known is None else None for slot in slots)
    return [
        with_tags_of(slot.content, model.content, read_inline(model.target)) if model else None
        for slot, model in zip(slots, models, strict=True)
    ]


def _wording(slot: _Slot) -> Hashable:
    return _language(slot.file, 1), *(x if isinstance(x, str) else x.role for x in slot.content)


def _fill(slot: _Slot, translation: Marked, source: Source) -> None:
    write_inline(slot.target, translation)
    slot.status.set_drafted()
    whole = slot.target if name(slot.target) == "target" else next(slot.target.iterancestors("{*}target"))
    if not source.fits(1, whole.get(XML_LANG)):
        whole.set(XML_LANG, source.languages[1])


def _language_key(file: Element, side: int) -> tuple[Element, str]:
    if file.getparent().get("version", "").startswith("2"):
        return file.getparent(), ("srcLang", "trgLang")[side]
    return file, ("source-language", "target-language")[side]


def _language(file: Element, side: int) -> str | None:
    holder, key = _language_key(file, side)
    return holder.get(key) or None


def _name_target_language(slots: Sequence[_Slot], source: Source) -> None:
    """Declares the language that was written, unless the file keeps translations in the one that it names."""
    kept = {_language_key(slot.file, 1) for slot in slots if slot.known is not None}
    for holder, key in dict.fromkeys(_language_key(slot.file, 1) for slot in slots if slot.known is None):
        stated, written = holder.get(key), source.languages[1]
        if not source.fits(1, stated):
            outcome = "so it now has both" if (holder, key) in kept else "and now says so"
            source.warnings.append(f"The file asked for {stated}, but was translated into {written}, {outcome}.")
        if not stated or not (source.fits(1, stated) or (holder, key) in kept):
            holder.set(key, written)
