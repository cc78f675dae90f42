"""Writes the report, and its tables as files."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jaxdocmt.errors import UserError, require
from jaxdocmt.evaluation.hallucination import Checker
from jaxdocmt.evaluation.human.analysis import analyse
from jaxdocmt.evaluation.human.campaign import KEY, RETURNED, Campaign
from jaxdocmt.evaluation.human.progress import progress_of
from jaxdocmt.evaluation.human.reading import read_ratings
from jaxdocmt.evaluation.human.tables import tables_of
from jaxdocmt.experiments.workdir.translations import RESULTS, TestSet, read_stored, read_test_sets, saved_systems
from jaxdocmt.formats.pages import render
from jaxdocmt.formats.table_files import table_files, write_files, written_tables
from jaxdocmt.formats.tables import Table
from jaxdocmt.models.pretrained.family import Direction
from jaxdocmt.report import plots
from jaxdocmt.report.excerpts import choose_excerpts
from jaxdocmt.report.sections import read_sections

PAGE, TABLES = "report.html", "report"
# Every report has these, and so is told from a user's own page of that name.
_MARKS = (b"content=\"default-src 'none';", b": report</title>", b"<h1>Report on <bdi>")
_SYNTHETIC = "Synthetic corpus: these scores show what a method does, not translation quality."

_log = logging.getLogger(__name__)


class _Block(NamedTuple):
    title: str
    tables: list[Table]
    plots: list[plots.Plot]
    warning: str = ""
    note: str = ""


def write_report(workdir: Path, judge: str | None, campaigns: Sequence[Path] | None) -> None:
    sections = read_sections(workdir)
    require(
        not os.path.lexists(workdir / PAGE) or _is_report(workdir / PAGE),
        f"{workdir / PAGE} would be replaced, but it is not a report that jaxdocmt wrote. Move it out of the way.",
    )
    scale = plots.curve_scale(sections)
    blocks = [_Block(x.title, [*x.tables()], plots.of_section(x, scale), _SYNTHETIC * x.synthetic) for x in sections]
    blocks += map(_of_campaign, campaigns or [key.parent for key in sorted(workdir.glob(f"*/{KEY}")) if _is_key(key)])
    tables = table_files(workdir / TABLES, (table for block in blocks for table in block.tables))
    excerpts = []
    for name, test in read_test_sets(workdir).items():
        model, checker = _judge(workdir, test, judge)
        excerpts.append((name, model, choose_excerpts(test, checker)))
    page = render(Path(__file__).with_name("page.html"), name=workdir.resolve().name, blocks=blocks, sets=excerpts)
    write_files({workdir / PAGE: page} | tables)
    if earlier := sorted(written_tables(workdir / TABLES) - {path.stem for path in tables}):
        _log.warning(f"These tables in {workdir / TABLES} are from an earlier report: {', '.join(earlier)}.")


def _is_report(path: Path) -> bool:
    return path.is_file() and all(mark in path.read_bytes() for mark in _MARKS)


def _is_key(path: Path) -> bool:
    """Whether a key.json in the workdir is a campaign's key. It may be a file of the user's own."""
    try:
        Campaign.load(path)
    except UserError as error:
        _log.warning(f"Leaving out {path.parent}: {error}")
        return False
    return True


def _of_campaign(folder: Path) -> _Block:
    """Returns a campaign's results, under a line that says how much is rated. That line stands even without results."""
    require((folder / KEY).is_file(), f"{folder} has no {KEY}. Give --human the --output of `human prepare`.")
    campaign, name = Campaign.load(folder / KEY), folder.resolve().name
    title, status = f"human ratings: {name}", ""
    try:
        ratings = read_ratings([folder / RETURNED] if (folder / RETURNED).exists() else [], campaign, "utf-8")
        progress = progress_of(campaign, ratings.all)
        status = progress.summary()
        for gap in progress.gaps():  # They name the raters, so they stay off a page that is passed on.
            _log.warning(f"{folder}: {gap}")
        if not ratings.all:
            return _Block(title, [], [], status)
        analysis = analyse(ratings, campaign)._replace(progress=progress)
    except UserError as error:
        reason = f"With its default flags, `human analyse` says: {error}"
        _log.warning(f"There are no figures for {folder}. {reason}")
        return _Block(title, [], [], f"{status} There are no figures. {reason}".strip())
    tables = [table._replace(title=f"{name}: {table.title}") for table in tables_of(analysis)]
    warning, note = (status, "") if progress.awaited else (analysis.caveat(), status)
    return _Block(title, tables, plots.of_ratings(analysis), warning, note)


def _judge(workdir: Path, test: TestSet, model: str | None) -> tuple[str, Checker]:
    """Returns the name and the checker of the model that marks risks: by default the run's judge, or its baseline."""
    saved = saved_systems(workdir)
    results = read_stored(saved[test.systems[0]] / RESULTS)
    earlier = results.get("domains", {}).get("judge")
    name = model or (earlier if earlier in saved else test.systems[0])
    checker = Checker.load(model or str(saved[name].resolve()), Direction(*results["languages"]), None)
    return name if checker.model else "", checker
