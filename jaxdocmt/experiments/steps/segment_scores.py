"""The scores that `data.metrics` gives each line of a test set's translation."""

import logging
from pathlib import Path
from typing import Any

from jaxdocmt.errors import require
from jaxdocmt.evaluation.significance import Resampled
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.steps import evaluation
from jaxdocmt.experiments.steps.assembly import TrainedSystem
from jaxdocmt.experiments.workdir.translations import plain_file, plain_name
from jaxdocmt.metrics.by_segment import (
    SegmentMetric,
    find_metric,
    name_of_scores,
    read_segment_scores,
    require_distinct,
)

_log = logging.getLogger(__name__)


def further_metrics(asked: str) -> dict[str, SegmentMetric | str]:
    """Returns each metric by its name. That of files of scores is the pattern of their paths."""
    found = list[tuple[str, SegmentMetric | str]]()
    for text in filter(None, map(str.strip, asked.split(","))):
        metric = find_metric(text)
        require(
            metric or ("{system}" in text and "{set}" in text),
            f"data.metrics has {text!r}. Give comet, comet:MODEL, a registered name, or files of scores, as in "
            "scores/{system}/{set}.bleurt.",
        )
        found.append((metric.name, metric) if metric else (name_of_scores(Path(text)), text))
    require_distinct([name for name, _ in found])
    return dict(found)


def segment_scores(run: RunContext, built: TrainedSystem, name: str) -> dict[str, list[float]]:
    """Returns each further metric's scores of a system's translation of a test set, but for files that are missing."""
    dataset = run.data.test[name]

    def computed(metric: SegmentMetric) -> Any:
        translation = evaluation.translate_set(run, built, name, dataset)

        def make(folder: Path) -> list[float]:
            _log.info(f"Scoring {built.label}'s translation of {name} with {metric.name}.")
            sources, references = zip(*(row.texts for row in dataset.split.pairs()), strict=True)
            return metric.scores(sources, [*evaluation.read_translation(translation)], references)

        return run.store.step("segments", {"translation": translation, "metric": metric.signature}, make).result

    def read(pattern: str) -> Any:
        path = Path(pattern.replace("{system}", built.label).replace("{set}", plain_name(name))).expanduser()
        plain = plain_file(run.store.workdir, built.label, name, run.setup.data.target_lang)
        is_current = path.is_file() and _holds(plain, run, built, name)
        if not is_current or any(x.stat().st_mtime > path.stat().st_mtime for x in (plain, *dataset.split.files)):
            if path not in run.store.reported:
                run.store.reported.add(path)
                fault = "older than the translation or its test set" if path.is_file() else "missing"
                _log.warning(f"{path} is {fault}. Score {plain}, and run this again.")
            return None
        return read_segment_scores(path, [*map(bool, dataset.split.pair_of_each_line())], run.setup.data.encoding)

    def all_scores() -> dict[str, list[float]]:
        metrics = further_metrics(run.setup.data.metrics).items()
        found = {key: read(metric) if isinstance(metric, str) else computed(metric) for key, metric in metrics}
        return {key: scores for key, scores in found.items() if scores}

    return run.once(("segment scores", built.label, built.fingerprint, name), all_scores)


def _holds(plain: Path, run: RunContext, built: TrainedSystem, name: str) -> bool:
    return plain.is_file() and plain.read_bytes() == evaluation.as_plain_text(run, built, name).encode()


def add_further_metrics(
    results: dict[str, Any], run: RunContext, built: TrainedSystem, baseline: TrainedSystem | None, name: str
) -> None:
    """Adds each further metric's mean, interval and paired test to a test set's results."""
    of_baseline = segment_scores(run, baseline, name) if baseline else {}
    for key, scores in segment_scores(run, built, name).items():
        resampled = Resampled.of_means([scores, *filter(None, [of_baseline.get(key)])])
        results[key], results["intervals"] = (
            float(resampled.scores_K[0]),
            results["intervals"] | {key: resampled.interval()},
        )
        if baseline and key in of_baseline:
            results["against"] = {baseline.label: results["against"][baseline.label] | {key: resampled.paired_test()}}
