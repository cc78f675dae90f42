"""The Python API, of which each command is a thin caller. JAX and other slow imports wait until they are needed."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxdocmt.errors import UserError
from jaxdocmt.progress import Progress, no_progress

if TYPE_CHECKING:
    from jaxdocmt.evaluation.hallucination import Checker
    from jaxdocmt.evaluation.human.analysis import Analysis
    from jaxdocmt.evaluation.human.campaign import Campaign
    from jaxdocmt.experiments.config import ConfigSource
    from jaxdocmt.experiments.dry_run import Planned
    from jaxdocmt.systems.system import System

PathLike = str | os.PathLike[str]
Text = PathLike | Sequence[str] | Sequence[Sequence[str]]  # A file or a folder, lines, or documents of lines.


def load(
    model: str | os.PathLike[str],
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    beam_size: int | None = None,
    length_penalty: float | None = None,
    repetition_penalty: float | None = None,
    temperature: float | None = None,
    seed: int | None = None,
    split_sentences: bool | None = None,
    context_sentences: int | None = None,
    source_contrast: float | None = None,
    mbr_samples: int | None = None,
    mbr_metric: str | None = None,
    guard: bool = True,
    dtype: str | None = None,
    prompt: PathLike | None = None,
) -> "System":
    """Opens a saved system, a checkpoint, or a Hugging Face model by its name or folder.

    The options are those of `jaxdocmt translate`. One that is left out stays as the system has it.
    """
    from jaxdocmt.systems.loading import load_system  # Here, since importing JAX takes a second.

    return load_system(
        os.fspath(model),
        source_lang=source_lang,
        target_lang=target_lang,
        beam_size=beam_size,
        length_penalty=length_penalty,
        repetition_penalty=repetition_penalty,
        temperature=temperature,
        seed=seed,
        split_sentences=split_sentences,
        context_sentences=context_sentences,
        source_contrast=source_contrast,
        mbr_samples=mbr_samples,
        mbr_metric=mbr_metric,
        guard=guard,
        revise=context_sentences is None,
        dtype=dtype,
        prompt=prompt,
    )


def load_checker(
    model: str | os.PathLike[str],
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    dtype: str | None = None,
    prompt: PathLike | None = None,
) -> "Checker":
    """Opens a model to `check(sources, targets)` with. The languages are the texts', in either of its directions."""
    from jaxdocmt.evaluation.hallucination import Checker
    from jaxdocmt.models.pretrained.family import Direction

    checker = Checker.load(os.fspath(model), Direction(source_lang, target_lang), dtype, prompt=prompt)
    if not checker.model:
        raise UserError("A phrase-based system cannot score a given translation. Give a neural model.")
    return checker


def run(
    config: "ConfigSource",
    workdir: PathLike | None = None,
    *,
    name: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress = no_progress,
) -> dict[str, dict[str, Any]]:
    """Trains, tests and saves a config's systems, as `jaxdocmt --config` does. Returns each one's results, by its name.

    `config` is a file, perhaps with its setup as in "configs/doc2doc.py:cpu", or a `ConfigDict`, which is not changed.
    `overrides` gives other values for its keys, as in {"train.steps": 500}.
    """
    from jaxdocmt.experiments.config import load_config
    from jaxdocmt.experiments.experiment import run_experiment

    return run_experiment(load_config(config, overrides or {}), workdir, name, progress).results


def dry_run(
    config: "ConfigSource",
    workdir: PathLike | None = None,
    *,
    name: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    devices: int | None = None,
    progress: Progress = no_progress,
) -> "list[Planned]":
    """Returns the steps that `run` would take, whether each is stored, and each model's size. It trains nothing."""
    from jaxdocmt.experiments.config import load_config
    from jaxdocmt.experiments.dry_run import plan_steps

    return plan_steps(load_config(config, overrides or {}), workdir, name, devices, progress)


