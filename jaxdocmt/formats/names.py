"""The formats' names and suffixes. This imports no parser, so that `--help` answers at once."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from jaxdocmt.errors import require

SUFFIXES = {
    "lines": (),
    "prose": (),
    "markdown": ("md", "markdown"),
    "srt": ("srt",),
    "vtt": ("vtt", "webvtt"),
    "xliff": ("xlf", "xliff", "sdlxliff", "mqxliff"),
    "sgml": ("sgm", "sgml"),
    "xml": ("xml",),
    "jsonl": ("jsonl", "ndjson"),
    "csv": ("csv",),
    "tsv": ("tsv",),
}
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
