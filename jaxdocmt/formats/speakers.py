"""Finds the labels that open lines of subtitles, and tells speakers' names ("Ada Byron:") from words ("WARNING:")."""

import functools
import importlib
import pkgutil
from collections import Counter
from collections.abc import Sequence

import regex

LEAD = regex.compile(r"(?:[-–—](?!\d)|>>|&gt;&gt;|#\s|[♪♫♬\s])*+")  # What may stand before a line's words.
_WORD = r"[\p{Lu}\p{Lo}][\p{L}\p{M}\d'’.-]{0,30}+"
_LABEL = regex.compile(
    rf"{LEAD.pattern}({_WORD}(?:,?\s(?:\p{{Ll}}{{2,3}}\s){{0,2}}{_WORD}){{0,3}}(?: #?\d{{1,3}}|_\d{{1,3}})?"
    r"(?: ?[(\[][^()\[\]]{1,40}[)\]])?)(?::(?:\s|$)|：)"
)
_NAME_AND_CAPTION = regex.compile(r"(.*?) ?(?:[(\[](.*)[)\]])?")
_SCRIPT_NOTE = regex.compile(r"(?:\p{Lu}\.?){2}|CONT['’]?D\.?")  # Such as V.O., for a voice-over.
_ROLE = regex.compile(r"man|woman|boy|girl|child|voice|narrator|speaker|host|interviewer|reporter|both|all")
_NOTICE = regex.compile(r"warning|danger|caution|attention|alert|notice|note|news|update|tip|fact|question|answer")


def label_of(text: str) -> str:
    """Returns the capitalised words before a colon at the start of a line, with any caption that follows them."""
    return str(match[1]) if (match := _LABEL.match(text)) else ""


def labels_among(texts: Sequence[str]) -> dict[str, list[tuple[int, int]]]:
    """Returns the labels that are no part of a sentence, each with the intervals of it that are to be translated.

    One ordinary word, such as "Listen", is such a label only if it comes again, or if most lines have a label.
    """
    labels = [*filter(None, map(label_of, texts))]
    parts = {label: match for label in labels if (match := _NAME_AND_CAPTION.fullmatch(label))}
    counts = Counter(parts[label][1] for label in labels)
    is_transcript = len(counts) > 1 and len(labels) * 2 >= len(texts)
    found = {}
    for label, match in parts.items():
        name, caption = match.groups()
        several_words = " " in label and not label[-1].isdigit()
        if is_transcript or counts[name] > 1 or name.isupper() or several_words:
            found[label] = [] if _is_speaker(name, counts[name]) else [match.span(1)]
            found[label] += [match.span(2)] if caption and not _SCRIPT_NOTE.fullmatch(caption) else []
    return found


def _is_speaker(label: str, count: int) -> bool:
    """Whether a label names who speaks: it comes again and is no notice, or it is a role or a person's name."""
    words = regex.findall(r"\p{L}[\p{L}\p{M}]*", label.casefold())
    if _NOTICE.fullmatch(words[-1]):
        return False
    if count > 1 or _ROLE.fullmatch(words[-1]):
        return True
    names, ordinary = _names_and_words()
    return names.issuperset(words) or any(word in names and word not in ordinary for word in words)


@functools.cache
def _names_and_words() -> tuple[set[str], set[str]]:
    """Returns Faker's given names and surnames of all countries, and its common English words, in lower case."""
    from faker.providers import person  # Only subtitles with labels need it.
    from faker.providers.lorem.en_US import Provider as English

    modules = (importlib.import_module(f"{person.__name__}.{x.name}") for x in pkgutil.iter_modules(person.__path__))
    lists = (getattr(module.Provider, kind) for module in modules for kind in ("first_names", "last_names"))
    names = {name.casefold() for own in lists if not isinstance(own, property) for name in own}
    return names, set(English.word_list).union(*English.parts_of_speech.values())
