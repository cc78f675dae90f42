"""The main job, `jaxdocmt --config=...`."""

import argparse
import logging
import shlex
from typing import TYPE_CHECKING, Any

from jaxdocmt.commands import console
from jaxdocmt.errors import require
from jaxdocmt.experiments import tables
from jaxdocmt.experiments.config import load_config

if TYPE_CHECKING:
    from jaxdocmt.experiments.experiment import Outcome


def run(options: argparse.Namespace) -> None:
    named = load_config(options.config, options.overrides)
    require(
        options.dry_run or options.devices is None, "--devices is for a --dry_run. Training takes all that there are."
    )
    # Here, so that a mistyped key is reported before JAX loads.
    from jaxdocmt.commands.dry_run import print_plan
    from jaxdocmt.experiments.experiment import run_experiment
    from jaxdocmt.runtime import cluster

    if options.dry_run:
        print_plan(named, options)
        return
    cluster.join()  # Before the run would, since only the leader may print.
    if cluster.count() > 1:
        console.keep_libraries_off_standard_output()
    if not cluster.is_leader():
        logging.getLogger("jaxdocmt").setLevel(logging.ERROR)
    outcome = run_experiment(named, options.workdir, options.name, console.progress)
    if cluster.is_leader():
        _print_outcome(
            outcome, named.config.data.metric, [options.config.partition(":")[0], *(options.extensions or ())]
        )


def _print_outcome(outcome: "Outcome", metric: str, code: list[Any]) -> None:
    workdir, bucket, rows = outcome.store.workdir, outcome.store.bucket, tables.by_row(outcome.results)
    if any(results["synthetic"] for results in rows.values()):
        print("\nSynthetic corpus: these scores show what a method does, not translation quality.")
    _print_scores(tables.score_table(rows, metric), outcome.baseline, bool(outcome.study) or len(rows) > 2)
    _print_domains(rows)
    _print_sample(["source", "reference", *rows], outcome.sample)
    flags = "".join(f" --extensions={shlex.quote(str(file))}" for file in code if outcome.has_extensions)
    last = shlex.quote(str(workdir / "systems" / [*rows][-1])) + flags
    print(f"\nSaved in {workdir / 'systems'}{f' and {outcome.study}' if outcome.study else ''}. To use one:")
    print(
        f"  jaxdocmt translate --model={last} --input=FILE"
        if outcome.translates
        else f"  jaxdocmt score --model={last} --source=FILE --target=FILE"
    )
    print("To see tables, plots and translations on a page:")
    print(f"  jaxdocmt report --workdir={shlex.quote(str(workdir))}{flags}")
    if bucket:
        print(f"All of that is also in {bucket.url}.")


def _print_scores(table: list[list[str]], baseline: str, by_system: bool) -> None:
    print()
    if len(table[0]) == 1:
        print("There is no test set to report on. Add test files to the corpus, or give --config.data.test.")
        return
    rows = console.with_room_for_stars(table)
    console.print_table(rows if by_system else [[*column] for column in zip(*rows, strict=True)])
    if note := tables.star_note(table, baseline):
        print(note)


def _print_domains(systems: dict[str, Any]) -> None:
    if first := next((results for results in systems.values() if "domains" in results), None):
        rates = ", ".join(f"{scores['oov']:.1f}% of {name}" for name, scores in first["test"].items())
        judged = f", as {first['domains']['judge']} checks them" if first["domains"]["judge"] else ""
        print(f"\nSource words that training lacks: {rates}.\nPercent of sentences in and out of domain{judged}:")
        console.print_table(tables.failure_table(systems))
    if len(weights := tables.weight_table(systems)) > 1:
        print(
            "\nReranking weights, tuned on dev. An oracle's are tuned on the test set, so its gain is an upper bound:"
        )
        console.print_table(weights)


def _print_sample(labels: list[str], sentences: list[tuple[str, ...]]) -> None:
    if sentences:
        print("\nFrom a test document:")
        for label, texts in zip(labels, zip(*sentences, strict=True), strict=True):
            print(f"  {label:<{max(map(len, labels))}}  {' '.join(texts)}")
