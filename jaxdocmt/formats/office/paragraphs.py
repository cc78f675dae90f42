"""Makes a block of a paragraph's runs, and writes the block's translation back as runs.

Runs that look alike become one text. The paragraph's commonest look is its own, and each other look becomes a pair of
marks. Links and tracked changes become pairs too, and whatever else stands in the text comes back as the same element.
"""

import abc
import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from jaxdocmt.formats.blocks import Block
from jaxdocmt.formats.xml_files import Element, writable
from jaxdocmt.text.markup.marks import Mark, Marked, Role, joined, plain
from jaxdocmt.text.markup.placeholders import UNSPACED
from jaxdocmt.text.sentences import has_letters

CODE_STYLE = re.compile(
    r"(?i:.*(?:source.{0,4}(?:code|text)|verbatim|preformatted).*)|(?:HTML|Inline)?Code(?:Char|Block)?"
)
LONGEST_INDEX = 3  # In letters. A longer raised text is translated.
_ORDINALS = {"st", "nd", "rd", "th", "e", "er", "re", "ème", "o", "a"}
_LETTERS = rf"[[\p{{L}}\p{{M}}\p{{N}}'’]--[{UNSPACED}]]+"
FIRST_WORD, LAST_WORD = regex.compile(f"^{_LETTERS}", regex.V1), regex.compile(f"(?r){_LETTERS}\\Z", regex.V1)


class Look(NamedTuple):
    """How a run is formatted."""

    key: Hashable  # The same for runs in which a reader sees no difference.
    shells: Sequence[Element] = ()  # The elements that give it to a text, outermost first.
    raised: bool = False  # Or lowered.
    is_link: bool = False


_PLAIN = Look(None)


@dataclasses.dataclass
class Text:
    text: str
    look: Look


@dataclasses.dataclass(frozen=True, eq=False)
class Kept(Mark):
    """What stands in a paragraph and comes back as it is. Each piece that was in a run has that run's look."""

    pieces: Sequence[tuple[Look | None, Element | str]] = ()
    unseen: bool = False  # It takes no room, so it may stand inside a word.


@dataclasses.dataclass(frozen=True, eq=False)
class Wrapping(Mark):
    """An end of an element that holds runs, such as a link."""

    element: Element = None
    container: Element = None  # The element itself, or the child that holds its runs.


@dataclasses.dataclass(frozen=True, eq=False)
class _Looking(Mark):
    look: Look = _PLAIN


Item = Text | Mark


class Dialect(abc.ABC):
    """How one format writes a paragraph."""

    @abc.abstractmethod
    def is_property(self, child: Element) -> bool:
        """Whether a child describes its paragraph or its wrapping, and is no content."""

    @abc.abstractmethod
    def add(self, parent: Element, piece: Element | str, look: Look | None) -> None:
        """Appends a text or an element with this look."""

    def block(self, paragraph: Element, items: Iterable[Item], aside: bool = False, repeats: bool = False) -> Block:
        own = _in_whole_words(_well_nested([*_with_indices_kept([*items])]))
        lengths, looks = Counter[Hashable](), dict[Hashable, Look]()
        for item in (x for x in own if isinstance(x, Text)):
            lengths[item.look.key] += 0 if item.look.is_link else len(item.text)
            looks.setdefault(item.look.key, item.look)
        usual = looks[lengths.most_common(1)[0][0]] if looks else _PLAIN
        return Block(joined(_marked(own, usual)), lambda x: self._write(paragraph, x, usual), 0, aside, repeats)

    def _write(self, paragraph: Element, marked: Marked, usual: Look) -> None:
        parents, looks, last = [paragraph], [usual], self._emptied(paragraph)
        for item in marked:
            if isinstance(item, str):
                self.add(parents[-1], writable(item), looks[-1])
            elif isinstance(item, Kept):
                for look, piece in item.pieces:
                    self.add(parents[-1], piece, look)
            elif isinstance(item, _Looking):
                looks = [*looks, item.look] if item.role is Role.OPEN else looks[:-1] or looks
            elif isinstance(item, Wrapping) and item.role is Role.OPEN:
                self._emptied(item.container)
                self.add(parents[-1], item.element, None)
                parents.append(item.container)
            elif len(parents) > 1:
                parents.pop()
        paragraph.extend(last)

    def _emptied(self, parent: Element) -> list[Element]:
        """Takes out all that follows an element's first properties, and returns the properties that came later."""
        first = sum(1 for _ in itertools.takewhile(self.is_property, parent))
        rest, parent.text = parent[first:], None
        del parent[first:]
        for child in [*parent, *rest]:
            child.tail = None
        return [*filter(self.is_property, rest)]


def wrapped(element: Element, container: Element, inner: Iterable[Item], is_link: bool) -> Iterator[Item]:
    """Yields the content of a link, a tracked change or the like, between its two marks."""
    tag = "a" if is_link else "g"
    yield Wrapping(f"<{tag}>", Role.OPEN, element, is_link, element, container)
    yield from inner
    yield Wrapping(f"</{tag}>", Role.CLOSE, element, is_link, element, container)


