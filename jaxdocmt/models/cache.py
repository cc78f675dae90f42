"""The keys and values that a decoder keeps during search.

Keys and values stay in the slot where they were written. A hypothesis reads them through a mask of its ancestors,
so when the beam is reordered only that mask moves. The slots of branches that have died are used again, so a beam
needs few more slots than one hypothesis does. Every array leads with the row, and rows need not be at the same step.

Shapes: B rows, K hypotheses, N slots.
"""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxdocmt.models.attention import KeyValues, Slots
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.token_positions import TokenPositions


class BeamAncestry(NamedTuple):
    """Which slots each hypothesis wrote, and where its last token stands."""

    ancestors_BKN: Array
    sentences_BN: Array
    positions_BN: Array
    befores_BN: Array
    slot_BK: Array  # N if there was none left.
    sentence_BK: Array
    position_BK: Array
    last_BK: Array

    @classmethod
    def empty(cls, rows: int, hypotheses: int, slots: int) -> Self:
        zeros_BN, zeros_BK = (jnp.zeros((rows, size), jnp.int32) for size in (slots, hypotheses))
        ancestors_BKN = jnp.zeros((rows, hypotheses, slots), bool)
        return cls(ancestors_BKN, zeros_BN, zeros_BN, zeros_BN, zeros_BK, zeros_BK, zeros_BK - 1, zeros_BK)

    def extend(self, parents_BK: Array, last_BK: Array, opens_sentence_BK: Array) -> "BeamAncestry":
        """Gives hypothesis k its parent's past, and the k-th slot that is no one's past."""
        _, hypotheses, slots = self.ancestors_BKN.shape
        inherited_BKN = jnp.take_along_axis(self.ancestors_BKN, parents_BK[..., None], axis=1, mode="clip")
        free_so_far_BN = jnp.cumsum(~inherited_BKN.any(axis=1), axis=1)
        slot_BK = jnp.sum(free_so_far_BN[:, None] <= jnp.arange(hypotheses)[:, None], axis=2)
        sentence_BK = jnp.take_along_axis(self.sentence_BK, parents_BK, axis=1) + opens_sentence_BK
        position_BK = jnp.where(opens_sentence_BK, 0, jnp.take_along_axis(self.position_BK, parents_BK, axis=1) + 1)
        before_BK = jnp.where(position_BK > 0, jnp.take_along_axis(self.last_BK, parents_BK, axis=1), -1)
        return BeamAncestry(
            ancestors_BKN=inherited_BKN | (jnp.arange(slots) == slot_BK[..., None]),
            sentences_BN=write(self.sentences_BN, slot_BK, sentence_BK, axis=1),
            positions_BN=write(self.positions_BN, slot_BK, position_BK, axis=1),
            befores_BN=write(self.befores_BN, slot_BK, before_BK, axis=1),
            slot_BK=slot_BK,
            sentence_BK=sentence_BK,
            position_BK=position_BK,
            last_BK=jnp.where(position_BK > 0, last_BK, -1),
        )

    def follow(
        self, tokens_BP: Array, opens_sentence_BP: Array, present_BP: Array
    ) -> tuple["BeamAncestry", "BeamAncestry"]:
        """Extends every hypothesis by the same tokens. Returns the result, and one with a hypothesis a token."""
        rows, hypotheses, slots = self.ancestors_BKN.shape

        def extend(old: BeamAncestry, column: tuple[Array, ...]) -> tuple[BeamAncestry, dict[str, Array]]:
            token_BK, opens_BK, present_BK = (jnp.broadcast_to(x[:, None], (rows, hypotheses)) for x in column)
            new = old.extend(jnp.zeros_like(token_BK), token_BK, opens_BK)
            first = {name: array[:, 0] for name, array in new._asdict().items() if not name.endswith("_BN")}
            return jax.tree.map(lambda *both: jax.vmap(jnp.where)(present_BK[:, 0], *both), new, old), first

        last, each = jax.lax.scan(extend, self, (tokens_BP.T, opens_sentence_BP.T, present_BP.T))
        spread = last._replace(**{name: array.swapaxes(0, 1) for name, array in each.items()})
        return last, spread._replace(slot_BK=jnp.where(present_BP, spread.slot_BK, slots))

    @classmethod
    def after(cls, lengths_B: Array, hypotheses: int, slots: int) -> Self:
        """Returns the ancestry of hypotheses that all follow the tokens in each row's first slots."""
        empty = cls.empty(len(lengths_B), hypotheses, slots)
        return empty._replace(
            ancestors_BKN=empty.ancestors_BKN | (jnp.arange(slots) < lengths_B[:, None, None]),
            positions_BN=empty.positions_BN + jnp.arange(slots),
            position_BK=empty.position_BK + lengths_B[:, None],
        )

    @property
    def overflowed_B(self) -> Array:
        return self.slot_BK[:, -1] == self.ancestors_BKN.shape[-1]


