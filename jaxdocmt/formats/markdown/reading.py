"""Finds a Markdown file's prose. Translations are spliced into the original, so all else keeps its bytes."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from markdown_it.token import Token

from jaxdocmt.files.lines import check_length, name_of
from jaxdocmt.formats.cells import LITERAL
from jaxdocmt.formats.markdown.anchors import anchors_for, linked_fragments
from jaxdocmt.formats.markdown.front_matter import front_matter
from jaxdocmt.formats.markdown.html_text import HtmlBlocks
from jaxdocmt.formats.markdown.inline import Definitions, inline_stretch, title_in
from jaxdocmt.formats.markdown.parsers import ATTRIBUTES, MAX_LEVELS, TooDeep, block_parser
from jaxdocmt.formats.markdown.passages import moved
from jaxdocmt.formats.parts import Part, Source, Splice, Stretch, lines_of, part_of, spliced, splices_of
from jaxdocmt.text.markup.marks import Marked

_LEAD = re.compile(r"(?:\[[ xX]\]|:)[ \t]+")  # A task's box, or the colon of a definition.
_OWN_ID = re.compile(rf"(?<![ )\]]) *{ATTRIBUTES}$|(?<=[)\]]) +{ATTRIBUTES}$")
_OPENS_A_BLOCK = re.compile(
    r"^(\d+(?=[.)](?:\s|$))|(?=[-+*:](?:\s|$)|#{1,6}(?:\s|$)|>|[-*_= ]+$|~~~|```[^`]*$|\[[^\]]+\]:|:::|!!!))",
    re.MULTILINE,
)
_TITLES = [  # Of the lines that open an extension's block.
    re.compile(pattern)
    for pattern in (
        r'[!?=+]{3,5} ?[\w -]*"(.+)"\s*$',  # MkDocs's admonitions and tabs
        r'.*\b(?:title|label|caption|summary|alt)="([^"]+)"',  # Quarto, Hugo and Jekyll
        r":{3,} *[\w-]+\[(.+)\]",  # Docusaurus
        r":{3,} *(?:[\w-]+|\{(?:note|tip|warning|admonition|dropdown|tab-item|card)\}) +([^\s{][^{]*(?<! ))",
        r"/{3,} *[\w-]+ *\| *(\S.*)",  # PyMdown's blocks
        r"\[!\w+\][+-]? +(\S.*)",  # Alerts
        r"\*\[[^\]]+\]: *(\S.*)",  # Abbreviations
    )
]


def read_markdown(source: Source) -> Iterator[Part]:
    text = source.text()
    page = _Page(text, source)

    def write(translations: Sequence[Marked]) -> str:
        splices = [*splices_of(page.stretches, translations)]
        new, headings = {x.start: x.text for x in splices}, sorted(page.headings.items())
        linked = linked_fragments(text) | source.linked
        anchors = anchors_for([x for _, x in headings], [new.get(*x) for x in headings], linked, page.definitions)
        return spliced(text, splices + [Splice(at, at, x) for (at, _), x in zip(headings, anchors, strict=True)])

    yield part_of(text, page.stretches)._replace(write=write)


class _Page:
    """A page's prose and headings. The parser gives only a block's lines, so its text is looked up in them."""

    def __init__(self, text: str, source: Source) -> None:
        end, self.stretches = front_matter(text, source)
        self.definitions: Definitions = {}
        self.headings: dict[int, str] = {}  # Those whose id is made of their words, by where they start.
        self._seen = re.sub(r"[^\r\n]", " ", text[:end]) + text[end:].replace("\0", "\ufffd")
        self._source, self._lines, self._html, self._done = source, lines_of(self._seen), HtmlBlocks(text), 0
        try:
            tokens = block_parser().parse(self._seen, self.definitions)
        except TooDeep as error:
            source.fail(error.args[0], f"is nested more than {MAX_LEVELS} levels deep. Simplify it.")
        for opening, token in itertools.pairwise([Token("", "", 0), *tokens]):
            if not token.map:
                continue
            if token.type == "html_block":
                self.stretches += self._in_html(token, token.map[0])
            elif self._lines[token.map[0]].start() < self._html.kept_until:
                continue
            elif token.type == "inline" and token.content:
                self.stretches += self._in_text(opening, token, token.map[0])
            elif token.type == "extension":
                self.stretches += self._in_extension(token.content.rstrip(), token.map[0])
            elif token.type == "definition" and token.meta["title"] and token.meta["url"] not in ("#", ""):
                line = self._lines[token.map[1] - 1]  # Without an address, a definition serves as a comment.
                self.stretches += moved(title_in(line[1], token.map[1]), line.start())
        self.headings |= {stretch.start: words for stretch, words in self._html.headings}

    def _starts(self, pieces: Sequence[str], first: int, leftmost: bool = False) -> list[int]:
        find, lines = self._seen.find if leftmost else self._seen.rfind, self._lines[first : first + len(pieces)]
        starts = [find(x, max(self._done, line.start()), line.end(1)) for x, line in zip(pieces, lines, strict=True)]
        if min(starts) < 0:
            self._source.fail(first + 1, "has Markdown whose text cannot be found again. Simplify it.")
        self._done = starts[-1] + len(pieces[-1])
        return starts

    def _inline(self, text: str, first: int, finish: Callable[[str], str] = str) -> Stretch:
        check_length(text, f"The text at line {first + 1:,} of {name_of(self._source.path)}")
        return inline_stretch(text, first + 1, self.definitions, finish)

    def _in_text(self, opening: Token, token: Token, first: int) -> Iterator[Stretch]:
        in_table, on_one_line = opening.tag in ("th", "td"), opening.tag in ("th", "td") or "#" in opening.markup
        is_heading, lines = opening.type == "heading_open", token.content.split("\n")
        pieces = [(_in_cell(x) if in_table else x).strip() for x in lines]
        starts = self._starts(pieces, first, leftmost=on_one_line)
        if in_table and re.fullmatch(LITERAL, token.content.strip("*_")):
            return
        prefix = self._seen[self._lines[first + len(lines) - 1].start() : starts[-1]]
        # Each definition of a term is a passage of its own.
        cuts = [at for at, piece in enumerate(pieces) if not at or (piece[:1] == ":" and _LEAD.match(piece))]
        for low, high in itertools.pairwise([*cuts, len(lines)]):
            text, start, stop = (
                "\n".join(lines[low:high]).strip(),
                starts[low],
                starts[high - 1] + len(pieces[high - 1]),
            )
            if not in_table and (lead := _LEAD.match(text)):
                text, start = text[lead.end() :], start + lead.end()
            own_id = _OWN_ID.search(text, max(0, len(text) - 400)) if is_heading else None
            if own_id:
                text, stop = text[: own_id.start()], stop - len(own_id[0])
            if is_heading and not (own_id and "#" in own_id[0]):
                self.headings[start] = text
            fit = _in_cell if in_table else _in_heading if on_one_line else _in_paragraph
            finish = functools.partial(_finished, fit, self._source.saved.newline + prefix)
            yield self._inline(text, first + low, finish)._replace(start=start, stop=stop)

    def _in_extension(self, text: str, first: int) -> list[Stretch]:
        (start,) = self._starts([text], first)
        check_length(text, f"Line {first + 1:,} of {name_of(self._source.path)}")
        if text.startswith("<"):
            return [*self._html.stretches(start, text, first + 1)]
        if not (match := next(filter(None, (pattern.match(text) for pattern in _TITLES)), None)):
            return []
        in_quotes = text.endswith('"', 0, match.start(1))
        return moved([self._inline(match[1], first, _in_quotes if in_quotes else str)], start + match.start(1))

    def _in_html(self, token: Token, first: int) -> Iterator[Stretch]:
        pieces = [line.strip() for line in token.content.removesuffix("\n").split("\n")]
        starts = self._starts(pieces, first)
        ends = (at + len(piece) for at, piece in zip(starts, pieces, strict=True))
        gaps = ["", *(re.sub(r"[^\r\n]", " ", self._seen[x:y]) for x, y in zip(ends, starts[1:], strict=False))]
        return self._html.stretches(starts[0], "".join(map(str.__add__, gaps, pieces)), first + 1)


def _finished(fit: Callable[[str], str], newline: str, text: str) -> str:
    """Fits a translation to its block. `newline` includes the signs of the list or quote that it is in."""
    return fit(text).replace("\n", newline)


def _in_paragraph(text: str) -> str:
    return _OPENS_A_BLOCK.sub(r"\1\\", text)


def _in_heading(text: str) -> str:
    return re.sub(r"(?<= )#+$", r"\\\g<0>", text)


def _in_cell(text: str) -> str:
    return text.replace("|", "\\|")


def _in_quotes(text: str) -> str:
    return text.replace('"', "&quot;")
