"""HTML and XHTML. Only words and the language's name change: every tag, script and comment keeps its bytes."""

import dataclasses
import html
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from jaxdocmt.formats.blocks import Block, part_of_blocks
from jaxdocmt.formats.entities import with_entities
from jaxdocmt.formats.html_tokens import Token, tokens_of
from jaxdocmt.formats.parts import Part, Source
from jaxdocmt.formats.xml_files import writable
from jaxdocmt.text.languages import writing_direction
from jaxdocmt.text.markup.marks import LINE_BREAK, Mark, Marked, Role, joined, plain, words_of
from jaxdocmt.text.markup.typed import BLOCK_BREAK
from jaxdocmt.text.sentences import has_letters


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VOID = _names("area base br col embed hr img input link meta param source track wbr")
_CLOSE_A_PARAGRAPH = _names(
    "address article aside blockquote center dd details dialog div dl dt fieldset figcaption figure footer form h1 h2 "
    "h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre section summary table ul"
)
_ASIDES = _names("aside caption desc figcaption footer label legend nav option td text textarea th title")
_BLOCKS = (
    _CLOSE_A_PARAGRAPH
    | _ASIDES
    | _names("audio body canvas head html noscript optgroup select tbody template tfoot thead tr video")
)
_ENDED_BY = {"p": _CLOSE_A_PARAGRAPH, "li": {"li"}, "option": {"option", "optgroup"}, "tr": {"tr", "tbody", "tfoot"}}
_ENDED_BY |= dict.fromkeys(("dd", "dt"), _names("dd dt")) | dict.fromkeys(("td", "th"), _names("td th tr tbody tfoot"))
_UNREAD = _names("rp rt script style")
_NEVER_PROSE, _CODE = _UNREAD | _names("iframe math xmp"), _names("code kbd pre samp tt var")
_SHOWN = ("alt", "title", "placeholder", "label", "summary", "abbr", "aria-label", "aria-description", "aria-valuetext")
_SHOWN_META = re.compile(r"(?i)(?:og:|twitter:)?(?:description|title|image:alt)")
_CHARSET = (
    r"(?is)(?:<!--.*?(?:-->|$)|<script\b.*?(?:</script|$))(*SKIP)(*FAIL)"
    r"""|(<meta\b[^<>]*?charset\s*=\s*["']?|^<\?xml[^<>]*?encoding\s*=\s*["'])([\w:.-]+)"""
)
# A template's code, whose signs must not be escaped, or a line break.
_TEMPLATE, _NEW_LINE = r"\{%[^{}]*[<>&][^{}]*%\}|\{\{[^{}]*[<>&][^{}]*\}\}", r"(?<![ \t])[ \t]*\r?\n\s*"
_SPACE = " \t\r\n\f"


@dataclasses.dataclass(frozen=True, eq=False)
class _Tags(Mark):
    tokens: Sequence[Token] = ()


class Tags(NamedTuple):
    """What a text's tags mean, besides or in the place of what they do in HTML."""

    is_xml: bool = False
    kept: frozenset[str] = frozenset()  # Their content is not translated.
    splitting: frozenset[str] = frozenset()  # No sentence runs across them,
    not_splitting: frozenset[str] = frozenset()  # or one may.
    finds_outline: bool = True  # In XML, an element with no text beside it splits.
    by_lines: bool = False  # A line break ends a sentence.


_OF_HTML = Tags()


class _Open(NamedTuple):
    """An element that has begun, with what it passes on to all inside it."""

    name: str
    is_kept: bool
    aside: bool


