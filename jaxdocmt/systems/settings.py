"""What a system stores besides its weights and vocabularies."""

import dataclasses
import enum

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.templates import OWN_TEMPLATE, Template
from jaxdocmt.errors import require
from jaxdocmt.extensions import Extension
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.prompts.prompting import Prompting
from jaxdocmt.text.styles import Style

MAX_BEAM_SIZE = 200


@dataclasses.dataclass(frozen=True, kw_only=True)
class SearchSettings:
    beam_size: int = 4
    length_penalty: float = 1.0
    repetition_penalty: float = 0.0  # Nats for each subword by which a sentence repeats itself more than its source.
    temperature: float = 0.0  # Above 0, sample instead of searching.
    seed: int = 0  # For sampling.
    fresh_samples: bool = False  # A text that recurs is sampled anew, so a sample depends on its place in the input.
    split_sentences: bool = True
    context_sentences: int = 0
    source_contrast: float = 0.0  # The weight against what an unrelated source would give.
    mbr_samples: int = 0  # Above 0, draw so many and keep the one that agrees best with the others.
    mbr_metric: str = "chrf"  # That measures their agreement.
    edit_cost: float = 0.0  # Above 0, a repairer changes its draft only if context gains so many nats a changed word.
    guard: bool = False  # Pass over a hypothesis that changes the meaning. `jaxdocmt.load` turns it on.
    revise: bool = False  # Make the drafts fit each other. `jaxdocmt.load` turns it on, unless context is given.

    def __post_init__(self) -> None:
        require(0 <= self.source_contrast < 1, f"source_contrast is {self.source_contrast}. Give 0 to below 1.")
        require(
            self.mbr_samples == 0 or 3 <= self.mbr_samples <= MAX_BEAM_SIZE,
            f"mbr_samples is {self.mbr_samples}. Give 3 to {MAX_BEAM_SIZE}, or 0 for beam search.",
        )
        require(0 <= self.repetition_penalty <= 100, f"repetition_penalty is {self.repetition_penalty}. Give 0 to 100.")
        require(0 <= self.edit_cost <= 100, f"edit_cost is {self.edit_cost}. Give 0 to 100.")
        require(1 <= self.beam_size <= MAX_BEAM_SIZE, f"beam_size is {self.beam_size}. Give 1 to {MAX_BEAM_SIZE}.")
        require(0 <= self.length_penalty <= 5, f"length_penalty is {self.length_penalty}. Give 0 to 5.")
        require(
            self.temperature == 0 or 0.01 <= self.temperature <= 100,
            f"temperature is {self.temperature}. Give 0.01 to 100, or 0 for beam search.",
        )
        require(self.context_sentences >= 0, f"context_sentences is {self.context_sentences}. Give 0 or more.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class DirectSettings:
    source_lang: str
    target_lang: str
    source_frame: Template = OWN_TEMPLATE
    target_frame: Template = OWN_TEMPLATE
    model: ModelSettings
    context: ContextScheme
    search: SearchSettings
    max_sentence_tokens: int  # A longer source sentence is split: the model has seen none like it.
    length_ratio: float  # Target subwords for each source subword, in training.
    style: Style = dataclasses.field(default_factory=Style)  # Of its training text.
    prompting: Prompting | None = None  # For a decoder alone that translates.

    def __post_init__(self) -> None:
        require_context(self.search.context_sentences, self.context)

    @property
    def joins_by_spaces(self) -> bool:
        """Whether it is a pretrained sentence model, which has no better way to tell a window's sentences apart."""
        return self.target_frame.separator is None and not self.prompting


class Formula(enum.StrEnum):
    """What a reranker weighs."""

    SUMS = "sums"  # The three log-probabilities. The bonus is the length.
    PER_SOURCE_TOKEN = "per_source_token"  # The direct one over the target's length, the others over the source's.
    MEANS = "means"  # Each over the length of what it scores. The bonus is the penalty for an unseen subword.


@dataclasses.dataclass(frozen=True, kw_only=True)
class RerankSettings:
    nbest: int = 50
    beam_size: int = 5  # Over sentences.
    context_sentences: int = 0  # Of the chunk before, for the language model.
    formula: Formula = Formula.SUMS
    # Of the direct, channel and language models, of the formula's bonus, and then of each feature.
    weights: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    unseen: tuple[int, ...] = ()  # The language model's subwords that its training text lacks.
    features: tuple[Extension, ...] = ()  # Users' functions of a source and its candidates.

    def __post_init__(self) -> None:
        for name, kind in (("formula", Formula), ("weights", tuple), ("unseen", tuple)):  # JSON gives others.
            object.__setattr__(self, name, kind(getattr(self, name)))
        for name in ("nbest", "beam_size"):
            require(
                1 <= getattr(self, name) <= MAX_BEAM_SIZE,
                f"rerank.{name} is {getattr(self, name)}. Give 1 to {MAX_BEAM_SIZE}.",
            )


@dataclasses.dataclass(frozen=True, kw_only=True)
class PhraseSettings:
    source_lang: str
    target_lang: str
    aligner: str
    options: int  # Translations that are tried for a source phrase.
    jump: int  # Source words that a phrase may skip.
    stack: int  # Hypotheses that are kept for each number of words translated.
    weights: tuple[float, ...] = (0.5, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0)
    split_sentences: bool = True
    style: Style = dataclasses.field(default_factory=Style)

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", tuple(self.weights))  # JSON gives a list.
        require(self.aligner in ("fast_align", "hmm"), f"smt.aligner is {self.aligner!r}. Use fast_align or hmm.")
        for name, least in (("options", 1), ("jump", 0), ("stack", 1)):
            require(
                least <= getattr(self, name) <= 1000, f"smt.{name} is {getattr(self, name)}. Give {least} to 1,000."
            )


def require_context(count: int, scheme: ContextScheme) -> None:
    most = scheme.max_sentences
    require(
        0 <= count < most,
        f"context_sentences is {count}, but this system reads {most} sentence{'s' * (most > 1)} at a time. "
        f"Give at most {most - 1}.",
    )
