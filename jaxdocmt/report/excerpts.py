"""Passages of the test sets, with the systems' translations side by side."""

import random
from typing import NamedTuple

from jaxdocmt.evaluation.hallucination import Checker, Finding
from jaxdocmt.evaluation.human.campaign import REFERENCE, Passage
from jaxdocmt.evaluation.human.ratings import gather
from jaxdocmt.evaluation.human.sampling import passages_of_rows
from jaxdocmt.experiments.workdir.translations import TestSet
from jaxdocmt.report.differences import differences

SENTENCES, CHECKED, SHOWN = 6, 40, 3  # In a passage; passages of a set; and of those, for each of two reasons.


class Cell(NamedTuple):
    pieces: list[tuple[str, bool]]  # Each with whether it differs.
    finding: Finding | None = None


class Excerpt(NamedTuple):
    place: str
    columns: list[tuple[str, list[Cell]]]  # Systems that wrote the same share one.

    @property
    def flagged(self) -> int:
        return sum(bool(cell.finding and cell.finding.flags) for _, cells in self.columns for cell in cells)


def choose_excerpts(test: TestSet, checker: Checker) -> list[Excerpt]:
    """Returns a few random passages that the systems translate differently, and then the most flagged ones."""
    roles = [REFERENCE, *map(str, range(len(test.systems)))]  # A system may be called anything.
    passages = [*passages_of_rows("", test.rows, roles, SENTENCES)]
    random.Random(0).shuffle(passages)
    passages.sort(key=lambda passage: len({tuple(passage.translations[role]) for role in roles[1:]}) == 1)
    del passages[CHECKED:]
    pairs = [
        *{pair for x in passages for role in roles[1:] for pair in zip(x.source, x.translations[role], strict=True)}
    ]
    (found,) = checker.check([[source for source, _ in pairs]], [[target for _, target in pairs]])
    excerpts = [_excerpt(passage, test.systems, dict(zip(pairs, found, strict=True))) for passage in passages]
    risky = [x for x in sorted(excerpts[SHOWN:], key=lambda x: -x.flagged)[:SHOWN] if x.flagged]
    return excerpts[:SHOWN] + risky


def _excerpt(passage: Passage, systems: list[str], findings: dict[tuple[str, str], Finding]) -> Excerpt:
    reference, *translations = map(tuple, passage.translations.values())
    versions = gather(systems, dict(zip(systems, translations, strict=True)).__getitem__)
    columns = [
        (name, [Cell([(x, False)]) for x in own]) for name, own in (("source", passage.source), (REFERENCE, reference))
    ]
    for version, names in versions.items():
        other = next((each for each in versions if each != version), version)
        lines = zip(passage.source, version, other, strict=True)
        columns.append((", ".join(names), [Cell(differences(y, z), findings[x, y]) for x, y, z in lines]))
    return Excerpt(passage.place, columns)
