"""The systems that a server has, by their languages."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from jaxdocmt import api
from jaxdocmt.errors import UserError, require
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.system import System
from jaxdocmt.text.language_id import confidences
from jaxdocmt.text.languages import LanguageNeeded, same_language, variety_distance
from jaxdocmt.text.variants.tables import variants_of

MOST_UNASKED = 4  # A model with more languages on a side is served only in those that the flags name.
_CODE = re.compile(r"[a-z]{2,3}([-_][a-z]{4})?([-_]([a-z]{2}|419))?", re.IGNORECASE)


class Translators:
    def __init__(self, systems: Sequence[System]) -> None:
        """Of two systems for the same languages, the first is used."""
        pairs = [system.languages for system in systems]
        self.systems = [systems[pairs.index(pair)] for pair in dict.fromkeys(pairs)]

    @classmethod
    def load(
        cls, models: Sequence[str], sources: Sequence[str], targets: Sequence[str], **options: Any
    ) -> "Translators":
        """Opens each model in its own languages or, if it has several, in each pair of the given ones that it knows."""
        systems = [system for model in models for system in _directions(model, sources, targets, options)]
        for side, codes in enumerate((sources, targets)):
            systems = [x for x in systems if not codes or any(same_language(x.languages[side], y) for y in codes)]
        for side, (flag, codes) in enumerate({"--source_lang": sources, "--target_lang": targets}.items()):
            for code in codes:
                is_served = any(same_language(x.languages[side], code) for x in systems)
                require(is_served, f"{flag} has {code}, but no model serves that with the languages of the other side.")
        return cls(systems)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [system.languages for system in self.systems]

    def languages(self, side: int) -> list[str]:
        return sorted({pair[side] for pair in self.pairs})

    def find(self, source: str, target: str, sample: str = "") -> System:
        """Returns the system for these languages, in their nearest varieties. Without a source, the sample decides."""
        for code in filter(None, (source, target)):  # The parser of codes keeps all that it has seen.
            require(_CODE.fullmatch(code), f"{code!r:.20} is not a language's code.")
        into = [x for x in self.systems if variety_distance(x.languages[1], target) is not None]
        require(
            into, f"The target language {target!r:.20} is not supported. Supported: {', '.join(self.languages(1))}."
        )
        sources = [*dict.fromkeys(x.languages[0] for x in into)]
        source = source or (sources[0] if len(sources) == 1 else confidences(sample, sources)[0][0])
        found = [x for x in into if same_language(x.languages[0], source)]
        require(
            found, f"The source language {source!r:.20} is not supported for {target}. Supported: {', '.join(sources)}."
        )
        return min(found, key=lambda x: variety_distance(x.languages[1], target) or 0)

    def detect(self, text: str) -> list[tuple[str, float]]:
        """Returns the server's languages, likeliest first, with confidences from 0 to 1."""
        return confidences(text, sorted({*self.languages(0), *self.languages(1)}))


def has_formality(language: str) -> bool:
    return bool(variants_of(language).address)


def _directions(model: str, sources: Sequence[str], targets: Sequence[str], options: dict[str, Any]) -> list[System]:
    systems, faults = list[System](), list[UserError]()

    def opened(source: str | None, target: str | None) -> Iterator[System]:
        try:
            yield api.load(model, source_lang=source, target_lang=target, **options)
        except LanguageNeeded as need:
            for_target = need.flag == "--target_lang"
            given = targets if for_target else sources
            if not given and not 0 < len(need.known) <= MOST_UNASKED:
                raise UserError(
                    f"{model} needs {need.flag}.\nList the languages to serve, as in {need.flag}=en,de."
                ) from None
            for code in given or need.known:
                if not same_language(code, (source if for_target else target) or "und"):
                    yield from opened(*((source, code) if for_target else (code, target)))
        except UserError as fault:  # Another model may know these languages.
            faults.append(fault)

    for system in opened(None, None):
        require(not isinstance(system, LanguageModel), f"{model} is a language model, which cannot translate.")
        both = [system.reversed()] if isinstance(system, DirectSystem) and system.bidirectional else []
        systems += [
            system.sharing_weights(systems[0]) if systems and isinstance(system, DirectSystem) else system,
            *both,
        ]
    if not systems:
        raise next(itertools.chain(faults, [UserError(f"{model} has none of these pairs of languages.")]))
    return systems
