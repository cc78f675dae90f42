"""What every family's file provides."""

from collections.abc import Callable
from typing import NamedTuple

from jaxdocmt.data.templates import Template
from jaxdocmt.errors import require
from jaxdocmt.models.pretrained.checkpoint import Checkpoint
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.weights import Params
from jaxdocmt.text.languages import same_language
from jaxdocmt.vocabulary.subwords import Vocabulary

_ACTIVATIONS = {
    "relu": "relu",
    "swish": "silu",
    "silu": "silu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
}


class Direction(NamedTuple):
    """The languages that the user names. One that is about to be trained may be new to the model."""

    source: str | None
    target: str | None
    training: bool = False
    prompt: str | None = None  # The user's, for a decoder alone.
    as_language_model: bool = False  # Such a decoder is to score plain text, even if it can chat.

    def fits(self, source: str, target: str) -> bool:
        return all(
            not asked or same_language(asked, own) for asked, own in ((self.source, source), (self.target, target))
        )

    def flag(self, side: str) -> str:
        return f"data.{side}_lang" if self.training else f"--{side}_lang"


class Side(NamedTuple):
    language: str
    vocabulary: Vocabulary
    frame: Template


class Family(NamedTuple):
    title: str
    sides: Callable[[Checkpoint, Direction], tuple[Side, Side]]
    settings: Callable[[Checkpoint], ModelSettings]
    params: Callable[[Checkpoint, ModelSettings], Params]


def activation(name: str) -> str:
    require(name in _ACTIVATIONS, f"This model's activation is {name}. Supported are {', '.join(_ACTIVATIONS)}.")
    return _ACTIVATIONS[name]
