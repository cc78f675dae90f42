"""What every suite is read into."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from jaxdocmt.errors import require
from jaxdocmt.files.lines import check_length, clean

FURTHEST = 3  # Greater distances are reported together.

Read = Callable[[Path], list[str]]  # Returns a file's lines.


@dataclasses.dataclass(frozen=True)
class Example:
    """A document whose last sentence is the test: of candidate translations to rank, or of a word to produce."""

    source: Sequence[str]
    right: Sequence[str] = ()
    wrong: Sequence[Sequence[str]] = ()
    expected: str = ""
    groups: dict[str, str] = dataclasses.field(default_factory=dict)  # By which results are broken down.


def contrast(
    where: str, source: Iterable[str], right: Iterable[str], wrong: Iterable[Iterable[str]], **groups: object
) -> Example:
    """Returns an example to rank, without those wrong candidates that equal the right one."""
    source, right, *others = (cleaned(where, document) for document in (source, right, *wrong))
    require(
        source and all(len(target) == len(source) for target in (right, *others)),
        f"{where} has a translation with more or fewer sentences than its source.",
    )
    return Example(source, right, [x for x in dict.fromkeys(others) if x != right], groups=grouped(**groups))


def cleaned(where: str, document: Iterable[str]) -> tuple[str, ...]:
    sentences = tuple(map(clean, document))
    for sentence in sentences:
        check_length(sentence, where)
    return sentences


def grouped(**groups: object) -> dict[str, str]:
    if isinstance(distance := groups.get("distance"), int) and distance > FURTHEST:
        groups["distance"] = f">{FURTHEST}"
    return {name: str(value).lower() for name, value in groups.items() if value is not None}
