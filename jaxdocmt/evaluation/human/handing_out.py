"""Writes a round: for each rater a page, and a spreadsheet for those who prefer one. Neither names a system."""

import os
from pathlib import Path

from jaxdocmt.errors import require
from jaxdocmt.evaluation.human.campaign import Campaign, Page, Task
from jaxdocmt.evaluation.human.questions import FLUENCY, QUESTIONS
from jaxdocmt.files.atomic import atomic_folder, require_writable
from jaxdocmt.files.spreadsheets import write_workbook
from jaxdocmt.formats.pages import render

ANSWERS_VERSION = 1  # Of the file that a page saves.


def hand_out(campaign: Campaign, key: Path) -> Path:
    """Writes the last round into a folder beside the key, and then the key.

    A folder that is there already is never replaced: raters may have filled in its sheets. If it has this very round,
    as after a run that was killed before it saved the key, it is used as it is.
    """
    require_writable(key)  # Pages that it does not know would be of no use.
    number = campaign.pages[-1].round
    folder, pages = key.with_name(f"round-{number}"), [page for page in campaign.pages if page.round == number]
    if os.path.lexists(folder):
        require(
            all(_is_page(folder / f"{page.rater}.html", campaign, page) for page in pages),
            f"Round {number} cannot be written: {folder} is there already, and {key} does not know it.\n"
            "Move it away or, if its pages were sent out, give the key that was written with them.",
        )
    else:
        with atomic_folder(folder) as draft:
            for page in pages:
                (draft / f"{page.rater}.html").write_bytes(_page(campaign, page).encode())
                choices = [[option.answer for option in QUESTIONS[task.question].options] for task in page.tasks]
                write_workbook(draft / f"{page.rater}.xlsx", _sheet(campaign, page), choices)
    campaign.save(key)
    return folder


def _is_page(path: Path, campaign: Campaign, page: Page) -> bool:
    return path.is_file() and path.read_bytes() == _page(campaign, page).encode()


def _columns(campaign: Campaign, task: Task) -> dict[str, list[str]]:
    passage = campaign.passages[task.passage]
    titles = ["Translation A", "Translation B"] if len(task.systems) > 1 else ["Translation"]
    columns = {title: [*passage.translations[system]] for title, system in zip(titles, task.systems, strict=True)}
    return columns if task.question == FLUENCY else {"Source": [*passage.source], **columns}


def _page(campaign: Campaign, page: Page) -> str:
    data = {
        "version": ANSWERS_VERSION,
        "id": page.id,
        "file": f"ratings-{page.rater}-round-{page.round}.json",
        "questions": {
            name: {"prompt": QUESTIONS[name].prompt, "options": [option[:2] for option in QUESTIONS[name].options]}
            for name in dict.fromkeys(task.question for task in page.tasks)
        },
        "tasks": [{"question": task.question, "columns": [*_columns(campaign, task).items()]} for task in page.tasks],
    }
    return render(Path(__file__).with_name("page.html"), rater=page.rater, round=page.round, data=data)


def _sheet(campaign: Campaign, page: Page) -> list[list[str]]:
    titles = [*_columns(campaign, page.tasks[-1])]
    rows = [["Task", *titles, "Question", "Answer"]]
    for number, task in enumerate(page.tasks, start=1):
        columns, (prompt, options) = _columns(campaign, task), QUESTIONS[task.question]
        hint = f" ({', '.join(option.answer for option in options)})" if options else ""
        rows.append([f"{page.id}-{number}", *("\n".join(columns.get(x, ())) for x in titles), prompt + hint, ""])
    return rows
