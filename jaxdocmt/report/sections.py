"""Sorts a workdir's systems into its studies, and gives each its tables."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jaxdocmt.errors import require
from jaxdocmt.evaluation.human.ratings import gather
from jaxdocmt.experiments import tables
from jaxdocmt.experiments.workdir.translations import RESULTS, read_stored, saved_systems
from jaxdocmt.files.atomic import read_json
from jaxdocmt.formats.tables import Table, figure
from jaxdocmt.report import papers

_log = logging.getLogger(__name__)


class Section(NamedTuple):
    """The systems that one table compares, with their results."""

    title: str
    systems: dict[str, tables.Results]

    @property
    def baseline(self) -> str:
        return next(iter(_baselines(self.systems)), next(iter(self.systems)))

    @property
    def metric(self) -> str:
        return str(next(iter(self.systems.values()))["metric"])

    @property
    def synthetic(self) -> bool:
        return any(results["synthetic"] for results in self.systems.values())

    def tables(self) -> Iterator[Table]:
        caveat = "The corpus is synthetic, so this shows what a method does, not translation quality. " * self.synthetic
        rows = tables.score_table(self.systems, self.metric, intervals=True)
        if len(rows[0]) > 1:
            brackets = "95% intervals are in brackets. " * any("(" in cell for row in rows[1:] for cell in row[1:])
            note = f"{caveat}{brackets}{tables.star_note(rows, self.baseline)}"
            yield self._beside_paper(Table(f"Scores of {self.title}", rows, note.strip()))
        if len(rows := tables.failure_table(self.systems)) > 1:
            note = f"{caveat}Percent of sentences, in and out of domain."
            yield Table(f"Failures of {self.title}", rows, note)
        if len(rows := tables.weight_table(self.systems)) > 1:
            note = "Tuned on dev. An oracle's are tuned on the test set, so its gain is an upper bound."
            yield Table(f"Reranking weights of {self.title}", rows, note)

    def _beside_paper(self, table: Table) -> Table:
        first = next(iter(self.systems.values()))
        paper = papers.nearest(self.systems, first["languages"][1], "domains" in first)
        if not paper:
            return table
        heading, *rows = table.rows
        heading = heading + [f"paper's {title}" for title in paper.titles]
        rows = [[*row, *map(figure, paper.row(row[0]) or [None] * len(paper.titles))] for row in rows]
        return Table(table.title, [heading, *rows], f"{table.note} The paper's figures are from {paper.source}.")


def read_sections(workdir: Path) -> list[Section]:
    """Returns a section for each study, and then one for each baseline of the other systems."""
    saved = {name: read_stored(folder / RESULTS) for name, folder in saved_systems(workdir).items()}
    sections = [Section(path.stem, systems) for path in sorted(workdir.glob("*.json")) if (systems := _study(path))]
    for name, results in saved.items():
        require("metric" in results, f"{name}'s results lack what a report needs. Run its training command again.")
    saved = {name: results for name, results in saved.items() if "repeat_of" not in results}
    others = [name for name in saved if all(section.systems.get(name) != saved[name] for section in sections)]
    for name in others:
        _forget_a_replaced_baseline(name, saved)
    for baseline, names in gather(others, lambda name: [*_baselines({name: saved[name]}), name][0]).items():
        systems = {name: saved[name] for name in (baseline, *names) if name in saved}
        sections.append(Section(", ".join(tables.by_row(systems)), systems))
    return [Section(title, rows) for title, systems in sections if (rows := tables.by_row(systems))]


def _forget_a_replaced_baseline(name: str, saved: dict[str, tables.Results]) -> None:
    for baseline, fingerprint in saved[name].get("baseline", {}).items():
        now, seeds = saved.get(baseline, {}), saved[name].get("over_seeds", {}).get("baseline_seeds", ())
        lost_seeds = len(seeds) > 1 and now.get("over_seeds", {}).get("seeds") != seeds
        if now.get("fingerprint") != fingerprint or lost_seeds:
            _log.warning(f"{name} was compared with a {baseline} that is no longer saved, so it stands alone.")
            for results in filter(None, (saved[name], saved[name].get("over_seeds"))):
                for scores in (*results["test"].values(), *results["contrastive"].values()):
                    scores.pop("against", None)


def _baselines(systems: dict[str, tables.Results]) -> list[str]:
    return [name for results in systems.values() for x in results["test"].values() for name in x.get("against", ())]


def _study(path: Path) -> dict[str, tables.Results] | None:
    """Returns the results in a study's file, or None if the file is the user's own."""
    with contextlib.suppress(ValueError, AttributeError):
        systems = read_json(path)
        if systems and all(results.keys() >= {"format_version", "test", "metric"} for results in systems.values()):
            return dict(systems)
    return None
