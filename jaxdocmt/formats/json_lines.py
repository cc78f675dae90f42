"""JSON Lines: each line is a document, in one field. The rest of the line keeps its bytes."""

import functools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from jaxdocmt.errors import UserError
from jaxdocmt.files.lines import read_lines
from jaxdocmt.formats.parts import Part, Segment, Source
from jaxdocmt.text.markup.marks import Marked, plain

FIELDS = ("text", "src_text", "source", "src")
MAX_LINE_BYTES = 20_000_000
_LINE_END = re.compile(r"(\r?\n)")


def read_json_lines(source: Source) -> Iterator[Part]:
    lines = read_lines(source.path, source.encoding, saved=source.saved, most_bytes=MAX_LINE_BYTES)
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            yield Part([], lambda _: source.saved.newline)
            continue
        value, start, stop = _field(line, number, source)
        texts = [value] if isinstance(value, str) else value
        if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
            source.fail(number, "has neither text nor a list of texts in its field. Name another with --field.")
        if re.search(r"[\ud800-\udfff]", "".join(texts)):
            source.fail(number, "has half of a character, such as \\ud83d alone. Remove it.")
        pieces = [piece for text in texts for piece in _LINE_END.split(text)[::2] if piece.strip()]
        segments = [Segment([piece], number, opens_document=not at) for at, piece in enumerate(pieces)]
        yield Part(segments, functools.partial(_write, line[:start], value, line[stop:] + source.saved.newline))


def has_text_field(source: Source) -> bool:
    """Whether the first record has the field to translate. A file in which it has none holds other data."""
    lines = read_lines(source.path, source.encoding, most_bytes=MAX_LINE_BYTES)
    try:
        value, _, _ = _field(next(filter(str.strip, lines), ""), 1, source)
    except UserError:
        return False
    return isinstance(value, str | list)


def _field(line: str, number: int, source: Source) -> tuple[Any, int, int]:
    """Returns the value of the field to translate, and where in the line it starts and stops."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        source.fail(number, f"is not JSON ({getattr(error, 'msg', 'too deep or too large')}). Give one object a line.")
    wanted = [source.field] if source.field else FIELDS
    field = next((field for field in wanted if isinstance(record, dict) and field in record), None)
    if field is None:
        own = f" It has {', '.join(record)}." if isinstance(record, dict) and record else ""
        source.fail(
            number, f"is not an object with the field {wanted[0]}.{own} Name the one to translate with --field."
        )
    decoder, at, places = json.JSONDecoder(), line.index("{") + 1, {}
    while line[(at := _skip(line, at))] != "}":
        key, at = decoder.raw_decode(line, at)
        start = _skip(line, at)
        value, at = decoder.raw_decode(line, start)
        places[key] = value, start, at
    return places[field]


def _skip(line: str, at: int) -> int:
    while line[at] in " \t\r,:":
        at += 1
    return at


def _write(before: str, value: str | list[str], after: str, translations: Sequence[Marked]) -> str:
    found = map(plain, translations)

    def translated(text: str) -> str:
        return "".join(next(found) if piece.strip() else piece for piece in _LINE_END.split(text))

    new = translated(value) if isinstance(value, str) else [*map(translated, value)]
    return before + json.dumps(new, ensure_ascii=False) + after
