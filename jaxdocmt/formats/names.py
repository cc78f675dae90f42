"""The formats' names and suffixes. This imports no parser, so that `--help` answers at once."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from jaxdocmt.errors import require


class Kind(NamedTuple):
    reader: str  # A module of this package, and its function that yields a file's parts.
    suffixes: tuple[str, ...] = ()
    packed: bool = False  # It is a ZIP archive. Its segments go by their numbers, since it has no lines.


KINDS = {
    "lines": Kind("line_by_line:read_line_by_line"),
    "prose": Kind("prose:read_prose"),
    "markdown": Kind("markdown.reading:read_markdown", ("md", "markdown")),
    "html": Kind("html_pages:read_html", ("html", "htm", "xhtml")),
    "docx": Kind("office.docx:read_docx", ("docx", "docm", "dotx"), packed=True),
    "pptx": Kind("office.pptx:read_pptx", ("pptx", "pptm", "ppsx", "potx"), packed=True),
    "odf": Kind("office.opendocument:read_opendocument", ("odt", "odp", "ott", "otp"), packed=True),
    "epub": Kind("epub:read_epub", ("epub",), packed=True),
    "po": Kind("gettext_files:read_gettext", ("po", "pot")),
    "srt": Kind("subtitles:read_srt", ("srt",)),
    "vtt": Kind("subtitles:read_vtt", ("vtt", "webvtt")),
    "xliff": Kind("xliff:read_xliff", ("xlf", "xliff", "sdlxliff", "mqxliff")),
    "sgml": Kind("sgml:read_sgml", ("sgm", "sgml")),
    "xml": Kind("choosing:read_xml", ("xml",)),
    "jsonl": Kind("json_lines:read_json_lines", ("jsonl", "ndjson")),
    "csv": Kind("cells:read_csv", ("csv",)),
    "tsv": Kind("cells:read_tsv", ("tsv",)),
}
SUFFIXES = {name: kind.suffixes for name, kind in KINDS.items()}
SCORED_SUFFIXES = SUFFIXES | {"tmx": ("tmx",)}
PARALLEL_SUFFIXES = ("tmx", "tsv", *SUFFIXES["xliff"], *SUFFIXES["xml"], *SUFFIXES["sgml"])


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix[1:]


def format_by_suffix(path: Path, formats: Mapping[str, tuple[str, ...]] = SUFFIXES) -> str | None:
    return next((format for format, suffixes in formats.items() if suffix_of(path) in suffixes), None)


def require_lines(paths: Iterable[Path], advice: str = "Give its text as such.") -> None:
    """Refuses files of any other format than lines, whose times or tags would count as text."""
    for path in paths:
        plain = not format_by_suffix(path)
        require(plain, f"{path} has a format of its own, and this command takes one segment a line. {advice}")


def format_named(text: str) -> str:
    """Returns the name of a format that is given by its name or by one of its suffixes."""
    return next((format for format, own in SUFFIXES.items() if text.lower() in own), text.lower())
