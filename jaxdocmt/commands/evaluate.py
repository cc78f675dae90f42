"""`jaxdocmt evaluate`."""

import argparse
from typing import Any

import jaxdocmt
from jaxdocmt.commands import console
from jaxdocmt.commands.parser import keywords
from jaxdocmt.metrics.corpus import PAPER_CHUNK

TITLES = {
    "bleu": "BLEU",
    "chrf": "chrF",
    "comet": "COMET",
    "document_bleu": "BLEU by document",
    "document_chrf": "chrF by document",
    "chunk_bleu": f"BLEU by {PAPER_CHUNK} sentences, lower case",
}


def run(options: argparse.Namespace) -> None:
    results = jaxdocmt.evaluate(options.hyp, options.ref, **keywords(options, jaxdocmt.evaluate))
    if options.json:
        console.print_json(results)
    else:
        _print(results)


def _print(results: dict[str, Any]) -> None:
    scores = [
        (TITLES.get(key, key), f"{results[key]:.{_places(key)}f}", signature)
        for key, signature in results["signatures"].items()
    ]
    console.print_table([("metric", "score", "signature"), *scores], left=(0, 2))
    documents = (
        f"Documents: {results['documents']:,}."
        if "document_bleu" in results
        else "For scores by document, mark the documents with blank lines or --doc_ids."
    )
    print(f"\nSentences: {results['sentences']:,}. {documents}")
    for key, test in results.get("against", {}).get("baseline", {}).items():
        difference, baseline = f"{test['difference']:+.{_places(key)}f}", f"{test['baseline']:.{_places(key)}f}"
        print(f"{TITLES.get(key, key)}: {difference} against the baseline's {baseline}, p = {test['p_value']:.3f}.")


def _places(key: str) -> int:
    return 2 if key in TITLES else 4  # A user's metric may run from 0 to 1.
