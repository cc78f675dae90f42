"""Matches the language code that a user gives to those that a pretrained model uses."""

import functools
import logging
import re
from collections.abc import Sequence

import langcodes
from langcodes import Language
from langcodes.data_dicts import LANGUAGE_ALPHA3, MACROLANGUAGES

from jaxdocmt.errors import UserError

_ANOTHER_REGION = 5  # On CLDR's scale of distance, where another language is at 10 or more.
_SAME_SCRIPT = {"Hang": "Kore"}  # NLLB names Korean's alphabet, and CLDR names that alphabet with its Chinese signs.
_RIGHT_TO_LEFT = {"Adlm", "Arab", "Aran", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"}
_ASIAN = {"Hans", "Hant", "Jpan", "Kore"}
_JOINED = {"Beng", "Deva", "Gujr", "Guru", "Khmr", "Knda", "Laoo", "Mlym", "Mymr", "Sinh", "Taml", "Telu", "Thai"}

_log = logging.getLogger(__name__)


class LanguageNeeded(UserError):
    """A model knows several languages, and none was asked for."""

    def __init__(self, message: str, flag: str = "", known: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.flag, self.known = flag, known


def standard_code(code: str) -> str:
    """`de` for `deu`, and `zh-Hant` for `zho_Hant`. What is no language tag stays as it is."""
    return str(Language.get(code).prefer_macrolanguage()) if langcodes.tag_is_valid(code) else code


@functools.lru_cache(maxsize=1024)  # A server gets codes from anyone.
def base_language(code: str) -> str:
    """`zh` for `zh-Hans`, `ZH_cn` or `cmn`."""
    return re.split("[-_]", standard_code(code))[0].lower()


def same_language(one: str, other: str) -> bool:
    return base_language(one) == base_language(other)


@functools.lru_cache(maxsize=1024)
def variety_distance(code: str, wanted: str) -> int | None:
    """Returns 0 for the same variety, more for another region, and None for another language or script."""
    if not all(map(langcodes.tag_is_valid, (code, wanted))):
        return 0 if same_language(code, wanted) else None
    tags = [Language.get(standard_code(x)) for x in (wanted, code)]
    distance = tags[0].distance(tags[1])
    return distance if (same_language(code, wanted) or distance < 2) and _script(tags[0]) == _script(tags[1]) else None


def written_code(code: str) -> str:
    """Returns the tag by which files should name the language that a user or a model calls `code`.

    A tag such as `pt-BR` or `zh-Hans` stays as it is. One in a model's own spelling, such as `deu_Latn`, becomes the
    shortest standard one, without a script that is the language's usual one.
    """
    if not langcodes.tag_is_valid(code):
        return code
    if re.match(r"[A-Za-z]{2}(?![A-Za-z])", code):
        return str(Language.get(code, normalize=False))
    tag = Language.get(standard_code(code))
    bare = Language.make(tag.language, territory=tag.territory)
    return str(bare if _script(bare) == _script(tag) else tag)


@functools.cache
def language_name(code: str, locale: str = "en") -> str:
    """`German` for `de`, and `Brazilian Portuguese` for `pt-BR`. An unknown code stays as it is."""
    import babel  # Slow to import.

    names, tag = babel.Locale(locale).languages, standard_code(code).replace("-", "_")
    base = base_language(code)
    if tag in names or base not in names:
        return str(names.get(tag, code))
    script, usual = (_script(Language.get(x)) for x in (standard_code(code), base))
    in_script = f"{names[base]} ({babel.Locale(locale).scripts.get(script, script)})"
    return str(names[base] if script == usual else names.get(f"{base}_{script}", in_script))


def parallel_names(one: str, other: str) -> tuple[list[str], list[str]]:
    """Returns the countries' names in two languages, as a sample of each. Both are empty if either is not known."""
    import babel

    try:
        first, second = (babel.Locale.parse(base_language(code)).territories for code in (one, other))
    except (babel.UnknownLocaleError, ValueError):
        return [], []
    both = sorted(first.keys() & second.keys())
    return [first[x] for x in both], [second[x] for x in both]


@functools.cache
def writing_direction(code: str) -> str:
    """Returns HTML's `dir` for a language."""
    if not langcodes.tag_is_valid(code) or base_language(code) == "und":
        return "auto"
    return "rtl" if _script(Language.get(standard_code(code))) in _RIGHT_TO_LEFT else "ltr"


@functools.cache
def regional_code(code: str) -> str:
    """`de-DE` for `de`, as office programs want it."""
    if not langcodes.tag_is_valid(code):
        return code
    tag = Language.get(standard_code(code))
    return str(Language.make(tag.language, territory=tag.maximize().territory))


def script_class(code: str) -> str:
    """Returns western, asian or complex: the classes of script that office programs tell apart."""
    script = _script(Language.get(standard_code(code))) if langcodes.tag_is_valid(code) else ""
    return "asian" if script in _ASIAN else "complex" if script in _RIGHT_TO_LEFT | _JOINED else "western"


def choose_language(asked: str | None, known: Sequence[str], flag: str) -> str:
    """Returns the one of a model's codes that is asked for, or else the nearest variety of that language."""
    if asked in known:
        return str(asked)
    chosen = _nearest(asked, known) if asked and langcodes.tag_is_valid(asked) else None
    if not (asked and chosen):
        problem = f"{flag} is {asked}, which this model does not know" if asked else f"This model needs {flag}"
        message = f"{problem}.\nGive one of: {', '.join(sorted(known))}."
        raise UserError(message) if asked else LanguageNeeded(message, flag, known)
    region = Language.get(asked, normalize=False).territory
    if region and region != Language.get(chosen).territory:
        _warn_of_region(asked, chosen)
    return chosen


@functools.cache  # Once, though a run may open the model several times.
def _warn_of_region(asked: str, chosen: str) -> None:
    _log.warning(f"This model does not know the region in {asked}, and takes that language as {chosen}.")


def _nearest(asked: str, known: Sequence[str]) -> str | None:
    """Of the codes for the language, returns the best in script and region. A script that is asked for must be met."""
    wanted = Language.get(standard_code(asked))
    tags = {code: Language.get(standard_code(code)) for code in _of_language(asked, known)}
    # A region can name a script too: zh-TW is not written as zh is.
    if wanted.script or _script(wanted) != _script(Language.make(wanted.language)):
        tags = {code: tag for code, tag in tags.items() if _script(tag) == _script(wanted)}

    def remoteness(code: str) -> tuple[bool, int, bool, int]:
        tag = tags[code]
        return _script(tag) != _script(wanted), wanted.distance(tag), tag.territory != wanted.territory, -len(code)

    return min(tags, key=remoteness, default=None)


def _of_language(asked: str, known: Sequence[str]) -> list[str]:
    """Returns the codes for the language itself, or else for one that CLDR takes as alike, or else for a member.

    A member is a language of a macrolanguage, such as Southern Pashto (`pbt`) of Pashto (`ps`).
    """
    valid, language = [*filter(langcodes.tag_is_valid, known)], base_language(asked)
    same = [code for code in valid if base_language(code) == language]
    if same:  # Two codes can have one standard form, as Akan and Twi have. The one that was asked for goes first.
        return sorted(same, key=lambda code: _three_letters(code) != _three_letters(asked))
    alike = [code for code in valid if langcodes.tag_distance(language, base_language(code)) <= _ANOTHER_REGION]
    # A member with a two-letter code, such as Indonesian in Malay, is a language of its own to its users.
    members = [x for x in valid if len(base_language(x)) == 3 and MACROLANGUAGES.get(base_language(x)) == language]
    return alike or (members if len({*map(base_language, members)}) == 1 else [])


def _three_letters(code: str) -> str:
    language = re.split("[-_]", code)[0].lower()
    return LANGUAGE_ALPHA3.get(language, language)


def _script(tag: Language) -> str:
    """Returns the script that a tag names, or else the likeliest one for its language and region."""
    script = tag.maximize().script or ""
    return _SAME_SCRIPT.get(script, script)
