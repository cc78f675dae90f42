"""Reads the file that lists a language's pronouns and forms of address: the user's own, or else the package's."""

import functools
import os
from pathlib import Path
from typing import Annotated

import msgspec
import regex

from jaxdocmt.errors import UserError, require
from jaxdocmt.files.lines import clean, read_text
from jaxdocmt.text.languages import base_language, standard_code

FOLDER_VARIABLE = "JAXDOCMT_VARIANTS"
_OWN_FOLDER = Path(__file__).parent

Word = Annotated[str, msgspec.Meta(pattern=r"^\w")]
Meaning = Annotated[str, msgspec.Meta(pattern=r"^[a-z_]+$")]
Pair = Annotated[str, msgspec.Meta(pattern=r"^(-?)\w[^/]*/\1\w[^/]*$")]  # "formal/informal", or endings: "-en/-st".


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    """A misspelt key is an error."""


class Pronouns(_Table):
    """Words that can stand for each other, as translations of one word of the source."""

    meaning: Meaning
    forms: Annotated[list[Word], msgspec.Meta(min_length=2)]
    preceded_by: str = r"^|\W"
    followed_by: str = r"\b"
    agreement: bool = False  # Later words take its gender.


class Address(_Table):
    formal: Annotated[list[Word], msgspec.Meta(min_length=1)]
    informal: Annotated[list[Word], msgspec.Meta(min_length=1)]
    formal_is_plural: bool = False
    subject: Pair | None = None
    pairs: list[Pair] = []
    verbs: list[Pair] = []  # One of them changes with the subject.
    agreeing: list[Pair] = []  # These may change with it too.
    imperatives: list[Pair] = []
    scored_as: dict[str, str] = {}


class Variants(_Table):
    """One language's file. docs/consistency.md describes its keys."""

    meanings: dict[Meaning, str] = {}  # As a source: the pattern for each.
    pronouns: list[Pronouns] = []
    set_phrases: list[str] = []
    ambiguous: dict[str, list[Meaning]] = {}  # Words, with the meanings that they can translate.
    address: Address | None = None

    def find(self, meaning: str, source: str) -> list[range]:
        """Returns where a source sentence has a meaning."""
        pattern = self.meanings.get(meaning)
        return [range(*match.span()) for match in matches(pattern, source)] if pattern else []


def matches(pattern: str, text: str, edges: tuple[str, str] = (r"\b", r"\b")) -> list[regex.Match[str]]:
    """Finds a file's pattern as whole words, in any case and with either apostrophe."""
    return [*_compiled(pattern, edges).finditer(text.replace("’", "'"))]


@functools.cache
def _compiled(pattern: str, edges: tuple[str, str]) -> regex.Pattern[str]:
    return regex.compile(f"{edges[0]}(?:{pattern}){edges[1]}", regex.IGNORECASE)


def changeable(
    found: list[regex.Match[str]], source: str, languages: tuple[Variants, Variants]
) -> list[regex.Match[str]]:
    """Returns the matches that are in no set phrase, and in no word that the source has ("Cirque du Soleil")."""
    if not found:
        return []
    (of_source, of_target), target = languages, found[0].string
    fixed = [match for pattern in of_target.set_phrases for match in matches(pattern, target)]
    if not of_source.address:  # Languages that have forms of address may share words for them.
        words = {word[0].lower() for word in matches(r"\w+", source)}
        fixed += [word for word in matches(r"\w+", target) if word[0].lower() in words]
    places = {at for match in fixed for at in range(*match.span())}
    return [match for match in found if match.start() not in places]


def variants_of(language: str) -> Variants:
    """Returns the file of a variety (pt-BR) or else of its language, and an empty one if there is neither."""
    folders = [_OWN_FOLDER]
    if name := os.environ.get(FOLDER_VARIABLE):
        folders.insert(0, Path(name).expanduser())
        require(folders[0].is_dir(), f"{FOLDER_VARIABLE} is {name}, which is not a folder.")
    paths = (x / f"{code}.toml" for x in folders for code in (standard_code(language), base_language(language)))
    return next((_read(path, path.stat().st_mtime_ns) for path in paths if path.is_file()), Variants())


def require_address(language: str) -> None:
    """Refuses a formality for a language whose forms of address are not listed."""
    known = sorted(path.stem for path in _OWN_FOLDER.glob("*.toml") if variants_of(path.stem).address)
    require(
        variants_of(language).address,
        f"A formality needs the forms of address of {language}, and those of {', '.join(known)} are built in.\n"
        f"Leave it out, or list them in {base_language(language)}.toml, in a folder that {FOLDER_VARIABLE} names "
        "(docs/consistency.md).",
    )


@functools.cache
def _read(path: Path, _modified: int) -> Variants:
    try:
        text = clean(read_text(path))
        variants = msgspec.toml.decode(text, type=Variants)
        edges = (pattern for own in variants.pronouns for pattern in (own.preceded_by, own.followed_by))
        for pattern in (*variants.meanings.values(), *variants.set_phrases, *edges):
            regex.compile(pattern)
    except (msgspec.DecodeError, regex.error) as error:
        cause = f"the pattern {error.pattern!r} has {error}" if isinstance(error, regex.error) else error
        raise UserError(f"{path} is no file of variants: {cause}.\ndocs/consistency.md describes its keys.") from None
    return variants
