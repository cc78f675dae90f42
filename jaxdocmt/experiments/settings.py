"""A ConfigDict as frozen settings, all checked before any work begins."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from ml_collections import ConfigDict

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.upsampling import Cues
from jaxdocmt.data.variations import Regularization
from jaxdocmt.errors import require, require_at_least
from jaxdocmt.experiments.config import choices
from jaxdocmt.experiments.parts import BackTranslated, Model, RoundTrip
from jaxdocmt.models.settings import DROPOUTS, SIZES, ModelSettings
from jaxdocmt.systems.saving import BESIDE_CHECKPOINTS, MANIFEST, is_checkpoint
from jaxdocmt.systems.settings import MAX_BEAM_SIZE, PhraseSettings, RerankSettings, SearchSettings
from jaxdocmt.text.moses import MosesSettings
from jaxdocmt.training.settings import OPTIMIZERS, ReconstructionSettings, RunSettings, TrainSettings
from jaxdocmt.vocabulary.storage import has_own_vocabulary
from jaxdocmt.vocabulary.subwords import VocabularySettings


@dataclasses.dataclass(frozen=True, kw_only=True)
class DataSettings:
    path: str
    documents: str
    mono: str
    source_lang: str
    target_lang: str
    dev: str
    test: str
    own_sets: bool
    suites: str
    most_generated: int
    encoding: str
    detokenise: bool
    lower_case: bool
    pseudo_documents: bool
    metric: str
    max_words: int
    max_ratio: float
    drop_duplicates: bool
    stock_length: int
    drop_overlap: bool
    by_domain: bool
    judge: str
    metrics: str

    def __post_init__(self) -> None:
        require_at_least(0, self, "data", "max_words", "most_generated")
        require(self.max_ratio == 0 or self.max_ratio > 1, f"data.max_ratio is {self.max_ratio}. Give over 1, or 0.")
        require(self.metric in ("bleu", "chunk_bleu"), f"data.metric is {self.metric!r}. Use bleu or chunk_bleu.")
        require(self.path.strip(", "), "This setup has no corpus of its own. Name a folder with --config.data.path.")
        require(
            self.source_lang.lower() != self.target_lang.lower(),
            f"data.source_lang and data.target_lang are both {self.source_lang}. Give the two sides' file suffixes.",
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelChoices:
    size: str
    pre_norm: bool
    sentence_aware: bool
    local: bool
    priors: bool
    ensemble: int
    warm_start: bool
    warm_steps: int
    equal_steps: bool
    pretrained: str
    pretrained_rate: float
    pretrained_optimizer: str
    pretrained_reverse: str
    published_rate: float
    published_optimizer: str
    start_share: float
    lora_rank: int
    lora_rate: float
    prompt: str

    def __post_init__(self) -> None:
        require(self.size in SIZES, f"model.size is {self.size!r}. Use one of {', '.join(SIZES)}.")
        require_at_least(1, self, "model", "ensemble")
        require_at_least(0, self, "model", "warm_steps", "pretrained_rate", "lora_rank")
        require(0 <= self.start_share < 1, f"model.start_share is {self.start_share}. Give 0 or more, and less than 1.")
        require(self.lora_rate > 0, f"model.lora_rate is {self.lora_rate}. Give more than 0.")
        require(self.published_rate > 0, f"model.published_rate is {self.published_rate}. Give more than 0.")
        for name, others in (("pretrained_optimizer", ("", "auto")), ("published_optimizer", ("",))):
            require(
                getattr(self, name) in (*others, *OPTIMIZERS),
                f"model.{name} is {getattr(self, name)!r}. Use one of {', '.join(OPTIMIZERS)}.",
            )

    def tuning_of(self, start: str) -> tuple[float, str]:
        """Returns the share of the learning rate for a model that starts from `start`, and its optimiser or ""."""
        if not start:
            return 1, ""
        rate, optimizer = (1, "") if _was_first_trained_here(start) else (self.published_rate, self.published_optimizer)
        rate, optimizer = (self.lora_rate, "adam") if self.lora_rank else (rate, optimizer)
        return (
            self.pretrained_rate or rate,
            optimizer if self.pretrained_optimizer == "auto" else self.pretrained_optimizer,
        )


def _was_first_trained_here(model: str) -> bool:
    """A system that was tuned from a published model still has that model's vocabulary, and its scale of weights."""
    folder = Path(model).expanduser()
    folder = folder.resolve().parent / BESIDE_CHECKPOINTS if is_checkpoint(folder) else folder
    return (folder / MANIFEST).is_file() and has_own_vocabulary(folder, "target")


