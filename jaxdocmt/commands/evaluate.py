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
    scores = [(TITLES[key], f"{results[key]:.2f}", signature) for key, signature in results["signatures"].items()]
    console.print_table([("metric", "score", "signature"), *scores], left=(0, 2))
    documents = (
        f"Documents: {results['documents']:,}."
        if "document_bleu" in results
        else "For scores by document, mark the documents with blank lines or --doc_ids."
    )
    print(f"\nSentences: {results['sentences']:,}. {documents}")
    for key, test in results.get("against", {}).get("baseline", {}).items():
        print(
            f"{TITLES[key]}:",
            "{difference:+.2f} against the baseline's {baseline:.2f}, p = {p_value:.3f}.".format(**test),
        )
