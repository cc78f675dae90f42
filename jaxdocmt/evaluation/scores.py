"""The scores of a translation that is given as lines, as documents, or as a file or a folder."""

import dataclasses
import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxdocmt.errors import UserError, require
from jaxdocmt.evaluation.significance import Resampled, compare
from jaxdocmt.files.lines import STDIN, clean
from jaxdocmt.formats.names import SCORED_SUFFIXES, format_named
from jaxdocmt.formats.parts import Source
from jaxdocmt.formats.scored import OF_ONE_LANGUAGE, Scored
from jaxdocmt.formats.test_sets import read_test_set
from jaxdocmt.metrics.by_segment import (
    SegmentMetric,
    find_metric,
    name_of_scores,
    read_segment_scores,
    require_distinct,
)
from jaxdocmt.metrics.corpus import measure, scoring_language
from jaxdocmt.text.documents import Row

SAMPLE_ROWS = 500  # The script of so many references chooses BLEU's tokeniser.


def score_texts(
    hyps: Sequence[Scored],
    refs: Sequence[Scored],
    ids: Scored | None,
    system: str | None,
    target_lang: str,
    sources: Scored | None = None,
    metrics: Sequence[Any] = (),
) -> dict[str, Any]:
    """Returns the scores of the first translation, and their difference from a second one's if there is one."""
    if sources:  # It takes the translation's format, if it can have that.
        asked = sources.asked_format if sources.asked_format in OF_ONE_LANGUAGE else None
        sources = dataclasses.replace(sources, is_source=True, asked_format=asked)
    paths = [text.source.path for text in (*hyps, *refs, ids, sources) if text]
    require(paths.count(STDIN) < 2, "Only one file can be standard input.")
    further = [_further_metric(asked, len(hyps), bool(sources)) for asked in metrics]
    require_distinct([metric.name for metric in further])
    rows = read_test_set([*hyps, *filter(None, [sources])], refs, ids, system)
    sample = [*itertools.islice(rows, SAMPLE_ROWS)]
    references = " ".join(row.texts[1] for row in sample)
    language, rows = scoring_language(target_lang, references), itertools.chain(sample, rows)
    kept = list(rows) if hyps[1:] or further else []
    results = measure((row._replace(texts=row.texts[:2]) for row in kept or rows), language, bool(ids))
    if hyps[1:]:
        results["against"] = {"baseline": compare((row._replace(texts=row.texts[:3]) for row in kept), language)}
    if _lacks_spaces(references):  # This metric's words are what spaces divide.
        for scores in (results, results["signatures"], *results.get("against", {}).values()):
            del scores["chunk_bleu"]
    for metric in further:
        resampled = Resampled.of_means(_scores_by(metric, kept, len(hyps), hyps[0].source.encoding))
        results[metric.name], results["signatures"][metric.name] = float(resampled.scores_K[0]), metric.signature
        if hyps[1:]:
            results["against"]["baseline"][metric.name] = resampled.paired_test()
    return results


class _ScoreFiles(NamedTuple):
    name: str
    signature: str
    paths: list[Path]  # For the translation, and for its baseline.


def _further_metric(asked: Any, translations: int, has_sources: bool) -> SegmentMetric | _ScoreFiles:
    if metric := None if isinstance(asked, os.PathLike) else find_metric(asked):
        require(has_sources or not metric.needs_sources, f"{metric.name} reads the source too. Give --source.")
        return metric
    texts = [os.fspath(asked)] if os.path.exists(asked) else os.fspath(asked).split(",")
    paths = [Path(text).expanduser() for text in texts]
    for path in paths:
        require(
            path.exists() and not path.is_dir(),
            f"--metric is {path}, and there is no such file of scores or registered name.\n"
            "Give one, or comet or comet:MODEL. A name needs --extensions=FILE. BLEU and chrF need no flag.",
        )
    require(
        len(paths) == translations,
        "Give a file of scores for --hyp and one for any --baseline, as in --metric=hyp.bleurt,baseline.bleurt.",
    )
    require(len(set(map(name_of_scores, paths))) == 1, f"The suffixes of {asked} name two metrics. Give files of one.")
    return _ScoreFiles(name_of_scores(paths[0]), f"file:{paths[0].name}", paths)


def _scores_by(
    metric: SegmentMetric | _ScoreFiles, rows: Sequence[Row], count: int, encoding: str
) -> list[list[float]]:
    """Returns the segments' scores for each of `count` translations. A row's source, if it has one, follows them."""
    is_segment = [any(map(str.strip, row.texts[: count + 1])) for row in rows]
    if isinstance(metric, _ScoreFiles):
        return [read_segment_scores(path, is_segment, encoding) for path in metric.paths]
    no_source: Any = None  # A function that reads it fails, where an empty text would give a wrong score.
    texts = ([*map(clean, row.texts), no_source] for row in itertools.compress(rows, is_segment))
    first, references, *others = zip(*texts, strict=True)
    return [metric.scores(others[count - 1], hypotheses, references) for hypotheses in [first, *others][:count]]


def as_scored(text: Any, name: str, options: Source, is_reference: bool, format: str | None) -> Scored:
    """Wraps a path, a list of lines or a list of documents. `name` stands for a list in messages."""
    format = format and format_named(format)
    require(format in (None, *SCORED_SUFFIXES), f"The format is {format!r}. Give one of {', '.join(SCORED_SUFFIXES)}.")
    scored = Scored(options, is_reference, format)
    if isinstance(text, str | os.PathLike):
        return scored.at(Path(text).expanduser())
    require(
        _depth(text) in (1, 2),
        f"Give {name} as a list of strings, as a list of documents that are such lists, or as a path.",
    )
    lines = text if _depth(text) == 1 else [*itertools.chain(*text)]
    return Scored(scored.at(Path(name)).source, is_reference, "lines", lines)


def each_reference(references: Any, hypotheses: Any) -> list[Any]:
    """Returns a list of references. They are several if they are paths, or nested deeper than the hypotheses."""
    if isinstance(references, str | os.PathLike) or not isinstance(references, Sequence):
        return [references]
    if references and all(isinstance(item, str) and os.path.isfile(item) for item in references):
        raise UserError("The references are names of files, which would be scored as lines. Give each as a Path.")
    has_paths = any(isinstance(item, os.PathLike) for item in references)
    return [*references] if has_paths or _depth(references) > (_depth(hypotheses) or 2) else [references]


def document_ids(texts: Sequence[Any]) -> list[str] | None:
    """Returns each line's document, if any of the texts is a list of documents. Those must be divided alike."""
    shapes = [[*map(len, text)] for text in texts if _depth(text) == 2]
    for shape in shapes[1:]:
        for number, (one, other) in enumerate(itertools.zip_longest(shapes[0], shape, fillvalue=0), start=1):
            require(one == other, f"Document {number:,} has {one:,} lines in one text but {other:,} in another.")
    return [str(number) for number, length in enumerate(shapes[0]) for _ in range(length)] if shapes else None


def _depth(value: Any) -> int:
    """Returns 1 for a list of strings, 2 for a list of such lists and so on, and 0 for anything else."""
    if isinstance(value, str | bytes) or not isinstance(value, Sequence):
        return 0
    if all(isinstance(item, str) for item in value):
        return 1
    depths = set(map(_depth, value))
    return 0 if 0 in depths else 1 + max(depths)


def _lacks_spaces(text: str) -> bool:
    return scoring_language("", text) not in ("", "ko") and 6 * text.count(" ") < len(text)