@dataclasses.dataclass(frozen=True, kw_only=True)
class LmChoices:
    pretrained: str
    size: str
    final_norm: bool

    def __post_init__(self) -> None:
        require(self.size in ("", *SIZES), f"lm.size is {self.size!r}. Use one of {', '.join(SIZES)}.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class AugmentSettings:
    steps: int
    multilingual_steps: int
    ensemble: int
    temperature: float
    upsample: Sequence[int]
    round_trips: int
    round_trip_lines: int
    cue_words: str
    registers: str
    cue_repeats: int
    noise: float
    respelling: float
    teacher_beam: int
    own_targets: int

    def __post_init__(self) -> None:
        require_at_least(1, self, "augment", "ensemble", "round_trips", "cue_repeats", "teacher_beam")
        require(min(self.upsample) >= 1, f"augment.upsample is {min(self.upsample)}. Give 1 or more.")
        require(
            self.teacher_beam <= MAX_BEAM_SIZE,
            f"augment.teacher_beam is {self.teacher_beam}. Give {MAX_BEAM_SIZE} at most.",
        )
        require_at_least(0, self, "augment", "steps", "multilingual_steps", "round_trip_lines", "own_targets")
        for name, share in (("noise", self.noise), ("respelling", self.respelling)):
            require(0 <= share < 1, f"augment.{name} is {share}. Give 0 to below 1.")
        require(
            self.temperature == 0 or 0.01 <= self.temperature <= 100,
            f"augment.temperature is {self.temperature}. Give 0.01 to 100, or 0 for the likeliest subword.",
        )
        if self.cues:
            self.cues.check()

    @property
    def cues(self) -> Cues | None:
        words = sorted({word.strip() for word in self.cue_words.split(",")} - {""})
        registers = tuple(filter(None, (tuple(register.split()) for register in self.registers.split(","))))
        return Cues(tuple(words), self.cue_repeats, registers) if words or registers else None


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReconstructionSchedule:
    """How long, and at what share of the learning rate, a model trains with the reconstruction loss."""

    rate: float
    steps: int

    def __post_init__(self) -> None:
        require(self.rate > 0, f"reconstruction.rate is {self.rate}. Give more than 0.")
        require_at_least(0, self, "reconstruction", "steps")


@dataclasses.dataclass(frozen=True, kw_only=True)
class PhraseTuning:
    dev_pairs: int
    rounds: int

    def __post_init__(self) -> None:
        require_at_least(1, self, "smt", "dev_pairs", "rounds")


@dataclasses.dataclass(frozen=True)
class Hyperparameters:
    """The settings of one training run: one point of the grid that the dev set chooses from."""

    train: TrainSettings
    dropout: float
    attention_dropout: float
    activation_dropout: float
    upsample: int

    def __post_init__(self) -> None:
        for name in DROPOUTS:
            require(0 <= getattr(self, name) < 1, f"{name} is {getattr(self, name)}. Give a rate from 0 to below 1.")

    def applied_to(self, model: ModelSettings) -> ModelSettings:
        """Returns the model's settings with these rates of dropout."""
        return dataclasses.replace(model, **{name: getattr(self, name) for name in DROPOUTS})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Setup:
    """All of a config's settings. The last three fields list alternatives, among which the dev set chooses."""

    data: DataSettings
    vocabulary: VocabularySettings
    context: ContextScheme
    window: int
    model: ModelChoices
    lm: LmChoices
    augment: AugmentSettings
    runtime: RunSettings
    rerank: RerankSettings
    moses: MosesSettings
    regularization: Regularization
    reconstruction: ReconstructionSettings
    reconstruction_schedule: ReconstructionSchedule
    smt: PhraseSettings
    smt_tuning: PhraseTuning
    model_grid: tuple[Hyperparameters, ...]
    lm_grid: tuple[Hyperparameters, ...]
    searches: tuple[SearchSettings, ...]

    @classmethod
    def from_config(cls, config: ConfigDict) -> Self:
        train, search, context, model, lm = (config[x].to_dict() for x in ("train", "search", "context", "model", "lm"))
        smt, reconstruction = config.smt.to_dict(), config.reconstruction.to_dict()
        run, lm_choices, smt_tuning, further = (
            {field.name: group.pop(field.name) for field in dataclasses.fields(kind)}
            for group, kind in (
                (train, RunSettings),
                (lm, LmChoices),
                (smt, PhraseTuning),
                (reconstruction, ReconstructionSchedule),
            )
        )
        train |= {"seed": config.seed} | {name: model.pop(name) for name in DROPOUTS}
        # A schedule that decays improves most at its end, so it is not stopped early.
        of_lm: dict[str, Any] = {
            "choose_by": "loss",
            "label_smoothing": 0.0,
            "coword_dropout": 0.0,
            "average_last": 0,
            "clip_value": 0.0,
        }
        of_lm |= dict.fromkeys(DROPOUTS, 0.0)
        of_lm |= {"patience": 0} if lm["schedule"] in ("cosine", "wsd") else {}
        of_lm |= {name: value for name, value in lm.items() if any(choices(value))}
        require(
            all(x >= 0 for name in lm.keys() - {"optimizer", "schedule"} for x in choices(lm[name])),
            "A number under lm is below 0. Give 0 or more.",
        )
        window, penalties = context.pop("window"), choices(search.pop("length_penalty"))
        require(window >= 1, f"context.window is {window}. Give 1 or more.")
        return cls(
            data=DataSettings(**config.data),
            vocabulary=VocabularySettings(**config.vocabulary),
            context=ContextScheme(**context),
            window=window,
            model=ModelChoices(**model),
            lm=LmChoices(**lm_choices),
            augment=AugmentSettings(**config.augment.to_dict() | {"upsample": choices(config.augment.upsample)}),
            runtime=RunSettings(**run),
            rerank=RerankSettings(**config.rerank),
            moses=MosesSettings(**config.moses),
            regularization=Regularization(**config.regularization),
            reconstruction=ReconstructionSettings(**reconstruction),
            reconstruction_schedule=ReconstructionSchedule(**further),
            smt=PhraseSettings(
                source_lang=config.data.source_lang,
                target_lang=config.data.target_lang,
                split_sentences=search["split_sentences"],
                **smt,
            ),
            smt_tuning=PhraseTuning(**smt_tuning),
            model_grid=_grid(train),
            lm_grid=_grid(train | of_lm),
            searches=tuple(SearchSettings(**search, length_penalty=float(penalty)) for penalty in penalties),
        )

    def scheme(self, part: Model) -> ContextScheme:
        """Returns how the model's documents are cut into windows."""
        scheme = dataclasses.replace(self.context, extension=part.context.scheme)
        if part.context.stepwise:
            return dataclasses.replace(scheme, max_sentences=self.window, sliding=True, stepwise=True)
        return scheme if part.context.reads_documents else ContextScheme(max_tokens=self.context.max_tokens)

    def languages(self, part: Model) -> tuple[str, str]:
        source, target = self.data.source_lang, self.data.target_lang
        return (target, source) if part.reverse else (source if part.translates else target, target)

    def pretrained(self, part: Model) -> str:
        """Returns the name of the outside model that `part` starts from, or "" if there is none."""
        if part.is_language_model:
            return self.lm.pretrained
        return self.model.pretrained_reverse if part.trained_as.reverse else self.model.pretrained

    def start_of(self, part: Model) -> Model | None:
        """Returns the model of this run whose weights initialise `part`, if there is one."""
        return part.continues or (part.warm_start if self.model.warm_start and not self.pretrained(part) else None)

    def ensemble_size(self, model: Model, role: str = "") -> int:
        """Returns how many members a model has where it stands in the field `role` of another part, or alone."""
        if model.is_language_model or role in ("repairer", "channel", "there"):
            return 1
        return self.augment.ensemble if model.reverse else self.model.ensemble

    def models_to_train(self, part: Any, role: str = "", members: int = 0) -> Iterator[tuple[Model, int]]:
        """Yields each model that a part needs with its number of members, after the models that it is made from."""
        if isinstance(part, Model):
            members = members or self.ensemble_size(part, role)
            yield from self.models_to_train(self.start_of(part), members=members)
            yield from self.models_to_train(part.corpus)
            yield part.trained_as, members
        elif dataclasses.is_dataclass(part):
            for name, inner in vars(part).items():
                yield from self.models_to_train(inner, name)

    def vocabulary_of(self, part: Model) -> VocabularySettings:
        return dataclasses.replace(
            self.vocabulary,
            algorithm="unigram" if part.regularized else self.vocabulary.algorithm,
            size=part.regularized * self.regularization.vocabulary_size or self.vocabulary.size,
            joint=self.vocabulary.joint or part.both_ways,
        )

    def hyperparameters(self, part: Model) -> list[Hyperparameters]:
        """Returns every combination of training settings to try for this model."""
        mixed = isinstance(part.corpus, BackTranslated) and part.corpus.with_parallel

        def fitted(hparams: Hyperparameters, upsample: int) -> Hyperparameters:
            train, (share, optimizer) = hparams.train, self.model.tuning_of(self.pretrained(part))
            train = dataclasses.replace(
                train,
                steps=self._own_steps(part) or train.steps,
                learning_rate=float(
                    train.learning_rate * share * (self.reconstruction_schedule.rate if part.reconstructs else 1)
                ),
                optimizer=optimizer or train.optimizer,
                coword_dropout=train.coword_dropout if part.context.reads_documents else 0.0,
            )
            return dataclasses.replace(hparams, train=train, upsample=upsample)

        grid = self.lm_grid if part.is_language_model else self.model_grid
        return [*dict.fromkeys(fitted(x, n) for x in grid for n in (self.augment.upsample if mixed else [1]))]

    def planned_steps(self, part: Model) -> int:
        """Returns the most updates that a model can get, with those of the run's models that it starts from."""
        start = self.start_of(part)
        return max(hparams.train.steps for hparams in self.hyperparameters(part)) + (
            self.planned_steps(start) if start else 0
        )

    def _own_steps(self, part: Model) -> int:
        """Returns the steps that the setup gives this kind of model in the place of `train.steps`, or 0."""
        if part.added_steps:
            return part.added_steps
        if part.reconstructs:
            return self.reconstruction_schedule.steps
        if part.context.reads_documents and isinstance(part.corpus, BackTranslated | RoundTrip):
            return self.augment.steps
        if self.start_of(part) and not part.is_language_model:
            return self.model.warm_steps
        return self.augment.multilingual_steps if part.both_ways else 0


def _grid(settings: dict[str, Any]) -> tuple[Hyperparameters, ...]:
    grid = (dict(zip(settings, values, strict=True)) for values in itertools.product(*map(choices, settings.values())))
    return tuple(
        Hyperparameters(**{name: float(point.pop(name)) for name in DROPOUTS}, train=TrainSettings(**point), upsample=1)
        for point in grid
    )
