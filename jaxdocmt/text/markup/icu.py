"""Finds the variants of ICU's plural and select messages: {n, plural, one {# file} other {# files}}."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_OPENING = re.compile(r"\{\s*\w+\s*,\s*(plural|select|selectordinal)\s*,(?:\s*offset:\s*\d+)?")
_SELECTOR = re.compile(r"\s*(=?[\w.-]+)\s*(?=\{)")
_CLOSING = re.compile(r"\s*\}")


class Variant(NamedTuple):
    selector: str
    start: int  # Of its text, inside the braces.
    stop: int


class Message(NamedTuple):
    start: int
    stop: int
    counts: bool  # Whether a # in a variant is the number.
    variants: list[Variant]


def messages(text: str) -> Iterator[Message]:
    """Yields the well-formed messages that stand in no other."""
    closings, done = _closing_braces(text) if _OPENING.search(text) else {}, 0
    for opening in _OPENING.finditer(text) if closings else ():
        variants, at = [], opening.end()
        while opening.start() >= done and (selector := _SELECTOR.match(text, at)) and selector.end() in closings:
            variants.append(Variant(selector[1], selector.end() + 1, closings[selector.end()]))
            at = variants[-1].stop + 1
        if variants and (closing := _CLOSING.match(text, at)):
            done = closing.end()
            yield Message(opening.start(), done, opening[1] != "select", variants)


def _closing_braces(text: str) -> dict[int, int]:
    closings, waiting = {}, []
    for brace in re.finditer("[{}]", text):
        if brace[0] == "{":
            waiting.append(brace.start())
        elif waiting:
            closings[waiting.pop()] = brace.start()
    return closings
