"""Reads the sets of a human evaluation, and draws their passages with each system's translation."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxdocmt.data.corpus import short_names
from jaxdocmt.errors import require
from jaxdocmt.evaluation.human import sampling
from jaxdocmt.evaluation.human.campaign import REFERENCE, Passage
from jaxdocmt.evaluation.human.options import RatingOptions, RatingSet
from jaxdocmt.evaluation.suites.example import Example
from jaxdocmt.evaluation.suites.finding import read_suites
from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.files.lines import clean, read_lines
from jaxdocmt.files.protection import ProtectedFiles
from jaxdocmt.formats.names import require_lines
from jaxdocmt.systems.loading import load_system
from jaxdocmt.systems.system import System
from jaxdocmt.text.documents import Row, read_rows

SAMPLE, SENTENCES = 100, 4


class FinishedRun(NamedTuple):
    """What a workdir offers to be rated."""

    sets: Mapping[str, tuple[list[str], list[Row], bool]]  # Each test set's systems, rows, and whether it is in domain.
    systems: Mapping[str, Path]  # Their folders.
    files: Sequence[Path]  # Those that the sets were read from.


def read_passages(options: RatingOptions, run: FinishedRun | None) -> tuple[list[Passage], list[str]]:
    """Returns the sample with its translations, and the names of the sets that are in domain."""
    sets, models = options.sets, dict(options.models)
    require(
        run or any(x.source or x.suite for x in sets), "There is nothing to rate. Give --source, --suite or --workdir."
    )
    require(all(each.source or each.suite for each in sets), "Give the set's --source too.")
    sentences = options.max_sentences or (1 if options.protocol == "adequacy" else SENTENCES)
    count, passages, in_domain = options.sample or SAMPLE, list[Passage](), list[str]()
    run = run or FinishedRun({}, {}, ())
    for name, (systems, rows, is_in_domain) in run.sets.items():
        found = sampling.passages_of_rows(name, rows, [REFERENCE, *systems], sentences)
        passages += sampling.draw(name, found, count, options.seed)
        in_domain += [name] * is_in_domain
        if sets:  # The run's systems translate those too.
            models = {x: str(run.systems[x]) for x in systems} | models

    @functools.cache
    def load(model: str) -> System:
        return load_system(
            str(model), source_lang=options.source_lang, target_lang=options.target_lang, guard=True, revise=True
        )

    inputs = [path for each in sets for path in (each.source, each.doc_ids, *_files(each).values())]
    sources = []
    for each, name in zip(sets, _names(sets, [*run.sets]), strict=True):
        count = each.sample or count
        if each.suite:
            given = options.source_lang or "", options.target_lang or ""
            require(all(given) or models, "A suite needs --source_lang and --target_lang.")
            languages = given if all(given) else load(next(iter(models.values()))).languages
            suites = read_suites([each.suite], languages, options.encoding, on_read=inputs.append)
            drawn = _of_suites(suites, name, languages, count, options.seed)
            if each.write_sources:
                sources.append((each.write_sources, _source_lines(drawn)))
            _add_translations(drawn, each, options.encoding)
            passages += drawn
        else:
            passages += sampling.draw(name, _of_files(each, name, sentences, options.encoding), count, options.seed)
        in_domain += [name] * each.in_domain
    if sources:
        _write_sources(sources, [*inputs, *run.files], [*models.values()])
        return passages, in_domain
    for name, model in models.items():
        passages = sampling.translated(passages, name, load(model))
    return passages, in_domain


def _write_sources(sources: list[tuple[Path, list[str]]], inputs: list[Path | None], models: Sequence[str]) -> None:
    """Writes each file's lines, unless one would replace an input, a model's file or another of them."""
    require(len({path.resolve() for path, _ in sources}) == len(sources), "Give each --write_sources its own file.")
    for model, (path, _) in itertools.product([None, *models], sources):
        ProtectedFiles(inputs, model).require_harmless(path, "--write_sources")
    for path, lines in sources:
        with atomic_file(path) as file:
            file.writelines(f"{line}\n" for line in lines)


def _source_lines(passages: Sequence[Passage]) -> list[str]:
    return [line for passage in passages for line in (*passage.source, "")][:-1]


def _names(sets: Sequence[RatingSet], taken: list[str]) -> list[str]:
    paths = [(each.source or each.suite or Path()).resolve() for each in sets]
    stems = short_names([path.with_name(path.name.partition(".")[0] or path.name) for path in paths])
    names = [each.name or stem for each, stem in zip(sets, stems, strict=True)]
    require(len({*names, *taken}) == len(names + taken), f"Two sets have one name in {names + taken}. Give --name.")
    return names


def _files(rated: RatingSet) -> dict[str, Path]:
    named = [(name, Path(path).expanduser()) for name, path in rated.hyp.items()]
    named += [(REFERENCE, rated.ref)] if rated.ref else []
    require(len(dict(named)) == len(named), f"Two translations of {rated.source or rated.suite} have one name.")
    return dict(named)


def _of_files(rated: RatingSet, name: str, sentences: int, encoding: str) -> Iterator[Passage]:
    require(not rated.write_sources, "--write_sources is for a --suite.")
    files = _files(rated)
    require_lines(paths := [*filter(None, [rated.source]), *files.values()])
    rows = read_rows(paths, rated.doc_ids, encoding)
    return sampling.passages_of_rows(name, rows, [*files], sentences)


def _of_suites(
    suites: dict[str, list[Example]], name: str, languages: Sequence[str], count: int, seed: int
) -> list[Passage]:
    passages = []
    for part, examples in suites.items():
        passages += sampling.draw(part, sampling.passages_of_suite(name, part, examples, languages), count, seed)
    return passages


def _add_translations(passages: Sequence[Passage], rated: RatingSet, encoding: str) -> None:
    """Gives a suite's passages the translations in the set's files, which follow --write_sources line for line."""
    sources = _source_lines(passages)
    for system, path in _files(rated).items():
        lines = [*map(clean, read_lines(path, encoding))]
        require(
            len(lines) == len(sources),
            f"{path} has {len(lines):,} lines, but the sample of {rated.suite} has {len(sources):,}.\n"
            "Give a translation of what --write_sources writes with the same --sample and --seed.",
        )
        for passage in passages:
            passage.translations[system], lines = lines[: len(passage.source)], lines[len(passage.source) + 1 :]
