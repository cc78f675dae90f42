"""What a system stores besides its weights and vocabularies."""

import dataclasses

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.frames import OWN_FRAME, Frame
from jaxdocmt.errors import require
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.text.styles import Style

MAX_BEAM_SIZE = 200


@dataclasses.dataclass(frozen=True, kw_only=True)
class SearchSettings:
    beam_size: int = 4
    length_penalty: float = 1.0
    temperature: float = 0.0  # Above 0, sample instead of searching.
    seed: int = 0  # For sampling.
    fresh_samples: bool = False  # A text that recurs is sampled anew, so a sample depends on its place in the input.
    split_sentences: bool = True
    context_sentences: int = 0

    def __post_init__(self) -> None:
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
    source_frame: Frame = OWN_FRAME
    target_frame: Frame = OWN_FRAME
    model: ModelSettings
    context: ContextScheme
    search: SearchSettings
    max_sentence_tokens: int  # A longer source sentence is split: the model has seen none like it.
    length_ratio: float  # Target subwords for each source subword, in training.
    style: Style = dataclasses.field(default_factory=Style)  # Of its training text.

    def __post_init__(self) -> None:
        require_context(self.search.context_sentences, self.context)


@dataclasses.dataclass(frozen=True, kw_only=True)
class RerankSettings:
    nbest: int = 50
    beam_size: int = 5  # Over sentences.
    context_sentences: int = 0  # Of the chunk before, for the language model.
    per_token: bool = False  # The direct score is divided by the target's length, and the others by the source's.
    weights: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)  # Of the direct, channel and language models, and of length.

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", tuple(self.weights))  # JSON gives a list.
        for name in ("nbest", "beam_size"):
            require(
                1 <= getattr(self, name) <= MAX_BEAM_SIZE,
                f"rerank.{name} is {getattr(self, name)}. Give 1 to {MAX_BEAM_SIZE}.",
            )


def require_context(count: int, scheme: ContextScheme) -> None:
    most = scheme.max_sentences
    require(
        0 <= count < most,
        f"context_sentences is {count}, but this system reads {most} sentence{'s' * (most > 1)} at a time. "
        f"Give at most {most - 1}.",
    )
