"""Text with marks in it: what must come back exactly once, and is not to be translated."""

import dataclasses
import enum
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any


class Role(enum.Enum):
    OPEN = enum.auto()
    CLOSE = enum.auto()
    POINT = enum.auto()  # Such as a line break. So is an opening or a closing that has no partner.
    WORD = enum.auto()  # It has a part in its sentence, as a placeholder has.
    CHARACTER = enum.auto()  # Another spelling of a character, as an entity is. Its name is that character.


@dataclasses.dataclass(frozen=True, eq=False)
class Mark:
    value: Any  # What its format writes for it.
    role: Role
    name: Any = None  # An opening and its closing have the same.
    needs_text: bool = False  # An empty pair would be lost, as a link without words is.
    typed: bool = False  # Its value is part of the text, to be escaped as the rest is.


Marked = Sequence[str | Mark]

TAG = r"</?[A-Za-z][\w:.-]*(?:\s[^<>]{0,2000})?/?>"
URL = r"(?:(?:https?|ftp)://|www\.)(?:[^\s<>()\[\]\"“”«»。，、]|\([^\s()]*\))+(?<![.,;:!?'’])"
_BRACED = r"(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
ICU_CHOICE = re.compile(rf"\{{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,{_BRACED}")
_PLACEHOLDERS = (
    URL,
    ICU_CHOICE.pattern,
    r"\{\w+, ?(?:number|date|time)\b[^{}]{0,100}\}",
    r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
    r"(?<![\d%])%(?:\d+\$|\(\w+\))?[-+0#]?\d*(?:\.\d+)?l{0,2}[sdifuxrc@](?![A-Za-z])",
    r"(?<![\d%])%\d(?![\d$])",
    r"\{\{[^{}]{1,100}\}\}",
    r"[$%#]?\{(?:[^{}\s]{0,100}|\w+ \w+)\}",
)
_BREAK = r"(?<=[.!?:])[ \t]{0,9}\n\s*|\n[ \t]{0,200}\n\s*|\\n(?![a-z])"  # Any other line end is a space.
_TYPED = re.compile(f"({TAG})|({_BREAK})|{'|'.join(_PLACEHOLDERS)}")


def tag_mark(tag: str, typed: bool = False) -> Mark:
    role = Role.CLOSE if tag.startswith("</") else Role.POINT if tag.endswith("/>") else Role.OPEN
    return Mark(tag, role, "".join(re.findall(r"^</?([\w:-]+)", tag)).lower(), typed=typed)


def character_mark(spelling: str, character: str) -> Mark:
    """Returns the mark for an entity or an escape. The model reads the character, and the output has the spelling."""
    return Mark(spelling, Role.CHARACTER, character)


def with_typed_marks(marked: Marked) -> Iterator[str | Mark]:
    """Finds the placeholders, addresses and tags that stand in the text itself."""
    for item in joined(marked):
        if isinstance(item, Mark):
            yield item
            continue
        done = 0
        for match in _TYPED.finditer(item):
            yield from filter(None, [item[done : match.start()]])
            role = Role.POINT if match[2] else Role.WORD
            yield tag_mark(match[0], typed=True) if match[1] else Mark(match[0], role, typed=True)
            done = match.end()
        yield from filter(None, [item[done:]])


def partners(marked: Marked) -> dict[Mark, Mark]:
    """Of each opening and closing that make a well-nested pair."""
    pairs, waiting, names = dict[Mark, Mark](), list[Mark](), Counter[Any]()
    for mark in (item for item in marked if isinstance(item, Mark)):
        if mark.role is Role.OPEN:
            waiting.append(mark)
            names[mark.name] += 1
        elif mark.role is Role.CLOSE and names[mark.name]:
            while (opening := waiting.pop()).name != mark.name:
                names[opening.name] -= 1
            names[mark.name] -= 1
            pairs |= {opening: mark, mark: opening}
    return pairs


def joined(items: Iterable[str | Mark]) -> list[str | Mark]:
    """With no two texts in a row."""
    runs = itertools.groupby(filter(None, items), lambda item: isinstance(item, str))
    return [item for is_text, run in runs for item in (["".join(map(str, run))] if is_text else run)]


def plain(marked: Marked) -> str:
    return "".join(item for item in marked if isinstance(item, str))


def words_of(marked: Marked) -> str:
    """Without the marks, and with a space where one parted two words."""
    spaced = (item if isinstance(item, str) else " " if item.role in (Role.POINT, Role.WORD) else "" for item in marked)
    return re.sub(" +", " ", "".join(spaced))
