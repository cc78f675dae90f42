"""One update, jitted and sharded over a mesh.

Shapes: M micro-batches, B rows.
"""

import functools
import logging
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxdocmt.data.batches import Batch
from jaxdocmt.errors import UserError, require
from jaxdocmt.models import adapters
from jaxdocmt.models.transformer import Transformer, param_shapes
from jaxdocmt.models.weights import Params
from jaxdocmt.runtime import cluster, sharding
from jaxdocmt.runtime.kernels import activation_dtype
from jaxdocmt.training.footprint import memory_of
from jaxdocmt.training.history import History
from jaxdocmt.training.objective import Loss, learnt_tokens, summed_loss
from jaxdocmt.training.optimizer import clip_factor, learning_rate
from jaxdocmt.training.reconstruction import Reconstruction
from jaxdocmt.training.settings import TrainSettings

MEMORY_SHARE = 0.85  # Of a device's, for an update. The rest is for batches ahead, validation and fragmentation.
COMPILER_OPTIONS = {
    "gpu": {
        # Or sums come in an order that differs from run to run, and a resumed run drifts from an unbroken one.
        "xla_gpu_exclude_nondeterministic_ops": True,
        "xla_gpu_enable_triton_gemm": False,  # That also ends autotuning, without which only cuBLAS is fast.
        "xla_gpu_dot_merger_threshold_mb": 0,  # Merged products must be cut apart and joined again.
        "xla_allow_excess_precision": False,  # Or it keeps float32 copies of activations.
    }
}

_log = logging.getLogger(__name__)


class State(NamedTuple):
    params: Params  # Those that are trained.
    optimizer: Any


class Metrics(NamedTuple):
    loss: Array  # Summed over the tokens.
    tokens: Array
    gradient_norm: Array


class Rows(NamedTuple):
    """A batch on the devices, with each row's seed for dropout."""

    batch: Batch
    seeds_B: Any


class StepSettings(NamedTuple):
    """What the compiled update depends on, besides the model."""

    smoothing: float
    optimizer: optax.GradientTransformation
    clip_value: float
    reconstruction: Reconstruction | None
    losses: tuple[Loss, ...]  # Added to the cross-entropy.


