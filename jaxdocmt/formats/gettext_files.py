"""gettext's catalogues (PO) and templates (POT). Only the header and the entries that get a translation change."""

import contextlib
import gettext
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polib
import regex

from jaxdocmt.formats.parts import Known, Part, Segment, Source, Splice, lines_of, spliced
from jaxdocmt.text.languages import base_language, same_language
from jaxdocmt.text.markup import placeholders
from jaxdocmt.text.markup.marks import Marked, Role, joined
from jaxdocmt.text.markup.stand_ins import COUNTS
from jaxdocmt.text.markup.typed import MANY, Typed

MOST_FORMS = 6
_CHARSET = r'(?m)^("Content-Type:[^\n]*?charset=)(?!CHARSET)([\w.-]+)'
_CREDITS = {"translator-credits", "translator_credits", "Your names", "Your emails"}  # They ask who the translator is.
_RARE_ESCAPE = r"\\\\|\\([a0-7x])"  # polib reads these as a backslash and a letter.
_FORMAT = regex.compile(r"%(?:\(\w+\)|\d+\$)?[\d.]*l{0,2}[sdiu]|[%$#]?\{\w*\}")


class _Lines(str):
    """Text for polib, which would cut it at U+2028 too, and would open a file that it happened to name."""

    def splitlines(self, keepends: bool = False) -> list[str]:
        return [line[1] for line in lines_of(self)]


class _Entry(NamedTuple):
    message: Any  # As polib reads it.
    start: int
    stop: int

    @property
    def key(self) -> tuple[str, str]:
        return self.message.msgid, self.message.msgid_plural


class Catalogue:
    def __init__(self, source: Source) -> None:
        self.text = source.declaring(_CHARSET).text()
        try:
            messages = polib.pofile(_Lines(f"{self.text}\n"), encoding="utf-8")
        except (OSError, ValueError, IndexError) as error:
            line = int("".join(re.findall(r"line (\d+)", str(error))[:1]) or 1)
            source.fail(line, "is not part of a PO file's syntax. Check it with msgfmt.")
        self.header: dict[str, str] = messages.metadata
        by_folder = source.path.parent.parent.name if source.path.parent.name == "LC_MESSAGES" else ""
        self.language = re.sub("[@.].*", "", self.header.get("Language") or by_folder).replace("_", "-")
        if not self.language and (done := messages.translated_entries()):
            source.fail(max(1, done[0].linenum), "has a translation, but the header names no Language. Add it there.")
        self.source_language = self.header.get("X-Source-Language", "en").replace("_", "-")
        starts = [line.start() for line in lines_of(self.text)]
        edges = [*(starts[max(0, x.linenum - 1)] for x in messages), len(self.text)]
        self.header_stop = edges[0]
        self.entries = [_Entry(x, *edges[at : at + 2]) for at, x in enumerate(messages) if x.msgid and not x.obsolete]


def read_gettext(source: Source) -> Iterator[Part]:
    catalogue, (original, target) = Catalogue(source), source.languages
    is_template = not catalogue.language or same_language(catalogue.language, original or catalogue.source_language)
    stated = "" if is_template else catalogue.language
    declared = catalogue.source_language, stated
    if not source.fits(1, stated):
        source.warnings.append(
            f"The catalogue is for {stated}, so it is left as it is. For {target}, give its template."
        )
        yield Part([], lambda _: catalogue.text, declared)
        return
    rule = _plural_rule("" if is_template else catalogue.header.get("Plural-Forms", ""), target)
    entries, counts = [x for x in catalogue.entries if x.message.msgid not in _CREDITS], _sample_counts(rule)
    finished = {x for x in entries if not is_template and x.message.translated()}
    memory = {x.key: _translations(x.message) for x in reversed(entries) if x in finished}
    known = [_translations(x.message) if x in finished else memory.get(x.key) for x in entries]
    segments = list[list[Segment]]()
    for entry, texts in zip(entries, known, strict=True):
        one, several = entry.key
        if is_template and entry.message.translated():  # The message may be only a key for this text.
            one, several = _translations(entry.message)[0], several and _translations(entry.message)[-1]
        contents = [_form(one, several, x) for x in counts] if several else [[one]]
        line = max(1, entry.message.linenum)
        segments.append(
            [Segment(contents[0], line, known=Known([texts[0]]))] if texts else [Segment(x, line) for x in contents]
        )

    def write(translations: Sequence[Marked]) -> str:
        found, splices = iter(translations), [_with_header(catalogue, target, rule, source.saved.newline)]
        for entry, own, texts in zip(entries, segments, known, strict=True):
            new = [_as_text(next(found)) for _ in own]
            if entry not in finished:
                splices.append(_filled(catalogue.text, entry, texts or new, source.saved.newline, not is_template))
        return spliced(catalogue.text, splices)

    yield Part([segment for own in segments for segment in own], write, declared)


