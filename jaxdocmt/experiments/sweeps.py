"""Turns a config in which keys have several values into one config for each row and seed."""

import copy
import itertools
import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from ml_collections import ConfigDict

from jaxdocmt.errors import require
from jaxdocmt.experiments.config import TUNABLE, choices, listed, settings_of
from jaxdocmt.experiments.setups import load

MOST_RUNS = 1000
LONGEST_VALUE = 30  # In a row's name.


class Point(NamedTuple):
    """One combination of the swept keys' values."""

    values: dict[str, Any]
    configs: list[ConfigDict]  # One for each seed.


def points_of(config: ConfigDict) -> list[Point]:
    known, rows = dict(settings_of(load("base"))), listed(config.sweep)
    given = {key: choices(x) for key, x in settings_of(config) if key in known and (key in rows or key not in TUNABLE)}
    seeds, swept = given.pop("seed"), {key: values for key, values in given.items() if len(values) > 1}
    for key, values in (swept | {"seed": seeds}).items():
        require(len(set(values)) == len(values), f"{key} has a value twice. Give each once.")
    members = max(*given["model.ensemble"], *given["augment.ensemble"])
    require(
        all(later - earlier >= members for earlier, later in itertools.pairwise(sorted(seeds))),
        f"An ensemble takes {members} successive seeds, so these runs would share models. Give seeds {members} apart.",
    )
    combinations = [*itertools.islice(itertools.product(*swept.values()), MOST_RUNS + 1)]
    require(len(combinations) * len(seeds) <= MOST_RUNS, f"That is over {MOST_RUNS:,} runs. Sweep fewer values.")

    def with_values(values: dict[str, Any]) -> ConfigDict:
        own = copy.deepcopy(config)
        own.update_from_flattened_dict({key: first for key, (first, *_) in given.items()} | values)
        return own

    points = [dict(zip(swept, values, strict=True)) for values in combinations]
    return [Point(values, [with_values(values | {"seed": seed}) for seed in seeds]) for values in points]


def suffixes(points: Sequence[Point], identities: Sequence[Hashable] | None = None) -> list[str]:
    """Returns what each point adds to a system's name, as `+max_sentences=4`.

    `identities` tell which points give the same system. A key that never changes it is left out of the name.
    """

    def matters(key: str) -> bool:
        others = [repr(point.values | {key: None}) for point in points]
        return identities is None or len(set(zip(others, identities, strict=True))) > len(set(others))

    keys = [*filter(matters, points[0].values)]
    ends = [key.rpartition(".")[2] for key in points[0].values]
    titles = {key: key if ends.count(end) > 1 else end for key, end in zip(points[0].values, ends, strict=True)}
    spellings = {key: _spellings([*dict.fromkeys(point.values[key] for point in points)]) for key in keys}
    return ["".join(f"+{titles[key]}={spellings[key][point.values[key]]}" for key in keys) for point in points]


def _spellings(values: list[Any]) -> dict[Any, str]:
    """Returns each value as part of a folder's name. Values that would then look alike are numbered instead."""
    texts = [re.sub(r"[^\w.+-]+", "_", str(value))[-LONGEST_VALUE:].strip("_.") or "none" for value in values]
    distinct = len({text.casefold() for text in texts}) == len(texts)
    return {value: text if distinct else str(at) for at, (value, text) in enumerate(zip(values, texts, strict=True), 1)}