def kept(
    pieces: Sequence[tuple[Look | None, Element | str]],
    role: Role = Role.POINT,
    name: Hashable = None,
    unseen: bool = False,
) -> Kept:
    spelling = {Role.OPEN: "<g>", Role.CLOSE: "</g>"}.get(role, "<x/>")  # For a translation memory.
    return Kept(spelling, role, name, pieces=pieces, unseen=unseen)


def text_block(element: Element) -> Block:
    """Returns the block of an element that holds nothing but text, such as a title."""

    def put(translation: Marked) -> None:
        element.text = writable(plain(translation))

    return Block([element.text or ""], put, aside=True, repeats=True)


def attribute_blocks(element: Element, names: Iterable[str]) -> Iterator[Block]:
    """Yields a block for each of these attributes, whatever its prefix."""

    def block(key: str) -> Block:
        return Block([element.get(key)], lambda x: element.set(key, writable(plain(x))), aside=True, repeats=True)

    return (block(key) for key in element.attrib if key.rpartition("}")[2] in names)


def rest_of_word(left: str, versions: Sequence[str], right: str) -> tuple[str, str]:
    """Returns the end of `left` and the start of `right` that make one word with any version of the text between."""
    if not any(versions):
        return "", ""
    start = LAST_WORD.search(left) if any(FIRST_WORD.match(x + right) for x in versions) else None
    end = FIRST_WORD.match(right) if any(LAST_WORD.search(left + x) for x in versions) else None
    return start[0] if start else "", end[0] if end else ""


def _with_indices_kept(items: list[Item]) -> Iterator[Item]:
    """Keeps a raised or lowered index as it is, so that it does not run into its word: m², H₂O, Acmeᵀᴹ."""
    for before, item, after in zip([None, *items], items, [*items[1:], None], strict=False):
        if not (isinstance(item, Text) and item.look.raised and item.text.strip()):
            yield item
        elif isinstance(before, Text) and before.text[-1:].isdigit() and item.text.strip() in _ORDINALS:
            yield Text(item.text, before.look)
        elif has_letters(item.text) and len(item.text.strip()) > LONGEST_INDEX:
            yield item
        else:
            is_inside = isinstance(after, Text) and after.text[:1].isalpha() and item.text.isalnum()
            yield kept([(item.look, item.text)], Role.WORD if is_inside else Role.POINT)


def _well_nested(items: list[Item]) -> list[Item]:
    """Makes lone marks of the two ends of a range, such as a comment's, unless both are here and cross no others."""
    waiting, paired, crossed = list[Mark](), set[Mark](), set[Hashable]()
    for mark in (x for x in items if isinstance(x, Mark)):
        if mark.role is Role.OPEN:
            waiting.append(mark)
        elif mark.role is Role.CLOSE and waiting and waiting[-1].name == mark.name:
            paired |= {waiting.pop(), mark}
        elif mark.role is Role.CLOSE and mark.name in (names := [x.name for x in waiting]):
            crossed.update(names[names.index(mark.name) :])
            del waiting[names.index(mark.name)]

    def is_lone(item: Kept) -> bool:
        return item.role in (Role.OPEN, Role.CLOSE) and (item not in paired or item.name in crossed)

    return [kept(x.pieces, unseen=True) if isinstance(x, Kept) and is_lone(x) else x for x in items]


def _in_whole_words(items: list[Item]) -> list[Item]:
    """Gives each word one look, and moves what is unseen out of it. A translation has no place for half a word."""
    last, between = None, list[Mark]()
    for item in items:
        if isinstance(item, Mark):
            between.append(item)
            continue
        end, start = last and LAST_WORD.search(last.text), FIRST_WORD.match(item.text)
        if last and end and start and _may_be_in_a_word(between):
            only_opens = {x.role for x in between} - {Role.POINT} == {Role.OPEN}
            is_mostly_later = not between and len(start[0]) > len(end[0])
            if only_opens or is_mostly_later:  # The word goes into the pair, or takes its longer part's look.
                last.text, item.text = last.text[: end.start()], end[0] + item.text
            else:
                last.text, item.text = last.text + start[0], item.text[start.end() :]
        if item.text:
            last, between = item, []
    return [item for item in items if isinstance(item, Mark) or item.text]


def _may_be_in_a_word(marks: Sequence[Mark]) -> bool:
    parts_links = len({x.role for x in marks if x.needs_text}) > 1
    return not parts_links and all(x.unseen if isinstance(x, Kept) else True for x in marks)


def _marked(items: Sequence[Item], usual: Look) -> Iterator[str | Mark]:
    """Puts a pair of marks around each stretch of another look. It ends where any other pair begins or ends."""
    opening, held = None, list[str | Mark]()
    for item in [*items, None]:
        if isinstance(item, Mark) and item.role in (Role.POINT, Role.WORD):
            held.append(item)
            continue
        if isinstance(item, Text) and len(item.text) == 1 and item.text.isspace():  # Nobody sees its look.
            held.append(item.text)
            continue
        if opening and not (isinstance(item, Text) and item.look.key == opening.look.key):
            yield _Looking("</g>", Role.CLOSE, opening.name)
            opening = None
        yield from held
        held = []
        if isinstance(item, Text) and not opening and item.look.key != usual.key:
            yield (opening := _Looking("<g>", Role.OPEN, object(), item.look.is_link, item.look))
        if item is not None:
            yield item.text if isinstance(item, Text) else item
