"""From `--config=FILE:SETUP` and `--config.KEY=VALUE` to a ConfigDict."""

import copy
import difflib
import math
import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from ml_collections import ConfigDict

from jaxdocmt.errors import UserError, require
from jaxdocmt.experiments import setups

ConfigSource: TypeAlias = str | os.PathLike[str] | ConfigDict  # A path may end in `:SETUP`.

# Given several values, these are chosen on dev.
_SCHEDULE = ("steps", "batch_tokens", "learning_rate", "warmup_steps", "clip_norm")
_OF_TRAIN = (*_SCHEDULE, "label_smoothing", "coword_dropout", "validate_every", "patience", "average_last")
TUNABLE = {
    *(f"train.{name}" for name in _OF_TRAIN),
    *(f"lm.{name}" for name in (*_SCHEDULE, "dropout")),
    *("model.dropout", "augment.upsample", "search.length_penalty"),
}
# In these, a comma is part of one value.
FREE_TEXT = {
    *(f"data.{name}" for name in ("path", "documents", "mono", "dev", "test", "suites", "judge", "metrics")),
    *("model.pretrained", "model.pretrained_reverse", "lm.pretrained", "search.mbr_metric"),
    *("add", "augment.cue_words", "augment.registers", "rows", "seeded_rows", "sweep"),
}
_OF_THE_TABLE = {"rows", "seeded_rows", "sweep", "data.metric", "data.metrics"}  # All rows have the same.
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

    def workdir(self, given: str | os.PathLike[str] | None) -> Path | str:
        """Returns the workdir as a `Store` takes it: a folder's path, or a bucket's URL as text."""
        if isinstance(given, str) and "://" in given:
            return given
        return Path(given).expanduser() if given else Path("runs") / self.setup_name


def load_config(source: ConfigSource, overrides: Mapping[str, Any]) -> NamedConfig:
    """Returns a checked config with the overrides applied. Each is a Python value, or text as a flag gives it."""
    if isinstance(source, ConfigDict):
        require(source.get("system"), "The config names no system. Set config.system, as configs/sent.py does.")
        config, name, setup_name = copy.deepcopy(source), "system", "default"
    else:
        require(isinstance(source, str | os.PathLike), "Give a config file, such as configs/sent.py, or a ConfigDict.")
        config, name, setup_name = _read(os.fspath(source))
    _check_and_override(config, overrides)
    added = sorted(listed(config.add)) if isinstance(config.add, str) else []
    return NamedConfig(config, "+".join([name, *added]), setup_name)


def _read(spec: str) -> NamedConfig:
    file, _, setup = spec.partition(":")
    path = setups.find_file(file)
    shipped = ", ".join(f"configs/{name}.py" for name in setups.names_in(setups.SHIPPED))
    require(path.is_file(), f"There is no config file {file}. Give your own, or one of {shipped}.")
    config = setups.run_file(path, setup) if setup else setups.run_file(path)
    require(config.get("system"), f"{file} names no system. If it is a setup, use --config=configs/doc2doc.py:{file}.")
    return NamedConfig(config, path.stem, Path(setup or "demo").stem)


def _check_and_override(config: ConfigDict, overrides: Mapping[str, Any]) -> None:
    given, kinds = dict(settings_of(config)), {key: type(choices(x)[0]) for key, x in settings_of(setups.load("base"))}
    missing = [key for key in kinds if key not in given]
    require(not missing, f'The setup gives no value for {", ".join(missing[:3])}. Start it from setups.load("base").')
    for key, kind in kinds.items():
        values = [given[key]] if key in _OF_THE_TABLE else choices(given[key])
        fits = values and all(type(value) is kind or (kind, type(value)) == (float, int) for value in values)
        require(fits, f"The setup's {key} is {given[key]!r}. Give {_expected(key, kind)}.")
    overrides = {**{name: text for key in overrides for name, text in _RESETS.get(key, {}).items()}, **overrides}
    swept = listed(",".join(map(str, choices(overrides.get("sweep", config.sweep)))))
    for key in sorted(swept - (kinds.keys() - _OF_THE_TABLE)):
        meant = " or ".join(_like(key, kinds.keys() - _OF_THE_TABLE))
        cure = f" Did you mean {meant}?" * bool(meant)
        raise UserError(f"sweep names {key}, which is not a key that can differ between rows.{cure}")
    for key, value in overrides.items():
        if key not in kinds:
            meant = " or ".join(f"--config.{x}" for x in _like(key, kinds))
            cure = f"Did you mean {meant}?" if meant else f"{setups.SHIPPED}/setups/base.py lists the keys."
            raise UserError(f"The config has no key {key}. {cure}")
        require(value is not None, f"--config.{key} is None. Give {_expected(key, kinds[key])}.")
        joiner = "|" if key in FREE_TEXT & swept else ", "
        config.update_from_flattened_dict({key: _parse(key, joiner.join(map(str, choices(value))), kinds[key], swept)})


def listed(text: str) -> set[str]:
    return {name.strip() for name in text.split(",")} - {""}


def choices(value: Any) -> list[Any]:
    """Returns a setting's values: those of its list, or else the one that it has."""
    return list(value) if isinstance(value, tuple | list) else [value]


def settings_of(config: ConfigDict, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, ConfigDict):
            yield from settings_of(value, f"{prefix}{key}.")
        elif isinstance(value, (tuple, list, *_EXPECTED)):
            yield prefix + key, value


def _like(key: str, keys: Collection[str]) -> list[str]:
    """Returns the keys that end in this one, or else the one that is spelt most like it."""
    return sorted(x for x in keys if x.endswith(f".{key}")) or difflib.get_close_matches(key, keys, n=1)


def _parse(key: str, text: str, kind: type, swept: set[str]) -> Any:
    def parse(text: str) -> Any:
        value = _TRUTHS[text.lower()] if kind is bool else kind(text)
        if kind is float and not math.isfinite(value):
            raise ValueError(text)
        return value

    require(
        kind is not int or not re.fullmatch(r"\d{1,3}(,\d{3})+", text),
        f"--config.{key} is {text}, which could be one number or several. Give {text.replace(',', '')}, or [{text}].",
    )
    if key in FREE_TEXT | _OF_THE_TABLE:
        texts = text.split("|") if key in swept else [text]
    else:
        texts = [part.strip() for part in text.strip("()[], ").split(",")]
    try:
        values = tuple(map(parse, texts))
    except (KeyError, ValueError):
        raise UserError(f"--config.{key} is {text!r}. Give {_expected(key, kind)}.") from None
    return values if key in TUNABLE or len(values) > 1 else values[0]


def _expected(key: str, kind: type) -> str:
    return _EXPECTED[kind] + ", or several with commas between" * (key not in FREE_TEXT | _OF_THE_TABLE)
