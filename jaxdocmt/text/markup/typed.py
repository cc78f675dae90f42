"""Finds the tags, placeholders, entities and line breaks that are typed in a segment's text, and makes them marks."""

import dataclasses
import functools
import html
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import regex
from lxml.html import defs

from jaxdocmt.text.markup import icu, placeholders
from jaxdocmt.text.markup.marks import LINE_BREAK, TAG, Mark, Marked, Role, joined, partners, tag_mark

BLOCK_BREAK = "p"  # The name of a tab, a bar or an empty line, which no sentence runs across.
FIXED_SPACE = " "  # The name of a space that has a spelling of its own.
ONE, MANY = "1", "47"  # What a model reads for a count.

_A_MARK, _A_FIXED_SPACE = "\ufffc", "\ufdd1"
_HOLD_CODE = {"code", "kbd", "samp", "tt", "var", "pre", "script", "style"}
_NOT_TRANSLATED = regex.compile(r"""\stranslate\s*=\s*["']?no\b|\sclass\s*=\s*["']?[^"'=]*\bnotranslate\b""", regex.I)
_READ_ATTRIBUTE = regex.compile(r"""\s(?:alt|title|placeholder|aria-label)\s*=\s*(["'])(.*?)\1""", regex.I | regex.S)
_LINE_END = r"\r\n?|\n|\\r\\n|\\n(?![a-z]{2,20}\{)|(?i:<br ?/?>)"
_TAB = r"\t|\\t(?![a-z]{2,20}\{)"
_SPACE_ENTITY = r"&(?:nbsp|thinsp|e[nm]sp|#160|#x[Aa]0|#8239|#x202[Ff]);"
_PLURAL_RANGE = r"(?:\{\d{1,9}\}|[\[\]]-?\w{1,9}, ?(?:\*|\w{1,9})[\[\]]) "  # {0} None|[1,*] Some
_SPACES_BEFORE = r"(?:(?<! ) ++)?"
_KINDS = {
    "line_break": rf"{_SPACES_BEFORE}(?:(?:{_LINE_END}|{_TAB}) *+)++",
    "bar": rf"{_SPACES_BEFORE}\|++ *+(?:{_PLURAL_RANGE})?|^{_PLURAL_RANGE}(?=.{{0,500}}\| ?{_PLURAL_RANGE})",
    "fixed_space": rf"{_SPACES_BEFORE}(?:(?:{_A_FIXED_SPACE}|{_SPACE_ENTITY}) *+)++|(?<=\d)[\u00a0\u202f](?=[^\s\d])",
    "aside": placeholders.ASIDE,
    "word": placeholders.WORD,
    "tag": rf"{TAG}|</?\d{{1,3}}/?>|&lt;/?[A-Za-z][^&<>]{{0,100}}&gt;"
    r"|\[/?(?:[biu]|url|color|size|quote|code)(?:=[^\[\]]{1,300})?\]",
    "character": r"""&(?:[A-Za-z][A-Za-z0-9]{1,30}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});|\\["']|&&|(?<=\p{L})''(?=\p{L})""",
    "number": "#",
}
_ANY_KIND = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items())
_typed = functools.cache(lambda: regex.compile(_ANY_KIND, placeholders.FLAGS))  # Slow, and plain text does without.
_OPENS, _CLOSES = regex.compile(r"[\s(\"]?\p{LC}"), regex.compile(r"[\p{LC}.!?][\s\p{P}]?")
_MAY_HOLD_ANY = regex.compile(r"[%{|+$<&@#:_/\\`\[*\t\r\n\u00a0\u202f]|\.\w|--|\(\)|''|[a-z][A-Z]")


@dataclasses.dataclass(frozen=True, eq=False)
class Nested:
    """Text inside a mark that is translated on its own: an ICU variant, or an image's description."""

    content: Marked
    escape: Callable[[str], str]  # For its translation.
    number: str = ""  # What the model reads for a #, if that is ICU's number.


