"""`jaxdocmt contrastive`."""

import argparse
from collections.abc import Iterator
from typing import Any

import jaxdocmt
from jaxdocmt.commands import console
from jaxdocmt.commands.model import open_system
from jaxdocmt.commands.parser import keywords


def run(options: argparse.Namespace) -> None:
    chosen = keywords(options, jaxdocmt.evaluate_contrastive)
    results = jaxdocmt.evaluate_contrastive(open_system(options), progress=console.progress, **chosen)
    if options.json:
        console.print_json(results)
    else:
        rows = [row for name, result in results.items() for row in _rows(name, result)]
        console.print_table([("set", "accuracy", "95% interval", "ties", "chance", "examples"), *rows])
        if not all(result["reads_source"] for result in results.values()):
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
