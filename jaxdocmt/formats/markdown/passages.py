"""Text whose marks hold text of their own, as an image holds its description."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence

from jaxdocmt.formats.parts import Segment, Stretch, spliced, splices_of
from jaxdocmt.text.markup.marks import Marked

Inner = dict[str, list[Stretch]]  # The stretches within a mark, by the mark's value.
Respelled = Mapping[str, str]  # Each such value with its text translated.


def passage(
    start: int,
    stop: int,
    contents: Iterable[Marked],
    inner: Inner,
    line: int,
    render: Callable[[Sequence[Marked], Respelled], str],
) -> Stretch:
    """Returns a stretch with the segments of `contents`, followed by the segments inside their marks."""
    own = [Segment(content, line) for content in contents]

    def write(translations: Sequence[Marked]) -> str:
        rest = itertools.islice(translations, len(own), None)
        return render(translations[: len(own)], {x: spliced(x, [*splices_of(y, rest)]) for x, y in inner.items()})

    within = (segment for stretches in inner.values() for stretch in stretches for segment in stretch.segments)
    return Stretch(start, stop, [*own, *within], write)


def moved(stretches: Iterable[Stretch], by: int) -> list[Stretch]:
    return [x._replace(start=x.start + by, stop=x.stop + by) for x in stretches]