@dataclasses.dataclass(frozen=True, eq=False)
class Typed(Mark):
    """A mark that was found in the text. Its value is the text, marks and nested texts that it is written as."""

    value: Sequence[str | Mark | Nested]
    number: str = ""  # What the model reads for it, if it is a count.
    positional: bool = False


class _Found(NamedTuple):
    start: int
    stop: int
    mark: Mark


class _Flat:
    """Marked text as one string, in which each mark is one character."""

    def __init__(self, marked: Marked) -> None:
        pieces, length, self.marks = [], 0, dict[int, Mark]()
        for item in marked:
            if isinstance(item, Mark):
                self.marks[length] = item
            pieces.append(item if isinstance(item, str) else _character_of(item))
            length += len(pieces[-1])
        self.text = "".join(pieces)

    def items(self, start: int, stop: int) -> list[str | Mark]:
        if not self.marks:
            return joined([self.text[start:stop]])
        return joined(self.marks.get(at, self.text[at]) for at in range(start, stop))


def with_typed_marks(marked: Marked, number: str = "", entities: bool = True) -> list[str | Mark]:
    """Returns the text with a mark for all that is not language. Without `entities`, `&apos;` stays a word."""
    if all(isinstance(item, str) and not _MAY_HOLD_ANY.search(item) for item in marked):
        return joined(marked)
    flat = _Flat(marked)
    items, done = list[str | Mark](), 0
    for start, stop, mark in _with_pairs(flat.text, [*_with_code_whole(flat, [*_find(flat, number, entities)])]):
        items += [*flat.items(done, start), mark]
        done = stop
    return [*items, *flat.items(done, len(flat.text))]


def _character_of(mark: Mark) -> str:
    if mark.role is Role.CHARACTER and len(mark.name) == 1:
        return _A_FIXED_SPACE if mark.name.isspace() and mark.name not in "\t\r\n" else str(mark.name)
    return "\n" if mark.name == LINE_BREAK and mark.role is not Role.WORD else _A_MARK


def _find(flat: _Flat, number: str, entities: bool) -> Iterator[_Found]:
    done, end = 0, len(flat.text)
    for message in [*icu.messages(flat.text), None]:
        stop = message.start if message else end
        for match in _typed().finditer(flat.text, done, stop):
            hides_a_mark = match.lastgroup != "tag" and _A_MARK in match[0] and not match[0].startswith(("{", "<"))
            if (entities or not match[0].strip().startswith("&")) and not hides_a_mark:
                mark = _mark(flat, match, number)
                yield from _own_marks(flat, done, match.start() if mark else match.end())
                yield from [_Found(match.start(), match.end(), mark)] if mark else []
                done = match.end()
        yield from _own_marks(flat, done, stop)
        if message:
            yield _Found(message.start, message.stop, _icu_mark(flat, message, number))
            done = message.stop


def _own_marks(flat: _Flat, start: int, stop: int) -> Iterator[_Found]:
    places = (at for at in range(start, stop) if at in flat.marks) if flat.marks else ()
    return (_Found(at, at + 1, flat.marks[at]) for at in places)


def _mark(flat: _Flat, match: regex.Match[str], number: str) -> Mark | None:
    text, value = match[0], flat.items(*match.span())
    match match.lastgroup:
        case "line_break":
            parts_blocks = regex.search(_TAB, text) or len(regex.findall(_LINE_END, text)) > 1
            return Typed(value, Role.POINT, BLOCK_BREAK if parts_blocks else LINE_BREAK)
        case "bar":
            return Typed(value, Role.POINT, BLOCK_BREAK)
        case "fixed_space":
            return Typed(value, Role.POINT, FIXED_SPACE)
        case "aside":
            return Typed(value, Role.POINT)
        case "word":
            reads_as = MANY if placeholders.is_count(text) else ""
            return Typed(value, Role.WORD, number=reads_as, positional=placeholders.is_positional(text))
        case "tag":
            if "=" not in text and text.count(" ") >= 4:  # If x <y then we stop and z> 3.
                return None
            tag = tag_mark(html.unescape(text) if text[0] == "&" else text)
            attributes = [
                (*x.span(2), _escape_attribute, "") for x in _READ_ATTRIBUTE.finditer(flat.text, *match.span())
            ]
            return Typed(_with_nested(flat, match.start(), match.end(), attributes), tag.role, tag.name)
        case "character":
            character = html.unescape(text) if text.endswith(";") else text[-1]
            return Typed(value, Role.CHARACTER, character) if len(character) == 1 else Typed(value, Role.WORD)
    return Typed(value, Role.WORD, number=number) if number else None


