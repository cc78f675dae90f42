"""Reads and samples what the flags of `human prepare` name."""

import argparse
import functools
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import jaxdocmt
from jaxdocmt.commands.human_flags import SetFlags
from jaxdocmt.data.corpus import short_names
from jaxdocmt.errors import require
from jaxdocmt.evaluation.human import sampling
from jaxdocmt.evaluation.human.campaign import REFERENCE, Passage
from jaxdocmt.evaluation.suites.example import Example
from jaxdocmt.evaluation.suites.finding import read_suites
from jaxdocmt.experiments.workdir.translations import read_test_sets, saved_systems
from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.files.lines import clean, read_lines
from jaxdocmt.files.protection import ProtectedFiles
from jaxdocmt.formats.names import require_lines
from jaxdocmt.systems.system import System
from jaxdocmt.text.documents import read_rows

SAMPLE, SENTENCES = 100, 4


def read_passages(options: argparse.Namespace) -> tuple[list[Passage], list[str]]:
    """The sample with its translations, and the names of the sets that are in domain."""
    sets = [each for each in options.sets if each.source or each.suite]
    require(sets or options.workdir, "There is nothing to rate. Give --source, --suite or --workdir.")
    require(sets or options.sets[0] == SetFlags(sample=options.sets[0].sample), "Give the set's --source too.")
    sentences = options.max_sentences or (1 if options.protocol == "adequacy" else SENTENCES)
    count, passages, in_domain = options.sets[0].sample or SAMPLE, list[Passage](), list[str]()
    models = dict(options.model)
    require(len(models) == len(options.model), "Two of --model have one name.")
    tested = read_test_sets(options.workdir, options.systems) if options.workdir else {}
    for name, test in tested.items():
        found = sampling.passages_of_rows(name, test.rows, [REFERENCE, *test.systems], sentences)
        passages += sampling.draw(name, found, count, options.seed)
        in_domain += [name] * test.in_domain
        if sets:  # The run's systems translate those too.
            models = {x: str(saved_systems(options.workdir)[x]) for x in test.systems} | models

    @functools.cache
    def load(model: str) -> System:
        return jaxdocmt.load(model, source_lang=options.source_lang, target_lang=options.target_lang)

    inputs = [path for each in sets for path in (each.source, each.doc_ids, *_files(each).values())]
    sources = []
    for each, name in zip(sets, _names(sets, [*tested]), strict=True):
        count = each.sample or count
        if each.suite:
            given = options.source_lang, options.target_lang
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
        inputs += options.workdir.glob("translations/*.json") if options.workdir else ()
        _write_sources(sources, inputs, [*models.values()])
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


def _names(sets: Sequence[SetFlags], taken: list[str]) -> list[str]:
    paths = [(each.source or each.suite or Path()).resolve() for each in sets]
    stems = short_names([path.with_name(path.name.partition(".")[0] or path.name) for path in paths])
    names = [each.name or stem for each, stem in zip(sets, stems, strict=True)]
    require(len({*names, *taken}) == len(names + taken), f"Two sets have one name in {names + taken}. Give --name.")
    return names


def _files(flags: SetFlags) -> dict[str, Path]:
    named = [(name, Path(path).expanduser()) for name, path in flags.hyp] + [(REFERENCE, flags.ref)] * bool(flags.ref)
    require(len(dict(named)) == len(named), f"Two translations of {flags.source or flags.suite} have one name.")
    return {name: path for name, path in named if path}


def _of_files(flags: SetFlags, name: str, sentences: int, encoding: str) -> Iterator[Passage]:
    require(not flags.write_sources, "--write_sources is for a --suite.")
    files = _files(flags)
    require_lines(paths := [*filter(None, [flags.source]), *files.values()])
    rows = read_rows(paths, flags.doc_ids, encoding)
    return sampling.passages_of_rows(name, rows, [*files], sentences)


def _of_suites(
    suites: dict[str, list[Example]], name: str, languages: Sequence[str], count: int, seed: int
) -> list[Passage]:
    passages = []
    for part, examples in suites.items():
        passages += sampling.draw(part, sampling.passages_of_suite(name, part, examples, languages), count, seed)
    return passages


def _add_translations(passages: Sequence[Passage], flags: SetFlags, encoding: str) -> None:
    """Gives a suite's passages the translations in the set's files, which follow --write_sources line for line."""
    sources = _source_lines(passages)
    for system, path in _files(flags).items():
        lines = [*map(clean, read_lines(path, encoding))]
        require(
            len(lines) == len(sources),
            f"{path} has {len(lines):,} lines, but the sample of {flags.suite} has {len(sources):,}.\n"
            "Give a translation of what --write_sources writes with the same --sample and --seed.",
        )
        for passage in passages:
            passage.translations[system], lines = lines[: len(passage.source)], lines[len(passage.source) + 1 :]
