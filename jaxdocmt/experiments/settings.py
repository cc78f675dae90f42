"""A ConfigDict as frozen settings, all checked before any work begins."""

import dataclasses
import logging
from typing import Self

from ml_collections import ConfigDict

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.errors import require
from jaxdocmt.experiments.parts import Model
from jaxdocmt.models.settings import SIZES
from jaxdocmt.systems.settings import SearchSettings
from jaxdocmt.text.vocabulary import VocabularySettings
from jaxdocmt.training.settings import RunSettings, TrainSettings

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class DataSettings:
    path: str
    mono: str
    source_lang: str
    target_lang: str
    dev: str
    test: str
    suites: str
    encoding: str
    pseudo_documents: bool

    def __post_init__(self) -> None:
        require(self.path.strip(", "), "This setup has no corpus of its own. Name a folder with --config.data.path.")
        require(
            self.source_lang.lower() != self.target_lang.lower(),
            f"data.source_lang and data.target_lang are both {self.source_lang}. Give the two sides' file suffixes.",
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelChoices:
    size: str
    dropout: float
    pre_norm: bool
    sentence_aware: bool
    ensemble: int
    warm_start: bool
    pretrained: str
    pretrained_rate: float
    pretrained_reverse: str

    def __post_init__(self) -> None:
        require(self.size in SIZES, f"model.size is {self.size!r}. Use one of {', '.join(SIZES)}.")
        require(self.ensemble >= 1, f"model.ensemble is {self.ensemble}. Give 1 or more.")
        require(self.pretrained_rate > 0, f"model.pretrained_rate is {self.pretrained_rate}. Give more than 0.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Setup:
    data: DataSettings
    vocabulary: VocabularySettings
    context: ContextScheme
    model: ModelChoices
    train: TrainSettings
    run: RunSettings
    searches: tuple[SearchSettings, ...]  # The candidates that the dev set chooses from.

    @classmethod
    def from_config(cls, config: ConfigDict) -> Self:
        for key in ("data.mono", "model.pretrained_reverse", "lm.pretrained"):
            if config[key]:
                _log.warning(f"No part of this system reads {key}.")
        train, search = config.train.to_dict(), config.search.to_dict()
        run = {field.name: train.pop(field.name) for field in dataclasses.fields(RunSettings)}
        penalties = search.pop("length_penalty")
        require(penalties, "search.length_penalty is empty. Give one number or several.")
        most = config.context.max_sentences
        require(
            most < 1 or search["context_sentences"] < most,
            f"search.context_sentences is {search['context_sentences']}. Keep it below context.max_sentences.",
        )
        return cls(
            data=DataSettings(**config.data),
            vocabulary=VocabularySettings(**config.vocabulary),
            context=ContextScheme(**config.context),
            model=ModelChoices(**config.model),
            train=TrainSettings(**train, seed=config.seed),
            run=RunSettings(**run),
            searches=tuple(SearchSettings(**search, length_penalty=float(penalty)) for penalty in penalties),
        )

    def scheme(self, part: Model) -> ContextScheme:
        return self.context if part.context.reads_documents else ContextScheme(max_tokens=self.context.max_tokens)
