"""The main job, `jaxdocmt --config=...`."""

import argparse
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxdocmt.commands import console
from jaxdocmt.commands.evaluate import TITLES
from jaxdocmt.experiments.config import load_config

SIGNIFICANT = 0.05


def run(options: argparse.Namespace) -> None:
    named = load_config(options.config, options.overrides)
    from jaxdocmt.experiments.experiment import run_experiment  # A mistyped key is reported before JAX loads.

    workdir = options.workdir or Path("runs") / named.setup_name
    systems, sample = run_experiment(named, workdir, options.name, console.progress)
    names, results = [system.folder.name for system in systems], [system.results for system in systems]
    if results[0]["synthetic"]:
        print("\nSynthetic corpus: these scores show the use of context, not translation quality.")
    _print_scores(names, results)
    _print_sample(["source", "reference", *names], sample)
    print(f"\nSaved in {workdir / 'systems'}. To use one:")
    print(f"  jaxdocmt translate --model={shlex.quote(str(systems[-1].folder))} --input=FILE")


def _print_scores(names: list[str], results: list[dict[str, Any]]) -> None:
    rows = list(_score_rows(results))
    print()
    if not rows:
        print("There is no test set to report on. Add test files to the corpus, or give --config.data.test.")
        return
    console.print_table([("", *(f"{name} " for name in names), "chance" if results[0]["contrastive"] else ""), *rows])
    if any(cell.endswith("*") for row in rows for cell in row):
        print(f"* differs from {names[0]} by paired bootstrap, p < {SIGNIFICANT}")


def _score_rows(results: list[dict[str, Any]]) -> Iterator[tuple[str, ...]]:
    for name in results[0]["test"]:
        for metric in ("bleu", "chrf"):
            yield f"{name} {TITLES[metric]}", *(_marked(result["test"][name], metric) for result in results), ""
    for name, first in results[0]["contrastive"].items():
        yield name, *(f"{result['contrastive'][name]['accuracy']:.1f} " for result in results), f"{first['chance']:.1f}"


def _marked(scores: dict[str, Any], metric: str) -> str:
    significant = any(test[metric]["p_value"] < SIGNIFICANT for test in scores.get("against", {}).values())
    return f"{scores[metric]:.1f}{'*' if significant else ' '}"


def _print_sample(labels: list[str], sentences: list[tuple[str, ...]]) -> None:
    if sentences:
        print("\nFrom a test document:")
        for label, texts in zip(labels, zip(*sentences, strict=True), strict=True):
            print(f"  {label:<{max(map(len, labels))}}  {' '.join(texts)}")
