"""Compiles the real training step and search step for H100s, and reads their costs from the compiler's text."""

import dataclasses
from collections import Counter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from benchmarks.gpu import h100
from benchmarks.gpu.work import operations_a_token
from jaxdocmt.decoding import programs, prompt_programs
from jaxdocmt.decoding.constraints import TokenMasks
from jaxdocmt.decoding.decoder import Ensemble
from jaxdocmt.decoding.search import beam_step
from jaxdocmt.engine import pool, prompt_pool
from jaxdocmt.engine.requests import Method, PromptRequest, SearchRequest
from jaxdocmt.models.inference import TransformerDecoder
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.transformer import Transformer, param_shapes
from jaxdocmt.runtime.sharding import ROW_AXES, count_weights, row_shards
from jaxdocmt.runtime.workers import POOLS_AT_ONCE, Worker, batch_multiplier
from jaxdocmt.training.footprint import instructions, memory_of
from jaxdocmt.training.optimizer import make_optimizer
from jaxdocmt.training.settings import TrainSettings
from jaxdocmt.training.step import StepSettings, TrainStep

USABLE_SHARE = 0.75  # Of a card's memory, as JAX has it by default.
_KERNELS = ("fusion", "custom-call", "copy", "sort")  # Other instructions only name what is in memory already.


@dataclasses.dataclass(frozen=True)
class Estimate:
    title: str
    program: jax.stages.Compiled
    operations: float  # On each card.

    def __str__(self) -> str:
        every = [*instructions(self.program.as_text() or "")]
        kernels = [each for each in every if each.operation in _KERNELS]
        traffic = sum((each.read + each.written) * each.times for each in kernels)
        moving, computing = 1e3 * traffic / h100.BYTES_A_SECOND, 1e3 * self.operations / h100.FLOPS
        counts, sizes = Counter[str](), Counter[str]()
        for each in every:
            if each.collective:
                counts[each.collective] += each.times
                sizes[each.collective] += each.times * each.written
        collectives = ", ".join(f"{count} {name} of {sizes[name] / 1e9:.3f} GB" for name, count in counts.items())
        return (
            f"{self.title}\n"
            f"  memory       {memory_of(self.program) / 1e9:.1f} GB\n"
            f"  kernels      {sum(each.times for each in kernels):,}\n"
            f"  traffic      {traffic / 1e9:.1f} GB, or {moving:.1f} ms\n"
            f"  arithmetic   {self.operations / 1e12:.2f} TFLOP, or {computing:.1f} ms\n"
            f"  collectives  {collectives or 'none'}\n"
            f"  ceiling      {computing / max(moving, computing):.0%} of peak"
        )


def h100_mesh(devices: int, param_shards: int = 1, tensor_shards: int = 1) -> Mesh:
    return Mesh(np.reshape(h100.devices(devices), (-1, param_shards, tensor_shards)), (*ROW_AXES, "tensor"))