class TrainStep:
    """A model's compiled programs on one mesh."""

    def __init__(self, model: Transformer, step_settings: StepSettings, mesh: Mesh, device_tokens: int) -> None:
        self._model, self._settings, self._mesh, self._device_tokens = model, step_settings, mesh, device_tokens
        fresh_state = functools.partial(_fresh_state, step_settings.optimizer)
        trained, frozen = adapters.split(param_shapes(model.settings), model.settings)
        with jax.sharding.use_abstract_mesh(mesh.abstract_mesh):
            of_matrices = activation_dtype(model.dtype)

        def frozen_layout(path: Any, like: Any, where: NamedSharding) -> jax.ShapeDtypeStruct:
            return jax.ShapeDtypeStruct(
                like.shape, of_matrices if path[-1].key == "kernel" else like.dtype, sharding=where
            )

        self._frozen_layout = jax.tree.map_with_path(frozen_layout, frozen, sharding.for_weights(mesh, frozen))
        shapes = jax.eval_shape(fresh_state, trained)
        shardings = sharding.for_weights(mesh, shapes)
        self.layout: State = jax.tree.map(
            lambda shape, where: jax.ShapeDtypeStruct(shape.shape, shape.dtype, sharding=where), shapes, shardings
        )
        self._shardings, everywhere = shardings, NamedSharding(mesh, PartitionSpec())
        jit = functools.partial(jax.jit, compiler_options=COMPILER_OPTIONS.get(mesh.devices.flat[0].platform))
        self._fresh_state = jax.jit(fresh_state, out_shardings=shardings)
        self._update = jit(
            _update, static_argnums=(0, 1, 2, 3), out_shardings=(shardings, everywhere), donate_argnums=4
        )
        self._measure = jit(_measure, static_argnums=(0, 1, 2), out_shardings=everywhere)
        self._programs: dict[tuple[int, int], jax.stages.Compiled] = {}

    def place(self, params: Params) -> Params:
        """Puts the weights that are trained on the devices."""
        return _placed(params, self.layout.params)

    def place_frozen(self, params: Params) -> Params:
        """Puts there the weights that training with adapters leaves as they are."""
        return _placed(params, self._frozen_layout)

    def start(self, params: Params) -> State:
        return self._fresh_state(self.place(params))

    def own_rows(self, rows: int) -> np.ndarray:
        """Returns [B], whether each row goes to this process's devices. The others need not be read."""
        own_B = np.zeros(self._padded(rows), bool)
        for piece in sharding.by_row(self._mesh).addressable_devices_indices_map(own_B.shape).values():
            own_B[piece] = True
        return own_B[:rows]

    def send(self, batch: Batch, seed: int = 0, step: int = 0) -> Rows:
        """Copies a batch to the devices, with blank rows to divide evenly. Any thread may call it."""
        rows = len(batch.target_BT)
        seeds_B = np.random.default_rng([seed, step]).integers(2**32, size=rows, dtype=np.uint32)

        def send(array: np.ndarray) -> Array:
            blank = np.zeros((self._padded(rows) - rows, *array.shape[1:]), array.dtype)
            return sharding.place(np.concatenate([array, blank]), sharding.by_row(self._mesh))

        return jax.tree.map(send, Rows(batch, seeds_B))

    def update(
        self, state: State, rows: Rows, settings: TrainSettings, history: History, frozen: Params | None = None
    ) -> tuple[State, Metrics]:
        """Starts the update that follows `history`. The old state's arrays are donated, and cannot be used again."""
        rate = learning_rate(settings, history.step + 1, history.dev)
        program = self.program(*rows.batch.target_BT.shape)
        return program(state, frozen or {}, rows, np.float32(rate), np.float32(settings.clip_norm))

    def measure(self, params: Params, rows: Rows, frozen: Params | None = None) -> tuple[Array, Array]:
        """Returns the summed loss, without dropout or smoothing, and the number of tokens."""
        count = self._micro_batches(*rows.batch.target_BT.shape)
        return self._measure(self._model, self._mesh, count, adapters.joined(params, frozen or {}), rows)

    def program(self, rows: int, length: int) -> jax.stages.Compiled:
        """Returns the compiled update for batches of this shape."""
        if (rows, length) not in self._programs:
            self._programs[rows, length] = self._compile_to_fit(rows, length)
        return self._programs[rows, length]

    def trace_update(self, rows: int, length: int, tokens: int = 0, remat: bool = False) -> jax.stages.Traced:
        """Traces the update for batches of this shape, with no weights or data. A device takes `tokens` at a time."""
        rows, array = self._padded(rows), functools.partial(jax.ShapeDtypeStruct, sharding=sharding.by_row(self._mesh))
        ids = array((rows, length), jnp.int32)
        shapes = Rows(Batch(ids, ids, ids, ids), array((rows,), jnp.uint32))
        model = self._model.clone(remat=True) if remat else self._model
        static = (model, self._settings, self._mesh, self._micro_batches(rows, length, tokens))
        return self._update.trace(*static, self.layout, self._frozen_layout, shapes, np.float32(0), np.float32(0))

    def _compile_to_fit(self, rows: int, length: int) -> jax.stages.Compiled:
        """Takes fewer rows at a time until the update fits each device's memory, and then recomputes layers.

        Each shape starts from the user's settings, since a resumed run meets the shapes in another order.
        """
        room = min(cluster.gather(MEMORY_SHARE * sharding.device_memory()))
        at_a_time = math.ceil(rows / sharding.row_shards(self._mesh) / self._micro_batches(rows, length))
        lack, remat = f"An update needs more than each device's {room / 1e9:.1f} GB", self._model.remat
        while True:
            program = _compile(self.trace_update(rows, length, at_a_time * length, remat))
            if program and memory_of(program) <= room:
                return program
            if at_a_time > 1:
                at_a_time = max(1, int(at_a_time * min(0.5, room / memory_of(program) if program else 1)))
                _log.info(f"{lack}. Taking {at_a_time * length:,} tokens at a time, in rows of {length:,}.")
            elif not remat:
                remat = True
                _log.info(f"{lack}. Recomputing layers in the backward pass, for rows of {length:,}.")
            else:
                raise UserError(
                    f"{lack}, even with one row of {length:,} subwords at a time.\n"
                    "Raise train.param_shards or train.tensor_shards, or lower context.max_tokens or model.size."
                )

    def _padded(self, rows: int) -> int:
        return rows + -rows % sharding.row_shards(self._mesh)

    def _micro_batches(self, rows: int, length: int, tokens: int = 0) -> int:
        return math.ceil(rows / (sharding.row_shards(self._mesh) * max(1, (tokens or self._device_tokens) // length)))


# Doc2Doc that starts from Sent runs the program that Sent compiled.
cached_train_step = functools.lru_cache(maxsize=4)(TrainStep)


def _compile(traced: jax.stages.Traced) -> jax.stages.Compiled | None:
    """Returns None for a program that the compiler refuses as too large, as a TPU's does."""
    try:
        return traced.lower().compile()
    except jax.errors.JaxRuntimeError as error:
        if "RESOURCE_EXHAUSTED" in str(error):
            return None
        raise


def _placed(params: Params, layout: Params) -> Params:
    return jax.tree.map(lambda x, like: sharding.place(np.asarray(x, like.dtype), like.sharding), params, layout)


def _fresh_state(optimizer: optax.GradientTransformation, params: Params) -> State:
    return State(params, optimizer.init(params))


def _summed_over_rows(function: Callable[[Any, Rows], Any], mesh: Mesh, count: int, params: Any, rows: Rows) -> Any:
    """Adds up a function of `count` micro-batches on each copy of the weights, and then the copies' sums.

    Left to itself, the compiler would exchange the embeddings' gradient for each of their uses in each micro-batch.
    """

    def accumulate(params: Any, rows: Rows) -> Any:
        if count == 1:  # Spares a small run the extra copy of the gradients.
            return function(params, rows)
        batches, once = jax.tree.map(functools.partial(_cut, count), rows), jax.jit(function)
        shapes = once.eval_shape(params, jax.tree.map(lambda x: x[0], batches))
        zero = jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype), shapes)
        total, _ = lax.scan(lambda so_far, micro: (optax.tree.add(so_far, once(params, micro)), None), zero, batches)
        return total

    if not 1 < mesh.shape["data"] == mesh.size:  # With split weights, XLA crashes on a `shard_map` of one axis.
        with jax.sharding.use_abstract_mesh(mesh.abstract_mesh):
            return accumulate(params, rows)
    return jax.shard_map(
        lambda *arguments: lax.psum(accumulate(*arguments), "data"),
        mesh=mesh,
        in_specs=(PartitionSpec(), PartitionSpec("data")),
        out_specs=PartitionSpec(),
        check_vma=False,
    )(params, rows)


def _cut(count: int, array: Array) -> Array:
    """Cuts rows into [M, B, ...] micro-batches, padded with blank ones. Each row stays on its device."""
    by_shard = array.reshape(sharding.row_shards(jax.sharding.get_abstract_mesh()), -1, *array.shape[1:])
    by_shard = jnp.pad(by_shard, [(0, 0), (0, -by_shard.shape[1] % count)] + [(0, 0)] * (array.ndim - 1))
    return by_shard.reshape(-1, count, *array.shape[1:]).swapaxes(0, 1)


def _update(
    model: Transformer,
    step_settings: StepSettings,
    mesh: Mesh,
    micro_batches: int,
    state: State,
    frozen: Params,
    rows: Rows,
    rate: Array,
    clip_norm: Array,
) -> tuple[State, Metrics]:
    def with_gradients(both: tuple[Params, Params], own: Rows) -> Any:
        return jax.value_and_grad(lambda x: _objective(model, step_settings, adapters.joined(x, both[1]), own))(both[0])

    loss, gradients = _summed_over_rows(with_gradients, mesh, micro_batches, (state.params, frozen), rows)
    tokens = learnt_tokens(model, rows.batch).sum()
    norm = optax.tree.norm(gradients) / tokens
    gradients = optax.tree.scale(clip_factor(norm, clip_norm) / tokens, gradients)
    if step_settings.clip_value:
        gradients = optax.tree.clip(gradients, -step_settings.clip_value, step_settings.clip_value)
    with jax.sharding.use_abstract_mesh(mesh.abstract_mesh):
        directions, moments = step_settings.optimizer.update(gradients, state.optimizer, state.params)
    return State(optax.tree.add_scale(state.params, -rate, directions), moments), Metrics(loss, tokens, norm)


def _objective(model: Transformer, settings: StepSettings, params: Params, rows: Rows) -> Array:
    main_loss = settings.reconstruction.summed_loss if settings.reconstruction else summed_loss
    total = main_loss(model, params, *rows, settings.smoothing)
    for loss in settings.losses:
        term = loss(model, params, *rows)
        require(
            term is not None and jnp.shape(term) == (),
            f"The loss term {getattr(loss, '__name__', loss)} must return one number: its sum over the target tokens.",
        )
        total += term
    return total


def _measure(model: Transformer, mesh: Mesh, micro_batches: int, params: Params, rows: Rows) -> tuple[Array, Array]:
    loss = _summed_over_rows(
        lambda own, x: summed_loss(model, own, x.batch, None, 0.0), mesh, micro_batches, params, rows
    )
    return loss, learnt_tokens(model, rows.batch).sum()
