"""`jaxdocmt contrastive`."""

import argparse
from collections.abc import Iterator
from typing import Any

from jaxdocmt.commands import console
from jaxdocmt.commands.model import open_system
from jaxdocmt.errors import require
from jaxdocmt.evaluation.contrastive import judge, sample, summarise, with_context
from jaxdocmt.evaluation.suites.finding import read_suites
from jaxdocmt.systems.language_model import LanguageModel


def run(options: argparse.Namespace) -> None:
    require(options.sample is None or options.sample > 0, f"--sample is {options.sample}. Give 1 or more.")
    system, results = open_system(options), {}
    for name, examples in read_suites([options.suite], system.languages, options.encoding).items():
        examples = sample(examples, options.sample)
        if options.context_sentences is not None:
            examples = with_context(examples, options.context_sentences)
        with console.progress(f"Testing {name}", len(examples), "example") as advance:
            results[name] = summarise(examples, judge(system, examples, advance))
        results[name]["reads_source"] = not isinstance(system, LanguageModel)
    if options.json:
        console.print_json(results)
    else:
        rows = [row for name, result in results.items() for row in _rows(name, result)]
        console.print_table([("set", "accuracy", "95% interval", "ties", "chance", "examples"), *rows])
        if isinstance(system, LanguageModel):
            print("\nThis is a language model's accuracy, from the target alone. It did not read the source.")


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