class Page:
    def __init__(self, text: str, source: Source, tags: Tags = _OF_HTML) -> None:
        try:
            self._tokens = tokens_of(text)
        except AssertionError as error:
            source.fail(1, f"opens HTML that cannot be read: {error}.")
        self._source, self._replaced = source, dict[Token, Marked]()
        self._tags, outline = tags, _outline(self._tokens) if tags.is_xml and tags.finds_outline else set()
        splitting = ((outline - tags.kept if tags.is_xml else _BLOCKS) | tags.splitting) - tags.not_splitting
        self._splitting, self._void = splitting, frozenset() if tags.is_xml else _VOID
        self._open, self._counts = [_Open("", False, False)], dict[str, int]()

    def blocks(self) -> Iterator[Block]:
        """Yields the text between the tags that begin or end a line, and the attributes that are shown."""
        run, aside, before = list[tuple[Token, bool]](), False, Token("other", "", {}, 0)
        for token in self._tokens:
            is_frame = token.name == "iframe" and not self._open[-1].is_kept  # Only its title is shown.
            inside = self._enter(token)
            if token.kind in ("start", "empty") and (is_frame or not inside.is_kept) and not self._tags.is_xml:
                yield from _attributes(token)
            if token.name in self._splitting:
                yield from (x for own in _apart(run) for x in self._block(own, aside, before))
                run, aside, before = [], self._open[-1].aside, token
            else:
                run.append((token, inside.is_kept))
        yield from (x for own in _apart(run) for x in self._block(own, aside, before))

    def text(self) -> str:
        """Returns the page with its translations, in the target's language and direction."""
        if self._source.target_language and not self._tags.is_xml:
            self._name_language(self._source.target_language)
        return "".join(
            "".join(map(_written, self._replaced[x])) if x in self._replaced else x.source for x in self._tokens
        )

    def _enter(self, token: Token) -> _Open:
        """Follows which elements are open, as far as real pages need that. Returns the one that a token belongs to."""
        if token.kind == "end" and self._counts.get(token.name):
            while (ended := self._leave()).name != token.name:
                pass
            return ended
        if token.kind not in ("start", "empty"):
            return self._open[-1]
        element = self._in_xml(token) if self._tags.is_xml else self._in_html(token)
        if token.kind == "start" and token.name not in self._void:
            self._open.append(element)
            self._counts[token.name] = self._counts.get(token.name, 0) + 1
        return element

    def _in_xml(self, token: Token) -> _Open:
        return _Open(token.name, self._open[-1].is_kept or token.name in self._tags.kept, False)

    def _in_html(self, token: Token) -> _Open:
        while token.name in _ENDED_BY.get(self._open[-1].name, ()):
            self._leave()
        name, parent, own = token.name, self._open[-1], token.attributes
        choice = "no" if "notranslate" in own.get("class", "").split() else own.get("translate", "inherit").lower()
        is_kept = {"no": True, "yes": False, "": False}.get(choice, parent.is_kept or name in _CODE)
        is_note = "note" in own.get("epub:type", "") + own.get("role", "") and name in _BLOCKS
        is_aside = parent.aside or is_note or name in _ASIDES
        return _Open(name, is_kept or name in _NEVER_PROSE or name in self._tags.kept, is_aside)

    def _leave(self) -> _Open:
        self._counts[self._open[-1].name] -= 1
        return self._open.pop()

    def _block(self, run: Sequence[tuple[Token, bool]], aside: bool, opening: Token) -> Iterator[Block]:
        if not any(token.kind == "text" and not is_kept and token.source.strip() for token, is_kept in run):
            return
        tokens, whole = [token for token, _ in run], "".join(token.source for token, _ in run)
        lead, trail = whole[: len(whole) - len(whole.lstrip(_SPACE))], whole[len(whole.rstrip(_SPACE)) :]
        content = joined(_items(run, self._tags._replace(by_lines=True) if opening.name == "textarea" else self._tags))
        for edge in (0, -1):  # `lead` and `trail` have these line breaks.
            if isinstance(mark := content[edge], Mark) and mark.value.isspace():
                del content[edge]
        content[0] = content[0].lstrip(" ") if isinstance(content[0], str) else content[0]
        content[-1] = content[-1].rstrip(" ") if isinstance(content[-1], str) else content[-1]

        def put(translation: Marked) -> None:
            self._replaced |= dict.fromkeys(tokens, ()) | {tokens[0]: [lead, *translation, trail]}
            if (opening.kind, opening.name) == ("start", "option") and "value" not in opening.attributes:
                opening.set("value", words_of(content))  # Or the form would send the translation.

        aside |= tokens[-1].name == "button"
        yield Block(joined(content), put, tokens[0].line + lead.count("\n"), aside, repeats=opening.name == "title")

    def _name_language(self, language: str) -> None:
        for token in (x for x in self._tokens if x.kind in ("start", "empty")):
            own, is_root = token.attributes, token.name == "html"
            if is_root and own.get("translate") == "no" and not self._replaced:
                self._source.warnings.append('The page is marked translate="no", so it is left as it is.')
                return
            names = [x for x in ("lang", "xml:lang") if x in own and (is_root or self._source.fits(0, own[x]))]
            for name in names or (["lang"] if is_root else []):
                token.set(name, language)
            if self._source.changes_direction and (is_root or own.get("dir", "auto") != "auto") and token.name != "bdo":
                token.set("dir", writing_direction(language))


def read_html(source: Source) -> Iterator[Part]:
    text = source.declaring(_CHARSET).text()
    page = Page(text, source)
    yield part_of_blocks([*page.blocks()], lambda: in_unicode(page.text(), source.saved.encoding))


