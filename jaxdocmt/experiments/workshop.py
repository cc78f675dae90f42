"""What every step of a run is made with."""

import dataclasses
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from jaxdocmt.experiments.datasets import Datasets
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.store import Store


class Advance(Protocol):
    def __call__(self, done: int, note: str = "") -> None: ...


# (label, total, unit) -> a function to call with the count so far.
Progress = Callable[[str, int, str], AbstractContextManager[Advance]]


@dataclasses.dataclass(frozen=True)
class Workshop:
    setup: Setup
    data: Datasets
    store: Store
    progress: Progress
