"""What a system stores besides its weights and vocabularies."""

import dataclasses

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.frames import OWN_FRAME, Frame
from jaxdocmt.errors import require
from jaxdocmt.models.settings import ModelSettings

MAX_BEAM_SIZE = 200


@dataclasses.dataclass(frozen=True, kw_only=True)
class SearchSettings:
    beam_size: int = 4
    length_penalty: float = 1.0
    temperature: float = 0.0  # Above 0, sample instead of searching.
    seed: int = 0  # For sampling.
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

    def __post_init__(self) -> None:
        most = self.context.max_sentences
        require(
            self.search.context_sentences < most,
            f"context_sentences is {self.search.context_sentences}, but this system reads {most} "
            f"sentence{'s' * (most > 1)} at a time. Give at most {most - 1}.",
        )
