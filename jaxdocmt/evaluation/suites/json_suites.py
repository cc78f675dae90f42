"""The suites that come as JSON, each known by its keys: Voita's, ContraPro, Bawden's and ctxpro."""

import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxdocmt.data.corpus import find_file
from jaxdocmt.errors import UserError, require
from jaxdocmt.evaluation.suites.example import Example, Read, cleaned, contrast, grouped

_log = logging.getLogger(__name__)


def json_stem(path: Path) -> str:
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name).stem


def read_json_suite(path: Path, text: str, languages: Sequence[str], read: Read) -> list[Example]:
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not JSON ({error}).\nGive a list of objects with src, dst and true_ind.") from None
    require(
        isinstance(entries, list | dict) and entries, f"{path} must hold a list of objects with src, dst and true_ind."
    )
    blocks = entries.values() if isinstance(entries, dict) else entries
    placed = [(f"Example {number:,} of {path}", entry) for number, entry in enumerate(blocks, start=1)]
    match entries:
        case dict():
            return [example for where, block in placed for example in _bawden(where, block)]
        case [{"expected": _}, *_]:
            return _ctxpro(path, placed, read)
        case [{"errors": _}, *_]:
            return _contrapro(path, placed, languages, read)
    return [_voita(where, entry) for where, entry in placed]


def _all_text(values: Sequence[Any]) -> bool:
    return all(isinstance(value, str) for value in values)


def _voita(where: str, entry: Any) -> Example:
    match entry:
        case {"src": str(text), "dst": [*texts], "true_ind": int(index)} if _all_text(texts):
            require(0 <= index < len(texts), f"{where} has true_ind {index}, but {len(texts)} translations.")
            source, *targets = (document.split(" _eos ") for document in (text, *texts))
            return contrast(where, source, targets[index], targets, distance=entry.get("ctx_dist"))
    raise UserError(f"{where} needs src (a string), dst (a list of strings) and true_ind (an index into it).")


def _bawden(where: str, block: Any) -> Iterator[Example]:
    """Yields a block's examples. One of the anaphora set has one source, and one of lexical choice has several."""
    match block:
        case {"examples": [*items]}:
            for item in items:
                yield from _bawden(where, item)
        case {"src": source, "trg": [*targets]}:
            for target in targets:
                yield from _bawden(where, {"src": source, "trg": target})
        case {"src": [*source], "trg": ({"correct": [*right]} | {"semi-correct": [*right]}) as target} if _all_text(
            [*source, *right, *(target.get("incorrect") or [None])]
        ):
            yield contrast(where, source, right, [target["incorrect"]], pronoun=target.get("type"))
        case _:
            raise UserError(f"{where} is not in Bawden's format. Give a list of objects with src, dst and true_ind.")


def _contrapro(path: Path, placed: list[tuple[str, Any]], languages: Sequence[str], read: Read) -> list[Example]:
    """Reads ContraPro with its context files, which have equally many lines for each candidate, some of them blank."""
    candidates = [_contrapro_candidates(where, entry) for where, entry in placed]
    if languages[0] == languages[1]:  # A language model names no source language, and GPT-2 no language at all.
        languages = ("en", "de" if languages[1] == "und" else languages[1])
    files = [find_file(path.with_name(json_stem(path)), f"context.{language}") for language in languages]
    sides, total = [read(file) for file in files if file], sum(map(len, candidates))
    if not sides:
        _log.warning(
            f"There is no {json_stem(path)}.context.{languages[0]} beside {path}, so it is scored without context."
        )
    require(
        not sides or (len(sides) == 2 and len(sides[0]) == len(sides[1]) and len(sides[0]) % total == 0),
        f"The context of {path} must be a file for each language, with as many lines for each of its {total:,} "
        f"candidates. Found: {' and '.join(f'{len(side):,} lines' for side in sides)}.\n"
        "Export it again with ContraPro's script.",
    )
    examples, start, size = [], 0, len(sides[0]) // total if sides else 0
    for (where, entry), texts in zip(placed, candidates, strict=True):
        pairs = [
            pair
            for pair in zip(*(side[start : start + size] for side in sides), strict=True)
            if all(map(str.strip, pair))
        ]
        source, targets = [*(x for x, _ in pairs), entry["src segment"]], [[*(y for _, y in pairs), x] for x in texts]
        groups = {"pronoun": entry.get("ref pronoun"), "distance": entry.get("ante distance")}
        examples.append(contrast(where, source, targets[0], targets, **groups))
        start += size * len(texts)
    return examples


def _contrapro_candidates(where: str, entry: Any) -> list[Any]:
    match entry:
        case {"src segment": str(), "ref segment": right, "errors": [*errors]}:
            texts = [right, *(isinstance(error, dict) and error.get("contrastive") for error in errors)]
            if _all_text(texts):
                return texts
    raise UserError(f'{where} needs "src segment", "ref segment" and "errors", each of which has "contrastive".')


def _ctxpro(path: Path, placed: list[tuple[str, Any]], read: Read) -> list[Example]:
    folder = path.absolute().parent.with_name("inputs")
    stem, _, suffix = json_stem(path).rpartition(".")
    inputs = find_file(folder / stem, suffix)
    if not inputs:
        raise UserError(f"{path} needs its sources, in {folder / json_stem(path)}. Copy ctxpro's inputs folder there.")
    lines, examples = read(inputs), []
    require(len(lines) == len(placed), f"{path} has {len(placed):,} examples, but {inputs} has {len(lines):,} lines.")
    for (where, entry), line in zip(placed, lines, strict=True):
        require(isinstance(entry, dict) and isinstance(entry.get("expected"), str), f"{where} needs expected, a word.")
        groups = grouped(distance=entry.get("ante distance"), rule=entry.get("rule"))
        examples.append(Example(cleaned(where, line.split("<eos>")), expected=entry["expected"], groups=groups))
    return examples