def _icu_mark(flat: _Flat, message: icu.Message, outer_number: str) -> Mark:
    variants = []
    for selector, start, stop in message.variants:
        number = (ONE if selector in ("one", "=1") else MANY) if message.counts else outer_number
        quotes = regex.search(r"'(?:[{#]|$)", flat.text[start:stop])  # Then its author knows what an apostrophe does.
        variants.append((start, stop, str if quotes else _escape_icu, number))
    return Typed(_with_nested(flat, message.start, message.stop, variants), Role.WORD)


def _with_nested(flat: _Flat, start: int, stop: int, nested: Sequence[Any]) -> list[str | Mark | Nested]:
    value = list[str | Mark | Nested]()
    for first, last, escape, number in nested:
        value += [*flat.items(start, first), Nested(flat.items(first, last), escape, number)]
        start = last
    return [*value, *flat.items(start, stop)]


def _escape_attribute(text: str) -> str:
    return text.replace('"', "&quot;").replace("'", "’")


def _escape_icu(text: str) -> str:
    """Before a brace or a #, an apostrophe would open a quotation."""
    return str(regex.sub("'$", "’", text))


def _with_code_whole(flat: _Flat, found: list[_Found]) -> Iterator[_Found]:
    """Makes one placeholder of an element that is not to be translated, and one of a lone tag that names something."""
    pairs, stops, done = partners([x.mark for x in found]), {x.mark: x.stop for x in found}, 0
    for start, stop, mark in found:
        if start < done:
            continue
        spelling = flat.text[start:stop] if isinstance(mark, Typed) else mark.value
        is_tag = isinstance(spelling, str) and spelling.startswith(("<", "&lt;", "["))
        if mark.role is Role.OPEN and mark in pairs:
            if is_tag and (mark.name in _HOLD_CODE or _NOT_TRANSLATED.search(spelling)):
                stop = stops[pairs[mark]]
                mark = Typed(flat.items(start, stop), Role.WORD)
        elif mark.role is Role.OPEN and isinstance(mark, Typed):
            escaped = start in flat.marks or spelling[0] == "&"
            if escaped or (mark.name not in defs.tags and "=" not in spelling):  # Write <name> here.
                mark = Typed(flat.items(start, stop), Role.WORD)
        yield _Found(start, stop, mark)
        done = stop


def _with_pairs(text: str, found: list[_Found]) -> list[_Found]:
    """Makes a pair of two placeholders that cling to the words between them, as in {linkStart}here{linkEnd}."""
    words = [at for at, x in enumerate(found) if x.mark.role is Role.WORD]
    positional = sum(isinstance(x.mark, Typed) and x.mark.positional for x in found)
    for first, last in itertools.pairwise(words):
        (start, inside, opening), (stop, end, closing) = found[first], found[last]
        clings = _OPENS.fullmatch(text[start - 1 : start] + text[inside : inside + 1]) and _CLOSES.fullmatch(
            text[stop - 1] + text[end : end + 1]
        )
        in_order = positional in (0, sum(isinstance(x, Typed) and x.positional for x in (opening, closing)))
        if inside < stop and clings and in_order and opening.role is Role.WORD and last == first + 1:
            found[first] = _Found(start, inside, Typed([opening], Role.OPEN, opening))
            found[last] = _Found(stop, end, Typed([closing], Role.CLOSE, opening))
    return found
