"""Each system's translations of the test sets, kept in the workdir for reports and raters.

They are not in the saved system, which may be passed on, and which should not carry the test sets with it.
"""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxdocmt.errors import UserError, require
from jaxdocmt.files.atomic import atomic_file, read_json, write_json
from jaxdocmt.text.documents import Row

FORMAT_VERSION = 1
RESULTS = "results.json"

_log = logging.getLogger(__name__)


class TestSet(NamedTuple):
    systems: list[str]
    rows: list[Row]  # The source, the reference, and each system's translation.
    in_domain: bool


def translations_file(workdir: Path, system: str) -> Path:
    return workdir / "translations" / f"{system}.json"


def write_test_sets(workdir: Path, system: str, sets: dict[str, TestSet]) -> Path:
    """Stores one system's translations of the test sets, and returns the file's path."""
    path = translations_file(workdir, system)
    path.parent.mkdir(exist_ok=True)
    stored = {
        name: {"in_domain": test.in_domain, "rows": [[*row.texts, row.opens_document] for row in test.rows]}
        for name, test in sets.items()
    }
    write_json(path, {"format_version": FORMAT_VERSION, "sets": stored})
    return path


def plain_name(test_set: str) -> str:
    """Returns a set's name as a file's: `law/test` becomes `law_test`."""
    return re.sub(r"[^\w.-]+", "_", test_set).strip("_.")


def plain_file(workdir: Path, system: str, test_set: str, language: str) -> Path:
    return workdir / "translations" / system / f"{plain_name(test_set)}.{plain_name(language)}"


def write_plain_texts(workdir: Path, system: str, texts: dict[str, str], language: str) -> list[Path]:
    """Writes each set's translation for other tools, and returns the files. Call it before `write_test_sets`.

    A file is replaced only if it holds the system's stored translation, so one that the user has edited stays.
    """
    stored = translations_file(workdir, system)
    earlier, written = read_stored(stored)["sets"] if stored.is_file() else {}, []
    for name, text in texts.items():
        path, ours = (
            plain_file(workdir, system, name, language),
            [row[2] for row in earlier.get(name, {}).get("rows", ())],
        )
        found = path.read_bytes().decode(errors="replace") if path.is_file() else None
        if found is not None and found != text and [*filter(None, found.split("\n"))] != [*filter(None, ours)]:
            _log.warning(f"{path} is not as jaxdocmt wrote it, so it stays. Move it to get the new translation there.")
        elif path.parent.is_file():
            _log.warning(f"{path.parent} is a file, so there is no plain text of {system}'s translation of {name}.")
        else:
            if found != text:  # Its time tells which files of scores are up to date.
                path.parent.mkdir(parents=True, exist_ok=True)
                with atomic_file(path) as file:
                    file.write(text)
            written.append(path)
    return written


def read_test_sets(workdir: Path, systems: Sequence[str] | None = None) -> dict[str, TestSet]:
    sets: dict[str, TestSet] = {}
    if systems is None:  # One seed stands for its row.
        systems = [
            name for name, own in saved_systems(workdir).items() if "repeat_of" not in read_stored(own / RESULTS)
        ]
    for system in systems:
        path = translations_file(workdir, system)
        for name, stored in read_stored(path)["sets"].items() if path.is_file() else ():
            rows = [Row(tuple(texts), opens) for *texts, opens in stored["rows"]]
            test = sets.setdefault(
                name, TestSet([], [x._replace(texts=x.texts[:2]) for x in rows], stored["in_domain"])
            )
            if [row.texts[:2] for row in rows] == [row.texts[:2] for row in test.rows]:
                test.systems.append(system)
                test.rows[:] = (x._replace(texts=(*x.texts, y.texts[2])) for x, y in zip(test.rows, rows, strict=True))
            else:
                _log.warning(f"Leaving out {system}'s translation of {name}: {test.systems[0]} had another such set.")
    return sets


def saved_systems(workdir: Path) -> dict[str, Path]:
    """Baselines first."""
    paths = sorted(workdir.glob(f"systems/[!.]*/{RESULTS}"))
    require(paths, f"There is no saved system in {workdir / 'systems'}. Give a finished run's --workdir, as runs/demo.")
    baselines = {name for path in paths for x in read_stored(path)["test"].values() for name in x.get("against", ())}
    return {path.parent.name: path.parent for path in sorted(paths, key=lambda x: x.parent.name not in baselines)}


def read_stored(path: Path) -> Any:
    try:
        stored = read_json(path)
        require(stored["format_version"] <= FORMAT_VERSION, f"{path} is from a newer jaxdocmt. Upgrade to read it.")
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged. Delete it, and run the command that trained it again.") from None
    return stored
