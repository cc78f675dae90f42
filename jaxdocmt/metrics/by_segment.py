"""Metrics that give each segment a score and a text their mean: COMET, a user's function, or a file of scores."""

import functools
import inspect
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxdocmt.errors import UserError, require
from jaxdocmt.extensions import Extension
from jaxdocmt.files.digests import digest_of_file
from jaxdocmt.files.lines import name_of, read_lines
from jaxdocmt.metrics.comet_process import DEFAULT_MODEL, Comet, comet_python

# From sources, hypotheses and references, a score for each hypothesis. Higher is better.
Function = Callable[[Sequence[str], Sequence[str], Sequence[str]], Sequence[float]]

# Marks a COMET model that only a saved system names. A checkpoint is a pickle, so the user must choose it.
UNTRUSTED = "untrusted "
_TAKEN = {  # The other keys among a text's results.
    *("bleu", "chrf", "chunk_bleu", "document_bleu", "document_chrf", "sentences", "documents", "signatures"),
    *("against", "intervals", "deviations", "cxmi", "perplexity", "word_perplexity", "oov", "flagged", "detached"),
    *("repeating", "chrf_under_10", "oracle_weights", "oracle_gain"),
}


class SegmentMetric(NamedTuple):
    name: str  # Among the results.
    signature: str
    function: Function
    needs_sources: bool = False

    def scores(self, sources: Sequence[str], hypotheses: Sequence[str], references: Sequence[str]) -> list[float]:
        try:
            inspect.signature(self.function).bind(sources, hypotheses, references)
        except TypeError:
            raise UserError(f"The metric {self.name} must take three lists: sources, hypotheses, references.") from None
        try:
            found: Any = self.function(sources, hypotheses, references)
        except (TypeError, AttributeError) as fault:
            require(None not in sources, f"{self.name} failed: {fault}\nIf it reads the source, give --source.")
            raise
        try:
            scores = [*map(float, found)]
        except (TypeError, ValueError):
            scores = []
        require(
            len(scores) == len(hypotheses) and all(map(math.isfinite, scores)),
            f"The metric {self.name} must return a finite number for each of its {len(hypotheses):,} hypotheses.",
        )
        return scores


def find_metric(asked: str | Function) -> SegmentMetric | None:
    """Returns the metric for `comet`, `comet:MODEL`, a registered name or a function, and None for other text."""
    if callable(asked):
        name = getattr(asked, "__name__", type(asked).__name__)
        return SegmentMetric(_free_name(name), name, asked)
    kind, _, model = asked.partition(":")
    if kind.lower() == "comet":
        model = os.path.expanduser(model) or DEFAULT_MODEL
        require(not model.endswith(".ckpt") or Path(model).is_file(), f"There is no COMET checkpoint {model}.")
        return _comet(comet_python(), model, Path(model).stat().st_ctime_ns if Path(model).is_file() else 0)
    extension = Extension.named(asked)
    if not extension:
        return None
    return SegmentMetric(_free_name(asked), f"{asked}|version:{extension.version}", extension.resolve())


@functools.cache
def _comet(python: str, model: str, changed: int) -> SegmentMetric:
    """A checkpoint is known by its content, so that one saved over another does not get that one's stored scores."""
    signature = f"{model}|sha256:{digest_of_file(Path(model))[:16]}" if changed else model
    return SegmentMetric("comet", signature, Comet(python, model), needs_sources=True)


def utility_named(name: str) -> SegmentMetric | None:
    """Returns what minimum Bayes risk maximises, or None for chrF, which has quicker code of its own."""
    if name.lower() == "chrf":
        return None
    require(
        not name.startswith(UNTRUSTED),
        f"This system decodes with {name.removeprefix(UNTRUSTED)}. If you trust that model, give it as --mbr_metric.",
    )
    if metric := find_metric(name):
        return metric
    raise UserError(
        f"mbr_metric is {name!r}. Give chrf, comet, comet:MODEL, or a name that --extensions=FILE registers.\n"
        "A file of scores cannot serve, since the samples are new. Put its scores into an n-best list for `rerank`."
    )


def _free_name(name: str) -> str:
    require(name not in _TAKEN, f"A metric cannot be called {name}, which the results have already. Rename it.")
    return name


def name_of_scores(path: Path) -> str:
    """Returns the name of the metric in a file of scores, which is its suffix: `sent.bleurt` has bleurt."""
    suffix = path.suffix.removeprefix(".").lower()
    return suffix if suffix.isidentifier() and suffix not in {"txt", "gz", *_TAKEN} else "scores"


def require_distinct(names: Sequence[str]) -> None:
    for name in names:
        require(names.count(name) == 1, f"Two metrics are called {name}. Give one at a time, or rename one.")


def read_scores(path: Path, encoding: str = "utf-8") -> list[float]:
    """Returns the number on each line of a file that is not blank."""
    scores = []
    for number, line in enumerate(read_lines(path, encoding), start=1):
        try:
            scores += [float(line)] if line.strip() else []
        except ValueError:
            scores.append(math.nan)
        require(
            not scores or math.isfinite(scores[-1]),
            f"Line {number:,} of {name_of(path)} is {line[:40]!r}. Give one number a line, with a decimal point.",
        )
    return scores


def read_segment_scores(path: Path, is_segment: Sequence[bool], encoding: str = "utf-8") -> list[float]:
    """Returns a file's score for each segment. Another tool may have scored the blank lines between them too."""
    scores = read_scores(path, encoding)
    if len(scores) == len(is_segment):
        return [score for score, wanted in zip(scores, is_segment, strict=True) if wanted]
    require(
        len(scores) == sum(is_segment),
        f"{name_of(path)} has {len(scores):,} scores for {sum(is_segment):,} segments. Give one for each.",
    )
    return scores
