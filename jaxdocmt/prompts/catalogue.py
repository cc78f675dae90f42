"""The pretrained models that are worth trying for a pair of languages."""

import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from jaxdocmt.errors import require
from jaxdocmt.text.languages import base_language, language_name


class Listed(NamedTuple):
    name: str
    billions: float  # Of weights.
    licence: str
    has_run: bool  # Whether jaxdocmt has been run with its real weights.
    remark: str

    def gigabytes(self, bytes_a_weight: int) -> float:
        """Returns about what it takes to translate: the weights, and a quarter more and 1 GB for the rest."""
        return round(1.25 * bytes_a_weight * self.billions + 1, 1)


def models_for(source_lang: str | None, target_lang: str | None) -> list[Listed]:
    for flag, code in (("--source_lang", source_lang), ("--target_lang", target_lang)):
        require(not code or language_name(code) != code, f"{flag} is {code}, which is unknown. Give a code such as de.")
    require(not source_lang or source_lang != target_lang, "Give two different languages.")
    source, target = (_plain(code) if code else None for code in (source_lang, target_lang))
    entries = tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text("utf-8"))["model"]
    return [
        Listed(
            name.format(source=source or "SOURCE", target=target or "TARGET"),
            billions,
            entry["licence"],
            entry.get("has_run", False),
            entry.get("remark", ""),
        )
        for entry in entries
        if _translates(entry, source, target)
        for name, billions in entry["names"].items()
    ]


def _translates(entry: dict[str, Any], source: str | None, target: str | None) -> bool:
    if "pairs" in entry:
        pairs = (pair.split("-") for pair in entry["pairs"].split())
        return any(source in (None, one) and target in (None, other) for one, other in pairs)
    return "languages" not in entry or {source, target} <= {None, *map(_plain, entry["languages"].split())}


def _plain(code: str) -> str:
    return {"nb": "no"}.get(base_language(code), base_language(code))
