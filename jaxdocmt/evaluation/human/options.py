"""What a human evaluation is to rate, and how. This imports nothing heavy, since the flags are made from it."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path


@dataclasses.dataclass(kw_only=True)
class RatingSet:
    """A test set to draw passages from: a source file or a contrastive suite, with its translations."""

    source: Path | None = None
    suite: Path | None = None
    hyp: Mapping[str, str | os.PathLike[str]] = dataclasses.field(default_factory=dict)  # By the system's name.
    ref: Path | None = None
    doc_ids: Path | None = None
    name: str | None = None
    sample: int | None = None  # Passages. By default, as many as in the set before.
    in_domain: bool = False
    write_sources: Path | None = None  # Only write a suite's sample there, for another engine to translate.

    def __post_init__(self) -> None:
        for field in ("source", "suite", "ref", "doc_ids", "write_sources"):
            setattr(self, field, (path := getattr(self, field)) and Path(path).expanduser())


@dataclasses.dataclass(frozen=True, kw_only=True)
class RatingOptions:
    """The flags of `jaxdocmt human prepare`."""

    raters: Sequence[str]
    protocol: str = "direct"
    sets: Sequence[RatingSet] = ()
    sample: int | None = None  # Passages of each set that names no number of its own.
    models: Mapping[str, str] = dataclasses.field(default_factory=dict)  # They translate the sample. By name.
    systems: Sequence[str] | None = None
    pairs: Sequence[Sequence[str]] | None = None
    judgements: int | None = None
    max_sentences: int | None = None
    seed: int = 0
    source_lang: str | None = None
    target_lang: str | None = None
    encoding: str = "utf-8"
