"""From `--config=FILE:SETUP` and `--config.KEY=VALUE` to a ConfigDict."""

import difflib
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ml_collections import ConfigDict

from jaxdocmt.errors import UserError, require
from jaxdocmt.experiments import setups

# Given several values, these are chosen on dev.
_SCHEDULE = ("steps", "batch_tokens", "learning_rate", "warmup_steps", "clip_norm")
_OF_TRAIN = (*_SCHEDULE, "label_smoothing", "coword_dropout", "validate_every", "patience", "average_last")
TUNABLE = {
    *(f"train.{name}" for name in _OF_TRAIN),
    *(f"lm.{name}" for name in (*_SCHEDULE, "dropout")),
    *("model.dropout", "augment.upsample", "search.length_penalty"),
}
# These flags are for every model, so they undo a setup's exceptions.
_RESETS = {
    "train.steps": dict.fromkeys(
        ("lm.steps", "augment.steps", "augment.multilingual_steps", "model.warm_steps", "reconstruction.steps"), "0"
    ),
    "model.size": {"lm.size": ""},
    "vocabulary.size": {"regularization.vocabulary_size": "0"},
    "data.path": {"data.documents": ""},
}
_EXPECTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


class NamedConfig(NamedTuple):
    config: ConfigDict
    name: str
    setup_name: str


def load_config(spec: str, overrides: Mapping[str, str]) -> NamedConfig:
    file, _, setup = spec.partition(":")
    path = setups.find_file(file)
    shipped = ", ".join(f"configs/{name}.py" for name in setups.names_in(setups.SHIPPED))
    require(path.is_file(), f"There is no config file {file}. Give your own, or one of {shipped}.")
    config = setups.run_file(path, setup) if setup else setups.run_file(path)
    require(config.get("system"), f"{file} names no system. If it is a setup, use --config=configs/doc2doc.py:{file}.")
    given, kinds = dict(_settings(config)), {key: type(choices(x)[0]) for key, x in _settings(setups.load("base"))}
    missing = [key for key in kinds if key not in given]
    require(not missing, f'The setup gives no value for {", ".join(missing[:3])}. Start it from setups.load("base").')
    for key, kind in kinds.items():
        values = choices(given[key]) if key in TUNABLE else [given[key]]
        fits = values and all(type(value) is kind or (kind, type(value)) == (float, int) for value in values)
        require(fits, f"The setup's {key} is {given[key]!r}. Give {_expected(key, kind)}.")
    overrides = {**{name: text for key in overrides for name, text in _RESETS.get(key, {}).items()}, **overrides}
    for key, text in overrides.items():
        if key not in kinds:
            close = difflib.get_close_matches(key, kinds, n=1)
            cure = f"Did you mean --config.{close[0]}?" if close else f"{setups.SHIPPED}/setups/base.py lists the keys."
            raise UserError(f"The config has no key {key}. {cure}")
        config.update_from_flattened_dict({key: _parse(key, text, kinds[key])})
    added = sorted({name.strip() for name in config.add.split(",")} - {""})
    return NamedConfig(config, "+".join([path.stem, *added]), Path(setup or "demo").stem)


def choices(value: Any) -> list[Any]:
    """The values of a setting that may be a list."""
    return list(value) if isinstance(value, tuple | list) else [value]


def _settings(config: ConfigDict, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, ConfigDict):
            yield from _settings(value, f"{prefix}{key}.")
        elif isinstance(value, (tuple, list, *_EXPECTED)):
            yield prefix + key, value


def _parse(key: str, text: str, kind: type) -> Any:
    def parse(text: str) -> Any:
        value = _TRUTHS[text.lower()] if kind is bool else kind(text)
        if kind is float and not math.isfinite(value):
            raise ValueError(text)
        return value

    require(
        kind is not int or not re.fullmatch(r"\d{1,3}(,\d{3})+", text),
        f"--config.{key} is {text}, which could be one number or several. Give {text.replace(',', '')}, or [{text}].",
    )
    try:
        return tuple(map(parse, text.strip("()[], ").split(","))) if key in TUNABLE else parse(text)
    except (KeyError, ValueError):
        raise UserError(f"--config.{key} is {text!r}. Give {_expected(key, kind)}.") from None


def _expected(key: str, kind: type) -> str:
    return _EXPECTED[kind] + ", or several with commas between" * (key in TUNABLE)
