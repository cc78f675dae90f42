"""`jaxdocmt human analyse`."""

import argparse
import logging
from pathlib import Path

from jaxdocmt.commands import console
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


def run(options: argparse.Namespace) -> None:
    rules = {name: value for name in ("min_ratings", "max_gap") if (value := getattr(options, name)) is not None}
    for name, value in rules.items():
        require(value >= 0, f"--{name} is {value}. Give 0 or more.")
    key = options.key or find_key(options.ratings)
    campaign = Campaign.load(key) if key else None
    if options.output:
        folders = [*options.ratings, *([key.with_name(RETURNED)] if key else [])]
        require(
            not any(options.output.resolve().is_relative_to(path.resolve()) for path in folders),
            "--output is among the ratings, where its tables would be read as such. Give another folder.",
        )
    ratings = read_ratings(options.ratings, campaign, options.encoding)
    require(ratings.all, f"There are no ratings in {', '.join(map(str, options.ratings))}.")
    for gap in ratings.progress.gaps() if ratings.progress else ():
        _log.warning(gap)
    analysis = analyse(ratings, campaign, options.baseline, **rules)
    files = table_files(options.output, tables_of(analysis)) if options.output else {}
    if options.json:
        console.print_json(analysis.groups)
    else:
        for table in tables_of(analysis):
            console.print_titled(table)
    write_files(files)
    if analysis.disputed:
        where = (
            _again_as_pages(campaign, key, analysis, options.next_round)
            if campaign and key and analysis.progress
            else _again_as_sheet(options.output, analysis)
        )
        _log.info(f"Items that are left out until they are rated again: {len(analysis.disputed):,}. {where}")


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
