"""Gives a stored translation the pairs of tags that its source has here, but did not have in the memory."""

from collections.abc import Iterator, Sequence

from jaxdocmt.memory.wording import Wording, untyped
from jaxdocmt.text.alignment import Alignment
from jaxdocmt.text.markup.marks import Mark, Marked, Role
from jaxdocmt.text.markup.placing import Placement, Span


def with_tags(source: Marked, target: Marked, alignments: Sequence[Alignment]) -> tuple[Marked, bool]:
    """Returns the target with each pair around the words aligned with its own, and whether no place was guessed."""
    wording, read, open_spans = Wording(source), list[str | Mark](), [Span([], 0)]
    spans = [*open_spans]
    for item in wording.items:
        if isinstance(item, str) or item not in wording.pairs:
            read += _characters([item])
        elif item.role is Role.OPEN:
            spans.append(span := Span([item, wording.pairs[item]], len(read)))
            open_spans[-1].inner.append(span)
            open_spans.append(span)
        else:
            open_spans.pop().stop = len(read)
    written, spans[0].stop = _characters(Wording(target).items), len(read)
    placement = Placement(_as_text(read), _as_text(written), alignments, spans)
    return untyped(_write(written, placement)), not placement.guessed


def _write(written: Marked, placement: Placement) -> Iterator[str | Mark]:
    done, steps = 0, [(next(iter(placement.places)), 0)]
    while steps:
        span, end = steps.pop()
        yield from written[done : (done := max(done, placement.places[span][end]))]
        yield from span.marks[end : end + 1]
        if not end:
            steps += [(span, 1), *((x, 0) for x in sorted(span.inner, key=placement.places.__getitem__)[::-1])]


def _characters(marked: Marked) -> list[str | Mark]:
    return [x for item in marked for x in (item if isinstance(item, str) else [item])]


def _as_text(characters: Marked) -> str:
    return "".join(x if isinstance(x, str) else "X" for x in characters)  # As a model reads a placeholder.