def finished_messages(source: Source) -> Iterator[tuple[tuple[str, str], Marked, Known]]:
    """Yields the languages, the message and the translation of each finished entry."""
    catalogue = Catalogue(source)
    for message, *_ in catalogue.entries:
        if message.translated() and not message.msgid_plural:
            yield (catalogue.source_language, catalogue.language), [message.msgid], Known([message.msgstr])


def _translations(message: Any) -> list[str]:
    return [text for _, text in sorted(message.msgstr_plural.items())] or [message.msgstr]


def _plural_rule(stated: str, language: str) -> str:
    """Returns the catalogue's own rule if it is one, or else the language's."""
    from babel import UnknownLocaleError  # Slow to import.
    from babel.messages.plurals import get_plural

    with contextlib.suppress(ValueError, ArithmeticError):
        _sample_counts(stated)
        return stated
    with contextlib.suppress(ValueError, UnknownLocaleError):
        return str(get_plural(language.replace("-", "_") if language.lower() == "pt-br" else base_language(language)))
    return "nplurals=2; plural=(n != 1);"


def _sample_counts(rule: str) -> list[list[str]]:
    """Returns for each plural form the numbers that it is used for, of those that can stand in for a count."""
    found = re.fullmatch(r"\s*nplurals\s*=\s*(\d)\s*;\s*plural\s*=([^;]+);?\s*", rule)
    if not found or not 1 <= int(found[1]) <= MOST_FORMS:
        raise ValueError(rule)
    form_of = gettext.c2py(found[2])
    return [[x for x in COUNTS if form_of(int(x)) == form] or [MANY] for form in range(int(found[1]))]


def _form(one: str, several: str, counts: Sequence[str]) -> Marked:
    """Returns the source of one plural form. For the count, the model reads a number that takes this form."""
    is_singular = counts[0] == "1" and MANY not in counts and (len(counts) == 1 or _FORMAT.search(one))
    text = one if is_singular else several
    number = "1" if is_singular else next((x for x in counts if x != "1"), MANY)
    found = [*_FORMAT.finditer(text)]
    count = next((x for x in found if placeholders.is_count(x[0])), found[0] if len(found) == 1 else None)
    if not count:
        return [text]
    mark = Typed([count[0]], Role.WORD, number=number, positional=placeholders.is_positional(count[0]))
    return joined([text[: count.start()], mark, text[count.end() :]])


def _as_text(marked: Marked) -> str:
    return "".join(item if isinstance(item, str) else item.value[0] for item in marked)


def _filled(text: str, entry: _Entry, translations: Sequence[str], newline: str, keeps_draft: bool) -> Splice:
    """Gives an entry its translations and the flag fuzzy. What it had before stays as a comment."""
    lines = [line[1] for line in lines_of(text[entry.start : entry.stop])]
    first = next(at for at, x in enumerate(lines) if x.lstrip().startswith(("msgctxt", "msgid")))
    old = next((at for at, x in enumerate(lines) if x.lstrip().startswith("msgstr")), len(lines))
    rest = [x for x in lines[old:] if not x.lstrip().startswith(("msgstr", '"'))]
    drafts = [x for x in _translations(entry.message) if keeps_draft and x and x not in translations]
    comments = [f"# Before: {polib.escape(x)}" for x in drafts] + [
        x for x in lines[:first] if not x.startswith(("#,", "#|"))
    ]
    flags = ", ".join(dict.fromkeys(["fuzzy", *entry.message.flags]))
    keys = [f"msgstr[{at}]" for at in range(len(translations))] if entry.message.msgid_plural else ["msgstr"]
    new = [line for key, own in zip(keys, translations, strict=True) for line in _field(key, own)]
    for escape in {*filter(None, re.findall(_RARE_ESCAPE, text[entry.start : entry.stop]))}:
        new = [line.replace(f"\\\\{escape}", f"\\{escape}") for line in new]
    return Splice(entry.start, entry.stop, newline.join([*comments, f"#, {flags}", *lines[first:old], *new, *rest, ""]))


def _with_header(catalogue: Catalogue, language: str, rule: str, newline: str) -> Splice:
    is_same = catalogue.header.get("Language") and same_language(catalogue.language, language)
    fields = catalogue.header | {"Content-Type": "text/plain; charset=UTF-8", "Plural-Forms": rule}
    fields |= {} if is_same else {"Language": language.replace("-", "_")}
    old = catalogue.text[: catalogue.header_stop]
    if fields == catalogue.header:
        return Splice(0, 0, "")
    comments = [line[1] for line in lines_of(old) if line[1].startswith("#")]
    new = _field("msgstr", "".join(f"{key}: {value}\n" for key, value in fields.items()))
    return Splice(0, len(old), newline.join([*comments, 'msgid ""', *new, "", ""]))


def _field(key: str, text: str) -> list[str]:
    lines = [f'"{polib.escape(line)}"' for line in re.findall(r"[^\n]*\n|[^\n]+", text)]
    return [f"{key} {lines[0]}"] if len(lines) == 1 else [f'{key} ""', *lines]
