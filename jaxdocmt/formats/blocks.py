"""The blocks of text in a laid-out document, such as a page or an office file, and the order to translate them in."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from jaxdocmt.formats.parts import Part, Segment
from jaxdocmt.text.markup.marks import Mark, Marked, words_of
from jaxdocmt.text.sentences import has_letters


class Block(NamedTuple):
    """A paragraph, a cell, an image's description, or any other text that is translated whole."""

    content: Marked
    put: Callable[[Marked], None]  # Writes a translation in its place.
    line: int = 0  # Without one, it gets its number among the blocks.
    aside: bool = False  # It is not part of the running text, as a footnote or a cell is not.
    repeats: bool = False  # If an earlier block has the same text, it is a copy of that one.


def part_of_blocks(blocks: Iterable[Block], finish: Callable[[], str | bytes]) -> Part:
    """Returns one document: the running text, and then all that stands beside it, which would break its context.

    `finish` returns the file once the translations have been put in.
    """
    worded = [block for block in blocks if has_letters(words_of(block.content))]
    originals, places, first = list[Block](), dict[int, int](), dict[Hashable, int]()
    for number, block in sorted(enumerate(worded), key=lambda each: each[1].aside):
        wording = tuple(x if isinstance(x, str) else x.role for x in block.content)
        if not (block.repeats and wording in first):
            first[wording] = len(originals)
            originals.append(block)
        places[number] = first[wording]

    def write(translations: Sequence[Marked]) -> str | bytes:
        for number in reversed(range(len(worded))):  # A paragraph may copy an element whose attribute is a later block.
            block, at = worded[number], places[number]
            if translations[at] is not originals[at].content:
                pairs = zip(originals[at].content, block.content, strict=True)
                own: dict[str | Mark, str | Mark] = {x: y for x, y in pairs if isinstance(x, Mark)}
                block.put([own.get(item, item) for item in translations[at]])
        return finish()

    return Part([Segment(x.content, x.line or number) for number, x in enumerate(originals, start=1)], write)
