"""Turns Markdown's inline text into segments with marks, and their translations into Markdown again."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import regex
from markdown_it.token import Token

from jaxdocmt.formats.markdown.html_text import attributes_in
from jaxdocmt.formats.markdown.parsers import inline_parser
from jaxdocmt.formats.markdown.passages import Inner, Respelled, moved, passage
from jaxdocmt.formats.parts import Stretch
from jaxdocmt.text.markup.marks import Mark, Marked, Role, character_mark, joined, tag_mark
from jaxdocmt.text.markup.placeholders import FLAGS, URL

Definitions = dict[str, Any]  # The parser's `env`, which has the addresses that links name.

_EMPHASES = ("em", "strong", "s")
_SPECIAL = regex.compile(rf"({URL})|[\\`*\[\]]|~(?=~)|\$(?!\d|\{{)|<(?=\S)|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])", FLAGS)
_TITLE = re.compile(r"""(?<=\s)(?:"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)'|\(((?:[^()\\]|\\.)*+)\))\s*+\Z""")
_CHARACTER = re.compile(r"(\\[!-/:-@\[-`{-~]|&#?\w{1,32};)")


def inline_stretch(text: str, line: int, definitions: Definitions, finish: Callable[[str], str] = str) -> Stretch:
    """Returns all of `text` as a stretch, with a segment for each hard line. `finish` fits the result to its place."""
    contents, inner = [list[str | Mark]()], Inner()
    for token in _parse(text, definitions):
        if token.type == "hardbreak" and token.level == 0:
            contents.append([])
        else:
            contents[-1].append(item := _item(token))
            if isinstance(item, Mark) and (stretches := _inside(token, item.value, line, definitions)):
                inner[item.value] = stretches
    line_break = "\\\n" if "\\\n" in text else "  \n"

    def render(translations: Sequence[Marked], respelled: Respelled) -> str:
        return finish(line_break.join(_render(x, respelled, definitions) for x in translations))

    return passage(0, len(text), (joined(x) or [""] for x in contents), inner, line, render)


def title_in(address: str, line: int) -> list[Stretch]:
    """Finds the title that follows a link's address. It may hold escapes and entities, but no other markup."""
    if not (match := _TITLE.search(address)):
        return []
    text, closing = match[match.lastindex or 0].replace("\n", " "), match[0].rstrip()[-1]
    pieces = enumerate(_CHARACTER.split(text))
    content = joined(_item(_parse(piece, {})[0]) if at % 2 else piece for at, piece in pieces)
    special = re.compile(rf"[{'()' if closing == ')' else closing}]|\\(?!\w)|&(?=#?\w+;)")

    def render(translations: Sequence[Marked], _: Respelled) -> str:
        return "".join(special.sub(r"\\\g<0>", x) if isinstance(x, str) else x.value for x in translations[0])

    return [passage(*match.span(match.lastindex or 0), [content or [""]], {}, line, render)]


def _parse(text: str, definitions: Definitions) -> list[Token]:
    return inline_parser().parseInline(text, definitions)[0].children or []


def _item(token: Token) -> str | Mark:
    raw = token.meta.get("raw", "") + token.meta.get("attributes", "")
    match token.type:
        case "text" | "softbreak":
            return token.content.replace("\n", " ") if token.type == "text" else " "
        case "text_special":
            return token.content if token.content == token.markup else character_mark(token.markup, token.content)
        case "hardbreak":
            return Mark("  \n", Role.POINT, "br")
        case "html_inline":
            return tag_mark(token.content)
        case "footnote":
            return Mark(raw, Role.POINT)
        case "image":
            return Mark(f"![{token.meta['label']}{raw}", Role.WORD)
    if token.nesting:
        role, written = (Role.OPEN, "[") if token.nesting > 0 else (Role.CLOSE, raw)
        return Mark(token.markup or written, role, token.tag, needs_text=True)
    return Mark(raw, Role.WORD)


def _inside(token: Token, value: str, line: int, definitions: Definitions) -> list[Stretch]:
    """Finds the text that a reader sees of a tag, an image or a link's address."""
    if token.type == "html_inline":
        return attributes_in(value, line)
    if token.type not in ("image", "link_close"):
        return []
    label, raw = token.meta["label"] * (token.type == "image"), token.meta["raw"]
    description = moved([inline_stretch(label, line, definitions, _in_brackets)], 2) if label else []
    start = len(value) - len(raw + token.meta["attributes"])
    return description + (moved(title_in(raw[2:-1], line), start + 2) if raw.startswith("](") else [])


def _in_brackets(text: str) -> str:
    balanced = not re.search(r"[\[\]]", re.sub(r"\\.|\[[^\[\]]*\]", "", text)) and not text.endswith("\\")
    return text if balanced else re.sub(r"(\\.)|[\[\]\\]", lambda x: x[1] or f"\\{x[0]}", text)


def _render(marked: Marked, respelled: Respelled, definitions: Definitions) -> str:
    """Returns a translation as Markdown, with only those characters escaped that would be read as markup.

    Emphasis beside punctuation, or in a script without spaces, can fail to parse. It is then written in HTML.
    """
    marks = [item for item in marked if isinstance(item, Mark)]
    spellings = {mark: respelled.get(mark.value, mark.value) for mark in marks}
    emphases = [mark for mark in marks if mark.needs_text and mark.name in _EMPHASES]
    escaped = {x[0] for item in marked if isinstance(item, str) for x in _SPECIAL.finditer(item) if not x[1]}
    if not (emphases or escaped):
        return _written(marked, spellings, escaped)

    @functools.cache
    def reading(text: str) -> Any:
        """Returns a text's words and markup, by which two spellings can be compared."""
        items = [
            (x.tag or x.type, x.nesting) if not x.type.startswith("text") else x.content
            for x in _parse(text, definitions)
        ]
        return "".join(map(str, items))

    tokens = _parse(_written(marked, spellings, escaped), definitions) if emphases else []
    if [token.tag for token in tokens if token.tag in _EMPHASES] != [mark.name for mark in emphases]:
        spellings |= {x: f"<{x.name}>" if x.role is Role.OPEN else f"</{x.name}>" for x in emphases}
    safe = reading(_written(marked, spellings, escaped))
    for spared in ({*escaped}, *({character} for character in sorted(escaped))):
        if escaped and reading(_written(marked, spellings, escaped - spared)) == safe:
            escaped -= spared
    return _written(marked, spellings, escaped)


def _written(marked: Marked, spellings: dict[Mark, str], escaped: set[str]) -> str:
    pieces = [""]
    for item in marked:
        if isinstance(item, str):
            pieces.append(_SPECIAL.sub(lambda match: "\\" * (match[0] in escaped) + match[0], item))
            continue
        if item.value == "[" and pieces[-1].endswith("!") and not pieces[-1].endswith("\\!"):  # It would be an image.
            pieces[-1] = f"{pieces[-1][:-1]}\\!"
        pieces.append(spellings[item])
    return "".join(pieces)
