"""`jaxdocmt evaluate`."""

import argparse
import itertools
from pathlib import Path
from typing import Any

from jaxdocmt.commands import console
from jaxdocmt.errors import require
from jaxdocmt.evaluation.significance import compare
from jaxdocmt.files.lines import STDIN
from jaxdocmt.formats.parts import Source
from jaxdocmt.formats.scored import Scored
from jaxdocmt.formats.test_sets import read_judged
from jaxdocmt.metrics.corpus import PAPER_CHUNK, measure, scoring_language

SAMPLE_ROWS = 500
TITLES = {
    "bleu": "BLEU",
    "chrf": "chrF",
    "document_bleu": "BLEU by document",
    "document_chrf": "chrF by document",
    "chunk_bleu": f"BLEU by {PAPER_CHUNK} sentences, lower case",
}


def run(options: argparse.Namespace) -> None:
    paths = [*filter(None, [options.hyp, options.baseline])]
    require([*paths, *options.ref, options.doc_ids].count(STDIN) < 2, "Only one file can be standard input.")
    hyps, refs = [_file(path, "hyp", options) for path in paths], [_file(path, "ref", options) for path in options.ref]
    rows = read_judged(hyps, refs, options.doc_ids, options.system)
    sample = [*itertools.islice(rows, SAMPLE_ROWS)]
    references = " ".join(row.texts[1] for row in sample)
    language, rows = scoring_language(options.target_lang, references), itertools.chain(sample, rows)
    kept = list(rows) if options.baseline else []
    results = measure((row._replace(texts=row.texts[:2]) for row in kept or rows), language, bool(options.doc_ids))
    if options.baseline:
        results["against"] = {"baseline": compare(kept, language)}
    if _lacks_spaces(references):  # This metric's words are what spaces divide.
        for scores in (results, results["signatures"], *results.get("against", {}).values()):
            del scores["chunk_bleu"]
    if options.json:
        console.print_json(results)
    else:
        _print(results)


def _file(path: Path, side: str, options: argparse.Namespace) -> Scored:
    source = Source(path, options.encoding, ("", options.target_lang), field=getattr(options, f"{side}_field"))
    return Scored(source, side == "ref", getattr(options, f"{side}_format"))


def _lacks_spaces(text: str) -> bool:
    return scoring_language("", text) not in ("", "ko") and 6 * text.count(" ") < len(text)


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
