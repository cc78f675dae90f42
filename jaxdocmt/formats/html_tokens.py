"""Cuts a page into tags and texts that keep their spelling, so that all but its words can be written as it was."""

import dataclasses
import functools
import html
import itertools
import re
from html.parser import HTMLParser

_ATTRIBUTE = re.compile(r"""([^\s/>=][^\s/>=]*)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")


@dataclasses.dataclass(eq=False)
class Token:
    kind: str  # start, end, empty (as in <br/>), text or other.
    name: str
    attributes: dict[str, str]
    line: int
    source: str = ""

    def set(self, name: str, value: str) -> None:
        """Changes or adds one attribute of a tag."""
        written = f'{name}="{html.escape(value, quote=False).replace(chr(34), "&quot;")}"'
        found = _ATTRIBUTE.finditer(self.source, 1 + len(self.name))
        old = next((x for x in found if x[1].lower() == name), None)
        start, stop = old.span() if old else (1 + len(self.name),) * 2
        self.source = self.source[:start] + " " * (not old) + written + self.source[stop:]


class _Tokeniser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found = list[tuple[Token, int]]()  # Each with its column.

    def _add(self, kind: str, name: str = "", attributes: list[tuple[str, str | None]] | None = None) -> None:
        line, column = self.getpos()
        self.found.append((Token(kind, name, {x: y or "" for x, y in reversed(attributes or [])}, line), column))

    def _add_other(self, _: str) -> None:
        self._add("other")

    def handle_data(self, data: str) -> None:
        if not (self.found and self.found[-1][0].kind == "text"):
            self._add("text")

    handle_starttag = functools.partialmethod(_add, "start")
    handle_startendtag = functools.partialmethod(_add, "empty")
    handle_endtag = functools.partialmethod(_add, "end")
    handle_comment = handle_decl = handle_pi = unknown_decl = _add_other  # type: ignore[assignment]


def tokens_of(page: str) -> list[Token]:
    """Returns tokens whose sources, end to end, are the page. Raises an `AssertionError` for a broken declaration."""
    tokeniser = _Tokeniser()
    tokeniser.feed(page)
    tokeniser.close()
    found, lines = tokeniser.found or [(Token("other", "", {}, 1), 0)], [0, *(x.end() for x in re.finditer("\n", page))]
    starts = [0, *(lines[token.line - 1] + column for token, column in found[1:]), len(page)]
    for (token, _), (start, stop) in zip(found, itertools.pairwise(starts), strict=True):
        token.source = page[start:stop]
    return [token for token, _ in found]
