"""When two sources count as the same, and how the translation of one gets the tags and placeholders of the other."""

import itertools
import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator

from jaxdocmt.files.lines import clean
from jaxdocmt.formats.inline_xml import code_of, id_of
from jaxdocmt.text.markup.marks import LINE_BREAK, Mark, Marked, Role, joined, partners, plain, words_of
from jaxdocmt.text.markup.spellings import with_spellings
from jaxdocmt.text.markup.typed import Nested, Typed, with_typed_marks

_A_MARK = "\ufffc"
_SPACE = re.compile(r"[\s\x00-\x1f]+")  # XML cannot hold control characters.


class Wording:
    """A sentence's words, and where its tags and placeholders stand among them."""

    def __init__(self, marked: Marked) -> None:
        self.items = [*_with_placeholders(marked)]
        self.pairs = partners(self.items)
        self.lone = [x for x in self.items if isinstance(x, Mark) and x not in self.pairs]
        self.key = normalised("".join(map(self._as_text, self.items)))  # Sentences with the same key match.

    @property
    def spellings(self) -> list[str]:
        return [spelling_of(x) for x in self.items if isinstance(x, Mark)]

    def places(self) -> dict[Mark, tuple[int, int]]:
        """Returns the characters that each pair of tags holds, by its opening. Spaces are not counted."""
        lengths = (len(normalised(self._as_text(x)).replace(" ", "")) for x in self.items)
        at = dict(zip(self.items, itertools.accumulate(lengths), strict=True))
        return {x: (at[x], at[self.pairs[x]]) for x in self.items if isinstance(x, Mark) and _opens(x, self.pairs)}

    def _as_text(self, item: str | Mark) -> str:
        return item if isinstance(item, str) else "" if item in self.pairs else _A_MARK


def normalised(text: str) -> str:
    return clean(_SPACE.sub(" ", text))


def text_of(marked: Marked) -> str:
    """Returns the words alone, on one line."""
    return normalised(words_of(marked))


def spelling_of(item: str | Mark) -> str:
    """Returns text or a mark as its file has it."""
    if isinstance(item, Typed):
        return "".join(map(spelling_of, untyped([item])))
    return item if isinstance(item, str) else code_of(item)


def untyped(items: Iterable[str | Mark | Nested]) -> Marked:
    """Undoes `with_typed_marks`."""
    inner = (x.value if isinstance(x, Typed) else x.content if isinstance(x, Nested) else x for x in items)
    return joined(y for x in inner for y in ([x] if isinstance(x, str | Mark) else untyped(x)))


def fitted(old_source: Marked, old_target: Marked, source: Marked, pairs: bool = True) -> Marked | None:
    """Returns a stored translation with the tags and placeholders of `source`, or None if one has no place in it.

    Without `pairs`, it gets no pair of tags.
    """
    old, new, target = Wording(old_source), Wording(source), Wording(old_target)
    if not pairs:
        source = untyped(x for x in new.items if x not in new.pairs)
        new = Wording(source)
    if old.key != new.key:
        return None
    replacements, links = _replacements(old, new), counterparts(old.items, target.items)
    retyped = any(isinstance(x, Typed) and spelling_of(x) != spelling_of(y) for x, y in replacements.items())
    items = list[str | Mark]()
    for item in target.items:
        if isinstance(item, Mark) and item in links:
            items.append(replacements.get(links[item], ""))
        elif isinstance(item, str) or (isinstance(item, Typed) and not retyped):
            items.append(item)
        elif item in target.pairs or item.role is Role.POINT:  # The translator's own formatting.
            items.append(" " * (item.name == LINE_BREAK))
        else:
            return None
    present, whole = set(items), (0, len(new.key.replace(" ", "")))
    around = [x for x, place in new.places().items() if place == whole and x not in present]
    items = [*around, *items, *(new.pairs[x] for x in reversed(around))]
    # A translator may change what only looks like a placeholder, such as an address or the spelling of a name.
    spared = {y for x, y in replacements.items() if isinstance(x, Typed) and isinstance(y, Typed) and not retyped}
    if {x for x in new.items if isinstance(x, Mark)} - {*items, *spared}:
        return None
    if retyped and _positional(items) != _positional(new.items):
        return None
    result = _on_its_lines(untyped(items), plain(source))
    return joined(with_spellings(result, source)) if partners(source).items() <= partners(result).items() else None


