"""Packs targets into rows as trees, so that a source, and a prefix that its targets share, stand there once."""

import dataclasses
import itertools
import operator
from collections import defaultdict
from collections.abc import Sequence

from jaxdocmt.data.batches import Batch, Branches, pad, padded_length

Pair = tuple[tuple[int, ...], tuple[int, ...]]


@dataclasses.dataclass
class TreeRow:
    """Sources end to end, and a tree of targets for each. Pairs must be added in sorted order."""

    length: int
    source: list[int] = dataclasses.field(default_factory=list)
    source_examples: list[int] = dataclasses.field(default_factory=list)
    target: list[int] = dataclasses.field(default_factory=list)
    target_examples: list[int] = dataclasses.field(default_factory=list)
    parents: list[int] = dataclasses.field(default_factory=list)
    paths: dict[Pair, list[int]] = dataclasses.field(default_factory=dict)  # The columns of each pair's target.

    def add(self, pair: Pair) -> bool:
        """Returns whether there was room."""
        source, target = pair
        last = next(reversed(self.paths), None)
        sibling = last if last and last[0] == source else None
        path = self.paths[sibling][: shared_length(sibling[1], target)] if sibling else []
        new_source, new_target = () if sibling else source, target[len(path) :]
        if max(len(self.source) + len(new_source), len(self.target) + len(new_target)) > self.length:
            return False
        example = (self.target_examples[-1] if last else 0) + (not sibling)
        self.source += new_source
        self.source_examples += [example] * len(new_source)
        for token in new_target:
            self.parents.append(path[-1] if path else -1)
            path.append(len(self.target))
            self.target.append(token)
            self.target_examples.append(example)
        self.paths[pair] = path
        return True

    def reach(self) -> list[int]:
        reach = list(range(1, len(self.target) + 1))
        for column, parent in reversed(list(enumerate(self.parents))):
            if parent >= 0:
                reach[parent] = max(reach[parent], reach[column])
        return reach


def shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, one, other)))


def pack(pairs: Sequence[Pair], shortest: int) -> list[TreeRow]:
    rows: dict[int, list[TreeRow]] = defaultdict(list)
    for pair in sorted(set(pairs)):
        length = padded_length(max(map(len, pair)), shortest)
        if not (rows[length] and rows[length][-1].add(pair)):
            rows[length].append(TreeRow(length))
            rows[length][-1].add(pair)
    return [row for alike in rows.values() for row in alike]


def assemble(rows: list[TreeRow], count: int, source_length: int) -> Batch:
    source, source_examples = (
        pad(column, count, source_length)[0]
        for column in ([row.source for row in rows], [row.source_examples for row in rows])
    )
    target, target_examples, parents, reach = (
        pad(column, count, rows[0].length)[0]
        for column in zip(*((row.target, row.target_examples, row.parents, row.reach()) for row in rows), strict=True)
    )
    return Batch(source, source_examples, target, target_examples, Branches(parents, reach))
