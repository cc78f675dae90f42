"""Finds the sets under a path, and reads each with the reader that fits."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from jaxdocmt.data.corpus import find_file
from jaxdocmt.errors import require
from jaxdocmt.evaluation.suites.example import Example
from jaxdocmt.evaluation.suites.json_suites import json_stem, read_json_suite
from jaxdocmt.evaluation.suites.text_suites import labels_of, read_text_suite
from jaxdocmt.files.folders import is_hidden
from jaxdocmt.files.lines import read_lines, read_text
from jaxdocmt.text.languages import base_language

_PAIR_IN_NAME = re.compile(r"\.([a-z]{2})-([a-z]{2})\.")  # As ctxpro names its files.

_log = logging.getLogger(__name__)


def read_suites(
    paths: Iterable[Path],
    languages: Sequence[str],
    encoding: str = "utf-8",
    encoding_flag: str = "--encoding",
    on_read: Callable[[Path], None] = lambda path: None,
) -> dict[str, list[Example]]:
    """Returns each set's examples, by the name of its file or folder. A path is a set, or a folder of sets.

    `on_read` is told of each file that the sets come from.
    """
    languages = [*map(base_language, languages)]

    def read(path: Path) -> list[str]:
        on_read(path)
        return list(read_lines(path, encoding, encoding_flag))

    files: dict[str, Path] = {}
    for path in paths:
        path = path if path.exists() else find_file(path.with_suffix(""), path.suffix[1:]) or path  # It may be gzipped.
        require(path.exists(), f"There is no contrastive suite at {path}.")
        found = list(_sets_in(path, languages)) if path.is_dir() else [_set_of(path)]
        require(found, f"{path} holds no .json file for {'-'.join(languages)}, and no en.txt with its labels.")
        for name, file in found:
            require(files.setdefault(name, file).samefile(file), f"{files[name]} and {file} have one name. Rename one.")
            on_read(file)
    suites = {
        name: read_text_suite(file, read)
        if file == labels_of(file.parent)
        else read_json_suite(file, read_text(file, encoding, encoding_flag), languages, read)
        for name, file in files.items()
    }
    if unlabelled := [name for name, examples in suites.items() if not examples]:
        require(len(unlabelled) < len(suites), f"{', '.join(unlabelled)}: no candidate is marked as right.")
        _log.info(f"Left out, since no candidate is marked as right: {', '.join(unlabelled)}.")
    return {name: examples for name, examples in suites.items() if examples}


def _set_of(file: Path) -> tuple[str, Path]:
    """Returns the name and the main file of the set that a file belongs to."""
    labels = ".txt" in file.name.lower() and labels_of(file.parent)
    return (file.resolve().parent.name, labels) if labels else (json_stem(file), file)


def _sets_in(root: Path, languages: Sequence[str]) -> Iterator[tuple[str, Path]]:
    for path in [root, *sorted(root.rglob("*"))]:
        inner = path.relative_to(root)
        if is_hidden(inner):
            continue
        if path.is_dir() and (labels := labels_of(path)):
            yield inner.as_posix() if inner.parts else root.resolve().name, labels
        elif path.name.lower().endswith((".json", ".json.gz")):
            pair = _PAIR_IN_NAME.search(path.name)
            if not pair or [*pair.groups()] == languages:
                yield json_stem(path), path
