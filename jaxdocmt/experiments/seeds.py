"""A row's results over several seeds: means, deviations, and tests that count the luck of training."""

import itertools
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxdocmt.evaluation.significance import Resampled, resample
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.steps import evaluation
from jaxdocmt.experiments.steps.assembly import TrainedSystem
from jaxdocmt.experiments.steps.segment_scores import segment_scores


class Repeats(NamedTuple):
    """One row of a table: its system for each seed, and their results."""

    run: RunContext
    systems: dict[int, TrainedSystem]
    results: list[dict[str, Any]]
    by_chance: bool  # Whether another seed would give another system.

    @property
    def first(self) -> TrainedSystem:
        return next(iter(self.systems.values()))


def over_seeds(row: Repeats, baseline: Repeats | None) -> dict[str, Any]:
    """Returns results that have the shape of one seed's, with `deviations` beside each set's mean scores."""
    means: dict[str, Any] = {
        key: _mean([x[key] for x in row.results]) for key in ("test", "contrastive", "domains") if key in row.results[0]
    }
    for group in ("test", "contrastive"):
        for name, scores in means[group].items():
            each = [results[group][name] for results in row.results]
            if len(each) > 1:
                scores["deviations"] = {
                    x: statistics.stdev(y[x] for y in each) for x in scores if _is_number(scores[x])
                }
            if baseline and "against" in each[0] and len(each) + len(baseline.systems) > 2:
                tests = _on_test_set(row, baseline, name) if group == "test" else _on_suite(row, baseline, name)
                scores["against"] = {baseline.first.label: tests}
    return {"seeds": [*row.systems], **({"baseline_seeds": [*baseline.systems]} if baseline else {}), **means}


def _mean(values: Sequence[Any]) -> Any:
    first = values[0]
    if isinstance(first, dict):
        return {key: _mean([x[key] for x in values]) for key in first if all(key in x for x in values)}
    if all(value == first for value in values):
        return first
    if isinstance(first, list):
        return [*map(_mean, zip(*values, strict=True))]
    return statistics.fmean(values) if _is_number(first) else first


def _is_number(value: Any) -> bool:
    return isinstance(value, float)


def _test(row: Repeats, baseline: Repeats) -> Callable[[Resampled], dict[str, float]]:
    by_chance, paired = (row.by_chance, baseline.by_chance), row.systems.keys() == baseline.systems.keys()
    return lambda resampled: resampled.test_over_seeds(len(row.systems), by_chance, paired)


def _on_test_set(row: Repeats, baseline: Repeats, name: str) -> dict[str, Any]:
    run, dataset, test = row.run, row.run.data.test[name], _test(row, baseline)
    systems = [*row.systems.values(), *baseline.systems.values()]
    translations = [evaluation.translate_set(run, built, name, dataset) for built in systems]

    def make(folder: Path) -> dict[str, Any]:
        rows, columns = evaluation.judged_rows(dataset, *translations), [0, *range(2, len(systems) + 1)]
        return {metric: test(resampled) for metric, resampled in resample(rows, columns, run.setup.data.target_lang)}

    inputs = {
        "translations": translations,
        "seeds": [[*row.systems], [*baseline.systems]],
        "by_chance": [row.by_chance, baseline.by_chance],
    }
    further = [segment_scores(run, built, name) for built in systems]
    return dict(run.store.step("seeds", inputs, make).result) | {
        metric: test(Resampled.of_means([own[metric] for own in further]))
        for metric in further[0]
        if all(metric in own for own in further)
    }


def _on_suite(row: Repeats, baseline: Repeats, name: str) -> dict[str, float]:
    systems = itertools.chain(row.systems.values(), baseline.systems.values())
    wins_KN = np.array([[x.win for x in evaluation.verdicts_on(row.run, built, name)] for built in systems])
    return _test(row, baseline)(Resampled.of_means(100 * wins_KN))
