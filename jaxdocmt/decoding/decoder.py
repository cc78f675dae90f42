"""What search and scoring need of a model, and an ensemble that offers the same."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from jaxdocmt.data.batches import Batch


class Decoder(Protocol):
    """Hashable, since it is a static argument. Every array of its cache leads with the row."""

    def start(self, params: Any, source_BS: Array, present_BS: Array, hypotheses: int, slots: int, room: int) -> Any:
        """Returns a cache for `slots` distinct tokens a row, whose shape is that of a source of length `room`."""

    def focus(self, cache: Any, sentence_B: Array) -> Any:
        """Tells a new cache which sentence of its source each row is to translate."""

    def skip(self, params: Any, cache: Any, tokens_BP: Array, present_BP: Array) -> Any:
        """Gives every hypothesis these tokens, as a step for each would, but all at once."""

    def step(self, params: Any, cache: Any, last_BK: Array, parents_BK: Array) -> tuple[Array, Any]:
        """Returns the next token's log-probabilities, [B, K, V]. With the parents, no cache need be reordered.

        A last token of -1 marks a hypothesis that is of no more use, whose results may be anything.
        """

    def overflowed(self, cache: Any) -> Array:
        """[B]: whether the last step lacked a slot, which makes its result wrong."""

    def score(self, params: Any, batch: Batch) -> Array:
        """Returns each target token's log-probability, [B, T]."""


class Aligner(Protocol):
    """A model that shows where in the source it looks."""

    def attention(self, params: Any, batch: Batch, shares_MLH: Array) -> Array:
        """Returns [B, M, T, S]: M weighted sums of the cross-attention of the heads in the first L decoder layers."""


class PromptReader(Protocol):
    """A decoder alone, whose searches follow prompts."""

    def start_without_source(self, params: Any, rows: int, hypotheses: int, slots: int) -> Any: ...

    def read_prompts(self, params: Any, cache: Any, tokens_RC: Array, rows_R: Array, starts_R: Array) -> Any:
        """Reads R pieces of prompts into the cache, each in its row and from its position on."""


class Reader(Protocol):
    """A language model that goes on from what it has read. Every array of its past leads with the row."""

    def empty_past(self, rows: int, slots: int) -> Any: ...

    def score_after(self, params: Any, past: Any, batch: Batch) -> Array:
        """Returns each target token's log-probability, [B, T]. A row has one example, whose targets are sentences."""

    def read(self, params: Any, past: Any, batch: Batch) -> Any:
        """Adds one sentence to each row."""


@dataclasses.dataclass(frozen=True)
class Ensemble:
    """Averages probabilities. Its parameters are a sequence, with those of each member."""

    member: Decoder

    def start(self, params: Any, source_BS: Array, present_BS: Array, hypotheses: int, slots: int, room: int) -> Any:
        return tuple(self.member.start(own, source_BS, present_BS, hypotheses, slots, room) for own in params)

    def focus(self, cache: Any, sentence_B: Array) -> Any:
        return tuple(self.member.focus(own, sentence_B) for own in cache)

    def skip(self, params: Any, cache: Any, tokens_BP: Array, present_BP: Array) -> Any:
        return tuple(self.member.skip(*own, tokens_BP, present_BP) for own in zip(params, cache, strict=True))

    def step(self, params: Any, cache: Any, last_BK: Array, parents_BK: Array) -> tuple[Array, Any]:
        steps = [self.member.step(*own, last_BK, parents_BK) for own in zip(params, cache, strict=True)]
        log_probs, caches = zip(*steps, strict=True)
        return _log_mean(log_probs), caches

    def overflowed(self, cache: Any) -> Array:
        return self.member.overflowed(cache[0])

    def score(self, params: Any, batch: Batch) -> Array:
        return _log_mean([self.member.score(own, batch) for own in params])


def _log_mean(log_probs: Sequence[Array]) -> Array:
    if len(log_probs) == 1:
        return log_probs[0]
    return jax.nn.logsumexp(jnp.stack(log_probs), axis=0) - math.log(len(log_probs))
