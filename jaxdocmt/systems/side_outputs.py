"""The files that a run writes besides its translations, once those are done: a memory, and a report."""

import abc
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from jaxdocmt.memory.matching import Entry
from jaxdocmt.memory.saving import require_savable, save_memory
from jaxdocmt.systems.sentence_pairs import TranslatedFile
from jaxdocmt.systems.system import System
from jaxdocmt.text.guidance import Guidance

_log = logging.getLogger(__name__)


class SideOutput(abc.ABC):
    flag: ClassVar[str]

    def __init__(self, path: Path) -> None:
        self.path = path

    def is_at(self, path: Path) -> bool:
        return os.path.realpath(path) == os.path.realpath(self.path)

    @abc.abstractmethod
    def is_from_a_run(self) -> bool:
        """Whether the file is there already, and of this kind. It is then none of the input folder's own files."""

    @abc.abstractmethod
    def add(self, file: TranslatedFile, system: System, guidance: Guidance) -> None: ...

    @abc.abstractmethod
    def write(self, failed: Mapping[Path, str]) -> None:
        """`failed` has the files that were left out, each with the cause."""


class SavedMemory(SideOutput):
    flag = "--save_memory"

    def __init__(self, path: Path) -> None:
        require_savable(path)
        super().__init__(path)
        self._entries: dict[tuple[str, str], list[Entry]] = {}

    def is_from_a_run(self) -> bool:
        return self.path.exists()  # Any other kind of file has been refused.

    def add(self, file: TranslatedFile, system: System, guidance: Guidance) -> None:
        self._entries.setdefault(file.languages, []).extend(file.entries())

    def write(self, failed: Mapping[Path, str]) -> None:
        added = save_memory(self.path, self._entries)
        _log.info(f"Added {added:,} sentence{'s' * (added != 1)} to {self.path}.")
