"""Reads ratings: the answers to a campaign's pages and sheets, tables that name the systems, and WMT's files."""

import json
import logging
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxdocmt.errors import UserError, require
from jaxdocmt.evaluation.human.campaign import KEY, RETURNED, Campaign
from jaxdocmt.evaluation.human.handing_out import ANSWERS_VERSION
from jaxdocmt.evaluation.human.progress import Progress, blank_ratings, progress_of
from jaxdocmt.evaluation.human.questions import ADEQUACY, FLUENCY, PREFERENCE, QUESTIONS, SCORE, as_number, value_of
from jaxdocmt.evaluation.human.ratings import STANDARDISED, Answer, Item, Rating, gather
from jaxdocmt.evaluation.human.spellings import respelled
from jaxdocmt.files.lines import read_text
from jaxdocmt.files.spreadsheets import read_table

_SUFFIX = re.compile(r"(?i)\.(json|csv|tsv|txt|xlsx)(\.gz)?$")
_OTHER_NAMES = {
    "rater": ("annotator", "judge", "worker", "workerid"),
    "system": ("sys", "sys_id", "system_a"),
    "item": ("segment", "sid", "document"),
    "set": ("group", "domain", "test_set"),
}
_COLUMN = {other: name for name, others in _OTHER_NAMES.items() for other in others}
_PAIR_IN_NAME = re.compile(r"([a-z]{2,3}-[a-z]{2,3})\.")

Cells = dict[str, str]  # A row, by its columns' names.

_log = logging.getLogger(__name__)


class Ratings(NamedTuple):
    all: list[Rating]
    from_wmt: bool
    progress: Progress | None  # Of the campaign, if these ratings answer its tasks.


def read_ratings(paths: Sequence[Path], campaign: Campaign | None, encoding: str) -> Ratings:
    """Reads files of ratings, or folders of them. A rating that stands in several files counts once."""
    answers, published, tasks = list[Answer](), Counter[Rating](), _Tasks(campaign)
    for path in _files(paths):
        if ".json" in path.name.lower():
            answers += _of_page(path, encoding, tasks)
            continue
        (_, heading), *lines = read_table(path, encoding) or [(0, [])]
        titles = [re.sub(r"\s+", "_", title.casefold()) for title in heading]
        rows = {f"Line {number:,} of {path}": _by_column(titles, cells, number, path) for number, cells in lines}
        if {"sys_id", "workerid"} <= {*titles} or {"sys", "sid", "z.scr"} <= {*titles}:
            published |= Counter(_of_wmt(path, rows))
        elif {"task", "answer"} <= {*titles}:
            answers += [tasks.answer(row["task"], row["answer"], where) for where, row in rows.items() if row["answer"]]
        else:
            answers += _of_table(path, {_COLUMN.get(title, title) for title in titles}, rows)
    ratings = [*map(_settled, gather(respelled(answers), lambda answer: answer.rating._replace(value=0)).values())]
    require(not (ratings and published), "WMT's files have other rules than the rest. Analyse them apart.")
    progress = progress_of(campaign, ratings) if campaign and any(answer.from_key for answer in answers) else None
    return Ratings(ratings or list(published.elements()), bool(published), progress)


class _Tasks:
    """What a campaign's task ids stand for."""

    def __init__(self, campaign: Campaign | None) -> None:
        self._blanks = blank_ratings(campaign) if campaign else {}

    def answer(self, task: str, text: str, where: str, time: str = "") -> Answer:
        require(self._blanks, f"{where} answers a task of `human prepare`. Give its {KEY} as --key.")
        task = task.lower()
        require(task in self._blanks, f"{where} answers a task that the key lacks. Is it from another evaluation?")
        blank = self._blanks[task]
        return Answer(blank._replace(value=value_of(blank.question, text, where)), where, True, time)


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        require(path.exists(), f"Cannot read {path}: there is no such file.")
        for file in sorted(path.rglob("*")) if path.is_dir() else ():
            if file.is_file() and file.name != KEY and not file.name.lower().startswith((".", "~$", "readme")):
                if _SUFFIX.search(file.name):
                    yield file
                elif file.suffix == ".html":
                    if file.parent.name == RETURNED:
                        _log.warning(f"{file} is a page, which holds no ratings. Ask for the file that its Save gives.")
                else:
                    _log.warning(f"Leaving out {file}, which is not JSON, CSV or XLSX.")
        if not path.is_dir():
            yield path