def in_unicode(page: str, encoding: str) -> str:
    """Makes a page say the encoding that it is written in. A browser would take one that says none for windows-1252."""
    name = "utf-16" if encoding.startswith("utf-16") else "utf-8"
    if regex.search(_CHARSET, page):
        return regex.sub(_CHARSET, lambda x: x[0] if x[2].lower() == name else x[1] + name, page)
    head = (
        re.search(r"(?i)<head(?:\s[^<>]*)?>", page)
        or re.search(r"(?i)<html(?:\s[^<>]*)?>", page)
        or re.match(r"(?i)\s*<!doctype[^<>]*>", page)
    )
    return page if page.isascii() or not head else f'{page[: head.end()]}<meta charset="{name}"/>{page[head.end() :]}'


def _apart(run: list[tuple[Token, bool]]) -> list[list[tuple[Token, bool]]]:
    """Cuts a row of links or buttons with no words between them, such as a menu, into one block for each."""
    links, depth = [list[tuple[Token, bool]]()], 0
    for token, is_kept in run:
        depth += token.name in ("a", "button") and token.kind == "start"
        if token.kind == "text" and depth <= 0 and has_letters(html.unescape(token.source)):
            return [run]
        links[-1].append((token, is_kept))
        if token.name in ("a", "button") and token.kind == "end":
            depth -= 1
            links.append([])
    return links


def _outline(tokens: Sequence[Token]) -> set[str]:
    """Returns the names of the elements that never have text beside them, and so are no part of a sentence."""
    levels, inline, names = [(set[str](), list[Token]())], set[str](), set[str]()
    for token in tokens:
        if token.kind in ("start", "empty"):
            levels[-1][0].add(token.name)
            names.add(token.name)
        if token.kind == "start":
            levels.append((set(), []))
        elif token.kind == "text" and token.source.strip():
            levels[-1][1].append(token)
        elif token.kind == "end" and len(levels) > 1:
            children, texts = levels.pop()
            inline |= children if texts else set()
    return names - inline.union(*(children for children, texts in levels if texts))


def _items(run: Sequence[tuple[Token, bool]], tags: Tags) -> Iterator[str | Mark]:
    kept, is_xml = list[Token](), tags.is_xml
    for token, is_kept in [*run, (Token("text", "", {}, 0), False)]:
        if is_kept:
            kept.append(token)
            continue
        if kept:
            is_shown = is_xml or (any(x.kind == "text" for x in kept) and kept[0].name not in _UNREAD)
            yield _Tags("".join(x.source for x in kept), Role.WORD if is_shown else Role.POINT, tokens=kept)
            kept = []
        if token.kind == "text":
            yield from _text_items(token.source, tags)
        elif is_xml or token.name != "wbr":
            is_pair = token.kind in ("start", "end") and (is_xml or token.name not in _VOID)
            role = Role.POINT if not is_pair else Role.OPEN if token.kind == "start" else Role.CLOSE
            name = ("xml", token.name) if is_xml else token.name  # There a p is no paragraph.
            yield _Tags(token.source, role, name, token.name == "a" and "href" in token.attributes, [token])


def _text_items(source: str, tags: Tags) -> Iterator[str | Mark]:
    keeps_lines = tags.is_xml or tags.by_lines
    for at, piece in enumerate(re.split(f"({_TEMPLATE}|{_NEW_LINE})" if keeps_lines else f"({_TEMPLATE})", source)):
        if not at % 2:  # A hint for breaking a word is of no use in another word.
            items = with_entities(re.sub(f"[{_SPACE}]+", " ", re.sub("&shy;|\xad", "", piece)))
            yield from (html.unescape(x) if isinstance(x, str) else x for x in items)
        elif piece.isspace():
            yield Mark(piece, Role.POINT, BLOCK_BREAK if tags.by_lines or piece.count("\n") > 1 else LINE_BREAK)
        else:
            yield Mark(piece, Role.WORD if piece.startswith("{{") else Role.POINT)


def _attributes(token: Token) -> Iterator[Block]:
    own, names = token.attributes, [*_SHOWN]
    kind = own.get("type", "").lower() if token.name == "input" else ""
    if kind in ("button", "reset") or (kind == "submit" and "name" not in own):  # With a name, the form sends it.
        names.append("value")
    if token.name == "meta" and _SHOWN_META.fullmatch(own.get("name") or own.get("property", "")):
        names.append("content")

    def block(name: str) -> Block:
        return Block([own[name]], lambda x: token.set(name, writable(plain(x))), token.line, aside=True, repeats=True)

    return (block(name) for name in names if name in own and token.name != "link")  # Its title names a style sheet.


def _written(item: str | Mark) -> str:
    if isinstance(item, _Tags):
        return "".join(token.source for token in item.tokens)
    return html.escape(writable(item), quote=False) if isinstance(item, str) else str(item.value)
