"""What a user gives a system besides the text: a primer, a glossary, a form of address and a memory."""

import dataclasses
import os
import typing
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from jaxdocmt.errors import require
from jaxdocmt.formats.glossaries import glossary_of, read_glossary
from jaxdocmt.formats.parts import Source
from jaxdocmt.memory.matching import Entry, Memory
from jaxdocmt.memory.reading import read_memory
from jaxdocmt.systems.segments import Primer
from jaxdocmt.text.glossary import Glossary
from jaxdocmt.text.guidance import Formality, Guidance
from jaxdocmt.text.quantities import Languages
from jaxdocmt.text.variants.tables import require_address

PathLike = str | os.PathLike[str]
Pairs = PathLike | Mapping[str, str]  # A file, or texts with their translations.
Terms = Pairs | Sequence[tuple[str, str]]  # As pairs, a term can have several translations.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Aids:
    """The aids as they were given. Files are read once the languages are known, and once for each pair of them."""

    primer: Primer = ()
    glossary: Terms | None = None
    formality: Formality | None = None
    memory: Pairs | Sequence[Pairs] | None = None
    encoding: str = "utf-8"
    for_folder: bool = False  # Its documents keep to each other's terms.
    _guidance: dict[Languages, Guidance] = dataclasses.field(default_factory=dict, init=False)
    _memories: dict[Languages, Memory] = dataclasses.field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        require(
            self.formality in (None, *typing.get_args(Formality)),
            f"The formality is {self.formality!r}. Use formal or informal.",
        )
        glossaries = [] if isinstance(self.glossary, list | tuple | None) else [self.glossary]
        for name, given in [*(("glossary", x) for x in glossaries), *(("memory", x) for x in self.memories)]:
            require(
                _is_path(given) or _is_mapping(given),
                f'Give the {name} as a path, or as a dictionary: {{"Good night": "Gute Nacht"}}.',
            )

    @property
    def memories(self) -> list[Pairs]:
        if isinstance(self.memory, Sequence) and not isinstance(self.memory, str):
            return [*self.memory]
        return [] if self.memory is None else [self.memory]

    @property
    def paths(self) -> list[Path]:
        """The files that are read, which no output may replace."""
        return [Path(x) for x in (self.glossary, *self.memories) if isinstance(x, str | os.PathLike)]

    def read(self, languages: Languages) -> None:
        self.guidance(languages)
        self.memory_for(languages)

    def guidance(self, languages: Languages) -> Guidance:
        if languages not in self._guidance:
            if self.formality:
                require_address(languages[1])
            self._guidance[languages] = Guidance(
                glossary=self._glossary(languages),
                formality=self.formality,
                folder_terms={} if self.for_folder else None,
            )
        return self._guidance[languages]

    def memory_for(self, languages: Languages) -> Memory:
        def read(memory: Pairs) -> tuple[str, Iterable[Entry]]:
            if isinstance(memory, Mapping):
                return "the dictionary", [Entry([source], [target]) for source, target in memory.items()]
            return Path(memory).name, read_memory(Source(Path(memory), self.encoding, languages))

        if languages not in self._memories:
            self._memories[languages] = Memory(map(read, self.memories), languages)
        return self._memories[languages]

    def _glossary(self, languages: Languages) -> Glossary | None:
        if isinstance(self.glossary, str | os.PathLike):
            return read_glossary(Source(Path(self.glossary), self.encoding, languages))
        return None if self.glossary is None else glossary_of(self.glossary, languages)


NO_AIDS = Aids()


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and bool(value)


def _is_mapping(value: object) -> bool:
    return isinstance(value, Mapping) and all(isinstance(x, str) for pair in value.items() for x in pair)
