"""Gives a peer its lines as it does best: sorted by length, in batches, on several workers at once."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks.entrant import Job

REQUEST = "translate English to German: "


def in_batches(job: Job, items: Sequence[Any], length: Callable[[Any], int], work: Callable[[Any], Any]) -> list[Any]:
    """Returns the outputs in the order of the items."""
    order = sorted(range(len(items)), key=lambda index: -length(items[index]))
    batches = [order[start : start + job["batch"]] for start in range(0, len(order), job["batch"])]
    outputs: dict[int, Any] = {}
    with ThreadPoolExecutor(job["workers"]) as workers:
        results = workers.map(work, ([items[index] for index in batch] for batch in batches))
        for batch, result in zip(batches, results, strict=True):
            outputs.update(zip(batch, result, strict=True))
    return [outputs[index] for index in range(len(items))]


def length_limit(sources: Sequence[Sequence[Any]]) -> int:
    """About what jaxdocmt allows, so that a translation that loops costs a peer no more."""
    return math.ceil(2.4 * max(map(len, sources)))
