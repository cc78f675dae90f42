"""`jaxdocmt contrastive`."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jaxdocmt
from jaxdocmt.commands import console
from jaxdocmt.commands.model import open_system
from jaxdocmt.commands.parser import keywords
from jaxdocmt.errors import require
from jaxdocmt.evaluation.suites.finding import read_suites
from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.files.lines import STDIN
from jaxdocmt.files.protection import check_paths


def run(options: argparse.Namespace) -> None:
    require(
        sum(map(bool, (options.model, options.scores, options.write_candidates))) == 1,
        "Give one of --model, --write_candidates and --scores.\nSee: jaxdocmt contrastive --help",
    )
    require(
        options.model or (options.source_lang and options.target_lang),
        "Without --model, give the suite's languages as --source_lang and --target_lang.",
    )
    require(options.scores or not options.lower_is_better, "--lower_is_better is for --scores.")
    if options.write_candidates:
        require(not options.examples_file, "--by_example needs scores. Give it with --model or --scores.")
        chosen = keywords(options, jaxdocmt.write_candidates)
        print(*jaxdocmt.write_candidates(output=options.write_candidates, **chosen), sep="\n")
        return
    results = _results(options)
    if options.json:
        console.print_json(results)
    else:
        rows = [row for name, result in results.items() for row in _rows(name, result)]
        console.print_table([("set", "accuracy", "95% interval", "ties", "chance", "examples"), *rows])
        if not all(result.get("reads_source", True) for result in results.values()):
            print("\nThis is a language model's accuracy, from the target alone. It did not read the source.")


def _results(options: argparse.Namespace) -> dict[str, dict[str, Any]]:
    """Returns each set's figures, and writes the file of `--by_example`."""
    path, system = options.examples_file, None if options.scores else open_system(options)
    if path:
        _require_harmless(path, options, system.languages if system else (options.source_lang, options.target_lang))
    if system:
        chosen = keywords(options, jaxdocmt.evaluate_contrastive)
        results = jaxdocmt.evaluate_contrastive(system, by_example=bool(path), progress=console.progress, **chosen)
    else:
        chosen = keywords(options, jaxdocmt.evaluate_candidate_scores)
        results = jaxdocmt.evaluate_candidate_scores(by_example=bool(path), **chosen)
    if path:
        records = [{"set": name} | record for name, result in results.items() for record in result.pop("each")]
        with atomic_file(path) as file:
            file.writelines(f"{json.dumps(record, ensure_ascii=False)}\n" for record in records)
    return results


def _require_harmless(path: Path, options: argparse.Namespace, languages: tuple[str, str]) -> None:
    require(path != STDIN, "--by_example needs a file of its own.")
    inputs = [
        options.scores,
        *(options.scores.rglob("*.scores") if options.scores else ()),
        *(options.extensions or ()),
    ]
    read_suites([options.suite], languages, options.encoding, on_read=inputs.append)
    check_paths(inputs, path, "--by_example", options.model)


def _rows(name: str, result: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    ranking = ("", "") if result["chance"] is None else (f"{result['ties']:.2f}", f"{result['chance']:.2f}")
    yield (
        name,
        f"{result['accuracy']:.2f}",
        "{:.1f}–{:.1f}".format(*result["interval"]),
        *ranking,
        f"{result['examples']:,}",
    )
    for key in (key for key in result if key.startswith("by_") and len(result[key]) > 1):
        for value, own in result[key].items():
            yield f"  {key.removeprefix('by_')} {value}", f"{own['accuracy']:.2f}", "", "", "", f"{own['examples']:,}"
