"""The rows of a run's table: each of the config's systems at each point of its sweep, with a trial for each seed."""

from collections.abc import Callable
from typing import NamedTuple

from ml_collections import ConfigDict

from jaxdocmt.errors import UserError, require
from jaxdocmt.experiments import parts
from jaxdocmt.experiments.building import build
from jaxdocmt.experiments.config import NamedConfig, listed
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.plan import check_folders, check_plan, make_plan
from jaxdocmt.experiments.settings import DataSettings, Setup
from jaxdocmt.experiments.steps.datasets import Datasets, find_datasets
from jaxdocmt.experiments.steps.segment_scores import further_metrics
from jaxdocmt.experiments.store import Store
from jaxdocmt.experiments.sweeps import points_of, suffixes
from jaxdocmt.metrics.corpus import new_metrics
from jaxdocmt.progress import Progress

LONGEST_NAME = 200  # In bytes. File systems take 255.


class Trial(NamedTuple):
    """One point of a sweep with one seed."""

    config: ConfigDict
    run: RunContext


class TableRow(NamedTuple):
    label: str
    plan: dict[str, parts.System]  # All systems of its point, by their labels.
    trials: list[Trial]

    def label_of(self, trial: Trial) -> str:
        """The first seed's system has the row's own name."""
        return self.label if trial is self.trials[0] else f"{self.label}+seed={trial.config.seed}"


def baseline_of(plan: dict[str, parts.System]) -> str:
    """Returns the name of the system that the others are compared with: the first neural one that is trained here."""
    return next((label for label, part in plan.items() if any(parts.models_in(part))), next(iter(plan)))


def make_rows(named: NamedConfig, store: Store, name: str | None, progress: Progress) -> list[TableRow]:
    """Checks all that a run needs, and returns its rows. A sweep's systems are built, to find which are the same."""
    points, prefix = points_of(named.config), f"{name}-" if name else ""
    plans = [make_plan(point.configs[0], name or named.name, prefix) for point in points]
    setups = [[*map(Setup.from_config, point.configs)] for point in points]
    seeded = seeded_rows(named, [*plans[0]], prefix)
    for setup, *_ in setups:  # What is missing should not show only after training.
        new_metrics(setup.data.target_lang)
        further_metrics(setup.data.metrics)
    data = dict[DataSettings, Datasets]()

    def trial(config: ConfigDict, setup: Setup) -> Trial:
        data[setup.data] = data.get(setup.data) or find_datasets(setup.data, store)
        return Trial(config, RunContext(setup, data[setup.data], store, progress))

    trials = [[*map(trial, point.configs, own)] for point, own in zip(points, setups, strict=True)]

    def rows(suffixes_of: Callable[[str], list[str]]) -> list[TableRow]:
        ends, found = {label: suffixes_of(label) for label in plans[0]}, dict[str, TableRow]()
        for label in plans[0]:
            for at, (plan, own) in enumerate(zip(plans, trials, strict=True)):
                labelled = {other + ends[other][at]: part for other, part in plan.items()}
                is_seeded = label in seeded and any(parts.models_in(plan[label]))
                row = TableRow(label + ends[label][at], labelled, own if is_seeded else own[:1])
                found.setdefault(row.label, row)
        return [*found.values()]

    every_row = rows(lambda label: suffixes(points))
    for row in every_row:
        for each in row.trials:
            label = row.label_of(each)
            require(len(label.encode()) <= LONGEST_NAME, f"{label} is too long for a folder. Sweep fewer keys.")
            check_folders(each.run, {label: row.plan[row.label]})
    for row in every_row[: len(points)]:
        check_plan(row.trials[0].run, row.plan)
    if len(points) == 1:
        return every_row
    at_each_point = {label: every_row[at * len(points) :][: len(points)] for at, label in enumerate(plans[0])}
    return rows(lambda label: suffixes(points, [*map(_identity, at_each_point[label])]))


def seeded_rows(named: NamedConfig, labels: list[str], prefix: str) -> set[str]:
    """Returns the systems that get every seed."""
    asked = listed(named.config.seeded_rows)
    known = [*getattr(named.config.system, "systems", [named.name]), *(named.config.baselines or ())]
    for label in sorted(asked - {*known, *labels}):
        raise UserError(f"seeded_rows names {label}. This config's systems are {', '.join(known)}.")
    plain = {label: label.removeprefix(prefix) if label.startswith(prefix) else named.name for label in labels}
    return {label for label in labels if not asked or {label, plain[label]} & asked}


def _identity(row: TableRow) -> str:
    """Builds a row's systems, and returns what is the same for two rows that would have the same results."""
    part, run = row.plan[row.label], row.trials[0].run
    systems = [build(x.run, part, row.label_of(x)).fingerprint for x in row.trials]
    held_out = [x.content for x in run.data.test.values()], [x.content for x in run.data.suites.values()]
    return repr((systems, held_out, run.data.by_domain, run.setup.data.judge))
