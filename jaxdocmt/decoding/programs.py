"""The compiled programs of a pool, which start searches in some of its rows and step them all."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdocmt.decoding import search as searching
from jaxdocmt.decoding.constraints import Goal, TokenMasks
from jaxdocmt.decoding.decoder import Decoder
from jaxdocmt.decoding.search import Search, Strategy
from jaxdocmt.models.cache import Cache
from jaxdocmt.runtime.kept_programs import kept_program
from jaxdocmt.runtime.kernels import QUERY_BLOCK
from jaxdocmt.runtime.process import release_freed_memory
from jaxdocmt.runtime.sharding import by_head, platform

Model = tuple[Any, TokenMasks]  # With the weights.


class Inputs(NamedTuple):
    """R searches of U sources. Without a focus, each search has the source in its own row."""

    source_US: Any
    present_US: Any
    goal: Goal
    focus_2R: Any = None  # Each search's source, and the sentence in it.


class Shape(NamedTuple):
    rows: int
    hypotheses: int
    length: int  # The most steps.
    slots: int  # For the tokens of all of a row's hypotheses.
    source_length: int


class Until(NamedTuple):
    """When to stop stepping: once `done` of the watched rows are done, or after so many steps."""

    watched_B: Any
    done: Any
    steps: Any


class State(NamedTuple):
    search: Search
    cache: Any
    outgrown_B: Array  # Done for lack of steps or slots, and without a result.


def empty_state(rows: int, like: State, device: Any) -> State:
    """Returns a pool with no searches, given the shapes of one with any number of rows.

    A CPU's is made by NumPy, which compiles nothing, and an array at a time, so that it is never there twice.
    """

    def filled(like: Any, value: int = 0) -> Array:
        size = (rows, *like.shape[1:])
        if platform() != "cpu" and len(size) > 3:  # Gigabytes of keys and values are slow to copy to a card.
            return jnp.full(size, value, like.dtype, device=by_head(device, size))
        return jax.device_put(np.full(size, value, like.dtype), device, may_alias=False).block_until_ready()

    release_freed_memory()  # The last pool's.
    pool = jax.tree.map(filled, like)
    return pool._replace(search=pool.search._replace(done_B=filled(pool.search.done_B, True)))


@kept_program(static=3, donated=(3,))
def admit(
    decoder: Decoder, shape: Shape, prefills: bool, pool: State, model: Model, inputs: Inputs, rows_R: Array
) -> State:
    """Starts new searches in the given rows. A row past the end takes an unused input.

    With `prefills`, prefixes are read in one pass. That is a further program, and only pays for long ones.
    """
    new = begin.jitted(decoder, shape._replace(rows=0), prefills, model, inputs)  # The same for a pool of any size.

    def trimmed(part: Any) -> Any:
        return part.trimmed(inputs.source_US.shape[1], shape.slots * prefills) if isinstance(part, Cache) else part

    new = jax.tree.map(trimmed, new, is_leaf=lambda part: isinstance(part, Cache))
    return jax.tree.map(lambda old, new: old.at[(rows_R, *map(slice, new.shape[1:]))].set(new, mode="drop"), pool, new)


@kept_program(static=2, donated=(2,))
def advance(decoder: Decoder, strategy: Strategy, pool: State, model: Model, setting: Array, until: Until) -> State:
    params, alphabet = model

    def step(pool: State) -> State:
        last_BK = jnp.where(pool.search.live_BK, pool.search.last_BK, -1)
        log_probs_BKV, cache = decoder.step(params, pool.cache, last_BK, pool.search.parents_BK)
        if alphabet.stops is not None:
            log_probs_BKV = log_probs_BKV.at[..., alphabet.separator].set(log_probs_BKV[..., alphabet.stops].max(-1))
        search = strategy(pool.search, log_probs_BKV, alphabet, setting)
        too_long_B = ~search.done_B & (search.step_B == search.tokens_BKL.shape[-1])
        outgrown_B = pool.outgrown_B | too_long_B | (~pool.search.done_B & decoder.overflowed(cache))
        return State(search._replace(done_B=search.done_B | outgrown_B), cache, outgrown_B)

    def goes_on(carry: tuple[State, Array]) -> Array:
        return (jnp.sum(carry[0].search.done_B & until.watched_B) < until.done) & (carry[1] < until.steps)

    return lax.while_loop(goes_on, lambda carry: (step(carry[0]), carry[1] + 1), (pool, jnp.int32(0)))[0]


@kept_program(static=0)
def with_rows(pool: State, rows_B: Array, count: Array) -> State:
    """Returns a pool of another size, whose first `count` rows go on with the searches of the given ones."""
    new: State = jax.tree.map(lambda array: array[rows_B], pool)
    return new._replace(search=new.search._replace(done_B=new.search.done_B | (jnp.arange(len(rows_B)) >= count)))


@kept_program(static=3)
def begin(decoder: Decoder, shape: Shape, prefills: bool, model: Model, inputs: Inputs) -> State:
    (params, alphabet), (source_US, present_US, goal, focus_2R) = model, inputs
    cache = decoder.start(params, source_US, present_US, shape.hypotheses, shape.slots, shape.source_length)
    if focus_2R is not None:
        cache = decoder.focus(jax.tree.map(lambda array: array[focus_2R[0]], cache), focus_2R[1])
    search = searching.start(goal, alphabet, shape.hypotheses)
    if prefills:  # Few prefixes are longer than their padded source. Steps force the rest of those.
        search, *tokens = searching.skip_prefix(search, min(source_US.shape[1], shape.length, QUERY_BLOCK))
        cache = decoder.skip(params, cache, *tokens)
    return State(search, cache, jnp.zeros(len(goal.terminator_B), bool))
