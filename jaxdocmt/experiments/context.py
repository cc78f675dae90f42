"""The settings, data and store that all steps of a run share."""

import dataclasses
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from jaxdocmt.experiments import parts
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.steps.datasets import Dataset, Datasets, of_all_domains
from jaxdocmt.experiments.store import Store
from jaxdocmt.progress import Progress, no_progress

Made = TypeVar("Made")


@dataclasses.dataclass(frozen=True)
class RunContext:
    setup: Setup
    data: Datasets
    store: Store
    progress: Progress = no_progress
    made: dict[Hashable, Any] = dataclasses.field(default_factory=dict)
    chosen: dict[parts.Model, dict[str, Any]] = dataclasses.field(default_factory=dict)  # Of listed values, on dev.

    def parallel(self, corpus: parts.Corpus) -> list[Dataset]:
        """Returns the true sentence pairs that a corpus is made from."""
        if isinstance(corpus, parts.Distilled):
            return self.parallel(corpus.by.corpus)
        if isinstance(corpus, parts.AllDomains):
            return self.once(corpus, lambda: of_all_domains(self.data, self.setup.data, self.store))
        return self.data.train

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """Calls `make` once for each key, so that a stored step is not looked up and logged twice."""
        if key not in self.made:
            self.made[key] = make()
        return self.made[key]
