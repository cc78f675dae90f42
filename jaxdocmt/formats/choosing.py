"""Which format a file is in."""

import pkgutil
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import langcodes
from identify import identify

from jaxdocmt.errors import UserError
from jaxdocmt.formats.json_lines import has_text_field
from jaxdocmt.formats.names import KINDS, format_by_suffix, suffix_of
from jaxdocmt.formats.parts import Format, Part, Source
from jaxdocmt.formats.wmt_xml import read_wmt_xml
from jaxdocmt.formats.xliff import read_xliff
from jaxdocmt.formats.xml_files import name, read_root, root_name
from jaxdocmt.text.languages import same_language

_NOT_PROSE = (  # Besides the kinds that `identify` knows.
    "doc rtf xls xlsx ods ppt mp3 mp4 mkv tmx strings stringsdict arb ftl ass ssa ttml sbv "
    "org textile rmd rdoc typ ltx cls wiki mediawiki lock mts cts lisp rkt vbs awk tcl cob haml slim tpl tmpl"
)
_READ_BY_PROGRAMS = re.compile(
    r"(?i)(?:.*[-_.])?(?:requirements|constraints)(?:[-_.].*)?\.(?:txt|in)|robots\.txt|\.env.*"
)
_LEGAL = re.compile(  # A translation of these has no force. In lower case, notice.md is a page like any other.
    r"(?i:(?:un)?licen[sc]es?|copying|third.?party.?(?:notices|licen[sc]es))"
    r"|(?:.+[-_.])?(?:LICEN[SC]ES?|COPYING|OFL)(?:[-_.].+)?|COPYRIGHT|NOTICES?|PATENTS|AUTHORS|CONTRIBUTORS"
)
_LAID_OUT = {"html", "po", *(name for name, kind in KINDS.items() if kind.packed)}  # No other format could read them.
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_NOT_TEXT = {  # By how such a file begins: what it is, and what to do.
    b"%PDF-": "a PDF, which holds no paragraphs to translate.\n"
    "Give the file that it was made from, or open it in Word and save it as DOCX",
    b"{\\rtf": "in RTF, which cannot be translated. Save it as DOCX",
    _OLD_OFFICE: "in an older binary format of Office, or encrypted. Save it as DOCX or PPTX, without a password",
    _ZIP: "an archive of a kind that cannot be translated. Unpack it, or save a spreadsheet as CSV",
}


def read_xml(source: Source) -> Iterator[Part]:
    root = read_root(source)
    return (read_xliff if name(root) == "xliff" else read_wmt_xml)(source, root)


def parts_of(source: Source, format: str) -> Iterator[Part]:
    """A format's reader is imported only now, since some are slow to import."""
    read: Format = pkgutil.resolve_name(f"{__package__}.{KINDS[format].reader}")
    return read(source)


def format_of(path: Path, asked: str | None, source_language: Callable[[], str] = str) -> str:
    """Returns the format of a file that was named alone. Code, and other files that are no prose, are refused."""
    opening, own = _opening(path), format_by_suffix(path)
    if problem := _why_not(opening, asked or own):
        raise UserError(f"{path} is {problem}.")
    if not (asked or own or _may_be_lines(path, opening, source_language)):
        raise UserError(
            f"{path} is a kind of file that cannot be translated. Export it to one that can.\n"
            f"The formats are {', '.join(KINDS)}. If it is in one of them, give --format."
        )
    return asked or own or "lines"


def format_in_folder(source: Source, asked: str | None, source_language: Callable[[], str]) -> str | None:
    """Returns None for a file that is to be copied, which is any that is not known to be prose."""
    path, own = source.path, format_by_suffix(source.path)
    try:
        opening = _opening(path)
        is_packed = bool(own and KINDS[own].packed)
        if (_why_not(opening, own) and not is_packed) or _LEGAL.fullmatch(path.stem) or path.parent.name == "LICENSES":
            return None
        if own in ("csv", "tsv"):
            return own if asked == own else None
        if own == "xml" and root_name(source) not in ("xliff", "dataset"):
            return None
        if own == "jsonl" and not (asked or has_text_field(source)):
            return None
    except (UserError, OSError):
        return None
    override = None if asked in ("csv", "tsv") else asked
    if own:
        return own if own in _LAID_OUT else override or own
    is_text = suffix_of(path) in ("txt", "text") or _ends_in_language(path, source_language)
    if (is_text or (override and b"\0" not in opening)) and _may_be_lines(path, opening, source_language):
        return override or "lines"
    return None


def _why_not(opening: bytes, format: str | None) -> str | None:
    if format and KINDS[format].packed and opening.startswith(_ZIP):
        return None
    return next((problem for start, problem in _NOT_TEXT.items() if opening.startswith(start)), None)


def _opening(path: Path) -> bytes:
    if not path.is_file():  # Looking into a pipe would empty it.
        return b""
    with open(path, "rb") as file:
        return file.read(64)


def _may_be_lines(path: Path, opening: bytes, source_language: Callable[[], str]) -> bool:
    name = re.sub(r"(?i)\.gz$", "", path.name)
    if opening.startswith(b"#!/") or suffix_of(path) in _NOT_PROSE.split() or _READ_BY_PROGRAMS.fullmatch(name):
        return False
    return identify.tags_from_filename(name) <= {"text", "plain-text"} or _ends_in_language(path, source_language)


def _ends_in_language(path: Path, source_language: Callable[[], str]) -> bool:
    """Whether a file's suffix is the source language's code. To a model that reads Polish, news.pl is no Perl."""
    suffix = suffix_of(path)
    return len(suffix) == 2 and langcodes.tag_is_valid(suffix) and same_language(suffix, source_language() or "und")
