"""What a decoder remembers during search.

Keys and values stay where they were written: the token of hypothesis k at step t lies in slot
t * K + k. A hypothesis reads them through a mask of its ancestors, so when the beam is reordered
only that mask moves. Every array leads with the row, and rows need not be at the same step.

Shapes: B rows, K hypotheses, N slots.
"""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxdocmt.models.layers import Memory
from jaxdocmt.models.places import Places


class Lineage(NamedTuple):
    """Which slots each hypothesis wrote, and where its last token stands."""

    steps_B: Array
    ancestors_BKN: Array
    sentences_BN: Array
    positions_BN: Array
    sentence_BK: Array
    position_BK: Array

    @classmethod
    def empty(cls, rows: int, hypotheses: int, length: int) -> Self:
        return cls(
            steps_B=jnp.zeros(rows, jnp.int32),
            ancestors_BKN=jnp.zeros((rows, hypotheses, length * hypotheses), bool),
            sentences_BN=jnp.zeros((rows, length * hypotheses), jnp.int32),
            positions_BN=jnp.zeros((rows, length * hypotheses), jnp.int32),
            sentence_BK=jnp.zeros((rows, hypotheses), jnp.int32),
            position_BK=jnp.full((rows, hypotheses), -1, jnp.int32),
        )

    def extend(self, parents_BK: Array, opens_sentence_BK: Array) -> "Lineage":
        """Gives each hypothesis its parent's past and one new slot."""
        _, hypotheses, slots = self.ancestors_BKN.shape
        own_slot_BK = self.steps_B[:, None] * hypotheses + jnp.arange(hypotheses)
        inherited_BKN = jnp.take_along_axis(self.ancestors_BKN, parents_BK[..., None], axis=1, mode="clip")
        sentence_BK = jnp.take_along_axis(self.sentence_BK, parents_BK, axis=1) + opens_sentence_BK
        position_BK = jnp.where(opens_sentence_BK, 0, jnp.take_along_axis(self.position_BK, parents_BK, axis=1) + 1)
        return Lineage(
            steps_B=self.steps_B + 1,
            ancestors_BKN=inherited_BKN | (jnp.arange(slots) == own_slot_BK[..., None]),
            sentences_BN=self.write(self.sentences_BN, sentence_BK, axis=1),
            positions_BN=self.write(self.positions_BN, position_BK, axis=1),
            sentence_BK=sentence_BK,
            position_BK=position_BK,
        )

    def write(self, slots: Array, entries: Array, axis: int) -> Array:
        """Puts this step's entries, one a hypothesis along `axis`, into their slots."""

        def write_row(row: Array, new: Array, step: Array) -> Array:
            return lax.dynamic_update_slice_in_dim(row, new, step * entries.shape[axis], axis - 1)

        return jax.vmap(write_row)(slots, entries.astype(slots.dtype), self.steps_B)


class Cache(NamedTuple):
    source_places: Places
    source: tuple[Memory, ...]  # Once a row, not once a hypothesis.
    past: tuple[Memory, ...]  # An array a layer: a stacked one would be copied at every step.
    lineage: Lineage
