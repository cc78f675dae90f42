"""Finds and runs the Python files that make a config."""

import runpy
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from jaxdocmt.errors import UserError, require
from jaxdocmt.extensions import reporting_errors_of

__all__ = ["BUILT_IN_CORPUS", "load", "system"]

BUILT_IN_CORPUS = "built-in"  # As `data.path`.
_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def load(setup: str) -> ConfigDict:
    """Returns a setup's config. `setup` is a name in `configs/setups/`, or a file with a `get_config()`."""
    shipped = names_in(SHIPPED / "setups")
    path = SHIPPED / "setups" / f"{setup}.py" if setup in shipped else find_file(setup)
    require(path.is_file(), f"There is no setup {setup!r}. Give one of {', '.join(shipped)}, or a .py file.")
    config = run_file(path)
    with config.unlocked():
        for key in ("system", "baselines"):
            if key not in config:
                config[key] = None
    return config.lock()  # So that a mistyped key is an error.


def system(name: str) -> Any:
    """Returns the system of a shipped config, such as `doc_bt`, for use in another."""
    require(name in names_in(SHIPPED), f"There is no config {name!r}. Give one of {', '.join(names_in(SHIPPED))}.")
    return run_file(SHIPPED / f"{name}.py").system


def names_in(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("[!_]*.py"))


def find_file(name: str) -> Path:
    """Returns the file's path. A `configs/...` path that is not on disk means the installed one."""
    path = Path(name).expanduser()
    return SHIPPED.joinpath(*path.parts[1:]) if not path.exists() and path.parts[:1] == ("configs",) else path


def run_file(path: Path, *arguments: str) -> ConfigDict:
    """Returns what the file's `get_config` returns for these arguments."""
    with reporting_errors_of(path):
        get_config = runpy.run_path(str(path)).get("get_config")
        config = get_config(*arguments) if get_config else None
    if not isinstance(config, ConfigDict):
        raise UserError(f"{path} must define get_config(), which returns a ConfigDict. See configs/sent.py.")
    return config
