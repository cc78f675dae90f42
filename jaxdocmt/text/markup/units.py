"""Cuts a segment into the units that are translated apart, and puts their translations together again.

A tab, a table's cell and a line that is not merely wrapped each end a unit. An ICU variant or an image's description is
a unit inside another.
"""

from collections.abc import Iterator, Mapping, Sequence

import regex
from lxml.html import defs

from jaxdocmt.text.alignment import Alignment
from jaxdocmt.text.markup.accelerators import with_accelerator, without_accelerator
from jaxdocmt.text.markup.marks import LINE_BREAK, Mark, Marked, Role, joined, words_of
from jaxdocmt.text.markup.stripping import Stripped
from jaxdocmt.text.markup.typed import BLOCK_BREAK, Nested, Typed, with_typed_marks

DEEPEST_NESTING = 10
SHORTEST_WRAPPED_LINE, FEWEST_WRAPPED_WORDS = 50, 3
_BLOCKS = {BLOCK_BREAK, *defs.block_tags, "option"} - {"del", "ins"}
_SENTENCE_END = regex.compile(r"[.!?:;…。！？：]\W{0,3}$")


class Units:
    """The units of a segment. `stripped` has those with words, in the order in which they are translated."""

    def __init__(self, marked: Marked, entities: bool = True) -> None:
        self._marked, self._entities = marked, entities
        self.stripped: list[Stripped] = []
        self._nested: dict[Nested, list[Stripped | Mark]] = {}
        self._accelerators: dict[Stripped, str] = {}
        self._parts = self._cut(marked, number="", depth=0)

    def restore(self, translations: Sequence[tuple[str, Sequence[Alignment]]]) -> tuple[Marked, bool]:
        """Returns the segment's translation, and whether every mark found its place in it.

        Each unit's translation comes with the alignments of its sentences, if the unit needs them.
        """
        changed = {x: y for x, y in zip(self.stripped, translations, strict=True) if not x.is_copied_in(y[0])}
        if not changed:
            return self._marked, True
        restored = {unit: unit.restore(*translation) for unit, translation in changed.items()}
        items = self._write(self._parts, {unit: marked for unit, (marked, _) in restored.items()}, None)
        return joined(items), all(certain for _, certain in restored.values())

    def _cut(self, marked: Marked, number: str, depth: int) -> list[Stripped | Mark]:
        items, labelled, accelerator = without_accelerator(with_typed_marks(marked, number, self._entities))
        parts = list[Stripped | Mark]()
        for run in runs(items):
            parts.append(run if isinstance(run, Mark) else Stripped(run))
        units = [part for part in parts if isinstance(part, Stripped) and part.has_words]
        self.stripped += units
        self._accelerators |= {unit: accelerator for unit in units if any(x is labelled for x in unit.marked)}
        for nested in (x for item in items if isinstance(item, Typed) for x in item.value if isinstance(x, Nested)):
            if depth < DEEPEST_NESTING:
                self._nested[nested] = self._cut(nested.content, nested.number, depth + 1)
        return parts

    def _write(
        self, parts: list[Stripped | Mark], restored: Mapping[Stripped, Marked], within: Nested | None
    ) -> Iterator[str | Mark]:
        for part in parts:
            items: Marked = [part] if isinstance(part, Mark) else restored.get(part, part.marked)
            if within and part in restored:
                items = [within.escape(item) if isinstance(item, str) else item for item in items]
            if isinstance(part, Stripped) and part in self._accelerators:
                items = with_accelerator(items, self._accelerators[part])
            for item in items:
                yield from self._as_typed(item, restored)

    def _as_typed(self, item: str | Mark | Nested, restored: Mapping[Stripped, Marked]) -> Iterator[str | Mark]:
        if isinstance(item, Typed):
            for piece in item.value:
                yield from self._as_typed(piece, restored)
        elif isinstance(item, Nested):
            yield from self._write(self._nested[item], restored, item) if item in self._nested else item.content
        else:
            yield item


def runs(items: Marked) -> Iterator[Marked | Mark]:
    """Yields the runs of text that are units, and the marks between them."""
    ends = [at for at, item in enumerate(items) if isinstance(item, Mark) and _may_end_a_unit(item)]
    start = 0
    for before, at, after in zip([-1, *ends], ends, [*ends[1:], len(items)], strict=False):
        mark = items[at]
        assert isinstance(mark, Mark)
        if mark.name != LINE_BREAK or not _is_wrapped(items[before + 1 : at], items[at + 1 : after]):
            yield from (items[start:at], mark)
            start = at + 1
    yield items[start:]


def _may_end_a_unit(mark: Mark) -> bool:
    return mark.role not in (Role.WORD, Role.CHARACTER) and (mark.name == LINE_BREAK or mark.name in _BLOCKS)


def _is_wrapped(line: Marked, next_line: Marked) -> bool:
    """Whether a sentence runs on from one line to the next, as it does not in an address or a list."""
    words, following = (words_of(x).strip() for x in (line, next_line))
    if len(words.split()) < FEWEST_WRAPPED_WORDS or not following[:1].isalnum():
        return False
    return following[0].islower() or (len(words) >= SHORTEST_WRAPPED_LINE and not _SENTENCE_END.search(words[-4:]))