def evaluate(
    hypotheses: Text,
    references: Text | Sequence[Text],
    *,
    baseline: Text | None = None,
    source: Text | None = None,
    metrics: Sequence[PathLike | Callable[..., Sequence[float]]] = (),
    doc_ids: PathLike | Sequence[str] | None = None,
    target_lang: str = "",
    system: str | None = None,
    hyp_format: str | None = None,
    ref_format: str | None = None,
    hyp_field: str | None = None,
    ref_field: str | None = None,
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """Returns a translation's `bleu`, `chrf` and other scores, as `jaxdocmt evaluate --json` prints them.

    Each text is a list of lines, a list of documents, or the path of a file or a folder. Several references are a
    list of whole texts, as in sacreBLEU. Paths among them are `Path` objects, since a list of strings is lines.
    `metrics` are further ones, as `--metric` names them, or functions of the sources, hypotheses and references.
    """
    from jaxdocmt.evaluation.scores import as_scored, document_ids, each_reference, score_texts
    from jaxdocmt.formats.parts import Source

    def options(field: str | None) -> Source:
        return Source(Path(), encoding, ("", target_lang), field=field)

    named = {"hypotheses": hypotheses} | ({} if baseline is None else {"baseline": baseline})
    texts = each_reference(references, hypotheses)
    hyps = [as_scored(text, name, options(hyp_field), False, hyp_format) for name, text in named.items()]
    refs = [as_scored(text, "references", options(ref_field), True, ref_format) for text in texts]
    doc_ids = document_ids([*named.values(), *texts]) if doc_ids is None else doc_ids
    ids = None if doc_ids is None else as_scored(doc_ids, "doc_ids", options(None), True, "lines")
    sources = None if source is None else as_scored(source, "source", options(None), False, hyp_format)
    metrics = [metrics] if isinstance(metrics, str | os.PathLike) or callable(metrics) else metrics
    return score_texts(hyps, refs, ids, system, target_lang, sources, metrics)


def evaluate_contrastive(
    system: "System",
    suite: PathLike,
    *,
    sample: int | None = None,
    context_sentences: int | None = None,
    by_example: bool = False,
    encoding: str = "utf-8",
    progress: Progress = no_progress,
) -> dict[str, dict[str, Any]]:
    """Returns each set's `accuracy` and other figures, as `jaxdocmt contrastive --json` prints them.

    With `by_example`, a set also has `each`: every example with its candidates, their scores and the verdict.
    """
    from jaxdocmt.evaluation.contrastive import chosen_examples, evaluate_system

    suites = chosen_examples(_path(suite), system.languages, sample, context_sentences, encoding)
    return evaluate_system(system, suites, by_example, progress)


def write_candidates(
    suite: PathLike,
    output: PathLike,
    *,
    source_lang: str,
    target_lang: str,
    separator: str = " _eos ",
    sample: int | None = None,
    context_sentences: int | None = None,
    encoding: str = "utf-8",
) -> list[Path]:
    """Writes a suite's candidates into a new folder, a line each, for another toolkit to score. Returns the files."""
    from jaxdocmt.evaluation import outside_scores
    from jaxdocmt.evaluation.contrastive import chosen_examples

    suites = chosen_examples(_path(suite), (source_lang, target_lang), sample, context_sentences, encoding)
    return outside_scores.write_candidates(_path(output), suites, separator)


def evaluate_candidate_scores(
    scores: PathLike,
    suite: PathLike,
    *,
    source_lang: str,
    target_lang: str,
    lower_is_better: bool = False,
    sample: int | None = None,
    context_sentences: int | None = None,
    by_example: bool = False,
    encoding: str = "utf-8",
) -> dict[str, dict[str, Any]]:
    """As `evaluate_contrastive`, for a score of each line that `write_candidates` wrote."""
    from jaxdocmt.evaluation.contrastive import chosen_examples, evaluate_scores

    suites = chosen_examples(_path(suite), (source_lang, target_lang), sample, context_sentences, encoding)
    return evaluate_scores(_path(scores), suites, lower_is_better, by_example, encoding)


def export(
    model: PathLike, to: str, output: PathLike, *, source_lang: str | None = None, target_lang: str | None = None
) -> Path:
    """Writes a model into a new folder for "transformers" or "ctranslate2". Its README.md shows how to use it."""
    from jaxdocmt.exporting.exporter import export_model

    export_model(os.fspath(model), to, _path(output), source_lang, target_lang)
    return _path(output)


def prepare_ratings(output: PathLike, *, workdir: PathLike | None = None, **options: Any) -> "Campaign | None":
    """Writes a blind rating page for each rater into a new folder. `options` are the fields of `RatingOptions`.

    Returns the campaign, or None if a set only asked to write its sources.
    """
    from jaxdocmt.evaluation.human.options import RatingOptions
    from jaxdocmt.evaluation.human.preparing import prepare
    from jaxdocmt.evaluation.human.sets import FinishedRun
    from jaxdocmt.experiments.workdir.translations import read_test_sets, saved_systems, translations_file

    chosen, finished = RatingOptions(**options), None
    if workdir:
        saved = saved_systems(folder := _path(workdir))
        files = [translations_file(folder, name) for name in saved]
        finished = FinishedRun(read_test_sets(folder, chosen.systems), saved, files)
    return prepare(_path(output), chosen, finished)


def analyse_ratings(
    ratings: PathLike | Sequence[PathLike],
    *,
    key: PathLike | None = None,
    baseline: str | None = None,
    min_ratings: int | None = None,
    max_gap: float | None = None,
    next_round: bool = False,
    output: PathLike | None = None,
    encoding: str = "utf-8",
) -> "Analysis":
    """Analyses files or folders of ratings, and writes the next round's pages if items are disputed.

    The result's `groups` is what `jaxdocmt human analyse --json` prints.
    """
    from jaxdocmt.evaluation.human.rounds import close_round

    paths = [*map(_path, [ratings] if isinstance(ratings, str | os.PathLike) else ratings)]
    key_file, folder = (_path(path) if path else None for path in (key, output))
    return close_round(
        paths, key_file, folder, baseline, next_round, encoding, min_ratings=min_ratings, max_gap=max_gap
    )


def write_report(workdir: PathLike, *, model: PathLike | None = None, human: Sequence[PathLike] | None = None) -> Path:
    """Writes a workdir's results as one page, and returns its path. `model` marks the risky sentences."""
    from jaxdocmt.report import page

    page.write_report(_path(workdir), os.fspath(model) if model else None, [*map(_path, human or ())])
    return _path(workdir) / page.PAGE


def fetch(
    name: str, *, output: PathLike | None = None, downloads: PathLike | None = None, progress: Progress = no_progress
) -> list[Path]:
    """Downloads a public corpus or test suite, and returns its folders. By default they go into `$JAXDOCMT_DATA`."""
    from jaxdocmt.data.corpus import DATA_VARIABLE
    from jaxdocmt.data.public import fetching

    folder = _path(output or os.environ.get(DATA_VARIABLE, "."))
    return fetching.fetch(name, folder, _path(downloads or folder / "downloads"), progress)


def _path(path: PathLike) -> Path:
    return Path(path).expanduser()
