"""Reads files of lines as people save them, a piece at a time."""

import codecs
import contextlib
import dataclasses
import gzip
import io
import itertools
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import webencodings

from jaxdocmt.errors import UserError

STDIN = Path("-")
MAX_LINE_BYTES = 100_000  # As UTF-8. About forty pages.
MAX_FILE_BYTES = 100_000_000  # Of a file that is read whole, once it is unzipped.
GZIP_MAGIC = b"\x1f\x8b"
_LF = re.compile(r"\r?\n")
_LF_OR_CR = re.compile(r"\r\n?|\n")


@dataclasses.dataclass
class Saved:
    """How to save a file's translation. Reading the file fills it in."""

    encoding: str = "utf-8"  # Also in the place of any encoding that lacks characters.
    bom: bool = False
    newline: str = "\n"


def clean(line: str) -> str:
    """Returns a line as models and metrics see it: with composed accents, and no space at either end."""
    return unicodedata.normalize("NFC", line).strip()


def check_length(line: str, where: str, most_bytes: int = MAX_LINE_BYTES) -> None:
    if len(line) * 4 > most_bytes and len(line.encode(errors="replace")) > most_bytes:
        raise UserError(f"{where} is longer than the limit of {most_bytes:,} bytes. Break it into paragraphs.")


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def read_lines(
    path: Path,
    encoding: str = "utf-8",
    encoding_flag: str = "--encoding",
    saved: Saved | None = None,
    most_bytes: int = MAX_LINE_BYTES,
) -> Iterator[str]:
    """Yields each line, without its ending, as soon as it has arrived. The file may be gzipped."""
    saved = saved or Saved()
    texts = _decode(read_bytes(path), path, encoding, encoding_flag, saved)
    for number, line in enumerate(_split(texts, saved, most_bytes), start=1):
        check_length(line, f"Line {number:,} of {name_of(path)}", most_bytes)
        yield line


def read_text(
    path: Path,
    encoding: str = "utf-8",
    encoding_flag: str = "--encoding",
    saved: Saved | None = None,
    most_bytes: int = MAX_FILE_BYTES,
) -> str:
    """Returns a file's whole text, and notes in `saved` how it was saved."""
    text = "".join(_decode(read_whole(path, most_bytes), path, encoding, encoding_flag, saved or Saved()))
    if saved and (first := _LF_OR_CR.search(text)):
        saved.newline = first[0]
    return text


def read_whole(path: Path, most_bytes: int = MAX_FILE_BYTES) -> Iterator[bytes]:
    """Returns a file's bytes in pieces, but only after it has been found to lie within the limit."""
    chunks, size = [], 0
    for chunk in read_bytes(path):
        chunks.append(chunk)
        if (size := size + len(chunk)) > most_bytes:
            raise UserError(
                f"{name_of(path)} is larger than {most_bytes / 1e6:g} MB, the limit for a file of its format. "
                "Split it into smaller files."
            )
    return iter(chunks)


def read_bytes(path: Path) -> Iterator[bytes]:
    try:
        with open(0 if path == STDIN else path, "rb", closefd=path != STDIN) as file:
            stream: io.BufferedIOBase = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == GZIP_MAGIC else file
            yield from iter(lambda: stream.read1(1 << 16), b"")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{name_of(path)} is a damaged gzip file ({error}). Copy or compress it again.") from None
    except OSError as error:
        raise UserError(f"Cannot read {name_of(path)}: {error.strerror}.") from None


def in_step(columns: Sequence[tuple[str, Iterable[str]]]) -> Iterator[tuple[str, ...]]:
    """Zips named streams of lines, which must be equally long."""
    names, streams = zip(*columns, strict=True)
    rows = itertools.zip_longest(*streams)
    for number, row in enumerate(rows):
        if None in row:
            counts = [number] * len(columns)
            for rest in itertools.chain([row], rows):
                counts = [count + (line is not None) for count, line in zip(counts, rest, strict=True)]
            other = next(index for index, count in enumerate(counts) if count != counts[0])
            raise UserError(
                f"{names[0]} has {counts[0]:,} lines but {names[other]} has {counts[other]:,}.\n"
                "Give files that match line for line."
            )
        yield row


