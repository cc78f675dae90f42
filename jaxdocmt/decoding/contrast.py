"""Source-contrastive decoding (Sennrich, Vamvas and Mohammadshahi, 2024).

A token that is as likely after an unrelated source owes nothing to the true one, so it is held back.
"""

import dataclasses
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxdocmt.data.batches import Batch
from jaxdocmt.decoding.decoder import Decoder

LEAST_SHARE = 1e-6  # Of its probability, which a token always keeps. Search must be able to end a sentence.


@dataclasses.dataclass(frozen=True)
class Contrasted:
    """Scores a token log(p(y|x) - `weight` p(y|x')). A row's source is x, up to its `eos`, and then x'."""

    decoder: Decoder
    eos: int
    weight: float

    def start(self, params: Any, source_BS: Array, present_BS: Array, hypotheses: int, slots: int, room: int) -> Any:
        ends_BS = source_BS == self.eos
        own_BS = jnp.cumsum(ends_BS, axis=1) == ends_BS
        return tuple(
            self.decoder.start(params, source_BS, present_BS * part_BS, hypotheses, slots, room)
            for part_BS in (own_BS, ~own_BS)
        )

    def focus(self, cache: Any, sentence_B: Array) -> Any:
        return tuple(self.decoder.focus(own, sentence_B) for own in cache)

    def skip(self, params: Any, cache: Any, tokens_BP: Array, present_BP: Array) -> Any:
        return tuple(self.decoder.skip(params, own, tokens_BP, present_BP) for own in cache)

    def step(self, params: Any, cache: Any, last_BK: Array, parents_BK: Array) -> tuple[Array, Any]:
        (own_BKV, other_BKV), caches = zip(
            *(self.decoder.step(params, x, last_BK, parents_BK) for x in cache), strict=True
        )
        return own_BKV + jnp.log(jnp.fmax(1 - self.weight * jnp.exp(other_BKV - own_BKV), LEAST_SHARE)), caches

    def overflowed(self, cache: Any) -> Array:
        return self.decoder.overflowed(cache[0])

    def score(self, params: Any, batch: Batch) -> Array:
        """Given translations keep the model's own probabilities."""
        return self.decoder.score(params, batch)
