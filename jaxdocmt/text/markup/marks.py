"""Text with marks in it: what must come back exactly once, and is not to be translated."""

import dataclasses
import enum
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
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


Marked = Sequence[str | Mark]

TAG = r"</?[A-Za-z][\w:.-]*(?:\s(?:=\"[^\"<]{0,2000}\"|='[^'<]{0,2000}'|=(?![\"'])|[^<>=]){0,2000})?/?>"
LINE_BREAK = "br"  # The name of a mark that ends a line.


def tag_mark(tag: str) -> Mark:
    role = Role.CLOSE if tag[1] == "/" else Role.POINT if tag.endswith("/>") else Role.OPEN
    return Mark(tag, role, "".join(re.findall(r"^./?([\w:-]+)", tag)).lower())


def character_mark(spelling: str, character: str) -> Mark:
    """Returns the mark for an entity or an escape. The model reads the character, and the output has the spelling."""
    return Mark(spelling, Role.CHARACTER, character)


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
    return re.sub(" +", " ", "".join(item if isinstance(item, str) else _as_read(item) for item in marked))


def _as_read(mark: Mark) -> str:
    return str(mark.name) if mark.role is Role.CHARACTER else " " * (mark.role in (Role.POINT, Role.WORD))
