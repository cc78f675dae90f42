"""Contrastive sets in the JSON format of Voita, Sennrich and Titov (2019)."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxdocmt.errors import UserError, require
from jaxdocmt.text.lines import check_length, clean, read_text

BETWEEN_SENTENCES = " _eos "


class Example(NamedTuple):
    """A document, and translations of it that differ in the last sentence."""

    source: Sequence[str]
    right: Sequence[str]
    wrong: Sequence[Sequence[str]]


def find_suites(paths: Iterable[Path]) -> dict[str, Path]:
    """Each path is a set or a folder of sets. A set is named after its file."""
    found: dict[str, Path] = {}
    for path in paths:
        require(path.exists(), f"There is no contrastive suite at {path}.")
        files = sorted(filter(_is_json, path.glob("[!.]*"))) if path.is_dir() else [path]
        require(files, f"{path} holds no .json or .json.gz file, so it is no contrastive suite.")
        for file in files:
            name = Path(file.stem if file.suffix.lower() == ".gz" else file.name).stem
            require(found.setdefault(name, file).samefile(file), f"{found[name]} and {file} have one name. Rename one.")
    return found


def read_suite(path: Path, encoding: str = "utf-8", encoding_flag: str = "--encoding") -> list[Example]:
    try:
        entries = json.loads(read_text(path, encoding, encoding_flag))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not JSON ({error}).\nGive a list of objects with src, dst and true_ind.") from None
    require(isinstance(entries, list) and entries, f"{path} must hold a list of objects with src, dst and true_ind.")
    return [_example(entry, f"Example {number:,} of {path}") for number, entry in enumerate(entries, start=1)]


def _is_json(path: Path) -> bool:
    return path.name.lower().endswith((".json", ".json.gz"))


def _example(entry: Any, where: str) -> Example:
    match entry:
        case {"src": str(text), "dst": [*texts], "true_ind": int(index)} if all(isinstance(x, str) for x in texts):
            require(0 <= index < len(texts), f"{where} has true_ind {index}, but {len(texts)} translations.")
            for document in (text, *texts):
                check_length(document, where)
            source, *targets = (list(map(clean, document.split(BETWEEN_SENTENCES))) for document in (text, *texts))
            require(
                all(len(target) == len(source) for target in targets),
                f"{where} has a translation with more or fewer sentences than its source. Part them with _eos.",
            )
            wrong = dict.fromkeys(tuple(target) for target in targets if target != targets[index])
            return Example(source, targets[index], list(wrong))
    raise UserError(f"{where} needs src (a string), dst (a list of strings) and true_ind (an index into it).")
