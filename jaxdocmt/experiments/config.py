"""From `--config=FILE:SETUP` and `--config.KEY=VALUE` to a ConfigDict."""

import difflib
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ml_collections import ConfigDict

from jaxdocmt.errors import UserError, require
from jaxdocmt.experiments import setups

_EXPECTED = {bool: "true or false", int: "a whole number", float: "a number", tuple: "numbers with commas between"}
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
    defaults = dict(_settings(config))
    missing = [key for key, _ in _settings(setups.load("base")) if key not in defaults]
    require(not missing, f'The setup gives no value for {", ".join(missing[:3])}. Start it from setups.load("base").')
    for key, text in overrides.items():
        if key not in defaults:
            close = difflib.get_close_matches(key, defaults, n=1)
            cure = f"Did you mean --config.{close[0]}?" if close else f"{setups.SHIPPED}/setups/base.py lists the keys."
            raise UserError(f"The config has no key {key}. {cure}")
        config.update_from_flattened_dict({key: _parse(key, text, type(defaults[key]))})
    return NamedConfig(config, path.stem, Path(setup or "demo").stem)


def _settings(config: ConfigDict, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, ConfigDict):
            yield from _settings(value, f"{prefix}{key}.")
        elif isinstance(value, (str, *_EXPECTED)):
            yield prefix + key, value


def _parse(key: str, text: str, kind: type) -> Any:
    try:
        if kind is bool:
            return _TRUTHS[text.lower()]
        if kind is tuple:
            return tuple(map(_number, text.strip("()[], ").split(",")))
        return _number(text) if kind is float else kind(text)
    except (KeyError, ValueError):
        raise UserError(f"--config.{key} is {text!r}. Give {_EXPECTED[kind]}.") from None


def _number(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError(text)
    return float(text)
