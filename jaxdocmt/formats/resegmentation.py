"""Cuts a translation into pieces of given proportions: over cues, and over a cue's lines."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import regex

from jaxdocmt.text.markup.marks import Mark, Marked, Role, joined, partners
from jaxdocmt.text.markup.placeholders import UNSPACED

_WITHOUT_SPACES, _PAUSE = regex.compile(f"[{UNSPACED}。，、！？]"), regex.compile(r"[.,;:!?…。，、！？]")
AT_A_PAUSE, INSIDE_TAGS = -8, 20  # What a cut costs there, in characters off its proportion.


class Cut(NamedTuple):
    """A place where a text may be divided."""

    stop: int  # The piece before it ends with so many units,
    start: int  # and the next begins here.
    width: int  # Of all that is before it.
    pause: bool
    open_tags: tuple[Mark, ...]


def units_of(marked: Marked) -> list[str | Mark]:
    """Returns the marks and the characters of a text, with accents joined to their letters."""
    return [unit for item in marked for unit in (regex.findall(r"\X", item) if isinstance(item, str) else [item])]


def width_of(units: Marked) -> int:
    return sum(isinstance(unit, str) for unit in units)


def cuts_in(units: Marked) -> list[Cut]:
    """Returns the places to cut: at each space and, in a script without spaces, before any letter."""
    pairs, cuts, open_tags, width, last = partners(units), [], tuple[Mark, ...](), 0, ""
    for at, unit in enumerate(units):
        if isinstance(unit, Mark):
            if unit in pairs:
                open_tags = (*open_tags, unit) if unit.role is Role.OPEN else open_tags[:-1]
            continue
        if last.strip() and (unit == " " or (_WITHOUT_SPACES.match(last) and unit[0].isalpha())):
            cuts.append(Cut(at, at + (unit == " "), width, bool(_PAUSE.match(last)), open_tags))
        width, last = width + 1, unit
    return [cut for cut in cuts if cut.width + cut.start - cut.stop < width]


def spread(marked: Marked, shares: Sequence[int]) -> list[Marked]:
    """Cuts a text into pieces in proportion to `shares`. A piece left without words gets an ellipsis."""
    units = units_of(marked)
    cuts, pairs, chosen = cuts_in(units), partners(units), [Cut(0, 0, 0, False, ())]
    for done, share in enumerate(itertools.accumulate(shares[:-1]), start=1):
        if not cuts:
            break
        aim, choices = width_of(units) * share / sum(shares), cuts[: max(1, len(cuts) - (len(shares) - 1 - done))]
        costs = [abs(x.width - aim) + AT_A_PAUSE * x.pause + INSIDE_TAGS * bool(x.open_tags) for x in choices]
        chosen.append(cuts[costs.index(min(costs))])
        cuts = cuts[costs.index(min(costs)) + 1 :]
    pieces: list[Marked] = [
        joined([*x.open_tags, *units[x.start : y.stop], *(dataclasses.replace(pairs[z]) for z in y.open_tags[::-1])])
        for x, y in itertools.pairwise([*chosen, Cut(len(units), 0, 0, False, ())])
    ]
    return [piece or ["…"] for piece in [*pieces, *[[]] * (len(shares) - len(pieces))]]


def in_two_lines(marked: Marked, most: int) -> list[Marked]:
    """Wraps a text that is longer than `most` into two lines of similar length, at a pause if one is near."""
    units = units_of(marked)
    total, cuts = width_of(units), cuts_in(units)
    if total <= most or not cuts:
        return [marked]

    def cost(cut: Cut) -> tuple[int, int]:
        longer = max(cut.width, total - cut.width - (cut.start - cut.stop))
        return max(most, longer), longer + AT_A_PAUSE * cut.pause

    cut = min(cuts, key=cost)
    return [joined(units[: cut.stop]), joined(units[cut.start :])]
