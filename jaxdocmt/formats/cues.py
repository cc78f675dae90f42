"""Finds the cues of an SRT or WebVTT file, however its blank lines are kept."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jaxdocmt.formats.parts import Source, lines_of
from jaxdocmt.text.markup.marks import TAG

CUE_TAG = re.compile(rf"({TAG}|<[\d:.]+>|\{{\\[^{{}}]*\}})")  # Also a timestamp, or a code such as {\an8}.
_TIME = r"(?:(\d{1,9}):)?(\d\d?):(\d\d?)(?:[,.](\d{1,3}))?"
_TIMES = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?!\S)")
_LIKE_TIMES = re.compile(r"\s*+(?:\d+:\w+:\w+[,.]\d+\W*(?:$|\d+:)|[\d:,.]+\s*-->|\S*\s*-->\s*\d+:)")
_BLOCK = re.compile(r"(?:NOTE|STYLE|REGION)(?!\S)")


class Cue(NamedTuple):
    begins: float  # In seconds.
    ends: float
    line: int  # Of its times.
    lines: list[re.Match[str]]  # Of its text.


def find_cues(text: str, source: Source, vtt: bool) -> Iterator[Cue]:
    lines = [(number, line) for number, line in enumerate(lines_of(text), start=1) if line[1].strip(" \t\x1a\ufeff")]
    if vtt and lines and not lines[0][1][1].lstrip().startswith("WEBVTT"):
        source.fail(lines[0][0], "should be WEBVTT. If this is an SRT file, give --format=srt.")
    cue, in_block = None, vtt  # A block is the header, a note or a style.
    for at, (number, line) in enumerate(lines):
        after_blank = at == 0 or lines[at - 1][0] < number - 1
        before_times = at + 1 < len(lines) and _TIMES.match(lines[at + 1][1][1])
        is_number = line[1].strip().lstrip("\ufeff").isdecimal()  # Files that were joined have a BOM there.
        if times := _TIMES.match(line[1]):
            yield from filter(None, [cue])
            cue, in_block = Cue(_seconds(*times.groups()[:4]), _seconds(*times.groups()[4:]), number, []), False
        elif _LIKE_TIMES.match(line[1]):
            form = "00:01:02,500 --> 00:01:04,000".replace(",", "." if vtt else ",")
            source.fail(number, f"has broken times. Write them as {form}.")
        elif before_times and (is_number or (vtt and after_blank and lines[at + 1][0] == number + 1)):
            continue  # The next cue's name.
        elif vtt and _BLOCK.match(line[1]) and (after_blank or not cue or (cue.lines and not line[1].isupper())):
            in_block = True
        elif in_block and (at == 0 or not after_blank or not cue):
            continue
        elif not cue or in_block or (after_blank and is_number and cue.lines):
            if not (at + 1 < len(lines) and _LIKE_TIMES.match(lines[at + 1][1][1])):
                source.fail(number, "belongs to no cue. A cue is a number, a line of times with -->, and then text.")
        else:
            cue.lines.append(line)
    yield from filter(None, [cue])


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return 3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction or 0}")
