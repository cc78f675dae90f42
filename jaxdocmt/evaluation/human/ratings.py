"""One judgement, whatever file it came from."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar

STANDARDISED = "z"  # As a question: a score that comes as a z-score.

Value = TypeVar("Value")
Key = TypeVar("Key", bound=Hashable)


class Item(NamedTuple):
    group: str
    place: str
    systems: tuple[str, ...]  # Two for a preference. Empty for a control that only calibrates its rater.


class Rating(NamedTuple):
    item: Item
    rater: str
    question: str
    value: float
    round: int = 1


class Answer(NamedTuple):
    """A rating as one file gives it."""

    rating: Rating
    where: str
    from_key: bool = False  # Whether its names come from a campaign's key, and so were not typed.
    time: str = ""  # When it was given, if a page saved it.


def gather(values: Iterable[Value], key: Callable[[Value], Key]) -> dict[Key, list[Value]]:
    """Groups values by a key, in their order."""
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return dict(groups)