def _by_column(titles: list[str], cells: list[str], number: int, path: Path) -> Cells:
    require(
        path.suffix.lower() == ".xlsx" or not any(cells[len(titles) :]),  # There they can only be remarks.
        f"Line {number:,} of {path} has more cells than the heading. Put a cell that holds a comma in quotes.",
    )
    # Several columns may name one thing together, as a document and a segment do.
    columns = gather(zip(titles, cells + [""] * len(titles), strict=False), lambda x: _COLUMN.get(x[0], x[0]))
    return {name: " ".join(cell for _, cell in own if cell) for name, own in columns.items()}


def _of_page(path: Path, encoding: str, tasks: _Tasks) -> list[Answer]:
    try:
        file = json.loads(read_text(path, encoding))
        require(file["format_version"] <= ANSWERS_VERSION, f"{path} is from a newer jaxdocmt's page. Upgrade.")
        times = file.get("times", {})
        return [
            tasks.answer(f"{file['page']}-{number}", str(text), str(path), str(times.get(number, file["saved"])))
            for number, text in file["answers"].items()
        ]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{path} is not a file that a rating page saved, or is cut short. Ask for it again.") from None


def _of_table(path: Path, columns: set[str], rows: dict[str, Cells]) -> Iterator[Answer]:
    questions = [question for question in (SCORE, PREFERENCE, FLUENCY, ADEQUACY) if question in columns]
    names = ["rater", "item", "system", *["system_b"] * (PREFERENCE in questions)]
    lacking = [name for name in names if name not in columns] + [" or ".join(QUESTIONS)] * (not questions)
    require(not lacking, f"{path} is not a table of ratings. Its first row lacks these columns: {', '.join(lacking)}.")
    for where, row in rows.items():
        for question in filter(row.get, questions):
            require(all(map(row.get, names)), f"{where} has a rating, but not each of {', '.join(names)}.")
            number = as_number(row.get("round") or "1")
            require(number.is_integer(), f"{where} has the round {row.get('round')!r}. Give a whole number.")
            systems = (row["system"], row["system_b"]) if question == PREFERENCE else (row["system"],)
            item, value = Item(row.get("set") or "all", row["item"], systems), value_of(question, row[question], where)
            yield Answer(Rating(item, row["rater"], question, value, int(number)), where)


def _of_wmt(path: Path, rows: dict[str, Cells]) -> Iterator[Rating]:
    """Yields WMT's raw scores, z-scores or segment means. The last kind has its languages only in the file's name."""
    values = [as_number(row.get("z.scr") or row.get("score", "")) for row in rows.values()]
    question = STANDARDISED if any(value < 0 for value in values) else SCORE
    named = "".join(_PAIR_IN_NAME.findall(path.name)[:1]) or "all"
    for (where, row), value in zip(rows.items(), values, strict=True):
        require(math.isfinite(value) and row.get("item"), f"{where} lacks its segment, or a number for its score.")
        group = f"{row['input.src']}-{row['input.trg']}" if row.keys() >= {"input.src", "input.trg"} else named
        systems = () if row.get("type") in ("REF", "BAD_REF") else (row["system"],)
        yield Rating(Item(group, row["item"], systems), row.get("rater", ""), question, value)


def _settled(answers: list[Answer]) -> Rating:
    """Returns one rating of a rater's answers to one item. A page's newest holds, and other conflicts are refused."""
    last = max(answers, key=lambda answer: answer.time)
    for other in answers:
        outdated = other.time and other.time < last.time
        require(
            other.rating == last.rating or outdated,
            f"{last.rating.rater} gives one item two ratings:\n{last.where}, and {other.where}. Remove one.",
        )
    return last.rating
