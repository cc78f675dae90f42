"""Reads the entries of a glossary from a table or a TBX termbase."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import babel

from jaxdocmt.errors import UserError, require
from jaxdocmt.files import spreadsheets
from jaxdocmt.files.lines import name_of
from jaxdocmt.formats.names import suffix_of
from jaxdocmt.formats.parts import Source
from jaxdocmt.formats.tsv import table_rows
from jaxdocmt.formats.xml_files import XML_LANG, Element, elements, name
from jaxdocmt.text.glossary import TOKEN, Glossary
from jaxdocmt.text.languages import base_language, same_language

HEADING_WITHIN = 5  # Rows. Those above it are a title.
_TITLES = (
    r"(source|src|original)([ _-]?(term|text))?s?|terms?",
    r"(target|tgt|trg)([ _-]?(term|text))?s?|translations?",
)
_CODE = re.compile(r"[A-Za-z]{2,3}([-_]\w{2,4})?")
_UNWANTED = re.compile(r"(?i)deprecated|superseded|obsolete|notRecommended|forbidden")
_STATUSES = ("administrativeStatus", "normativeAuthorization", "usageStatus", "status")

Pair = tuple[str, str]


def read_glossary(source: Source) -> Glossary:
    """Returns the entries that a file has for `source.languages`."""
    pairs = [*(_tbx_pairs if suffix_of(source.path) in ("tbx", "xml") else _table_pairs)(source)]
    require(
        pairs,
        f"{name_of(source.path)} has no term in {source.languages[0]} with a translation in {source.languages[1]}.",
    )
    return Glossary.of(pairs, source.languages)


def glossary_of(entries: Mapping[str, str] | Sequence[Pair], languages: Pair) -> Glossary:
    """Checks the entries that a program gave."""
    pairs = [*entries.items()] if isinstance(entries, Mapping) else entries
    for pair in pairs:
        is_pair = isinstance(pair, tuple | list) and len(pair) == 2
        if not (is_pair and all(isinstance(text, str) and TOKEN.search(text) for text in pair)):
            raise UserError(f'The glossary has the entry {pair!r}. Give a term and its translation: ("lamp", "Lampe").')
    return Glossary.of(pairs, languages)


def _table_pairs(source: Source) -> Iterator[Pair]:
    suffix = suffix_of(source.path)
    if suffix == "xlsx":
        rows: Iterable[tuple[int, list[str]]] = spreadsheets.read_table(source.path, source.encoding)
    else:
        rows = table_rows(source, tabs=suffix != "csv")
    rows = (row for row in rows if any(row[1]) and not re.match(r"#(\s|$)", row[1][0]))
    opening = [*itertools.islice(rows, HEADING_WITHIN)]
    first, columns = _heading(opening, source)
    width = len(opening[max(0, first - 1)][1]) if opening else 0
    for number, cells in itertools.chain(opening[first:], rows):
        if suffix == "csv" and any(cells[max(2, width) :]):
            source.fail(
                number, f"has {len(cells)} cells, where the first has {width}. Put a term with a comma in quotes."
            )
        if not first and not all(itertools.starmap(source.fits, enumerate(_languages_in(cells)))):
            continue
        term, translation = (cells[at] if at < len(cells) else "" for at in columns)
        if TOKEN.search(term) and TOKEN.search(translation):
            yield term, translation
        elif not (first and width > 2):  # A table of several languages has gaps.
            between = "in two cells" if suffix in ("csv", "xlsx") else "with a tab between them"
            source.fail(
                number,
                f"needs a term and its translation, {between}. For a term that is not to be translated, give it twice.",
            )


def _heading(opening: Sequence[tuple[int, list[str]]], source: Source) -> tuple[int, tuple[int, int]]:
    """Returns how many rows come before the entries, and the columns of the source and the target."""
    for at, (number, cells) in enumerate(opening):
        if sum(map(bool, cells)) > 1:
            columns = None if all(_languages_in(row) for _, row in opening) else _columns(number, cells, source)
            return (at + 1, columns) if columns else (0, (0, 1))
    return 0, (0, 1)


def _languages_in(cells: Sequence[str]) -> Sequence[str]:
    """DeepL's tables have no heading, and name the two languages in every row."""
    return cells[2:] if len(cells) == 4 and all(re.fullmatch(r"[A-Za-z]{2}(-\w+)?", x) for x in cells[2:]) else ()


def _columns(number: int, cells: Sequence[str], source: Source) -> tuple[int, int] | None:
    """Returns the columns of the source and the target, if the row is a heading."""
    by_language = [
        [at for at, x in enumerate(cells) if names_language(x, own, source.languages)] for own in source.languages
    ]
    by_title = [[at for at, x in enumerate(cells) if re.fullmatch(title, x, re.IGNORECASE)] for title in _TITLES]
    sources, targets = (x or y for x, y in zip(by_language, by_title, strict=True))
    if columns := next(((x, y) for x in sources for y in targets if x != y), None):
        return columns
    are_codes = all(map(_CODE.fullmatch, cells[:2])) and all(map(babel.localedata.exists, cells[:2]))
    if any(by_language) and (are_codes or len({*codes_named(cells[:2]).values()}) == 2):
        source.fail(
            number, f"names the languages {', '.join(cells)}. Give a glossary for {' and '.join(source.languages)}."
        )
    return None


def codes_named(cells: Sequence[str]) -> dict[int, str]:
    """Returns the code for each cell that is a language's name in English, by its column."""
    codes = {name.lower(): code for code, name in babel.Locale("en").languages.items() if len(code) == 2}
    return {at: codes[cell.lower()] for at, cell in enumerate(cells) if cell.lower() in codes}


def names_language(title: str, language: str, languages: Pair) -> bool:
    """Whether a column's title is a language's code, or its name in English or in one of the two languages."""
    if _CODE.fullmatch(title) and same_language(title, language):
        return True
    locales = (babel.Locale(x) for x in {"en", *map(base_language, languages)} if babel.localedata.exists(x))
    names = {locale.languages.get(base_language(language), "").lower() for locale in locales}
    return re.sub(r"\s*\(.*\)$", "", title).lower() in names - {""}


def _tbx_pairs(source: Source) -> Iterator[Pair]:
    """Each term of a concept gets the concept's preferred translations, or else all that are not deprecated."""
    for entry in elements(source):
        if name(entry) in ("termEntry", "conceptEntry"):
            terms, targets = ([*_tbx_terms(entry, language)] for language in source.languages)
            allowed = [x for x in targets if not _UNWANTED.search(x[1])]
            preferred = [x for x in allowed if "preferred" in x[1].lower()]
            yield from ((term, target) for term, _ in terms for target, _ in preferred or allowed)
            entry.clear()


def _tbx_terms(entry: Element, language: str) -> Iterator[Pair]:
    """Yields a concept's terms in a language, each with its status. Those of the very region count alone."""
    sections = [(x.get(XML_LANG) or x.get("lang") or "", x) for x in entry if name(x) in ("langSet", "langSec")]
    exact = [x for code, x in sections if code.lower() == language.lower().replace("_", "-")]
    for section in exact or [x for code, x in sections if code and same_language(code, language)]:
        for term in section.iter("{*}term"):
            notes = (x for x in term.getparent().iter() if x.get("type") in _STATUSES or name(x) in _STATUSES)
            if TOKEN.search(text := " ".join("".join(term.itertext()).split())):
                yield text, " ".join(note.text or "" for note in notes)
