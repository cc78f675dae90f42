"""Closes a round of ratings: analyses what has come back, writes the tables, and sends disputed items out again."""

import logging
from collections.abc import Sequence
from pathlib import Path

from jaxdocmt.errors import require
from jaxdocmt.evaluation.human.analysis import Analysis, analyse
from jaxdocmt.evaluation.human.assigning import next_round
from jaxdocmt.evaluation.human.campaign import RETURNED, Campaign, find_key
from jaxdocmt.evaluation.human.handing_out import hand_out
from jaxdocmt.evaluation.human.reading import read_ratings
from jaxdocmt.evaluation.human.tables import tables_of
from jaxdocmt.files.spreadsheets import write_workbook
from jaxdocmt.formats.table_files import table_files, write_files

_log = logging.getLogger(__name__)


def close_round(
    paths: Sequence[Path],
    key: Path | None,
    output: Path | None,
    baseline: str | None,
    at_once: bool,
    encoding: str,
    **rules: float | None,
) -> Analysis:
    """Returns the analysis. With `at_once`, the next round does not wait for missing ratings."""
    given = {name: value for name, value in rules.items() if value is not None}
    for name, value in given.items():
        require(value >= 0, f"--{name} is {value}. Give 0 or more.")
    key = key or find_key(paths)
    campaign = Campaign.load(key) if key else None
    folders = [*paths, *([key.with_name(RETURNED)] if key else [])]
    require(
        not (output and any(output.resolve().is_relative_to(path.resolve()) for path in folders)),
        "--output is among the ratings, where its tables would be read as such. Give another folder.",
    )
    ratings = read_ratings(paths, campaign, encoding)
    require(ratings.all, f"There are no ratings in {', '.join(map(str, paths))}.")
    for gap in ratings.progress.gaps() if ratings.progress else ():
        _log.warning(gap)
    analysis = analyse(ratings, campaign, baseline, **given)
    if output:
        write_files(table_files(output, tables_of(analysis)))
    if analysis.disputed:
        where = (
            _again_as_pages(campaign, key, analysis, at_once)
            if campaign and key and analysis.progress
            else _again_as_sheet(output, analysis)
        )
        _log.info(f"Items that are left out until they are rated again: {len(analysis.disputed):,}. {where}")
    return analysis


def _again_as_pages(campaign: Campaign, key: Path, analysis: Analysis, at_once: bool) -> str:
    further = next_round(campaign, analysis.disputed)
    if len(further.pages) == len(campaign.pages):
        return f"Their pages are in {key.with_name(f'round-{campaign.pages[-1].round}')} or an earlier round."
    if analysis.progress and analysis.progress.awaited and not at_once:
        return "Their pages are written once all ratings are back, or with --next_round."
    return f"Send out the pages in {hand_out(further, key)}."


def _again_as_sheet(folder: Path | None, analysis: Analysis) -> str:
    if not folder:
        return "--output writes them as a spreadsheet."
    path = folder / f"round-{1 + max(number for _, number in analysis.disputed)}.xlsx"
    if path.exists():  # It may have been filled in.
        return f"{path} is there already, and is left as it is."
    rows = [[item.group, item.place, *item.systems, str(number + 1), "", ""] for item, number in analysis.disputed]
    folder.mkdir(parents=True, exist_ok=True)
    write_workbook(path, [["set", "item", "system", "round", "rater", "score"], *sorted(rows * 3)])
    return f"{path} has rows for three new scores of each. It names the systems, so keep it from the raters."
