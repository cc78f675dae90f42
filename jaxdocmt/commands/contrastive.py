"""`jaxdocmt contrastive`."""

import argparse

from jaxdocmt.commands import console
from jaxdocmt.commands.model import open_system
from jaxdocmt.evaluation.contrastive import score_suite
from jaxdocmt.evaluation.suites import find_suites, read_suite

PERCENTAGES = ("accuracy", "ties", "chance")


def run(options: argparse.Namespace) -> None:
    suites = {name: read_suite(path, options.encoding) for name, path in find_suites([options.suite]).items()}
    system = open_system(options)
    results = {}
    for name, examples in suites.items():
        with console.progress(f"Scoring {name}", len(examples), "example") as advance:
            results[name] = score_suite(system, examples, advance, options.context_sentences)
    if options.json:
        console.print_json(results)
        return
    rows = [(name, *(f"{x[key]:.2f}" for key in PERCENTAGES), f"{x['examples']:,}") for name, x in results.items()]
    console.print_table([("set", *PERCENTAGES, "examples"), *rows])