def write(slots: Array, slot_BK: Array, entries: Array, axis: int) -> Array:
    """Puts entries, one a hypothesis along `axis`, into their slots."""

    def write_row(row: Array, slot_K: Array, new: Array) -> Array:
        return row.at[(slice(None),) * (axis - 1) + (slot_K,)].set(new, mode="drop")

    return jax.vmap(write_row)(slots, slot_BK, entries.astype(slots.dtype))


Stored = KeyValues | Slots
_SLOT_AXES = {KeyValues: (3, 2), Slots: (1, 1)}  # Of the keys and of the values.


def with_entries(old: Stored, slot_BK: Array, new: KeyValues) -> Stored:
    """Returns a layer's keys and values, with each hypothesis's new ones in its slot."""
    sides = zip(old, Slots.of(new) if isinstance(old, Slots) else new, _SLOT_AXES[type(old)], strict=True)
    return type(old)(*(write(slots, slot_BK, entries, axis) for slots, entries, axis in sides))


def with_pieces(old: Stored, rows_R: Array, slots_RC: Array, new: KeyValues) -> Stored:
    """Returns a layer's keys and values with those of R pieces of text, each in its row and its slots."""
    return type(old)(
        *(
            slots.at[(rows_R[:, None], *[slice(None)] * (axis - 1), slots_RC)].set(entries, mode="drop")
            for slots, entries, axis in zip(old, Slots.of(new), _SLOT_AXES[type(old)], strict=True)
        )
    )


def with_slots(stored: Stored, count: int) -> Stored:
    """Cuts or pads a layer's keys and values to so many slots."""

    def resized(array: Array, axis: int) -> Array:
        sides = [(0, (count - size) * (each == axis), 0) for each, size in enumerate(array.shape)]
        return jax.lax.pad(array, jnp.zeros((), array.dtype), sides)

    return type(stored)(*map(resized, stored, _SLOT_AXES[type(stored)]))


class Cache(NamedTuple):
    source_positions: Any  # A decoder alone has none.
    source: tuple[Stored, ...]  # Once a row, not once a hypothesis.
    past: tuple[Stored, ...]  # An array a layer: a stacked one would be copied at every step.
    ancestry: BeamAncestry

    def trimmed(self, source_slots: int, slots: int) -> "Cache":
        """Returns only the first slots where the kernel reads them. It reads no others, so those need no clearing."""

        def first(layers: tuple[Stored, ...], count: int) -> tuple[Stored, ...]:
            return tuple(with_slots(x, count) if isinstance(x, Slots) else x for x in layers)

        return self._replace(source=first(self.source, source_slots), past=first(self.past, slots))


class Past(NamedTuple):
    """The sentences that a language model has read, a sequence a row. Their tokens fill its first slots."""

    key_values: tuple[KeyValues, ...]
    positions: TokenPositions
    last_B: Array  # Predicted, but not yet read.

    @classmethod
    def empty(cls, settings: ModelSettings, rows: int, slots: int) -> Self:
        heads, width = settings.stored_heads
        blank_BHNE = np.zeros((rows, heads, slots, width), "f")
        blank: Any = (blank_BHNE.swapaxes(2, 3), blank_BHNE, *np.zeros((4, rows, slots), np.int32))
        start_B: Any = np.full(rows, settings.start_id, np.int32)
        return cls((KeyValues(*blank[:2]),) * settings.decoder_layers, TokenPositions(*blank[2:]), start_B)

    def then(self, added: "Past") -> "Past":
        slots_BT = self.positions.example.sum(axis=1, keepdims=True) + jnp.arange(added.positions.example.shape[1])
        layers = zip(self.key_values, added.key_values, strict=True)
        key_values: Any = tuple(with_entries(old, slots_BT, new) for old, new in layers)
        positions = jax.tree.map(lambda old, new: write(old, slots_BT, new, axis=1), self.positions, added.positions)
        return Past(key_values, positions, added.last_B)
