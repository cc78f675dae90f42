"""Users' own context schemes, loss terms, reranking features and metrics.

Settings and saved systems hold only an `Extension`: a name, a version and fields. The code stays in the user's file,
and is found in this module's registry once that file has run.
"""

import contextlib
import dataclasses
import json
import os
import runpy
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self, TypeVar

from jaxdocmt.errors import UserError, require

Definition = TypeVar("Definition", bound=Callable[..., Any])

_registry: dict[tuple[str, int], Any] = {}


def register(name: str, version: int) -> Callable[[Definition], Definition]:
    """Returns a decorator that makes a function, or a frozen dataclass with `__call__`, usable in a config.

    Stored steps depend on the name, the version and the dataclass's fields, but not on the code. So raise the version
    when a change to the code changes its results.
    """
    require(
        isinstance(name, str) and name and type(version) is int,
        'register takes a name and a whole number, as in @jaxdocmt.register("my_idea", version=1).',
    )

    def decorate(definition: Definition) -> Definition:
        require(
            not isinstance(definition, type) or (dataclasses.is_dataclass(definition) and definition.__hash__),
            f"The extension {name} is a class. Put @dataclasses.dataclass(frozen=True) below its @register.",
        )
        _registry[name, version] = definition  # It may be there already: a config file runs once for each use.
        return definition

    return decorate


def load_extensions(path: str | os.PathLike[str]) -> None:
    """Runs a Python file, such as a config file, so that the extensions which it registers can be found."""
    path = Path(path).expanduser()
    require(path.is_file(), f"There is no file {path}. Give the Python file that defines the extensions.")
    with reporting_errors_of(path):
        runpy.run_path(str(path))


@contextlib.contextmanager
def reporting_errors_of(path: Path) -> Iterator[None]:
    """Turns any exception from running a user's Python file into a `UserError` that names the line."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f"Line {lines[-1]} of {path}" if lines else str(path)
        raise UserError(f"{where} failed: {type(error).__name__}: {error}") from error


@dataclasses.dataclass(frozen=True)
class Extension:
    """Stands for a registered function, or for an instance of a registered dataclass, in settings and files."""

    name: str
    version: int
    fields: dict[str, Any] = dataclasses.field(hash=False)  # JSON values.

    @classmethod
    def of(cls, value: Callable[..., Any]) -> Self:
        """Returns the record from which `resolve` makes `value` again."""
        label = getattr(value, "__name__", type(value).__name__)
        require(not isinstance(value, type), f"{label} is a class. Give an instance of it: {label}().")
        key = next((key for key, known in _registry.items() if known is value or known is type(value)), None)
        if key is None or not callable(value):
            raise UserError(
                f"{label} is not a registered function. Give it, or a dataclass with __call__, a name that no other "
                'has: @jaxdocmt.register("my_idea", version=1).'
            )
        fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
        values = {field.name: getattr(value, field.name) for field in fields if field.init}
        for name, own in values.items():
            require(_is_storable(own), f"{label}.{name} is {own!r}. Give text, a number, a bool, None or a tuple.")
        return cls(*key, json.loads(json.dumps(values)))

    @classmethod
    def named(cls, name: str) -> Self | None:
        """Returns the latest version that is registered under a name, with a dataclass's default fields."""
        versions = [version for known, version in _registry if known == name]
        return cls(name, max(versions), {}) if versions else None

    def resolve(self) -> Callable[..., Any]:
        """Returns the user's function or instance. Raises a `UserError` if its file has not been run."""
        if (self.name, self.version) not in _registry:
            others = ", ".join(str(version) for name, version in _registry if name == self.name)
            raise UserError(
                f"This system needs the extension {self.name}, version {self.version}, "
                + (f"but the one that is loaded has version {others}.\n" if others else "whose code is not loaded.\n")
                + "Name the file that defines it: --extensions=FILE, or jaxdocmt.load_extensions(FILE) in Python."
            )
        definition = _registry[self.name, self.version]
        if not (isinstance(definition, type) or self.fields):
            return definition
        try:
            return definition(**{name: _with_tuples(value) for name, value in self.fields.items()})
        except TypeError as error:
            raise UserError(
                f"The extension {self.name}, version {self.version}, no longer takes the stored fields {self.fields}: "
                f"{error}.\nUse the file that this system was trained with."
            ) from error


def _is_storable(value: Any) -> bool:
    return all(map(_is_storable, value)) if type(value) is tuple else type(value) in (str, int, float, bool, type(None))


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