def training(
    settings: ModelSettings, mesh: Mesh, length: int, tokens: int, accumulate: int = 1, remat: bool = False
) -> Estimate:
    """An update with Adam, dropout and label smoothing, of which each card takes `tokens` at a time."""
    train, rows = TrainSettings(steps=1), accumulate * max(1, tokens // length) * row_shards(mesh)
    optimizer = make_optimizer(train.optimizer, train.adam_beta2, train.adam_epsilon)
    step_settings = StepSettings(train.label_smoothing, optimizer, train.clip_value, None, ())
    program = TrainStep(Transformer(settings, "bfloat16", remat), step_settings, mesh, tokens).trace_update(
        rows, length
    )
    operations = rows * length * operations_a_token(settings, length) / mesh.size
    return Estimate(f"An update of {rows:,} rows of {length:,} subwords", program.lower().compile(), operations)


def search(settings: ModelSettings) -> Estimate:
    """A step of the largest pool of sentences, with a beam of 4."""
    member, mesh = TransformerDecoder(settings, "bfloat16"), h100_mesh(1)
    weights = member.cast(jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), param_shapes(settings)))
    words_V = np.ones(settings.target_vocabulary, bool)
    model, decoder = ([weights], TokenMasks(words_V, words_V, settings.start_id, 0)), Ensemble(member)
    request = SearchRequest(source=[0], method=Method(beam_step, 4, 1.0), limits=[1], terminator=0)
    worker = Worker(None, None, batch_multiplier(h100.MEMORY, pool.cpu_bytes(settings)))
    shape = pool.shapes(pool.Kind.of(request), worker)[-1]
    inputs = pool.inputs([request], pool.GroupShape(shape.rows, shape.rows, shape.source_length), shape.length)

    with jax.sharding.use_abstract_mesh(mesh.abstract_mesh):
        state = programs.begin.jitted.eval_shape(decoder, shape, False, model, inputs)
        arguments = _on_card(mesh, state, model, 1.0, programs.Until(np.ones(shape.rows, bool), 1, 1))
        program = programs.advance.jitted.lower(decoder, beam_step, *arguments).compile()
    read = count_weights([weights["decoder"], weights["output_kernel"]])
    title = f"A step of search for {shape.rows:,} sentences, with a beam of {shape.hypotheses}"
    return Estimate(title, program, 2 * read * shape.rows * shape.hypotheses)


def prompted_search(settings: ModelSettings) -> list[Estimate]:
    """The two programs of a decoder's pool of conversations, with greedy search."""
    member, mesh, like = TransformerDecoder(settings, "bfloat16"), h100_mesh(1), param_shapes(settings)
    table = like.get("output_embedding", like["target_embedding"])
    shapes = {x: y for x, y in like.items() if x != "output_embedding"} | {
        "output_kernel": jax.eval_shape(jnp.transpose, table)
    }
    weights = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, jnp.bfloat16 if x.ndim > 1 else x.dtype), shapes)
    words_V, count = np.ones(settings.target_vocabulary, bool), count_weights(weights)
    model = [weights], TokenMasks(words_V, words_V, settings.start_id, 0, stops=np.arange(8, dtype=np.int32))
    request = PromptRequest(source=[0, 0], method=Method(beam_step, 1, 1.0), limits=[1], terminator=0, room=1024)
    free = USABLE_SHARE * h100.MEMORY - 2 * count
    worker = Worker(None, [weights], batch_multiplier(free, pool.cpu_bytes(settings)), pool_bytes=free / POOLS_AT_ONCE)
    with jax.sharding.use_abstract_mesh(mesh.abstract_mesh):
        shape = prompt_pool.shape_of(pool.Kind.of(request), member, worker)
        start = prompt_pool.start_of([request] * shape.rows, [0], shape)
        state = prompt_programs.blank.jitted.eval_shape(member, shape, model, start)
        pieces = prompt_pool.as_arrays([], prompt_pool.piece_tokens(worker))
        read = prompt_programs.read.jitted.lower(member, *_on_card(mesh, state, model, pieces))
        arguments = _on_card(mesh, state, model, 1.0, programs.Until(np.ones(shape.rows, bool), 1, 1))
        step = programs.advance.jitted.lower(Ensemble(member), beam_step, *arguments)
    tokens = pieces.tokens_RC.size
    return [
        Estimate(f"Reading {tokens:,} tokens of prompts", read.compile(), 2 * count * tokens),
        Estimate(
            f"A step for {shape.rows} conversations of {shape.slots:,} tokens", step.compile(), 2 * count * shape.rows
        ),
    ]


def _on_card(mesh: Mesh, *arguments: Any) -> Any:
    def placed(x: Any) -> jax.ShapeDtypeStruct:
        like = x if isinstance(x, jax.ShapeDtypeStruct) else jax.typeof(x)
        return jax.ShapeDtypeStruct(like.shape, like.dtype, sharding=NamedSharding(mesh, PartitionSpec()))

    return jax.tree.map(placed, arguments)