def counterparts(source: Marked, target: Marked) -> dict[Mark, Mark]:
    """Returns the source's mark for each mark of its translation that has one."""
    pairs, links = (partners(source), partners(target)), dict[Mark, Mark]()

    def by_id(mark: Mark, own: dict[Mark, Mark]) -> Hashable:
        return (id_of(mark), mark in own) if id_of(mark) else None

    def by_both_ends(mark: Mark, own: dict[Mark, Mark]) -> Hashable:
        return spelling_of(mark), spelling_of(own.get(mark, ""))

    def by_kind(mark: Mark, own: dict[Mark, Mark]) -> Hashable:
        return None if isinstance(mark, Typed) else mark in own

    def link(key: Callable[[Mark, dict[Mark, Mark]], Hashable]) -> None:
        free, taken = defaultdict[Hashable, deque[Mark]](deque), set(links.values())
        for mark in _leading(source, pairs[0], taken):
            free[key(mark, pairs[0])].append(mark)
        for mark in _leading(target, pairs[1], set(links)):
            if (own := key(mark, pairs[1])) is not None and free[own]:
                links[mark] = found = free[own].popleft()
                if mark in pairs[1] and found in pairs[0]:
                    links[pairs[1][mark]] = pairs[0][found]

    for key in (lambda mark, _: mark, by_id, by_both_ends, by_kind):
        link(key)
    pairs = {}, {}  # Two placeholders may cling to the words between them, as a pair does, in only one language.
    link(lambda mark, _: spelling_of(mark))
    return links


def _leading(marked: Marked, pairs: dict[Mark, Mark], done: set[Mark]) -> list[Mark]:
    """Returns the lone marks, and the opening of each pair."""
    return [x for x in marked if isinstance(x, Mark) and x not in done and (x not in pairs or _opens(x, pairs))]


def _opens(mark: Mark, pairs: dict[Mark, Mark]) -> bool:
    return mark.role is Role.OPEN and mark in pairs


def _replacements(old: Wording, new: Wording) -> dict[Mark, Mark]:
    """Returns the new mark that stands where each old one stood."""
    replacements, free = dict(zip(old.lone, new.lone, strict=False)), defaultdict[Hashable, deque[Mark]](deque)
    for opening, place in new.places().items():
        free[place].append(opening)
    for opening, place in old.places().items():
        if free[place]:
            replacements[opening] = found = free[place].popleft()
            replacements[old.pairs[opening]] = new.pairs[found]
    return replacements


def _with_placeholders(marked: Marked) -> Iterator[str | Mark]:
    """Yields the text with marks for the tags and placeholders that are typed in it, and with none for characters."""
    for item in joined(x.name if isinstance(x, Mark) and x.role is Role.CHARACTER else x for x in marked):
        for own in with_typed_marks([item]) if isinstance(item, str) else [item]:
            is_text = isinstance(own, Typed) and (own.role in (Role.POINT, Role.CHARACTER) or _holds_text(own))
            yield spelling_of(own) if is_text else own


def _holds_text(mark: Typed) -> bool:
    return any(isinstance(x, Nested) or (isinstance(x, Typed) and _holds_text(x)) for x in mark.value)


def _positional(marked: Marked) -> list[Mark]:
    return [x for x in marked if isinstance(x, Typed) and x.positional]


def _on_its_lines(marked: Marked, source: str) -> Marked:
    """Makes a space of each line end and tab, unless the source has such. In most formats they would end the text."""
    for characters in ("\r\n", "\t"):
        if not any(x in source for x in characters):
            pattern = re.compile(rf"(?<![ \t])[ \t]*[{characters}][ \t\r\n]*")
            marked = [pattern.sub(" ", x) if isinstance(x, str) else x for x in marked]
    return marked
