"""The compiled programs that start a decoder's searches after their prompts. `programs.advance` steps them.

A row's cache holds its prompt in the first slots, and outlasts its search. So a prompt that begins as the row's last
one did is read only from where the two differ.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxdocmt.decoding import search as searching
from jaxdocmt.decoding.constraints import Goal
from jaxdocmt.decoding.decoder import PromptReader
from jaxdocmt.decoding.programs import Model, Shape, State
from jaxdocmt.models.cache import BeamAncestry
from jaxdocmt.runtime.kept_programs import kept_program


class Pieces(NamedTuple):
    """R pieces of prompts, of C tokens each."""

    tokens_RC: Any  # Padded with -1.
    rows_R: Any
    starts_R: Any


class Start(NamedTuple):
    """For each row of a pool: whether it gets a new search, and what that follows."""

    new_B: Any
    read_B: Any  # The tokens in its cache, which are all of its prompt but the last.
    last_B: Any
    goal: Goal


@kept_program(static=2)
def blank(member: PromptReader, shape: Shape, model: Model, start: Start) -> State:
    members, alphabet = model
    cache = tuple(member.start_without_source(own, shape.rows, shape.hypotheses, shape.slots) for own in members)
    return State(searching.start(start.goal, alphabet, shape.hypotheses), cache, jnp.zeros(shape.rows, bool))


@kept_program(static=1, donated=(1,))
def read(member: PromptReader, pool: State, model: Model, pieces: Pieces) -> State:
    caches = zip(model[0], pool.cache, strict=True)
    return pool._replace(cache=tuple(member.read_prompts(params, cache, *pieces) for params, cache in caches))


@kept_program(static=0, donated=(0,))
def begin(pool: State, alphabet: Any, start: Start) -> State:
    """Starts the new searches, and leaves the other rows as they are."""

    def renewed(old: Any, new: Any) -> Any:
        def choose(old_B: Array, new_B: Array) -> Array:
            return jnp.where(start.new_B.reshape(-1, *[1] * (old_B.ndim - 1)), new_B, old_B)

        return jax.tree.map(choose, old, new)

    _, hypotheses, slots = pool.cache[0].ancestry.ancestors_BKN.shape
    search, ancestry = (
        searching.start(start.goal, alphabet, hypotheses),
        BeamAncestry.after(start.read_B, hypotheses, slots),
    )
    search = search._replace(last_BK=jnp.broadcast_to(start.last_B[:, None], search.last_BK.shape))
    cache = tuple(own._replace(ancestry=renewed(own.ancestry, ancestry)) for own in pool.cache)
    return State(renewed(pool.search, search), cache, pool.outgrown_B & ~start.new_B)
