"""Finds the text that a reader sees in the HTML of a Markdown file."""

import functools
import re
from collections.abc import Iterator, Sequence

from jaxdocmt.formats.entities import with_entities
from jaxdocmt.formats.markdown.passages import Inner, Respelled, moved, passage
from jaxdocmt.formats.parts import Stretch
from jaxdocmt.text.markup.marks import Mark, Marked, Role, joined, tag_mark

_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z)|<[?!][^<>]*>|<(?P<closes>/?)(?P<name>[A-Za-z][\w:.-]*+)(?:[^<>"']|"[^"<]*"|'[^'<]*')*+>""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""\s([\w:-]++)\s*+=\s*+(?:"([^"]*)"|'([^']*)')""")
_SEEN_ATTRIBUTES = ("alt", "title", "label", "placeholder", "aria-label", "summary", "caption", "description")
_NOT_TRANSLATED = re.compile(r"""(?i)\stranslate\s*=\s*["']?no\b|\sclass\s*=\s*["']?[^"'=]*\bnotranslate\b""")
_HOLDS_NO_PROSE = re.compile("script|style|pre|textarea|svg|math|code|kbd|samp|tt|var")
_INLINE = re.compile(
    "a|abbr|b|bdi|bdo|big|br|cite|code|data|del|dfn|em|font|i|img|ins|kbd|mark|q|s|samp|small|span|strike|strong|sub"
    "|sup|time|tt|u|var|wbr"
)
_SPACE = re.compile(r"[ \t\r\n]+")


def attributes_in(tag: str, line: int) -> list[Stretch]:
    """Returns the attributes that are shown, such as an image's `alt`."""
    seen = [x for x in _ATTRIBUTE.finditer(tag) if x[1].lower() in _SEEN_ATTRIBUTES and x[x.lastindex or 0].strip()]
    return [
        passage(*x.span(x.lastindex or 0), [_text(x[x.lastindex or 0])], {}, line, functools.partial(_render, x[0][-1]))
        for x in ([] if _NOT_TRANSLATED.search(tag) else seen)
    ]


class HtmlBlocks:
    """Reads a file's HTML blocks in their order. An element that is to be kept may run on over several of them."""

    def __init__(self, text: str) -> None:
        self._text, self.kept_until = text, 0
        self._unclosed = set[str]()
        self.headings = list[tuple[Stretch, str]]()  # Each with its words.

    def stretches(self, start: int, block: str, line: int) -> Iterator[Stretch]:
        """Yields the text of the block at `start`, in which the signs of outer lists and quotes are spaces."""
        items, inner, opening = list[tuple[int, int, str | Mark]](), Inner(), ""
        done, counted = max(0, self.kept_until - start), 0
        while done <= len(block):
            match = _MARKUP.search(block, done)
            at, name = match.start() if match else len(block), ((match and match["name"]) or "").lower()
            items.append((done, at, block[done:at]))
            done = end = match.end() if match else at + 1
            if match and name and not match["closes"] and _is_kept(name, match[0]):
                self.kept_until = self._end_of(name, start + end, match[0])
                done = self.kept_until - start
            tag = self._text[start + at : start + done]
            if _INLINE.fullmatch(name) and done <= len(block) and not _frames(block, at, done):
                items.append((at, done, tag_mark(tag) if done == end else Mark(tag, Role.WORD)))
                inner |= {tag: own} if done == end and (own := attributes_in(tag, line)) else {}
                continue
            for stretch in moved(_run(items, inner, line), start):
                if re.fullmatch(r"(?i)<h[1-6](?![^>]*\sid=)[^>]*>", opening):
                    self.headings.append((stretch, self._text[stretch.start : stretch.stop]))
                yield stretch
            line, counted = line + block.count("\n", counted, done), done
            yield from moved(attributes_in(tag, line), start + at) if name and done == end else []
            items, inner, opening = [], {}, tag

    def _end_of(self, name: str, start: int, opening: str) -> int:
        """Returns where the element ends. One that is never closed is only its tag."""
        if opening.endswith("/>") or name in self._unclosed:
            return start
        depth = 1
        for match in re.compile(rf"(?i)<(/?){re.escape(name)}(?![\w:.-])[^<>]*>").finditer(self._text, start):
            if not (depth := depth + (-1 if match[1] else name not in ("script", "style"))):
                return match.end()
        self._unclosed.add(name)
        return start


def _frames(block: str, start: int, stop: int) -> bool:
    """Whether a tag is all of the block's first or last line. Joined with text, it would no longer open a block."""
    beside = block[:start][::-1] if stop == len(block) else block[stop:] if start == 0 else ""
    return beside.lstrip(" \t").startswith(("\r", "\n"))


def _is_kept(name: str, tag: str) -> bool:
    return bool(_HOLDS_NO_PROSE.fullmatch(name) or _NOT_TRANSLATED.search(tag))


def _run(items: Sequence[tuple[int, int, str | Mark]], inner: Inner, line: int) -> list[Stretch]:
    """Makes a passage of the text and inline tags between two other tags. Without words, it keeps its layout."""
    if not any(isinstance(item, str) and any(map(str.isalpha, item)) for _, _, item in items):
        return [x for at, _, mark in items if isinstance(mark, Mark) for x in moved(inner.get(mark.value, []), at)]
    (start, _, first), (_, stop, last) = items[0], items[-1]
    before = str(first)[: len(str(first)) - len(str(first).lstrip())]
    content = joined(y for _, _, x in items for y in (_text(x) if isinstance(x, str) else [x]))
    content[0] = content[0].lstrip() if isinstance(content[0], str) else content[0]
    content[-1] = content[-1].rstrip() if isinstance(content[-1], str) else content[-1]
    stop -= len(str(last)) - len(str(last).rstrip())
    render = functools.partial(_render, "")
    return [passage(start + len(before), stop, [joined(content)], inner, line + before.count("\n"), render)]


def _text(text: str) -> Marked:
    return with_entities(_SPACE.sub(" ", text))


def _render(quote: str, translations: Sequence[Marked], respelled: Respelled) -> str:
    def escaped(text: str) -> str:
        text = re.sub(r"<(?=[A-Za-z/!?])", "&lt;", re.sub(r"&(?=#?\w+;)", "&amp;", text))
        return text.replace(quote, "&quot;" if quote == '"' else "&#39;") if quote else text

    return "".join(escaped(x) if isinstance(x, str) else respelled.get(x.value, x.value) for x in translations[0])