def _decode(chunks: Iterator[bytes], path: Path, encoding: str, flag: str, saved: Saved) -> Iterator[str]:
    codec, line_ends = _find_codec(encoding, flag), 0
    opening = next(chunks, b"")
    saved.bom = opening.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not saved.bom and not codec.codec_info.name.startswith(("utf-16", "utf-32")):
        _refuse_utf16(opening, path, flag)
    chunks = itertools.chain([opening], chunks)
    chunks = chunks if saved.bom else refusing_utf8(chunks, path, encoding, flag)
    try:
        texts, codec = webencodings.iter_decode(chunks, codec, errors="strict")
        if codec.codec_info.name.startswith(("utf-16", "utf-32")):
            saved.encoding = codec.codec_info.name
        for text in texts:
            line_ends += text.count("\n")
            yield text
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line_ends += error.object[: error.start].count(b"\n")
        raise UserError(
            f"{name_of(path)} is not {codec.name} text (near line {line_ends + 1:,}).\n"
            f"Name its encoding, as in {flag}=cp1252."
        ) from None


def refusing_utf8(chunks: Iterator[bytes], path: Path, encoding: str, flag: str) -> Iterator[bytes]:
    """Passes a file's bytes on, unless they are UTF-8 and another encoding was named, as it is for another file's sake.

    Most encodings would take them without an error. Text in those is hardly ever valid UTF-8 once it leaves ASCII.
    """
    name = codecs.lookup(encoding).name
    for chunk in () if name.startswith("utf-8") else chunks:
        if not chunk.isascii() or name.startswith(("utf-16", "utf-32")):
            with contextlib.suppress(UnicodeDecodeError):
                text = codecs.getincrementaldecoder("utf-8")().decode(chunk)  # It may end within a character.
                if "\0" not in text and (chunk.isascii() or not text.isascii()) and text:
                    raise UserError(
                        f"{name_of(path)} is UTF-8, and {flag}={encoding} would garble it.\n"
                        "Save the other files as UTF-8 too, and leave that out."
                    )
            yield chunk
            break
        yield chunk
    yield from chunks


def _refuse_utf16(opening: bytes, path: Path, flag: str) -> None:
    """Refuses UTF-16 without a byte order mark, which would pass as UTF-8 with every other character a control code."""
    halves = opening[1:2000:2], opening[0:2000:2]
    odd, even = (sum(x < 0x20 and x not in b"\r\n" for x in half) / max(1, len(half)) for half in halves)
    if len(opening) >= 4 and max(odd, even) > 0.7 and min(odd, even) <= 0.5 and 0 in halves[even > odd]:
        raise UserError(
            f"{name_of(path)} seems to be UTF-16 without a byte order mark.\n"
            f"Name its encoding, as in {flag}=utf-16-{'le' if odd > even else 'be'}, or save it as UTF-8."
        )


def _find_codec(encoding: str, flag: str) -> webencodings.Encoding:
    try:
        "x".encode(encoding)  # Also turns away codecs that are not for text, such as base64.
    except LookupError:
        raise UserError(
            f"{flag}={encoding} is not a text encoding. Try utf-8, cp1252 or another Python codec."
        ) from None
    return webencodings.Encoding(encoding, codecs.lookup(encoding))


def _split(texts: Iterable[str], saved: Saved, most_bytes: int) -> Iterator[str]:
    """Yields the lines of a text that arrives in pieces. LF and CRLF end one, and CR if the first line ends so."""
    ending, held = None, ""
    pieces, length = list[str](), 0  # Of the unfinished line, which is joined only once.
    for text in texts:
        text = held + text
        held = "\r" if text.endswith("\r") else ""  # An LF may be on its way.
        text = text.removesuffix(held)
        if ending is None and (first := _LF_OR_CR.search(text)):
            ending, saved.newline = _LF_OR_CR if first[0] == "\r" else _LF, first[0]
        *lines, rest = (ending or _LF).split(text)
        if lines:
            lines[0], pieces, length = "".join([*pieces, lines[0]]), [], 0
            yield from lines
        pieces.append(rest)
        if (length := length + len(rest)) > most_bytes:
            break  # The caller refuses it, so read no further.
    rest = "".join([*pieces, held])
    if rest.endswith("\r") and not ending:
        saved.newline = "\r"
    if rest:
        yield rest.removesuffix("\r")
